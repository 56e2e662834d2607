"""Commands that stream files through a mapping, without a project: convert and load."""

import sys
import time
from pathlib import Path
from typing import Any

import click

import regesta
from regesta.cli.options import (
    dswarm_options,
    jobs_option,
    mapping_option,
    param_option,
    reading_options,
    rejects_option,
    report_option,
)
from regesta.cli.reports import print_summary, print_timings, write_report
from regesta.cli.terminal import reading_progress
from regesta.mapping.protocol import MappingSpec
from regesta.pipeline.output import check_destinations


@click.command("convert")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@mapping_option
@param_option
@click.option("-o", "--output", metavar="FILE|URL", help="A file or a Solr core. [default: stdout]")
@click.option("--to", metavar="FORMAT", help="jsonl, json, solr-xml, csv, tsv or a d:swarm type.")
@click.option(
    "--schema", metavar="SCHEMA", help="Check documents against finc, museum or a Solr schema file."
)
@rejects_option
@click.option("--ca-file", metavar="FILE", help="The certificate authority of an HTTPS Solr.")
@click.option("--timings", is_flag=True, help="Show what each rule costs.")
@report_option
@jobs_option
@reading_options
@dswarm_options
def convert_command(inputs: tuple[str, ...], report_file: Path | None, **options: Any) -> None:
    """Stream files through a mapping, to a file or to Solr.

    INPUT is a file, an archive, a folder, a glob, or - for standard input. Its format is told
    from the content, and without -m that format's preset applies.

    \b
    Examples:
      regesta convert catalogue.mrc -o catalogue.jsonl
      regesta convert dump/ -m marc-finc -m extra.toml --param source_id=3 \\
          -o http://localhost:8983/solr/finc
    """
    started = time.monotonic()
    files = {"output": options["output"], "rejects file": options["rejects"], "report": report_file}
    check_destinations(inputs, files, MappingSpec(tuple(options["mapping"]), options["params"]))
    documents_on_terminal = options["output"] in (None, "-") and sys.stdout.isatty()
    with reading_progress(inputs, shown=not documents_on_terminal) as on_read:
        report = regesta.convert(inputs, on_read=on_read, **options)
    print_summary(report, seconds=time.monotonic() - started)
    if options["timings"]:
        print_timings(report)
    write_report(report_file, report.as_dict())
    sys.exit(report.exit_status)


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
def load_command(inputs: tuple[str, ...], report_file: Path | None, **options: Any) -> None:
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
        report = regesta.load(inputs, on_read=on_read, **options)
    print_summary(report, seconds=time.monotonic() - started)
    write_report(report_file, report.as_dict())
    sys.exit(report.exit_status)
