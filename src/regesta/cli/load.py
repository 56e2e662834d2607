"""regesta load"""

import sys
import time
from pathlib import Path
from typing import Any

import click

from regesta.cli.options import (
    jobs_option,
    mapping_option,
    param_option,
    reading_options,
    rejects_option,
    report_option,
)
from regesta.cli.progress import reading_progress
from regesta.cli.report_files import write_report
from regesta.cli.summary import print_summary
from regesta.mapping.protocol import MappingSpec
from regesta.pipeline.destinations import check_destinations
from regesta.pipeline.load import load


def _parse_links(ctx: click.Context, _: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    return {field: place for field, _, place in (link.partition("=") for link in given)}


@click.command("load")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--into",
    required=True,
    envvar="REGESTA_DATABASE",
    show_envvar=True,
    metavar="URL",
    help="The database: mysql://, mariadb://, postgresql:// or sqlite:///.",
)
@click.option("--table", required=True, metavar="NAME", help="The table, which must exist.")
@click.option(
    "--key",
    multiple=True,
    metavar="COLUMN",
    help="What tells a record from all others; repeat it for several. [default: the primary key]",
)
@mapping_option
@param_option
@click.option("--stamp", metavar="COLUMN", help="Gets the time when a row is made or changed.")
@click.option("--created", metavar="COLUMN", help="Gets the time when a row is made.")
@click.option(
    "--link",
    "links",
    multiple=True,
    metavar="FIELD=TABLE:PARENT[:CHILD]",
    callback=_parse_links,
    help="A field that holds child rows, or rows that a table of pairs ties on.",
)
@click.option(
    "--time-zone", default="UTC", metavar="NAME", help="Of the table's times. [default: UTC]"
)
@rejects_option
@report_option
@jobs_option
@reading_options
def command(inputs: tuple[str, ...], report_file: Path | None, **options: Any) -> None:
    """Insert or update mapped records in a database's table.

    Each field goes to the column of its name. Loading a file again makes no duplicates, and a
    row that the database refuses costs only itself.

    \b
    Examples:
      regesta load makers.csv --into sqlite:///museum.db --table maker
      regesta load items/*.json --into mysql://ann@localhost/archive --table item \\
          --key uri -m load.toml --stamp date_updated
    """
    started = time.monotonic()
    files = {"rejects file": options["rejects"], "report": report_file}
    check_destinations(inputs, files, MappingSpec(tuple(options["mapping"]), options["params"]))
    with reading_progress(inputs) as on_read:
        report = load(inputs, on_read=on_read, **options)
    print_summary(report, seconds=time.monotonic() - started)
    write_report(report_file, report.as_dict())
    sys.exit(report.exit_status)
