"""How a project stands. It reads only the store, and may be called during a run."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from regesta.pipeline.enrichment.report import EnricherStatus, enricher_statuses
from regesta.pipeline.health import enricher_problems, sink_problem, source_problems
from regesta.pipeline.images.status import ImageCounts, image_counts
from regesta.pipeline.report import SAMPLES
from regesta.project.project import Project
from regesta.project.unset import Unset
from regesta.store import documents, faults, runs, sinks
from regesta.store.database import NoStore, Store, StoreError
from regesta.store.engines import Busy
from regesta.store.holds import Hold, stored_holds
from regesta.store.sources import all_sources, match_sources
from regesta.store.sweeping import count_spared
from regesta.store.transaction import Row, Transaction


class SourceStatus(Struct):
    documents: int = 0
    last_success: datetime | None = None
    problem: str | None = None  # of its last harvest, or why its records do not get through
    rejects: int = 0
    spared: int = 0  # records that it no longer lists, and that stay because of a reject


class SinkStatus(Struct):
    place: str
    lag: int = 0  # documents whose latest change it has not taken
    last_success: datetime | None = None
    problem: str | None = None
    refused: int = 0


class RunStatus(Struct):
    number: int
    command: str
    started: datetime | None
    finished: datetime | None  # None while it is at work, or if it was killed
    exit_status: int | None
    problem: str | None = None  # why the store may be behind its sources


class Status(Struct):
    store: str
    sources: dict[str, SourceStatus]
    sinks: dict[str, SinkStatus]
    documents: int = 0
    holds: list[Hold] = []
    clashes: int = 0
    first_clashes: list[faults.Clash] = []
    last_run: RunStatus | None = None
    images: ImageCounts | None = None
    enrichers: dict[str, EnricherStatus] = {}

    @property
    def problems(self) -> list[str]:
        """Why what the sources hold may not have reached every sink and visitor."""
        found = [f"held: {hold}" for hold in self.holds]
        for name, source in self.sources.items():
            if source.problem or not source.last_success:
                found.append(f"source {name}: {source.problem or 'it has not been read yet.'}")
        for name, sink in self.sinks.items():
            if sink.problem or sink.lag:
                found.append(f"sink {name}: {sink.problem or 'it is behind the store.'}")
        found += enricher_problems(self.enrichers)
        if self.last_run and self.last_run.problem:
            found.append(self.last_run.problem)
        return found

    @property
    def is_healthy(self) -> bool:
        return not self.problems

    def as_dict(self) -> dict[str, Any]:
        return {"healthy": self.is_healthy, "problems": self.problems, **msgspec.to_builtins(self)}


def status(project: Project, count_images: bool = True) -> Status:
    found = Status(
        "",
        {each.name: SourceStatus() for each in project.sources},
        {name: SinkStatus(place) for name, place in project.sink_places.items()},
    )
    try:
        with project.open_store() as store:
            found.store = store.place
            found.images = image_counts(project, store) if count_images else None
            with store.reading() as transaction:
                _fill_in(found, project, transaction)
            if found.last_run:
                found.last_run.problem = _run_problem(store)
    except NoStore as error:
        found.store = error.place
    return found


def stored_sources(project: Project, transaction: Transaction) -> dict[str, Row]:
    """By their names in the project file, which may have changed since the last run."""
    return match_sources(project.sources, all_sources(transaction))


def _run_problem(store: Store) -> str | None:
    """A repair reads no source, so it does not count."""
    with store.reading() as transaction:
        last = runs.last_run(transaction, other_than="repair")
    if last is None:
        return None
    if last.finished is None and _was_interrupted(store):
        return f"the last {last.command} did not finish."
    return "a run was taken back, and none has followed." if last.command == "undo" else None


def _was_interrupted(store: Store) -> bool:
    """A run that is at work has the lock. One that starts just now waits for us."""
    try:
        with store.locked(briefly=True), store.reading() as transaction:
            last = runs.last_run(transaction, other_than="repair")
            return last is not None and last.finished is None
    except (Busy, StoreError):  # the latter for a user who may only read
        return False


def _fill_in(found: Status, project: Project, transaction: Transaction) -> None:
    live, rejects = documents.count_live(transaction), faults.count_rejects(transaction)
    found.documents = sum(live.values())
    problems = source_problems(project, transaction)
    for name, row in stored_sources(project, transaction).items():
        found.sources[name] = SourceStatus(
            live.get(row.id, 0),
            runs.as_datetime(row.last_success),
            row.problem or row.damage or problems.get(row.id),
            rejects.get(row.id, 0),
            count_spared(transaction, row.id),
        )
    found.holds = list(stored_holds(transaction).values())
    stored = sinks.find_sinks(transaction, project.sink_places)
    for name, sink in found.sinks.items():
        sink.lag = found.documents
        if row := stored.get(name):
            is_place_unknown = isinstance(project.sink(name).sink, Unset)
            if is_place_unknown or project.is_place_of(name, row.place):
                sink.lag = documents.count_changes(transaction, row.cursor, row.since)
            sink.last_success = runs.as_datetime(row.last_success)
            sink.problem = row.problem or sink_problem(transaction, row.id)
            sink.refused = faults.count_refusals(transaction, row.id)
            found.holds += filter(None, [sinks.hold_of(row)])
    found.clashes, found.first_clashes = faults.find_clashes(transaction, False, SAMPLES)
    found.enrichers = enricher_statuses(project, transaction)
    if run := runs.last_run(transaction):
        times = runs.as_datetime(run.started), runs.as_datetime(run.finished)
        found.last_run = RunStatus(run.id, run.command, *times, run.status)
