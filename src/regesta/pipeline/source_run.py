"""Source runs: each of a project's sources during one run, with its mapping and its counts."""

from collections.abc import Sequence

from msgspec import Struct, field

from regesta.errors import ConfigError
from regesta.model.harvest import Source
from regesta.model.record import Record, Reject
from regesta.model.schema import Schema
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.mapper import Task
from regesta.pipeline.report import Failure, Report
from regesta.project.project import Project, ProjectSource, UnconfiguredPart
from regesta.store.holds import SourceLimits
from regesta.store.packing import PackedRecord, PackedResult, Packer, mapping_fingerprint
from regesta.store.publish import RecordSet
from regesta.store.sources import (
    SourceEntry,
    all_sources,
    match_sources,
    register_sources,
    source_row,
)
from regesta.store.transaction import Row, Transaction

# A harvest or a remapping commits after this many. Each commit rewrites much of the store's
# indexes, so commits are far apart.
COMMIT_RECORDS = 4_000


class SourceRun(Struct):
    """A source during one run: its number in the store, its mapping, and what was read from it.

    Whether a `mapped` record counts as written or as unchanged is known only after publishing,
    so `run_report` makes the source's final report from the counts here.
    """

    name: str
    source: Source
    job: MappingJob
    entry: SourceEntry
    needs_prefix: bool  # its documents go to an index that others share
    number: int = 0  # in the store
    report: Report = field(default_factory=Report)  # only its skips, notices and remarks
    mapped: int = 0  # deletions that the store has already are among them
    mapped_records: RecordSet = field(default_factory=RecordSet)
    deleted: int = 0
    rejected: int = 0
    incomplete: list[str] = []  # why the harvest stopped short
    failure: Failure | None = None

    @property
    def read(self) -> int:
        """The number of records that were harvested or remapped."""
        return self.mapped + self.deleted + self.rejected + self.report.skipped

    def count(self, record: int, result: PackedResult | Row, previous_status: str | None) -> None:
        """Count a record, given its number in the store and what the mapping made of it."""
        if result.cause is not None:
            self.rejected += 1
        elif result.status == "skipped":
            self.report.add_skip(result.rule or "")
        elif result.status == "deleted" and previous_status != "deleted":
            self.deleted += 1
        else:
            self.mapped += 1
            self.mapped_records.add(record)

    def task(
        self,
        packer: Packer,
        pieces: Sequence[Record | Reject] = (),
        stored: Sequence[PackedRecord] = (),
    ) -> Task:
        """The task of mapping these records of the source."""
        return Task(self.name, self.entry.mapping, self.job, packer, pieces, stored)

    def check_format(self, record_format: str) -> None:
        """Refuse records of a format whose ids would lack the prefix that a shared index needs."""
        if self.needs_prefix and (unset := self.job.load().missing_for_index(record_format)):
            raise ConfigError(
                f'writing to Solr needs params = {{ {unset[0]} = "…" }} under'
                f" [sources.{self.name}], or it could overwrite the documents of other sources."
            )


def load_source_runs(project: Project) -> list[SourceRun]:
    """Prepare the sources for a run. This loads, and so checks, every mapping before any write."""
    for part in (*(it.source for it in project.sources), *(it.sink for it in project.sinks)):
        if isinstance(part, UnconfiguredPart):
            part.refuse()
    needs_prefix = any(each.is_shared for each in project.sinks)
    return [_source_run(each, needs_prefix) for each in project.sources]


def register_source_runs(
    transaction: Transaction, source_runs: Sequence[SourceRun], run: int
) -> None:
    """Enter the sources in the store, and give each its number there."""
    numbers = register_sources(transaction, [each.entry for each in source_runs], run)
    for source_run, number in zip(source_runs, numbers, strict=True):
        source_run.number = number
        for record_format in source_row(transaction, number).formats.split():
            source_run.check_format(record_format)


def stored_limits(project: Project, transaction: Transaction) -> dict[int, SourceLimits]:
    """The limits of the project's sources, by their numbers in the store."""
    rows = match_sources(project.sources, all_sources(transaction))
    return {rows[each.name].id: each.limits for each in project.sources if each.name in rows}


def job_for(source: ProjectSource) -> MappingJob:
    """The job that maps a source's records for the store."""
    schema = None if source.id_field == "id" else Schema(open=True, key=source.id_field)
    return MappingJob(source.mapping, schema=schema, needs_ids=True)


def _source_run(given: ProjectSource, needs_prefix: bool) -> SourceRun:
    job = job_for(given)
    mapping = job.load()
    kind = given.kind or type(given.source).__name__
    fingerprint = mapping_fingerprint(mapping.fingerprint)
    entry = SourceEntry(given.name, kind, given.location, mapping.unique_ids, fingerprint)
    return SourceRun(given.name, given.source, job, entry, needs_prefix)
