"""Where documents go in a database, as the user says and as its keys show."""

import re
from collections.abc import Mapping, Sequence
from datetime import tzinfo

from msgspec import Struct
from sqlalchemy import Connection, inspect

from regesta.errors import ConfigError
from regesta.sinks.sql.links import ChildRows, LinkedRows
from regesta.sinks.sql.loader import Link, Loader, Shape
from regesta.sinks.sql.target import Target


class Layout(Struct, frozen=True):
    table: str
    key: Sequence[str]
    stamp: str | None
    created: str | None
    links: Mapping[str, str]  # field: "TABLE:PARENT_COLUMN" or "TABLE:PARENT_COLUMN:CHILD_COLUMN"
    zone: tzinfo
    shape: Shape  # empty where records pass through unmapped


class Survey:
    """Looks at the tables, and finds every mistake in the layout before anything is written."""

    def __init__(
        self, connection: Connection, kind: str, layout: Layout, warnings: set[str]
    ) -> None:
        self._connection, self._kind = connection, kind
        self._layout, self._warnings = layout, warnings

    def loader(self) -> Loader:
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
        loader = Loader(target, key, self._kind, self._warnings)
        loader.stamped = [target.column(layout.stamp, "--stamp")] if layout.stamp else []
        loader.created = [target.column(layout.created, "--created")] if layout.created else []
        loader.links = {field: self._link(field, to, loader) for field, to in layout.links.items()}
        return loader

    def _target(self, name: str) -> Target:
        layout = self._layout
        return Target(self._connection, name, self._kind, layout.zone, bool(layout.shape))

    def _link(self, field: str, written: str, parents: Loader) -> Link:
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
        parent_column = _referred(table, pair[0])[1] or _only_key(parents.target)
        if len(pair) == 1:
            return ChildRows(Loader(table, [], self._kind, self._warnings), pair[0], parent_column)
        members = self._members(_referred(table, pair[1])[0], parents)
        return LinkedRows(table, pair, parent_column, members, _only_key(members.target))

    def _members(self, table: str, parents: Loader) -> Loader:
        """Without a foreign key to say otherwise, they are rows of the parents' own table."""
        if table in ("", parents.target.name, parents.target.described.fullname):
            return parents
        target = self._target(table)
        place = (target.described.name, target.described.schema)
        indexes = inspect(self._connection).get_indexes(*place, include_auto_indexes=True)
        unique = (list(filter(None, each["column_names"])) for each in indexes if each["unique"])
        keys = sorted(key for key in unique if key and key != target.primary_key)
        return Loader(target, keys[0] if keys else target.primary_key, self._kind, self._warnings)


def _referred(table: Target, column: str) -> tuple[str, str]:
    """The table and column that a foreign key names."""
    names = sorted(key.target_fullname for key in table.described.c[column].foreign_keys)
    other, _, name = (names[0] if names else "").rpartition(".")
    return other, name


def _only_key(table: Target) -> str:
    if len(table.primary_key) != 1:
        raise ConfigError(f"--link needs {table.name} to have a primary key of one column.")
    return table.primary_key[0]
