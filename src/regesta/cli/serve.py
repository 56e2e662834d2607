"""regesta serve"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from regesta.cli.options import (
    call_with_options,
    database_option,
    dswarm_options,
    file_argument,
    mapping_option,
    param_option,
    reading_options,
    request_option,
    solr_option,
)
from regesta.cli.terminal import print_stderr, reading_progress
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import DswarmSettings, Params
from regesta.project.loader import load_project
from regesta.web.server import serve
from regesta.web.workbench.server import PORT, workbench


@click.command("serve")
@file_argument
@click.option("--host", metavar="HOST", help="The address to listen on. [default: 127.0.0.1]")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="The port; 0 for any. [default: 8000]",
)
@click.option(
    "--metrics",
    metavar="[HOST:]PORT",
    callback=lambda context, option, text: text and _address(text),
    help="Offer Prometheus metrics there; on 127.0.0.1 unless it names a host.",
)
@solr_option
@database_option
@request_option
def serve_command(file: Path, **options: Any) -> None:
    """Show a project's public fields to visitors: a portal, /graphql and /iiif.

    Each finished run shows without a restart. If FILE is a data-config.xml, answer the
    DataImportHandler's requests at /solr/CORE/dataimport instead.

    \b
    Examples:
      regesta serve
      regesta serve museum.toml --host 0.0.0.0 --port 8080 --metrics 9100
      regesta serve data-config.xml --solr http://localhost:8983/solr/items
    """
    is_handler = file.suffix.lower() == ".xml"
    server = "regesta.cli.dih:serve" if is_handler else f"{__name__}:serve_project"
    call_with_options(server, file, options)


def serve_project(
    file: Path, host: str | None, port: int | None, metrics: tuple[str, int] | None
) -> int:
    serve(load_project(file), host, port, _announce, metrics)
    return 0


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 2**16):
        raise click.BadParameter("write it like 9100, or 0.0.0.0:9100.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _announce(address: str) -> None:
    print_stderr(f"Serving at {address}/ (Ctrl-C ends it).")


@click.command("workbench")
@click.argument("inputs", nargs=-1, metavar="[PROJECT | INPUT...]")
@mapping_option
@param_option
@click.option("--schema", metavar="SCHEMA", help="The target: finc, museum or a Solr schema file.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=PORT,
    metavar="N",
    help=f"The port; 0 for any. [default: {PORT}]",
)
@reading_options
@dswarm_options
def workbench_command(
    inputs: tuple[str, ...],
    mapping: tuple[str, ...],
    params: Params,
    schema: str | None,
    port: int,
    reading: ReadOptions,
    dswarm: DswarmSettings,
) -> None:
    """Build a mapping in the browser, and see the result while you do.

    It works on a project, regesta.toml by default, or on files. For files, the last MAPPING is the
    one that is edited, and need not exist yet.

    \b
    Examples:
      regesta workbench
      regesta workbench export.xml -m objects.toml --schema museum
      regesta workbench dump.mrc -m marc-finc -m extra.toml --param source_id=3
    """
    with ExitStack() as while_reading:

        def announce(address: str) -> None:
            while_reading.close()
            print_stderr(f"The workbench is at {address} (Ctrl-C ends it).")

        workbench(
            inputs,
            mapping=mapping,
            params=params,
            reading=reading,
            dswarm=dswarm,
            schema=schema,
            port=port,
            on_read=while_reading.enter_context(reading_progress(inputs, shown=bool(inputs))),
            on_ready=announce,
        )
