"""Storing what a source delivers: its parts, their listings and their records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, func, or_, select, update

from regesta.model.harvest import MAX_ABSENT
from regesta.model.record import Place, Record
from regesta.store.database import Store
from regesta.store.packing import MappingResult, PackedRecord, read_data
from regesta.store.pending import mark_pending, mark_pending_by_key
from regesta.store.sources import set_source
from regesta.store.tables import counters, parts, records, versions
from regesta.store.transaction import BATCH, Row, Transaction, storable

_storable_origin = lru_cache(maxsize=16)(storable)


class IncomingRecord(Struct, gc=False):
    """A record or a reject, which is either `known` already or comes with a verdict and data."""

    hash: bytes
    place: Place
    enveloped: bool = False
    is_record: bool = True
    known: Row | None = None  # the stored record with the same bytes
    twin: Row | None = (
        None  # an equal record or reject in another part, whose past this one inherits
    )
    verdict: MappingResult | None = None
    data: bytes = b""
    record: int = 0  # its number, once it is stored


class _Part(Struct):
    name: str
    id: int
    listing: int
    is_new: bool = False  # so it has no earlier records to look after


def records_like(
    transaction: Transaction, source: int, hashes: Iterable[bytes]
) -> dict[bytes, list[Row]]:
    """The source's records with these hashes, each with the `name` of its part."""
    c = records.c
    query = select(
        c.id, c.hash, c.source, parts.c.name, c.missing, c.mapping, c.key, c.fate, c.rule, c.cause
    ).join(parts, parts.c.id == c.part)
    found = defaultdict(list)
    for row in transaction.among(query.add_columns(c.arrived, c.reported), c.hash, set(hashes)):
        if row.source == source:
            found[row.hash].append(row)
    return found


def has_delivered(transaction: Transaction, source: int) -> bool:
    return transaction.row(select(parts).where(parts.c.source == source).limit(1)) is not None


def version_rows(first_id: int, record: int, verdict: MappingResult) -> list[tuple[Any, ...]]:
    return [
        (number, record, each.document, each.record_id, None, each.hash, each.body)
        for number, each in enumerate(verdict.versions, first_id)
    ]


def outcome_columns(verdict: MappingResult) -> tuple[str | None, ...]:
    """The values of key, fate, rule, cause and detail."""
    cause, detail = verdict.cause, verdict.detail
    if cause is not None:
        cause, detail = storable(cause), storable(detail or "")
    return verdict.key, verdict.fate, verdict.rule, cause, detail


class HarvestWriter:
    """Writes the events of one harvest, some at a time."""

    def __init__(self, source: int, mapping: int, run: int, harvest: int, is_first: bool) -> None:
        self._is_first = is_first  # then any record that a new one supersedes is staged already
        self._source, self._mapping, self._run, self._harvest = source, mapping, run, harvest
        self._current: _Part | None = None
        self._last_delivered: _Part | None = None

    @contextmanager
    def within(self, transaction: Transaction) -> Iterator[None]:
        self._transaction = transaction
        self._record = transaction.next_id(records)
        self._version = transaction.next_id(versions)
        query = select(counters.c.value).where(counters.c.name == "sequence")
        self._sequence: int = transaction.value(query) or 0
        self._keys: list[str | None] = []
        yield
        mark_pending_by_key(transaction, self._keys)
        transaction.upsert(counters, [("sequence", self._sequence)])

    def open(self, name: str) -> None:
        part = self._part(name)
        part.listing += 1
        part.is_new = part.is_new and self._last_delivered is not part
        self._transaction.update(parts, "listing", [(part.listing, part.id)])

    def deliver(self, name: str, deliveries: Sequence[IncomingRecord]) -> None:
        part = self._part(name)
        self._last_delivered = part
        new, again = [], []
        made: list[tuple[Any, ...]] = []
        for delivery in deliveries:
            self._sequence += 1
            place = delivery.place
            whereabouts = (
                *(part.id, part.listing, self._sequence, self._run),
                *(_storable_origin(place.origin), place.number, place.offset, place.line),
                *(None, None),
            )
            if delivery.known is not None:
                delivery.record = delivery.known.id
                again.append((*whereabouts, delivery.record))
            elif delivery.verdict is not None:
                delivery.record = self._record
                new.append(self._row(delivery, delivery.verdict, whereabouts))
                made += version_rows(self._version + len(made), self._record, delivery.verdict)
                self._record += 1
        self._version += len(made)
        self._transaction.insert(records, new)
        self._transaction.insert(versions, made)
        columns = "part listing sequence delivered origin number byte line missing gone"
        self._transaction.update(records, columns, again)
        if self._is_first:
            mark_pending(self._transaction, [document for _, _, document, *_ in made])
        self._follow_up(part, deliveries)

    def confirm(self, name: str, keys: Sequence[str]) -> list[str]:
        """Count the records with these keys as listed, and give the keys that have none."""
        part, c = self._part(name), records.c
        query = select(c.id, c.key, c.part, c.fate).where(c.gone.is_(None))
        found = self._transaction.among(query, c.key, map(storable, keys))
        found = [row for row in found if row.part == part.id]
        listed = [(part.listing, None, row.id) for row in found]
        self._transaction.update(records, "listing missing", listed)
        live = {row.key for row in found if row.fate != "deleted"}
        return [key for key in keys if key not in live]

    def absent(self, name: str) -> list[str]:
        """Keys that the open listing has not named."""
        part, c = self._part(name), records.c
        query = (
            select(c.key)
            .where(c.part == part.id, c.gone.is_(None), c.key.is_not(None))
            .where(c.fate.is_distinct_from("deleted"))
            .group_by(c.key)
            .having(func.max(c.listing) < part.listing)
        )
        return [key for (key,) in self._transaction.rows(query.limit(MAX_ABSENT))]

    def close(self, name: str) -> None:
        """Mark what the listing did not name. The sweep decides what that means."""
        part = self._part(name)
        if not part.is_new:
            c = records.c
            unnamed = (c.part == part.id, c.listing < part.listing, c.missing.is_(None))
            self._transaction.execute(update(records).where(*unnamed).values(missing=self._harvest))

    def _part(self, name: str) -> _Part:
        if self._current is None or self._current.name != name:
            named = (parts.c.source == self._source, parts.c.name == name)
            if row := self._transaction.row(select(parts.c.id, parts.c.listing).where(*named)):
                self._current = _Part(name, *row)
            else:
                self._current = _Part(name, self._transaction.next_id(parts), 0, is_new=True)
                self._transaction.insert(parts, [(self._current.id, self._source, name, 0)])
        return self._current

    def _row(
        self, new: IncomingRecord, verdict: MappingResult, whereabouts: tuple[Any, ...]
    ) -> Any:
        twin = new.twin if new.twin and new.twin.cause == verdict.cause else None
        return (
            *(self._record, self._source, new.hash, new.enveloped),
            twin.arrived if twin else self._harvest,
            *whereabouts,
            self._mapping if new.is_record else None,
            *outcome_columns(verdict),
            bool(twin and twin.cause and twin.reported),
            new.data,
        )

    def _follow_up(self, part: _Part, deliveries: Sequence[IncomingRecord]) -> None:
        outcomes = [each.verdict or each.known for each in deliveries]
        if not self._is_first:
            self._keys += [outcome.key for outcome in outcomes if outcome]
        if any(
            each.known and each.known.mapping not in (self._mapping, None) for each in deliveries
        ):
            set_source(self._transaction, self._source, mapping=None)
        if not part.is_new:
            self._replace_earlier(part, deliveries, outcomes)

    def _replace_earlier(
        self, part: _Part, deliveries: Sequence[IncomingRecord], outcomes: Sequence[Any]
    ) -> None:
        """Drop earlier deliveries that can never count again.

        A key that the mapping made is no ground for that: after an edit it may differ.
        """
        c = records.c
        retire = (
            update(records)
            .where(c.gone.is_(None), _unindexed(c.part) == part.id)
            .where(or_(c.listing < part.listing, c.delivered < self._run))
            .values(missing=self._harvest, gone=self._run)
        )
        good = {each.key for each in outcomes if each.key and each.fate}
        outdated = retire.where(or_(c.enveloped, c.cause.is_not(None)))
        self._transaction.change_among(outdated, c.key, good)
        rejects = retire.where(c.cause.is_not(None), c.fate.is_(None))
        bad = {each.key for each in outcomes if each.key and not each.fate}
        self._transaction.change_among(rejects, c.key, bad)
        nameless = rejects.where(c.source == self._source, c.listing < part.listing)
        origins = {_storable_origin(each.place.origin) for each in deliveries}
        self._transaction.change_among(nameless.where(_unindexed(c.key) == ""), c.origin, origins)


def _unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Keeps the database from choosing this column's index, which would select far too much."""
    return func.coalesce(column, "" if column.type.python_type is str else 0)


_c = records.c


class PreviousResult(Struct, gc=False):
    """What an earlier mapping made of a record."""

    id: int
    key: str | None
    fate: str | None
    rule: str | None
    cause: str | None
    reported: bool
    missing: int | None


def place_of(row: Row) -> Place:
    return Place(row.origin, row.number, row.byte, row.line)


def stale_records(
    store: Store, source: int, mapping: int
) -> Iterator[tuple[PreviousResult, PackedRecord]]:
    """The source's records that another mapping was last applied to. No transaction stays open."""
    query = select(
        *(_c.id, _c.key, _c.fate, _c.rule, _c.cause, _c.reported, _c.missing),
        *(_c.data, _c.origin, _c.number, _c.byte, _c.line),
    ).where(_c.gone.is_(None), _c.mapping != mapping)
    with store.reading() as transaction:
        numbers = transaction.rows(select(parts.c.id).where(parts.c.source == source))
    for (part,) in numbers:
        after = None
        while True:
            with store.reading() as transaction:
                rows = transaction.page(query.where(_c.part == part), _c.id, after)
            yield from ((PreviousResult(*row[:7]), PackedRecord(*row[7:])) for row in rows)
            if len(rows) < BATCH:
                break
            after = rows[-1].id


def record_of(transaction: Transaction, row: Row) -> Record | None:
    """The record in a row of `records`, unless it could not be read as one."""
    data, context = read_data(transaction.unpack(row.data))
    return Record(data, context, place_of(row)) if context else None


def save_remapped(
    transaction: Transaction, verdicts: Sequence[tuple[PreviousResult, MappingResult]], run: int
) -> None:
    """Write what differs from the earlier outcomes, and stage the documents that it bears on."""
    current = _current_versions(transaction, [row.id for row, _ in verdicts])
    first_id = transaction.next_id(versions)
    outcomes, changed, keys, documents = [], [], [], []
    made: list[tuple[Any, ...]] = []
    for row, verdict in verdicts:
        key, fate, rule, cause, detail = outcome_columns(verdict)
        if cause is not None and row.fate is not None:  # the last good version stays
            key, fate, rule = row.key, row.fate, row.rule
        elif [(each.document, each.hash) for each in verdict.versions] != current[row.id]:
            changed.append(row.id)
            made += version_rows(first_id + len(made), row.id, verdict)
            documents += [document for document, _ in current[row.id]]
        if (key, fate) != (row.key, row.fate):
            keys += [row.key, key]
        if cause is not None or (key, fate, rule, cause) != (
            row.key,
            row.fate,
            row.rule,
            row.cause,
        ):
            is_reported = row.reported and cause == row.cause
            outcomes.append((key, fate, rule, cause, detail, is_reported, row.id))
    retire = update(versions).where(versions.c.retired.is_(None)).values(retired=run)
    transaction.change_among(retire, versions.c.record, changed)
    transaction.insert(versions, made)
    transaction.update(records, "key fate rule cause detail reported", outcomes)
    mark_pending(
        transaction, dict.fromkeys([*documents, *(document for _, _, document, *_ in made)])
    )
    mark_pending_by_key(transaction, keys)


def mark_mapped(transaction: Transaction, ids: Sequence[int], mapping: int) -> None:
    """So that a remapping that was stopped need not do these records again."""
    transaction.update(records, "mapping", [(mapping, record) for record in ids])


def _current_versions(transaction: Transaction, ids: Sequence[int]) -> dict[int, list[Any]]:
    c = versions.c
    query = select(c.id, c.record, c.document, c.hash).where(c.retired.is_(None))
    current = defaultdict(list)
    for _, record, document, digest in sorted(map(tuple, transaction.among(query, c.record, ids))):
        current[record].append((document, digest))
    return current


_READABLE = (_c.gone.is_(None), _c.mapping.is_not(None))


def count_records(transaction: Transaction, source: int) -> int:
    return transaction.count(records, _c.source == source, *_READABLE)


def records_from(
    store: Store, source: int, number: int, backwards: bool = False
) -> Iterator[tuple[int, Record]]:
    """Each with its number, from that one on. No transaction stays open."""
    query = select(_c.id, _c.data, _c.origin, _c.number, _c.byte, _c.line)
    query = query.where(_c.source == source, *_READABLE)
    query = query.order_by(_c.id.desc() if backwards else _c.id)
    size = 1  # most callers want no more
    while True:
        with store.reading() as transaction:
            rest = query.where(_c.id <= number if backwards else _c.id >= number)
            rows = transaction.rows(rest.limit(size))
            page = [(row.id, record_of(transaction, row)) for row in rows]
        yield from ((at, record) for at, record in page if record)
        if len(rows) < size:
            return
        number, size = rows[-1].id + (-1 if backwards else 1), BATCH
