"""Taking back what a run published."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct
from sqlalchemy import delete, func, select

from regesta.store.documents import count_live, take_change_numbers
from regesta.store.holds import Limits
from regesta.store.pending import stage
from regesta.store.tables import documents, history, records, runs, versions
from regesta.store.transaction import Transaction


class TakenBack(Struct):
    run: int
    started: int
    restored: int = 0
    removed: int = 0


def count_drastic_removals(transaction: Transaction, limits: Mapping[int, Limits]) -> int:
    """All that `take_back` would remove, if a run would hold as many deletions; else 0."""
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
        limits.get(source, Limits()).too_many_are_deleted(count, sizes[source])
        or (count == sizes[source] and source not in revived)
        for source, count in removed.items()
    )
    return removed.total() if is_drastic else 0


def take_back(transaction: Transaction, run: int) -> TakenBack | None:
    """Publish again what was there before the last run that changed something, if there is one.

    The records stay as they are and their ids pending, so a later run judges them afresh.
    """
    undone = transaction.value(select(func.max(history.c.run)))
    if undone is None:
        return None
    taken = TakenBack(undone, transaction.value(select(runs.c.started).where(runs.c.id == undone)))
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
        stage(transaction, [row.document for row in rows])
        taken.restored += sum(row.version is not None for row in rows)
        taken.removed += sum(row.version is None for row in rows)
    transaction.execute(delete(history).where(history.c.run == undone))
    return taken
