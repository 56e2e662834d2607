"""Keeping a project from overwriting or deleting other writers' documents in a shared index."""

from collections.abc import Sequence

from regesta.model.document import Document
from regesta.model.sink import SharedSink, Sink
from regesta.store import claims, documents, sinks
from regesta.store.database import Store
from regesta.store.transaction import Row, Transaction

ID_IS_TAKEN = "the index has a document with this id that this project did not write"
CURE = (
    "If another project or program wrote it, give this project's ids a prefix of their own. To"
    ' replace it, give the sink an "owns" query that matches it, such as "*:*" for the whole index.'
)


def own_among(transaction: Transaction, sink: Sink, number: int, ids: list[str]) -> list[str]:
    """Without the ids under which the sink holds another writer's document."""
    if not (isinstance(sink, SharedSink) and sink.is_shared):
        return ids
    claimed = claims.claimed_among(transaction, number, ids)
    held = sink.unadopted([id for id in ids if id not in claimed])
    foreign = _foreign(transaction, sink, held)
    return [id for id in ids if id not in foreign]


def _foreign(transaction: Transaction, sink: SharedSink, held: set[str]) -> set[str]:
    return held - sink.holding(documents.versions_of(transaction, held))


class Ownership:
    """One run's claims on a sink. For a sink that is the project's alone, it does nothing.

    A document is this project's if the project has claimed its id, if `owns` adopts it, or if it
    equals a version that the store has. Two projects can come to claim one id, by equal documents
    or after a wipe. The later claim is then marked as contested, and yields to the other's change.
    """

    def __init__(self, store: Store, sink: Sink, row: Row) -> None:
        self._store, self._row = store, row
        self._sink = sink if isinstance(sink, SharedSink) and sink.is_shared else None
        if isinstance(sink, SharedSink):
            with store.writing() as transaction:
                if self._sink:
                    claims.start_claims(transaction, row)
                else:
                    claims.forget_claims(transaction, row.id)

    def claim(self, batch: Sequence[Document], is_in_step: bool) -> set[str]:
        """Claim the ids that are free or ours, and return the others.

        Claims are stored before the batch is sent, so that they are there after a crash. If the
        sink is in step, nobody else has written to it, and contested claims hold too.
        """
        if not self._sink:
            return set()
        ids, number = [document.id or "" for document in batch], self._row.id
        with self._store.reading() as transaction:
            claimed = claims.claimed_among(transaction, number, ids)
            sure = {id for id, it in claimed.items() if is_in_step or it == claims.SURE}
            held = self._sink.unadopted([id for id in ids if id not in sure])
            foreign = _foreign(transaction, self._sink, held)
            new = {it.id or "" for it in batch if not it.deleted} - claimed.keys() - foreign
            contested = held | sinks.refused_among(transaction, number, [*new], ID_IS_TAKEN)
        if new or foreign:
            with self._store.writing() as transaction:
                claims.claim(transaction, number, new, contested)
                claims.release(transaction, number, foreign)
        return foreign

    def release_refused(self, ids: Sequence[str]) -> None:
        """A claim stays only if the sink has an earlier version of the refused document."""
        if self._sink and (absent := set(ids) - self._sink.unadopted(ids)):
            with self._store.writing() as transaction:
                claims.release(transaction, self._row.id, absent)

    def release_deleted(self, transaction: Transaction, up_to: int) -> None:
        """Call this once the sink has committed the changes up to `up_to`."""
        if self._sink:
            claims.release_deleted(transaction, self._row.id, self._row.cursor, up_to)
