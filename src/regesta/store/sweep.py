"""The sweep: deciding which of the records that a source no longer lists have really left it.

Such a record is `missing` at first, and `gone` once it is swept. Until then it is "spared".
"""

from collections.abc import Sequence

from sqlalchemy import func, select

from regesta.store.database import Store
from regesta.store.pending import mark_pending_by_key
from regesta.store.tables import records, versions
from regesta.store.transaction import Row, Transaction

_c = records.c
_UNDECIDED = (_c.missing.is_not(None), _c.gone.is_(None))
_NEVER_MAPPED = (_c.cause.is_not(None), _c.fate.is_(None), _c.missing.is_(None))


def sweep(store: Store, source: int, run: int, is_complete: bool) -> None:
    """Mark a source's missing records as gone, and their ids as pending.

    A record is spared if a reject may be its new version, or if the harvest was not complete.
    """
    query = select(_c.id, _c.key, _c.fate, _c.missing).where(_c.source == source, *_UNDECIDED)
    after = newest_keyless = None
    while True:
        with store.writing() as transaction:
            if not (rows := transaction.page(query, _c.id, after)):
                return
            if newest_keyless is None:
                newest_keyless = _newest_keyless_reject(transaction, source)
            _sweep_page(transaction, source, run, rows, newest_keyless if is_complete else run)
        after = rows[-1].id


def was_read_whole(source: Row) -> bool:
    """Whether a source's last harvest came to its end, with no problem and no damaged file."""
    return not (source.harvest or source.problem or source.damage)


def release_spared(transaction: Transaction, source: Row, run: int) -> bool:
    """Sweep the records that are spared only because of a reject without a key.

    Nothing is swept unless the source was read whole. Return whether any record was.
    """
    if not was_read_whole(source):
        return False
    query = select(_c.id, _c.key, _c.fate, _c.missing).where(_c.source == source.id, *_UNDECIDED)
    count = 0
    for rows in transaction.pages(query, _c.id):
        count += _sweep_page(transaction, source.id, run, rows, spared_up_to=0)
    return count > 0


def count_spared(transaction: Transaction, source: int) -> int:
    return transaction.count(records, _c.source == source, *_UNDECIDED)


def _sweep_page(
    transaction: Transaction, source: int, run: int, rows: Sequence[Row], spared_up_to: int
) -> int:
    gone = _records_that_left(transaction, source, rows, spared_up_to)
    transaction.update(records, "gone", [(run, row.id) for row in gone])
    mark_pending_by_key(transaction, [row.key for row in gone])
    return len(gone)


def _newest_keyless_reject(transaction: Transaction, source: int) -> int:
    """The harvest that brought the latest reject without a key, or 0.

    Such a reject may be any record that was still listed before the reject came.
    """
    query = select(func.max(_c.arrived)).where(_c.source == source, *_NEVER_MAPPED)
    return int(transaction.value(query.where(func.coalesce(_c.key, "") == "")) or 0)


def _records_that_left(
    transaction: Transaction, source: int, rows: Sequence[Row], spared_up_to: int
) -> list[Row]:
    query = select(versions.c.record, versions.c.record_id).where(versions.c.record_id.is_not(None))
    own_ids = dict(transaction.select_in(query, versions.c.record, [row.id for row in rows]))
    names = {row.key for row in rows if row.key} | set(own_ids.values())
    query = select(_c.source, _c.key, _c.fate, _c.arrived).where(_c.missing.is_(None))
    rejected, renewed = set(), {}  # type: ignore[var-annotated]
    for other in transaction.select_in(query, _c.key, names):
        if other.source == source and other.fate is None:
            rejected.add(other.key)
        elif other.source == source:
            renewed[other.key] = max(other.arrived, renewed.get(other.key, 0))

    def has_left(row: Row) -> bool:
        if row.fate is None or renewed.get(row.key, 0) >= row.missing:
            return True
        return row.missing > spared_up_to and not rejected & {row.key, own_ids.get(row.id)}

    return [row for row in rows if has_left(row)]
