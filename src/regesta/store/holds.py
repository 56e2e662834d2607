"""Losses too large to publish without a person's word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import delete, select, update

from regesta.store.changes import WHOLE, Change, all_changes, field_names
from regesta.store.runs import now
from regesta.store.sources import all_sources
from regesta.store.tables import documents, holds, pending, sources, versions
from regesta.store.transaction import Row, Transaction

MOST_REMOVALS = 10_000
FEW = 100  # this many removals or lost values never need a word, whatever their share
EXAMPLES = 5

Kind = Literal["removed", "emptied", "removals", "field", "leftovers", "doubts"]


class Hold(Struct, frozen=True):
    name: str  # of the source, or for leftovers the sink
    kind: Kind
    count: int
    total: int  # of how many documents; for a field, those that had it
    since: int
    examples: Sequence[str]
    field: str = WHOLE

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
        return f"{self.name}: {what} ({', '.join(self.examples)})"


def are_too_many(removals: int, total: int) -> bool:
    return removals > MOST_REMOVALS or (removals > FEW and removals * 5 >= total)


class Holds:
    """The holds in force, which say which changes must wait."""

    def __init__(self, by_source_and_field: dict[tuple[int, str], Hold]) -> None:
        self._holds = by_source_and_field

    def as_list(self) -> list[Hold]:
        return list(self._holds.values())

    def keep_back(self, change: Change) -> list[str]:
        """The losses for which the change must wait."""
        if not change.losses or change.old is None:
            return []
        source = change.old.source
        return [loss for loss in _unaccepted(change) if (source, loss) in self._holds]

    def save(self, transaction: Transaction) -> None:
        transaction.execute(delete(holds))
        rows = [
            (*key, hold.kind, hold.count, hold.total, hold.since, _to_text(hold.examples))
            for key, hold in self._holds.items()
        ]
        transaction.insert(holds, rows)


def stored_holds(transaction: Transaction) -> dict[tuple[int, str], Hold]:
    query = select(holds, sources.c.name).join(sources, sources.c.id == holds.c.source)
    found = {}
    for source, field, kind, count, total, since, examples, name in transaction.rows(query):
        ids = msgspec.json.decode(examples)
        found[source, field] = Hold(name, kind, count, total, since, ids, field)
    return found


def accept(transaction: Transaction, source: int) -> bool:
    """Release what is held of this source, and nothing that may come after."""
    of_source = select(documents).where(
        documents.c.id == pending.c.document, documents.c.source == source
    )
    query = select(pending).where(pending.c.held.is_not(None), of_source.exists())
    for rows in transaction.pages(query, pending.c.document):
        released = [(_both(held, accepted), None, document) for document, held, accepted in rows]
        transaction.update(pending, "accepted held", released)
    return transaction.execute(delete(holds).where(holds.c.source == source)) > 0


def mark_held(transaction: Transaction, held: Iterable[tuple[str, Sequence[str]]]) -> None:
    transaction.update(pending, "held", [(_to_text(losses), name) for name, losses in held])


def forget_marks(transaction: Transaction) -> None:
    transaction.execute(update(pending).where(pending.c.held.is_not(None)).values(held=None))


def survey(transaction: Transaction, pages: Iterable[list[Change]] | None = None) -> Holds:
    """The holds that the pending changes call for, judged before any of them is published."""
    tallies: dict[int, _Tally] = defaultdict(_Tally)
    for changes in pages or all_changes(transaction, published_only=True):
        for change in changes:
            if change.old:
                tallies[change.old.source].add(change)
    earlier = stored_holds(transaction)
    found = {}
    for source in all_sources(transaction):
        tally = tallies[source.id]
        for loss, count in sorted(tally.losses.items()):
            before = earlier.get((source.id, loss))
            if loss == WHOLE:
                judged = _judge_removals(transaction, source, tally, before)
            else:
                judged = _judge_field(transaction, source.id, loss, count, before)
            if judged:
                kind, total = judged
                since, examples = before.since if before else now(), tally.examples[loss]
                found[source.id, loss] = Hold(
                    source.name, kind, count, total, since, examples, loss
                )
    return Holds(found)


class _Tally:
    def __init__(self) -> None:
        self.losses: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = defaultdict(list)
        self.leaving = 0

    def add(self, change: Change) -> None:
        self.leaving += change.leaves_its_source
        for loss in _unaccepted(change):
            self.losses[loss] += 1
            if self.losses[loss] <= EXAMPLES:
                self.examples[loss].append(change.document)


def _judge_removals(
    transaction: Transaction, source: Row, tally: _Tally, before: Hold | None
) -> tuple[Kind, int] | None:
    """A standing hold is judged by the size that the source had then: additions cannot end it."""
    count = tally.losses[WHOLE]
    size = transaction.count(
        documents, documents.c.source == source.id, documents.c.version.is_not(None)
    )
    total = max(count, min(size, before.total)) if before else size
    if source.rank is None:
        return "removed", total
    if tally.leaving == size and not _gains_documents(transaction, source.id):
        return "emptied", total
    if are_too_many(count, total) or (before and count >= before.count):
        return "removals", total
    return None


def _gains_documents(transaction: Transaction, source: int) -> bool:
    return any(
        change.new and change.new.source == source
        for changes in all_changes(transaction)
        for change in changes
    )


def _judge_field(
    transaction: Transaction, source: int, field: str, count: int, before: Hold | None
) -> tuple[Kind, int] | None:
    if count <= FEW:
        return None
    if before and count * 2 >= before.total:
        return "field", max(count, before.total)
    query = select(documents.c.id, versions.c.body).where(documents.c.source == source)
    had_it = 0
    for rows in transaction.pages(
        query.join(versions, versions.c.id == documents.c.version), documents.c.id
    ):
        had_it += sum(field in field_names(transaction.unpack(body)) for _, body in rows)
        if had_it > count * 2:
            return None
    return "field", had_it


def _unaccepted(change: Change) -> list[str]:
    return [loss for loss in change.losses if loss not in change.accepted]


def _both(held: str, accepted: str | None) -> str:
    return _to_text([*msgspec.json.decode(held), *msgspec.json.decode(accepted or "[]")])


def _to_text(names: Sequence[str]) -> str:
    return msgspec.json.encode(names).decode()
