"""Published documents: reading them, the log of their changes, and curators' decisions on them.

A published document is three layers, merged when it is read: what the mapping made, what enrichers
added, and what curators decided. Writing a decision does not need the run's lock.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import delete, func, select, update

from regesta.model.document import DELETED, DatedDocument, Document, Fields, to_json
from regesta.store.packing import unpacked_size
from regesta.store.runs import now
from regesta.store.tables import (
    counters,
    decisions,
    documents,
    enriched,
    enrichments,
    runs,
    versions,
)
from regesta.store.transaction import Row, Transaction

_BATCH_BYTES = 2 * 2**20  # a sink holds a batch several times over

_c = documents.c
_IS_CHANGE = counters.c.name == "change"
_CHANGED = select(runs.c.started).where(runs.c.id == _c.run).scalar_subquery()
_UPDATED = func.coalesce(_c.updated, _CHANGED)
_CONTENT = (_c.id, versions.c.body, _c.created, _UPDATED)
_LOG = select(_c.change, *_CONTENT).outerjoin(versions, versions.c.id == _c.version)
_LIVE = select(*_CONTENT).join(versions, versions.c.id == _c.version)

_ENRICHMENTS = (
    select(enriched.c.document, enrichments.c.fields)
    .join(
        enrichments,
        (enrichments.c.model == enriched.c.model) & (enrichments.c.input == enriched.c.input),
    )
    .order_by(enriched.c.document, enriched.c.enricher)
)


def take_change_numbers(transaction: Transaction, count: int) -> range:
    """Take the next numbers of the change log. They come in commit order, since the counter's row
    stays locked until the transaction ends.

    An SQL sequence would not do: its numbers can commit out of order, so a sink could skip one.
    """
    transaction.execute(update(counters).where(_IS_CHANGE).values(value=counters.c.value + count))
    last = last_change(transaction)
    return range(last - count + 1, last + 1)


def lock_log(transaction: Transaction) -> None:
    """Lock the change log. Each writer does so before it touches a document, against deadlocks."""
    take_change_numbers(transaction, 0)


def last_change(transaction: Transaction) -> int:
    """The number of the latest change."""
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
    """The number of documents and deletions that `changes_between` would give."""
    is_due = _c.version.is_not(None) | (_c.change > deletions_after)
    return transaction.count(documents, _c.change > after, is_due)


def count_live(transaction: Transaction) -> dict[int, int]:
    """The number of live documents, by source."""
    query = select(_c.source, func.count()).where(_c.version.is_not(None)).group_by(_c.source)
    return dict(transaction.rows(query))


def live_documents(transaction: Transaction) -> Iterator[list[Document]]:
    """Batches of all live documents, in the order of their ids."""
    for rows in transaction.pages(_LIVE, _c.id):
        yield from _batches(transaction, rows)


def find_documents(transaction: Transaction, ids: Sequence[str]) -> list[Document]:
    """The live documents with these ids, in the order of `ids`."""
    found = {row[0]: row for row in transaction.select_in(_LIVE, _c.id, ids)}
    return _documents(transaction, [found[each] for each in ids if each in found])


def versions_of(transaction: Transaction, ids: Collection[str]) -> list[Document]:
    """The live documents with these ids, and every version of them that is still stored."""
    query = select(versions.c.document, versions.c.body).where(versions.c.body.is_not(None))
    rows = transaction.select_in(query, versions.c.document, ids)
    stored = [Document(each, transaction.unpack(body)) for each, body in rows]
    return [*find_documents(transaction, list(ids)), *stored]


def unchanged_since(transaction: Transaction, ids: Iterable[str], change: int) -> list[Document]:
    """The documents and deletions with these ids, but for those that changed after `change`."""
    rows = transaction.select_in(_LOG, _c.id, ids)
    return _documents(transaction, [row[1:] for row in rows if row[0] <= change])


def live_ids(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    query = select(_c.id).where(_c.version.is_not(None))
    return {each for (each,) in transaction.select_in(query, _c.id, ids)}


def update_times(transaction: Transaction, ids: Iterable[str]) -> dict[str, int]:
    """By id, when a public value of the document last changed."""
    return dict(transaction.select_in(select(_c.id, _UPDATED), _c.id, ids))


def deleted_ids(transaction: Transaction, ids: Iterable[str], after: int) -> list[str]:
    """Those ids whose deletion came after the change `after`."""
    query = select(_c.id, _c.change).where(_c.version.is_(None))
    return [each for each, change in transaction.select_in(query, _c.id, ids) if change > after]


def deletion(document: str) -> Document:
    """The document that tells a sink to delete this id."""
    return Document(document, to_json({"id": document, DELETED: True}), True)


def _batches(transaction: Transaction, rows: Sequence[Row]) -> Iterator[list[Document]]:
    """Unpack a page of rows, in several batches if its documents are large."""
    start = size = 0
    for end, (_, body, _, _) in enumerate(rows, 1):
        size += unpacked_size(body) if body else 0
        if size >= _BATCH_BYTES or end == len(rows):
            yield _documents(transaction, rows[start:end])
            start, size = end, 0


def _documents(transaction: Transaction, rows: Sequence[Row]) -> list[Document]:
    mapped = {each: transaction.unpack(body) for each, body, _, _ in rows if body is not None}
    whole = _merged_bodies(transaction, mapped)
    return [
        DatedDocument(each, whole[each], False, created, max(created, updated or 0))
        if each in whole
        else deletion(each)
        for each, _, created, updated in rows
    ]


class Decision(Struct, frozen=True):
    """A curator's decision on one value of a field. It applies while that value is there."""

    document: str
    field: str
    quote: str  # the value itself or, of an object, its "quote"
    value: Any = None  # takes its place; None drops it
    curator: str = ""


def save_decision(transaction: Transaction, decision: Decision) -> None:
    log_changes(transaction, [decision.document])
    value = None if decision.value is None else to_json(decision.value).decode()
    key = (decision.document, decision.field, decision.quote)
    transaction.upsert(decisions, [(*key, value, decision.curator, now())])


def withdraw_decision(transaction: Transaction, decision: Decision) -> None:
    log_changes(transaction, [decision.document])
    c = decisions.c
    same = (c.document == decision.document, c.field == decision.field, c.quote == decision.quote)
    transaction.execute(delete(decisions).where(*same))


def decisions_on(transaction: Transaction, ids: Iterable[str]) -> list[Decision]:
    query = select(decisions).order_by(*decisions.primary_key)
    return [
        Decision(document, field, quote, value and msgspec.json.decode(value), curator)
        for document, field, quote, value, curator, _ in transaction.select_in(
            query, decisions.c.document, ids
        )
    ]


def merge_layers(mapped: Fields, added: Iterable[Fields], decided: Iterable[Decision]) -> Fields:
    """Merge a document's layers.

    Enrichments add fields and lengthen lists, but replace nothing. Decisions come last.
    """
    whole = dict(mapped)
    for fields in added:
        for name, value in fields.items():
            present = whole.setdefault(name, value)
            if isinstance(present, list) and isinstance(value, list):
                whole[name] = present + [each for each in value if each not in present]
    for decision in decided:
        _apply_decision(decision, whole)
    return whole


def _merged_bodies(transaction: Transaction, mapped: Mapping[str, bytes]) -> dict[str, bytes]:
    """The JSON of whole documents, given that of their mapped layers by id."""
    added, decided = defaultdict(list), defaultdict(list)
    if transaction.row(select(enriched).limit(1)):
        for document, fields in transaction.select_in(_ENRICHMENTS, enriched.c.document, mapped):
            added[document].append(msgspec.json.decode(fields))
    if transaction.row(select(decisions).limit(1)):
        for decision in decisions_on(transaction, mapped):
            decided[decision.document].append(decision)
    layered = {
        each: to_json(merge_layers(msgspec.json.decode(mapped[each]), added[each], decided[each]))
        for each in {*added, *decided}
    }
    return {**mapped, **layered}


def _apply_decision(decision: Decision, whole: Fields) -> None:
    if (present := whole.get(decision.field)) is None:
        return
    values = present if isinstance(present, list) else [present]
    decided = [
        _replacement(each, decision) if _quote_of(each) == decision.quote else each
        for each in values
    ]
    if kept := [each for each in decided if each is not None]:
        whole[decision.field] = kept if isinstance(present, list) else kept[0]
    else:
        del whole[decision.field]


def _replacement(value: Any, decision: Decision) -> Any:
    """The decided value. An object is merged into the present one, whose other parts stay."""
    if isinstance(value, dict) and isinstance(decision.value, dict):
        return value | decision.value
    return decision.value


def _quote_of(value: Any) -> Any:
    return value.get("quote") if isinstance(value, dict) else str(value)
