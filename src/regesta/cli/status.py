"""regesta status"""

import shlex
from collections.abc import Iterator
from datetime import datetime

import click

from regesta.cli.enrichment_output import status_lines
from regesta.cli.options import json_option
from regesta.cli.project_options import store_option
from regesta.cli.project_output import REPEAT_IMPORT, hold_lines
from regesta.cli.terminal import print_json, show
from regesta.inspect.wording import counted
from regesta.pipeline.images.standing import ImageCounts
from regesta.pipeline.status import RunStatus, SinkStatus, SourceStatus, Status, status
from regesta.project.project import Project


@click.command("status")
@store_option
@json_option
def command(project: Project, as_json: bool) -> None:
    """Show how the sources and sinks stand.

    It reads only the store, and works during a run.

    \b
    Example:
      regesta status --json | jq -e .healthy
    """
    found = status(project)
    if as_json:
        print_json(found.as_dict())
        return
    holds = hold_lines(found.holds) if project.file else hold_lines(found.holds, REPEAT_IMPORT)
    for line in (*_lines(found), *holds):
        show(line)


def _lines(found: Status) -> Iterator[str]:
    yield f"{counted(found.documents, 'document')} in {found.store}"
    yield (
        "healthy" if found.is_healthy else f"not healthy: {counted(len(found.problems), 'problem')}"
    )
    yield _run(found.last_run)
    if found.last_run and found.last_run.problem:
        yield f"  problem: {found.last_run.problem}"
    for name, source in found.sources.items():
        yield from _source(name, source)
    for name, sink in found.sinks.items():
        yield from _sink(name, sink)
    if found.images:
        yield _images(found.images)
    yield from status_lines(found.enrichers)
    if found.clashes:
        yield f"different records share {counted(found.clashes, 'id')}"
        yield from (f"  {clash}" for clash in found.first_clashes)


def _run(run: RunStatus | None) -> str:
    if run is None:
        return "the project has not run yet"
    end = f"exit status {run.exit_status}" if run.finished else "still at work, or killed"
    return f"last {run.command}: began {_when(run.started)}, {end}"


def _source(name: str, source: SourceStatus) -> Iterator[str]:
    rejects = f", {counted(source.rejects, 'reject')}" if source.rejects else ""
    documents = counted(source.documents, "document")
    yield f"source {name}: {documents}{rejects}; last success {_when(source.last_success)}"
    if source.spared:
        spared = counted(source.spared, "record")
        yield f"  {spared} no longer listed, but kept until a harvest is free of doubt"
        if not source.problem:
            yield f"  If they are really gone: regesta run --accept {shlex.quote(name)}"
    if source.problem:
        yield f"  problem: {source.problem}"


def _sink(name: str, sink: SinkStatus) -> Iterator[str]:
    lag = f"{counted(sink.lag, 'change')} behind" if sink.lag else "up to date"
    refused = f", {sink.refused:,} refused" if sink.refused else ""
    yield f"sink {name}: {lag}{refused}; last success {_when(sink.last_success)}"
    if sink.problem:
        yield f"  problem: {sink.problem}"


def _images(images: ImageCounts) -> str:
    counts = {
        "only linked to": images.linked,
        "withheld": images.withheld,
        "waiting": images.waiting,
        "at fault (see `regesta images`)": images.at_fault,
    }
    others = "".join(f", {count:,} {words}" for words, count in counts.items() if count)
    return f"images: {images.shown:,} shown{others}"


def _when(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z") if moment else "never"
