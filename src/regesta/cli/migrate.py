"""The migrate command. The modules `dswarm` and `dih` handle each tool's files."""

import sys
from pathlib import Path
from typing import Any

import click

from regesta.cli.options import (
    allow_host_option,
    call_with_options,
    database_option,
    jobs_option,
    projects_option,
    reader_option,
    request_option,
    solr_option,
)
from regesta.errors import ConfigError

# The function that migrates each kind of file, by the first file's suffix. See `call_with_options`.
_MIGRATORS = {
    ".json": "regesta.cli.dswarm:migrate_projects",
    ".properties": "regesta.cli.dswarm:migrate_tpu",
    ".xml": "regesta.cli.dih:migrate_data_config",
}


@click.command("migrate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=Path)
@click.option(
    "--records",
    multiple=True,
    metavar="INPUT",
    help="Records on which to prove the result. [default: a TPU's watch folder]",
)
@click.option(
    "-o", "--output", type=Path, metavar="FOLDER", help="Where to write. [default: migrated]"
)
@solr_option
@database_option
@request_option
@reader_option
@projects_option
@allow_host_option
@jobs_option
def migrate_command(files: tuple[Path, ...], **options: Any) -> None:
    """Turn another tool's files into regesta's own.

    FILE is a d:swarm project, several that run as one, or a TPU configuration. Each mapping that
    has an exact equal becomes a native rule, and the rest stay as a layer below. The result is
    written only if it gives the same documents for your records.

    FILE may also be a data-config.xml. It becomes a project, and both are tried on all its rows.

    \b
    Examples:
      regesta migrate project.json --records dump.xml
      regesta migrate config.properties -o mapping
      regesta migrate data-config.xml --solr http://localhost:8983/solr/items
    """
    suffix = Path(files[0].name.lower().removesuffix(".gz")).suffix
    if suffix not in _MIGRATORS:
        raise ConfigError(f"cannot migrate {files[0]}. Name a file in {', '.join(_MIGRATORS)}.")
    sys.exit(call_with_options(_MIGRATORS[suffix], files, options))
