"""A source during one run: its number in the store, its mapping, and the work done on it."""

from collections.abc import Sequence

from msgspec import Struct, field

from regesta.errors import ConfigError
from regesta.mapping.protocol import Remarks
from regesta.model.harvest import Source
from regesta.model.record import Record, Reject
from regesta.model.schema import Schema
from regesta.pipeline.batch import MappingJob, map_batch
from regesta.pipeline.report import Report
from regesta.project.project import Project, ProjectSource, UnconfiguredPart
from regesta.store.holds import SourceLimits
from regesta.store.packing import MappingResult, PackedRecord, Packer, mapping_fingerprint
from regesta.store.publish import RecordSet
from regesta.store.sources import (
    SourceEntry,
    all_sources,
    match_sources,
    register_sources,
    source_row,
)
from regesta.store.transaction import Row, Transaction

TASK_RECORDS = 1_000
TASK_BYTES = 2**20
COMMIT_RECORDS = 4_000  # each commit rewrites much of the indexes, so they are far apart
COMMIT_BYTES = 24 * 2**20


class SourceRun(Struct):
    name: str
    source: Source
    job: MappingJob
    enrolment: SourceEntry
    needs_prefix: bool  # its documents go to an index that others share
    number: int = 0
    report: Report = field(default_factory=Report)
    unchanged: RecordSet = field(default_factory=RecordSet)

    def count(self, record: int, outcome: MappingResult | Row, earlier_fate: str | None) -> None:
        """A mapped record or a known deletion counts as unchanged until it changes a document."""
        if outcome.cause is not None:
            self.report.rejected += 1
        elif outcome.fate == "skipped":
            self.report.add_skip(outcome.rule or "")
        elif outcome.fate == "deleted" and earlier_fate != "deleted":
            self.report.deleted += 1
        else:
            self.report.unchanged += 1
            self.unchanged.add(record)

    def count_published(self, written: RecordSet, deleted: RecordSet) -> int:
        """Give the number of those written that no source brought today: they were in the store."""
        read_today = written.shared_with(self.unchanged)
        deleted_again = deleted.shared_with(self.unchanged)
        self.report.written += len(written)
        self.report.deleted += deleted_again
        self.report.unchanged -= read_today + deleted_again
        return len(written) - read_today

    def check_format(self, record_format: str) -> None:
        if self.needs_prefix and (unset := self.job.load().missing_for_index(record_format)):
            raise ConfigError(
                f'writing to Solr needs params = {{ {unset[0]} = "…" }} under'
                f" [sources.{self.name}], or it could overwrite the documents of other sources."
            )


def load_source_runs(project: Project) -> list[SourceRun]:
    """Every mapping is loaded, and so checked, before anything is written."""
    for part in (*(it.source for it in project.sources), *(it.sink for it in project.sinks)):
        if isinstance(part, UnconfiguredPart):
            part.refuse()
    needs_prefix = any(each.is_shared for each in project.sinks)
    return [_feed(each, needs_prefix) for each in project.sources]


def enrol_feeds(transaction: Transaction, feeds: Sequence[SourceRun], run: int) -> None:
    numbers = register_sources(transaction, [feed.enrolment for feed in feeds], run)
    for feed, number in zip(feeds, numbers, strict=True):
        feed.number = number
        for record_format in source_row(transaction, number).formats.split():
            feed.check_format(record_format)


def stored_limits(project: Project, transaction: Transaction) -> dict[int, SourceLimits]:
    """The limits of the project's sources, by their numbers in the store."""
    rows = match_sources(project.sources, all_sources(transaction))
    return {rows[each.name].id: each.limits for each in project.sources if each.name in rows}


def job_for(given: ProjectSource) -> MappingJob:
    schema = None if given.id_field == "id" else Schema(open=True, key=given.id_field)
    return MappingJob(given.mapping, schema=schema, needs_ids=True)


def _feed(given: ProjectSource, needs_prefix: bool) -> SourceRun:
    job = job_for(given)
    mapping = job.load()
    kind, fingerprint = (
        given.kind or type(given.source).__name__,
        mapping_fingerprint(mapping.fingerprint),
    )
    enrolment = SourceEntry(given.name, kind, given.location, mapping.unique_ids, fingerprint)
    return SourceRun(given.name, given.source, job, enrolment, needs_prefix)


class Task(Struct):
    """Either what a harvest has brought, or stored records that are to be mapped again."""

    job: MappingJob
    packer: Packer
    pieces: Sequence[Record | Reject] = ()
    stored: Sequence[PackedRecord] = ()


class TaskResult(Struct):
    verdicts: list[MappingResult]
    data: list[bytes]  # of the pieces
    remarks: Remarks


def map_and_pack(task: Task) -> TaskResult:
    """All that a worker does: map, hash and compress."""
    pieces = task.packer.records(task.stored) if task.stored else task.pieces
    batch = map_batch(task.job, [piece for piece in pieces if isinstance(piece, Record)])
    mapped = iter(batch.results)
    results = [next(mapped) if isinstance(piece, Record) else piece for piece in pieces]
    return TaskResult(task.packer.verdicts(results), task.packer.data(task.pieces), batch.remarks)
