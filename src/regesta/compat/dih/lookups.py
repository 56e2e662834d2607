"""The rows that a query gives for each of many parent rows, with as few queries as is safe."""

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
    Quoting,
    keyword_positions,
)
from regesta.compat.dih.variables import Variable, VariableScope, parse_variable
from regesta.errors import InputError
from regesta.mapping.java.values import Row, as_text
from regesta.sql.snapshot import Rows

# MERGED One query in place of many that differ only in a key, where that surely gives the same.
# MERGED
# MERGED The database itself says which key each row belongs to, by its own rules of comparison, and how
# MERGED the rows rank. A key whose rows have no certain order is left to the query as it was written.
# What looks at several rows at once, or may not give the same twice.
_UNSAFE = re.compile(
    r"distinct\w*|group|having|limit|top|offset|fetch|union|intersect|except|minus|over|window"
    r"|into|for|rownum|connect|sample|tablesample|sql_\w+|@|;"
)
_WEAK_OPERATORS = ("or", "xor", "|", "between", "case")  # they may bind less tightly than "and"
_CALLABLE = re.compile(
    r"\W+|select|from|join|on|using|where|and|or|not|in|exists|when|then|else|as|cast|convert"
    r"|char|varchar|decimal|concat|concat_ws|coalesce|ifnull|nullif|if|lower|upper|[lr]?trim"
    r"|substr|substring|left|right|replace|length|round|abs|year|date|date_format|to_char"
)
_IDENTIFIER = r"(?:[^\W\d][\w$]*|`[^`]+`|\"[^\"]+\")"
_COLUMN = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})*")
_ORDER = re.compile(rf"({_COLUMN.pattern})(?: asc| desc)?(?: nulls \w+)?", re.IGNORECASE)
_ADDED_COLUMNS = 3  # columns: the first key that fits, the last, and the rank


class JoinCondition(Struct):
    """A test, column = variable, that every row of a query passes."""

    test: slice
    column: str
    hole: QueryToken


def join_conditions(
    tokens: list[QueryToken], entities: Collection[str]
) -> list[JoinCondition] | None:
    """The tests that tie a plain SELECT to rows of these entities. None if anything else does."""
    holes = [
        token
        for token in tokens
        if any(name.entity in entities for each in token.variables for name in each.names())
    ]
    if not holes or not _is_simple_select(tokens):
        return None
    start = keyword_positions(tokens, "where")[0]
    edges = [
        index for index in keyword_positions(tokens, "where", "and", "order") if index >= start
    ]
    found = [
        JoinCondition(slice(before + 1, after), column, hole)
        for before, after in pairwise([*edges, len(tokens)])
        for hole in holes
        if (column := _compared_column(tokens[before + 1 : after], hole))
    ]
    return found if len(found) == len(holes) else None


class _BatchedQuery:
    def __init__(self, tokens: list[QueryToken], link: JoinCondition, quoting: Quoting) -> None:
        start, test = keyword_positions(tokens, "from")[0], link.test
        self._column = link.column
        self._key = QueryTemplate([QueryToken("="), link.hole], quoting)
        self._pieces = [
            QueryTemplate(piece, quoting)
            for piece in (tokens[:start], tokens[start : test.start], tokens[test.stop :])
        ]
        self._rank = _rank_expression(tokens)

    @classmethod
    def of(
        cls, tokens: list[QueryToken], entities: Collection[str], quoting: Quoting
    ) -> Self | None:
        found = join_conditions(tokens, entities)
        return cls(tokens, found[0], quoting) if found and len(found) == 1 else None

    def key(self, scope: VariableScope) -> str:
        """The key as SQL."""
        return self._key.fill(scope).lstrip("= ")

    def query(self, keys: Sequence[str], scope: VariableScope) -> str | None:
        """None for numbers mixed with text, which a database compares in another way."""
        if not (all(map(NUMBER.fullmatch, keys)) or all(key[0] == "'" for key in keys)):
            return None
        cases = [f"WHEN {key} THEN {number}" for number, key in enumerate(keys)]
        selected, tables, rest = (piece.fill(scope) for piece in self._pieces)
        return (
            f"{selected}, CASE {self._column} {' '.join(cases)} END AS regesta_first,"
            f" CASE {self._column} {' '.join(reversed(cases))} END AS regesta_last,"
            f" {self._rank} AS regesta_rank {tables} {self._column} IN ({', '.join(keys)}) {rest}"
        )

    def share_out(self, keys: Sequence[str], result: Rows) -> dict[str, Rows]:
        """The rows of those keys about which there is no doubt."""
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


def _is_simple_select(tokens: list[QueryToken]) -> bool:
    wheres = keyword_positions(tokens, "where")
    return (
        tokens[0].word == "select"
        and len(wheres) == len(keyword_positions(tokens, "from")) == 1
        and not any(_UNSAFE.fullmatch(token.word) for token in tokens)
        and not any(index > wheres[0] for index in keyword_positions(tokens, *_WEAK_OPERATORS))
        and all(_CALLABLE.fullmatch(one.word) for one, two in pairwise(tokens) if two.text == "(")
    )


def _compared_column(tokens: list[QueryToken], hole: QueryToken) -> str | None:
    if len(tokens) < 3 or not (hole.text == PLACEHOLDER or hole.text[0] == "'"):
        return None
    if tokens[0] is hole:
        tokens = [*tokens[2:], tokens[1], hole]
    column = _text(tokens[:-2])
    is_test = tokens[-1] is hole and tokens[-2].text == "=" and _COLUMN.fullmatch(column)
    return column if is_test else None


def _rank_expression(tokens: list[QueryToken]) -> str:
    """All rows tie, unless they are ordered by columns whose names mean the same in a window."""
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


KEYS_PER_QUERY = 250


class Lookup(Protocol):
    def rows(self, scopes: Sequence[VariableScope]) -> list[list[Row]]:
        """For each scope its own rows, which the caller may change."""


class QueryLookup:
    """With `on_error`, a query that fails is reported there and gives no rows."""

    def __init__(
        self,
        session: QuerySession,
        tokens: list[QueryToken],
        what: str,
        on_error: Callable[[InputError], None] | None = None,
    ) -> None:
        self._session, self._tokens, self._what, self._on_error = session, tokens, what, on_error
        self.statement = QueryTemplate(tokens, session.quoting)
        self._batching: _BatchedQuery | None = None
        self._is_planned = False

    def rows(self, scopes: Sequence[VariableScope]) -> list[list[Row]]:
        found: list[list[Row]] = []
        for start in range(0, len(scopes), KEYS_PER_QUERY):
            results = self._results(scopes[start : start + KEYS_PER_QUERY])
            found += [self._session.rows(it)[: self._session.most_rows] for it in results]
        return found

    def _results(self, scopes: Sequence[VariableScope]) -> list[Rows]:
        if not self._is_planned:
            self._batching = _BatchedQuery.of(
                self._tokens, {"", *scopes[0].rows}, self._session.quoting
            )
            self._is_planned = True
        if (batching := self._batching) is None:
            return [self._as_written(scope) for scope in scopes]
        keys = [batching.key(scope) for scope in scopes]
        known = self._together(batching, sorted(set(keys) - {"NULL"}), scopes[0])
        for key, scope in zip(keys, scopes, strict=True):
            if key not in known:
                known[key] = self._as_written(scope)
        return [known[key] for key in keys]

    def _together(
        self, batching: _BatchedQuery, keys: list[str], scope: VariableScope
    ) -> dict[str, Rows]:
        known = {"NULL": Rows((), [])}
        if len(keys) > 1 and (query := batching.query(keys, scope)):
            try:
                with self._session.trying():
                    known |= batching.share_out(keys, self._session.fetch(query, self._what))
            except InputError:
                self._batching = None  # an old server, say, that has no DENSE_RANK
        return known

    def _as_written(self, scope: VariableScope) -> Rows:
        query = self.statement.fill(scope)
        if self._on_error is None:
            return self._session.fetch(query, self._what)
        try:
            with self._session.trying():
                return self._session.fetch(query, self._what)
        except InputError as error:
            self._on_error(error)
            return Rows((), [])


class CachedLookup:
    """The query runs once, and its rows are joined in memory."""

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
    """The column and the variable that a cached entity is joined by. A zipper joins likewise."""
    is_zipped = entity.get("join").strip().lower() == "zipper"
    if not (is_zipped or entity.get("cacheImpl") or "Cached" in entity.get("processor")):
        return None
    column, _, lookup = entity.get("where").partition("=")
    if key := entity.get("cacheKey") or entity.get("cachePk"):
        column, lookup = key, entity.get("cacheLookup")
    if column and not lookup.strip():
        raise entity.origin.error('a cache with a key needs cacheLookup="parent.column".')
    return (column.strip(), parse_variable(lookup.strip(" ${}"))) if column else None
