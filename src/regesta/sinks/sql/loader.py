"""Bringing a table's rows level with documents: inserting, updating and stamping them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct
from sqlalchemy import types

from regesta.errors import BadRecord, suggest
from regesta.model.document import Fields
from regesta.sinks.sql.target import DEFAULT, Name, Row, Target
from regesta.sql.clock import as_stamp
from regesta.sql.matching import alike

Shape = Mapping[str, "Shape"]  # the fields that a mapping makes, each with those of its objects


class Item(Struct):
    """A document as a row, with the rows that its linked fields hold."""

    row: Row
    related: dict[str, list["Item"]]


class Stored(Struct):
    row: Row  # as the database has it: the key, the primary key, and what was written
    is_new: bool = False
    is_changed: bool = False


class Link(Protocol):
    parent_column: str

    def prepare(self, values: Any, shape: Shape) -> list[Item]: ...

    def save(self, families: Sequence[tuple[Stored, list[Item]]], now: datetime) -> None:
        """Give each parent exactly these children, and mark it if that changed anything."""


class Loader:
    def __init__(self, target: Target, key: Sequence[str], kind: str, warnings: set[str]) -> None:
        self.target, self.key, self._kind, self._warnings = target, list(key), kind, warnings
        self.stamped: list[str] = []
        self.created: list[str] = []
        self.links: dict[str, Link] = {}

    def prepare(self, document: Fields, shape: Shape) -> Item:
        """A field of the mapping that a document lacks empties its column. Raises `BadRecord`."""
        row, related = {}, {}
        for field, value in (dict.fromkeys(shape) | document).items():
            if link := self.links.get(field):
                related[field] = link.prepare(value, shape.get(field, {}))
            elif column := self.target.find(field):
                row[column] = self.target.cells[column](value)
            else:
                hint = suggest(field, self.target.cells) if shape else ""
                self._warnings.add(f'{self.target.name} has no column for "{field}".{hint}')
        if empty := [name for name in self.key if row.get(name) in (None, "")]:
            raise BadRecord(f'the key "{empty[0]}" has no value; --key can name other columns')
        return Item(self._with_defaults(row), related)

    def save(self, items: Sequence[Item], now: datetime) -> list[Stored]:
        """One for each item. Of items with one key, the last counts."""
        names = [self.target.name_of(item.row, self.key) for item in items]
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
            name: Stored(row, name not in before, name in before and row != before[name])
            for name, row in after.items()
        }
        for field, link in self.links.items():
            having = ((name, item) for name, item in latest.items() if field in item.related)
            if families := [(stored[name], item.related[field]) for name, item in having]:
                link.save(families, now)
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
        """An empty column takes its default. One that numbers or dates rows is left alone."""
        for name in (*self.stamped, *self.created):
            row.pop(name, None)
        for name in [name for name, value in row.items() if value is None]:
            if self.target.defaults.get(name) is not None:
                row[name] = DEFAULT
            elif name in self.target.defaults or name in self.target.primary_key:
                del row[name]
        return row

    def _read(self, columns: set[str], rows: Mapping[Name, Row]) -> dict[Name, Row]:
        found = self.target.select(sorted(columns), self.key, rows.values())
        for name, same in found.items():
            if len(same) > 1:
                cause = f"several rows of {self.target.name} have the record's key"
                raise BadRecord(cause, ", ".join(map(str, name)))
        return {name: same[0] for name, same in found.items()}

    def _write(
        self, rows: Mapping[Name, Row], before: Mapping[Name, Row], now: datetime
    ) -> list[Name]:
        """Gives the names of the rows that it has inserted, or may have changed."""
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
            is_number = isinstance(self.target.described.c[name].type, types.Integer)
            return int(now.timestamp()) if is_number else as_stamp(now, self._kind)

        return {name: stamp(name) for name in columns}


def _differences(new: Row, old: Row) -> Row:
    differing = ((name, value) for name, value in new.items() if value != old[name])
    return {name: value for name, value in differing if alike([value]) != alike([old[name]])}
