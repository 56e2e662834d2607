"""Commands that run a project: run, and worker, which does a run's work on another machine."""

from __future__ import annotations

import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import regesta
from regesta.cli.enrich import EnrichmentProgress
from regesta.cli.logs import is_json, log
from regesta.cli.options import (
    allow_host_option,
    call_with_options,
    database_option,
    file_argument,
    jobs_option,
    projects_option,
    report_option,
    request_option,
    solr_option,
)
from regesta.cli.reports import announce_downloads, hold_lines, print_run, write_report
from regesta.cli.terminal import print_stderr, reading_progress
from regesta.errors import ConfigError, RegestaError

if TYPE_CHECKING:
    from regesta.pipeline.run_report import RunReport

# The functions that run other tools' files, by the file's suffix. See `call_with_options`.
_RUNNERS = {
    ".properties": "regesta.cli.dswarm:run_configuration",
    ".xml": "regesta.cli.dih:run_import",
}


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
def run_command(file: Path, **options: Any) -> None:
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
    runner = _RUNNERS.get(file.suffix.lower(), "regesta.cli.run:run_project")
    sys.exit(call_with_options(runner, file, options))


def run_project(
    file: Path, accept: tuple[str, ...], report_file: Path | None, jobs: int | None
) -> int:
    """Run the project in a regesta.toml, print its report, and return the exit status."""
    project = regesta.load_project(file)
    if report_file:
        project.check_output(report_file, "report")
    try:
        with reading_progress() as on_read:
            report = regesta.run(
                project, accept, jobs, on_read, announce_downloads, EnrichmentProgress()
            )
    except KeyboardInterrupt:
        raise RegestaError("the run was stopped. The next goes on from what is stored.") from None
    print_run(report)
    for line in hold_lines(report.holds):
        print_stderr(line)
    write_report(report_file, report.as_dict())
    if is_json():
        _log_run_end(report)
    return report.exit_status


def _log_run_end(report: RunReport) -> None:
    """Log the run's counts as one JSON line, at a level that matches its exit status."""
    figures = {name: it for name, it in report.as_dict().items() if isinstance(it, int)}
    write = log.error if report.failures else log.warning if report.exit_status else log.info
    write("the run has ended", extra={"facts": figures})


@click.command("worker")
@file_argument
@click.option(
    "--queue",
    "queues",
    multiple=True,
    metavar="NAME",
    help="mapping, or an enricher; repeat it for several. [default: all]",
)
@jobs_option
@click.option(
    "--heartbeat",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Touch this file every 5 s while connected, for a liveness probe.",
)
def worker_command(
    file: Path, queues: tuple[str, ...], jobs: int | None, heartbeat: Path | None
) -> None:
    """Map and enrich the batches that `regesta run` hands to the project's broker.

    On SIGTERM or Ctrl-C it finishes the batches that it has begun, and ends.

    \b
    Examples:
      regesta worker
      regesta worker --queue embeddings -j 1 --heartbeat /tmp/alive
    """
    from regesta.pipeline.cluster.settings import BROKER_VARIABLE, cluster_settings

    project = regesta.load_project(file, for_reading=True)
    if (settings := cluster_settings(project)) is None:
        raise ConfigError(
            f'a worker needs a broker. Set {BROKER_VARIABLE}, or [cluster] broker = "amqp://…".'
        )
    from regesta.pipeline.cluster.worker import serve_queues

    logging.basicConfig(format="%(asctime)s %(message)s")  # unless they are JSON already
    logging.getLogger("regesta").setLevel(logging.INFO)
    if is_json():  # Celery prints its shutdown as text, and a container's log has both streams
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(serve_queues(project, settings, queues, jobs, heartbeat))
