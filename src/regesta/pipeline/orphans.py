"""Orphans: documents that a sink owns for this project, but that no source produces."""

from collections.abc import Iterator, Sequence
from typing import Literal

from regesta.model.document import to_json
from regesta.model.sink import Sink
from regesta.store import documents, sinks
from regesta.store.database import Store
from regesta.store.faults import has_unmapped_rejects
from regesta.store.holds import EXAMPLES, Hold, SourceLimits
from regesta.store.runs import now
from regesta.store.sources import all_sources
from regesta.store.tables import orphans
from regesta.store.transaction import Row, Transaction, chunks, storable

_LOOK_AGAIN = ""  # stored as an orphan's id, which no document has, so that the next run looks


def orphans_among(transaction: Transaction, ids: list[str], since: int) -> list[str]:
    """Those of a sink's ids that are not live, nor were deleted after the change `since`."""
    ids = [each for each in ids if storable(each) == each]
    known = documents.live_ids(transaction, ids)
    known.update(documents.deleted_ids(transaction, set(ids) - known, since))
    return [each for each in ids if each not in known]


class Orphans:
    """The orphans of one sink, during one run.

    They are removed only once every source was read whole. Like any other removal, theirs is held
    if they are too many.
    """

    def __init__(
        self, store: Store, sink: Sink, row: Row, run: int, limits: Sequence[SourceLimits]
    ) -> None:
        self._store, self._sink, self._row, self._run = store, sink, row, run
        self._limits = limits  # of all sources, since an orphan may have come from any
        self._removable: tuple[bool, ...] = ()  # the values of `accepted` with which one may go
        self.must_stay = False  # whether the sink has orphans that may not be removed yet

    def find(self, sink_was_changed: bool) -> Hold | None:
        """Look for orphans if the sink `is_suspect` or is known to have some. Return their hold."""
        with self._store.reading() as transaction:
            if not sink_was_changed and not sinks.has_orphans(transaction, self._row.id):
                return None
            sources = [source for source in all_sources(transaction) if source.rank is not None]
        if any(each.problem or each.harvest or not each.last_success for each in sources):
            self._postpone()
            return sinks.hold_of(self._row)
        owned = self._save_all()
        with self._store.writing() as transaction:
            sinks.forget_orphans(transaction, self._row.id, orphans.c.last_run < self._run)
            hold = self._hold(transaction, owned, sources)
            sinks.set_sink(transaction, self._row.id, hold=hold and to_json(hold).decode())
        self.must_stay = hold is not None
        self._removable = (True,) if hold else (True, False)
        return hold

    def removable_ids(self, transaction: Transaction) -> Iterator[list[str]]:
        """Pages of the ids that the sink may delete now."""
        for accepted in self._removable:
            yield from sinks.orphan_ids(transaction, self._row.id, accepted)

    def forget_removed(self, transaction: Transaction) -> None:
        """Forget the removable ones. Call this once the sink has committed their deletion."""
        if self._removable:
            sinks.forget_orphans(transaction, self._row.id, orphans.c.accepted.in_(self._removable))

    def _postpone(self) -> None:
        with self._store.reading() as transaction:
            pages = chunks(self._sink.owned_ids())
            self.must_stay = any(orphans_among(transaction, ids, self._row.since) for ids in pages)
        with self._store.writing() as transaction:
            sinks.save_orphans(transaction, self._row.id, self._run, [_LOOK_AGAIN])

    def _save_all(self) -> int:
        """Store the ids of all orphans, and return the number of documents that the sink owns."""
        owned = 0
        for ids in chunks(self._sink.owned_ids()):
            owned += len(ids)
            with self._store.writing() as transaction:
                found = orphans_among(transaction, ids, self._row.since)
                sinks.save_orphans(transaction, self._row.id, self._run, found)
        return owned

    def _hold(self, transaction: Transaction, owned: int, sources: list[Row]) -> Hold | None:
        c = orphans.c
        if not (count := transaction.count(orphans, c.sink == self._row.id, ~c.accepted)):
            return None
        before = sinks.hold_of(self._row)
        total = max(count, min(owned, before.total)) if before else owned
        are_too_many = any(each.too_many_vanish(count, total) for each in self._limits)
        if (kind := _kind_of_hold(transaction, count, are_too_many, before, sources)) is None:
            return None
        examples = next(sinks.orphan_ids(transaction, self._row.id, accepted=False))[:EXAMPLES]
        return Hold(self._row.name, kind, count, total, before.since if before else now(), examples)


def _kind_of_hold(
    transaction: Transaction,
    count: int,
    are_too_many: bool,
    before: Hold | None,
    sources: list[Row],
) -> Literal["leftovers", "doubts"] | None:
    was_held = before and before.kind == "leftovers" and count >= before.count
    would_empty_sink = not next(documents.live_documents(transaction), None)
    if was_held or would_empty_sink or are_too_many:
        return "leftovers"
    return "doubts" if any(has_unmapped_rejects(transaction, each.id) for each in sources) else None
