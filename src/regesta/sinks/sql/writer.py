"""The writer of `regesta load`, which saves each batch of documents in one transaction."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import tzinfo

from msgspec import Struct
from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from regesta.errors import BadRecord, ConfigError, OutputError
from regesta.model.document import Document, from_json, to_json
from regesta.model.sink import Refusal
from regesta.sinks.sql.loader import (
    ChildRows,
    LinkedRows,
    PreparedRow,
    RelatedRows,
    Shape,
    TableLoader,
)
from regesta.sinks.sql.table import TargetTable
from regesta.sql.clock import read_clock
from regesta.sql.database import Database

_SESSION_SETTINGS = {
    # Otherwise MySQL may cut a value to fit its column, and only warn.
    "mysql": (
        "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
    ),
    "sqlite": ("PRAGMA foreign_keys = ON",),
}
# Faults of one row that drivers do not class as such: MySQL's by number, and two SQLSTATEs.
_MYSQL_ROW_ERRORS = {1118, 1264, 1265, 1267, 1270, 1292, 1364, 1366, 1416, 1644, 3140, 3819, 4025}
_ROW_SQLSTATES = {"P0001", "54000"}


class TableLayout(Struct, frozen=True):
    """Where documents go in the database, as the options of `regesta load` say."""

    table: str
    key: Sequence[str]
    stamp: str | None
    created: str | None
    links: Mapping[str, str]  # field: "TABLE:PARENT_COLUMN" or "TABLE:PARENT_COLUMN:CHILD_COLUMN"
    zone: tzinfo
    shape: Shape  # empty where records pass through unmapped


class SqlWriter:
    """Writes documents to tables. It gives each its key as `id`, and counts the unchanged rows."""

    encode = staticmethod(to_json)
    needs_ids = False

    def __init__(self, database: Database, layout: TableLayout) -> None:
        self._database, self._shape = database, layout.shape
        self.unchanged = 0
        self.warnings: set[str] = set()
        with (
            ExitStack() as stack,
            database.translating_errors(f"looking at {layout.table}", OutputError),
        ):
            self._connection = stack.enter_context(database.connect())
            for statement in _SESSION_SETTINGS.get(database.kind, ()):
                self._connection.exec_driver_sql(statement)
            self._loader = _LoaderBuilder(
                self._connection, database.kind, layout, self.warnings
            ).loader()
            self._connection.commit()
            self._cleanup = stack.pop_all()

    def schema(self) -> None:
        return None

    def write(self, documents: Sequence[Document]) -> list[Refusal]:
        items, refusals = [], []
        for index, document in enumerate(documents):
            try:
                items.append((index, self._prepare(document)))
            except BadRecord as bad:
                refusals.append(Refusal(index, bad.cause, bad.detail))
        with self._database.translating_errors(
            f"writing to {self._loader.target.name}", OutputError
        ):
            return refusals + list(self._save(items)) if items else refusals

    def commit(self) -> None:
        """Do nothing: each batch has been committed already."""

    def close(self) -> None:
        self._cleanup.close()

    def _prepare(self, document: Document) -> PreparedRow:
        if document.deleted:
            raise BadRecord("the record is a deletion, and load deletes no rows")
        item = self._loader.prepare(from_json(document.body), self._shape)
        document.id = ", ".join(map(str, self._loader.target.key_of(item.row, self._loader.key)))
        return item

    def _save(self, items: Sequence[tuple[int, PreparedRow]]) -> Iterator[Refusal]:
        """Save a batch. One that is refused is halved until the rows at fault are found."""
        try:
            return self._transact([item for _, item in items])
        except BadRecord as bad:
            cause, detail = bad.cause, bad.detail
        except (DBAPIError, OverflowError) as error:
            if not _is_row_error(error):
                raise
            cause, detail = "the database refused the row", self._database.error_message(error)
        if len(items) == 1:
            yield Refusal(items[0][0], cause, detail)
        else:
            yield from self._save(items[: len(items) // 2])
            yield from self._save(items[len(items) // 2 :])

    def _transact(self, items: Sequence[PreparedRow]) -> None:
        connection, kind = self._connection, self._database.kind
        with connection.begin():
            if kind == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            stored = self._loader.save(items, read_clock(connection, kind))
        altered = {id(each) for each in stored if each.is_new or each.is_changed}
        self.unchanged += len(stored) - len(altered)


class _LoaderBuilder:
    """Builds the loader for a layout, and finds every mistake in it before anything is written."""

    def __init__(
        self, connection: Connection, kind: str, layout: TableLayout, warnings: set[str]
    ) -> None:
        self._connection, self._kind = connection, kind
        self._layout, self._warnings = layout, warnings

    def loader(self) -> TableLoader:
        layout = self._layout
        target = self._target(layout.table)
        key = [target.column(name, "--key") for name in layout.key] or target.primary_key
        made = set(map(target.find, layout.shape))
        if not key or (made and not made.issuperset(key)):
            lack = f'the mapping does not make the key, "{", ".join(key)}"'
            raise ConfigError(
                f"{lack if key else f'{target.name} has no primary key'}."
                " Name the columns that tell a record from all others with --key."
            )
        loader = TableLoader(target, key, self._kind, self._warnings)
        loader.stamped = [target.column(layout.stamp, "--stamp")] if layout.stamp else []
        loader.created = [target.column(layout.created, "--created")] if layout.created else []
        loader.links = {field: self._link(field, to, loader) for field, to in layout.links.items()}
        return loader

    def _target(self, name: str) -> TargetTable:
        layout = self._layout
        return TargetTable(self._connection, name, self._kind, layout.zone, bool(layout.shape))

    def _link(self, field: str, written: str, parents: TableLoader) -> RelatedRows:
        if not re.fullmatch(r"[^:]+(:[^:]+){1,2}", written):
            raise ConfigError(
                "write --link FIELD=TABLE:PARENT_COLUMN for child rows, or"
                " --link FIELD=TABLE:PARENT_COLUMN:CHILD_COLUMN for a table of pairs."
            )
        if self._layout.shape and field not in self._layout.shape:
            raise ConfigError(f'--link: the mapping makes no field "{field}".')
        name, *columns = written.split(":")
        table = self._target(name)
        pair = [table.column(column, "--link") for column in columns]
        parent_column = _foreign_key(table, pair[0])[1] or _only_key(parents.target)
        if len(pair) == 1:
            return ChildRows(
                TableLoader(table, [], self._kind, self._warnings), pair[0], parent_column
            )
        members = self._members(_foreign_key(table, pair[1])[0], parents)
        return LinkedRows(table, pair, parent_column, members, _only_key(members.target))

    def _members(self, table: str, parents: TableLoader) -> TableLoader:
        """Return the loader for linked rows.

        Without a foreign key, they are in the parents' table.
        """
        if table in ("", parents.target.name, parents.target.reflected.fullname):
            return parents
        target = self._target(table)
        place = (target.reflected.name, target.reflected.schema)
        indexes = inspect(self._connection).get_indexes(*place, include_auto_indexes=True)
        unique = (list(filter(None, each["column_names"])) for each in indexes if each["unique"])
        keys = sorted(key for key in unique if key and key != target.primary_key)
        return TableLoader(
            target, keys[0] if keys else target.primary_key, self._kind, self._warnings
        )


def _foreign_key(table: TargetTable, column: str) -> tuple[str, str]:
    """Return the table and column that a column's foreign key names."""
    names = sorted(key.target_fullname for key in table.reflected.c[column].foreign_keys)
    other, _, name = (names[0] if names else "").rpartition(".")
    return other, name


def _only_key(table: TargetTable) -> str:
    if len(table.primary_key) != 1:
        raise ConfigError(f"--link needs {table.name} to have a primary key of one column.")
    return table.primary_key[0]


def _is_row_error(error: Exception) -> bool:
    if not isinstance(error, DBAPIError) or isinstance(error, IntegrityError | DataError):
        return True
    number = error.orig.args[0] if error.orig and error.orig.args else None
    return number in _MYSQL_ROW_ERRORS or getattr(error.orig, "sqlstate", None) in _ROW_SQLSTATES
