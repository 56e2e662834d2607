"""What a run did, source by source and sink by sink."""

from typing import Any

import msgspec
from msgspec import Struct, field

from regesta.pipeline.enrichment.report import EnrichmentReport
from regesta.pipeline.follow import Failure, SinkReport
from regesta.pipeline.images.report import ImageReport
from regesta.pipeline.report import FINISHED_WITH_FAULTS, Group, Report
from regesta.store.holds import Hold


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
    refusals: dict[str, Group] = {}  # the new ones, by cause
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
