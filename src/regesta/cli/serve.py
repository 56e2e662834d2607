"""The serve command, which starts the portal and the APIs."""

from pathlib import Path
from typing import Any

import click

import regesta
from regesta.cli.options import (
    call_with_options,
    database_option,
    file_argument,
    request_option,
    solr_option,
)
from regesta.cli.terminal import print_stderr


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
    callback=lambda context, option, text: text and _parse_address(text),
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
    server = "regesta.cli.dih:serve_imports" if is_handler else "regesta.cli.serve:serve_project"
    call_with_options(server, file, options)


def serve_project(
    file: Path, host: str | None, port: int | None, metrics: tuple[str, int] | None
) -> int:
    """Serve the project in a regesta.toml until the process is stopped."""
    regesta.serve(regesta.load_project(file), host, port, _announce, metrics)
    return 0


def _parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 2**16):
        raise click.BadParameter("write it like 9100, or 0.0.0.0:9100.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _announce(address: str) -> None:
    print_stderr(f"Serving at {address}/ (Ctrl-C ends it).")
