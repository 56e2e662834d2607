"""Printing the reports that several commands share, and writing report files."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from regesta.cli.terminal import print_stderr
from regesta.inspect.humanize import counted
from regesta.sinks.atomic_file import AtomicFile

if TYPE_CHECKING:
    from regesta.pipeline.enrichment.report import (
        EnricherStatus,
        EnrichmentReport,
    )
    from regesta.pipeline.images.report import ImageReport
    from regesta.pipeline.report import Report, SampledCount
    from regesta.pipeline.run_report import RunReport, SourceReport
    from regesta.pipeline.sync import SinkReport
    from regesta.store.holds import Hold

_MAX_KINDS = 10
_MAX_MISSES = 5

# Stands for `regesta run` in the advice on holds, where the project is a data-config.xml.
REPEAT_IMPORT = "repeat the import with"
MAX_HOSTS = 10

_MAX_INCOMPLETE = 5


# The counts of the records that a command has read


def print_summary(report: Report, label: str = "", seconds: float | None = None) -> None:
    """Print how many records were read and what became of them, then the causes and remarks."""
    counts = [
        f"{count:,} {name}"
        for name in ("written", "unchanged", "deleted", "skipped", "rejected")
        if (count := getattr(report, name)) or name == "written"
    ]
    swept = f"; {report.swept:,} gone from the source" if report.swept else ""
    took = "" if seconds is None else f" in {seconds:.1f} s"
    lead = f"{label}: " if label else ""
    print_stderr(f"{lead}{counted(report.read, 'record')} read{took}: {', '.join(counts)}{swept}.")
    for line in _detail_lines(report):
        print_stderr(f"  {line}")


def _detail_lines(report: Report) -> Iterator[str]:
    yield from _group_lines("rejected", report.causes)
    if report.rejects_file:
        yield f"The rejected records are kept in {report.rejects_file}."
    if report.clashes.count:
        clash = "a different record has the same id, and an index keeps only the later"
        yield from _group_lines("id clash", {clash: report.clashes})
    yield from (f"skipped, {count:,}: {name}" for name, count in report.skips.most_common())
    yield from (f"repaired, {count:,}: {name}" for name, count in report.repairs.most_common())
    yield from _group_lines("note", report.notices)
    for table, misses in report.misses.items():
        commonest = misses.values.most_common(_MAX_MISSES)
        values = ", ".join(f'"{value}" ({count:,})' for value, count in commonest)
        more = ", …" if len(misses.values) > _MAX_MISSES else ""
        yield f'not in table "{table}", {misses.count:,}: {values}{more}'
    yield from (f"warning: {warning}" for warning in sorted(report.warnings))


def _group_lines(label: str, groups: dict[str, SampledCount]) -> Iterator[str]:
    ranked = sorted(groups.items(), key=lambda item: -item[1].count)
    for name, group in ranked[:_MAX_KINDS]:
        yield f"{label}, {group.count:,}: {name}"
        yield from (f"    {sample}" for sample in group.samples)
    if rest := ranked[_MAX_KINDS:]:
        yield f"{label}, {sum(group.count for _, group in rest):,}: {len(rest):,} other kinds"


def print_timings(report: Report) -> None:
    """Print the time that each rule took, the slowest first."""
    if not (total := report.nanoseconds.total()):
        print_stderr(
            "No rule was timed: that takes a preset or a mapping in regesta's own language."
        )
        return
    print_stderr(f"{'µs a record':>11}  share  rule")
    for rule, spent in report.nanoseconds.most_common():
        print_stderr(f"{spent / 1000 / report.read:11,.1f}  {spent / total:5.0%}  {rule}")


# A run's report. Other commands print parts of it too.


def print_run(report: RunReport, rejects_command: str = "regesta rejects") -> None:
    """Print a run's report. `rejects_command` is the command to suggest for listing the rejects."""
    for name, source in report.sources.items():
        _print_source(name, source)
    print_sinks(report.sinks)
    for cause, group in report.refusals.items():
        print_stderr(f"  refused, {group.count:,}: {cause}")
        for sample in group.samples:
            print_stderr(f"      {sample}")
    if clashes := report.records.clashes.count:
        print_stderr(f"id clash: different records share {counted(clashes, 'id')}.")
        for sample in report.records.clashes.samples:
            print_stderr(f"    {sample}")
    if report.records.new_rejects:
        print_stderr(f"`{rejects_command}` lists all that is rejected.")
    print_images(report.images)
    print_enrichment(report.enrichment)
    for line in report.notes:
        print_stderr(line)
    for problem in report.problems:
        print_stderr(f"problem: {problem}")


def _print_source(name: str, source: SourceReport) -> None:
    print_summary(source.records, name)
    if source.from_store:
        print_stderr(f"  of those written, {source.from_store:,} had been waiting in the store")
    if source.failure:
        print_stderr(f"  failed: {source.failure.message}")
    for cause in source.incomplete[:_MAX_INCOMPLETE]:
        print_stderr(f"  incomplete, so nothing counts as gone: {cause}")
    if more := source.incomplete[_MAX_INCOMPLETE:]:
        print_stderr(f"  incomplete in {len(more):,} more places")
    if source.spared and source.records.new_rejects:
        print_stderr(
            f"  kept until the rejects are put right: {counted(source.spared, 'unlisted record')}"
        )


def print_sinks(sinks: Mapping[str, SinkReport]) -> None:
    for name, sink in sinks.items():
        if sink.failure:
            print_stderr(
                f"sink {name} failed, and will catch up on a later run: {sink.failure.message}"
            )
            continue
        counts = {"written": sink.written, "deleted": sink.deleted, "refused": sink.refused}
        done = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        found = f" It was {sink.found}." if sink.found else ""
        print_stderr(f"sink {name}: {done or 'nothing to write'}.{found}")


def hold_lines(holds: Iterable[Hold], command: str = "regesta run") -> Iterable[str]:
    """Yield a line for each hold, and then the command that accepts them all."""
    names = {}
    for hold in holds:
        names[hold.name] = f"--accept {shlex.quote(hold.name)}"
        yield f"held: {hold}"
    if names:
        yield f"If that is as it should be: {command} {' '.join(names.values())}"


def announce_downloads(counts: Mapping[str, int]) -> bool:
    """Print the number of images to download from each host, and return True to allow it."""
    print_stderr(
        f"To download: {counted(sum(counts.values()), 'image')} on {counted(len(counts), 'host')}."
    )
    for host, count in Counter(counts).most_common(MAX_HOSTS):
        print_stderr(f"  {count:,} on {host}")
    return True


def print_images(report: ImageReport) -> None:
    counts = {
        "prepared": report.prepared,
        "downloaded": report.downloaded,
        "measured": report.measured,
        "at fault": sum(group.count for group in report.faults.values()),
        "left for later": report.waiting,
    }
    if done := ", ".join(f"{count:,} {word}" for word, count in counts.items() if count):
        print_stderr(f"images: {done}.")
    for cause, group in report.faults.items():
        print_stderr(f"  at fault, {group.count:,}: {cause}")
        for sample in group.samples:
            print_stderr(f"      {sample}")
    for line in report.notes:
        print_stderr(line)


def print_enrichment(report: EnrichmentReport) -> None:
    """Print the status of the enrichers. Idle ones are left out, to keep a nightly log short."""
    busy = {
        name: status
        for name, status in report.enrichers.items()
        if report.computed.get(name) or status.pending or status.problem
    }
    for line in (*enricher_lines(busy), *report.notes):
        print_stderr(line)
    print_sinks(report.sinks)


def enricher_lines(enrichers: Mapping[str, EnricherStatus]) -> Iterator[str]:
    for name, status in enrichers.items():
        pending = f", {status.pending:,} pending" if status.pending else ""
        yield f"enricher {name}: {counted(status.done, 'document')} done{pending}"
        for cause, count in status.faults.items():
            yield f"  at fault, {count:,}: {cause}"
        if status.faults:
            yield f"  `regesta enrich {name} --faults` lists them"
        if status.problem:
            yield f"  stopped, and goes on at the next run: {status.problem}"


# The files of --report and --html


def write_report(path: Path | None, report: dict[str, Any]) -> None:
    """Write the JSON file of --report, if one was asked for."""
    if path:
        write_atomically(path, msgspec.json.format(msgspec.json.encode(report)) + b"\n")


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that it appears whole or not at all."""
    with closing(AtomicFile(path)) as file:
        file.write(content)
        file.commit()
