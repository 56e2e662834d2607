"""Writing pieces of TOML, for files that people will read and edit."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any


def value(item: Any) -> str:
    """A value as TOML, on one line."""
    if isinstance(item, dict):
        return f"{{ {', '.join(f'{key(name)} = {value(each)}' for name, each in item.items())} }}"
    if isinstance(item, list):
        return f"[{', '.join(map(value, item))}]"
    return json.dumps(item, ensure_ascii=False).replace("\x7f", "\\u007f")


def key(name: str) -> str:
    """A key, in quotes if it needs them."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else value(name)


def chain(text: str) -> str:
    """A chain of steps as a string, in single quotes if possible so that nothing needs escaping."""
    return f"'{text}'" if text.isprintable() and "'" not in text else value(text)


def comment(text: str) -> Iterator[str]:
    """The lines of a comment."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    yield from textwrap.wrap(printable, 100, initial_indent="# ", subsequent_indent="# ")
