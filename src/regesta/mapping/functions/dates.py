"""Dates: free text as a range of years, or as a time for an index."""

import re
from datetime import UTC
from typing import Any

from regesta.errors import BadRecord
from regesta.formats.times import read_time, zone_named
from regesta.mapping.functions.date_parser import read_span
from regesta.mapping.functions.lookup import lookup
from regesta.mapping.functions.years import year
from regesta.mapping.step import step
from regesta.mapping.tables import Table

_MAX_LENGTH = 200  # anything longer is prose, whose years need not date the object
# What databases write for "unknown".
_NULL_DATE = re.compile(r"000[01](?:-0[01]-0[01](?:[T ].*)?)?")
_EXPLAINED = re.compile(r"\d{4} ?\[")  # a year that is corrected or converted in brackets
_OTHER_ERA = re.compile(r"(?i)(?<![a-z])(?:a\.? ?h|b\.? ?[cp]e?|v\. ?chr|hi[a-z]+ra)\b|هـ|^-\d")


def _not_negative(circa: int = 0, reach: int = 0) -> None:
    if circa < 0 or reach < 0:
        raise ValueError("a number of years cannot be negative")


@step(check=_not_negative)
def year_range(value: str, circa: int = 0, reach: int = 10) -> dict[str, int] | None:
    """Read a date as its earliest and latest year.

    It reads English, German, Dutch, French, Italian, Spanish and Romanian. It knows centuries and
    millennia with their halves, thirds and quarters, decades, abbreviated ranges, Roman numerals,
    numeric and ISO dates. Several dates give the range that covers them all. Years BCE are
    negative. An English or Dutch century runs from 1700 to 1799, any other from 1701 to 1800.
    `circa` is the number of years added on each side of an approximate year, and `reach` the number
    that "before" and "after" cover. It gives nothing where it is unsure: for a number that it
    cannot explain, a decade without its century, a range that runs backwards, or another calendar.

    Example: ["2. Hälfte 18. Jh."] | year_range -> [{"earliest": 1751, "latest": 1800}]
    Example: ["c.1806–7"] | year_range(circa=5) -> [{"earliest": 1801, "latest": 1812}]
    Example: ["5e eeuw v.Chr."] | year_range -> [{"earliest": -500, "latest": -401}]
    Example: ["fine sec. XVIII"] | year_range -> [{"earliest": 1767, "latest": 1800}]
    Example: ["before 1880"] | year_range -> [{"earliest": 1870, "latest": 1880}]
    Example: ["the 60s", "Inv. 1234", "undated"] | year_range -> []
    """
    is_date = len(value) <= _MAX_LENGTH and not _NULL_DATE.fullmatch(value)
    span = read_span(value, circa, reach) if is_date else None
    return {"earliest": span[0], "latest": span[1]} if span else None


@step
def earliest_year(value: str, table: Table | None = None) -> str | None:
    """Give the year in which a date begins, as `year_range` reads it, or else as `year` finds it.

    A date that gives no year is looked up in `table`, whose values are dates too. The summary
    counts those that the table lacks.

    Example: ["XIXe siècle", "after 1880", "50 BC"] | earliest_year -> ["1801", "1880", "-50"]
    Example: ["1377 [1998]", "1290 AH", "0001-01-01", "undated"] | earliest_year -> ["1998"]
    """
    span = None if _EXPLAINED.search(value) else year_range(value, reach=0)
    span = span or fallback_range(value, table)
    return str(span["earliest"]) if span else None


def fallback_range(wording: str, table: Table | None) -> dict[str, int] | None:
    """Return the first year in a text that is no plain date, or else what a user's table says."""
    if (first := year(wording)) and not _OTHER_ERA.search(wording):
        return {"earliest": int(first), "latest": int(first)}
    found = lookup(wording[:_MAX_LENGTH], table) if table else None
    return year_range(found, reach=0) if isinstance(found, str) else None


@step(whole=True, single=True)
def widest(values: list[Any]) -> list[dict[str, int]]:
    """Make the one range that covers all these ranges or years.

    Example: ["1850s", "1901"] | year_range | widest -> [{"earliest": 1850, "latest": 1901}]
    Example: [-350, "-300"] | widest -> [{"earliest": -350, "latest": -300}]
    """
    ends = [end for value in values for end in _ends(value)]
    return [{"earliest": min(ends), "latest": max(ends)}] if ends else []


@step
def solr_range(value: Any) -> str:
    """Write a range of years for Solr's `DateRangeField`. The years keep their numbers.

    Example: ["50 BC - AD 120"] | year_range | solr_range -> ["[-0050 TO 0120]"]
    """
    ends = _ends(value)
    return f"[{_iso_year(min(ends))} TO {_iso_year(max(ends))}]"


def _iso_year(year: int) -> str:
    return f"{year:05}" if year < 0 else f"{year:04}"


def _ends(value: Any) -> list[int]:
    try:
        if isinstance(value, dict):
            return [int(value["earliest"]), int(value["latest"])]
        return [int(value)]
    except (KeyError, TypeError, ValueError):
        cause = "a value is no range of years (put year_range before this step)"
        raise BadRecord(cause, str(value)[:100]) from None


def _known_zone(zone: str = "UTC") -> None:
    zone_named(zone)


@step(check=_known_zone)
def timestamp(value: str, zone: str = "UTC") -> str | None:
    """Read a day, with or without a time, and write it in UTC as Solr's date fields need it.

    `zone` is for text that names none. It gives nothing for other text, for a year or month alone,
    and where either number could be the month.

    Example: ["1931-04-02", "3/4/2011", "unknown"] | timestamp -> ["1931-04-02T00:00:00Z"]
    Example: ["Sun, 13 Mar 2011 09:05:00 +0900"] | timestamp -> ["2011-03-13T00:05:00Z"]
    Example: ["2011年3月11日 14:46"] | timestamp(zone="Asia/Tokyo") -> ["2011-03-11T05:46:00Z"]
    """
    if (time := read_time(value)) is None:
        return None
    try:
        time = time.replace(tzinfo=time.tzinfo or zone_named(zone)).astimezone(UTC)
    except OverflowError:
        return None
    return f"{time.replace(tzinfo=None).isoformat()}Z"
