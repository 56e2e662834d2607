"""The writer for `regesta load`: a batch to a transaction."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from regesta.errors import BadRecord, OutputError
from regesta.model.document import Document, from_json, to_json
from regesta.model.sink import Refusal
from regesta.sinks.sql.layout import Layout, Survey
from regesta.sinks.sql.loader import Item
from regesta.sql.clock import read_clock
from regesta.sql.database import Database

_SETTINGS = {
    # Otherwise MySQL may cut a value to fit its column, and only warn.
    "mysql": (
        "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
    ),
    "sqlite": ("PRAGMA foreign_keys = ON",),
}
# Faults of one row that drivers do not class as such: MySQL's by number, and two SQLSTATEs.
_ROW_FAULTS = {1118, 1264, 1265, 1267, 1270, 1292, 1364, 1366, 1416, 1644, 3140, 3819, 4025}
_ROW_STATES = {"P0001", "54000"}


class SqlWriter:
    """It gives each document its key as `id`, and counts the rows that were as they should be."""

    encode = staticmethod(to_json)
    needs_ids = False

    def __init__(self, database: Database, layout: Layout) -> None:
        self._database, self._shape = database, layout.shape
        self.unchanged = 0
        self.warnings: set[str] = set()
        with ExitStack() as stack, database.blaming(f"looking at {layout.table}", OutputError):
            self._connection = stack.enter_context(database.connect())
            for statement in _SETTINGS.get(database.kind, ()):
                self._connection.exec_driver_sql(statement)
            self._loader = Survey(self._connection, database.kind, layout, self.warnings).loader()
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
        with self._database.blaming(f"writing to {self._loader.target.name}", OutputError):
            return refusals + list(self._save(items)) if items else refusals

    def commit(self) -> None:
        """Each batch has been committed already."""

    def close(self) -> None:
        self._cleanup.close()

    def _prepare(self, document: Document) -> Item:
        if document.deleted:
            raise BadRecord("the record is a deletion, and load deletes no rows")
        item = self._loader.prepare(from_json(document.body), self._shape)
        document.id = ", ".join(map(str, self._loader.target.name_of(item.row, self._loader.key)))
        return item

    def _save(self, items: Sequence[tuple[int, Item]]) -> Iterator[Refusal]:
        """A batch that is refused is halved until the rows at fault stand alone."""
        try:
            return self._transact([item for _, item in items])
        except BadRecord as bad:
            cause, detail = bad.cause, bad.detail
        except (DBAPIError, OverflowError) as error:
            if not _is_row_fault(error):
                raise
            cause, detail = "the database refused the row", self._database.words(error)
        if len(items) == 1:
            yield Refusal(items[0][0], cause, detail)
        else:
            yield from self._save(items[: len(items) // 2])
            yield from self._save(items[len(items) // 2 :])

    def _transact(self, items: Sequence[Item]) -> None:
        connection, kind = self._connection, self._database.kind
        with connection.begin():
            if kind == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            stored = self._loader.save(items, read_clock(connection, kind))
        altered = {id(each) for each in stored if each.is_new or each.is_changed}
        self.unchanged += len(stored) - len(altered)


def _is_row_fault(error: Exception) -> bool:
    if not isinstance(error, DBAPIError) or isinstance(error, IntegrityError | DataError):
        return True
    number = error.orig.args[0] if error.orig and error.orig.args else None
    return number in _ROW_FAULTS or getattr(error.orig, "sqlstate", None) in _ROW_STATES
