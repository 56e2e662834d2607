"""regesta run"""

import inspect
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from regesta.cli.options import allow_host_option, jobs_option, report_option
from regesta.cli.progress import reading_progress
from regesta.cli.project_output import hold_lines, print_sinks
from regesta.cli.summary import counted, print_summary, say, write_report
from regesta.pipeline.run import run
from regesta.pipeline.run_report import RunReport, SourceReport
from regesta.project.loading import PROJECT_FILE, load_project

_MOST_SHORTFALLS = 5

# By the file's suffix. Each takes the file and those options that it names, and gives the status.
_RUNNERS = {".properties": "regesta.cli.run_tpu:run"}


@click.command("run")
@click.argument("file", default=PROJECT_FILE)
@click.option(
    "--accept", multiple=True, metavar="SOURCE", help="Release the hold of a source or a sink."
)
@click.option(
    "--projects",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where a TPU configuration's projects and filters are saved.",
)
@allow_host_option
@report_option
@jobs_option
def command(file: str, **options: Any) -> None:
    """Harvest, map and index what changed.

    FILE is the project file, regesta.toml by default. Large losses are held until you accept them.
    FILE may also be the .properties file of d:swarm's TPU.

    \b
    Examples:
      regesta run --report last-run.json
      regesta run --accept gbv
      regesta run conf/config.properties
    """
    named = _RUNNERS.get(Path(file).suffix.lower())
    runner = resolve_name(named) if named else _run_project
    taken = inspect.signature(runner).parameters
    for option in command.params:
        if option.name not in taken and options.get(option.name or ""):
            raise click.UsageError(f"{option.opts[-1]} does not apply to {file}.")
    sys.exit(runner(Path(file), **{name: options[name] for name in options if name in taken}))


def _run_project(
    file: Path, accept: tuple[str, ...], report_file: Path | None, jobs: int | None
) -> int:
    project = load_project(file)
    with reading_progress() as on_read:
        report = run(project, accept, jobs, on_read)
    _print(report)
    write_report(report_file, report.as_dict())
    return report.exit_status


def _print(report: RunReport) -> None:
    for name, source in report.sources.items():
        _print_source(name, source)
    print_sinks(report.sinks)
    for cause, group in report.refusals.items():
        say(f"  refused, {group.count:,}: {cause}")
        for sample in group.samples:
            say(f"      {sample}")
    if clashes := report.records.clashes.count:
        say(f"id clash: different records share {counted(clashes, 'id')}.")
        for sample in report.records.clashes.samples:
            say(f"    {sample}")
    if report.records.new_rejects:
        say("`regesta rejects` lists all that is rejected.")
    for line in (*report.notes, *hold_lines(report.holds)):
        say(line)


def _print_source(name: str, source: SourceReport) -> None:
    print_summary(source.records, name)
    if source.failure:
        say(f"  failed: {source.failure.message}")
    for cause in source.incomplete[:_MOST_SHORTFALLS]:
        say(f"  incomplete, so nothing counts as gone: {cause}")
    if more := source.incomplete[_MOST_SHORTFALLS:]:
        say(f"  incomplete in {len(more):,} more places")
    if source.spared and source.records.new_rejects:
        say(f"  kept until the rejects are put right: {counted(source.spared, 'unlisted record')}")
