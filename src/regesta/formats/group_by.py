"""The option --group-by: merges the rows that share a key, wherever they stand in the file."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from regesta.errors import BadRecord, ConfigError, OutputError, suggest
from regesta.formats import limits
from regesta.model.record import Context, Notice, Parsed, Piece, Record, Reject

_CONTEXT = Context("json")
_MAX_NAMES = 1000  # for a suggestion

# A row without a key joins no other, since NULL equals nothing.
_ROWS_BY_GROUP = """
    SELECT coalesce(first, rows.rowid) AS position, rows.key, place, data
    FROM rows LEFT JOIN (SELECT key, min(rowid) AS first FROM rows GROUP BY key) USING (key)
    ORDER BY position, rows.rowid
"""


def grouped(
    pieces: Iterable[Piece], parse: Callable[[Record], Parsed], column: str, origin: str
) -> Iterator[Piece]:
    """Yield a JSON record for each key. Every other column becomes a list with an entry a row."""
    try:
        with closing(sqlite3.connect("")) as spool:  # a temporary file that removes itself
            spool.execute("CREATE TABLE rows (key, place, data)")
            yield from _spool(pieces, parse, column, origin, spool)
            for _, rows in groupby(spool.execute(_ROWS_BY_GROUP), itemgetter(0)):
                yield _merge(rows, column)
    except sqlite3.Error as error:
        raise OutputError(
            f"{origin}: cannot group the rows: {error}. Set TMPDIR to a folder with more room."
        ) from None


def no_such_column(column: str, known: Iterable[str], origin: str) -> ConfigError:
    return ConfigError(f'{origin}: no column "{column}" to group by.{suggest(column, known)}')


def _spool(
    pieces: Iterable[Piece],
    parse: Callable[[Record], Parsed],
    column: str,
    origin: str,
    spool: sqlite3.Connection,
) -> Iterator[Piece]:
    names: set[str] = set()
    for piece in pieces:
        if not isinstance(piece, Record):
            yield piece
            continue
        try:
            parsed = parse(piece)
        except BadRecord as error:
            yield Reject(error.cause, error.detail, piece.place, piece.data)
            continue
        for repair in parsed.repairs:
            yield Notice(repair, origin)
        row = parsed.body
        if column in row or column in piece.context.columns:
            names.add(column)
        elif len(names) < _MAX_NAMES:
            names.update(row)
        values = _key(row.get(column)), pickle.dumps(piece.place), msgspec.json.encode(row)
        spool.execute("INSERT INTO rows VALUES (?, ?, ?)", values)
    if names and column not in names:
        raise no_such_column(column, names, origin)


def _key(value: object) -> str | None:
    return (str(value).strip() or None) if isinstance(value, str | int | float) else None


def _merge(group: Iterator[Any], column: str) -> Piece:
    _, key, first_place, data = next(group)
    place = pickle.loads(first_place)
    if key is None:
        return Reject("row without a key", f'"{column}" holds no single value', place, data)
    rows, size = [data], len(data)
    for *_, data in group:
        size += len(data)
        if size > limits.RECORD_BYTES:
            return limits.too_large(place, b"\n".join(rows))
        rows.append(data)
    merged = _by_column([msgspec.json.decode(row) for row in rows])
    merged[column] = merged[column][0]
    return Record(msgspec.json.encode(merged), _CONTEXT, place)


def _by_column(rows: list[dict[str, Any]]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for position, row in enumerate(rows):
        for name, value in row.items():
            if value is not None and value != "":
                if name not in columns:
                    columns[name] = [""] * len(rows)
                columns[name][position] = value
    return columns
