"""One data source during one import."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Executable

from regesta.compat.dih.jdbc import DataSource
from regesta.compat.dih.request import Aborted, Progress
from regesta.compat.dih.tokens import Quoting
from regesta.compat.dih.values import PLAIN, Row, from_python
from regesta.errors import InputError
from regesta.sql.snapshot import Rows, Snapshot


class Session:
    def __init__(self, source: DataSource, snapshot: Snapshot, progress: Progress) -> None:
        self._source, self._snapshot, self._progress = source, snapshot, progress
        self.database, self.clock = source.database, snapshot.clock
        self.most_rows = source.most_rows
        self.quoting = Quoting(source.database.kind, self._has_escapes())

    def stream(self, query: str, what: str) -> Iterator[Rows]:
        self._begin()
        left = self.most_rows
        for batch in self._snapshot.stream(query, what):
            if self._progress.must_stop:
                raise Aborted
            if left is not None:
                batch.rows, left = batch.rows[:left], max(0, left - len(batch.rows))
            yield batch

    def fetch(self, query: str | Executable, what: str) -> Rows:
        self._begin()
        return self._snapshot.fetch(query, what)

    @contextmanager
    def trying(self) -> Iterator[None]:
        """After a query that fails in here, others can follow, even in PostgreSQL."""
        if self.quoting.kind != "postgresql":
            yield
            return
        self._command("SAVEPOINT attempt")
        try:
            yield
        except InputError:
            self._command("ROLLBACK TO attempt")
            raise
        self._command("RELEASE attempt")

    def rows(self, result: Rows) -> list[Row]:
        """Of two columns with one name, the first counts."""
        if not result.rows:
            return []
        columns: dict[str, Iterable[Any]] = {}
        for name, values in zip(result.columns, zip(*result.rows, strict=True), strict=True):
            columns.setdefault(name, self._converted(values))
        names = tuple(columns)
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(names, row, strict=False)) for row in rows]

    def _converted(self, values: tuple[Any, ...]) -> Iterable[Any]:
        kinds = set(map(type, values))
        if bool in kinds and not self._source.has_booleans:
            return [value if value is None else int(value) for value in values]
        return values if kinds <= PLAIN else map(from_python, values)

    def _begin(self) -> None:
        if self._progress.must_stop:
            raise Aborted
        self._progress.queries += 1

    def _command(self, command: str) -> None:
        with self.database.blaming(command):
            self._snapshot.connection.exec_driver_sql(command).close()

    def _has_escapes(self) -> bool:
        if self.database.kind == "mysql":
            mode = self._snapshot.fetch("SELECT @@sql_mode").rows[0][0]
            return "NO_BACKSLASH_ESCAPES" not in mode
        if self.database.kind == "postgresql":
            return bool(self._snapshot.fetch("SHOW standard_conforming_strings").rows[0][0] != "on")
        return False
