"""Commands for the work that follows mapping: enrich, topics and images."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping
from time import monotonic
from typing import TYPE_CHECKING

import click

import regesta
from regesta.cli.options import jobs_option, json_option, project_option
from regesta.cli.reports import (
    MAX_HOSTS,
    announce_downloads,
    enricher_lines,
    print_images,
    print_sinks,
)
from regesta.cli.terminal import print_json, print_stderr, print_stdout
from regesta.errors import ConfigError
from regesta.pipeline.enrichment.report import Cost, EnrichmentObserver, faults
from regesta.pipeline.report import FINISHED_WITH_FAULTS

if TYPE_CHECKING:
    from regesta.pipeline.images.status import ImageStatus
    from regesta.project.project import Project


_MAX_FAULTS = 10
_SECONDS_BETWEEN_LINES = 30


@click.command("enrich")
@click.argument("names", nargs=-1, metavar="[ENRICHER]...")
@click.option("--dry-run", is_flag=True, help="Only count the pending work and what it costs.")
@click.option("--retry", is_flag=True, help="Try again the documents that were at fault.")
@click.option(
    "--faults", "list_faults", is_flag=True, help="Only list the documents that are at fault."
)
@jobs_option
@project_option
@json_option
def enrich_command(
    names: tuple[str, ...],
    dry_run: bool,
    retry: bool,
    list_faults: bool,
    jobs: int | None,
    project: Project,
    as_json: bool,
) -> None:
    """Do the enrichment that is pending, without harvesting.

    It may be interrupted, and goes on where it stopped. The exit status is 1 if an enricher or a
    sink had to stop.

    \b
    Examples:
      regesta enrich
      regesta enrich translation --dry-run
      regesta enrich --faults
    """
    if not project.enrichers:
        raise ConfigError("no enricher is switched on. Add a table such as [enrich.topics].")
    if list_faults:
        _list_faults(project, names, as_json)
        return
    report = regesta.update_enrichments(
        project, names, jobs, retry=retry, dry_run=dry_run, observer=EnrichmentProgress()
    )
    asked = {name: it for name, it in report.enrichers.items() if name in names or not names}
    print_sinks(report.sinks)
    if as_json:
        print_json(report)
    else:
        for line in (*enricher_lines(asked), *report.notes):
            print_stdout(line)
    has_stopped = not dry_run and any(it.problem for it in asked.values())
    sys.exit(int(has_stopped or any(it.failure for it in report.sinks.values())))


def _list_faults(project: Project, names: tuple[str, ...], as_json: bool) -> None:
    from regesta.pipeline.enrichment.update import chosen_enrichers

    for fault in faults(project, chosen_enrichers(project, names)):
        if as_json:
            print_json(fault)
        else:
            print_stdout(f"{fault.document}  {fault.enricher}: {fault.cause}")


class EnrichmentProgress(EnrichmentObserver):
    """Prints the cost and progress of enrichment.

    It prints whole lines and no progress bar, because enrichment may take hours and its output
    usually goes to a log.
    """

    def __init__(self) -> None:
        self._done: Counter[str] = Counter()
        self._printed_at = monotonic()

    def spending(self, cost: Cost) -> None:
        print_stderr(
            f"enricher {cost.enricher}: the pending work costs {cost.amount:,} {cost.unit}"
        )

    def progress(self, enricher: str, inputs: int) -> None:
        self._done[enricher] += inputs
        if monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            print_stderr(f"enricher {enricher}: {self._done[enricher]:,} so far")
            self._printed_at = monotonic()


@click.command("topics")
@click.option("--refit", is_flag=True, help="Find them anew, in the collection as it is now.")
@json_option
@project_option
def topics_command(refit: bool, as_json: bool, project: Project) -> None:
    """List the collection's topics, each with the number of its objects.

    Topics stay as they are while records are added. After a refit, those that are found
    again keep their ids.

    \b
    Examples:
      regesta topics
      regesta topics --refit
    """
    if refit:
        print_sinks(regesta.refit_topics(project).sinks)
    topics = regesta.list_topics(project)
    if as_json:
        print_json(topics)
    elif topics:
        print_stdout(f"{'id':>4}  {'objects':>9}  label")
        for topic in topics:
            print_stdout(f"{topic.id:>4}  {topic.objects:>9,}  {topic.label}")
    else:
        print_stderr("There are no topics yet. A run finds them once 20 objects have public texts.")


@click.command("images")
@click.option("--download", is_flag=True, help="Copy linked images, after showing their number.")
@click.option("--yes", is_flag=True, help="Download without asking.")
@click.option("--retry", is_flag=True, help="Try again those that were at fault.")
@jobs_option
@project_option
@json_option
def images_command(
    download: bool, yes: bool, retry: bool, jobs: int | None, project: Project, as_json: bool
) -> None:
    """Prepare the images that are still waiting, and show how all stand.

    A download may be interrupted, and goes on where it stopped. The exit status is 3 if an image
    is at fault. --json lists every fault.

    \b
    Examples:
      regesta images
      regesta images --download
    """
    from regesta.pipeline.images.status import settings_advice

    consent = (announce_downloads if yes else _confirm_downloads) if download else None
    print_images(regesta.update_images(project, consent, retry, jobs))
    status = regesta.image_status(project)
    if as_json:
        print_json(status)
    else:
        _print_image_status(status)
        for line in settings_advice(status, download or project.images.download):
            print_stdout(line)
    sys.exit(FINISHED_WITH_FAULTS if status.faults else 0)


def _confirm_downloads(counts: Mapping[str, int]) -> bool:
    announce_downloads(counts)
    if not sys.stdin.isatty():
        raise ConfigError("nothing was downloaded, as there is nobody to ask. Add --yes.")
    return click.confirm("Download them?", err=True)


def _print_image_status(status: ImageStatus) -> None:
    print_stdout(f"served from here: {status.served:,}")
    counts = {
        "left on your own hosts": status.on_own_hosts,
        "withheld": status.withheld,
        "waiting": status.waiting,
        **{f"linked, on {host}": n for host, n in status.elsewhere.most_common(MAX_HOSTS)},
        **{f'under the limit for "{rule}"': n for rule, n in status.limits.items()},
    }
    for label, count in counts.items():
        if count:
            print_stdout(f"{label}: {count:,}")
    for cause, lines in status.faults.items():
        print_stdout(f"at fault, {len(lines):,}: {cause}")
        for line in lines[:_MAX_FAULTS]:
            print_stdout(f"    {line}")
