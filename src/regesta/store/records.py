"""Stored records: writing a harvest, writing a remapping, and reading records back.

A source's records fall into parts, such as its files. A listing is one complete reading of a part.
"""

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
from regesta.store.packing import PackedRecord, PackedResult, read_data
from regesta.store.pending import mark_pending, mark_pending_by_key
from regesta.store.sources import set_source
from regesta.store.tables import counters, parts, records, versions
from regesta.store.transaction import PAGE_SIZE, Row, Transaction, storable

_c = records.c
_READABLE = (_c.gone.is_(None), _c.mapping.is_not(None))
_storable_origin = lru_cache(maxsize=16)(storable)


class IncomingRecord(Struct, gc=False):
    """A record or a reject on its way into the store. It is `stored` already, or has a `result`."""

    part: str
    hash: bytes
    place: Place
    enveloped: bool = False
    is_record: bool = True
    stored: Row | None = None  # the stored record with the same bytes, which this one repeats
    first_equal: Row | None = None  # with the same bytes, in any part; a new row copies `arrived`
    result: PackedResult | None = None
    number: int = 0  # in the store, once it is written


class _Part(Struct):
    name: str
    id: int
    listing: int
    is_new: bool = False  # so it has no earlier records to replace or to miss


class HarvestWriter:
    """Writes the records and listings of one harvest, in one transaction after another.

    `harvest_run` is the run in which the harvest began. `is_first` says that the source has never
    delivered anything. Then any record that a new one supersedes is pending already.
    """

    def __init__(
        self, source: int, mapping: int, run: int, harvest_run: int, is_first: bool
    ) -> None:
        self._source, self._mapping, self._run, self._harvest = source, mapping, run, harvest_run
        self._is_first = is_first
        self._current_part: _Part | None = None
        self._last_filled_part: _Part | None = None

    @contextmanager
    def within(self, transaction: Transaction) -> Iterator[None]:
        """Let the other methods write in this transaction."""
        self._transaction = transaction
        self._next_record = transaction.next_id(records)
        self._next_version = transaction.next_id(versions)
        query = select(counters.c.value).where(counters.c.name == "sequence")
        self._sequence: int = transaction.value(query) or 0
        self._keys: list[str | None] = []
        yield
        mark_pending_by_key(transaction, self._keys)
        transaction.upsert(counters, [("sequence", self._sequence)])

    def open_listing(self, name: str) -> None:
        """Begin a new listing of the part with this name."""
        part = self._part(name)
        part.listing += 1
        part.is_new = part.is_new and self._last_filled_part is not part
        self._transaction.update(parts, "listing", [(part.listing, part.id)])

    def add_records(self, name: str, incoming: Sequence[IncomingRecord]) -> None:
        """Insert a part's new records with their versions, and move those that it has repeated."""
        part = self._last_filled_part = self._part(name)
        new, repeated = [], []
        new_versions: list[tuple[Any, ...]] = []
        for record in incoming:
            self._sequence += 1
            place = record.place
            delivery = (
                *(part.id, part.listing, self._sequence, self._run),
                *(_storable_origin(place.origin), place.number, place.offset, place.line),
                *(None, None),
            )
            if record.stored is not None:
                record.number = record.stored.id
                repeated.append((*delivery, record.number))
            elif record.result is not None:
                record.number = self._next_record
                new.append(self._row(record, record.result, delivery))
                first_version = self._next_version + len(new_versions)
                new_versions += _version_rows(first_version, record.number, record.result)
                self._next_record += 1
        self._next_version += len(new_versions)
        self._transaction.insert(records, new)
        self._transaction.insert(versions, new_versions)
        columns = "part listing sequence delivered origin number byte line missing gone"
        self._transaction.update(records, columns, repeated)
        if self._is_first:
            mark_pending(self._transaction, [document for _, _, document, *_ in new_versions])
        self._update_earlier_records(part, incoming)

    def mark_listed(self, name: str, keys: Sequence[str]) -> list[str]:
        """Count the records with these keys as listed. Return the keys that have no live record."""
        part = self._part(name)
        query = select(_c.id, _c.key, _c.part, _c.fate).where(_c.gone.is_(None))
        found = self._transaction.select_in(query, _c.key, map(storable, keys))
        found = [row for row in found if row.part == part.id]
        listed = [(part.listing, None, row.id) for row in found]
        self._transaction.update(records, "listing missing", listed)
        live = {row.key for row in found if row.fate != "deleted"}
        return [key for key in keys if key not in live]

    def absent_keys(self, name: str) -> list[str]:
        """The keys that the part's open listing has not named, up to `MAX_ABSENT`."""
        part = self._part(name)
        query = (
            select(_c.key)
            .where(_c.part == part.id, _c.gone.is_(None), _c.key.is_not(None))
            .where(_c.fate.is_distinct_from("deleted"))
            .group_by(_c.key)
            .having(func.max(_c.listing) < part.listing)
        )
        return [key for (key,) in self._transaction.rows(query.limit(MAX_ABSENT))]

    def close_listing(self, name: str) -> None:
        """Mark as missing what the listing did not name. The sweep decides whether it has left."""
        part = self._part(name)
        if not part.is_new:
            unnamed = (_c.part == part.id, _c.listing < part.listing, _c.missing.is_(None))
            self._transaction.execute(update(records).where(*unnamed).values(missing=self._harvest))

    def _part(self, name: str) -> _Part:
        if self._current_part is None or self._current_part.name != name:
            named = (parts.c.source == self._source, parts.c.name == name)
            if row := self._transaction.row(select(parts.c.id, parts.c.listing).where(*named)):
                self._current_part = _Part(name, *row)
            else:
                self._current_part = _Part(name, self._transaction.next_id(parts), 0, is_new=True)
                self._transaction.insert(parts, [(self._current_part.id, self._source, name, 0)])
        return self._current_part

    def _row(self, new: IncomingRecord, result: PackedResult, delivery: tuple[Any, ...]) -> Any:
        first = new.first_equal
        equal = first if first and first.cause == result.cause else None
        return (
            *(new.number, self._source, new.hash, new.enveloped),
            equal.arrived if equal else self._harvest,
            *delivery,
            self._mapping if new.is_record else None,
            *_result_columns(result),
            bool(equal and equal.cause and equal.reported),
            result.data,
        )

    def _update_earlier_records(self, part: _Part, incoming: Sequence[IncomingRecord]) -> None:
        results = [each.result or each.stored for each in incoming]
        if not self._is_first:
            self._keys += [result.key for result in results if result]
        current = (self._mapping, None)
        if any(each.stored and each.stored.mapping not in current for each in incoming):
            set_source(self._transaction, self._source, mapping=None)  # so that it is remapped
        if not part.is_new:
            self._retire_superseded(part, incoming, results)

    def _retire_superseded(
        self, part: _Part, incoming: Sequence[IncomingRecord], results: Sequence[Any]
    ) -> None:
        """Mark as gone the earlier records that can never count again.

        A shared key is not enough if the mapping made it, since after an edit it may differ.
        """
        retire = (
            update(records)
            .where(_c.gone.is_(None), _unindexed(_c.part) == part.id)
            .where(or_(_c.listing < part.listing, _c.delivered < self._run))
            .values(missing=self._harvest, gone=self._run)
        )
        good = {each.key for each in results if each.key and each.status}
        outdated = retire.where(or_(_c.enveloped, _c.cause.is_not(None)))
        self._transaction.execute_in(outdated, _c.key, good)
        rejects = retire.where(_c.cause.is_not(None), _c.fate.is_(None))
        bad = {each.key for each in results if each.key and not each.status}
        self._transaction.execute_in(rejects, _c.key, bad)
        keyless = rejects.where(_c.source == self._source, _c.listing < part.listing)
        origins = {_storable_origin(each.place.origin) for each in incoming}
        self._transaction.execute_in(keyless.where(_unindexed(_c.key) == ""), _c.origin, origins)


def has_delivered(transaction: Transaction, source: int) -> bool:
    """Whether the store has any part of this source."""
    return transaction.row(select(parts).where(parts.c.source == source).limit(1)) is not None


def records_with_hashes(
    transaction: Transaction, source: int, hashes: Iterable[bytes]
) -> dict[bytes, list[Row]]:
    """The source's records by hash. A row has its part's `name`, and its result's attributes."""
    query = select(
        *(_c.id, _c.hash, _c.source, parts.c.name, _c.missing, _c.mapping, _c.arrived),
        *(_c.key, _c.fate.label("status"), _c.rule, _c.cause, _c.reported),
    ).join(parts, parts.c.id == _c.part)
    found = defaultdict(list)
    for row in transaction.select_in(query, _c.hash, set(hashes)):
        if row.source == source:
            found[row.hash].append(row)
    return found


class PreviousResult(Struct, gc=False):
    """What an earlier mapping made of a stored record."""

    id: int
    key: str | None
    status: str | None
    rule: str | None
    cause: str | None
    reported: bool
    missing: int | None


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
            if len(rows) < PAGE_SIZE:
                break
            after = rows[-1].id


def save_remapped(
    transaction: Transaction, results: Sequence[tuple[PreviousResult, PackedResult]], run: int
) -> None:
    """Write what differs from the previous results, and mark the ids concerned as pending."""
    current = _current_versions(transaction, [old.id for old, _ in results])
    first_id = transaction.next_id(versions)
    updates, changed, keys, ids = [], [], [], []
    new_versions: list[tuple[Any, ...]] = []
    for old, new in results:
        key, status, rule, cause, detail = _result_columns(new)
        if cause is not None and old.status is not None:  # the last good version stays
            key, status, rule = old.key, old.status, old.rule
        elif [(each.document, each.hash) for each in new.versions] != current[old.id]:
            changed.append(old.id)
            new_versions += _version_rows(first_id + len(new_versions), old.id, new)
            ids += [document for document, _ in current[old.id]]
        if (key, status) != (old.key, old.status):
            keys += [old.key, key]
        before = old.key, old.status, old.rule, old.cause
        if cause is not None or (key, status, rule, cause) != before:
            is_reported = old.reported and cause == old.cause
            updates.append((key, status, rule, cause, detail, is_reported, old.id))
    retire = update(versions).where(versions.c.retired.is_(None)).values(retired=run)
    transaction.execute_in(retire, versions.c.record, changed)
    transaction.insert(versions, new_versions)
    transaction.update(records, "key fate rule cause detail reported", updates)
    ids += [document for _, _, document, *_ in new_versions]
    mark_pending(transaction, dict.fromkeys(ids))
    mark_pending_by_key(transaction, keys)


def mark_mapped(transaction: Transaction, ids: Sequence[int], mapping: int) -> None:
    """Note the mapping in these records, so that a stopped remapping need not do them again."""
    transaction.update(records, "mapping", [(mapping, record) for record in ids])


def count_records(transaction: Transaction, source: int) -> int:
    """The number of records that `records_from` can give."""
    return transaction.count(records, _c.source == source, *_READABLE)


def records_from(
    store: Store, source: int, number: int, backwards: bool = False
) -> Iterator[tuple[int, Record]]:
    """A source's records with their numbers, starting at `number`.

    The cost does not depend on how many records there are, and no transaction stays open.
    """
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
        number, size = rows[-1].id + (-1 if backwards else 1), PAGE_SIZE


def record_of(transaction: Transaction, row: Row) -> Record | None:
    """The record in a row of `records`, unless it could not be read as one."""
    data, context = read_data(transaction.unpack(row.data))
    return Record(data, context, place_of(row)) if context else None


def place_of(row: Row) -> Place:
    """Where in its source the record in a row of `records` was found."""
    return Place(row.origin, row.number, row.byte, row.line)


def _current_versions(transaction: Transaction, ids: Sequence[int]) -> dict[int, list[Any]]:
    c = versions.c
    query = select(c.id, c.record, c.document, c.hash).where(c.retired.is_(None))
    current = defaultdict(list)
    for _, record, document, digest in sorted(
        map(tuple, transaction.select_in(query, c.record, ids))
    ):
        current[record].append((document, digest))
    return current


def _version_rows(first_id: int, record: int, result: PackedResult) -> list[tuple[Any, ...]]:
    return [
        (number, record, each.document, each.record_id, None, each.hash, each.body)
        for number, each in enumerate(result.versions, first_id)
    ]


def _result_columns(result: PackedResult) -> tuple[str | None, ...]:
    """The values for the columns key, fate, rule, cause and detail."""
    cause, detail = result.cause, result.detail
    if cause is not None:
        cause, detail = storable(cause), storable(detail or "")
    return result.key, result.status, result.rule, cause, detail


def _unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Keep the database from choosing this column's index, which would select far too much."""
    return func.coalesce(column, "" if column.type.python_type is str else 0)
