"""Translating the entities' queries into the settings of a native SQL source.

The DataImportHandler runs a sub-entity's query once for each parent row, with values pasted in. A
native query selects the rows of all parents, and has bound values.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from regesta.compat.dih.entities import EntityReader
from regesta.compat.dih.lookups import JoinCondition, cache_key, join_conditions
from regesta.compat.dih.queries import PLACEHOLDER, QueryTemplate, QueryToken, keyword_positions
from regesta.compat.dih.rules import DELETE_ID
from regesta.compat.dih.variables import NOW, EvaluatorCall, VariableName, VariableScope
from regesta.mapping.java.values import Value, as_text
from regesta.sql.snapshot import Rows
from regesta.sql.statement import SelectStatement as NativeStatement

_CLEAN = "dih.request.clean"

_SAMPLE_ROWS = 1_000


class NotMigratable(Exception):
    """A native project has nothing that does the same. The message says what."""


class JoinColumn(Struct):
    """A column of a query, and the column of the parent's row that it must equal."""

    column: str
    name: VariableName


class EntitySelection(Struct):
    """An entity as part of a native source: its query, its join to its parent, and its columns."""

    reader: EntityReader
    name: str  # the key under which its rows stand in the parent's row
    query: str
    on: dict[str, str]
    samples: dict[str, Value]  # one value for each column, to show its type
    children: list["EntitySelection"]
    outer: "EntitySelection | None" = None  # the outer entity, which becomes a child

    def table(self) -> dict[str, Any]:
        below = [*([self.outer] if self.outer else []), *self.children]
        table = {"query": self.query, "on": self.on, "children": {c.name: c.table() for c in below}}
        return {key: value for key, value in table.items() if value}


class QueryTranslator:
    """Translates queries into native ones. `values` collects the parameters that they use."""

    def __init__(self, scope: VariableScope) -> None:
        self._scope = scope
        self.values: dict[str, str] = {}

    def for_full_import(self, reader: EntityReader, tokens: list[QueryToken]) -> str:
        """Translate a query as a first full import runs it."""
        if tokens[0].word not in ("select", "with", "values", "table", "("):
            raise NotMigratable("its query is no SELECT")
        return self._text(reader, _without_clean_condition(tokens), self._scope, binds_time=False)

    def for_changes(self, reader: EntityReader, tokens: list[QueryToken]) -> str:
        """Translate a query as a partial import runs it, with :since for the last index time."""
        scope = VariableScope({**self._scope.values, _CLEAN: "false"}, self._scope.functions)
        return self._text(reader, tokens, scope, binds_time=True)

    def fetch(self, reader: EntityReader, query: str, limit: int) -> Rows:
        """Fetch the first rows of a translated query."""
        session, values = reader.session, self.values | {"since": "1970-01-01 00:00:00"}
        some = f"{_select_from(['*'], query)} limit {limit}"
        native = NativeStatement(some, session.quoting.kind, reader.what("query"), set(values))
        return session.fetch(native.bound(values), native.what)

    def _text(
        self,
        reader: EntityReader,
        tokens: Sequence[QueryToken],
        scope: VariableScope,
        binds_time: bool,
    ) -> str:
        bound = [self._bound(token, binds_time) for token in tokens]
        return QueryTemplate(bound, reader.session.quoting).fill(scope)

    def _bound(self, token: QueryToken, binds_time: bool) -> QueryToken:
        for name in (name for each in token.variables for name in each.names()):
            is_time = name.full.endswith(".last_index_time")
            is_whole = token.text == f"'{PLACEHOLDER}'" and _is_bare(token)
            if is_time and binds_time and is_whole:
                return QueryToken(":since", token.space, token.depth)
            if name.full.startswith("dih.request.") and name.full != _CLEAN and is_whole:
                if (word := name.full.removeprefix("dih.request.")).isidentifier():
                    self.values[word] = as_text(name.value(self._scope))
                    return QueryToken(f":{word}", token.space, token.depth)
            elif (is_time and binds_time) or name.full in (NOW, "dih.index_start_time"):
                raise NotMigratable("a query formats a time, or uses the time of the import")
            elif name.full not in self._scope.values and not name.full.startswith("dih.request."):
                raise NotMigratable(f"${{{name.full}}} cannot be turned into a join")
        return token


def root_selections(top: EntityReader, queries: QueryTranslator) -> Iterator[EntitySelection]:
    """Yield a selection for each entity whose rows are documents."""
    with errors_about(top):
        query = queries.for_full_import(top, top.tokens("query"))
    if top.entity.is_root:
        yield _select(top, query, [], queries)
        return
    for reader in top.children:
        with errors_about(reader):
            if not reader.entity.is_root or top.rules.transformers:
                raise NotMigratable("an outer entity has transformers, or another one within it")
            narrowed, condition = _join_to_query(reader.tokens("query"), top.entity.name, query)
            selected, (join,) = _select_join_columns(narrowed, [condition])
            root = _select(reader, queries.for_full_import(reader, selected), [join], queries)
        on, root.on = {join.name.column: join.column}, {}
        root.outer = EntitySelection(
            top, _unused_name(top, root.samples), query, on, _samples(top, query, queries), []
        )
        yield root


def change_settings(
    root: EntitySelection, key: list[str], queries: QueryTranslator
) -> dict[str, Any]:
    """Translate the delta queries into `changed` and `deleted`, if the file has any.

    Raises `NotMigratable`, or `InputError` if a query does not give the columns of the key.
    """
    reader = root.reader
    changed = _changed_queries(reader, queries)
    if "last_index_time" in reader.entity.get("query"):
        changed.append(queries.for_changes(reader, reader.tokens("query")))
    if not changed:
        return {}
    if root.outer:
        raise NotMigratable("its rows depend on an outer entity")
    changed = [_select_from(key, query) for query in changed]
    deleted = [
        _select_from(key, query) for query in _own_queries(reader, "deletedPkQuery", queries)
    ]
    if DELETE_ID in root.samples:
        column = f"`{DELETE_ID}`" if reader.session.quoting.kind == "mysql" else f'"{DELETE_ID}"'
        deleted.append(f"{_select_from([column], root.query)} where {column} is not null")
    with reader.session.savepoint():
        for query in (*changed, *deleted):
            queries.fetch(reader, query, 0)
    return {"changed": changed, "deleted": deleted or False}


@contextmanager
def errors_about(reader: EntityReader) -> Iterator[None]:
    """Turn `NotMigratable` into an error that names the entity and its line."""
    try:
        yield
    except NotMigratable as reason:
        raise reader.entity.origin.error(
            f'the entity "{reader.entity.name}" cannot be migrated: {reason}.'
            " `regesta run` runs the file as it is."
        ) from None


def _select(
    reader: EntityReader, query: str, joins: list[JoinColumn], queries: QueryTranslator
) -> EntitySelection:
    if reader.rules.has_python:
        with errors_about(reader):
            raise NotMigratable("a transformer in Python must be rewritten as steps, by hand")
    samples = _samples(reader, query, queries)
    own = {column: value for column, value in samples.items() if not _is_added(column, joins)}
    children = [_select_child(each, reader, own, queries) for each in reader.children]
    on = {join.column: join.name.column for join in joins}
    return EntitySelection(reader, reader.entity.name, query, on, own, children)


def _select_child(
    reader: EntityReader, parent: EntityReader, columns: dict[str, Value], queries: QueryTranslator
) -> EntitySelection:
    with errors_about(reader):
        tokens, key = reader.tokens("query"), cache_key(reader.entity)
        if key and isinstance(key[1], VariableName):
            joins = [JoinColumn(key[0], key[1])]
        else:
            tokens, joins = _without_joins(tokens, parent.entity.name)
        for name in (join.name for join in joins):
            is_raw = name.column in columns and name.column not in parent.rules.written_columns
            if name.entity != parent.entity.name or not is_raw:
                raise NotMigratable(f"${{{name.full}}} is not a column of its parent's query")
        if reader.session is not parent.session:
            raise NotMigratable("it has another data source than its parent")
        child = _select(reader, queries.for_full_import(reader, tokens), joins, queries)
    child.name = _unused_name(reader, columns)
    return child


def _is_added(column: str, joins: list[JoinColumn]) -> bool:
    return column.endswith("_link") and any(column == join.column for join in joins)


def _unused_name(reader: EntityReader, columns: dict[str, Value]) -> str:
    name = reader.entity.name
    return f"{name}_rows" if name in columns else name


def _samples(reader: EntityReader, query: str, queries: QueryTranslator) -> dict[str, Value]:
    result = queries.fetch(reader, query, _SAMPLE_ROWS)
    reader.add_columns(result.columns)
    samples: dict[str, Value] = dict.fromkeys(result.columns)
    for row in reader.session.rows(result):
        samples |= {column: value for column, value in row.items() if value is not None}
    return samples


def _changed_queries(reader: EntityReader, queries: QueryTranslator) -> list[str]:
    """Return queries for the entity's changed rows, also those changed through a sub-entity."""
    found = _own_queries(reader, "deltaQuery", queries)
    for child in reader.children:
        if tokens := child.tokens("parentDeltaQuery"):
            for rows in (
                *_changed_queries(child, queries),
                *_own_queries(child, "deletedPkQuery", queries),
            ):
                found.append(
                    queries.for_changes(child, _join_to_query(tokens, child.entity.name, rows)[0])
                )
    return found


def _own_queries(reader: EntityReader, attribute: str, queries: QueryTranslator) -> list[str]:
    tokens = reader.tokens(attribute)
    return [queries.for_changes(reader, tokens)] if tokens else []


def _without_joins(
    tokens: list[QueryToken], entity: str
) -> tuple[list[QueryToken], list[JoinColumn]]:
    """Remove a query's conditions on the rows of `entity`, and select their columns instead."""
    found = _require_joins(tokens, entity)
    for condition in reversed(found):
        tokens = _without_condition(tokens, condition.span)
    return _select_join_columns(tokens, found)


def _join_to_query(
    tokens: list[QueryToken], entity: str, rows: str
) -> tuple[list[QueryToken], JoinCondition]:
    """Widen a query's condition on one row of `entity` to all the rows of the query `rows`."""
    condition, *others = _require_joins(tokens, entity)
    if others:
        raise NotMigratable(f'a query is tied to "{entity}" by several columns')
    test = QueryToken(
        f"{condition.column} in ({_select_from([_join_column(condition).name.column], rows)})"
    )
    return [*tokens[: condition.span.start], test, *tokens[condition.span.stop :]], condition


def _select_join_columns(
    tokens: list[QueryToken], found: Sequence[JoinCondition]
) -> tuple[list[QueryToken], list[JoinColumn]]:
    added = [
        QueryToken(f", {condition.column} as {_join_column(condition).column}", "")
        for condition in found
    ]
    start = keyword_positions(tokens, "from")[0]
    return [*tokens[:start], *added, *tokens[start:]], list(map(_join_column, found))


def _select_from(columns: Sequence[str], query: str) -> str:
    return f"select {', '.join(columns)} from ({query}) found"


def _first_variable(token: QueryToken) -> VariableName:
    return next(token.variables[0].names())


def _require_joins(tokens: list[QueryToken], entity: str) -> list[JoinCondition]:
    if not (found := join_conditions(tokens, {entity})):
        raise NotMigratable(
            f'a query must be tied to "{entity}" by tests such as item_id = ${{{entity}.id}},'
            " with no GROUP BY, LIMIT, OR or unusual function. A view can hold those"
        )
    return found


def _join_column(condition: JoinCondition) -> JoinColumn:
    if condition.placeholder.text not in (PLACEHOLDER, f"'{PLACEHOLDER}'") or not _is_bare(
        condition.placeholder
    ):
        raise NotMigratable(f"{condition.column} is compared with more than a parent's column")
    name = _first_variable(condition.placeholder)
    return JoinColumn(re.sub(r"\W", "_", name.full).lower() + "_link", name)


def _is_bare(token: QueryToken) -> bool:
    variable = token.variables[0]
    return not isinstance(variable, EvaluatorCall) or variable.function == "escapeSql"


def _without_condition(tokens: list[QueryToken], span: slice) -> list[QueryToken]:
    """Remove a condition with the "and" after it, or else with the word before it."""
    if span.stop < len(tokens) and tokens[span.stop].word == "and":
        return [*tokens[: span.start], *tokens[span.stop + 1 :]]
    return [*tokens[: span.start - 1], *tokens[span.stop :]]


def _without_clean_condition(tokens: list[QueryToken]) -> list[QueryToken]:
    """Remove WHERE '${…clean}' != 'false' OR …, which lets every row pass in a full import."""
    for start in keyword_positions(tokens, "where"):
        test = tokens[start + 1 : start + 5]
        words = [token.word.replace("<>", "!=") for token in test]
        if (
            words == [f"'{PLACEHOLDER}'", "!=", "'false'", "or"]
            and _first_variable(test[0]).full == _CLEAN
        ):
            ends = keyword_positions(tokens, "group", "having", "order", "limit", "union")
            return [
                *tokens[:start],
                *tokens[next((it for it in ends if it > start), len(tokens)) :],
            ]
    return tokens
