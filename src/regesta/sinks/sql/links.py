"""Fields whose values are rows of their own: of a child table, or tied on by a link table."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from regesta.errors import BadRecord
from regesta.sinks.sql.loader import Item, Loader, Shape, Stored
from regesta.sinks.sql.target import Name, Row, Target


def _objects(values: Any, plain_columns: Sequence[str], table: str) -> list[Row]:
    """A plain value will do where there is only one column for it."""
    given = [v for v in (values if type(values) is list else [values]) if v not in (None, "")]
    if len(plain_columns) != 1 and any(type(value) is not dict for value in given):
        raise BadRecord(f"a row of {table} must be an object that names its columns")
    return [value if type(value) is dict else {plain_columns[0]: value} for value in given]


class ChildRows:
    """Rows that belong to one parent, whose id is in their `column`. They are replaced as a set."""

    def __init__(self, rows: Loader, column: str, parent_column: str) -> None:
        self._rows, self._target = rows, rows.target
        self._column, self.parent_column = column, parent_column
        own_id = self._target.primary_key if len(self._target.primary_key) == 1 else []
        self._plain_columns = [name for name in self._target.cells if name not in (column, *own_id)]

    def prepare(self, values: Any, shape: Shape) -> list[Item]:
        objects = _objects(values, self._plain_columns, self._target.name)
        return [self._rows.prepare(each, shape) for each in objects]

    def save(self, families: Sequence[tuple[Stored, list[Item]]], now: datetime) -> None:
        columns = sorted({name for _, items in families for item in items for name in item.row})
        columns = [name for name in columns if name != self._column]
        owners = [{self._column: parent.row[self.parent_column]} for parent, _ in families]
        before = self._read(columns, owners)
        differing = [
            (parent, items, owner, old)
            for (parent, items), owner, old in zip(families, owners, before, strict=True)
            if old != self._content([item.row for item in items], columns)
        ]
        self._target.delete([self._column], [owner for _, _, owner, old in differing if old])
        self._target.insert([i.row | owner for _, items, owner, _ in differing for i in items])
        after = self._read(columns, [owner for _, _, owner, _ in differing])
        for (parent, _, _, old), new in zip(differing, after, strict=True):
            parent.is_changed |= old != new

    def _read(self, columns: Sequence[str], owners: Sequence[Row]) -> list[Counter[Name]]:
        found = self._target.select(columns, [self._column], owners)
        names = (self._target.name_of(owner, [self._column]) for owner in owners)
        return [self._content(found.get(name, []), columns) for name in names]

    def _content(self, rows: Sequence[Row], columns: Sequence[str]) -> Counter[Name]:
        return Counter(self._target.name_of(row, columns) for row in rows)


class LinkedRows:
    """Rows that stand alone, each paired with its parent in `table`. Only pairs are deleted."""

    def __init__(
        self, table: Target, pair: Sequence[str], parent_column: str, members: Loader, member: str
    ) -> None:
        self._table, self._pair = table, pair
        self._members, self._member_column = members, member
        self.parent_column = parent_column

    def prepare(self, values: Any, shape: Shape) -> list[Item]:
        objects = _objects(values, self._members.key, self._members.target.name)
        return [self._members.prepare(each, shape) for each in objects]

    def save(self, families: Sequence[tuple[Stored, list[Item]]], now: datetime) -> None:
        parent_side, member_side = self._pair
        members = iter(self._members.save([item for _, items in families for item in items], now))
        owners = [{parent_side: parent.row[self.parent_column]} for parent, _ in families]
        stored = self._table.select([member_side], [parent_side], owners)
        added: list[Row] = []
        removed: list[Row] = []
        for (parent, items), owner in zip(families, owners, strict=True):
            family = [next(members) for _ in items]
            new = self._by_name([owner | {member_side: m.row[self._member_column]} for m in family])
            old = self._by_name(stored.get(self._table.name_of(owner, [parent_side]), []))
            added += [pair for name, pair in new.items() if name not in old]
            removed += [pair for name, pair in old.items() if name not in new]
            parent.is_changed |= new.keys() != old.keys() or any(m.is_changed for m in family)
        self._table.delete(self._pair, removed)
        self._table.insert(added)
        moved = [{self._member_column: pair[member_side]} for pair in added + removed]
        self._members.stamp(moved, [self._member_column], now)

    def _by_name(self, pairs: Sequence[Row]) -> dict[Name, Row]:
        return {self._table.name_of(pair, self._pair): pair for pair in pairs}
