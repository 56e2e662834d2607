"""The rows that a query gives for each of many parent rows, with as few queries as is safe."""

from collections.abc import Callable, Sequence
from typing import Protocol

from regesta.compat.dih.batching import Batching
from regesta.compat.dih.config import Entity
from regesta.compat.dih.session import Session
from regesta.compat.dih.statement import Statement
from regesta.compat.dih.tokens import Token
from regesta.compat.dih.values import Row, as_text
from regesta.compat.dih.variables import Scope, Variable, parse_variable
from regesta.errors import InputError
from regesta.sql.snapshot import Rows

KEYS_AT_ONCE = 250


class Lookup(Protocol):
    def rows(self, scopes: Sequence[Scope]) -> list[list[Row]]:
        """For each scope its own rows, which the caller may change."""


class QueryLookup:
    """With `on_error`, a query that fails is reported there and gives no rows."""

    def __init__(
        self,
        session: Session,
        tokens: list[Token],
        what: str,
        on_error: Callable[[InputError], None] | None = None,
    ) -> None:
        self._session, self._tokens, self._what, self._on_error = session, tokens, what, on_error
        self.statement = Statement(tokens, session.quoting)
        self._batching: Batching | None = None
        self._is_planned = False

    def rows(self, scopes: Sequence[Scope]) -> list[list[Row]]:
        found: list[list[Row]] = []
        for start in range(0, len(scopes), KEYS_AT_ONCE):
            results = self._results(scopes[start : start + KEYS_AT_ONCE])
            found += [self._session.rows(it)[: self._session.most_rows] for it in results]
        return found

    def _results(self, scopes: Sequence[Scope]) -> list[Rows]:
        if not self._is_planned:
            self._batching = Batching.of(self._tokens, {"", *scopes[0].rows}, self._session.quoting)
            self._is_planned = True
        if (batching := self._batching) is None:
            return [self._as_written(scope) for scope in scopes]
        keys = [batching.key(scope) for scope in scopes]
        known = self._together(batching, sorted(set(keys) - {"NULL"}), scopes[0])
        for key, scope in zip(keys, scopes, strict=True):
            if key not in known:
                known[key] = self._as_written(scope)
        return [known[key] for key in keys]

    def _together(self, batching: Batching, keys: list[str], scope: Scope) -> dict[str, Rows]:
        known = {"NULL": Rows((), [])}
        if len(keys) > 1 and (query := batching.query(keys, scope)):
            try:
                with self._session.trying():
                    known |= batching.share_out(keys, self._session.fetch(query, self._what))
            except InputError:
                self._batching = None  # an old server, say, that has no DENSE_RANK
        return known

    def _as_written(self, scope: Scope) -> Rows:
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

    def __init__(self, query: QueryLookup, entity: Entity, column: str, lookup: Variable) -> None:
        self._query, self._entity, self._column, self._lookup = query, entity, column, lookup
        self._caches: dict[str, dict[str, list[Row]]] = {}

    def rows(self, scopes: Sequence[Scope]) -> list[list[Row]]:
        return [[dict(row) for row in self._matching(scope)] for scope in scopes]

    def _matching(self, scope: Scope) -> Sequence[Row]:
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


def cache_key(entity: Entity) -> tuple[str, Variable] | None:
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
