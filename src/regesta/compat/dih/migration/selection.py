"""An entity as a native selection: its query, its ties to its parent, and its columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from regesta.compat.dih.entities import Reader
from regesta.compat.dih.lookups import cache_key
from regesta.compat.dih.migration.queries import (
    NoEqual,
    Queries,
    Tie,
    among,
    selecting,
    untied,
)
from regesta.compat.dih.values import Value
from regesta.compat.dih.variables import Name

_SAMPLE_ROWS = 1_000


class Selection(Struct):
    reader: Reader
    name: str  # under which its rows stand in their parent's
    query: str
    on: dict[str, str]
    samples: dict[str, Value]  # a value of each of its own columns, which shows the type
    children: list["Selection"]
    outer: "Selection | None" = None  # natively a child, in which the outer row is looked up

    def table(self) -> dict[str, Any]:
        below = [*([self.outer] if self.outer else []), *self.children]
        table = {"query": self.query, "on": self.on, "children": {c.name: c.table() for c in below}}
        return {key: value for key, value in table.items() if value}


@contextmanager
def blaming(reader: Reader) -> Iterator[None]:
    try:
        yield
    except NoEqual as reason:
        raise reader.entity.origin.error(
            f'the entity "{reader.entity.name}" cannot be migrated: {reason}.'
            " `regesta run` runs the file as it is."
        ) from None


def roots(top: Reader, queries: Queries) -> Iterator[Selection]:
    """One for each entity whose rows are documents."""
    with blaming(top):
        query = queries.whole(top, top.tokens("query"))
    if top.entity.is_root:
        yield _selection(top, query, [], queries)
        return
    for reader in top.children:
        with blaming(reader):
            if not reader.entity.is_root or top.rules.transformers:
                raise NoEqual("an outer entity has transformers, or another one within it")
            narrowed, link = among(reader.tokens("query"), top.entity.name, query)
            selected, (tie,) = selecting(narrowed, [link])
            root = _selection(reader, queries.whole(reader, selected), [tie], queries)
        on, root.on = {tie.name.column: tie.column}, {}
        root.outer = Selection(
            top, _free(top, root.samples), query, on, _samples(top, query, queries), []
        )
        yield root


def _selection(reader: Reader, query: str, ties: list[Tie], queries: Queries) -> Selection:
    if reader.rules.has_python:
        with blaming(reader):
            raise NoEqual("a transformer in Python must be rewritten as steps, by hand")
    samples = _samples(reader, query, queries)
    own = {column: value for column, value in samples.items() if not _is_added(column, ties)}
    children = [_child(each, reader, own, queries) for each in reader.children]
    on = {tie.column: tie.name.column for tie in ties}
    return Selection(reader, reader.entity.name, query, on, own, children)


def _child(
    reader: Reader, parent: Reader, columns: dict[str, Value], queries: Queries
) -> Selection:
    with blaming(reader):
        tokens, key = reader.tokens("query"), cache_key(reader.entity)
        if key and isinstance(key[1], Name):
            ties = [Tie(key[0], key[1])]
        else:
            tokens, ties = untied(tokens, parent.entity.name)
        for name in (tie.name for tie in ties):
            is_raw = name.column in columns and name.column not in parent.rules.written_columns
            if name.entity != parent.entity.name or not is_raw:
                raise NoEqual(f"${{{name.full}}} is not a column of its parent's query")
        if reader.session is not parent.session:
            raise NoEqual("it has another data source than its parent")
        child = _selection(reader, queries.whole(reader, tokens), ties, queries)
    child.name = _free(reader, columns)
    return child


def _is_added(column: str, ties: list[Tie]) -> bool:
    return column.endswith("_link") and any(column == tie.column for tie in ties)


def _free(reader: Reader, columns: dict[str, Value]) -> str:
    name = reader.entity.name
    return f"{name}_rows" if name in columns else name


def _samples(reader: Reader, query: str, queries: Queries) -> dict[str, Value]:
    result = queries.fetch(reader, query, _SAMPLE_ROWS)
    reader.note_columns(result.columns)
    samples: dict[str, Value] = dict.fromkeys(result.columns)
    for row in reader.session.rows(result):
        samples |= {column: value for column, value in row.items() if value is not None}
    return samples
