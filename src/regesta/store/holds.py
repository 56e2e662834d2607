"""Holds: losses of documents or fields that are too large to publish until a person accepts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import delete, func, select, update

from regesta.model.visibility import VisibilityFilter
from regesta.store.changes import WHOLE_DOCUMENT, Change, all_changes, filled_among, is_within
from regesta.store.runs import now
from regesta.store.sources import all_sources
from regesta.store.tables import counters, documents, holds, pending, runs, sources, versions
from regesta.store.transaction import Row, Transaction

EXAMPLES = 5
_FEW_DELETIONS = 100

# Names in the table `counters`, by source.
_EARLIER = "vanished before the hold of {}"
_ACCEPTED = "last run with accepted removals of {}"

_HoldKind = Literal["removed", "emptied", "removals", "field", "leftovers", "doubts"]
_Percent = Annotated[float, Meta(gt=0, le=100)]


class SourceLimits(Struct, frozen=True):
    """The `limits` table of a source: which losses are held, or count as a problem."""

    vanished_percent: _Percent = 5
    days: Annotated[int, Meta(ge=0, le=90)] = 7  # the store forgets removals after 90
    deleted_percent: _Percent = 20
    removed_percent: _Percent = 50
    most_removed: Annotated[int, Meta(ge=0)] = 10_000
    field_percent: _Percent = 20
    rejected_percent: _Percent = 20
    more_than: Annotated[int, Meta(ge=0)] = 10

    def too_many_vanish(self, count: int, total: int) -> bool:
        """The limit for documents that go without their source saying so."""
        return self._reaches(self.vanished_percent, count, total) or self.exceeds_total_removals(
            count, total
        )

    def too_many_are_deleted(self, count: int, total: int) -> bool:
        """The limit for documents that their source says are gone."""
        is_bulk = count > _FEW_DELETIONS and self._reaches(self.deleted_percent, count, total)
        return is_bulk or self.exceeds_total_removals(count, total)

    def exceeds_total_removals(self, count: int, total: int) -> bool:
        """The limit for all removals together."""
        is_large_share = total > self.more_than and count * 100 >= total * self.removed_percent
        return is_large_share or count > self.most_removed

    def too_many_lose_a_field(self, count: int, total: int) -> bool:
        return self._reaches(self.field_percent, count, total)

    def too_many_are_rejected(self, count: int, total: int) -> bool:
        return self._reaches(self.rejected_percent, count, total)

    def _reaches(self, percent: float, count: int, total: int) -> bool:
        return count > self.more_than and count * 100 >= total * percent


class Hold(Struct, frozen=True):
    """A loss that waits for a person to accept it.

    A source's hold is of the kind "removed", "emptied", "removals" or "field". A sink's hold is on
    its orphans: "leftovers" if they are too many, and "doubts" if they may come from rejected
    records.
    """

    name: str  # of the source, or for orphans the sink
    kind: _HoldKind
    count: int
    total: int  # of how many documents; for a field, those that had it
    since: int
    examples: Sequence[str]
    field: str = WHOLE_DOCUMENT
    earlier: int = 0  # documents that vanished on the days before, and count towards the limit

    def __str__(self) -> str:
        count, total = f"{self.count:,}", f"{self.total:,}"
        what = {
            "removed": f"the source has left the project file; {count} documents would go",
            "emptied": f"the source would be emptied; {count} documents would go",
            "removals": f"{count} of {total} documents would be removed",
            "field": f'"{self.field}" would vanish from {count} of {total} documents that have it',
            "leftovers": f"{count} of the {total} documents it owns come from no source",
            "doubts": f"{count} documents come from no source, unless from a rejected record",
        }[self.kind]
        if self.earlier:
            what += f", after {self.earlier:,} that vanished in earlier runs"
        return f"{self.name}: {what} ({', '.join(self.examples)})"


class ActiveHolds:
    """The holds in force on the sources, which say which changes must wait."""

    def __init__(self) -> None:
        self._holds: dict[tuple[int, str], Hold] = {}  # by source and field
        self._holding_deletions: set[int] = set()

    def add(self, source: int, hold: Hold, covers_deletions: bool = False) -> None:
        self._holds[source, hold.field] = hold
        if covers_deletions:
            self._holding_deletions.add(source)

    def as_list(self) -> list[Hold]:
        return list(self._holds.values())

    def held_losses(self, change: Change) -> list[str]:
        """The losses for which the change must wait."""
        if not change.losses or change.old is None:
            return []
        source = change.old.source
        if change.is_explicit_deletion and source not in self._holding_deletions:
            return []
        return [loss for loss in _unaccepted(change) if (source, loss) in self._holds]

    def save(self, transaction: Transaction) -> None:
        transaction.execute(delete(holds))
        rows = [
            (*key, hold.kind, hold.count, hold.total, hold.since, _to_text(hold.examples))
            for key, hold in self._holds.items()
        ]
        transaction.insert(holds, rows)
        earlier = [
            (_EARLIER.format(source), hold.earlier)
            for (source, field), hold in self._holds.items()
            if field == WHOLE_DOCUMENT
        ]
        transaction.upsert(counters, earlier)


def stored_holds(transaction: Transaction) -> dict[tuple[int, str], Hold]:
    """The sources' holds as the last run left them, by source and field."""
    query = select(holds, sources.c.name).join(sources, sources.c.id == holds.c.source)
    found = {}
    for source, field, kind, count, total, since, examples, name in transaction.rows(query):
        ids = msgspec.json.decode(examples)
        earlier = _counter(transaction, _EARLIER.format(source)) if field == WHOLE_DOCUMENT else 0
        found[source, field] = Hold(name, kind, count, total, since, ids, field, earlier)
    return found


def accept(transaction: Transaction, source: int) -> bool:
    """Release what is held of a source now, and no later loss. Return whether it had a hold."""
    of_source = select(documents).where(
        documents.c.id == pending.c.document, documents.c.source == source
    )
    query = select(pending).where(pending.c.held.is_not(None), of_source.exists())
    for rows in transaction.pages(query, pending.c.document):
        released = [
            (_merged_lists(held, accepted), None, document) for document, held, accepted in rows
        ]
        transaction.update(pending, "accepted held", released)
    return transaction.execute(delete(holds).where(holds.c.source == source)) > 0


def mark_held(transaction: Transaction, held: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Note with each pending id the losses that are held, which are all that `accept` releases."""
    transaction.update(pending, "held", [(_to_text(losses), name) for name, losses in held])


def clear_held_marks(transaction: Transaction) -> None:
    transaction.execute(update(pending).where(pending.c.held.is_not(None)).values(held=None))


def save_accepted(transaction: Transaction, published: Iterable[Change], run: int) -> None:
    """Note the sources whose accepted removals were published. Their vanished documents are counted
    anew from this run on.
    """
    accepted = {
        each.old.source for each in published if each.old and WHOLE_DOCUMENT in each.accepted
    }
    transaction.upsert(counters, [(_ACCEPTED.format(source), run) for source in accepted])


def find_holds(
    transaction: Transaction,
    limits: Mapping[int, SourceLimits],
    visibility: VisibilityFilter,
    pages: Iterable[list[Change]] | None = None,
) -> ActiveHolds:
    """Find the holds that the pending changes call for, before any of them is published."""
    by_source: dict[int, _SourceLosses] = defaultdict(_SourceLosses)
    for changes in pages or all_changes(transaction, visibility, published_only=True):
        for change in changes:
            if change.old:
                by_source[change.old.source].add(change)
    stored, found = stored_holds(transaction), ActiveHolds()
    for source in all_sources(transaction):
        before = {field: hold for (number, field), hold in stored.items() if number == source.id}
        own_limits = limits.get(source.id, SourceLimits())
        check = _SourceCheck(transaction, source, own_limits, by_source[source.id], before)
        check.hold_removals(found, visibility)
        check.hold_fields(found)
    return found


def count_documents(transaction: Transaction, source: int) -> int:
    """The number of a source's live documents."""
    c = documents.c
    return transaction.count(documents, c.source == source, c.version.is_not(None))


class _Losses:
    """The number of documents that suffer one kind of loss, and the first few ids."""

    def __init__(self) -> None:
        self.count = 0
        self.examples: list[str] = []

    def add(self, document: str) -> None:
        self.count += 1
        if self.count <= EXAMPLES:
            self.examples.append(document)


class _SourceLosses:
    """What one source would lose, and no one has accepted."""

    def __init__(self) -> None:
        self.leaving = 0  # also if accepted
        self.removed, self.vanished = _Losses(), _Losses()
        self.fields: dict[str, _Losses] = defaultdict(_Losses)
        self.outermost: set[str] = set()  # fields that a document loses without the one around them

    def add(self, change: Change) -> None:
        self.leaving += change.leaves_its_source
        losses = _unaccepted(change)
        for loss in losses:
            if loss == WHOLE_DOCUMENT:
                self.removed.add(change.document)
                if not change.is_explicit_deletion:
                    self.vanished.add(change.document)
            else:
                self.fields[loss].add(change.document)
        lost = set(change.losses)
        self.outermost.update(it for it in losses if _outer(it) not in lost)


class _SourceCheck:
    """Compares a source's losses with its limits.

    An existing hold is judged by the size and the date at which it began, so that neither additions
    nor waiting can end it.
    """

    def __init__(
        self,
        transaction: Transaction,
        source: Row,
        limits: SourceLimits,
        source_losses: _SourceLosses,
        before: Mapping[str, Hold],
    ) -> None:
        self._transaction, self._source, self._limits = transaction, source, limits
        self._losses, self._before = source_losses, before

    def hold_removals(self, found: ActiveHolds, visibility: VisibilityFilter) -> None:
        removed, vanished = self._losses.removed, self._losses.vanished
        if not removed.count:
            return
        source, limits, before = self._source.id, self._limits, self._before.get(WHOLE_DOCUMENT)
        size = count_documents(self._transaction, source)
        total = max(removed.count, min(size, before.total)) if before else size
        earlier = self._vanished_earlier() if vanished.count else 0
        was_held = before is not None and removed.count >= before.total
        if self._source.rank is None:
            found.add(source, self._hold("removed", removed, total), covers_deletions=True)
        elif self._losses.leaving == size and not self._gains_documents(visibility):
            found.add(source, self._hold("emptied", removed, total), covers_deletions=True)
        elif limits.too_many_are_deleted(removed.count - vanished.count, total):
            found.add(source, self._hold("removals", removed, total), covers_deletions=True)
        elif vanished.count and limits.too_many_vanish(vanished.count + earlier, total + earlier):
            found.add(source, self._hold("removals", vanished, total, earlier=earlier))
        elif was_held or limits.exceeds_total_removals(removed.count, total):
            found.add(source, self._hold("removals", removed, total), covers_deletions=True)

    def hold_fields(self, found: ActiveHolds) -> None:
        lost, held = self._losses.fields, set[str]()
        totals = self._count_having([it for it in lost if lost[it].count > self._limits.more_than])
        for field, total in sorted(totals.items()):
            if field in self._losses.outermost or _outer(field) not in held:
                found.add(self._source.id, self._hold("field", lost[field], total, field))
            held.add(field)

    def _hold(
        self,
        kind: _HoldKind,
        losses: _Losses,
        total: int,
        field: str = WHOLE_DOCUMENT,
        earlier: int = 0,
    ) -> Hold:
        name, since = self._source.name, self._since(field)
        return Hold(name, kind, losses.count, total, since, losses.examples, field, earlier)

    def _since(self, field: str) -> int:
        return self._before[field].since if field in self._before else now()

    def _vanished_earlier(self) -> int:
        """Documents that vanished within the last `days` and have not come back."""
        start = self._since(WHOLE_DOCUMENT) - self._limits.days * 24 * 3600
        accepted = _counter(self._transaction, _ACCEPTED.format(self._source.id))
        recent = select(func.min(runs.c.id)).where(runs.c.started > start, runs.c.id > accepted)
        if not self._limits.days or (first := self._transaction.value(recent)) is None:
            return 0
        c = documents.c
        has_vanished = c.removal.is_not(None), c.removal.in_(("swept", "replaced"))
        is_recent = c.run >= first, c.source == self._source.id
        return self._transaction.count(documents, *has_vanished, *is_recent)

    def _gains_documents(self, visibility: VisibilityFilter) -> bool:
        return any(
            change.new and change.new.source == self._source.id
            for changes in all_changes(self._transaction, visibility)
            for change in changes
        )

    def _count_having(self, fields: Collection[str]) -> dict[str, int]:
        """For those of `fields` that too many documents lose: how many have them."""
        lost, are_too_many = self._losses.fields, self._limits.too_many_lose_a_field
        still_held = {
            field: max(lost[field].count, before.total)
            for field in fields
            if (before := self._before.get(field)) and are_too_many(lost[field].count, before.total)
        }
        undecided, having = set(fields) - still_held.keys(), Counter[str]()
        query = select(documents.c.id, versions.c.body).where(documents.c.source == self._source.id)
        query = query.join(versions, versions.c.id == documents.c.version)
        for rows in self._transaction.pages(query, documents.c.id) if undecided else ():
            for _, body in rows:
                having.update(filled_among(self._transaction.unpack(body), undecided))
            undecided = {it for it in undecided if are_too_many(lost[it].count, having[it])}
            if not undecided:
                break
        return still_held | {field: max(lost[field].count, having[field]) for field in undecided}


def _outer(field: str) -> str:
    """The field that this one is nested in, if any."""
    return field.rpartition(".")[0]


def _counter(transaction: Transaction, name: str) -> int:
    return int(transaction.value(select(counters.c.value).where(counters.c.name == name)) or 0)


def _unaccepted(change: Change) -> Sequence[str]:
    """The losses that no one has accepted. Accepting a field's covers the fields nested in it."""
    if not change.accepted:
        return change.losses
    return [it for it in change.losses if not any(is_within(it, each) for each in change.accepted)]


def _merged_lists(held: str, accepted: str | None) -> str:
    return _to_text([*msgspec.json.decode(held), *msgspec.json.decode(accepted or "[]")])


def _to_text(names: Sequence[str]) -> str:
    return msgspec.json.encode(names).decode()
