"""Finding rows by the values of some columns, in the database and among rows already read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import BindParameter, ColumnElement, and_, bindparam
from sqlalchemy.types import NullType

from regesta.sql.values import plain

Item = TypeVar("Item")
Values = tuple[Any, ...]

CHUNK = 1_000  # Oracle takes no longer list


def untyped(name: str | None, value: Any, expanding: bool = False) -> BindParameter[Any]:
    """A bound value whose type the database works out from its place."""
    return bindparam(name, value, type_=NullType(), expanding=expanding)


def among(columns: Sequence[ColumnElement[Any]], wanted: Iterable[Values]) -> ColumnElement[bool]:
    """With several columns, this lets other combinations of the values through as well."""
    lists = [list(dict.fromkeys(values)) for values in zip(*wanted, strict=True)]
    pairs = zip(columns, lists, strict=True)
    return and_(*(column.in_(untyped(None, values, expanding=True)) for column, values in pairs))


def alike(values: Iterable[Any]) -> tuple[str | None, ...]:
    """Equal for values that are, though one column holds 7 and the other 7.0 or "7"."""
    return tuple(map(_spelling, values))


def _spelling(value: Any) -> str | None:
    if isinstance(value, bytes):  # a binary column can be joined to one of text
        return value.decode(errors="backslashreplace")
    value = plain(value)
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    return None if value is None else str(value)


def chunks(items: Iterable[Item], size: int = CHUNK) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
