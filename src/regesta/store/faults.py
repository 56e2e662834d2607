"""Faults: rejects, refusals and id conflicts.

The store keeps each for as long as it lasts. It counts as new until a run has reported it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, func, select, update

from regesta.model.record import Place, Reject
from regesta.store.documents import find_documents
from regesta.store.packing import read_data
from regesta.store.records import place_of
from regesta.store.tables import documents, id_conflicts, parts, records, refusals
from regesta.store.transaction import Transaction

_c = records.c
_IS_CURRENT_REJECT = (_c.cause.is_not(None), _c.missing.is_(None))


class IdConflict(Struct, frozen=True):
    """Different records that share an id."""

    id: str
    places: list[str]  # the winner's first

    def __str__(self) -> str:
        return f'"{self.id}": {self.places[0]} wins over {" and ".join(self.places[1:])}'


def rejects_of(
    transaction: Transaction, source: int, only_new: bool = False, cause: str = ""
) -> Iterator[Reject]:
    """A source's current rejects. `cause` picks those whose cause contains these words."""
    query = select(_c.id, _c.cause, _c.detail, _c.key, _c.origin, _c.number, _c.byte, _c.line)
    query = query.add_columns(_c.data).where(_c.source == source, *_IS_CURRENT_REJECT)
    for rows in transaction.pages(query.where(~_c.reported) if only_new else query, _c.id):
        for row in rows:
            if cause in row.cause:
                data, _ = read_data(transaction.unpack(row.data))
                yield Reject(row.cause, row.detail, place_of(row), data, row.key)


def refusals_of(
    transaction: Transaction, sink: int, name: str, only_new: bool = False, cause: str = ""
) -> Iterator[Reject]:
    """The documents that a sink would not take, as rejects whose key is their id."""
    c = refusals.c
    query = select(c.document, c.cause, c.detail).where(c.sink == sink)
    for rows in transaction.pages(query.where(~c.reported) if only_new else query, c.document):
        found = find_documents(transaction, [row.document for row in rows])
        bodies = {document.id: document.body for document in found}
        for document, why, detail in rows:
            if cause in why:
                yield Reject(
                    why,
                    detail,
                    Place(f'"{document}" in the sink {name}'),
                    bodies.get(document, b""),
                    document,
                )


def count_rejects(transaction: Transaction) -> Mapping[int, int]:
    """The number of current rejects, by source."""
    query = select(_c.source, func.count()).where(*_IS_CURRENT_REJECT).group_by(_c.source)
    return dict(transaction.rows(query))


def count_refusals(transaction: Transaction, sink: int) -> int:
    return transaction.count(refusals, refusals.c.sink == sink)


def count_newly_refused(transaction: Transaction, run: int) -> tuple[int, int]:
    """Count the documents with a new refusal: all of them, and those that this run published.

    A document counts once, however many sinks refuse it.
    """
    query = select(func.count(refusals.c.document.distinct())).where(~refusals.c.reported)
    of_run = query.join(documents, documents.c.id == refusals.c.document)
    return transaction.value(query), transaction.value(of_run.where(documents.c.run == run))


def has_good_records(
    transaction: Transaction, source: int, *conditions: ColumnElement[bool]
) -> bool:
    """Whether the source lists a record that is not rejected."""
    own = select(parts.c.id).where(parts.c.source == source)
    query = select(_c.id).where(_c.part.in_(own), _c.cause.is_(None), _c.missing.is_(None))
    return transaction.row(query.where(*conditions).limit(1)) is not None


def is_last_delivery_rejected(transaction: Transaction, source: int, more_than: int) -> bool:
    """Whether the source's latest records, more than `more_than` of them, are all rejected."""
    latest = select(_c.delivered).where(_c.source == source, *_IS_CURRENT_REJECT)
    since = transaction.value(latest.order_by(_c.delivered.desc()).offset(more_than).limit(1))
    return since is not None and not has_good_records(transaction, source, _c.delivered >= since)


def refuses_latest_changes(transaction: Transaction, sink: int, more_than: int) -> bool:
    """Whether the sink refuses all of the latest runs' changes, which exceed `more_than`."""
    c = documents.c
    live = select(c.run).where(c.version.is_not(None)).order_by(c.change.desc())
    is_refused = select(refusals).where(refusals.c.sink == sink, refusals.c.document == c.id)
    since = transaction.value(live.offset(more_than).limit(1))
    if since is None:
        return False
    return transaction.row(live.where(c.run >= since, ~is_refused.exists()).limit(1)) is None


def drop_rejects(
    transaction: Transaction, source: int, run: int, is_there: Callable[[str], bool]
) -> int:
    """Drop the rejects whose file has gone or was overwritten, and give their number.

    A record that an earlier mapping could map stays, since its documents are published.
    """
    query = select(_c.id, _c.origin, _c.listing).where(_c.source == source, *_IS_CURRENT_REJECT)
    if not (rejects := transaction.rows(query.where(_c.fate.is_(None)))):
        return 0
    readings = select(_c.origin, func.max(_c.listing)).where(_c.source == source)
    latest = dict(transaction.rows(readings.group_by(_c.origin)))
    dropped = [it.id for it in rejects if it.listing < latest[it.origin] or not is_there(it.origin)]
    transaction.update(records, "missing gone", [(run, run, each) for each in dropped])
    return len(dropped)


def has_unmapped_rejects(transaction: Transaction, source: int) -> bool:
    """Whether the source has a reject that no mapping has ever made a document of."""
    query = select(_c.id).where(_c.source == source, *_IS_CURRENT_REJECT, _c.fate.is_(None))
    return transaction.row(query.limit(1)) is not None


def find_id_conflicts(
    transaction: Transaction, only_new: bool, limit: int
) -> tuple[int, list[IdConflict]]:
    """The number of id conflicts, and the first `limit` of them."""
    conditions = [~id_conflicts.c.reported] if only_new else []
    query = select(id_conflicts).where(*conditions).order_by(id_conflicts.c.document).limit(limit)
    first = [IdConflict(row[0], msgspec.json.decode(row[1])) for row in transaction.rows(query)]
    return transaction.count(id_conflicts, *conditions), first


def reported_id_conflicts(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    query = select(id_conflicts.c.document).where(id_conflicts.c.reported)
    return {each for (each,) in transaction.select_in(query, id_conflicts.c.document, ids)}


def mark_reported(transaction: Transaction) -> None:
    """Mark every current fault as reported, so that it is no longer new."""
    for table, conditions in ((records, _IS_CURRENT_REJECT), (refusals, ()), (id_conflicts, ())):
        unreported = update(table).where(~table.c.reported, *conditions)
        transaction.execute(unreported.values(reported=True))
