"""The delta queries as a native source's `changed` and `deleted`."""

from typing import Any

from regesta.compat.dih.entities import Reader
from regesta.compat.dih.migration.queries import NoEqual, Queries, among, project
from regesta.compat.dih.migration.selection import Selection
from regesta.compat.dih.rules import DELETE_ID


def change_settings(root: Selection, key: list[str], queries: Queries) -> dict[str, Any]:
    """Empty if the file cannot tell what has changed.

    Raises `NoEqual`, or `InputError` if a query does not give the columns of the key.
    """
    reader = root.reader
    changed = _changed(reader, queries)
    if "last_index_time" in reader.entity.get("query"):
        changed.append(queries.since(reader, reader.tokens("query")))
    if not changed:
        return {}
    if root.outer:
        raise NoEqual("its rows depend on an outer entity")
    changed = [project(key, query) for query in changed]
    deleted = [project(key, query) for query in _own(reader, "deletedPkQuery", queries)]
    if DELETE_ID in root.samples:
        column = f"`{DELETE_ID}`" if reader.session.quoting.kind == "mysql" else f'"{DELETE_ID}"'
        deleted.append(f"{project([column], root.query)} where {column} is not null")
    with reader.session.trying():
        for query in (*changed, *deleted):
            queries.fetch(reader, query, 0)
    return {"changed": changed, "deleted": deleted or False}


def _changed(reader: Reader, queries: Queries) -> list[str]:
    """Queries for the entity's changed rows, also those changed by way of a sub-entity."""
    found = _own(reader, "deltaQuery", queries)
    for child in reader.children:
        if tokens := child.tokens("parentDeltaQuery"):
            for rows in (*_changed(child, queries), *_own(child, "deletedPkQuery", queries)):
                found.append(queries.since(child, among(tokens, child.entity.name, rows)[0]))
    return found


def _own(reader: Reader, attribute: str, queries: Queries) -> list[str]:
    tokens = reader.tokens(attribute)
    return [queries.since(reader, tokens)] if tokens else []
