"""What the commands on a project share: finding it, and telling about its sinks and holds."""

import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

from regesta.cli.summary import printable, say
from regesta.pipeline.follow import SinkReport
from regesta.project.loading import PROJECT_FILE, load_project
from regesta.project.project import Project
from regesta.store.holds import Hold

REPEAT_IMPORT = "repeat the import with"


def _project_option(for_reading: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "-p",
        "--project",
        default=PROJECT_FILE,
        metavar="FILE",
        show_default=True,
        callback=lambda context, option, path: _load(path, for_reading),
        help="The project file, or a data-config.xml that has been run.",
    )


project_option = _project_option(for_reading=False)
store_option = _project_option(for_reading=True)  # monitoring should not need the harvest's keys
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _load(path: str, for_reading: bool) -> Project:
    if path.lower().endswith(".xml"):
        from regesta.compat.dih.last_import import last_project

        return last_project(Path(path))
    return load_project(path, for_reading=for_reading)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def show(line: str) -> None:
    """Print to standard output. A record's text must not steer the terminal."""
    click.echo(printable(line))


def hold_lines(holds: Iterable[Hold], command: str = "regesta run") -> Iterable[str]:
    names = {}
    for hold in holds:
        names[hold.name] = f"--accept {shlex.quote(hold.name)}"
        yield f"held: {hold}"
    if names:
        yield f"If that is as it should be: {command} {' '.join(names.values())}"


def print_sinks(sinks: Mapping[str, SinkReport]) -> None:
    for name, sink in sinks.items():
        if sink.failure:
            say(f"sink {name} failed, and will catch up on a later run: {sink.failure.message}")
            continue
        counts = {"written": sink.written, "deleted": sink.deleted, "refused": sink.refused}
        done = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        found = f" It was {sink.found}." if sink.found else ""
        say(f"sink {name}: {done or 'nothing to write'}.{found}")
