"""The native dialect's rules for values: text is trimmed NFC, and blanks and repeats vanish."""

from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from regesta.model.document import to_json


def tidy_text(text: str) -> str:
    return normalize("NFC", text).strip()


def tidy_deep(value: Any) -> Any:
    """Tidy all text within a value, and keep its shape."""
    if isinstance(value, str):
        return normalize("NFC", value).strip()
    if isinstance(value, dict):
        return {key: tidy_deep(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [tidy_deep(item) for item in value]
    return value


def spread(value: Any) -> list[Any]:
    """A value, a list of values or None, as a flat list of tidy values without blanks."""
    if isinstance(value, str):
        return [text] if (text := tidy_text(value)) else []
    if isinstance(value, dict):
        return [tidy_deep(value)] if value else []
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [tidy for item in value for tidy in spread(item)]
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


def holds(values: list[Any]) -> bool:
    """Whether a condition is met: it gives a value, and one that is not false."""
    return any(value is not False for value in values)
