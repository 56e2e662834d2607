"""The closing words of a command that has read records."""

from collections.abc import Iterator

from regesta.cli.terminal import say
from regesta.inspect.wording import counted
from regesta.pipeline.report import Group, Report

_MOST_KINDS = 10
_MOST_MISSES = 5


def print_summary(report: Report, label: str = "", seconds: float | None = None) -> None:
    counts = [
        f"{count:,} {name}"
        for name in ("written", "unchanged", "deleted", "skipped", "rejected")
        if (count := getattr(report, name)) or name == "written"
    ]
    swept = f"; {report.swept:,} gone from the source" if report.swept else ""
    took = "" if seconds is None else f" in {seconds:.1f} s"
    lead = f"{label}: " if label else ""
    say(f"{lead}{counted(report.read, 'record')} read{took}: {', '.join(counts)}{swept}.")
    for line in _details(report):
        say(f"  {line}")


def print_timings(report: Report) -> None:
    if not (total := report.nanoseconds.total()):
        say("No rule was timed: that takes a preset or a mapping in regesta's own language.")
        return
    say(f"{'µs a record':>11}  share  rule")
    for rule, spent in report.nanoseconds.most_common():
        say(f"{spent / 1000 / report.read:11,.1f}  {spent / total:5.0%}  {rule}")


def _details(report: Report) -> Iterator[str]:
    yield from _groups("rejected", report.causes)
    if report.rejects_file:
        yield f"The rejected records are kept in {report.rejects_file}."
    if report.clashes.count:
        clash = "a different record has the same id, and an index keeps only the later"
        yield from _groups("id clash", {clash: report.clashes})
    yield from (f"skipped, {count:,}: {name}" for name, count in report.skips.most_common())
    yield from (f"repaired, {count:,}: {name}" for name, count in report.repairs.most_common())
    yield from _groups("note", report.notices)
    for table, misses in report.misses.items():
        commonest = misses.values.most_common(_MOST_MISSES)
        values = ", ".join(f'"{value}" ({count:,})' for value, count in commonest)
        more = ", …" if len(misses.values) > _MOST_MISSES else ""
        yield f'not in table "{table}", {misses.count:,}: {values}{more}'
    yield from (f"warning: {warning}" for warning in sorted(report.warnings))


def _groups(label: str, groups: dict[str, Group]) -> Iterator[str]:
    ranked = sorted(groups.items(), key=lambda item: -item[1].count)
    for name, group in ranked[:_MOST_KINDS]:
        yield f"{label}, {group.count:,}: {name}"
        yield from (f"    {sample}" for sample in group.samples)
    if rest := ranked[_MOST_KINDS:]:
        yield f"{label}, {sum(group.count for _, group in rest):,}: {len(rest):,} other kinds"
