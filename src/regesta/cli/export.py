"""regesta export"""

import sys

import click

from regesta.cli.project_options import store_option
from regesta.cli.summary import print_summary
from regesta.pipeline.export import export
from regesta.project.project import Project


@click.command("export")
@store_option
@click.option("-o", "--output", metavar="FILE", help="Where to write. [default: stdout]")
@click.option("--to", metavar="FORMAT", help="jsonl, json, solr-xml, csv or tsv.")
@click.option("--public", is_flag=True, help="Only the records and fields that visitors may see.")
def command(project: Project, output: str | None, to: str | None, public: bool) -> None:
    """Write every live document, in the order of the ids.

    \b
    Examples:
      regesta export | jq .title
      regesta export -o catalogue.csv
      regesta export --public -o open-data.jsonl
    """
    report = export(project, output, to, public=public)
    if report.rejected:
        print_summary(report)
    sys.exit(report.exit_status)
