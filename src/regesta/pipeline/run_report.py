"""The report of a run, source by source and sink by sink, and the counts of past runs."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from regesta.pipeline.enrichment.report import EnrichmentReport
from regesta.pipeline.images.report import ImageReport
from regesta.pipeline.report import (
    FINISHED_WITH_FAULTS,
    SAMPLES,
    Failure,
    Report,
    SampledCount,
    count_by_cause,
)
from regesta.pipeline.source_run import SourceRun, stored_limits
from regesta.pipeline.status import sink_problem, source_problems
from regesta.pipeline.sync import SinkReport
from regesta.project.project import Project
from regesta.store import faults
from regesta.store.database import Store
from regesta.store.holds import Hold, count_documents
from regesta.store.key_value import KeyValueStore
from regesta.store.publish import Published
from regesta.store.runs import latest_runs
from regesta.store.sinks import find_sinks
from regesta.store.sources import source_row
from regesta.store.sweep import count_spared
from regesta.store.transaction import Row, Transaction

_COUNTS_KIND = "run"  # in the key-value store
_RUNS_WITH_COUNTS = 100
_SAVED_COUNTS = ("read", "written", "unchanged", "deleted", "skipped", "rejected", "swept")


class SourceReport(Struct):
    """What a run did with one source."""

    records: Report = field(default_factory=Report)
    incomplete: list[str] = []  # why the harvest stopped short
    spared: int = 0  # records that it no longer lists, and that stay because of a reject
    from_store: int = 0  # of those written: not read in this run, but waiting in the store
    failure: Failure | None = None


class RunReport(Struct):
    """What a run did."""

    run: int
    records: Report = field(default_factory=Report)  # of all, with id conflicts and refusals
    sources: dict[str, SourceReport] = {}
    sinks: dict[str, SinkReport] = {}
    holds: list[Hold] = []
    refusals: dict[str, SampledCount] = {}  # the new ones, by cause
    problems: list[str] = []  # beyond failures and holds; those that last are in `status` too
    notes: list[str] = []
    images: ImageReport = field(default_factory=ImageReport)  # these leave the status as it is
    enrichment: EnrichmentReport = field(default_factory=EnrichmentReport)

    @property
    def failures(self) -> list[Failure]:
        parts: list[SourceReport | SinkReport] = [*self.sources.values(), *self.sinks.values()]
        parts += self.enrichment.sinks.values()
        return [part.failure for part in parts if part.failure]

    @property
    def exit_status(self) -> int:
        if self.failures:
            return max(failure.exit_status for failure in self.failures)
        is_incomplete = any(source.incomplete for source in self.sources.values())
        if self.holds or self.problems or is_incomplete:
            return FINISHED_WITH_FAULTS
        return self.records.exit_status

    def as_dict(self) -> dict[str, Any]:
        """The report as `--report` writes it."""
        sources = {
            name: source.records.as_dict()
            | {"incomplete": source.incomplete, "spared": source.spared, "failure": source.failure}
            | {"from_store": source.from_store}
            for name, source in self.sources.items()
        }
        whole: dict[str, Any] = msgspec.to_builtins(
            self.records.as_dict()
            | {
                "held": sum(hold.count for hold in self.holds),
                "run": self.run,
                "exit_status": self.exit_status,
                "holds": self.holds,
                "problems": self.problems,
                "notes": self.notes,
                "sources": sources,
                "sinks": self.sinks,
                "images": self.images,
                "enrichment": self.enrichment,
            }
        )
        return whole


def build_report(
    project: Project,
    transaction: Transaction,
    run: int,
    source_runs: Sequence[SourceRun],
    published: Published,
    sinks: dict[str, SinkReport],
) -> RunReport:
    """Make a run's report, once the sinks have answered and so every count is known.

    New rejects, refusals and id conflicts are read from the store, so that those which a killed
    run has found are reported too.
    """
    sink_rows = find_sinks(transaction, project.sink_places)
    sources = {each.name: _source_report(transaction, each, published) for each in source_runs}
    refusals = count_by_cause(
        chain.from_iterable(
            faults.refusals_of(transaction, row.id, name, only_new=True)
            for name, row in sink_rows.items()
        )
    )
    return RunReport(
        run,
        _total(transaction, run, sources, refusals, published),
        sources,
        sinks,
        [*published.holds, *holds_of_sinks(sinks)],
        refusals,
        [
            *_lost_flag_problems(project, transaction, source_runs, published),
            *_lasting_problems(project, transaction, source_runs, sink_rows),
        ],
    )


def holds_of_sinks(sinks: Mapping[str, SinkReport]) -> list[Hold]:
    return [each.hold for each in sinks.values() if each.hold]


def _source_report(
    transaction: Transaction, source_run: SourceRun, published: Published
) -> SourceReport:
    """Count a mapped record as written or deleted if it changed a document, else as unchanged."""
    number, mapped = source_run.number, source_run.mapped_records
    written = published.written[number]
    read_and_written = mapped.count_shared(written)
    deleted_again = mapped.count_shared(published.deleted[number])
    causes = count_by_cause(faults.rejects_of(transaction, number, only_new=True))
    new_rejects = sum(each.count for each in causes.values())
    records = replace(
        source_run.report,
        written=len(written),
        unchanged=source_run.mapped - read_and_written - deleted_again,
        deleted=source_run.deleted + deleted_again,
        rejected=max(source_run.rejected, new_rejects),  # a killed run may have read some of them
        swept=published.swept[number],
        new_rejects=new_rejects,
        causes=causes,
    )
    spared, from_store = count_spared(transaction, number), len(written) - read_and_written
    return SourceReport(records, source_run.incomplete, spared, from_store, source_run.failure)


def _total(
    transaction: Transaction,
    run: int,
    sources: Mapping[str, SourceReport],
    refusals: dict[str, SampledCount],
    published: Published,
) -> Report:
    """Add up the sources' reports. A document that a sink refused counts as rejected here."""
    refused, refused_of_this_run = faults.count_newly_refused(transaction, run)
    total = Report()
    for each in sources.values():
        total += each.records
    new_refusals = sum(each.count for each in refusals.values())
    total += Report(rejected=refused, new_rejects=new_refusals, causes=refusals)
    conflicts, first = faults.find_id_conflicts(transaction, only_new=True, limit=SAMPLES)
    return replace(
        total,
        written=max(0, total.written - refused_of_this_run),  # a record may give several documents
        swept=published.swept.total(),  # with those of sources that have left the project
        clashes=SampledCount(conflicts, [*map(str, first)]),
    )


def _lost_flag_problems(
    project: Project,
    transaction: Transaction,
    source_runs: Sequence[SourceRun],
    published: Published,
) -> Iterator[str]:
    """Report an unusual loss of the visible flag. It hides documents, and so is never held."""
    limits = stored_limits(project, transaction)
    for each in source_runs:
        lost = published.lost_visible_flag[each.number]
        if lost and limits[each.number].too_many_vanish(
            lost, count_documents(transaction, each.number)
        ):
            what = f"{lost:,} documents have lost their visible flag, and are hidden."
            yield f"source {each.name}: {what}"


def _lasting_problems(
    project: Project,
    transaction: Transaction,
    source_runs: Sequence[SourceRun],
    sink_rows: Mapping[str, Row],
) -> Iterator[str]:
    by_source = source_problems(project, transaction)
    for each in source_runs:
        found = source_row(transaction, each.number).damage, by_source.get(each.number)
        yield from (f"source {each.name}: {problem}" for problem in found if problem)
    for name, row in sink_rows.items():
        if problem := sink_problem(transaction, row.id):
            yield f"sink {name}: {problem}"


class PastRun(Struct):
    """A run that the store remembers, with what became of its records."""

    number: int
    command: str
    started: datetime
    seconds: int | None  # None while it is at work, or if it was killed
    exit_status: int | None
    counts: dict[str, int]  # empty unless it was a recent `run` that finished


def save_counts(store: Store, report: RunReport) -> None:
    """Keep a run's counts for `past_runs`, and forget the oldest."""
    counts = {name: getattr(report.records, name) for name in _SAVED_COUNTS}
    counts["held"] = sum(hold.count for hold in report.holds)
    saved = KeyValueStore(store)
    saved.put(_COUNTS_KIND, {str(report.run): msgspec.json.encode(counts)})
    numbers = sorted((number for number, _ in saved.items(_COUNTS_KIND)), key=int)
    saved.remove(_COUNTS_KIND, numbers[:-_RUNS_WITH_COUNTS])


def past_runs(store: Store, limit: int) -> list[PastRun]:
    """The project's runs, the latest first."""
    with store.reading() as transaction:
        rows = latest_runs(transaction, limit)
    counts = KeyValueStore(store).get(_COUNTS_KIND, [str(row.id) for row in rows])
    return [
        PastRun(
            row.id,
            row.command,
            datetime.fromtimestamp(row.started, UTC),
            None if row.finished is None else row.finished - row.started,
            row.status,
            msgspec.json.decode(counts.get(str(row.id), b"{}")),
        )
        for row in rows
    ]
