"""regesta convert"""

import sys
import time
from pathlib import Path
from typing import Any

import click

from regesta.cli.options import (
    dswarm_options,
    jobs_option,
    mapping_option,
    param_option,
    reading_options,
    rejects_option,
    report_option,
)
from regesta.cli.progress import reading_progress
from regesta.cli.report_files import write_report
from regesta.cli.summary import print_summary, print_timings
from regesta.mapping.protocol import MappingSpec
from regesta.pipeline.convert import convert
from regesta.pipeline.destinations import check_destinations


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
def command(inputs: tuple[str, ...], report_file: Path | None, **options: Any) -> None:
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
        report = convert(inputs, on_read=on_read, **options)
    print_summary(report, seconds=time.monotonic() - started)
    if options["timings"]:
        print_timings(report)
    write_report(report_file, report.as_dict())
    sys.exit(report.exit_status)
