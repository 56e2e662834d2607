"""Visibility: keeping out of visitors' searches what they may not see.

The indexes keep private fields and hidden documents apart by themselves. This module covers the
rest: queries on private values, an index that is behind the store, other writers' documents in a
shared index, and enrichments that are older than the project file.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from threading import Lock
from typing import Any

from msgspec.structs import replace

from regesta.enrich.visibility_snapshot import VisibilitySnapshot, load_snapshot
from regesta.model.document import Document, from_json
from regesta.model.query import (
    IndexReader,
    IndexState,
    NotReady,
    Query,
    SharedIndexReader,
    VisitorScope,
)
from regesta.model.schema import Role, Schema
from regesta.model.visibility import VisibilityFilter
from regesta.project.project import Project
from regesta.store import documents
from regesta.store.database import Store
from regesta.store.documents import live_ids
from regesta.store.key_value import KeyValueStore
from regesta.store.sinks import SinkPosition, count_claims, refused_ids, replaced_bodies
from regesta.store.transaction import Transaction, chunks, storable

MAX_WITHHELD = 20_000  # ids to leave out of a search; each is sent with every query

_SORT_ROLES: dict[str, Role] = {"title": "title", "year": "years"}

_MAX_ALWAYS_LISTED = 10_000  # a larger index is not listed if it has just as many as we claim


def public_query(query: Query, schema: Schema, public_roles: Container[Role]) -> Query:
    """Return the query as a visitor may ask it, so that private values affect no result.

    A role that only private fields have counts as a role that no document has: a filter on it
    finds nothing, and counting or sorting by it is dropped.
    """
    if query.colour is not None and not schema.is_public("colours.palette"):
        query = replace(query, ids=())
    if "years" not in public_roles:
        has_years = any(year is not None for year in query.years or ())
        query = replace(query, count_years=False, years=None, ids=() if has_years else query.ids)
    if "point" not in public_roles:
        query = replace(query, heatmap=None, box=None, ids=() if query.box else query.ids)
    role = _SORT_ROLES.get(query.sort.removeprefix("-"))
    return replace(query, sort="relevance") if role and role not in public_roles else query


class WithdrawnDocuments:
    """The documents that the store has withdrawn while the index still has them.

    Until the index has its change, a document is left out of every search if it was deleted or
    hidden, or lost a public value. So is one whose change the index refused.
    """

    def __init__(self, visibility: VisibilityFilter) -> None:
        self._visibility = visibility
        self._lock = Lock()
        self._position: SinkPosition | None = None  # the one that `_scope` is valid for
        self._scope = VisitorScope()

    def scope(self, transaction: Transaction, position: SinkPosition) -> VisitorScope:
        """Return the scope of a visitor's search on an index at this position."""
        if position.cursor == position.last_change and not position.has_refusals:
            return VisitorScope()
        with self._lock:
            if position != self._position:
                self._catch_up(transaction, position)
            scope = self._scope
        if len(scope.withheld) > MAX_WITHHELD:
            raise NotReady('the index is far behind the store, until "regesta run" has ended.')
        return scope

    def _catch_up(self, transaction: Transaction, position: SinkPosition) -> None:
        """Update the scope. Each change is read once, however many searches come during a run."""
        known = self._position
        if known and (known.cursor, known.last_success) == (position.cursor, position.last_success):
            if known.last_change > position.last_change:
                return  # another thread has seen further
            after, withheld = known.last_change, set(self._scope.withheld)
        else:
            after = position.cursor
            withheld = {id for ids in refused_ids(transaction, position.sink) for id in ids}
        for batch in documents.changes_between(transaction, after, position.last_change):
            if len(withheld) > MAX_WITHHELD:
                break
            withheld.update(self._withdrawn_among(transaction, batch, position.last_success or 0))
        self._position, self._scope = position, VisitorScope(frozenset(withheld))

    def _withdrawn_among(
        self, transaction: Transaction, batch: Sequence[Document], since: int
    ) -> Iterator[str]:
        replaced = replaced_bodies(transaction, [it.id or "" for it in batch], since)
        for document in batch:
            id = document.id or ""
            if document.deleted or self._has_lost_values(document.body, replaced.get(id, ())):
                yield id

    def _has_lost_values(self, body: bytes, earlier: Sequence[bytes]) -> bool:
        """Tell whether a document is hidden, or lacks a public value of an earlier version.

        A new document that is hidden counts too, as an index that is older than the store may hold
        it.
        """
        now = self._visibility.public_part(from_json(body))
        if now is None:
            return True
        before = (self._visibility.public_part(from_json(it)) for it in earlier)
        return not all(_is_contained(it, now) for it in before if it)


def _is_contained(old: Any, new: Any) -> bool:
    """Tell whether every value in `old` is still in `new`."""
    if old == new:
        return True
    if isinstance(old, list):
        return all(_is_contained(item, new) for item in old)
    if isinstance(new, list):
        return old in new or any(_is_contained(old, item) for item in new if isinstance(item, dict))
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_is_contained(value, new.get(name)) for name, value in old.items())
    return False


class ForeignDocuments:
    """Other writers' documents in a shared index, which are left out of every search.

    They are listed again after each commit to the index.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._listed_at: tuple[IndexState, str | None] | None = None
        self._ids: frozenset[str] = frozenset()

    def excluded_from(
        self, scope: VisitorScope, reader: IndexReader, store: Store, position: SinkPosition
    ) -> VisitorScope:
        """Return the scope without the foreign documents."""
        if not (isinstance(reader, SharedIndexReader) and reader.may_show_others()):
            return scope
        state = reader.state()
        with self._lock:
            if self._listed_at != (state, position.stamp):
                self._ids = _foreign_ids(reader, store, position.sink, state.count)
                self._listed_at = state, position.stamp
            ids = self._ids
        if len(ids) <= MAX_WITHHELD:
            return VisitorScope(scope.withheld | ids) if ids else scope
        if reader.owns:
            return VisitorScope(scope.withheld, only_owned=True)
        raise NotReady(
            f"the index has more than {MAX_WITHHELD:,} documents of other writers. Give the sink"
            ' an "owns" query that matches only this project\'s, such as "source_id:67".'
        )


def _foreign_ids(reader: SharedIndexReader, store: Store, sink: int, size: int) -> frozenset[str]:
    """List the ids that the index has and the store lacks, stopping past `MAX_WITHHELD`."""
    with store.reading() as transaction:
        if size > _MAX_ALWAYS_LISTED and size == count_claims(transaction, sink):
            return frozenset()
    found: set[str] = set()
    for ids in chunks(reader.visible_ids()):
        with store.reading() as transaction:
            found |= set(ids) - live_ids(transaction, map(storable, ids))
        if len(found) > MAX_WITHHELD:
            break
    return frozenset(found)


class StaleEnrichments:
    """Tells whether enrichments may stem from what an edit of the project has hidden since.

    That ends with the next run, and from then on the store is not asked again.
    """

    def __init__(self, project: Project, store: Callable[[], Store]) -> None:
        self._current, self._store = VisibilitySnapshot.of(project.schema, project.images), store
        self._is_up_to_date = not project.enrichers

    def may_show_hidden_text(self) -> bool:
        return self._current.hides_more_than(earlier) if (earlier := self._earlier()) else False

    def may_show_limited_images(self) -> bool:
        return (self._earlier() or self._current).image_limits != self._current.image_limits

    def _earlier(self) -> VisibilitySnapshot | None:
        kept = None if self._is_up_to_date else load_snapshot(KeyValueStore(self._store()))
        self._is_up_to_date = kept in (None, self._current)
        return None if self._is_up_to_date else kept
