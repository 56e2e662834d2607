"""The queries of a source, checked as far as can be done without the database."""

import re

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.sources.sql.settings import ChildSettings, Selection, listed
from regesta.sources.sql.statement import Statement
from regesta.sql.database import Database

_QUERY = re.compile(r"\b(select|with)\b.*\s", re.IGNORECASE | re.DOTALL)


class Plan(Struct):
    statement: Statement
    on: dict[str, str]
    stamps: list[str]  # columns that hold the time of a row's last change
    changes: list[Statement]  # each gives the keys, or a child's `on` columns, of changed rows
    children: dict[str, "Plan"]


def plan_for(selection: Selection, database: Database, names: set[str], path: str = "") -> Plan:
    of = f" of {path.rstrip('.')}" if path else ""
    sql = selection.query or f"SELECT * FROM {quoted(selection.table, database)}"
    changed = listed(selection.changed)
    return Plan(
        Statement(sql, database.kind, f"the query{of}", names),
        selection.on if isinstance(selection, ChildSettings) else {},
        [each for each in changed if not _QUERY.search(each)],
        key_queries(list(filter(_QUERY.search, changed)), database, f'"changed"{of}', names),
        {
            name: plan_for(child, database, names, f"{path}children.{name}.")
            for name, child in selection.children.items()
        },
    )


def key_queries(
    texts: list[str], database: Database, what: str, names: set[str]
) -> list[Statement]:
    return [Statement(sql, database.kind, what, {*names, "since"}) for sql in texts]


def quoted(table: str, database: Database) -> str:
    if not all(parts := table.split(".")):
        raise ConfigError(f'"{table}" is no name of a table.')
    preparer = database.engine.dialect.identifier_preparer
    names = (preparer.quote(part).replace("%%", "%") for part in parts)  # they are doubled again
    return ".".join(names)
