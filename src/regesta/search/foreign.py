"""Keeping from visitors the documents of other writers in a shared index."""

from threading import Lock

from regesta.model.query import IndexReader, IndexState, NotReady, SharedIndexReader, VisitorScope
from regesta.search.withholding import MOST_WITHHELD
from regesta.store.claims import count_claims
from regesta.store.database import Store
from regesta.store.documents import live_ids
from regesta.store.lag import Standing
from regesta.store.transaction import chunks, storable

_QUICKLY_LISTED = 10_000


class ForeignDocuments:
    """They are listed again after each commit to the index, and left out of every search."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._listed_at: tuple[IndexState, str | None] | None = None
        self._ids: frozenset[str] = frozenset()

    def left_out_of(
        self, visit: VisitorScope, reader: IndexReader, store: Store, standing: Standing
    ) -> VisitorScope:
        if not (isinstance(reader, SharedIndexReader) and reader.may_show_others()):
            return visit
        state = reader.state()
        with self._lock:
            if self._listed_at != (state, standing.stamp):
                self._ids = _foreign_ids(reader, store, standing.sink, state.count)
                self._listed_at = state, standing.stamp
            ids = self._ids
        if len(ids) <= MOST_WITHHELD:
            return VisitorScope(visit.withheld | ids) if ids else visit
        if reader.owns:
            return VisitorScope(visit.withheld, only_owned=True)
        raise NotReady(
            f"the index has more than {MOST_WITHHELD:,} documents of other writers. Give the sink"
            ' an "owns" query that matches only this project\'s, such as "source_id:67".'
        )


def _foreign_ids(reader: SharedIndexReader, store: Store, sink: int, size: int) -> frozenset[str]:
    """It stops at more than can be withheld."""
    with store.reading() as transaction:
        if size > _QUICKLY_LISTED and size == count_claims(transaction, sink):
            return frozenset()
    found: set[str] = set()
    for ids in chunks(reader.visible_ids()):
        with store.reading() as transaction:
            found |= set(ids) - live_ids(transaction, map(storable, ids))
        if len(found) > MOST_WITHHELD:
            break
    return frozenset(found)
