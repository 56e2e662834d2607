"""Reading a query's rows with their child rows, which are fetched once a batch, not once a row."""

import pickle
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, tzinfo
from functools import partial
from typing import Any
from unicodedata import normalize

from msgspec import Struct
from sqlalchemy import ColumnElement, Select, column, false, func, select, text

from regesta.errors import ConfigError, suggest
from regesta.model.document import Fields
from regesta.sources.sql.settings import QueryPlan
from regesta.sql.snapshot import Rows, Snapshot
from regesta.sql.statement import SelectStatement
from regesta.sql.values import Values, chunks, comparison_key, in_values, plain_rows

_COLUMN_TEXT = 2  # the coercibility of a column of text; numbers and times have more
_ACCENT = re.compile("[\u0300-\u036f]")


class QueryContext(Struct):
    """The snapshot and values that the queries of one harvest share."""

    snapshot: Snapshot
    values: Mapping[str, Any]
    zone: tzinfo
    cleanup: ExitStack


class QueryNode:
    """A query of the source, with its child queries."""

    def __init__(self, plan: QueryPlan, context: QueryContext) -> None:
        self.plan, self.context = plan, context
        self.relation = Relation(context.snapshot, plan.statement, context.values)
        self.stamps = [self.relation.find_column(name, "changed") for name in plan.stamps]
        self.children = {
            name: ChildNode(each, context, self) for name, each in plan.children.items()
        }
        for name in self.children.keys() & self.relation.columns:
            raise ConfigError(f'"{name}" is a column already. Give children.{name} another name.')

    @property
    def shape(self) -> list[Any]:
        return [self.relation.columns, [child.shape for child in self.children.values()]]

    def with_children(self, batch: Rows) -> list[Fields]:
        """Convert rows to JSON-like data, and add to each a list of rows for every child query."""
        parents = plain_rows(batch, self.context.zone)
        for name, child in self.children.items():
            child_rows = child.rows_for(column_values(batch, child.parent_columns))
            for parent, own_rows in zip(parents, child_rows, strict=True):
                parent[name] = own_rows
        return parents


class ChildNode(QueryNode):
    """A child query. A link is the values of the columns that join it to its parent."""

    def __init__(self, plan: QueryPlan, context: QueryContext, parent: QueryNode) -> None:
        super().__init__(plan, context)
        self.columns = [self.relation.find_column(name, "on") for name in plan.on]
        self.parent_columns = [parent.relation.find_column(name, "on") for name in plan.on.values()]
        self._cache: sqlite3.Connection | None = None
        self._normalisers = [self.relation.normaliser(name) for name in self.columns]
        self._is_mysql = context.snapshot.database.kind == "mysql"

    def rows_for(self, links: Sequence[Values]) -> list[list[Fields]]:
        """Return the child rows for each parent's link. A link with NULL has none."""
        names = [self.link_key(link) for link in links]
        wanted = {name: link for name, link in zip(names, links, strict=True) if None not in link}
        found = self._fetch(wanted) if self.relation.keeps_order else self._fetch_cached(wanted)
        child_rows = defaultdict(list)
        found_links = column_values(found, self.columns)
        for link, row in zip(found_links, self.with_children(found), strict=True):
            child_rows[self.link_key(link)].append(row)
        return [child_rows.get(name, []) for name in names]

    def link_key(self, link: Iterable[Any]) -> str:
        """Return a key that is equal for the links that the database takes as equal."""
        if self._is_mysql:  # it compares a TIMESTAMP with a DATETIME by their local times
            link = [it.replace(tzinfo=None) if type(it) is datetime else it for it in link]
        pairs = zip(self._normalisers, comparison_key(link), strict=True)
        return repr([text and normalise(text) for normalise, text in pairs])

    def _fetch(self, wanted: Mapping[str, Values]) -> Rows:
        rows: list[Sequence[Any]] = []
        for chunk in map(set, chunks(wanted)):
            found = self.relation.rows_with(self.columns, [wanted[name] for name in chunk])
            links = zip(column_values(found, self.columns), found.rows, strict=True)
            rows += [row for link, row in links if self.link_key(link) in chunk]
        return Rows(self.relation.columns, rows)

    def _fetch_cached(self, names: Iterable[str]) -> Rows:
        """Look rows up in a temporary copy of the whole result.

        This is for a query whose order would be lost inside another query.
        """
        if self._cache is None:
            self._cache = self.context.cleanup.enter_context(closing(sqlite3.connect("")))
            self._cache.execute("CREATE TABLE child (link, content)")
            for batch in self.relation.all_rows():
                links = map(self.link_key, column_values(batch, self.columns))
                rows = zip(links, map(pickle.dumps, batch.rows), strict=True)
                self._cache.executemany("INSERT INTO child VALUES (?, ?)", rows)
            self._cache.execute("CREATE INDEX by_link ON child (link)")
        query = "SELECT content FROM child WHERE link = ? ORDER BY rowid"
        found = (row for name in names for (row,) in self._cache.execute(query, (name,)))
        return Rows(self.relation.columns, list(map(pickle.loads, found)))


class Relation:
    """A query or table in one snapshot, with the ways to select some of its rows or columns."""

    def __init__(
        self, snapshot: Snapshot, statement: SelectStatement, values: Mapping[str, Any]
    ) -> None:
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

    def find_column(self, name: str, setting: str) -> str:
        """Return a column's name, in whatever letter case the database gives it."""
        for each in (name, *self.columns):
            if each in self.columns and each.lower() == name.lower():
                return each
        raise ConfigError(
            f'{self._what} gives no column "{name}", which "{setting}" needs.'
            f"{suggest(name, self.columns)}"
        )

    def column(self, name: str) -> ColumnElement[Any]:
        return self._inner.c[name]

    def all_rows(self) -> Iterator[Rows]:
        return self._snapshot.stream(self._whole, self._what)

    def rows_with(self, names: Sequence[str], wanted: Iterable[Values]) -> Rows:
        """Fetch the rows that have these values, in the query's order. See `in_values`."""
        rows: list[Sequence[Any]] = []
        query = select(self._inner).order_by(*self._order)
        for chunk in chunks(wanted):
            rows += self._snapshot.fetch(
                query.where(self.has_values(names, chunk)), self._what
            ).rows
        return Rows(self.columns, rows)

    def has_values(self, names: Sequence[str], wanted: Iterable[Values]) -> ColumnElement[bool]:
        return in_values([self.column(name) for name in names], wanted)

    def project(self, names: Sequence[str], *conditions: ColumnElement[bool]) -> Iterator[Rows]:
        """Stream the columns `names` of the rows that meet the conditions."""
        return self._snapshot.stream(self._select(names).where(*conditions), self._what)

    def sample(self, name: str) -> Any:
        query = self._select([name]).where(self.column(name).is_not(None)).limit(1)
        return next((row[0] for row in self._snapshot.fetch(query, self._what).rows), None)

    def normaliser(self, name: str) -> Callable[[str], str]:
        """Return a function that strips from text what the column's MySQL collation ignores."""
        if self._snapshot.database.kind != "mysql":
            return str
        # An empty aggregate still has the column's collation, and lends it to the comparison.
        empty = select(func.max(self.column(name))).where(false()).scalar_subquery()
        pairs = (("a", "A"), ("e", "\u00e9"), ("a", "a "))
        tests = [func.coalesce(empty, one) == other for one, other in pairs]
        kind, *ignored = self._snapshot.fetch(
            select(func.coercibility(empty), *tests), self._what
        ).rows[0]
        return partial(_normalise_text, *ignored) if kind <= _COLUMN_TEXT and any(ignored) else str

    def _select(self, names: Sequence[str]) -> Select[Any]:
        return select(*(self.column(name).label(f"c{n}") for n, name in enumerate(names)))

    def _check_columns(self) -> None:
        for name in self.columns:
            is_renamed_duplicate = name.partition(":")[0] in set(self.columns) - {name}  # by SQLite
            if self.columns.count(name) > 1 or is_renamed_duplicate:
                twice = name.partition(":")[0]
                raise ConfigError(f'{self._what} gives "{twice}" twice. Rename one with AS.')


def column_values(batch: Rows, names: Sequence[str]) -> list[Values]:
    """Return the values that each row has in the columns `names`."""
    columns = [[row[index] for row in batch.rows] for index in map(batch.columns.index, names)]
    return list(zip(*columns, strict=True))


def _normalise_text(case: bool, accents: bool, padding: bool, text: str) -> str:
    if accents and not text.isascii():
        text = _ACCENT.sub("", normalize("NFD", text))
    return (text.casefold() if case else text).rstrip(" " if padding else "")
