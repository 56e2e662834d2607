"""Telling about enrichment."""

from collections import Counter
from collections.abc import Iterator, Mapping
from time import monotonic

from regesta.cli.project_output import print_sinks
from regesta.cli.terminal import say
from regesta.inspect.wording import counted
from regesta.pipeline.enrichment.report import Cost, EnricherStatus, EnrichmentReport, Observer

_SECONDS_BETWEEN_LINES = 30


class Announcer(Observer):
    """Whole lines, as enrichment may take hours and its output goes to a log."""

    def __init__(self) -> None:
        self._done: Counter[str] = Counter()
        self._said_at = monotonic()

    def spending(self, cost: Cost) -> None:
        say(f"enricher {cost.enricher}: the pending work costs {cost.amount:,} {cost.unit}")

    def progress(self, enricher: str, inputs: int) -> None:
        self._done[enricher] += inputs
        if monotonic() - self._said_at > _SECONDS_BETWEEN_LINES:
            say(f"enricher {enricher}: {self._done[enricher]:,} so far")
            self._said_at = monotonic()


def print_enrichment(report: EnrichmentReport) -> None:
    """Those that had nothing to do are left out, so that a quiet night stays quiet."""
    busy = {
        name: status
        for name, status in report.enrichers.items()
        if report.computed.get(name) or status.pending or status.problem
    }
    for line in (*status_lines(busy), *report.notes):
        say(line)
    print_sinks(report.sinks)


def status_lines(enrichers: Mapping[str, EnricherStatus]) -> Iterator[str]:
    for name, status in enrichers.items():
        pending = f", {status.pending:,} pending" if status.pending else ""
        yield f"enricher {name}: {counted(status.done, 'document')} done{pending}"
        for cause, count in status.faults.items():
            yield f"  at fault, {count:,}: {cause}"
        if status.faults:
            yield f"  `regesta enrich {name} --faults` lists them"
        if status.problem:
            yield f"  stopped, and goes on at the next run: {status.problem}"
