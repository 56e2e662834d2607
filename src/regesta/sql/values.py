"""A database's values: converting them to JSON-like data, comparing them, and binding them."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from itertools import islice, repeat
from typing import Any, TypeVar

from sqlalchemy import BindParameter, ColumnElement, and_, bindparam
from sqlalchemy.types import NullType

from regesta.sql.snapshot import Rows

Item = TypeVar("Item")
Values = tuple[Any, ...]

_PLAIN = {str, int, float, bool, type(None)}

_CHUNK_SIZE = 1_000  # Oracle takes no longer list


def plain_rows(batch: Rows, zone: tzinfo = UTC) -> list[dict[str, Any]]:
    """Convert a batch to one dict of JSON-like data for each row."""
    columns: list[Iterable[Any]] = list(zip(*batch.rows, strict=True))
    for index, column in enumerate(columns):
        if not _PLAIN.issuperset(map(type, column)):
            columns[index] = map(plain, column, repeat(zone))
    return list(map(dict, map(zip, repeat(batch.columns), zip(*columns, strict=True))))


def plain(value: Any, zone: tzinfo = UTC) -> Any:
    """Convert a value to JSON-like data.

    Binary data becomes Base64, and a time becomes text in UTC. A time without a zone is in `zone`.
    """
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


def untyped(name: str | None, value: Any, expanding: bool = False) -> BindParameter[Any]:
    """Bind a value whose type the database works out from its place in the query."""
    return bindparam(name, value, type_=NullType(), expanding=expanding)


def in_values(
    columns: Sequence[ColumnElement[Any]], wanted: Iterable[Values]
) -> ColumnElement[bool]:
    """Build an IN condition.

    With several columns, it lets other combinations of the values pass too.
    """
    lists = [list(dict.fromkeys(values)) for values in zip(*wanted, strict=True)]
    pairs = zip(columns, lists, strict=True)
    return and_(*(column.in_(untyped(None, values, expanding=True)) for column, values in pairs))


def comparison_key(values: Iterable[Any]) -> tuple[str | None, ...]:
    """Return a key that is equal for equal values, such as 7, 7.0 and "7"."""
    return tuple(map(_comparable_text, values))


def chunks(items: Iterable[Item], size: int = _CHUNK_SIZE) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def _instant(value: datetime, zone: tzinfo) -> str:
    if value.tzinfo or zone is not UTC:
        offset = value.utcoffset() if value.tzinfo else zone.utcoffset(value)
        value = value.replace(tzinfo=None)
        if offset and date.min < value.date() < date.max:  # those two stand for "no limit"
            value -= offset
    return f"{value.isoformat()}Z"


def _number(value: Decimal) -> int | float | str:
    """Convert a decimal to a number, or to text if a float cannot hold it."""
    if not value.is_finite():
        return str(value)
    if "." not in (written := f"{value:f}") and abs(value) < 2**63:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else written


def _duration(value: timedelta) -> str:
    """Write a duration as MySQL writes a TIME, which its driver gives as one."""
    minutes, seconds = divmod(abs(value) // timedelta(seconds=1), 60)
    fraction = f".{abs(value).microseconds:06}" if value.microseconds else ""
    sign = "-" if value < timedelta() else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{fraction}"


def _comparable_text(value: Any) -> str | None:
    if isinstance(value, bytes):  # a binary column can be joined to one of text
        return value.decode(errors="backslashreplace")
    value = plain(value)
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    return None if value is None else str(value)
