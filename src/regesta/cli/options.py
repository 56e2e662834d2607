"""Options and arguments that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

import regesta
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import DswarmSettings
from regesta.project import PROJECT_FILE

if TYPE_CHECKING:
    from regesta.mapping.protocol import Params
    from regesta.project.project import Project


# Input and mappings


def _parse_params(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Params:
    values: dict[str, list[str]] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f'write NAME=VALUE, not "{pair}".')
        values.setdefault(name.strip(), []).append(value)
    return {name: texts[0] if len(texts) == 1 else texts for name, texts in values.items()}


mapping_option = click.option(
    "-m",
    "--mapping",
    multiple=True,
    metavar="MAPPING",
    help="A preset, a mapping file or a d:swarm project; repeat it for layers.",
)
param_option = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parse_params,
    help="A parameter of the mapping; repeat a name for several values.",
)

_READING_OPTIONS = (
    click.option("--from", "format", metavar="FORMAT", help="The input's format."),
    click.option("--record", metavar="NAME", help="The XML element or JSON path of the records."),
    click.option("--encoding", metavar="NAME", help="The input's, such as cp1252 or marc-8."),
    click.option("--delimiter", metavar="CHARACTER", help="What separates a table's columns."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--header-row",
        type=click.IntRange(min=0),
        metavar="N",
        help="The row with the column names; 0 if there is none.",
    ),
    click.option("--group-by", metavar="COLUMN", help="Rows with one value here are one record."),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options about the input, and pass them on as one argument, `reading`."""

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        given = {name: arguments.pop(name, None) for name in ReadOptions.__struct_fields__}
        command(reading=ReadOptions(**given), **arguments)

    for option in reversed(_READING_OPTIONS):
        option(with_reading)
    return with_reading


# Work and output


jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes. [default: all cores]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
rejects_option = click.option("--rejects", metavar="FILE", help="Where to keep rejected records.")
report_option = click.option(
    "--report",
    "report_file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the counts to this file, as JSON.",
)


# The project


def _project_option(for_reading: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make the option -p, which passes the loaded project to the command."""
    return click.option(
        "-p",
        "--project",
        default=PROJECT_FILE,
        metavar="FILE",
        show_default=True,
        callback=lambda context, option, path: _load_project(path, for_reading),
        help="The project file, or a data-config.xml that has been run.",
    )


def _load_project(path: str, for_reading: bool) -> Project:
    if path.lower().endswith(".xml"):
        from regesta.compat.dih.handler import last_project

        return last_project(Path(path))
    return regesta.load_project(path, for_reading=for_reading)


project_option = _project_option(for_reading=False)
# For commands that only use the store. They must work without the secrets of sources and sinks.
store_option = _project_option(for_reading=True)


def file_argument(command: Callable[..., None]) -> Callable[..., None]:
    """Add FILE, which -p may name too, as it does for the other commands."""

    @click.argument("file", required=False)
    @click.option("-p", "--project", metavar="FILE", help="The same as FILE.")
    @wraps(command)
    def with_file(file: str | None, project: str | None, **arguments: Any) -> None:
        if file and project:
            raise click.UsageError("give FILE or -p, not both.")
        command(file=Path(file or project or PROJECT_FILE), **arguments)

    return with_file


# The files of d:swarm and of the DataImportHandler


solr_option = click.option("--solr", metavar="URL", help="The core that a data-config.xml fills.")
database_option = click.option(
    "--database",
    "databases",
    multiple=True,
    metavar="[NAME=]URL",
    help="In place of a data-config.xml's data sources, or of the one with that name.",
)
request_option = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parse_params,
    help="A parameter of the DataImportHandler, such as command=delta-import.",
)

allow_host_option = click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="HOST",
    help="A host that d:swarm's SQL and HTTP functions may ask; repeat it for several.",
)
projects_option = click.option(
    "--projects",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Where a TPU configuration's projects and filters are saved.",
)
reader_option = click.option("--reader", metavar="FILE", help="A d:swarm reader configuration.")


def dswarm_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for a d:swarm project, and pass them on as one argument, `dswarm`."""

    @wraps(command)
    def with_settings(reader: str | None, allowed_hosts: tuple[str, ...], **arguments: Any) -> None:
        command(dswarm=DswarmSettings(reader, allowed_hosts), **arguments)

    return reader_option(allow_host_option(with_settings))


def call_with_options(function: str, subject: object, options: dict[str, Any]) -> int:
    """Call "module:function" with `subject` and the options that it has parameters for.

    This serves commands that take several kinds of file, each with some of the options. Any other
    option that the user gave is a usage error. The function returns the exit status.
    """
    handler = resolve_name(function)
    taken = signature(handler).parameters
    for option in click.get_current_context().command.params:
        if option.name not in taken and options.get(option.name or ""):
            raise click.UsageError(f"{option.opts[-1]} does not apply to this kind of file.")
    return int(handler(subject, **{name: options[name] for name in options if name in taken}))
