"""Staging: the ids whose winner has to be looked at again."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Insert, exists, select

from regesta.store.tables import pending, records, versions
from regesta.store.transaction import CHUNK, Transaction


def stage(transaction: Transaction, ids: Iterable[str]) -> None:
    transaction.upsert(pending, [(each, None, None) for each in ids], keep="held accepted")


def stage_keys(transaction: Transaction, keys: Iterable[str | None]) -> None:
    """Stage the documents of all records with these keys, since one may supersede another."""
    distinct = {key for key in keys if key is not None}
    transaction.for_chunks(_staging(records.c.key.in_(CHUNK)), distinct)


def stage_where(transaction: Transaction, condition: ColumnElement[bool]) -> None:
    transaction.execute(_staging(condition))


def _staging(condition: ColumnElement[bool]) -> Insert:
    ids = (
        select(versions.c.document)
        .join(records, versions.c.record == records.c.id)
        .where(condition, ~exists().where(pending.c.document == versions.c.document))
        .distinct()
    )
    return pending.insert().from_select(["document"], ids)
