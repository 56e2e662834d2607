"""The nightly run: harvest, map, publish, and bring every sink level."""

from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regesta.errors import ConfigError, RegestaError, suggest
from regesta.model.record import Reject
from regesta.model.visibility import VisibilityFilter
from regesta.pipeline.cluster.settings import cluster_settings
from regesta.pipeline.enrichment.report import EnrichmentObserver
from regesta.pipeline.enrichment.scheduling import schedule_enrichments
from regesta.pipeline.enrichment.update import enrich_after_run
from regesta.pipeline.harvest import Intake
from regesta.pipeline.images.update import Consent, image_step
from regesta.pipeline.mapper import open_mappers
from regesta.pipeline.remap import remap
from regesta.pipeline.report import SAMPLES, Report
from regesta.pipeline.run_report import RunReport, SourceReport, keep_counts
from regesta.pipeline.source_run import SourceRun, enrol_feeds, load_source_runs, stored_limits
from regesta.pipeline.status import enricher_problems, sink_problem, source_problems
from regesta.pipeline.sync import Failure, sync_sink
from regesta.project.project import Project
from regesta.sources.files import FileSource
from regesta.store import faults, holds, runs, sinks, sources
from regesta.store.cleanup import clean_up
from regesta.store.database import Store
from regesta.store.hidden import update_hidden
from regesta.store.publish import publish
from regesta.store.sweep import count_spared, release_spared, sweep
from regesta.store.transaction import Row, Transaction, storable


class RunStage(Struct, frozen=True):
    number: int
    of: int
    doing: str
    records: int = 0  # that were mapped anew so far


class Stages:
    def __init__(self, count: int, on_stage: Callable[[RunStage], None] | None) -> None:
        self._now = RunStage(0, count, "")
        self._tell = on_stage or (lambda _: None)

    def begin(self, doing: str) -> None:
        self._now = RunStage(self._now.number + 1, self._now.of, doing)
        self._tell(self._now)

    def add_records(self, count: int) -> None:
        self._now = replace(self._now, records=self._now.records + count)
        self._tell(self._now)


_SHORTFALLS_KEPT = 3


def run(
    project: Project,
    accept: Collection[str] = (),
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
    on_downloads: Consent | None = None,
    observer: EnrichmentObserver | None = None,
    on_stage: Callable[[RunStage], None] | None = None,
) -> RunReport:
    """Bring the store level with the sources, and the sinks with the store.

    `accept` names the sources and sinks whose holds are released. A source or a sink that fails
    is noted in the report, and the others go on. Images and enrichment come last. If the project
    downloads images, `on_downloads` is first given their number by host, and may say no.
    """
    feeds, cluster = load_source_runs(project), cluster_settings(project)
    mappings = [feed.job.load() for feed in feeds]
    stages = Stages(2 * len(feeds) + 3, on_stage)
    with project.open_store(create=True) as store, store.locked():
        with store.writing() as transaction:
            _refuse_anothers_store(transaction, project, store.place)
            report = RunReport(runs.begin_run(transaction, "run"))
            enrol_feeds(transaction, feeds, report.run)
            targets = sinks.register_sinks(transaction, project.sink_places)
            for name in [accept] if isinstance(accept, str) else accept:
                _accept(transaction, name, feeds, targets, report)
        with open_mappers(jobs, cluster) as mappers:
            for feed in feeds:
                stages.begin(f"reading {feed.name}")
                intake = Intake(store, mappers, feed, report.run, on_read)
                source = report.sources[feed.name] = _harvest(project, store, feed, intake)
                stages.begin(f"mapping {feed.name}")
                remap(store, mappers, feed, report.run, stages.add_records)
                sweep(store, feed.number, report.run, not (source.failure or source.incomplete))
        stages.begin("publishing")
        _publish(project, store, feeds, report)
        stages.begin("filling the sinks")
        follow_all(project, store, report)
        with store.writing() as transaction:
            _report_faults(transaction, feeds, targets, report)
            _report_problems(project, transaction, feeds, targets, report)
            clean_up(transaction)
            runs.finish_run(transaction, report.run, report.exit_status)
        keep_counts(store, report)
    stages.begin("images and enrichment")
    report.images = image_step(project, mappings, jobs, on_downloads)
    report.enrichment = enrich_after_run(project, report.run, jobs, observer)
    if report.enrichment.enrichers:
        report.problems += enricher_problems(report.enrichment.enrichers)
        with project.open_store() as store, store.writing() as transaction:
            runs.finish_run(transaction, report.run, report.exit_status)
    return report


def follow_all(project: Project, store: Store, report: RunReport) -> None:
    schedule_enrichments(
        project, store
    )  # first, or the sinks would take values that are out of date
    with store.writing() as transaction:
        update_hidden(transaction, VisibilityFilter(project.schema))
    for target in project.sinks:
        followed = report.sinks[target.name] = sync_sink(project, store, target, report.run)
        if followed.hold:
            report.holds.append(followed.hold)


def _refuse_anothers_store(transaction: Transaction, project: Project, place: str) -> None:
    """Its documents would go to our sinks. A copied project file or REGESTA_STORE leads there."""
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
    feeds: Sequence[SourceRun],
    targets: dict[str, Row],
    report: RunReport,
) -> None:
    """Release a hold. A source that has none lets go of what it keeps only because of rejects."""
    known = sources.all_sources(transaction)
    names = [*(source.name for source in known), *targets]
    if name not in names:
        raise ConfigError(f'--accept: there is no source or sink "{name}".{suggest(name, names)}')
    released = [holds.accept(transaction, source.id) for source in known if source.name == name]
    listed = [source.name for source in known if source.rank is not None]
    is_only_source = listed == [name] and not any(released)
    for sink, row in targets.items():
        if sink == name or is_only_source:  # then what a sink owns can only be this source's
            released.append(sinks.accept_leftovers(transaction, row))
    if any(released):
        return
    released = [release_spared(transaction, it, report.run) for it in known if it.name == name]
    dropped = sum(_drop_rejects(transaction, it, report.run) for it in feeds if it.name == name)
    if dropped:
        report.notes.append(f'Rejects of "{name}" dropped, as their files have gone: {dropped:,}.')
    elif not any(released):
        report.notes.append(f'Nothing of "{name}" was held, so nothing was accepted.')


def _drop_rejects(transaction: Transaction, feed: SourceRun, run: int) -> int:
    """In `updates` mode no listing ever shows that a rejected record has gone."""
    if not (isinstance(feed.source, FileSource) and feed.source.adds_up):
        return 0
    return faults.drop_rejects(transaction, feed.number, run, feed.source.has_file)


def _harvest(project: Project, store: Store, feed: SourceRun, intake: Intake) -> SourceReport:
    report = SourceReport(feed.report)
    try:
        intake.take_all()
    except (RegestaError, OSError) as error:
        report.failure = Failure.of(error, project)
    report.incomplete = [storable(project.secrets.hide(cause)) for cause in intake.shortfalls]
    values: dict[str, object] = {"harvest": None, "problem": None, "last_success": runs.now()}
    if report.failure:
        values = {"problem": report.failure.message}
    elif report.incomplete:
        values = {"harvest": None, "problem": "; ".join(report.incomplete[:_SHORTFALLS_KEPT])}
    damage = storable(project.secrets.hide("; ".join(intake.damage[:_SHORTFALLS_KEPT])))
    with store.writing() as transaction:
        sources.set_source(transaction, feed.number, damage=damage or None, **values)
    return report


def _publish(project: Project, store: Store, feeds: Sequence[SourceRun], report: RunReport) -> None:
    with store.reading() as transaction:
        limits = stored_limits(project, transaction)
    published = publish(store, report.run, VisibilityFilter(project.schema), limits)
    report.holds += published.holds
    for feed in feeds:
        changed = published.written[feed.number], published.deleted[feed.number]
        report.sources[feed.name].from_store = feed.count_published(*changed)
        if lost := published.lost_flag[feed.number]:
            report.problems += _lost_flag_problem(store, feed, lost, limits[feed.number])
        feed.report.swept = published.swept.pop(feed.number, 0)
    report.records.swept = published.swept.total()  # of sources that have left the project


def _lost_flag_problem(
    store: Store, feed: SourceRun, lost: int, limits: holds.SourceLimits
) -> list[str]:
    """The loss of any other field would be held."""
    with store.reading() as transaction:
        if not limits.too_many_vanish(lost, holds.count_documents(transaction, feed.number)):
            return []
    return [f"source {feed.name}: {lost:,} documents have lost their visible flag, and are hidden."]


def _report_problems(
    project: Project,
    transaction: Transaction,
    feeds: Sequence[SourceRun],
    targets: dict[str, Row],
    report: RunReport,
) -> None:
    of_sources = source_problems(project, transaction)
    for feed in feeds:
        found = sources.source_row(transaction, feed.number).damage, of_sources.get(feed.number)
        report.problems += [f"source {feed.name}: {problem}" for problem in found if problem]
    for name, row in targets.items():
        if problem := sink_problem(transaction, row.id):
            report.problems.append(f"sink {name}: {problem}")


def _report_faults(
    transaction: Transaction, feeds: Sequence[SourceRun], targets: dict[str, Row], report: RunReport
) -> None:
    """They come from the store, so that those found by a run that was killed are not lost."""
    total = report.records
    for feed in feeds:
        counted = feed.report.rejected
        _add_rejects(feed.report, faults.rejects_of(transaction, feed.number, only_new=True))
        feed.report.rejected = max(counted, feed.report.new_rejects)
        report.sources[feed.name].spared = count_spared(transaction, feed.number)
        total += feed.report
    refused = Report()
    for name, row in targets.items():
        _add_rejects(refused, faults.refusals_of(transaction, row.id, name, only_new=True))
    report.refusals = refused.causes
    refused.rejected, just_written = faults.count_newly_refused(transaction, report.run)
    total += refused
    total.written -= min(total.written, just_written)  # one record may give several documents
    count, first = faults.find_id_conflicts(transaction, only_new=True, limit=SAMPLES)
    total.clashes.add(count, *map(str, first))
    faults.mark_reported(transaction)


def _add_rejects(report: Report, rejects: Iterable[Reject]) -> None:
    for reject in rejects:
        report.add_reject(reject)
