"""Documents that a sink owns for this project, though no source gives them."""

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

_REMINDER = ""  # no document's id: it makes the next run look for leftovers


def orphans_among(transaction: Transaction, ids: list[str], since: int) -> list[str]:
    """Those that are neither live nor were deleted by this project."""
    ids = [each for each in ids if storable(each) == each]
    known = documents.live_ids(transaction, ids)
    known.update(documents.deleted_ids(transaction, set(ids) - known, since))
    return [each for each in ids if each not in known]


class Leftovers:
    """They go only once every source was read whole, and then like any other removal."""

    def __init__(
        self, store: Store, sink: Sink, row: Row, run: int, limits: Sequence[SourceLimits]
    ) -> None:
        self._limits = limits  # of all sources, since a leftover may have come from any
        self._store, self._sink, self._row, self._run = store, sink, row, run
        self._released: tuple[bool, ...] = ()  # by whether they were accepted
        self.must_stay = False

    def survey(self, is_suspect: bool) -> Hold | None:
        with self._store.reading() as transaction:
            if not is_suspect and not sinks.has_leftovers(transaction, self._row.id):
                return None
            listed = [source for source in all_sources(transaction) if source.rank is not None]
        if any(each.problem or each.harvest or not each.last_success for each in listed):
            self._put_off()
            return sinks.hold_of(self._row)
        owned = self._note_all()
        with self._store.writing() as transaction:
            sinks.forget_leftovers(transaction, self._row.id, orphans.c.last_run < self._run)
            hold = self._judge(transaction, owned, listed)
            sinks.set_sink(transaction, self._row.id, hold=hold and to_json(hold).decode())
        self.must_stay = hold is not None
        self._released = (True,) if hold else (True, False)
        return hold

    def released(self, transaction: Transaction) -> Iterator[list[str]]:
        for accepted in self._released:
            yield from sinks.leftover_ids(transaction, self._row.id, accepted)

    def forget_released(self, transaction: Transaction) -> None:
        if self._released:
            sinks.forget_leftovers(
                transaction, self._row.id, orphans.c.accepted.in_(self._released)
            )

    def _put_off(self) -> None:
        with self._store.reading() as transaction:
            batches = chunks(self._sink.owned_ids())
            self.must_stay = any(
                orphans_among(transaction, ids, self._row.since) for ids in batches
            )
        with self._store.writing() as transaction:
            sinks.note_leftovers(transaction, self._row.id, self._run, [_REMINDER])

    def _note_all(self) -> int:
        owned = 0
        for ids in chunks(self._sink.owned_ids()):
            owned += len(ids)
            with self._store.writing() as transaction:
                found = orphans_among(transaction, ids, self._row.since)
                sinks.note_leftovers(transaction, self._row.id, self._run, found)
        return owned

    def _judge(self, transaction: Transaction, owned: int, listed: list[Row]) -> Hold | None:
        c = orphans.c
        if not (count := transaction.count(orphans, c.sink == self._row.id, ~c.accepted)):
            return None
        before = sinks.hold_of(self._row)
        total = max(count, min(owned, before.total)) if before else owned
        are_too_many = any(each.too_many_vanish(count, total) for each in self._limits)
        if (kind := _kind(transaction, count, are_too_many, before, listed)) is None:
            return None
        examples = next(sinks.leftover_ids(transaction, self._row.id, accepted=False))[:EXAMPLES]
        return Hold(self._row.name, kind, count, total, before.since if before else now(), examples)


def _kind(
    transaction: Transaction,
    count: int,
    are_too_many: bool,
    before: Hold | None,
    sources: list[Row],
) -> Literal["leftovers", "doubts"] | None:
    is_standing = before and before.kind == "leftovers" and count >= before.count
    is_emptying = not next(documents.live_documents(transaction), None)
    if is_standing or is_emptying or are_too_many:
        return "leftovers"
    return "doubts" if any(has_unmapped_rejects(transaction, each.id) for each in sources) else None
