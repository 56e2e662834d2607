"""Staging: the ids whose winner has to be looked at again."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, exists, select

from regesta.store.tables import pending, records, versions
from regesta.store.transaction import Transaction, chunks


def stage(transaction: Transaction, ids: Iterable[str]) -> None:
    transaction.upsert(pending, [(each, None, None) for each in ids], keep="held accepted")


def stage_keys(transaction: Transaction, keys: Iterable[str | None]) -> None:
    """Stage the documents of all records with these keys, since one may supersede another."""
    for chunk in chunks({key for key in keys if key is not None}):
        stage_where(transaction, records.c.key.in_(chunk))


def stage_where(transaction: Transaction, condition: ColumnElement[bool]) -> None:
    ids = (
        select(versions.c.document)
        .join(records, versions.c.record == records.c.id)
        .where(condition, ~exists().where(pending.c.document == versions.c.document))
        .distinct()
    )
    transaction.execute(pending.insert().from_select(["document"], ids))
