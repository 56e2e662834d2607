"""The settings and queries of an SQL source, checked as far as possible before connecting."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings
from regesta.sql.database import Database
from regesta.sql.statement import SelectStatement

_QUERY = re.compile(r"\b(select|with)\b.*\s", re.IGNORECASE | re.DOTALL)


class QuerySettings(Struct, kw_only=True):
    """The settings that a source and each of its children have."""

    query: str = ""
    table: str = ""
    changed: str | list[str] = []
    children: dict[str, Any] = {}  # ChildSettings, once checked


class ChildSettings(QuerySettings, kw_only=True):
    """The settings of a child query, whose rows are nested in their parent's."""

    on: dict[str, str] = {}  # its columns, each with the parent's column that it equals


class SqlSettings(QuerySettings, kw_only=True):
    """The settings of an SQL source in the project file."""

    sql: str
    key: str | list[str] = []
    values: dict[str, Any] = {}
    time_zone: str = "UTC"
    deleted: str | list[str] | bool = True
    repeated_keys: Literal["report", "last"] = "report"
    overlap_hours: Annotated[float, Meta(ge=0, le=100_000)] = 24
    full_every_days: Annotated[float, Meta(ge=0, le=100_000)] = 7


class QueryPlan(Struct):
    """The parsed queries of a source or of one child."""

    statement: SelectStatement
    on: dict[str, str]
    stamps: list[str]  # columns that hold the time of a row's last change
    changes: list[SelectStatement]  # for the keys, or a child's `on` columns, of changed rows
    children: dict[str, "QueryPlan"]


def read_sql_settings(table: Mapping[str, Any]) -> SqlSettings:
    settings = read_settings(table, SqlSettings)
    _check(settings)
    for name, value in settings.values.items():
        if name == "since":
            raise ConfigError('"since" is the time of the last run. Call that value otherwise.')
        if not isinstance(value, str | int | float | date | datetime):
            raise ConfigError(f'"values.{name}" must be text, a number or a date.')
    return settings


def plan_for(
    selection: QuerySettings, database: Database, names: set[str], path: str = ""
) -> QueryPlan:
    of = f" of {path.rstrip('.')}" if path else ""
    sql = selection.query or f"SELECT * FROM {_quoted_table(selection.table, database)}"
    changed = as_list(selection.changed)
    return QueryPlan(
        SelectStatement(sql, database.kind, f"the query{of}", names),
        selection.on if isinstance(selection, ChildSettings) else {},
        [each for each in changed if not _QUERY.search(each)],
        key_queries(list(filter(_QUERY.search, changed)), database, f'"changed"{of}', names),
        {
            name: plan_for(child, database, names, f"{path}children.{name}.")
            for name, child in selection.children.items()
        },
    )


def as_list(setting: str | list[str] | bool) -> list[str]:
    if isinstance(setting, bool):
        return []
    return [setting] if isinstance(setting, str) else setting


def key_queries(
    texts: list[str], database: Database, what: str, names: set[str]
) -> list[SelectStatement]:
    """Parse the queries of "changed" or "deleted", which may use :since."""
    return [SelectStatement(sql, database.kind, what, {*names, "since"}) for sql in texts]


def _check(selection: QuerySettings) -> None:
    if bool(selection.query.strip()) == bool(selection.table):
        raise ConfigError('give either query = "SELECT …" or table = "NAME".')
    selection.children = {
        name: _read_child(name, table) for name, table in selection.children.items()
    }


def _read_child(name: str, table: Any) -> ChildSettings:
    try:
        if not isinstance(table, dict):
            raise ConfigError('it must be a table, with "query" and "on".')
        child = read_settings(table, ChildSettings)
        if not child.on:
            raise ConfigError('say how its rows belong to their parent: on = { item_id = "id" }.')
        _check(child)
    except ConfigError as error:
        raise ConfigError(f"children.{name}: {error}") from None
    return child


def _quoted_table(table: str, database: Database) -> str:
    if not all(parts := table.split(".")):
        raise ConfigError(f'"{table}" is no name of a table.')
    preparer = database.engine.dialect.identifier_preparer
    names = (preparer.quote(part).replace("%%", "%") for part in parts)  # they are doubled again
    return ".".join(names)
