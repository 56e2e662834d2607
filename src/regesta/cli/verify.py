"""regesta verify"""

import sys

import click

from regesta.cli.options import json_option
from regesta.cli.project_options import project_option
from regesta.cli.project_output import hold_lines, print_sinks
from regesta.cli.terminal import print_json, show
from regesta.inspect.wording import counted
from regesta.pipeline.verify import Comparison, verify
from regesta.project.project import Project


@click.command("verify")
@click.option("--repair", is_flag=True, help="Write what differs.")
@project_option
@json_option
def command(repair: bool, project: Project, as_json: bool) -> None:
    """Compare each sink with the store, document by document.

    The exit status is 3 if a sink differs, and 1 if one could not be reached.

    \b
    Example:
      regesta verify || regesta verify --repair
    """
    found = verify(project, repair)
    print_sinks({name: each.repair for name, each in found.sinks.items() if each.repair})
    if as_json:
        print_json(found.as_dict())
    else:
        for name, comparison in found.sinks.items():
            _print(name, comparison)
    sys.exit(found.exit_status)


def _print(name: str, found: Comparison) -> None:
    if found.failure:
        show(f"{name}: cannot be compared: {found.failure.message}")
        return
    refused = f", but for {found.refused:,} that it refuses" if found.refused else ""
    verdict = "equal to the store" if found.is_equal else "differs from the store"
    if found.is_equal and found.not_compared:
        verdict = "no difference found" if found.compared else "nothing left to compare"
    show(f"{name}: {verdict}{refused} ({counted(found.compared, 'document')} compared)")
    if found.not_compared:
        show(f"  not compared, as their files have been removed: {found.not_compared:,}")
    for label, group in (
        ("missing or different", found.differing),
        ("deleted, but still there", found.undeleted),
        ("from no source", found.leftover),
    ):
        if group.count:
            show(f"  {label}: {group.count:,} ({', '.join(group.samples)})")
    for line in hold_lines([found.repair.hold] if found.repair and found.repair.hold else []):
        show(line)
