"""One id has one winner, whatever the order of work.

Of the records of one source that share a key, only the latest counts. Among the documents and
deletions that are left for an id, the latest wins within a source, and between sources the
document of the source that is listed first.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import func, select

from regesta.model.harvest import path_order
from regesta.store.records import place_of
from regesta.store.tables import parts, records, versions
from regesta.store.transaction import Row, Transaction

_MOST_PLACES = 3

_c = records.c
_CANDIDATES = (
    select(versions.c.document, versions.c.id, versions.c.hash, _c.id, _c.source, _c.key)
    .join(records, _c.id == versions.c.record)
    .where(versions.c.retired.is_(None), _c.gone.is_(None))
)
_SHARED_KEYS = select(_c.key).group_by(_c.key).having(func.count() > 1)
_DELIVERIES = (
    select(
        *(_c.id, _c.source, _c.key, _c.fate, _c.enveloped, _c.missing, parts.c.name.label("part")),
        *(_c.listing, _c.arrived, _c.delivered, _c.sequence),
        *(_c.origin, _c.number, _c.byte, _c.line),
    )
    .join(parts, parts.c.id == _c.part)
    .where(_c.gone.is_(None), _c.fate.is_not(None))
)


class VersionRef(Struct, gc=False):
    document: str
    version: int
    hash: bytes | None  # None for a deletion
    record: int
    source: int
    key: str


class Resolution(Struct, gc=False):
    """What the sources have to say about one id."""

    offers: Sequence[VersionRef]  # each source's own winner, the overall one first
    clash: Sequence[str] = ()  # the places of different records that claim the id
    has_lost_change: bool = False  # the clash is that a changed record loses to an unchanged file


NO_OFFERS = Resolution(())


def delivery_order(row: Row) -> tuple[Any, ...]:
    return path_order(row.part), row.sequence


def latest_deliveries(rows: Iterable[Row]) -> dict[tuple[int, str], Row]:
    """By source and key."""
    return {(row.source, row.key): row for row in sorted(rows, key=delivery_order)}


def deliveries_of(transaction: Transaction, keys: Iterable[str]) -> list[Row]:
    return transaction.among(_DELIVERIES, _c.key, keys)


def resolve_ids(
    transaction: Transaction, ids: Sequence[str], sources: Mapping[int, Row]
) -> dict[str, Resolution]:
    """For those of `ids` that a record claims. `sources` are the project's, by their numbers."""
    claims: dict[str, list[VersionRef]] = defaultdict(list)
    for row in transaction.among(_CANDIDATES, versions.c.document, ids):
        candidate = VersionRef(*row)
        if candidate.source in sources:
            claims[candidate.document].append(candidate)
    keys = {candidate.key for claim in claims.values() for candidate in claim}
    shared = {key for (key,) in transaction.among(_SHARED_KEYS, _c.key, keys)}
    found, disputed = {}, {}
    for document, claim in claims.items():
        if len(claim) > 1 or claim[0].key in shared:
            disputed[document] = claim
        elif claim[0].hash:
            found[document] = Resolution(claim)
    keys = {candidate.key for claim in disputed.values() for candidate in claim}
    judge = _Judge(deliveries_of(transaction, keys), sources)
    return found | {document: judge.decide(claim) for document, claim in disputed.items()}


class _Judge:
    def __init__(self, deliveries: Sequence[Row], sources: Mapping[int, Row]) -> None:
        self._sources = sources
        self._deliveries = {row.id: row for row in deliveries}
        self._latest = {row.id for row in latest_deliveries(deliveries).values()}

    def decide(self, claim: Sequence[VersionRef]) -> Resolution:
        by_source = defaultdict(list)
        for candidate in sorted(claim, key=self._order):
            by_source[candidate.source].append(candidate)
        offers: list[VersionRef] = []
        rivals: list[VersionRef] = []
        for source in sorted(by_source, key=lambda source: self._sources[source].rank):
            if standing := self._standing(by_source[source]):
                offers.append(standing[-1])
                if self._sources[source].unique_ids:
                    rivals += [standing[-1], *self._rivals(standing, by_source[source])]
        distinct = list({each.hash: each for each in reversed(rivals)}.values())
        distinct.sort(key=lambda each: each is not rivals[0])
        shown = distinct[:_MOST_PLACES] if len(distinct) > 1 else []
        for in_order in by_source.values():
            if places := self._lost_change(in_order):
                return Resolution(offers, places, has_lost_change=True)
        return Resolution(offers, [str(place_of(self._deliveries[each.record])) for each in shown])

    def _lost_change(self, in_order: Sequence[VersionRef]) -> list[str]:
        """The places of the winner and of a newer record, if only its file's name lets it win."""
        last = in_order[-1]
        winner = self._deliveries[last.record]
        for candidate in reversed(in_order):
            other = self._deliveries[candidate.record]
            is_newer = other.arrived > winner.arrived and other.arrived >= winner.delivered
            is_listed_elsewhere = other.part != winner.part and other.missing is None
            if is_newer and is_listed_elsewhere and candidate.hash != last.hash:
                change = f"which changed in run {other.arrived}. Remove or rename the older file"
                return [str(place_of(winner)), f"{place_of(other)}, {change}"]
        return []

    def _order(self, candidate: VersionRef) -> tuple[Any, ...]:
        return delivery_order(self._deliveries[candidate.record]), candidate.version

    def _standing(self, in_order: Sequence[VersionRef]) -> list[VersionRef]:
        """One source's documents that are neither superseded nor deleted."""
        standing: list[VersionRef] = []
        for candidate in in_order:
            if candidate.record not in self._latest:
                continue
            if candidate.hash:
                standing.append(candidate)
            else:
                standing = [each for each in standing if self._are_two_records(each, candidate)]
        return standing

    def _are_two_records(self, one: VersionRef, other: VersionRef) -> bool:
        """Whether the source itself tells them apart, so that deleting one leaves the other."""
        are_enveloped = all(self._deliveries[each.record].enveloped for each in (one, other))
        return are_enveloped and one.key != other.key

    def _rivals(
        self, standing: Sequence[VersionRef], everything: Sequence[VersionRef]
    ) -> list[VersionRef]:
        """The documents that came in one file or list with the winner, and are no mere update."""
        winner = self._deliveries[standing[-1].record]

        def is_rival(candidate: VersionRef) -> bool:
            other = self._deliveries[candidate.record]
            if not candidate.hash or other.part != winner.part or other.missing is not None:
                return False
            if other.key != winner.key:
                return other.id in self._latest
            is_from_server = other.enveloped and "://" in other.origin
            came_together = (other.listing, other.delivered) == (winner.listing, winner.delivered)
            return came_together and not is_from_server

        return [candidate for candidate in everything if is_rival(candidate)]
