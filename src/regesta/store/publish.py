"""Publishing the winners of the pending ids, unless a hold keeps them back, and undoing that."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct, field
from sqlalchemy import ColumnElement, Table, delete, func, select

from regesta.model.visibility import VisibilityFilter
from regesta.store.changes import PENDING, Change, changes_of, removal_causes
from regesta.store.database import Store
from regesta.store.documents import count_live, lock_log, take_change_numbers, update_times
from regesta.store.holds import (
    ActiveHolds,
    Hold,
    SourceLimits,
    clear_held_marks,
    find_holds,
    mark_held,
    save_accepted,
)
from regesta.store.pending import mark_pending
from regesta.store.runs import now
from regesta.store.tables import documents, history, id_conflicts, pending, records, runs, versions
from regesta.store.transaction import Transaction

_PAGES_AT_ONCE = 10
_CONFLICT_PLACES = select(id_conflicts.c.document, id_conflicts.c.places)


class RecordSet:
    """A set of record numbers, which takes one bit for each record in the store."""

    def __init__(self) -> None:
        self._bits = bytearray()

    def add(self, record: int) -> None:
        byte = record >> 3
        if byte >= len(self._bits):
            self._bits += bytes(byte + 4096 - len(self._bits))
        self._bits[byte] |= 1 << (record & 7)

    def __len__(self) -> int:
        return self._as_number().bit_count()

    def count_shared(self, other: "RecordSet") -> int:
        return (self._as_number() & other._as_number()).bit_count()

    def _as_number(self) -> int:
        return int.from_bytes(self._bits, "little")


class Published(Struct):
    """What publishing did, for the run's report."""

    holds: Sequence[Hold] = ()
    # By source: the records that had a document published, and the markers that removed one.
    written: dict[int, RecordSet] = field(default_factory=lambda: defaultdict(RecordSet))
    deleted: dict[int, RecordSet] = field(default_factory=lambda: defaultdict(RecordSet))
    swept: Counter[int] = field(default_factory=Counter)  # documents, by source
    lost_visible_flag: Counter[int] = field(
        default_factory=Counter
    )  # and those hidden for that reason


def publish(
    store: Store, run: int, visibility: VisibilityFilter, limits: Mapping[int, SourceLimits]
) -> Published:
    """Find the holds, then publish every change that is not held, in several transactions."""
    with store.reading() as transaction:
        holds = find_holds(transaction, limits, visibility)
    with store.writing() as transaction:
        holds.save(transaction)
        clear_held_marks(transaction)
    publisher = _Publisher(holds, run, visibility)
    after = None
    while True:
        with store.writing() as transaction:
            for _ in range(_PAGES_AT_ONCE):
                if not (rows := transaction.page(PENDING, pending.c.document, after)):
                    return publisher.published
                publisher.publish_page(transaction, changes_of(transaction, rows, visibility))
                after = rows[-1][0]


class _Publisher:
    def __init__(self, holds: ActiveHolds, run: int, visibility: VisibilityFilter) -> None:
        self._visibility = visibility
        self._holds = holds
        self._run = run
        self.published = Published(holds.as_list())

    def publish_page(self, transaction: Transaction, changes: Sequence[Change]) -> None:
        lock_log(transaction)
        held = {c.document: losses for c in changes if (losses := self._holds.held_losses(c))}
        mark_held(transaction, held.items())
        free = [change for change in changes if change.document not in held]
        self._publish(transaction, [change for change in free if change.alters_document])
        save_accepted(transaction, [change for change in free if change.accepted], self._run)
        moved = [
            (change.new.source, change.new.version, change.document)
            for change in free
            if change.old and change.new and not change.alters_document
            if change.old.version != change.new.version
        ]
        transaction.update(documents, "source version", moved)
        _save_id_conflicts(transaction, changes)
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
                self.published.lost_visible_flag[new.source] += change.loses_visible_flag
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
        """Whether only private values change. Visitors must not learn even when that happened."""
        return bool(change.old and change.new) and not any(
            self._visibility.shows_change(name, _value(was), _value(now))
            for name, was, now in change.differences
        )


def _value(raw: msgspec.Raw | None) -> object:
    return None if raw is None else msgspec.json.decode(raw)


def _save_id_conflicts(transaction: Transaction, changes: Sequence[Change]) -> None:
    found = [
        (change.document, msgspec.json.encode(change.resolution.conflict).decode(), False)
        for change in changes
        if change.resolution.conflict
    ]
    # A conflict is reported again each time that another change loses.
    lost = [change.document for change in changes if change.resolution.has_lost_change]
    known = dict(transaction.select_in(_CONFLICT_PLACES, id_conflicts.c.document, lost))
    changed = [document for document, places, _ in found if known.get(document, places) != places]
    transaction.execute_in(delete(id_conflicts), id_conflicts.c.document, changed)
    transaction.upsert(id_conflicts, found, keep="reported")
    if transaction.count(id_conflicts, _span(id_conflicts, changes)):
        ended = [change.document for change in changes if not change.resolution.conflict]
        transaction.execute_in(delete(id_conflicts), id_conflicts.c.document, ended)


def _span(table: Table, changes: Sequence[Change]) -> ColumnElement[bool]:
    return (table.c.document >= changes[0].document) & (table.c.document <= changes[-1].document)


class UndoneRun(Struct):
    """The run that was undone, and how many documents that has restored and removed."""

    run: int
    started: int
    restored: int = 0
    removed: int = 0


def count_drastic_removals(transaction: Transaction, limits: Mapping[int, SourceLimits]) -> int:
    """How many documents `undo_last_run` would remove, if a run would hold as many; else 0."""
    last = select(func.max(history.c.run)).correlate(None).scalar_subquery()
    query = (
        select(documents.c.source, history.c.version.is_(None), documents.c.version.is_(None))
        .join(history, history.c.document == documents.c.id)
        .where(history.c.run == last)
    )
    counted = query.add_columns(func.count()).group_by(*query.selected_columns)
    removed, revived = Counter[int](), set[int]()
    for source, was_absent, is_absent, count in transaction.rows(counted):
        if was_absent and not is_absent:
            removed[source] = count
        elif is_absent and not was_absent:
            revived.add(source)
    sizes = count_live(transaction)
    is_drastic = any(
        limits.get(source, SourceLimits()).too_many_are_deleted(count, sizes[source])
        or (count == sizes[source] and source not in revived)
        for source, count in removed.items()
    )
    return removed.total() if is_drastic else 0


def undo_last_run(transaction: Transaction, run: int) -> UndoneRun | None:
    """Publish again what was there before the last run that changed something, if there is one.

    The records stay as they are and their ids pending, so a later run judges them afresh.
    """
    undone = transaction.value(select(func.max(history.c.run)))
    if undone is None:
        return None
    result = UndoneRun(undone, transaction.value(select(runs.c.started).where(runs.c.id == undone)))
    source = func.coalesce(records.c.source, documents.c.source)
    query = (
        select(history.c.document, history.c.version, source)
        .join(documents, documents.c.id == history.c.document)
        .outerjoin(versions, versions.c.id == history.c.version)
        .outerjoin(records, records.c.id == versions.c.record)
        .where(history.c.run == undone)
    )
    for rows in transaction.pages(query, history.c.document):
        numbers = take_change_numbers(transaction, len(rows))
        earlier = [
            (source, version, None if version else "undone", number, run, None, document)
            for number, (document, version, source) in zip(numbers, rows, strict=True)
        ]
        transaction.update(documents, "source version removal change run updated", earlier)
        mark_pending(transaction, [row.document for row in rows])
        result.restored += sum(row.version is not None for row in rows)
        result.removed += sum(row.version is None for row in rows)
    transaction.execute(delete(history).where(history.c.run == undone))
    return result
