"""One transaction, with the bulk statements that everything else is made of."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    Executable,
    Table,
    func,
    select,
)

from regesta.store.bulk import CHUNK, Rows, bulk_for
from regesta.store.packing import Unpacker
from regesta.store.tables import dictionaries

Item = TypeVar("Item")
Row = Any  # SQLAlchemy's row: a tuple whose columns are also attributes

BATCH = 500


def chunks(items: Iterable[Item], size: int = BATCH) -> Iterator[list[Item]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and no database takes the stray bytes of a file's name."""
    if text.isascii() and "\0" not in text:
        return text
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


class Transaction:
    def __init__(self, connection: Connection, unpacker: Unpacker) -> None:
        self.connection = connection
        self._unpacker = unpacker
        self._bulk = bulk_for(connection)

    def execute(self, statement: Executable) -> int:
        """The number of rows that it changed."""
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

    def among(self, query: Any, column: ColumnElement[Any], values: Iterable[Any]) -> list[Row]:
        """The rows of `query` whose `column` has one of `values`."""
        results = self._for_chunks(query.where(self._bulk.is_in_chunk(column)), values)
        return [row for result in results for row in result.all()]

    def change_among(self, change: Any, column: ColumnElement[Any], values: Iterable[Any]) -> None:
        self._for_chunks(change.where(self._bulk.is_in_chunk(column)), values)

    def _for_chunks(self, statement: Executable, values: Iterable[Any]) -> list[CursorResult[Any]]:
        """Execute a statement that has a chunk of values, for some of the values at a time."""
        return [self.connection.execute(statement, {CHUNK: chunk}) for chunk in chunks(values)]

    def page(self, query: Any, column: ColumnElement[Any], after: Any) -> Sequence[Row]:
        """The next rows in the order of `column`, from the start if `after` is None."""
        rest = query if after is None else query.where(column > after)
        return self.rows(rest.order_by(column).limit(BATCH))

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
        """Each row has the values of `columns` and then its primary key."""
        if rows:
            self._bulk.update(table, columns.split(), rows)
