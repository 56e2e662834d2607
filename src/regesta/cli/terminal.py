"""Terminal output: printing, text that fits the terminal's width, and the progress bar.

Data goes to standard output, and all else to standard error. Control characters are escaped, so
that a record's text cannot send commands to the terminal.
"""

import json
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
import msgspec

from regesta.cli.logs import is_json, log

_MAX_LINE_LENGTH = 400
_DEFAULT_WIDTH = 110
_SECONDS_BETWEEN_REDRAWS = 0.1


# Printing


def print_stdout(line: str) -> None:
    """Print a line of data to standard output."""
    click.echo(_printable(line))


def print_stderr(line: str) -> None:
    """Print a message to standard error, or log it under `--logs json`. A long one is shortened."""
    if len(line) > _MAX_LINE_LENGTH:
        line = f"{line[: _MAX_LINE_LENGTH // 2]} … {line[-_MAX_LINE_LENGTH // 2 :]}"
    if is_json():
        log.info("%s", line)
    else:
        click.echo(_printable(line), err=True)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print_stdout(line.rstrip())


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


# Fitting text to the terminal


def terminal_width() -> int:
    return max(60, shutil.get_terminal_size((_DEFAULT_WIDTH, 0)).columns)


def truncate(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: max(1, length - 1)]}…"


def wrapped(lead: str, text: str) -> Iterator[str]:
    """Wrap `text` after `lead`, and indent the later lines by the length of `lead`."""
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    indent = " " * len(lead)
    yield from textwrap.wrap(
        text, terminal_width(), initial_indent=lead, subsequent_indent=indent, **options
    )


def quoted(value: Any) -> str:
    """Return a value as JSON, or the items of a list as JSON joined by commas."""
    items = value if isinstance(value, list) and value else [value]
    texts = (json.dumps(each, ensure_ascii=False, default=str) for each in items)
    return ", ".join(texts)


# The progress bar


@contextmanager
def reading_progress(
    inputs: Sequence[str] = (), shown: bool = True
) -> Iterator[Callable[[int], None] | None]:
    """Show a progress bar, and yield a function to call with each number of bytes read.

    It yields None if standard error is no terminal. Without `inputs`, the bar has no total.
    """
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    from regesta.formats.paths import find_files

    sized = inputs and "-" not in inputs
    total = sum(path.stat().st_size for path in find_files(inputs)) if sized else 0
    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # its thread could hold a lock while the workers are forked
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=total or None)
    drawn = 0.0

    def advance(size: int) -> None:
        nonlocal drawn
        bar.advance(task, size)
        if time.monotonic() - drawn > _SECONDS_BETWEEN_REDRAWS:
            bar.refresh()
            drawn = time.monotonic()

    with bar:
        yield advance
