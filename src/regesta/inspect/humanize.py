"""Counts, shares, lists and format names, written for a person to read."""

from collections.abc import Sequence

_FORMAT_NAMES = {
    "marc": "MARC",
    "dc": "Dublin Core",
    "xlsx": "spreadsheet",
}


def format_name(kind: str) -> str:
    """Return a format's name for display, such as "Dublin Core" for "dc"."""
    return _FORMAT_NAMES.get(kind, kind.upper())


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 record" or "1,200 records"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Return a share as a percentage. Only exactly none is "0%", and only exactly all is "100%"."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def abridged(names: Sequence[str], most: int = 5) -> str:
    """Join the first names and count the rest, as in "a, b and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
