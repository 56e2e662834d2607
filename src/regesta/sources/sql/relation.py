"""The rows of a query or a table, in one snapshot, and the ways of asking for some of them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any
from unicodedata import normalize

from sqlalchemy import ColumnElement, Select, column, false, func, select, text

from regesta.errors import ConfigError, suggest
from regesta.sources.sql.statement import Statement
from regesta.sql.matching import Values, among, chunks
from regesta.sql.snapshot import Rows, Snapshot

_COLUMN_TEXT = 2  # the coercibility of a column of text; numbers and times have more
_ACCENT = re.compile("[\u0300-\u036f]")


class Relation:
    def __init__(self, snapshot: Snapshot, statement: Statement, values: Mapping[str, Any]) -> None:
        self._snapshot = snapshot
        self._what = statement.what
        self._whole = inner = statement.bound(values)
        nothing = select(text("*")).select_from(inner.columns().subquery("q"))
        self.columns = snapshot.fetch(nothing.where(false()), self._what).columns
        self._check_columns()
        # MariaDB ignores the order of an inner query, so it has to be stated outside.
        self.keeps_order = statement.is_ordered_by(self.columns)
        self._order = [text(statement.order)] if statement.order and self.keeps_order else []
        self._inner = inner.columns(*map(column, self.columns)).subquery("q")

    def named(self, name: str, setting: str) -> str:
        """A column, in whatever letter case the database gives it."""
        for each in (name, *self.columns):
            if each in self.columns and each.lower() == name.lower():
                return each
        raise ConfigError(
            f'{self._what} gives no column "{name}", which "{setting}" needs.'
            f"{suggest(name, self.columns)}"
        )

    def column(self, name: str) -> ColumnElement[Any]:
        return self._inner.c[name]

    def everything(self) -> Iterator[Rows]:
        return self._snapshot.stream(self._whole, self._what)

    def having(self, names: Sequence[str], wanted: Iterable[Values]) -> Rows:
        """The whole rows with these values, in the query's order. See `among`."""
        rows: list[Sequence[Any]] = []
        query = select(self._inner).order_by(*self._order)
        for chunk in chunks(wanted):
            rows += self._snapshot.fetch(query.where(self.among(names, chunk)), self._what).rows
        return Rows(self.columns, rows)

    def among(self, names: Sequence[str], wanted: Iterable[Values]) -> ColumnElement[bool]:
        return among([self.column(name) for name in names], wanted)

    def project(self, names: Sequence[str], *conditions: ColumnElement[bool]) -> Iterator[Rows]:
        return self._snapshot.stream(self._select(names).where(*conditions), self._what)

    def sample(self, name: str) -> Any:
        query = self._select([name]).where(self.column(name).is_not(None)).limit(1)
        return next((row[0] for row in self._snapshot.fetch(query, self._what).rows), None)

    def folding(self, name: str) -> Callable[[str], str]:
        """Takes from a column's text what its collation ignores, as MySQL's mostly do."""
        if self._snapshot.database.kind != "mysql":
            return str
        # An empty aggregate still has the column's collation, and lends it to the comparison.
        empty = select(func.max(self.column(name))).where(false()).scalar_subquery()
        pairs = (("a", "A"), ("e", "\u00e9"), ("a", "a "))
        tests = [func.coalesce(empty, one) == other for one, other in pairs]
        kind, *ignored = self._snapshot.fetch(
            select(func.coercibility(empty), *tests), self._what
        ).rows[0]
        return partial(_folded, *ignored) if kind <= _COLUMN_TEXT and any(ignored) else str

    def _select(self, names: Sequence[str]) -> Select[Any]:
        return select(*(self.column(name).label(f"c{n}") for n, name in enumerate(names)))

    def _check_columns(self) -> None:
        for name in self.columns:
            is_renamed_twin = name.partition(":")[0] in set(self.columns) - {name}  # by SQLite
            if self.columns.count(name) > 1 or is_renamed_twin:
                twice = name.partition(":")[0]
                raise ConfigError(f'{self._what} gives "{twice}" twice. Rename one with AS.')


def _folded(case: bool, accents: bool, padding: bool, text: str) -> str:
    if accents and not text.isascii():
        text = _ACCENT.sub("", normalize("NFD", text))
    return (text.casefold() if case else text).rstrip(" " if padding else "")
