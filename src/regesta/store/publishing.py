"""Publishing the winners of pending ids, but for those that a hold keeps back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct, field
from sqlalchemy import ColumnElement, Table, delete, select

from regesta.model.visibility import VisibilityFilter
from regesta.store.changes import PENDING, Change, changes_of, removal_causes
from regesta.store.database import Store
from regesta.store.documents import lock_log, take_change_numbers, update_times
from regesta.store.holds import Hold, Holds, Limits, forget_marks, mark_held, note_accepted, survey
from regesta.store.record_set import RecordSet
from regesta.store.runs import now
from regesta.store.tables import clashes, documents, history, pending
from regesta.store.transaction import Transaction

_PAGES_AT_ONCE = 10
_CLASH_PLACES = select(clashes.c.document, clashes.c.places)


class Published(Struct):
    holds: Sequence[Hold] = ()
    # By source: the records that had a document published, and the markers that removed one.
    written: dict[int, RecordSet] = field(default_factory=lambda: defaultdict(RecordSet))
    deleted: dict[int, RecordSet] = field(default_factory=lambda: defaultdict(RecordSet))
    swept: Counter[int] = field(default_factory=Counter)  # documents, by source
    lost_flag: Counter[int] = field(default_factory=Counter)  # and those hidden for that reason


def publish(
    store: Store, run: int, disclosure: VisibilityFilter, limits: Mapping[int, Limits]
) -> Published:
    with store.reading() as transaction:
        holds = survey(transaction, limits, disclosure)
    with store.writing() as transaction:
        holds.save(transaction)
        forget_marks(transaction)
    publisher = _Publisher(holds, run, disclosure)
    after = None
    while True:
        with store.writing() as transaction:
            for _ in range(_PAGES_AT_ONCE):
                if not (rows := transaction.page(PENDING, pending.c.document, after)):
                    return publisher.published
                publisher.settle(transaction, changes_of(transaction, rows, disclosure))
                after = rows[-1][0]


class _Publisher:
    def __init__(self, holds: Holds, run: int, disclosure: VisibilityFilter) -> None:
        self._disclosure = disclosure
        self._holds = holds
        self._run = run
        self.published = Published(holds.as_list())

    def settle(self, transaction: Transaction, changes: Sequence[Change]) -> None:
        lock_log(transaction)
        held = {c.document: losses for c in changes if (losses := self._holds.keep_back(c))}
        mark_held(transaction, held.items())
        free = [change for change in changes if change.document not in held]
        self._publish(transaction, [change for change in free if change.is_visible])
        note_accepted(transaction, [change for change in free if change.accepted], self._run)
        moved = [
            (change.new.source, change.new.version, change.document)
            for change in free
            if change.old and change.new and not change.is_visible
            if change.old.version != change.new.version
        ]
        transaction.update(documents, "source version", moved)
        _note_clashes(transaction, changes)
        transaction.execute(
            delete(pending).where(_span(pending, changes), pending.c.held.is_(None))
        )

    def _publish(self, transaction: Transaction, changes: Sequence[Change]) -> None:
        if not changes:
            return
        removals = [change for change in changes if change.new is None]
        causes = iter(removal_causes(transaction, removals) if removals else ())
        numbers = take_change_numbers(transaction, len(changes))
        run, time = self._run, now()
        kept = update_times(transaction, [it.document for it in changes if self._is_private(it)])
        rows: list[tuple[object, ...]] = []
        for number, change in zip(numbers, changes, strict=True):
            moment = (number, run, time, kept.get(change.document))
            if new := change.new:
                rows.append((change.document, new.source, new.version, None, *moment))
                self.published.written[new.source].add(new.record)
                self.published.lost_flag[new.source] += change.loses_flag
            elif old := change.old:
                cause, record = next(causes)
                rows.append((change.document, old.source, None, cause, *moment))
                if cause == "deleted":
                    self.published.deleted[old.source].add(record)
                self.published.swept[old.source] += cause == "swept"
        transaction.upsert(documents, rows, keep="created")
        before = [(run, each.document, each.old and each.old.version) for each in changes]
        transaction.insert(history, before)

    def _is_private(self, change: Change) -> bool:
        """Visitors must not learn even when a private value has changed."""
        return bool(change.old and change.new) and not any(
            self._disclosure.shows_change(name, _value(was), _value(now))
            for name, was, now in change.differences
        )


def _value(raw: msgspec.Raw | None) -> object:
    return None if raw is None else msgspec.json.decode(raw)


def _note_clashes(transaction: Transaction, changes: Sequence[Change]) -> None:
    found = [
        (change.document, msgspec.json.encode(change.contest.clash).decode(), False)
        for change in changes
        if change.contest.clash
    ]
    # Each further change that is lost is news.
    lost = [change.document for change in changes if change.contest.has_lost_change]
    known = dict(transaction.among(_CLASH_PLACES, clashes.c.document, lost))
    news = [document for document, places, _ in found if known.get(document, places) != places]
    transaction.change_among(delete(clashes), clashes.c.document, news)
    transaction.upsert(clashes, found, keep="reported")
    if transaction.count(clashes, _span(clashes, changes)):
        ended = [change.document for change in changes if not change.contest.clash]
        transaction.change_among(delete(clashes), clashes.c.document, ended)


def _span(table: Table, changes: Sequence[Change]) -> ColumnElement[bool]:
    return (table.c.document >= changes[0].document) & (table.c.document <= changes[-1].document)
