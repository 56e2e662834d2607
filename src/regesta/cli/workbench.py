"""The workbench command, which starts the mapping editor in the browser."""

from contextlib import ExitStack

import click

import regesta
from regesta.cli.options import dswarm_options, mapping_option, param_option, reading_options
from regesta.cli.terminal import print_stderr, reading_progress
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import DswarmSettings, Params
from regesta.web.workbench.server import PORT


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

        regesta.workbench(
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
