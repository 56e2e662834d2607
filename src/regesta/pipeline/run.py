"""The nightly run: harvest and map each source, publish the changes, and sync every sink."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from regesta.errors import ConfigError, suggest
from regesta.model.visibility import VisibilityFilter
from regesta.pipeline.cluster.settings import MAPPING, ClusterSettings, cluster_settings
from regesta.pipeline.enrichment.report import EnrichmentObserver
from regesta.pipeline.enrichment.scheduling import schedule_enrichments
from regesta.pipeline.enrichment.update import enrich_after_run
from regesta.pipeline.harvest import harvest
from regesta.pipeline.images.update import ConfirmDownloads, image_step
from regesta.pipeline.mapper import LocalMapper, Mapper
from regesta.pipeline.remap import remap
from regesta.pipeline.run_report import RunReport, build_report, save_counts
from regesta.pipeline.source_run import (
    SourceRun,
    load_source_runs,
    register_source_runs,
    stored_limits,
)
from regesta.pipeline.status import enricher_problems
from regesta.pipeline.sync import SinkReport, sync_sink
from regesta.processes.pool import Pool
from regesta.project.project import Project
from regesta.sources.files import FileSource
from regesta.store import faults, holds, runs, sinks, sources
from regesta.store.cleanup import clean_up
from regesta.store.database import Store
from regesta.store.hidden import update_hidden
from regesta.store.publish import publish
from regesta.store.sweep import release_spared, sweep
from regesta.store.transaction import Row, Transaction


class RunStage(Struct, frozen=True):
    """How far a run has got: stage `number`, `of` how many, and what it is `doing`."""

    number: int
    of: int
    doing: str
    records: int = 0  # that this stage has remapped so far


def run(
    project: Project,
    accept: Collection[str] = (),
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
    on_downloads: ConfirmDownloads | None = None,
    observer: EnrichmentObserver | None = None,
    on_stage: Callable[[RunStage], None] | None = None,
) -> RunReport:
    """Bring the store up to date with the sources, and the sinks with the store.

    `accept` names the sources and sinks whose holds are released. A source or a sink that fails
    is noted in the report, and the others go on. Images and enrichment come last. If the project
    downloads images, `on_downloads` is first given their number by host, and may say no.
    """
    source_runs, cluster = load_source_runs(project), cluster_settings(project)
    mappings = [each.job.load() for each in source_runs]
    progress = _Progress(2 * len(source_runs) + 3, on_stage)
    with project.open_store(create=True) as store, store.locked():
        number, notes = _begin(project, store, source_runs, accept)
        with _open_mapper(jobs, cluster) as mapper:
            for each in source_runs:
                progress.begin(f"reading {each.name}")
                harvest(project, store, mapper, each, number, on_read)
                progress.begin(f"mapping {each.name}")
                remap(store, mapper, each, number, progress.add_records)
                sweep(store, each.number, number, is_complete=not (each.failure or each.incomplete))
        progress.begin("publishing")
        with store.reading() as transaction:
            limits = stored_limits(project, transaction)
        published = publish(store, number, VisibilityFilter(project.schema), limits)
        progress.begin("filling the sinks")
        synced = sync_sinks(project, store, number)
        with store.writing() as transaction:
            report = build_report(project, transaction, number, source_runs, published, synced)
            report.notes = notes
            faults.mark_reported(transaction)
            clean_up(transaction)
            runs.finish_run(transaction, number, report.exit_status)
        save_counts(store, report)
    progress.begin("images and enrichment")
    report.images = image_step(project, mappings, jobs, on_downloads)
    report.enrichment = enrich_after_run(project, number, jobs, observer)
    if report.enrichment.enrichers:
        report.problems += enricher_problems(report.enrichment.enrichers)
        with project.open_store() as store, store.writing() as transaction:
            runs.finish_run(transaction, number, report.exit_status)
    return report


def sync_sinks(project: Project, store: Store, run: int) -> dict[str, SinkReport]:
    """Pass the published changes on: to the enrichers' queue, the hidden list and every sink."""
    schedule_enrichments(project, store)  # first, or the sinks would take outdated values
    with store.writing() as transaction:
        update_hidden(transaction, VisibilityFilter(project.schema))
    return {target.name: sync_sink(project, store, target, run) for target in project.sinks}


class _Progress:
    """Tells the caller of `run` of each stage."""

    def __init__(self, stages: int, on_stage: Callable[[RunStage], None] | None) -> None:
        self._stage = RunStage(0, stages, "")
        self._on_stage = on_stage or (lambda _: None)

    def begin(self, doing: str) -> None:
        self._stage = RunStage(self._stage.number + 1, self._stage.of, doing)
        self._on_stage(self._stage)

    def add_records(self, count: int) -> None:
        self._stage = replace(self._stage, records=self._stage.records + count)
        self._on_stage(self._stage)


@contextmanager
def _open_mapper(jobs: int | None, cluster: ClusterSettings | None) -> Iterator[Mapper]:
    if cluster is None:
        with Pool(jobs) as pool:
            yield LocalMapper(pool)
        return
    from regesta.pipeline.cluster.dispatch import open_dispatcher
    from regesta.pipeline.cluster.mapping import ClusterMapper

    with open_dispatcher(cluster, MAPPING) as dispatcher:
        yield ClusterMapper(dispatcher, cluster.in_flight)


def _begin(
    project: Project, store: Store, source_runs: Sequence[SourceRun], accept: Collection[str]
) -> tuple[int, list[str]]:
    """Enter the run, its sources and its sinks in the store, and release the accepted holds.

    Return the run's number, and the notes for its report.
    """
    with store.writing() as transaction:
        _refuse_store_of_another_project(transaction, project, store.place)
        number = runs.begin_run(transaction, "run")
        register_source_runs(transaction, source_runs, number)
        sink_rows = sinks.register_sinks(transaction, project.sink_places)
        names = [accept] if isinstance(accept, str) else accept
        notes = [_accept(transaction, name, source_runs, sink_rows, number) for name in names]
    return number, [note for note in notes if note]


def _refuse_store_of_another_project(
    transaction: Transaction, project: Project, place: str
) -> None:
    """Refuse a database that has none of the project's sources and sinks, but others.

    A copied project file or REGESTA_STORE can lead there. Its documents would go to our sinks.
    """
    stored = [row for row in sources.all_sources(transaction) if row.rank is not None]
    if not isinstance(project.store, str) or sources.match_sources(project.sources, stored):
        return
    own = sinks.find_sinks(transaction, project.sink_places).values()
    if stored and not any(row.place in project.sink_places.values() for row in own):
        raise ConfigError(
            f"the store at {place} has none of these sources or sinks, but the source"
            f' "{stored[0].name}". Check "store" and REGESTA_STORE: each project needs its own'
            " database. If it is this one's, change sources and sinks in separate runs."
        )


def _accept(
    transaction: Transaction,
    name: str,
    source_runs: Sequence[SourceRun],
    sink_rows: dict[str, Row],
    run: int,
) -> str | None:
    """Release the holds of a source or a sink. Return a note for the report, if one is called for.

    A source that has no hold gives up the records that it keeps only because of rejects.
    """
    known = sources.all_sources(transaction)
    names = [*(source.name for source in known), *sink_rows]
    if name not in names:
        raise ConfigError(f'--accept: there is no source or sink "{name}".{suggest(name, names)}')
    released = [holds.accept(transaction, source.id) for source in known if source.name == name]
    listed = [source.name for source in known if source.rank is not None]
    is_only_source = listed == [name] and not any(released)
    for sink, row in sink_rows.items():
        if sink == name or is_only_source:  # then what a sink owns can only be this source's
            released.append(sinks.accept_orphans(transaction, row))
    if any(released):
        return None
    released = [release_spared(transaction, it, run) for it in known if it.name == name]
    dropped = sum(_drop_rejects(transaction, it, run) for it in source_runs if it.name == name)
    if dropped:
        return f'Rejects of "{name}" dropped, as their files have gone: {dropped:,}.'
    return None if any(released) else f'Nothing of "{name}" was held, so nothing was accepted.'


def _drop_rejects(transaction: Transaction, source_run: SourceRun, run: int) -> int:
    """Drop the rejects whose files have gone. In `updates` mode no listing would ever show that."""
    source = source_run.source
    if not (isinstance(source, FileSource) and source.is_updates_mode):
        return 0
    return faults.drop_rejects(transaction, source_run.number, run, source.has_file)
