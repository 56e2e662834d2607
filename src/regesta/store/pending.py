"""Pending ids: those whose records have changed, so that their winner must be chosen again."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, select

from regesta.store.tables import pending, records, versions
from regesta.store.transaction import Transaction

_WITH_RECORDS = versions.join(records, versions.c.record == records.c.id)


def mark_pending(transaction: Transaction, ids: Iterable[str]) -> None:
    transaction.upsert(pending, [(each, None, None) for each in ids], keep="held accepted")


def mark_pending_by_key(transaction: Transaction, keys: Iterable[str | None]) -> None:
    """Mark the documents of all records with these keys, since one record may supersede another."""
    query = select(versions.c.document).select_from(_WITH_RECORDS)
    rows = transaction.select_in(query, records.c.key, {key for key in keys if key is not None})
    mark_pending(transaction, dict.fromkeys(each for (each,) in rows))


def mark_pending_where(transaction: Transaction, condition: ColumnElement[bool]) -> None:
    """Mark the documents of all versions and records that meet a condition."""
    query = select(versions.c.document).select_from(_WITH_RECORDS).where(condition).distinct()
    for rows in transaction.pages(query, versions.c.document):
        mark_pending(transaction, [each for (each,) in rows])
