"""Published documents, and the log of their changes."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import func, select, update

from regesta.model.document import DELETED, DatedDocument, Document, to_json
from regesta.store.merging import merged_bodies
from regesta.store.packing import unpacked_size
from regesta.store.tables import counters, documents, runs, versions
from regesta.store.transaction import Row, Transaction

_BATCH_BYTES = 2 * 2**20  # a sink holds a batch several times over

_c = documents.c
_IS_CHANGE = counters.c.name == "change"
_CHANGED = select(runs.c.started).where(runs.c.id == _c.run).scalar_subquery()
_UPDATED = func.coalesce(_c.updated, _CHANGED)
_CONTENT = (_c.id, versions.c.body, _c.created, _UPDATED)
_LOG = select(_c.change, *_CONTENT).outerjoin(versions, versions.c.id == _c.version)
_LIVE = select(*_CONTENT).join(versions, versions.c.id == _c.version)


def take_change_numbers(transaction: Transaction, count: int) -> range:
    """Numbers in commit order: the counter's row stays locked until the transaction ends.

    A sequence would let a later number be seen first, and a sink's cursor pass the earlier one.
    """
    transaction.execute(update(counters).where(_IS_CHANGE).values(value=counters.c.value + count))
    last = last_change(transaction)
    return range(last - count + 1, last + 1)


def lock_log(transaction: Transaction) -> None:
    """Every writer does so before it touches a document, so that no two can deadlock."""
    take_change_numbers(transaction, 0)


def last_change(transaction: Transaction) -> int:
    return int(transaction.value(select(counters.c.value).where(_IS_CHANGE)))


def log_changes(transaction: Transaction, ids: Iterable[str]) -> None:
    """Have the sinks take these documents again, if they are live."""
    lock_log(transaction)
    live = sorted(live_ids(transaction, ids))
    numbers = take_change_numbers(transaction, len(live))
    transaction.update(documents, "change", list(zip(numbers, live, strict=True)))


def changes_between(
    transaction: Transaction, after: int, up_to: int, deletions_after: int = 0
) -> Iterator[list[Document]]:
    """Batches of documents and deletions, in the order of their latest changes."""
    query = _LOG.where(_c.change > after, _c.change <= up_to)
    query = query.where(_c.version.is_not(None) | (_c.change > deletions_after))
    for rows in transaction.pages(query, _c.change):
        yield from _batches(transaction, [row[1:] for row in rows])


def count_changes(transaction: Transaction, after: int, deletions_after: int) -> int:
    is_due = _c.version.is_not(None) | (_c.change > deletions_after)
    return transaction.count(documents, _c.change > after, is_due)


def count_live(transaction: Transaction) -> dict[int, int]:
    """By source."""
    query = select(_c.source, func.count()).where(_c.version.is_not(None)).group_by(_c.source)
    return dict(transaction.rows(query))


def live_documents(transaction: Transaction) -> Iterator[list[Document]]:
    """Batches in the order of their ids."""
    for rows in transaction.pages(_LIVE, _c.id):
        yield from _batches(transaction, rows)


def find_documents(transaction: Transaction, ids: Sequence[str]) -> list[Document]:
    """Those that are live, in the order of `ids`."""
    found = {row[0]: row for row in transaction.among(_LIVE, _c.id, ids)}
    return _documents(transaction, [found[each] for each in ids if each in found])


def versions_of(transaction: Transaction, ids: Collection[str]) -> list[Document]:
    """The live documents with these ids, and every version of them that is still stored."""
    query = select(versions.c.document, versions.c.body).where(versions.c.body.is_not(None))
    rows = transaction.among(query, versions.c.document, ids)
    stored = [Document(each, transaction.unpack(body)) for each, body in rows]
    return [*find_documents(transaction, list(ids)), *stored]


def unchanged_since(transaction: Transaction, ids: Iterable[str], change: int) -> list[Document]:
    """The documents and deletions with these ids, but for those that changed after `change`."""
    rows = transaction.among(_LOG, _c.id, ids)
    return _documents(transaction, [row[1:] for row in rows if row[0] <= change])


def live_ids(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    query = select(_c.id).where(_c.version.is_not(None))
    return {each for (each,) in transaction.among(query, _c.id, ids)}


def update_times(transaction: Transaction, ids: Iterable[str]) -> dict[str, int]:
    return dict(transaction.among(select(_c.id, _UPDATED), _c.id, ids))


def deleted_ids(transaction: Transaction, ids: Iterable[str], after: int) -> list[str]:
    """Those whose deletion came after the change `after`."""
    query = select(_c.id, _c.change).where(_c.version.is_(None))
    return [each for each, change in transaction.among(query, _c.id, ids) if change > after]


def deletion(document: str) -> Document:
    return Document(document, to_json({"id": document, DELETED: True}), True)


def _batches(transaction: Transaction, rows: Sequence[Row]) -> Iterator[list[Document]]:
    """A page of large documents is unpacked some at a time."""
    start = size = 0
    for end, (_, body, _, _) in enumerate(rows, 1):
        size += unpacked_size(body) if body else 0
        if size >= _BATCH_BYTES or end == len(rows):
            yield _documents(transaction, rows[start:end])
            start, size = end, 0


def _documents(transaction: Transaction, rows: Sequence[Row]) -> list[Document]:
    mapped = {each: transaction.unpack(body) for each, body, _, _ in rows if body is not None}
    whole = merged_bodies(transaction, mapped)
    return [
        DatedDocument(each, whole[each], False, created, max(created, updated or 0))
        if each in whole
        else deletion(each)
        for each, _, created, updated in rows
    ]
