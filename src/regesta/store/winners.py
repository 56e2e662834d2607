"""Winners: choosing one version for each id, whatever the order of work, and finding id conflicts.

Of the records of one source that share a key, only the latest counts. Among the documents and
deletions that are left for an id, the latest wins within a source, and between sources the document
of the source that is listed first.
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

_MAX_PLACES = 3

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
    """A stored version of a document without its body, and the record that it was made from."""

    document: str
    version: int
    hash: bytes | None  # None for a deletion
    record: int
    source: int
    key: str = ""  # the record's; not read for a published version


class Resolution(Struct, gc=False):
    """The winners for one id, and the id conflict among its records if there is one."""

    winners: Sequence[VersionRef]  # each source's own winner, the overall one first
    conflict: Sequence[str] = ()  # the places of different records that have the id
    has_lost_change: bool = False  # the conflict is a changed record losing to an unchanged file


NO_WINNER = Resolution(())


def delivery_order(row: Row) -> tuple[Any, ...]:
    """The sort key of a record within its source. Later records win."""
    return path_order(row.part), row.sequence


def latest_deliveries(rows: Iterable[Row]) -> dict[tuple[int, str], Row]:
    """The latest of these records for each source and key."""
    return {(row.source, row.key): row for row in sorted(rows, key=delivery_order)}


def deliveries_of(transaction: Transaction, keys: Iterable[str]) -> list[Row]:
    """The records with these keys that were mapped and have not gone."""
    return transaction.select_in(_DELIVERIES, _c.key, keys)


def resolve_ids(
    transaction: Transaction, ids: Sequence[str], sources: Mapping[int, Row]
) -> dict[str, Resolution]:
    """Resolve those `ids` that have a version. `sources` are the project's, by their numbers."""
    by_id: dict[str, list[VersionRef]] = defaultdict(list)
    for row in transaction.select_in(_CANDIDATES, versions.c.document, ids):
        candidate = VersionRef(*row)
        if candidate.source in sources:
            by_id[candidate.document].append(candidate)
    keys = {candidate.key for candidates in by_id.values() for candidate in candidates}
    shared = {key for (key,) in transaction.select_in(_SHARED_KEYS, _c.key, keys)}
    found, disputed = {}, {}
    for document, candidates in by_id.items():
        if len(candidates) > 1 or candidates[0].key in shared:
            disputed[document] = candidates
        elif candidates[0].hash:
            found[document] = Resolution(candidates)
    keys = {candidate.key for candidates in disputed.values() for candidate in candidates}
    resolver = _Resolver(deliveries_of(transaction, keys), sources)
    return found | {
        document: resolver.resolve(candidates) for document, candidates in disputed.items()
    }


class _Resolver:
    """Resolves the ids that several records have, or whose record shares its key with another."""

    def __init__(self, deliveries: Sequence[Row], sources: Mapping[int, Row]) -> None:
        self._sources = sources
        self._deliveries = {row.id: row for row in deliveries}
        self._latest = {row.id for row in latest_deliveries(deliveries).values()}

    def resolve(self, candidates: Sequence[VersionRef]) -> Resolution:
        by_source = defaultdict(list)
        for candidate in sorted(candidates, key=self._order):
            by_source[candidate.source].append(candidate)
        winners: list[VersionRef] = []
        conflicting: list[VersionRef] = []
        for source in sorted(by_source, key=lambda source: self._sources[source].rank):
            if live := self._live(by_source[source]):
                winners.append(live[-1])
                if self._sources[source].unique_ids:
                    conflicting += [live[-1], *self._conflicting_versions(live, by_source[source])]
        distinct = list({each.hash: each for each in reversed(conflicting)}.values())
        distinct.sort(key=lambda each: each is not conflicting[0])
        shown = distinct[:_MAX_PLACES] if len(distinct) > 1 else []
        for in_order in by_source.values():
            if places := self._lost_change(in_order):
                return Resolution(winners, places, has_lost_change=True)
        return Resolution(winners, [str(place_of(self._deliveries[each.record])) for each in shown])

    def _lost_change(self, in_order: Sequence[VersionRef]) -> list[str]:
        """Find a changed record that loses only because an older file's name sorts later.

        Return the winner's place and that record's, or nothing.
        """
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

    def _live(self, in_order: Sequence[VersionRef]) -> list[VersionRef]:
        """One source's documents that are neither superseded nor deleted."""
        live: list[VersionRef] = []
        for candidate in in_order:
            if candidate.record not in self._latest:
                continue
            if candidate.hash:
                live.append(candidate)
            else:
                live = [each for each in live if self._are_two_records(each, candidate)]
        return live

    def _are_two_records(self, one: VersionRef, other: VersionRef) -> bool:
        """Whether the source itself tells them apart, so that deleting one leaves the other."""
        are_enveloped = all(self._deliveries[each.record].enveloped for each in (one, other))
        return are_enveloped and one.key != other.key

    def _conflicting_versions(
        self, live: Sequence[VersionRef], everything: Sequence[VersionRef]
    ) -> list[VersionRef]:
        """The documents that came in one file or list with the winner, and are no mere update."""
        winner = self._deliveries[live[-1].record]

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
