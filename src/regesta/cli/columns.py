"""Text for a person to read on standard output, cut to the terminal's width."""

import json
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

import click
import msgspec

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


def print_json(value: Any) -> None:
    click.echo(msgspec.json.encode(value))


def print_lines(lines: Iterable[str]) -> None:
    """A record's text must not steer the terminal."""
    for line in lines:
        click.echo("".join(c if c.isprintable() else repr(c)[1:-1] for c in line.rstrip()))
