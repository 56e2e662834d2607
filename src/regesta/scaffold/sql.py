"""Finding sources in a database: its tables of records, each with its related rows."""

import json
import re
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from regesta.errors import ConfigError, InputError, suggest
from regesta.inspect.humanize import abridged
from regesta.inspect.names import slugify, unique_name
from regesta.model.harvest import Page
from regesta.scaffold.source import FoundSource
from regesta.sources.sql.source import SqlSource
from regesta.sql.database import SECRET_OPTION, Database
from regesta.sql.snapshot import Snapshot, snapshot

_SAMPLE_SIZE = 10_000
_TITLE = re.compile(r"tit(le|el|re)|caption|heading|headline", re.I)
_NAME = re.compile(r"name|label|term|word|tit(le|el|re)", re.I)
_CHANGE_TIME = re.compile(r"updat|modif|chang|edited|ge(ä|ae)ndert|gewijzigd", re.I)
_PRIVATE = re.compile(r"passw|pwd|secret|token|salt|e_?mail|session", re.I)
_HOUSEKEEPING = re.compile(r"migration|alembic|session|cache|(^|_)(logs?|audit|history)($|_)", re.I)


def find_tables(address: str) -> list[FoundSource]:
    """Describe each table of records as a source.

    `URL#a,b` names the tables. Otherwise those with a title column are taken, or else the one with
    the most columns.
    """
    url, *named = re.split(r"#(?=[^#@/]+$)", address)
    database = Database(url, Path.cwd())
    with snapshot(database) as view, database.translating_errors("looking at the tables"):
        described = sql.MetaData()
        described.reflect(view.connection, resolve_fks=False)
        tables = dict(sorted(described.tables.items()))
        roots = _named_tables(named[0], tables) if named else _record_tables(view, tables)
        others = [table for table in tables.values() if table not in roots]
        found_sources = [_as_source(view, root, others) for root in roots]
    used = {name for found in found_sources for name in found.settings.get("children", ())}
    if left_out := [table.name for table in others if table.name not in used]:
        found_sources[0].notes.append(
            f"Not read: {abridged(left_out, 8)}. To choose, end the URL in #TABLE."
        )
    return found_sources


def _named_tables(names: str, tables: dict[str, sql.Table]) -> list[sql.Table]:
    for name in names.split(","):
        if name not in tables:
            raise ConfigError(f'the database has no table "{name}".{suggest(name, tables)}')
    return [tables[name] for name in names.split(",")]


def _record_tables(view: Snapshot, tables: dict[str, sql.Table]) -> list[sql.Table]:
    filled = [
        table
        for table in tables.values()
        if not _HOUSEKEEPING.search(table.name) and _count_rows(view, table)
    ]
    if not filled:
        raise InputError(f"{view.database.address} has no table with rows to index.")
    if titled := [t for t in filled if _key_columns(t) and any(map(_TITLE.search, t.c.keys()))]:
        return titled
    return [max(filled, key=lambda t: (bool(_key_columns(t)), not _is_private(t), len(t.columns)))]


def _as_source(view: Snapshot, root: sql.Table, others: list[sql.Table]) -> FoundSource:
    if not (key := _key_columns(root)):
        raise InputError(
            f"{root.name} has no primary key. Write its source by hand, with key = [COLUMNS]."
        )
    name, database = slugify(root.name), view.database
    settings: dict[str, Any] = {"table": root.name, "key": key[0] if len(key) == 1 else key}
    change_times = [c.name for c in root.columns if _CHANGE_TIME.search(c.name) and _holds_times(c)]
    settings |= {"changed": change_times[0]} if change_times else {}
    settings |= {"children": children} if (children := _children(root, others, database)) else {}
    settings = json.loads(json.dumps(settings))  # reflected names are no plain strings
    source = SqlSource({"sql": database.url.render_as_string(False), **settings}, Path())
    pages = (event for event in source.harvest({}) if isinstance(event, Page))
    sample = list(islice((piece for page in pages for piece in page.pieces), _SAMPLE_SIZE))
    url, variables = _without_secrets(database)
    size = _count_rows(view, root)
    found = FoundSource(
        name, {"sql": url, **settings}, "sql", size, lambda: sample, size > _SAMPLE_SIZE
    )
    if not change_times:
        found.notes.append("No column tells when a row changed, so each run reads every row.")
    if binary := [c.name for c in root.columns if _is_binary(c)]:
        cure = "If one holds text, add the step from_base64"
        found.notes.append(f"Binary columns come as Base64: {abridged(binary, 8)}. {cure}.")
    if variables:
        found.notes.append(f"Put the address's secrets in the environment: {', '.join(variables)}.")
    return found


def _children(root: sql.Table, others: list[sql.Table], database: Database) -> dict[str, Any]:
    """Return a source's `children`: the rows that refer to a record, and the names it refers to."""
    children: dict[str, Any] = {}
    for table in others:
        if _HOUSEKEEPING.search(table.name):
            continue
        found = [_name_query(table, on, database) for on in _references(root, table)]
        for on in [] if _is_private(table) else _references(table, root):
            child = {"table": table.name, "on": {own: its for its, own in on.items()}}
            grandchildren = {
                unique_name(other.name, table.c.keys()): named
                for other in others
                for link in _references(table, other)
                if (named := _name_query(other, link, database))
            }
            found.append(child | ({"children": grandchildren} if grandchildren else {}))
        for child in filter(None, found):
            children[unique_name(table.name, {*root.c.keys(), *children})] = child
    return children


def _references(table: sql.Table, other: sql.Table) -> list[dict[str, str]]:
    """Return the references from `table` to `other`, each as `table`'s columns by `other`'s.

    They are the declared foreign keys or, if there is none, columns named like `item_id`.
    """
    declared = [
        {each.target_fullname.rpartition(".")[2]: each.parent.name for each in key.elements}
        for key in table.foreign_key_constraints
        if key.elements[0].target_fullname.rpartition(".")[0] == other.name
    ]
    if declared or table is other or "id" not in other.c:
        return sorted((on for on in declared if set(on) <= set(other.c.keys())), key=str)
    return [
        {"id": c.name} for c in table.columns if not c.foreign_keys and _names_table(c.name, other)
    ]


def _names_table(column: str, table: sql.Table) -> bool:
    """Return whether a column names a table, as parent_item_id does "items" and user_id "zuser"."""
    noun = re.fullmatch(r"(?:\w+_)?([a-z]+)_id", column, re.I)
    return bool(noun and re.fullmatch(rf"(\w+_|[a-z])?{noun[1]}s?", table.name, re.I))


def _name_query(table: sql.Table, on: dict[str, str], database: Database) -> dict[str, Any]:
    """Return a child query for only a table's names, since the rest of a row may be private."""
    names = [c.name for c in table.columns if _NAME.search(c.name) and not _PRIVATE.search(c.name)]
    quote = database.engine.dialect.identifier_preparer.quote
    columns = ", ".join(map(quote, dict.fromkeys([*on, *names])))
    return {"query": f"SELECT {columns} FROM {quote(table.name)}", "on": on} if names else {}


def _key_columns(table: sql.Table) -> list[str]:
    return [column.name for column in table.primary_key] or ["id"] * ("id" in table.c)


def _is_private(table: sql.Table) -> bool:
    return any(map(_PRIVATE.search, table.c.keys()))


def _holds_times(column: sql.Column[Any]) -> bool:
    return isinstance(column.type, sql.DateTime | sql.Date)


def _is_binary(column: sql.Column[Any]) -> bool:
    return bool(re.search("blob|binary|bytea", type(column.type).__name__, re.I))


def _count_rows(view: Snapshot, table: sql.Table) -> int:
    return int(view.fetch(sql.select(sql.func.count()).select_from(table)).rows[0][0])


def _without_secrets(database: Database) -> tuple[str, list[str]]:
    """Return the database's URL with variables for its secrets, and the variables' names."""
    url, prefix = database.url, slugify(database.name).upper() or "DATABASE"
    prefix = f"DB_{prefix}" if prefix[0].isdigit() else prefix
    secret = {
        key: f"{prefix}_{slugify(key).upper()}" for key in url.query if SECRET_OPTION.search(key)
    }
    shown = url.difference_update_query(secret).set(drivername=database.scheme)
    text = shown.render_as_string().replace(":***@", f":${{{prefix}_PASSWORD}}@")
    for key, variable in secret.items():
        text += f"{'&' if '?' in text else '?'}{key}=${{{variable}}}"
    return text, [f"{prefix}_PASSWORD"] * (url.password is not None) + list(secret.values())
