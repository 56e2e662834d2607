"""Data goes to standard output, and all else to standard error."""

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
from regesta.formats.inputs import find_files

_LONGEST_LINE = 400


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_stdout(line: str) -> None:
    """Print to standard output. A record's text must not steer the terminal."""
    click.echo(_printable(line))


def print_stderr(line: str) -> None:
    """Print to standard error. A record's text must not steer the terminal, or flood it."""
    if len(line) > _LONGEST_LINE:
        line = f"{line[: _LONGEST_LINE // 2]} … {line[-_LONGEST_LINE // 2 :]}"
    if is_json():
        log.info("%s", line)
    else:
        click.echo(_printable(line), err=True)


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


_WIDTH_OFF_TERMINAL = 110


def width() -> int:
    return max(60, shutil.get_terminal_size((_WIDTH_OFF_TERMINAL, 0)).columns)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: max(1, length - 1)]}…"


def quoted(value: Any) -> str:
    """A value as JSON; of a list, the items."""
    items = value if isinstance(value, list) and value else [value]
    texts = (json.dumps(each, ensure_ascii=False, default=str) for each in items)
    return ", ".join(texts)


def wrapped(lead: str, text: str) -> Iterator[str]:
    """Later lines are indented as far as the lead reaches."""
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    indent = " " * len(lead)
    yield from textwrap.wrap(
        text, width(), initial_indent=lead, subsequent_indent=indent, **options
    )


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print_stdout(line.rstrip())


_SECONDS_BETWEEN_REDRAWS = 0.1


@contextmanager
def reading_progress(
    inputs: Sequence[str] = (), shown: bool = True
) -> Iterator[Callable[[int], None] | None]:
    """Gives a function to call with each number of bytes read. Without inputs, no end is shown."""
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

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
