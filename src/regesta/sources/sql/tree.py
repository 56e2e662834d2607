"""Rows with their child rows, which are asked for once a batch and never once a row."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, tzinfo
from typing import Any

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.model.document import Fields
from regesta.sources.sql.plan import Plan
from regesta.sources.sql.relation import Relation
from regesta.sql.matching import Values, alike, chunks
from regesta.sql.snapshot import Rows, Snapshot
from regesta.sql.values import plain_rows


class Reading(Struct):
    """What the queries of one harvest share."""

    snapshot: Snapshot
    values: Mapping[str, Any]
    zone: tzinfo
    cleanup: ExitStack


class Node:
    def __init__(self, plan: Plan, reading: Reading) -> None:
        self.plan, self.reading = plan, reading
        self.relation = Relation(reading.snapshot, plan.statement, reading.values)
        self.stamps = [self.relation.named(name, "changed") for name in plan.stamps]
        self.children = {name: Child(each, reading, self) for name, each in plan.children.items()}
        for name in self.children.keys() & self.relation.columns:
            raise ConfigError(f'"{name}" is a column already. Give children.{name} another name.')

    @property
    def shape(self) -> list[Any]:
        return [self.relation.columns, [child.shape for child in self.children.values()]]

    def complete(self, batch: Rows) -> list[Fields]:
        """The rows as data, each with a list for every kind of child."""
        parents = plain_rows(batch, self.reading.zone)
        for name, child in self.children.items():
            families = child.rows_for(picked(batch, child.parent_columns))
            for parent, family in zip(parents, families, strict=True):
                parent[name] = family
        return parents


class Child(Node):
    def __init__(self, plan: Plan, reading: Reading, parent: Node) -> None:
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
        for link, row in zip(picked(found, self.columns), self.complete(found), strict=True):
            families[self.link_name(link)].append(row)
        return [families.get(name, []) for name in names]

    def link_name(self, link: Iterable[Any]) -> str:
        """Equal for links that the database takes as equal."""
        if self._is_mysql:  # it compares a TIMESTAMP with a DATETIME by their local times
            link = [it.replace(tzinfo=None) if type(it) is datetime else it for it in link]
        pairs = zip(self._foldings, alike(link), strict=True)
        return repr([text and fold(text) for fold, text in pairs])

    def _fetch(self, wanted: Mapping[str, Values]) -> Rows:
        rows: list[Sequence[Any]] = []
        for chunk in map(set, chunks(wanted)):
            found = self.relation.having(self.columns, [wanted[name] for name in chunk])
            links = zip(picked(found, self.columns), found.rows, strict=True)
            rows += [row for link, row in links if self.link_name(link) in chunk]
        return Rows(self.relation.columns, rows)

    def _recall(self, names: Iterable[str]) -> Rows:
        """A query whose order only it can give is read once, into a temporary file."""
        if self._cache is None:
            self._cache = self.reading.cleanup.enter_context(closing(sqlite3.connect("")))
            self._cache.execute("CREATE TABLE child (link, content)")
            for batch in self.relation.everything():
                links = map(self.link_name, picked(batch, self.columns))
                rows = zip(links, map(pickle.dumps, batch.rows), strict=True)
                self._cache.executemany("INSERT INTO child VALUES (?, ?)", rows)
            self._cache.execute("CREATE INDEX by_link ON child (link)")
        query = "SELECT content FROM child WHERE link = ? ORDER BY rowid"
        found = (row for name in names for (row,) in self._cache.execute(query, (name,)))
        return Rows(self.relation.columns, list(map(pickle.loads, found)))


def picked(batch: Rows, names: Sequence[str]) -> list[Values]:
    columns = [[row[index] for row in batch.rows] for index in map(batch.columns.index, names)]
    return list(zip(*columns, strict=True))
