"""Storing what a source delivers: its parts, their listings and their records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, func, or_, select, update

from regesta.model.harvest import MAX_ABSENT
from regesta.model.record import Place
from regesta.store.packing import Verdict
from regesta.store.pending import stage, stage_keys
from regesta.store.sources import set_source
from regesta.store.tables import counters, parts, records, versions
from regesta.store.transaction import Row, Transaction, storable

_storable_origin = lru_cache(maxsize=16)(storable)


class Delivery(Struct, gc=False):
    """A record or a reject, which is either `known` already or comes with a verdict and data."""

    hash: bytes
    place: Place
    enveloped: bool = False
    is_record: bool = True
    known: Row | None = None  # the stored record with the same bytes
    twin: Row | None = (
        None  # an equal record or reject in another part, whose past this one inherits
    )
    verdict: Verdict | None = None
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


def version_rows(first_id: int, record: int, verdict: Verdict) -> list[tuple[Any, ...]]:
    return [
        (number, record, each.document, each.record_id, None, each.hash, each.body)
        for number, each in enumerate(verdict.versions, first_id)
    ]


def outcome_columns(verdict: Verdict) -> tuple[str | None, ...]:
    """The values of key, fate, rule, cause and detail."""
    cause, detail = verdict.cause, verdict.detail
    if cause is not None:
        cause, detail = storable(cause), storable(detail or "")
    return verdict.key, verdict.fate, verdict.rule, cause, detail


class Ledger:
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
        stage_keys(transaction, self._keys)
        transaction.upsert(counters, [("sequence", self._sequence)])

    def open(self, name: str) -> None:
        part = self._part(name)
        part.listing += 1
        part.is_new = part.is_new and self._last_delivered is not part
        self._transaction.update(parts, "listing", [(part.listing, part.id)])

    def deliver(self, name: str, deliveries: Sequence[Delivery]) -> None:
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
            stage(self._transaction, [document for _, _, document, *_ in made])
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

    def _row(self, new: Delivery, verdict: Verdict, whereabouts: tuple[Any, ...]) -> Any:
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

    def _follow_up(self, part: _Part, deliveries: Sequence[Delivery]) -> None:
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
        self, part: _Part, deliveries: Sequence[Delivery], outcomes: Sequence[Any]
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
