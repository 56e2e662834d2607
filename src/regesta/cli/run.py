"""regesta run"""

import sys
from pathlib import Path
from typing import Any

import click

from regesta.cli.dispatch import call_with_options
from regesta.cli.enrichment_output import Announcer, print_enrichment
from regesta.cli.image_output import announce_downloads, print_images
from regesta.cli.logs import is_json, log
from regesta.cli.options import (
    allow_host_option,
    database_option,
    jobs_option,
    projects_option,
    report_option,
    request_option,
    solr_option,
)
from regesta.cli.progress import reading_progress
from regesta.cli.project_options import file_argument
from regesta.cli.project_output import hold_lines, print_sinks
from regesta.cli.report_files import write_report
from regesta.cli.summary import print_summary
from regesta.cli.terminal import say
from regesta.errors import RegestaError
from regesta.inspect.wording import counted
from regesta.pipeline.run import run
from regesta.pipeline.run_report import RunReport, SourceReport
from regesta.project.loading import load_project

_MOST_SHORTFALLS = 5

# By the file's suffix. Each takes the file and those options that it names, and gives the status.
_RUNNERS = {".properties": "regesta.cli.run_tpu:run", ".xml": "regesta.cli.run_dih:run"}


@click.command("run")
@file_argument
@click.option(
    "--accept", multiple=True, metavar="NAME", help="Release the hold of a source or a sink."
)
@solr_option
@database_option
@request_option
@projects_option
@allow_host_option
@report_option
@jobs_option
def command(file: Path, **options: Any) -> None:
    """Harvest, map and index what changed.

    FILE is the project file, regesta.toml by default. Large losses are held until you accept them.
    FILE may also be the .properties file of d:swarm's TPU, or a data-config.xml of Solr's
    DataImportHandler.

    \b
    Examples:
      regesta run --report last-run.json
      regesta run --accept gbv
      regesta run conf/config.properties
      regesta run data-config.xml --solr http://localhost:8983/solr/items --param clean=false
    """
    runner = _RUNNERS.get(file.suffix.lower(), f"{__name__}:run_project")
    sys.exit(call_with_options(runner, file, options))


def run_project(
    file: Path, accept: tuple[str, ...], report_file: Path | None, jobs: int | None
) -> int:
    project = load_project(file)
    if report_file:
        project.check_output(report_file, "report")
    try:
        with reading_progress() as on_read:
            report = run(project, accept, jobs, on_read, announce_downloads, Announcer())
    except KeyboardInterrupt:
        raise RegestaError("the run was stopped. The next goes on from what is stored.") from None
    print_run(report)
    for line in hold_lines(report.holds):
        say(line)
    write_report(report_file, report.as_dict())
    if is_json():
        _log_the_end(report)
    return report.exit_status


def _log_the_end(report: RunReport) -> None:
    figures = {name: it for name, it in report.as_dict().items() if isinstance(it, int)}
    tell = log.error if report.failures else log.warning if report.exit_status else log.info
    tell("the run has ended", extra={"facts": figures})


def print_run(report: RunReport, lister: str = "regesta rejects") -> None:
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
        say(f"`{lister}` lists all that is rejected.")
    print_images(report.images)
    print_enrichment(report.enrichment)
    for line in report.notes:
        say(line)
    for problem in report.problems:
        say(f"problem: {problem}")


def _print_source(name: str, source: SourceReport) -> None:
    print_summary(source.records, name)
    if source.from_store:
        say(f"  of those written, {source.from_store:,} had been waiting in the store")
    if source.failure:
        say(f"  failed: {source.failure.message}")
    for cause in source.incomplete[:_MOST_SHORTFALLS]:
        say(f"  incomplete, so nothing counts as gone: {cause}")
    if more := source.incomplete[_MOST_SHORTFALLS:]:
        say(f"  incomplete in {len(more):,} more places")
    if source.spared and source.records.new_rejects:
        say(f"  kept until the rejects are put right: {counted(source.spared, 'unlisted record')}")
