"""Lookups: fetching a sub-entity's rows for many parent rows, with as few queries as is safe.

Queries that differ only in a key are batched into one where that is sure to give the same rows. The
database itself says which key each row belongs to, by its own rules of comparison, and how the rows
rank. A key whose rows have no certain order is looked up with the query as it was written.
"""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import Any, Protocol, Self

from msgspec import Struct

from regesta.compat.dih.config import EntityConfig
from regesta.compat.dih.queries import (
    NUMBER,
    PLACEHOLDER,
    QuerySession,
    QueryTemplate,
    QueryToken,
    keyword_positions,
)
from regesta.compat.dih.variables import Variable, VariableScope, parse_variable
from regesta.errors import InputError
from regesta.mapping.java.values import Row, as_text
from regesta.sql.lexer import Quoting
from regesta.sql.snapshot import Rows

KEYS_PER_QUERY = 250

# These words make a query look at several rows at once, or give different results each time.
_UNSAFE = re.compile(
    r"distinct\w*|group|having|limit|top|offset|fetch|union|intersect|except|minus|over|window"
    r"|into|for|rownum|connect|sample|tablesample|sql_\w+|@|;"
)
_WEAK_OPERATORS = ("or", "xor", "|", "between", "case")  # may bind less tightly than "and"
_CALLABLE = re.compile(
    r"\W+|select|from|join|on|using|where|and|or|not|in|exists|when|then|else|as|cast|convert"
    r"|char|varchar|decimal|concat|concat_ws|coalesce|ifnull|nullif|if|lower|upper|[lr]?trim"
    r"|substr|substring|left|right|replace|length|round|abs|year|date|date_format|to_char"
)
_IDENTIFIER = r"(?:[^\W\d][\w$]*|`[^`]+`|\"[^\"]+\")"
_COLUMN = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})*")
_ORDER = re.compile(rf"({_COLUMN.pattern})(?: asc| desc)?(?: nulls \w+)?", re.IGNORECASE)
_ADDED_COLUMNS = 3  # the first key that matches a row, the last one, and the row's rank


class Lookup(Protocol):
    """A way to fetch an entity's rows."""

    def rows(self, scopes: Sequence[VariableScope]) -> list[list[Row]]:
        """Return a list of rows for each scope. The caller may change them."""


class JoinCondition(Struct):
    """A condition of the form column = variable, which every row of a query meets."""

    span: slice  # its place among the query's tokens
    column: str
    placeholder: QueryToken


class _BatchedQuery:
    """A query with one join condition, rewritten to fetch the rows of many keys at once."""

    def __init__(
        self, tokens: list[QueryToken], condition: JoinCondition, quoting: Quoting
    ) -> None:
        start, span = keyword_positions(tokens, "from")[0], condition.span
        self._column = condition.column
        self._key = QueryTemplate([QueryToken("="), condition.placeholder], quoting)
        self._pieces = [
            QueryTemplate(piece, quoting)
            for piece in (tokens[:start], tokens[start : span.start], tokens[span.stop :])
        ]
        self._rank = _rank_expression(tokens)

    @classmethod
    def of(
        cls, tokens: list[QueryToken], entities: Collection[str], quoting: Quoting
    ) -> Self | None:
        found = join_conditions(tokens, entities)
        return cls(tokens, found[0], quoting) if found and len(found) == 1 else None

    def key(self, scope: VariableScope) -> str:
        """Return the scope's key as an SQL literal."""
        return self._key.fill(scope).lstrip("= ")

    def query(self, keys: Sequence[str], scope: VariableScope) -> str | None:
        """Return the SQL for these keys.

        Return None if numbers are mixed with text, which a database compares in another way.
        """
        if not (all(map(NUMBER.fullmatch, keys)) or all(key[0] == "'" for key in keys)):
            return None
        cases = [f"WHEN {key} THEN {number}" for number, key in enumerate(keys)]
        selected, tables, rest = (piece.fill(scope) for piece in self._pieces)
        return (
            f"{selected}, CASE {self._column} {' '.join(cases)} END AS regesta_first,"
            f" CASE {self._column} {' '.join(reversed(cases))} END AS regesta_last,"
            f" {self._rank} AS regesta_rank {tables} {self._column} IN ({', '.join(keys)}) {rest}"
        )

    def split_by_key(self, keys: Sequence[str], result: Rows) -> dict[str, Rows]:
        """Group the result by key, leaving out the keys whose rows or order are uncertain."""
        groups: list[list[Sequence[Any]]] = [[] for _ in keys]
        for row in result.rows:
            if row[-3] is None or row[-3] != row[-2]:
                return {}  # two keys are the same to the database, as "a" and "A" may be
            groups[int(row[-3])].append(row)
        columns = result.columns[:-_ADDED_COLUMNS]
        return {
            key: Rows(columns, [row[:-_ADDED_COLUMNS] for row in rows] if rows else rows)
            for key, rows in zip(keys, groups, strict=True)
            if len(rows) < 2 or all(a[-1] < b[-1] or a == b for a, b in pairwise(rows))
        }


class QueryLookup:
    """A lookup in the database.

    With `on_error`, a query that fails is reported and gives no rows.
    """

    def __init__(
        self,
        session: QuerySession,
        tokens: list[QueryToken],
        what: str,
        on_error: Callable[[InputError], None] | None = None,
    ) -> None:
        self._session, self._tokens, self._what, self._on_error = session, tokens, what, on_error
        self.statement = QueryTemplate(tokens, session.quoting)
        self._batched: _BatchedQuery | None = None
        self._is_planned = False

    def rows(self, scopes: Sequence[VariableScope]) -> list[list[Row]]:
        found: list[list[Row]] = []
        for start in range(0, len(scopes), KEYS_PER_QUERY):
            results = self._results(scopes[start : start + KEYS_PER_QUERY])
            found += [self._session.rows(it)[: self._session.max_rows] for it in results]
        return found

    def _results(self, scopes: Sequence[VariableScope]) -> list[Rows]:
        if not self._is_planned:
            self._batched = _BatchedQuery.of(
                self._tokens, {"", *scopes[0].rows}, self._session.quoting
            )
            self._is_planned = True
        if (batched := self._batched) is None:
            return [self._fetch_one(scope) for scope in scopes]
        keys = [batched.key(scope) for scope in scopes]
        known = self._fetch_batch(batched, sorted(set(keys) - {"NULL"}), scopes[0])
        for key, scope in zip(keys, scopes, strict=True):
            if key not in known:
                known[key] = self._fetch_one(scope)
        return [known[key] for key in keys]

    def _fetch_batch(
        self, batched: _BatchedQuery, keys: list[str], scope: VariableScope
    ) -> dict[str, Rows]:
        known = {"NULL": Rows((), [])}
        if len(keys) > 1 and (query := batched.query(keys, scope)):
            try:
                with self._session.savepoint():
                    known |= batched.split_by_key(keys, self._session.fetch(query, self._what))
            except InputError:
                self._batched = None  # an old server, say, that has no DENSE_RANK
        return known

    def _fetch_one(self, scope: VariableScope) -> Rows:
        query = self.statement.fill(scope)
        if self._on_error is None:
            return self._session.fetch(query, self._what)
        try:
            with self._session.savepoint():
                return self._session.fetch(query, self._what)
        except InputError as error:
            self._on_error(error)
            return Rows((), [])


class CachedLookup:
    """A lookup that runs its query once, and joins the rows in memory."""

    def __init__(
        self, query: QueryLookup, entity: EntityConfig, column: str, lookup: Variable
    ) -> None:
        self._query, self._entity, self._column, self._lookup = query, entity, column, lookup
        self._caches: dict[str, dict[str, list[Row]]] = {}

    def rows(self, scopes: Sequence[VariableScope]) -> list[list[Row]]:
        return [[dict(row) for row in self._matching(scope)] for scope in scopes]

    def _matching(self, scope: VariableScope) -> Sequence[Row]:
        if (key := self._lookup.value(scope)) is None:
            return ()
        if (text := self._query.statement.fill(scope)) not in self._caches:
            self._caches[text] = self._by_key(self._query.rows([scope])[0])
        return self._caches[text].get(as_text(key), ())

    def _by_key(self, rows: list[Row]) -> dict[str, list[Row]]:
        if rows and self._column not in rows[0]:
            raise self._entity.origin.error(
                f'the cache key "{self._column}" is not among the columns: {", ".join(rows[0])}.'
            )
        cache: dict[str, list[Row]] = {}
        for row in rows:
            if row[self._column] is not None:
                cache.setdefault(as_text(row[self._column]), []).append(row)
        return cache


def cache_key(entity: EntityConfig) -> tuple[str, Variable] | None:
    """Return the column and the variable that a cached entity is joined by.

    A zipper counts as cached.
    """
    is_zipped = entity.get("join").strip().lower() == "zipper"
    if not (is_zipped or entity.get("cacheImpl") or "Cached" in entity.get("processor")):
        return None
    column, _, lookup = entity.get("where").partition("=")
    if key := entity.get("cacheKey") or entity.get("cachePk"):
        column, lookup = key, entity.get("cacheLookup")
    if column and not lookup.strip():
        raise entity.origin.error('a cache with a key needs cacheLookup="parent.column".')
    return (column.strip(), parse_variable(lookup.strip(" ${}"))) if column else None


def join_conditions(
    tokens: list[QueryToken], entities: Collection[str]
) -> list[JoinCondition] | None:
    """Find the conditions that join a simple SELECT to rows of these entities.

    Return None if the query is not simple, or uses those rows in any other way.
    """
    placeholders = [
        token
        for token in tokens
        if any(name.entity in entities for each in token.variables for name in each.names())
    ]
    if not placeholders or not _is_simple_select(tokens):
        return None
    start = keyword_positions(tokens, "where")[0]
    edges = [
        index for index in keyword_positions(tokens, "where", "and", "order") if index >= start
    ]
    found = [
        JoinCondition(slice(before + 1, after), column, placeholder)
        for before, after in pairwise([*edges, len(tokens)])
        for placeholder in placeholders
        if (column := _compared_column(tokens[before + 1 : after], placeholder))
    ]
    return found if len(found) == len(placeholders) else None


def _is_simple_select(tokens: list[QueryToken]) -> bool:
    wheres = keyword_positions(tokens, "where")
    return (
        tokens[0].word == "select"
        and len(wheres) == len(keyword_positions(tokens, "from")) == 1
        and not any(_UNSAFE.fullmatch(token.word) for token in tokens)
        and not any(index > wheres[0] for index in keyword_positions(tokens, *_WEAK_OPERATORS))
        and all(_CALLABLE.fullmatch(one.word) for one, two in pairwise(tokens) if two.text == "(")
    )


def _compared_column(tokens: list[QueryToken], placeholder: QueryToken) -> str | None:
    if len(tokens) < 3 or not (placeholder.text == PLACEHOLDER or placeholder.text[0] == "'"):
        return None
    if tokens[0] is placeholder:
        tokens = [*tokens[2:], tokens[1], placeholder]
    column = _text(tokens[:-2])
    is_comparison = (
        tokens[-1] is placeholder and tokens[-2].text == "=" and _COLUMN.fullmatch(column)
    )
    return column if is_comparison else None


def _rank_expression(tokens: list[QueryToken]) -> str:
    """Return SQL for a row's rank.

    All rows tie, unless they are ordered by columns whose names mean the same in a window function.
    """
    if not (orders := keyword_positions(tokens, "order")):
        return "0"
    order = _text(tokens[orders[0] + 2 :])
    selected = tokens[: keyword_positions(tokens, "from")[0] + 1]
    aliases = {
        name.word.strip("`\"'")
        for before, name, after in zip(selected, selected[1:], selected[2:], strict=False)
        if after.word in (",", "from") and before.word not in ("select", ",", ".")
    }
    items = [_ORDER.fullmatch(item.strip()) for item in order.split(",")]
    if all(item and item[1].lower().strip('`"') not in aliases for item in items):
        return f"DENSE_RANK() OVER (ORDER BY {order})"
    return "0"


def _text(tokens: Sequence[QueryToken]) -> str:
    return "".join(token.space + token.text for token in tokens).strip()
