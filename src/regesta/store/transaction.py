"""Transactions, with the queries and bulk statements that the rest of the store is built from.

In bulk statements, tuples go straight to the driver, which is three times as quick as named
parameters. SQLite repeats a statement at no cost. PostgreSQL would plan and answer each row's
statement on its own, so it gets arrays.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Executable,
    Table,
    Text,
    any_,
    bindparam,
    func,
    select,
)
from sqlalchemy.types import TypeEngine

from regesta.store.packing import Unpacker
from regesta.store.tables import dictionaries

Item = TypeVar("Item")
Row = Any  # SQLAlchemy's row: a tuple whose columns are also attributes

Rows = Sequence[tuple[Any, ...]]

PAGE_SIZE = 500

# Values that were put into a statement would live as long as it does: until a garbage collection.
_CHUNK = "chunk"
_FIRST_ANALYSIS = 1_000  # rows


class Transaction:
    """One open transaction on a store."""

    def __init__(self, connection: Connection, unpacker: Unpacker) -> None:
        self.connection = connection
        self._unpacker = unpacker
        self._bulk = _bulk_for(connection)

    def execute(self, statement: Executable) -> int:
        """Execute a statement, and return the number of rows that it changed."""
        return self.connection.execute(statement).rowcount

    def rows(self, query: Executable) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def row(self, query: Executable) -> Row | None:
        return self.connection.execute(query).first()

    def value(self, query: Executable) -> Any:
        return self.connection.scalar(query)

    def count(self, table: Table, *conditions: ColumnElement[bool]) -> int:
        return int(self.value(select(func.count()).select_from(table).where(*conditions)))

    def next_id(self, table: Table) -> int:
        return int(self.value(select(func.max(table.c.id))) or 0) + 1

    def select_in(self, query: Any, column: ColumnElement[Any], values: Iterable[Any]) -> list[Row]:
        """The rows of `query` whose `column` has one of `values`."""
        results = self._for_chunks(query.where(self._bulk.is_in_chunk(column)), values)
        return [row for result in results for row in result.all()]

    def execute_in(self, change: Any, column: ColumnElement[Any], values: Iterable[Any]) -> None:
        """Execute an update or a delete on the rows whose `column` has one of `values`."""
        self._for_chunks(change.where(self._bulk.is_in_chunk(column)), values)

    def _for_chunks(self, statement: Executable, values: Iterable[Any]) -> list[CursorResult[Any]]:
        """Execute a statement that has a chunk of values, for some of the values at a time."""
        return [self.connection.execute(statement, {_CHUNK: chunk}) for chunk in chunks(values)]

    def page(self, query: Any, column: ColumnElement[Any], after: Any) -> Sequence[Row]:
        """The next rows in the order of `column`, from the start if `after` is None."""
        rest = query if after is None else query.where(column > after)
        return self.rows(rest.order_by(column).limit(PAGE_SIZE))

    def pages(self, query: Any, column: ColumnElement[Any]) -> Iterator[Sequence[Row]]:
        """All rows in the order of `column`, which comes first. They may be changed meanwhile."""
        after = None
        while page := self.page(query, column, after):
            yield page
            after = page[-1][0]

    def unpack(self, packed: bytes) -> bytes:
        return self._unpacker.unpack(packed, self.dictionary)

    def dictionary(self, number: int) -> bytes:
        return bytes(self.value(select(dictionaries.c.data).where(dictionaries.c.id == number)))

    def insert(self, table: Table, rows: Rows) -> None:
        if rows:
            self._bulk.insert(table, rows)

    def upsert(self, table: Table, rows: Rows, keep: str = "") -> None:
        """Insert rows or overwrite those that exist, but for the columns named in `keep`."""
        keys = [column.name for column in table.primary_key]
        rest = [name for name in table.c.keys() if name not in (*keys, *keep.split())]  # noqa: SIM118
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in rest)
        action = f"UPDATE SET {changes}" if rest else "NOTHING"
        if rows:
            self._bulk.insert(table, rows, f"ON CONFLICT ({', '.join(keys)}) DO {action}")

    def update(self, table: Table, columns: str, rows: Rows) -> None:
        """Update rows. Each has the values of the named `columns`, then its primary key."""
        if rows:
            self._bulk.update(table, columns.split(), rows)


def chunks(items: Iterable[Item], size: int = PAGE_SIZE) -> Iterator[list[Item]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def storable(text: str) -> str:
    """Escape what a database cannot store: NUL in PostgreSQL, and a file name's stray bytes."""
    if text.isascii() and "\0" not in text:
        return text
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _bulk_for(connection: Connection) -> "_RowByRowStatements":
    return (_ArrayStatements if connection.dialect.name == "postgresql" else _RowByRowStatements)(
        connection
    )


class _RowByRowStatements:
    """Bulk statements for SQLite, which are repeated for each row."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def is_in_chunk(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        return column.in_(bindparam(_CHUNK, expanding=True))

    def insert(self, table: Table, rows: Rows, on_conflict: str = "") -> None:
        marks = ", ".join("?" * len(table.c))
        sql = f"INSERT INTO {table.name} ({_names(table.c)}) VALUES ({marks}) {on_conflict}"
        self._connection.exec_driver_sql(sql, list(rows))

    def update(self, table: Table, columns: Sequence[str], rows: Rows) -> None:
        changes = ", ".join(f'"{name}" = ?' for name in columns)
        keys = " AND ".join(f'"{column.name}" = ?' for column in table.primary_key)
        sql = f"UPDATE {table.name} SET {changes} WHERE {keys}"
        self._connection.exec_driver_sql(sql, list(rows))


class _ArrayStatements(_RowByRowStatements):
    """Bulk statements for PostgreSQL, which take all rows at once.

    One statement may touch a row only once, so of rows with the same key the last is taken.
    """

    def is_in_chunk(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        return column == any_(bindparam(_CHUNK, type_=ARRAY(_type_of(column))))

    def insert(self, table: Table, rows: Rows, on_conflict: str = "") -> None:
        into = f"{table.name} ({_names(table.c)})"
        if on_conflict:
            sql = f"INSERT INTO {into} SELECT * FROM {self._given(table.c)} {on_conflict}"
            key = itemgetter(*(at for at, column in enumerate(table.c) if column.primary_key))
            self._execute(sql, {key(row): row for row in rows}.values())
        else:
            driver: Any = self._connection.connection
            sql = f"COPY {into} FROM STDIN (FORMAT BINARY)"
            with driver.cursor() as cursor, cursor.copy(sql) as copy:
                copy.set_types(self._kinds(table.c))
                for row in rows:
                    copy.write_row(row)
        self._keep_statistics(table, len(rows))

    def update(self, table: Table, columns: Sequence[str], rows: Rows) -> None:
        given = self._given([*(table.c[name] for name in columns), *table.primary_key])
        changes = ", ".join(f'"{name}" = given."{name}"' for name in columns)
        keys = " AND ".join(f'own."{it.name}" = given."{it.name}"' for it in table.primary_key)
        sql = f"UPDATE {table.name} AS own SET {changes} FROM {given} WHERE {keys}"
        self._execute(sql, {row[len(columns) :]: row for row in rows}.values())

    def _keep_statistics(self, table: Table, added: int) -> None:
        """Analyse a table as it grows.

        Autovacuum comes too late for a first harvest, whose batches would each read all rows.
        """
        since, due = self._connection.info.get(table, (0, _FIRST_ANALYSIS))
        if (since := since + added) >= due:
            self._connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name}")
            since, due = 0, due * 8
        self._connection.info[table] = since, due

    def _given(self, columns: Iterable[Column[Any]]) -> str:
        arrays = ", ".join(f"%s::{kind}[]" for kind in self._kinds(columns))
        return f"unnest({arrays}) AS given ({_names(columns)})"

    def _kinds(self, columns: Iterable[Column[Any]]) -> list[str]:
        return [_type_of(it).compile(self._connection.dialect).lower() for it in columns]

    def _execute(self, sql: str, rows: Iterable[tuple[Any, ...]]) -> None:
        self._connection.exec_driver_sql(sql, tuple(map(list, zip(*rows, strict=True))))


def _names(columns: Iterable[Column[Any]]) -> str:
    return ", ".join(f'"{column.name}"' for column in columns)


def _type_of(column: ColumnElement[Any]) -> TypeEngine[Any]:
    """A column's type without its collation, which a cast cannot name."""
    return Text() if column.type.python_type is str else column.type
