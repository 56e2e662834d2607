"""Snapshots: reading a database as it was at one moment, in a read-only transaction."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from tempfile import TemporaryFile
from typing import Any, TypeVar

from msgspec import Struct
from sqlalchemy import Connection, Executable

from regesta.sql.clock import MysqlZone, read_clock
from regesta.sql.database import Database

Batch = TypeVar("Batch")

BATCH_ROWS = 1_000

_MYSQL_TIMESTAMP, _MYSQL_DATETIME = 7, 12

_OPENING_STATEMENTS = {
    "mysql": (
        "SET SESSION net_write_timeout = 86400",  # a stream waits while its rows are stored
        # Both limits cut a result short without an error; the first is 1,024 bytes in MySQL.
        "SET SESSION group_concat_max_len = 1073741824, sql_select_limit = 18446744073709551615",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    ),
    "postgresql": (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET cursor_tuple_fraction = 1",
        "SET DateStyle = ISO",  # the driver reads no other styles
        "SET IntervalStyle = postgres",
    ),
    "sqlite": ("PRAGMA query_only = ON", "BEGIN", "SELECT count(*) FROM sqlite_master"),
}
_MYSQL_TINY, _MYSQL_BIT, _MYSQL_DATES = 1, 16, (7, 10, 12)


class Rows(Struct):
    """Some rows of a result, with the driver's own values."""

    columns: tuple[str, ...]
    rows: list[Sequence[Any]]


class Snapshot:
    """A read-only transaction. `clock` is the database's time at its start, with its zone."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self.database = database
        self.connection = connection
        for statement in _OPENING_STATEMENTS.get(database.kind, ()):
            connection.exec_driver_sql(statement).close()
        _set_decoders(connection)
        self.clock = read_clock(connection, database.kind)

    def stream(self, query: str | Executable, what: str = "the query") -> Iterator[Rows]:
        """Yield a result in batches, at least one. A query given as text is sent just as it is.

        MySQL takes no other query until the last batch has been read: see `spooled`.
        """
        with self.database.translating_errors(what):
            result = self._execute(query, stream_results=True, max_row_buffer=BATCH_ROWS)
            if not result.returns_rows:  # a SET, say
                yield Rows((), [])
                return
            columns, convert = tuple(result.keys()), self._converter(result)
            yield Rows(columns, convert(result.fetchmany(BATCH_ROWS)))
            while rows := result.fetchmany(BATCH_ROWS):
                yield Rows(columns, convert(rows))

    def fetch(self, query: str | Executable, what: str = "the query") -> Rows:
        """Fetch a small result whole."""
        with self.database.translating_errors(what):
            result = self._execute(query)
            if not result.returns_rows:
                return Rows((), [])
            return Rows(tuple(result.keys()), self._converter(result)(result.fetchall()))

    def _execute(self, query: str | Executable, **options: Any) -> Any:
        if isinstance(query, str):
            options["no_parameters"] = True
            return self.connection.exec_driver_sql(query, execution_options=options)
        return self.connection.execute(query, execution_options=options)

    def _converter(self, result: Any) -> Callable[[Sequence[Any]], list[Sequence[Any]]]:
        described = result.cursor.description if self.database.kind == "mysql" else ()
        converters = [
            (i, m) for i, column in enumerate(described) if (m := _mysql_converter(column))
        ]

        def convert(rows: Sequence[Any]) -> list[Sequence[Any]]:
            if not converters or not rows:
                return list(map(tuple, rows))
            columns: list[Iterable[Any]] = list(zip(*rows, strict=True))
            for index, converter in converters:
                columns[index] = map(converter, columns[index])
            return list(zip(*columns, strict=True))

        return convert


@contextmanager
def snapshot(database: Database) -> Iterator["Snapshot"]:
    """Connect to the database and open a snapshot."""
    with database.connect() as connection:
        with database.translating_errors("opening a transaction"):
            opened = Snapshot(database, connection)
        yield opened


def spooled(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Read a stream to its end first, into a temporary file, so that other queries can run."""
    with TemporaryFile() as file:
        count = 0
        for batch in batches:
            pickle.dump(batch, file)
            count += 1
        file.seek(0)
        for _ in range(count):
            yield pickle.load(file)


def _set_decoders(connection: Connection) -> None:
    """Make the driver tolerate odd values. By default, one of them may end the whole result."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.driver == "pysqlite":
        driver.text_factory = _decode
    elif connection.dialect.driver == "pymysql":
        driver.decoders[_MYSQL_TIMESTAMP] = partial(_mysql_timestamp, MysqlZone(connection))
        driver.decoders[_MYSQL_DATETIME] = _mysql_time
    elif connection.dialect.driver == "psycopg":
        for name in ("date", "timestamp", "timestamptz"):
            driver.adapters.register_loader(name, _time_or_text(name))


def _mysql_time(text: str) -> datetime | str:
    """Parse a time as the driver does, but ten times as fast. A zero date stays text."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return text


def _mysql_timestamp(zone: MysqlZone, text: str) -> datetime | str:
    """Parse a TIMESTAMP. It stays in the server's local time, to be bound in other queries."""
    return _mysql_time(zone.with_offset(text))


def _decode(data: bytes) -> str:
    """Decode SQLite's text. What is not UTF-8 fails later, when its own row is written."""
    return data.decode(errors="surrogateescape")


@cache
def _time_or_text(type_name: str) -> type:
    """Return a psycopg loader that keeps "infinity" and years BC, which Python lacks, as text."""
    from psycopg import DataError, adapters
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    strict = adapters.get_loader(adapters.types[type_name].oid, Format.TEXT)

    class TimeOrText(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            assert strict
            self._load = strict(oid, context).load

        def load(self, data: Any) -> Any:
            try:
                return self._load(data)
            except DataError:
                return bytes(data).decode()

    return TimeOrText


def _mysql_converter(column: Sequence[Any]) -> Callable[[Any], Any] | None:
    """Choose a column's converter: TINYINT(1) and BIT(1) become booleans, and a zero date NULL."""
    kind, width = column[1], column[3]
    if kind == _MYSQL_TINY and width == 1:
        return _as_bool
    if kind == _MYSQL_BIT:
        return lambda bits: bits and (_as_bool if width == 1 else int)(int.from_bytes(bits))
    if kind in _MYSQL_DATES:
        return lambda value: None if type(value) is str and value.startswith("0000") else value
    return None


def _as_bool(number: int | None) -> int | None:
    return bool(number) if number in (0, 1) else number
