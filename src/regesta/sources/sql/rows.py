"""Rows with their child rows, which are asked for once a batch and never once a row."""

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


class Relation:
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
        return in_values([self.column(name) for name in names], wanted)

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
        return partial(_normalise_text, *ignored) if kind <= _COLUMN_TEXT and any(ignored) else str

    def _select(self, names: Sequence[str]) -> Select[Any]:
        return select(*(self.column(name).label(f"c{n}") for n, name in enumerate(names)))

    def _check_columns(self) -> None:
        for name in self.columns:
            is_renamed_twin = name.partition(":")[0] in set(self.columns) - {name}  # by SQLite
            if self.columns.count(name) > 1 or is_renamed_twin:
                twice = name.partition(":")[0]
                raise ConfigError(f'{self._what} gives "{twice}" twice. Rename one with AS.')


def _normalise_text(case: bool, accents: bool, padding: bool, text: str) -> str:
    if accents and not text.isascii():
        text = _ACCENT.sub("", normalize("NFD", text))
    return (text.casefold() if case else text).rstrip(" " if padding else "")


class QueryContext(Struct):
    """What the queries of one harvest share."""

    snapshot: Snapshot
    values: Mapping[str, Any]
    zone: tzinfo
    cleanup: ExitStack


class QueryNode:
    def __init__(self, plan: QueryPlan, reading: QueryContext) -> None:
        self.plan, self.reading = plan, reading
        self.relation = Relation(reading.snapshot, plan.statement, reading.values)
        self.stamps = [self.relation.named(name, "changed") for name in plan.stamps]
        self.children = {
            name: ChildNode(each, reading, self) for name, each in plan.children.items()
        }
        for name in self.children.keys() & self.relation.columns:
            raise ConfigError(f'"{name}" is a column already. Give children.{name} another name.')

    @property
    def shape(self) -> list[Any]:
        return [self.relation.columns, [child.shape for child in self.children.values()]]

    def complete(self, batch: Rows) -> list[Fields]:
        """The rows as data, each with a list for every kind of child."""
        parents = plain_rows(batch, self.reading.zone)
        for name, child in self.children.items():
            families = child.rows_for(column_values(batch, child.parent_columns))
            for parent, family in zip(parents, families, strict=True):
                parent[name] = family
        return parents


class ChildNode(QueryNode):
    def __init__(self, plan: QueryPlan, reading: QueryContext, parent: QueryNode) -> None:
        super().__init__(plan, reading)
        self.columns = [self.relation.named(name, "on") for name in plan.on]
        self.parent_columns = [parent.relation.named(name, "on") for name in plan.on.values()]
        self._cache: sqlite3.Connection | None = None
        self._foldings = [self.relation.folding(name) for name in self.columns]
        self._is_mysql = reading.snapshot.database.kind == "mysql"

    def rows_for(self, links: Sequence[Values]) -> list[list[Fields]]:
        """A list for each parent. NULL links to nothing."""
        names = [self.link_name(link) for link in links]
        wanted = {name: link for name, link in zip(names, links, strict=True) if None not in link}
        found = self._fetch(wanted) if self.relation.keeps_order else self._recall(wanted)
        families = defaultdict(list)
        for link, row in zip(column_values(found, self.columns), self.complete(found), strict=True):
            families[self.link_name(link)].append(row)
        return [families.get(name, []) for name in names]

    def link_name(self, link: Iterable[Any]) -> str:
        """Equal for links that the database takes as equal."""
        if self._is_mysql:  # it compares a TIMESTAMP with a DATETIME by their local times
            link = [it.replace(tzinfo=None) if type(it) is datetime else it for it in link]
        pairs = zip(self._foldings, comparison_key(link), strict=True)
        return repr([text and fold(text) for fold, text in pairs])

    def _fetch(self, wanted: Mapping[str, Values]) -> Rows:
        rows: list[Sequence[Any]] = []
        for chunk in map(set, chunks(wanted)):
            found = self.relation.having(self.columns, [wanted[name] for name in chunk])
            links = zip(column_values(found, self.columns), found.rows, strict=True)
            rows += [row for link, row in links if self.link_name(link) in chunk]
        return Rows(self.relation.columns, rows)

    def _recall(self, names: Iterable[str]) -> Rows:
        """A query whose order only it can give is read once, into a temporary file."""
        if self._cache is None:
            self._cache = self.reading.cleanup.enter_context(closing(sqlite3.connect("")))
            self._cache.execute("CREATE TABLE child (link, content)")
            for batch in self.relation.everything():
                links = map(self.link_name, column_values(batch, self.columns))
                rows = zip(links, map(pickle.dumps, batch.rows), strict=True)
                self._cache.executemany("INSERT INTO child VALUES (?, ?)", rows)
            self._cache.execute("CREATE INDEX by_link ON child (link)")
        query = "SELECT content FROM child WHERE link = ? ORDER BY rowid"
        found = (row for name in names for (row,) in self._cache.execute(query, (name,)))
        return Rows(self.relation.columns, list(map(pickle.loads, found)))


def column_values(batch: Rows, names: Sequence[str]) -> list[Values]:
    columns = [[row[index] for row in batch.rows] for index in map(batch.columns.index, names)]
    return list(zip(*columns, strict=True))
