"""The native dialect's rules for values: text is trimmed NFC, and blanks and repeats vanish."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from regesta.model.document import to_json

_SERIALISED = re.compile(r'\s*[aOs]:\d+:["{]')  # by PHP, whose counts of bytes NFC would spoil


def tidy_text(text: str) -> str:
    composed = normalize("NFC", text)
    return (composed if composed is text or not _SERIALISED.match(text) else text).strip()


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
    """A value, a list of values or None, as a flat list of tidy values without blanks."""
    if isinstance(value, str):
        return [text] if (text := tidy_text(value)) else []
    if isinstance(value, dict):
        return [tidy_deep(value)] if value else []
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [tidy for item in value for tidy in flatten(item)]
    return [] if value is None else [value]


def as_text(value: Any) -> str:
    """Numbers, truth values and objects as JSON writes them."""
    return value if isinstance(value, str) else to_json(value).decode().strip('"')


def distinct(values: list[Any]) -> list[Any]:
    """Without repeats. Values are compared as JSON, in which 1, true and "1" all differ."""
    firsts: dict[bytes, Any] = {}
    for value in values:
        firsts.setdefault(to_json(value), value)
    return list(firsts.values())


def is_met(values: list[Any]) -> bool:
    """Whether a condition is met: it gives a value, and one that is not false."""
    return any(value is not False for value in values)


def one_line(text: str | None) -> str:
    """XML text that is to stay verbatim: only tabs and line feeds, its layout, are taken out."""
    if not text or not text.strip(" \t\n\r"):
        return ""
    return text.replace("\t", "").replace("\n", " ")
