"""regesta undo"""

import sys

import click

from regesta.cli.options import jobs_option, json_option
from regesta.cli.project_options import project_option
from regesta.cli.project_output import print_sinks
from regesta.cli.terminal import print_json, say
from regesta.inspect.wording import counted
from regesta.pipeline.undo import Forecast, undo
from regesta.project.project import Project


@click.command("undo")
@click.option("--accept", is_flag=True, help="Go on though all or much of a source is removed.")
@project_option
@json_option
@jobs_option
def command(project: Project, accept: bool, as_json: bool, jobs: int | None) -> None:
    """Take back the last run that changed something, in the store and in every sink.

    Repeat it to go further back. The next run makes the same changes again unless you put the
    source or the mapping right first, so this also says what that run would do.

    \b
    Example:
      regesta undo
    """
    report = undo(project, jobs, accept)
    undone = report.undone
    restored = counted(undone.restored, "document")
    say(f"Took back run {undone.run}: {restored} restored, {undone.removed:,} removed.")
    print_sinks(report.sinks)
    _print_forecast(report.next_run)
    if as_json:
        print_json(report.as_dict())
    sys.exit(report.exit_status)


def _print_forecast(forecast: Forecast | str) -> None:
    if isinstance(forecast, str):
        say(f"The next run would not start: {forecast}")
        return
    counts = {"add": forecast.added, "rewrite": forecast.updated, "remove": forecast.removed}
    steps = [f"{verb} {counted(count, 'document')}" for verb, count in counts.items() if count]
    doing = ", ".join(steps) or "change nothing"
    say(f"Unless a source or a mapping changes first, the next run would {doing}.")
    for hold in forecast.holds:
        say(f"It would hold {hold}")
