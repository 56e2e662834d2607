"""Commands that look after a project and its store.

They are status, rejects, verify, undo, backup, restore, move and export.
"""

from __future__ import annotations

import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click

import regesta
from regesta.cli.options import jobs_option, json_option, project_option, store_option
from regesta.cli.reports import (
    REPEAT_IMPORT,
    enricher_lines,
    hold_lines,
    print_sinks,
    print_summary,
)
from regesta.cli.terminal import print_json, print_stderr, print_stdout
from regesta.inspect.humanize import counted
from regesta.pipeline.output import reject_as_dict
from regesta.pipeline.report import SampledCount

if TYPE_CHECKING:
    from regesta.model.record import Reject
    from regesta.pipeline.admin import SinkComparison, UndoForecast
    from regesta.pipeline.images.status import ImageCounts
    from regesta.pipeline.status import RunStatus, SinkStatus, SourceStatus, Status
    from regesta.project.project import Project

# regesta status


@click.command("status")
@store_option
@json_option
def status_command(project: Project, as_json: bool) -> None:
    """Show how the sources and sinks stand.

    It reads only the store, and works during a run.

    \b
    Example:
      regesta status --json | jq -e .healthy
    """
    status = regesta.status(project)
    if as_json:
        print_json(status.as_dict())
        return
    holds = hold_lines(status.holds) if project.file else hold_lines(status.holds, REPEAT_IMPORT)
    for line in (*_status_lines(status), *holds):
        print_stdout(line)


def _status_lines(status: Status) -> Iterator[str]:
    yield f"{counted(status.documents, 'document')} in {status.store}"
    yield (
        "healthy"
        if status.is_healthy
        else f"not healthy: {counted(len(status.problems), 'problem')}"
    )
    yield _last_run_line(status.last_run)
    if status.last_run and status.last_run.problem:
        yield f"  problem: {status.last_run.problem}"
    for name, source in status.sources.items():
        yield from _source_lines(name, source)
    for name, sink in status.sinks.items():
        yield from _sink_lines(name, sink)
    if status.images:
        yield _images_line(status.images)
    yield from enricher_lines(status.enrichers)
    if status.clashes:
        yield f"different records share {counted(status.clashes, 'id')}"
        yield from (f"  {clash}" for clash in status.first_clashes)


def _last_run_line(run: RunStatus | None) -> str:
    if run is None:
        return "the project has not run yet"
    end = f"exit status {run.exit_status}" if run.finished else "still at work, or killed"
    return f"last {run.command}: began {_local_time(run.started)}, {end}"


def _source_lines(name: str, source: SourceStatus) -> Iterator[str]:
    rejects = f", {counted(source.rejects, 'reject')}" if source.rejects else ""
    documents = counted(source.documents, "document")
    yield f"source {name}: {documents}{rejects}; last success {_local_time(source.last_success)}"
    if source.spared:
        spared = counted(source.spared, "record")
        yield f"  {spared} no longer listed, but kept until a harvest is free of doubt"
        if not source.problem:
            yield f"  If they are really gone: regesta run --accept {shlex.quote(name)}"
    if source.problem:
        yield f"  problem: {source.problem}"


def _sink_lines(name: str, sink: SinkStatus) -> Iterator[str]:
    lag = f"{counted(sink.lag, 'change')} behind" if sink.lag else "up to date"
    refused = f", {sink.refused:,} refused" if sink.refused else ""
    yield f"sink {name}: {lag}{refused}; last success {_local_time(sink.last_success)}"
    if sink.problem:
        yield f"  problem: {sink.problem}"


def _images_line(images: ImageCounts) -> str:
    counts = {
        "only linked to": images.linked,
        "withheld": images.withheld,
        "waiting": images.waiting,
        "at fault (see `regesta images`)": images.at_fault,
    }
    others = "".join(f", {count:,} {words}" for words, count in counts.items() if count)
    return f"images: {images.shown:,} shown{others}"


def _local_time(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z") if moment else "never"


# regesta rejects


@click.command("rejects")
@click.argument("name", required=False, metavar="[SOURCE]")
@click.option("--cause", default="", metavar="WORDS", help="Only those whose cause has these.")
@click.option("--json", "as_json", is_flag=True, help="Print each with its bytes, as JSON lines.")
@store_option
def rejects_command(name: str | None, cause: str, as_json: bool, project: Project) -> None:
    """List the rejected records and refused documents, by cause.

    A record is tried again when it or its mapping changes.

    \b
    Examples:
      regesta rejects
      regesta rejects gbv --cause "no id" --json > for-the-provider.jsonl
    """
    rejects = regesta.rejects(project, name, cause)
    if not as_json:
        _print_by_cause(rejects)
        return
    for source, reject in rejects:
        print_json({"source": source, **reject_as_dict(reject)})


def _print_by_cause(rejects: Iterable[tuple[str, Reject]]) -> None:
    groups: dict[str, SampledCount] = defaultdict(SampledCount)
    for source, reject in rejects:
        sample = f"{reject.place}: {reject.detail}" if reject.detail else str(reject.place)
        groups[f"{source}: {reject.cause}"].add(1, sample)
    for label, group in sorted(groups.items(), key=lambda item: -item[1].count):
        print_stdout(f"{group.count:>7,}  {label}")
        for sample in group.samples:
            print_stdout(f"           {sample}")
    if not groups:
        print_stderr("There are no rejects.")


# regesta verify


@click.command("verify")
@click.option("--repair", is_flag=True, help="Write what differs.")
@project_option
@json_option
def verify_command(repair: bool, project: Project, as_json: bool) -> None:
    """Compare each sink with the store, document by document.

    The exit status is 3 if a sink differs, and 1 if one could not be reached.

    \b
    Example:
      regesta verify || regesta verify --repair
    """
    report = regesta.verify(project, repair)
    print_sinks({name: each.repair for name, each in report.sinks.items() if each.repair})
    if as_json:
        print_json(report.as_dict())
    else:
        for name, comparison in report.sinks.items():
            _print_comparison(name, comparison)
    sys.exit(report.exit_status)


def _print_comparison(name: str, comparison: SinkComparison) -> None:
    if comparison.failure:
        print_stdout(f"{name}: cannot be compared: {comparison.failure.message}")
        return
    refused = f", but for {comparison.refused:,} that it refuses" if comparison.refused else ""
    result = "equal to the store" if comparison.is_equal else "differs from the store"
    if comparison.is_equal and comparison.not_compared:
        result = "no difference found" if comparison.compared else "nothing left to compare"
    print_stdout(f"{name}: {result}{refused} ({counted(comparison.compared, 'document')} compared)")
    if comparison.not_compared:
        print_stdout(
            f"  not compared, as their files have been removed: {comparison.not_compared:,}"
        )
    for label, group in (
        ("missing or different", comparison.differing),
        ("deleted, but still there", comparison.undeleted),
        ("from no source", comparison.leftover),
    ):
        if group.count:
            print_stdout(f"  {label}: {group.count:,} ({', '.join(group.samples)})")
    for line in hold_lines(
        [comparison.repair.hold] if comparison.repair and comparison.repair.hold else []
    ):
        print_stdout(line)


# regesta undo


@click.command("undo")
@click.option("--accept", is_flag=True, help="Go on though all or much of a source is removed.")
@project_option
@json_option
@jobs_option
def undo_command(project: Project, accept: bool, as_json: bool, jobs: int | None) -> None:
    """Take back the last run that changed something, in the store and in every sink.

    Repeat it to go further back. The next run makes the same changes again unless you put the
    source or the mapping right first, so this also says what that run would do.

    \b
    Example:
      regesta undo
    """
    report = regesta.undo(project, jobs, accept)
    undone = report.undone
    restored = counted(undone.restored, "document")
    print_stderr(f"Took back run {undone.run}: {restored} restored, {undone.removed:,} removed.")
    print_sinks(report.sinks)
    _print_forecast(report.next_run)
    if as_json:
        print_json(report.as_dict())
    sys.exit(report.exit_status)


def _print_forecast(forecast: UndoForecast | str) -> None:
    if isinstance(forecast, str):
        print_stderr(f"The next run would not start: {forecast}")
        return
    counts = {"add": forecast.added, "rewrite": forecast.updated, "remove": forecast.removed}
    steps = [f"{verb} {counted(count, 'document')}" for verb, count in counts.items() if count]
    doing = ", ".join(steps) or "change nothing"
    print_stderr(f"Unless a source or a mapping changes first, the next run would {doing}.")
    for hold in forecast.holds:
        print_stderr(f"It would hold {hold}")


# regesta backup, restore, move and export


@click.command("backup")
@click.argument("file")
@store_option
def backup_command(file: str, project: Project) -> None:
    """Copy the store to one file. The copy is consistent, even while a run goes on.

    Indexes need no backup, since any run rebuilds them from the store.

    \b
    Example:
      regesta backup backups/monday.sqlite
    """
    regesta.backup(project, file)
    print_stderr(f"The store is copied to {file}. `regesta restore {file}` brings it back.")


@click.command("restore")
@click.argument("file")
@click.option("--replace", is_flag=True, help="Give up what the store holds now.")
@store_option
def restore_command(file: str, replace: bool, project: Project) -> None:
    """Fill the store, SQLite or PostgreSQL, from a file that `regesta backup` wrote.

    \b
    Example:
      regesta restore backups/monday.sqlite && regesta run
    """
    regesta.restore(project, file, replace)
    print_stderr(
        "The store is restored. `regesta run` catches up with the sources and puts the sinks right."
    )


@click.command("move")
@click.argument("url")
@store_option
def move_command(url: str, project: Project) -> None:
    """Move the store from SQLite to an empty PostgreSQL database.

    Records, enrichments, decisions, accounts and stories are copied and compared. Then the project
    file names the new store. The old file stays.

    \b
    Examples:
      regesta move 'postgresql://regesta:${STORE_PASSWORD}@db.example/museum'
      regesta move '${STORE_URL}'
    """
    moved = regesta.move(project, url)
    print_stderr(
        f"{counted(sum(moved.rows.values()), 'row')} copied, and found equal to the original."
    )
    print_stderr(f'The project file now has: store = "{moved.setting}"')
    if moved.lacks_password:
        print_stderr(
            "The password is not written there. Put it in PGPASSWORD or ~/.pgpass before you go on."
        )
    print_stderr(f"Restart `regesta serve`. {moved.origin} is no longer used, and may be deleted.")


@click.command("export")
@store_option
@click.option("-o", "--output", metavar="FILE", help="Where to write. [default: stdout]")
@click.option("--to", metavar="FORMAT", help="jsonl, json, solr-xml, csv or tsv.")
@click.option("--public", is_flag=True, help="Only the records and fields that visitors may see.")
def export_command(project: Project, output: str | None, to: str | None, public: bool) -> None:
    """Write every live document, in the order of the ids.

    \b
    Examples:
      regesta export | jq .title
      regesta export -o catalogue.csv
      regesta export --public -o open-data.jsonl
    """
    report = regesta.export(project, output, to, public=public)
    if report.rejected:
        print_summary(report)
    sys.exit(report.exit_status)
