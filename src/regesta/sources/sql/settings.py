"""What a project file says about a database."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings


class Selection(Struct, kw_only=True):
    query: str = ""
    table: str = ""
    changed: str | list[str] = []
    children: dict[str, Any] = {}  # ChildSettings, once checked


class ChildSettings(Selection, kw_only=True):
    on: dict[str, str] = {}  # its columns, each with the parent's column that it equals


class SqlSettings(Selection, kw_only=True):
    sql: str
    key: str | list[str] = []
    values: dict[str, Any] = {}
    time_zone: str = "UTC"
    deleted: str | list[str] | bool = True
    repeated_keys: Literal["report", "last"] = "report"
    overlap_hours: Annotated[float, Meta(ge=0, le=100_000)] = 24
    full_every_days: Annotated[float, Meta(ge=0, le=100_000)] = 7


def listed(setting: str | list[str] | bool) -> list[str]:
    if isinstance(setting, bool):
        return []
    return [setting] if isinstance(setting, str) else setting


def read_sql_settings(table: Mapping[str, Any]) -> SqlSettings:
    settings = read_settings(table, SqlSettings)
    _check(settings)
    for name, value in settings.values.items():
        if name == "since":
            raise ConfigError('"since" is the time of the last run. Call that value otherwise.')
        if not isinstance(value, str | int | float | date | datetime):
            raise ConfigError(f'"values.{name}" must be text, a number or a date.')
    return settings


def _check(selection: Selection) -> None:
    if bool(selection.query.strip()) == bool(selection.table):
        raise ConfigError('give either query = "SELECT …" or table = "NAME".')
    selection.children = {name: _child(name, table) for name, table in selection.children.items()}


def _child(name: str, table: Any) -> ChildSettings:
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
