"""The history of one record or document: all that the store knows under an id, for `why`.

Every query uses an index and has a limit.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import select

from regesta.store.packing import read_data
from regesta.store.tables import (
    documents,
    id_conflicts,
    parts,
    pending,
    records,
    refusals,
    runs,
    versions,
)
from regesta.store.transaction import Row, Transaction

MAX_ROWS = 50  # a careless export gives one id to thousands of records
_MAX_REJECTS_SEARCHED = 500

_r, _v = records.c, versions.c


def records_named(transaction: Transaction, name: str) -> list[Row]:
    """The records that have this key or `record_id`, or that gave a document with this id."""
    numbers: list[int] = []
    for column, number in ((_r.key, _r.id), (_v.record_id, _v.record), (_v.document, _v.record)):
        query = select(number).where(column == name).limit(MAX_ROWS)
        numbers += [each for (each,) in transaction.rows(query)]
    return records_numbered(transaction, list(dict.fromkeys(numbers))[:MAX_ROWS])


def records_numbered(transaction: Transaction, numbers: Sequence[int]) -> list[Row]:
    """The records with these numbers. In the rows, `part` is the part's name."""
    columns = [column for column in records.c if column is not _r.part]
    query = select(*columns, parts.c.name.label("part")).join(parts, parts.c.id == _r.part)
    return transaction.select_in(query, _r.id, numbers)


def rejects_with(transaction: Transaction, source: int, text: str) -> Iterator[Row]:
    """Search a source's first rejects for a text, since a reject may have no id to be found by."""
    query = (
        select(_r.id, _r.missing, _r.data)
        .where(_r.source == source, _r.cause.is_not(None))
        .order_by(_r.id)
    )
    for row in transaction.rows(query.limit(_MAX_REJECTS_SEARCHED)):
        if row.missing is None and text.encode() in read_data(transaction.unpack(row.data))[0]:
            yield from records_numbered(transaction, [row.id])


def versions_of(transaction: Transaction, record: int) -> Sequence[Row]:
    query = select(_v.id, _v.document, _v.hash, _v.retired).where(_v.record == record)
    return transaction.rows(query.limit(MAX_ROWS))


def document_named(transaction: Transaction, name: str) -> Row | None:
    """A document's row, with the `record` and `hash` of the published version if there is one."""
    query = select(documents, _v.record, _v.hash).outerjoin(versions, _v.id == documents.c.version)
    return transaction.row(query.where(documents.c.id == name))


def pending_change(transaction: Transaction, document: str) -> Row | None:
    return transaction.row(select(pending).where(pending.c.document == document))


def id_conflict_places(transaction: Transaction, document: str) -> list[str]:
    places = transaction.value(
        select(id_conflicts.c.places).where(id_conflicts.c.document == document)
    )
    return msgspec.json.decode(places or "[]", type=list[str])


def refusal_of(transaction: Transaction, sink: int, document: str) -> Row | None:
    c = refusals.c
    return transaction.row(select(refusals).where(c.sink == sink, c.document == document))


def start_of(transaction: Transaction, run: int) -> Any:
    return transaction.value(select(runs.c.started).where(runs.c.id == run))
