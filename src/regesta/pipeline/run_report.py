"""What a run did, source by source and sink by sink."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from regesta.pipeline.enrichment.report import EnrichmentReport
from regesta.pipeline.images.report import ImageReport
from regesta.pipeline.report import FINISHED_WITH_FAULTS, Report, SampledCount
from regesta.pipeline.sync import Failure, SinkReport
from regesta.store.database import Store
from regesta.store.holds import Hold
from regesta.store.key_value import KeyValueStore
from regesta.store.runs import latest_runs


class SourceReport(Struct):
    records: Report = field(default_factory=Report)
    incomplete: list[str] = []  # why the harvest stopped short
    spared: int = 0  # records that it no longer lists, and that stay because of a reject
    from_store: int = 0  # of those written: read from the store, where they had been waiting
    failure: Failure | None = None


class RunReport(Struct):
    run: int
    records: Report = field(default_factory=Report)  # of all sources, with clashes and refusals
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


_KIND = "run"
_RUNS_WITH_COUNTS = 100
_COUNTS = ("read", "written", "unchanged", "deleted", "skipped", "rejected", "swept")


class PastRun(Struct):
    number: int
    command: str
    started: datetime
    seconds: int | None  # None while it is at work, or if it was killed
    exit_status: int | None
    counts: dict[str, int]  # empty unless it was a recent `run` that finished


def keep_counts(store: Store, report: RunReport) -> None:
    counts = {name: getattr(report.records, name) for name in _COUNTS}
    counts["held"] = sum(hold.count for hold in report.holds)
    shelf = KeyValueStore(store)
    shelf.put(_KIND, {str(report.run): msgspec.json.encode(counts)})
    numbers = sorted((number for number, _ in shelf.items(_KIND)), key=int)
    shelf.remove(_KIND, numbers[:-_RUNS_WITH_COUNTS])


def past_runs(store: Store, limit: int) -> list[PastRun]:
    """The latest first."""
    with store.reading() as transaction:
        rows = latest_runs(transaction, limit)
    kept = KeyValueStore(store).get(_KIND, [str(row.id) for row in rows])
    return [
        PastRun(
            row.id,
            row.command,
            datetime.fromtimestamp(row.started, UTC),
            None if row.finished is None else row.finished - row.started,
            row.status,
            msgspec.json.decode(kept.get(str(row.id), b"{}")),
        )
        for row in rows
    ]
