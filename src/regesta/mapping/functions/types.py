"""Types: numbers, truth values and JSON."""

import re
from math import isfinite
from typing import Any, Literal
from unicodedata import normalize

import msgspec

from regesta.errors import BadRecord
from regesta.mapping.step import step

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ’\u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_PLAIN = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:[eE][+-]?\d{1,3})?")
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "ja", "j", "wahr", "waar", "x"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "0", "nein", "nee", "falsch", "onwaar"), False)
_MAX_DIGITS = 40


@step
def number(value: str, decimal: Literal[".", ","] = ".") -> int | float | None:
    """Read a number, with a decimal point or comma and any grouping. Other text gives nothing.

    Only `1.234` and `1,234` can be read in two ways. `decimal` says which sign is the decimal one.

    Example: ["12", "12,5", "1.234,5", "twelve"] | number -> [12, 12.5, 1234.5]
    Example: ["1.234", "1,234"] | number(decimal=",") -> [1234, 1.234]
    """
    if len(value) > _MAX_DIGITS:
        return None
    value = value.replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(value):
        sign = grouped[1]
        if sign != decimal or value.count(sign) > 1 or value[-4] != sign:
            value = value.replace(sign, "")
    if not _PLAIN.fullmatch(value):
        return None
    if value.lstrip("+-").isdigit():
        return int(value)
    result = float(value.replace(",", "."))
    return result if isfinite(result) else None


@step
def integer(value: str, decimal: Literal[".", ","] = ".") -> int | None:
    """Read a whole number, as `number` does. A fraction gives nothing.

    Example: ["0042", "-350.0", "1.5"] | integer -> [42, -350]
    """
    result = number(value, decimal)
    return int(result) if result is not None and result == int(result) else None


@step
def boolean(value: str) -> bool | None:
    """Read yes or no, in English, German or Dutch. Other text gives nothing.

    Example: ["Yes", "0", "perhaps"] | boolean -> [true, false]
    """
    return _TRUTH.get(value.lower())


@step
def text(value: str) -> str:
    """Write a number or a truth value as text.

    Example: [1901, true] | text -> ["1901", "true"]
    """
    return value  # a step that asks for text is given text


@step
def to_json(value: Any) -> str:
    r"""Write each value as JSON text.

    Example: [{"page": 4}] | to_json -> ["{\"page\":4}"]
    """
    return msgspec.json.encode(value).decode()


@step
def from_json(value: str) -> Any:
    r"""Read JSON text. An array gives its items, and broken JSON rejects the record.

    Example: ["[\"oak\", {\"page\": 4}]"] | from_json -> ["oak", {"page": 4}]
    """
    try:
        return _composed(msgspec.json.decode(value))
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRecord("from_json was given text that is not JSON", str(error)) from None


def _composed(value: Any) -> Any:
    if isinstance(value, list):
        return [_composed(item) for item in value]
    if isinstance(value, dict):
        return {name: _composed(part) for name, part in value.items()}
    return normalize("NFC", value) if isinstance(value, str) else value
