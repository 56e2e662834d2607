"""regesta enrich"""

import sys
from collections.abc import Mapping

import click

from regesta.cli.options import jobs_option, json_option, project_option
from regesta.cli.reports import (
    EnrichmentProgress,
    announce_downloads,
    enricher_lines,
    print_images,
    print_sinks,
)
from regesta.cli.terminal import print_json, print_stderr, print_stdout
from regesta.errors import ConfigError
from regesta.pipeline.enrichment.report import faults
from regesta.pipeline.enrichment.update import chosen_enrichers, refit_topics, update_enrichments
from regesta.pipeline.images.status import ImageStatus, image_status, settings_advice
from regesta.pipeline.images.update import update_images
from regesta.pipeline.report import FINISHED_WITH_FAULTS
from regesta.project.project import Project
from regesta.search.topics import list_topics


@click.command("enrich")
@click.argument("names", nargs=-1, metavar="[ENRICHER]...")
@click.option("--dry-run", is_flag=True, help="Only count the pending work and what it costs.")
@click.option("--retry", is_flag=True, help="Try again the documents that were at fault.")
@click.option("--faults", "lists", is_flag=True, help="Only list the documents that are at fault.")
@jobs_option
@project_option
@json_option
def enrich_command(
    names: tuple[str, ...],
    dry_run: bool,
    retry: bool,
    lists: bool,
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
    if lists:
        _list_faults(project, chosen_enrichers(project, names), as_json)
        return
    report = update_enrichments(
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


def _list_faults(project: Project, names: list[str], as_json: bool) -> None:
    for fault in faults(project, names):
        if as_json:
            print_json(fault)
        else:
            print_stdout(f"{fault.document}  {fault.enricher}: {fault.cause}")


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
        print_sinks(refit_topics(project).sinks)
    topics = list_topics(project)
    if as_json:
        print_json(topics)
    elif topics:
        print_stdout(f"{'id':>4}  {'objects':>9}  label")
        for topic in topics:
            print_stdout(f"{topic.id:>4}  {topic.objects:>9,}  {topic.label}")
    else:
        print_stderr("There are no topics yet. A run finds them once 20 objects have public texts.")


_MOST_HOSTS = 10
_MOST_FAULTS = 10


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
    consent = (announce_downloads if yes else _ask) if download else None
    print_images(update_images(project, consent, retry, jobs))
    found = image_status(project)
    if as_json:
        print_json(found)
    else:
        _print_image_status(found)
        for line in settings_advice(found, download or project.images.download):
            print_stdout(line)
    sys.exit(FINISHED_WITH_FAULTS if found.faults else 0)


def _ask(counts: Mapping[str, int]) -> bool:
    announce_downloads(counts)
    if not sys.stdin.isatty():
        raise ConfigError("nothing was downloaded, as there is nobody to ask. Add --yes.")
    return click.confirm("Download them?", err=True)


def _print_image_status(found: ImageStatus) -> None:
    print_stdout(f"served from here: {found.served:,}")
    counts = {
        "left on your own hosts": found.on_own_hosts,
        "withheld": found.withheld,
        "waiting": found.waiting,
        **{f"linked, on {host}": n for host, n in found.elsewhere.most_common(_MOST_HOSTS)},
        **{f'under the limit for "{rule}"': n for rule, n in found.limits.items()},
    }
    for label, count in counts.items():
        if count:
            print_stdout(f"{label}: {count:,}")
    for cause, lines in found.faults.items():
        print_stdout(f"at fault, {len(lines):,}: {cause}")
        for line in lines[:_MOST_FAULTS]:
            print_stdout(f"    {line}")
