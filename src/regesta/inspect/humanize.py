"""Figures and lists as a person would write them."""

from collections.abc import Sequence

_FORMAT_NAMES = {
    "marc": "MARC",
    "dc": "Dublin Core",
    "xlsx": "spreadsheet",
}


def format_name(kind: str) -> str:
    return _FORMAT_NAMES.get(kind, kind.upper())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Never rounded to all or nothing."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def abridged(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
