"""The command line. Start with `_SECTIONS` below, which says where each command is defined.

A command parses its options, calls the Python API and prints the result. Only the module of the
chosen command is imported, and `regesta.NAME` imports its implementation on first use. So commands
that share a module do not slow each other's start, as long as that module imports nothing heavy at
its top. `options`, `terminal`, `reports` and `logs` hold what the commands share.
"""

import errno
import gc
import os
import signal
import sys
from pkgutil import resolve_name
from typing import Any

import click

from regesta.errors import RegestaError, suggest
from regesta.version import VERSION

# The sections of --help. Each command has the function that defines it, and its line of help.
_SECTIONS = {
    "Start here": {
        "convert": (
            "regesta.cli.convert:convert_command",
            "Stream files through a mapping, to a file or to Solr.",
        ),
        "init": (
            "regesta.cli.init:init_command",
            "Look at the data, and write a project that runs.",
        ),
        "run": ("regesta.cli.run:run_command", "Harvest, map and index what changed in a project."),
        "search": ("regesta.cli.search:search_command", "Find documents in the project's index."),
        "serve": (
            "regesta.cli.serve:serve_command",
            "Show the collection to visitors, with a GraphQL API.",
        ),
    },
    "Mappings": {
        "profile": ("regesta.cli.inspect:profile_command", "Show what the records' fields hold."),
        "workbench": (
            "regesta.cli.workbench:workbench_command",
            "Build a mapping in the browser, and see the result at once.",
        ),
        "check": ("regesta.cli.inspect:check_command", "Validate mappings and run their examples."),
        "plan": ("regesta.cli.inspect:plan_command", "Show what the edited mappings would change."),
        "why": ("regesta.cli.inspect:why_command", "Tell one record's story."),
    },
    "Looking after a project": {
        "status": ("regesta.cli.admin:status_command", "Show how the sources and sinks stand."),
        "rejects": ("regesta.cli.admin:rejects_command", "List rejected records, by cause."),
        "verify": (
            "regesta.cli.admin:verify_command",
            "Compare the sinks with the store, and repair them.",
        ),
        "undo": ("regesta.cli.admin:undo_command", "Take back the last run."),
        "backup": ("regesta.cli.admin:backup_command", "Copy the store to one file."),
        "restore": ("regesta.cli.admin:restore_command", "Fill the store from a backup."),
        "move": ("regesta.cli.admin:move_command", "Move the store from SQLite to PostgreSQL."),
    },
    "Documents and indexes": {
        "export": ("regesta.cli.admin:export_command", "Write every live document."),
        "schema": (
            "regesta.cli.search:schema_command",
            "Show or add the fields that a Solr core lacks.",
        ),
        "heatmap": (
            "regesta.cli.search:heatmap_command",
            "Draw where the documents are, as PNG or GeoJSON.",
        ),
    },
    "Images, enrichment and visitors": {
        "images": (
            "regesta.cli.enrich:images_command",
            "Show how the images stand, and download linked ones.",
        ),
        "enrich": (
            "regesta.cli.enrich:enrich_command",
            "Do the enrichment that is pending, or show what it would cost.",
        ),
        "topics": (
            "regesta.cli.enrich:topics_command",
            "List the collection's topics, or find them anew.",
        ),
        "worker": (
            "regesta.cli.run:worker_command",
            "Map and enrich for a run on another machine.",
        ),
        "user": ("regesta.cli.user:user_command", "Add, list and remove the portal's accounts."),
    },
    "Other systems": {
        "migrate": (
            "regesta.cli.migrate:migrate_command",
            "Turn another tool's files into regesta's own.",
        ),
        "load": (
            "regesta.cli.convert:load_command",
            "Insert or update mapped records in a database's table.",
        ),
    },
}
COMMANDS = {name: path for section in _SECTIONS.values() for name, (path, _) in section.items()}


class _LazyGroup(click.Group):
    """The main command. It imports a subcommand when called, and turns errors into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = resolve_name(COMMANDS[cmd_name])
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, section in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), job) for name, (_, job) in section.items()])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f'no command "{args[0]}".{suggest(args[0], COMMANDS)}')
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RegestaError as error:
            _print_error(ctx, str(error))
            ctx.exit(error.exit_status)
        except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(1)
        except OSError as error:
            _print_error(ctx, _describe_os_error(error))
            ctx.exit(1)
        except MemoryError:
            _print_error(ctx, "the memory ran out. Allow more, or use fewer processes: -j N")
            ctx.exit(1)
        except KeyboardInterrupt:
            if ctx.params["logs"] == "text":
                raise
            _print_error(ctx, "Aborted!")
            ctx.exit(1)


def _describe_os_error(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {error.strerror}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        cure = "Make room for the output and for temporary files, or set TMPDIR to another folder."
        return f"{error.strerror}. {cure}"
    return f"{error.strerror or error}."


def _print_error(ctx: click.Context, message: str) -> None:
    if ctx.params["logs"] == "json":
        from regesta.cli.logs import log

        log.error("%s", message)
    else:
        click.echo(f"regesta: {message}", err=True)


def _print_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from regesta.formats.marc.selection import FAST, SLOW_PATH

        click.echo(f"regesta, version {VERSION}")
        click.echo("MARC is read on the fast path." if FAST else SLOW_PATH)
        ctx.exit()


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
@click.option(
    "--logs",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    envvar="REGESTA_LOGS",
    show_envvar=True,
    help="The form of what goes to standard error.",
)
def group(logs: str) -> None:
    """Turn library, archive and museum records into one search index.

    \b
    Example:
      regesta init exports/ && regesta run && regesta search weirs

    \b
    Exit status: 0 done; 1 failed; 2 wrong call or configuration;
    3 finished, with rejects, a hold or an incomplete harvest.
    """
    if logs == "json":
        from regesta.cli.logs import log_as_json

        log_as_json()


def main() -> None:
    """Run the command line. This is the entry point of the `regesta` script."""
    gc.set_threshold(50_000, 10, 100)  # records make many short-lived objects, and no cycles
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as after Ctrl-C
    group(prog_name="regesta")
