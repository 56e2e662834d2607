"""Updating the enrichments, as the end of a run or by `regesta enrich`.

Work that is interrupted stays pending, and the next update goes on with it.
"""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from time import monotonic

from msgspec.structs import replace

from regesta.enrich.protocol import Metered
from regesta.enrich.topics.enricher import NAME, require_topics
from regesta.enrich.topics.model import load_model, save_model
from regesta.errors import ConfigError, RegestaError, suggest
from regesta.pipeline.cluster.settings import cluster_settings
from regesta.pipeline.enrichment.batch import (
    EnricherModel,
    InputBatch,
    enrich_locally,
    explaining_failures,
    workplace_of,
)
from regesta.pipeline.enrichment.report import (
    Cost,
    EnricherStatus,
    EnrichmentObserver,
    EnrichmentReport,
    enricher_statuses,
)
from regesta.pipeline.enrichment.scheduling import (
    dry_run_batches,
    pending_batches,
    reschedule_all,
    schedule_enrichments,
)
from regesta.pipeline.shutdown import GracefulShutdown
from regesta.pipeline.sync import catch_up
from regesta.processes.pool import available_cores
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.store import enrichments, runs
from regesta.store.database import Store, StoreError
from regesta.store.engines import StoreBusy
from regesta.store.key_value import KeyValueStore

_SECONDS_BETWEEN_DELIVERIES = 600


def update_enrichments(
    project: Project,
    only: Collection[str] = (),
    jobs: int | None = None,
    *,
    retry: bool = False,
    dry_run: bool = False,
    observer: EnrichmentObserver | None = None,
) -> EnrichmentReport:
    """Do the pending work of all enrichers, or of those named, and pass the results to the sinks.

    `retry` tries again the inputs that were at fault. A `dry_run` only counts work and cost.
    """
    names = chosen_enrichers(project, only)
    if not project.enrichers:
        return EnrichmentReport()
    with project.open_store() as store:
        update = _Update(
            project, store, jobs or available_cores(), observer or EnrichmentObserver()
        )
        forecasts = {}
        try:
            with store.locked("enrichment"):
                if dry_run:
                    forecasts = {name: update.dry_run_status(name) for name in names}
                else:
                    update.run_enrichers(names, retry)
        except StoreBusy:
            update.report.notes.append("Another process is still enriching this project.")
        with store.reading() as transaction:
            update.report.enrichers = enricher_statuses(project, transaction) | forecasts
        return update.report


def enrich_after_run(
    project: Project, run: int, jobs: int | None, observer: EnrichmentObserver | None
) -> EnrichmentReport:
    """Update the enrichments as the last stage of this run."""
    if not project.enrichers:
        return EnrichmentReport()
    with project.open_store() as store:
        current = _current_project(project, store, run)
    if current is None:
        return EnrichmentReport(notes=["Enrichment waits, as the project file is now at fault."])
    return update_enrichments(current, jobs=jobs, observer=observer)


def refit_topics(project: Project) -> EnrichmentReport:
    """Fit the project's topics again. Those that are found again keep their ids.

    If it is interrupted, the next run goes on.
    """
    require_topics(project.enrichers)
    with project.open_store() as store, store.locked("enrichment"):
        key_values = KeyValueStore(store)
        save_model(key_values, replace(load_model(key_values), fitted_with=""))
    report = update_enrichments(project, [NAME])
    if problem := report.enrichers[NAME].problem:
        raise RegestaError(problem)
    return report


def chosen_enrichers(project: Project, only: Collection[str]) -> list[str]:
    """Return the enrichers named in `only`, or else all, in the order in which they run."""
    for name in only:
        if name not in project.enrichers:
            known = project.enrichers
            raise ConfigError(f"the project has no [enrich.{name}].{suggest(name, known)}")
    return [it for it in project.enrichers if it in only or not only]


class _Update:
    """One update of the enrichments, which fills `report` as it goes."""

    def __init__(
        self, project: Project, store: Store, cores: int, observer: EnrichmentObserver
    ) -> None:
        self._project, self._store, self._observer = project, store, observer
        self._workplace = workplace_of(project, store, cores)
        self._cluster = cluster_settings(project)
        self._delivered_at = monotonic()
        self._last_run = _last_run_id(store)
        self.report = EnrichmentReport()

    def run_enrichers(self, names: list[str], retry: bool) -> None:
        # Values that have become private are removed before any model is asked.
        schedule_enrichments(self._project, self._store)
        tasks = []
        for name in names:
            with self._recording_problems(name):
                tasks.append(task := self._model_of(name))
                with self._store.writing() as transaction:
                    enrichments.set_model(transaction, name, task.model)
                    if retry:
                        enrichments.forget_faults(transaction, task.model)
                        reschedule_all(transaction)
        schedule_enrichments(self._project, self._store)
        for task in tasks:
            with self._recording_problems(task.name):
                batches = pending_batches(self._project, self._store, task.name)
                self._approve_cost(task.name, batches)
                self._enrich(task)
        self._deliver()

    def dry_run_status(self, name: str) -> EnricherStatus:
        enricher, status = self._project.enrichers[name], EnricherStatus()
        try:
            status.model = (task := self._model_of(name)).model
            batches = dry_run_batches(self._store, enricher, self._workplace, task, status)
            self._approve_cost(name, batches)
            deque(batches, maxlen=0)  # counts them if there was no cost to work out
        except RegestaError as error:
            status.problem = self._message(error)
        return status

    def _model_of(self, name: str) -> EnricherModel:
        with explaining_failures():
            return EnricherModel(name, self._project.enrichers[name].model(self._workplace))

    def _approve_cost(self, name: str, batches: Iterator[InputBatch]) -> None:
        enricher = self._project.enrichers[name]
        if not isinstance(enricher, Metered):
            return
        with explaining_failures():
            amount = enricher.cost((list(it.values()) for it in batches), self._workplace)
        if amount:
            self.report.costs.append(cost := Cost(name, amount, enricher.unit))
            self._observer.spending(cost)
            with explaining_failures():
                enricher.approve(amount)

    def _enrich(self, task: EnricherModel) -> None:
        self.report.computed[task.name] = 0
        with GracefulShutdown() as shutdown:
            for count in self._batch_sizes(task, shutdown):
                self.report.computed[task.name] += count
                self._observer.progress(task.name, count)
                if monotonic() - self._delivered_at > _SECONDS_BETWEEN_DELIVERIES:
                    self._deliver()
        self._record_problem(task.name, None)

    def _batch_sizes(self, task: EnricherModel, shutdown: GracefulShutdown) -> Iterator[int]:
        enricher = self._project.enrichers[task.name]
        batches = shutdown.until_stopped(pending_batches(self._project, self._store, task.name))
        if self._cluster is None:
            return enrich_locally(self._store, enricher, self._workplace, task, batches)
        from regesta.pipeline.cluster.enrichment import work_on_cluster

        return work_on_cluster(self._cluster, self._store, enricher, self._workplace, task, batches)

    def _deliver(self) -> None:
        """Pass the results so far to the sinks."""
        if project := _current_project(self._project, self._store, self._last_run):
            schedule_enrichments(project, self._store)
            self.report.sinks |= catch_up(project, self._store)
        self._delivered_at = monotonic()

    @contextmanager
    def _recording_problems(self, name: str) -> Iterator[None]:
        try:
            yield
        except RegestaError as error:
            self._record_problem(name, self._message(error))

    def _message(self, error: RegestaError) -> str:
        """Return an enricher's error without secrets. An error of the store is raised instead."""
        if isinstance(error, StoreError):
            raise error
        return self._project.secrets.hide(str(error))

    def _record_problem(self, name: str, problem: str | None) -> None:
        with self._store.writing() as transaction:
            enrichments.set_problem(transaction, name, problem)


def _last_run_id(store: Store) -> int | None:
    with store.reading() as transaction:
        return run.id if (run := runs.last_run(transaction)) else None


def _current_project(project: Project, store: Store, run: int | None) -> Project | None:
    """Return the project, loaded again if `run` is no longer the last. None if that fails.

    Images and enrichment can take hours, in which another run may make a field private. The old
    settings would bring it back.
    """
    if project.file is None or _last_run_id(store) == run:
        return project
    try:
        return load_project(project.file)
    except RegestaError:
        return None
