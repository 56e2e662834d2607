"""A database's values as JSON-like data."""

from base64 import b64encode
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from itertools import repeat
from typing import Any

from regesta.sql.snapshot import Rows

_PLAIN = {str, int, float, bool, type(None)}


def plain_rows(batch: Rows, zone: tzinfo = UTC) -> list[dict[str, Any]]:
    columns: list[Iterable[Any]] = list(zip(*batch.rows, strict=True))
    for index, column in enumerate(columns):
        if not _PLAIN.issuperset(map(type, column)):
            columns[index] = map(plain, column, repeat(zone))
    return list(map(dict, map(zip, repeat(batch.columns), zip(*columns, strict=True))))


def plain(value: Any, zone: tzinfo = UTC) -> Any:
    """Binary data becomes Base64, and a time text in UTC. A time without a zone is in `zone`."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, datetime):
        return _instant(value, zone)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return b64encode(value).decode()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, dict):
        return {str(name): plain(part, zone) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, zone) for item in value]
    return str(value)


def _instant(value: datetime, zone: tzinfo) -> str:
    if value.tzinfo or zone is not UTC:
        offset = value.utcoffset() if value.tzinfo else zone.utcoffset(value)
        value = value.replace(tzinfo=None)
        if offset and date.min < value.date() < date.max:  # those two stand for "no limit"
            value -= offset
    return f"{value.isoformat()}Z"


def _number(value: Decimal) -> int | float | str:
    """A number that a float cannot hold stays text."""
    if not value.is_finite():
        return str(value)
    if "." not in (written := f"{value:f}") and abs(value) < 2**63:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else written


def _duration(value: timedelta) -> str:
    """As MySQL writes a TIME, which its driver gives as a duration."""
    minutes, seconds = divmod(abs(value) // timedelta(seconds=1), 60)
    fraction = f".{abs(value).microseconds:06}" if value.microseconds else ""
    sign = "-" if value < timedelta() else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{fraction}"
