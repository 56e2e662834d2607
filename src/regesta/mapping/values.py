"""Values in the native dialect: text is trimmed and in NFC ("tidy"), and blanks are dropped."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from regesta.model.document import to_json

_PHP_SERIALISED = re.compile(r'\s*[aOs]:\d+:["{]')  # NFC would spoil its counts of bytes


def tidy_text(text: str) -> str:
    """Trim text and normalise it to NFC."""
    composed = normalize("NFC", text)
    return (composed if composed is text or not _PHP_SERIALISED.match(text) else text).strip()


def tidy_deep(value: Any) -> Any:
    """Tidy all text within a value, and keep its shape."""
    if isinstance(value, str):
        return tidy_text(value)
    if isinstance(value, dict):  # most members are ASCII text, which is spared the calls
        return {
            key: item.strip() if type(item) is str and item.isascii() else tidy_deep(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [*map(tidy_deep, value)]  # with a comprehension, deep XML would use up the stack
    return value


def flatten(value: Any) -> list[Any]:
    """Turn a value, a list of values or None into a flat list of tidy values without blanks."""
    if isinstance(value, str):
        return [text] if (text := tidy_text(value)) else []
    if isinstance(value, dict):
        return [tidy_deep(value)] if value else []
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [tidy for item in value for tidy in flatten(item)]
    return [] if value is None else [value]


def as_text(value: Any) -> str:
    """Return text as it is, and a number, truth value or object as JSON writes it."""
    return value if isinstance(value, str) else to_json(value).decode().strip('"')


def distinct(values: list[Any]) -> list[Any]:
    """Drop repeats. Values are compared as JSON, in which 1, true and "1" all differ."""
    firsts: dict[bytes, Any] = {}
    for value in values:
        firsts.setdefault(to_json(value), value)
    return list(firsts.values())


def is_met(values: list[Any]) -> bool:
    """Tell whether a condition is met: it gave at least one value that is not false."""
    return any(value is not False for value in values)


def one_line(text: str | None) -> str:
    """Take the layout, tabs and line feeds, out of XML text that must otherwise stay verbatim."""
    if not text or not text.strip(" \t\n\r"):
        return ""
    return text.replace("\t", "").replace("\n", " ")
