"""Conditions: steps for `when`, `unless` and `[skip]`, which hold if a value is left."""

from typing import Any

from regesta.errors import BadRecord
from regesta.mapping.step import step


def _some_choice(*choices: str) -> None:
    if not choices:
        raise ValueError("give at least one value to compare with")


@step(check=_some_choice)
def is_(value: str, *choices: str) -> str | None:
    """Keep the values that are exactly one of these.

    Example: ["m", "s"] | is("s", "i") -> ["s"]
    """
    return value if value in choices else None


@step(check=_some_choice)
def is_not(value: str, *choices: str) -> str | None:
    """Keep the values that are none of these.

    Example: ["Fotos", "Brücken"] | is_not("Fotos") -> ["Brücken"]
    """
    return None if value in choices else value


@step(whole=True, single=True, on_empty=True)
def none(values: list[Any]) -> list[bool]:
    """Give `true` if there are no values, and otherwise nothing.

    Example: [] | none -> [true]
    Example: ["Weirs"] | none -> []
    """
    return [] if values else [True]


@step(whole=True, single=True, on_empty=True)
def exists(values: list[Any]) -> list[bool]:
    """Give `true` if there is any value, and otherwise nothing.

    Example: ["a.jpg", "b.jpg"] | exists -> [true]
    Example: [] | exists -> []
    """
    return [True] if values else []


@step(whole=True, single=True, inline="[{1}]")
def becomes(values: list[Any], value: str) -> list[str]:
    """Give this text if there is any value, and otherwise nothing.

    Example: ["Diss., Leipzig, 1901"] | becomes("Thesis") -> ["Thesis"]
    Example: [] | becomes("Thesis") -> []
    """
    return [value] if values else []


@step(whole=True)
def reject(values: list[str], cause: str) -> list[str]:
    """Reject the record with this cause if there is any value. The report quotes the first one.

    Use it in a hidden field, for records that the mapping cannot read.

    Example: [] | reject("the record is UNIMARC") -> []
    """
    if values:
        raise BadRecord(cause, values[0])
    return []
