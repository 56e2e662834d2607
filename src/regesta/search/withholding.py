"""Keeping from visitors what an index still has, though the store has withdrawn it."""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Any

from regesta.model.document import Document, from_json
from regesta.model.query import NotReady, VisitorScope
from regesta.model.visibility import VisibilityFilter
from regesta.store import documents
from regesta.store.lag import Standing, replaced_bodies
from regesta.store.sinks import refused_ids
from regesta.store.transaction import Transaction

MOST_WITHHELD = 20_000  # each goes into every query


class Withholding:
    """Until the index has its change, a document is left out of every search if it was deleted or
    hidden, or lost a public value. So is one whose change the index refused.
    """

    def __init__(self, disclosure: VisibilityFilter) -> None:
        self._disclosure = disclosure
        self._lock = Lock()
        self._standing: Standing | None = None  # that `_visit` was worked out for
        self._visit = VisitorScope()

    def visit(self, transaction: Transaction, standing: Standing) -> VisitorScope:
        if standing.cursor == standing.last_change and not standing.has_refusals:
            return VisitorScope()
        with self._lock:
            if standing != self._standing:
                self._catch_up(transaction, standing)
            visit = self._visit
        if len(visit.withheld) > MOST_WITHHELD:
            raise NotReady('the index is far behind the store, until "regesta run" has ended.')
        return visit

    def _catch_up(self, transaction: Transaction, standing: Standing) -> None:
        """Each change is looked at once, however many searches come during a run."""
        known = self._standing
        if known and (known.cursor, known.last_success) == (standing.cursor, standing.last_success):
            if known.last_change > standing.last_change:
                return  # another thread has seen further
            after, withheld = known.last_change, set(self._visit.withheld)
        else:
            after = standing.cursor
            withheld = {id for ids in refused_ids(transaction, standing.sink) for id in ids}
        for batch in documents.changes_between(transaction, after, standing.last_change):
            if len(withheld) > MOST_WITHHELD:
                break
            withheld.update(self._withdrawn(transaction, batch, standing.last_success or 0))
        self._standing, self._visit = standing, VisitorScope(frozenset(withheld))

    def _withdrawn(
        self, transaction: Transaction, batch: Sequence[Document], since: int
    ) -> Iterator[str]:
        replaced = replaced_bodies(transaction, [it.id or "" for it in batch], since)
        for document in batch:
            id = document.id or ""
            if document.deleted or self._has_lost(document.body, replaced.get(id, ())):
                yield id

    def _has_lost(self, body: bytes, earlier: Sequence[bytes]) -> bool:
        """Of a new document too, which an index may hold from before the store's time."""
        now = self._disclosure.public_part(from_json(body))
        if now is None:
            return True
        before = (self._disclosure.public_part(from_json(it)) for it in earlier)
        return not all(_is_within(it, now) for it in before if it)


def _is_within(old: Any, new: Any) -> bool:
    if old == new:
        return True
    if isinstance(old, list):
        return all(_is_within(item, new) for item in old)
    if isinstance(new, list):
        return old in new or any(_is_within(old, item) for item in new if isinstance(item, dict))
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_is_within(value, new.get(name)) for name, value in old.items())
    return False
