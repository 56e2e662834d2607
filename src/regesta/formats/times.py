"""Parses a date, with or without a time, in the ways that people and programs write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from unicodedata import normalize
from zoneinfo import ZoneInfo

_MAX_LENGTH = 80
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_TIME = (
    r"(?:(?:t|,? |(?<=日))(?P<hour>\d\d?)[:時](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)(?P<fraction>\.\d+)?秒?)? ?(?P<half>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)
_PATTERNS = [
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{pattern}"
    for pattern in (
        rf"(?P<year>\d{{4}})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?{_TIME}",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{{4}}){_TIME}",
        rf"(?P<day>\d\d?)(?P<either>[/-])(?P<month>\d\d?)[/-](?P<year>\d{{4}}){_TIME}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -]{_NAME},?[ -](?P<year>\d{{4}}){_TIME}",
        rf"{_NAME} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}}){_TIME}",
        rf"{_NAME} (?P<day>\d\d?){_TIME} (?P<year>\d{{4}})",
    )
]


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'no time zone "{name}". Write a name such as "Asia/Tokyo".') from None


def read_time(text: str) -> datetime | None:
    """Return the time, with a zone only if the text has one.

    The result is None for other text, and for an ambiguous date such as 3/4/2011.
    """
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if len(text) > _MAX_LENGTH:
        return None
    text = " ".join(normalize("NFKC", text).lower().split())
    for pattern in _PATTERNS:
        if found := re.fullmatch(pattern, text):
            with suppress(ValueError):
                return datetime.fromisoformat(_iso(found.groupdict("")))
    return None


def _iso(parts: dict[str, str]) -> str:
    day, name = int(parts["day"]), parts["month"]
    month = _MONTHS.index(name) + 1 if name in _MONTHS else int(name)
    if "either" in parts:
        if day != month and max(day, month) <= 12:
            raise ValueError("either number could be the month")
        month, day = sorted((day, month))
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    zone = parts["offset"] or (parts["utc"] and "Z")
    time = f"{hour:02}:{minute:02}:{second:02}{parts['fraction']}{zone}"
    return f"{parts['year']}-{month:02}-{day:02}T{time}"
