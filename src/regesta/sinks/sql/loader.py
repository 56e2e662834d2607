"""Loading documents into a table: inserting and updating its rows, and their related rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct
from sqlalchemy import types

from regesta.errors import BadRecord, suggest
from regesta.model.document import Fields
from regesta.sinks.sql.table import DEFAULT, Row, RowKey, TargetTable
from regesta.sql.clock import as_timestamp
from regesta.sql.values import comparison_key

Shape = Mapping[str, "Shape"]  # the fields that a mapping makes, each with those of its objects


class PreparedRow(Struct):
    """A document as a row, with the related rows that its linked fields hold."""

    row: Row
    related: dict[str, list["PreparedRow"]]


class StoredRow(Struct):
    """A row after saving, and whether it is new or has changed."""

    row: Row  # as the database has it: the key, the primary key, and what was written
    is_new: bool = False
    is_changed: bool = False


class RelatedRows(Protocol):
    """Saves a field whose values are rows of another table, as `--link` asks."""

    parent_column: str

    def prepare(self, values: Any, shape: Shape) -> list[PreparedRow]: ...

    def save(
        self, parents_with_rows: Sequence[tuple[StoredRow, list[PreparedRow]]], now: datetime
    ) -> None:
        """Give each parent exactly these children, and mark it if that changed anything."""


class TableLoader:
    """Inserts and updates the rows of one table by their key, and timestamps those that change."""

    def __init__(
        self, target: TargetTable, key: Sequence[str], kind: str, warnings: set[str]
    ) -> None:
        self.target, self.key, self._kind, self._warnings = target, list(key), kind, warnings
        self.stamped: list[str] = []
        self.created: list[str] = []
        self.links: dict[str, RelatedRows] = {}

    def prepare(self, document: Fields, shape: Shape) -> PreparedRow:
        """Convert a document to a row. Raises `BadRecord`.

        A field of the mapping that the document lacks empties its column.
        """
        row, related = {}, {}
        for field, value in (dict.fromkeys(shape) | document).items():
            if link := self.links.get(field):
                related[field] = link.prepare(value, shape.get(field, {}))
            elif column := self.target.find(field):
                row[column] = self.target.converters[column](value)
            else:
                hint = suggest(field, self.target.converters) if shape else ""
                self._warnings.add(f'{self.target.name} has no column for "{field}".{hint}')
        if empty := [name for name in self.key if row.get(name) in (None, "")]:
            raise BadRecord(f'the key "{empty[0]}" has no value; --key can name other columns')
        return PreparedRow(self._with_defaults(row), related)

    def save(self, items: Sequence[PreparedRow], now: datetime) -> list[StoredRow]:
        """Save rows, and return a result for each. Of rows with the same key, the last counts."""
        names = [self.target.key_of(item.row, self.key) for item in items]
        latest = dict(zip(names, items, strict=True))
        rows = {name: item.row for name, item in latest.items()}
        columns = {name for row in rows.values() for name in row} | set(self.target.primary_key)
        columns |= {link.parent_column for link in self.links.values()}
        before = self._read(columns, rows)
        touched = self._write(rows, before, now)
        after = before | self._read(columns, {name: rows[name] for name in touched})
        if len(after) < len(rows):
            raise BadRecord("the database alters the row's key, so a second load would repeat it")
        # Only the database knows how it rounds and pads, so its own rows are compared.
        stored = {
            name: StoredRow(row, name not in before, name in before and row != before[name])
            for name, row in after.items()
        }
        for field, link in self.links.items():
            having = ((name, item) for name, item in latest.items() if field in item.related)
            if parents_with_rows := [(stored[name], item.related[field]) for name, item in having]:
                link.save(parents_with_rows, now)
        changed = [each.row for each in stored.values() if each.is_changed and not each.is_new]
        self.stamp(changed, self._identity, now)
        return [stored[name] for name in names]

    def stamp(self, rows: Sequence[Row], by: Sequence[str], now: datetime) -> None:
        if self.stamped:
            stamps = self._stamps(self.stamped, now)
            self.target.update(({name: row[name] for name in by}, stamps) for row in rows)

    @property
    def _identity(self) -> list[str]:
        return self.target.primary_key or self.key

    def _with_defaults(self, row: Row) -> Row:
        """Give empty columns their defaults. One that numbers or dates rows is left alone."""
        for name in (*self.stamped, *self.created):
            row.pop(name, None)
        for name in [name for name, value in row.items() if value is None]:
            if self.target.defaults.get(name) is not None:
                row[name] = DEFAULT
            elif name in self.target.defaults or name in self.target.primary_key:
                del row[name]
        return row

    def _read(self, columns: set[str], rows: Mapping[RowKey, Row]) -> dict[RowKey, Row]:
        found = self.target.select(sorted(columns), self.key, rows.values())
        for name, same in found.items():
            if len(same) > 1:
                cause = f"several rows of {self.target.name} have the record's key"
                raise BadRecord(cause, ", ".join(map(str, name)))
        return {name: same[0] for name, same in found.items()}

    def _write(
        self, rows: Mapping[RowKey, Row], before: Mapping[RowKey, Row], now: datetime
    ) -> list[RowKey]:
        """Insert and update rows. Return the keys of those that are new or may have changed."""
        stamps = self._stamps([*self.stamped, *self.created], now)
        new = [name for name in rows if name not in before]
        self.target.insert([rows[name] | stamps for name in new])
        changes = {
            name: ({column: old[column] for column in self._identity}, differences)
            for name, old in before.items()
            if (differences := _differences(rows[name], old))
        }
        self.target.update(changes.values())
        return [*new, *changes]

    def _stamps(self, columns: Sequence[str], now: datetime) -> Row:
        def stamp(name: str) -> Any:
            is_number = isinstance(self.target.reflected.c[name].type, types.Integer)
            return int(now.timestamp()) if is_number else as_timestamp(now, self._kind)

        return {name: stamp(name) for name in columns}


class ChildRows:
    """One-to-many: rows that have their parent's id in `column`. They are replaced as a set."""

    def __init__(self, rows: TableLoader, column: str, parent_column: str) -> None:
        self._rows, self._target = rows, rows.target
        self._column, self.parent_column = column, parent_column
        own_id = self._target.primary_key if len(self._target.primary_key) == 1 else []
        self._plain_columns = [
            name for name in self._target.converters if name not in (column, *own_id)
        ]

    def prepare(self, values: Any, shape: Shape) -> list[PreparedRow]:
        objects = _objects(values, self._plain_columns, self._target.name)
        return [self._rows.prepare(each, shape) for each in objects]

    def save(
        self, parents_with_rows: Sequence[tuple[StoredRow, list[PreparedRow]]], now: datetime
    ) -> None:
        columns = sorted(
            {name for _, items in parents_with_rows for item in items for name in item.row}
        )
        columns = [name for name in columns if name != self._column]
        owners = [{self._column: parent.row[self.parent_column]} for parent, _ in parents_with_rows]
        before = self._read(columns, owners)
        differing = [
            (parent, items, owner, old)
            for (parent, items), owner, old in zip(parents_with_rows, owners, before, strict=True)
            if old != self._content([item.row for item in items], columns)
        ]
        self._target.delete([self._column], [owner for _, _, owner, old in differing if old])
        self._target.insert([i.row | owner for _, items, owner, _ in differing for i in items])
        after = self._read(columns, [owner for _, _, owner, _ in differing])
        for (parent, _, _, old), new in zip(differing, after, strict=True):
            parent.is_changed |= old != new

    def _read(self, columns: Sequence[str], owners: Sequence[Row]) -> list[Counter[RowKey]]:
        found = self._target.select(columns, [self._column], owners)
        names = (self._target.key_of(owner, [self._column]) for owner in owners)
        return [self._content(found.get(name, []), columns) for name in names]

    def _content(self, rows: Sequence[Row], columns: Sequence[str]) -> Counter[RowKey]:
        return Counter(self._target.key_of(row, columns) for row in rows)


class LinkedRows:
    """Many-to-many: rows that the link table `table` pairs with parents. Only pairs are deleted."""

    def __init__(
        self,
        table: TargetTable,
        pair: Sequence[str],
        parent_column: str,
        members: TableLoader,
        member: str,
    ) -> None:
        self._table, self._pair = table, pair
        self._members, self._member_column = members, member
        self.parent_column = parent_column

    def prepare(self, values: Any, shape: Shape) -> list[PreparedRow]:
        objects = _objects(values, self._members.key, self._members.target.name)
        return [self._members.prepare(each, shape) for each in objects]

    def save(
        self, parents_with_rows: Sequence[tuple[StoredRow, list[PreparedRow]]], now: datetime
    ) -> None:
        parent_side, member_side = self._pair
        members = iter(
            self._members.save([item for _, items in parents_with_rows for item in items], now)
        )
        owners = [{parent_side: parent.row[self.parent_column]} for parent, _ in parents_with_rows]
        stored = self._table.select([member_side], [parent_side], owners)
        added: list[Row] = []
        removed: list[Row] = []
        for (parent, items), owner in zip(parents_with_rows, owners, strict=True):
            linked = [next(members) for _ in items]
            new = self._by_key([owner | {member_side: m.row[self._member_column]} for m in linked])
            old = self._by_key(stored.get(self._table.key_of(owner, [parent_side]), []))
            added += [pair for name, pair in new.items() if name not in old]
            removed += [pair for name, pair in old.items() if name not in new]
            parent.is_changed |= new.keys() != old.keys() or any(m.is_changed for m in linked)
        self._table.delete(self._pair, removed)
        self._table.insert(added)
        moved = [{self._member_column: pair[member_side]} for pair in added + removed]
        self._members.stamp(moved, [self._member_column], now)

    def _by_key(self, pairs: Sequence[Row]) -> dict[RowKey, Row]:
        return {self._table.key_of(pair, self._pair): pair for pair in pairs}


def _differences(new: Row, old: Row) -> Row:
    differing = ((name, value) for name, value in new.items() if value != old[name])
    return {
        name: value
        for name, value in differing
        if comparison_key([value]) != comparison_key([old[name]])
    }


def _objects(values: Any, plain_columns: Sequence[str], table: str) -> list[Row]:
    """Convert a field's values to rows.

    A plain value will do where there is only one column for it.
    """
    given = [v for v in (values if type(values) is list else [values]) if v not in (None, "")]
    if len(plain_columns) != 1 and any(type(value) is not dict for value in given):
        raise BadRecord(f"a row of {table} must be an object that names its columns")
    return [value if type(value) is dict else {plain_columns[0]: value} for value in given]
