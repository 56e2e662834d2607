"""What the store knows of each sink: its cursor, its refusals, its orphans and its claimed ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, LargeBinary, delete, exists, literal, select, update

from regesta.store.documents import last_change
from regesta.store.holds import Hold
from regesta.store.runs import now
from regesta.store.tables import (
    counters,
    documents,
    history,
    key_values,
    orphans,
    refusals,
    runs,
    sinks,
    versions,
)
from regesta.store.transaction import Row, Transaction, storable

# A claim is an id that this project has written to an index that it may share with others. Claims
# are kept in the key-value table, under one kind for each sink.
UNCONTESTED = b""
CONTESTED = b"contested"  # another writer may have had the id before

_CLAIMED_PLACES = "claimed places"  # by sink, the address that its claims were made at

_c, _d = key_values.c, documents.c

_POSITIONS = select(
    sinks.c.place,
    sinks.c.id,
    sinks.c.cursor,
    select(counters.c.value).where(counters.c.name == "change").scalar_subquery(),
    sinks.c.stamp,
    sinks.c.last_success,
    exists().where(refusals.c.sink == sinks.c.id),
).order_by(sinks.c.configured.desc(), sinks.c.id)


def find_sinks(transaction: Transaction, places: Mapping[str, str]) -> dict[str, Row]:
    """The stored sinks for these names and places: by place first, so that one may be renamed."""
    free = list(transaction.rows(select(sinks).order_by(sinks.c.id)))
    found = {}
    for is_by_place in (True, False):
        for name, place in places.items():
            alike = [
                row for row in free if (row.place == place if is_by_place else row.name == name)
            ]
            if alike and name not in found:
                found[name] = alike[0]
                free.remove(alike[0])
    return found


def register_sinks(transaction: Transaction, places: Mapping[str, str]) -> dict[str, Row]:
    """Enter the project's sinks in the store, and return their rows by name."""
    found = find_sinks(transaction, places)
    for name, place in places.items():
        values = {"name": name, "place": place, "configured": now()}
        if name in found:
            set_sink(transaction, found[name].id, **values)
        else:
            number, since = transaction.next_id(sinks), last_change(transaction)
            transaction.execute(sinks.insert().values(id=number, since=since, cursor=0, **values))
    return find_sinks(transaction, places)


def set_sink(transaction: Transaction, sink: int, **values: Any) -> None:
    transaction.execute(update(sinks).where(sinks.c.id == sink).values(values))


def hold_of(sink: Row) -> Hold | None:
    """The hold on a sink's orphans, if there is one."""
    if sink.hold is None:
        return None
    return msgspec.structs.replace(msgspec.json.decode(sink.hold, type=Hold), name=sink.name)


class SinkPosition(Struct, frozen=True):
    """How far a sink has followed the change log."""

    sink: int
    cursor: int
    last_change: int
    stamp: str | None
    last_success: int | None
    has_refusals: bool


def sink_position(transaction: Transaction, is_place: Callable[[str], bool]) -> SinkPosition | None:
    """The position of the sink at a place, in one query. None unless a run has committed to it."""
    found = (SinkPosition(*row[1:]) for row in transaction.rows(_POSITIONS) if is_place(row.place))
    return next((each for each in found if each.stamp is not None), None)


def replaced_bodies(
    transaction: Transaction, ids: Iterable[str], since: int
) -> dict[str, list[bytes]]:
    """By id, the mapped documents that runs have replaced from the time `since` on.

    A sink that is behind the store may still hold one of them.
    """
    recent = [
        each for (each,) in transaction.rows(select(runs.c.id).where(runs.c.started >= since))
    ]
    query = select(history.c.document, versions.c.body).where(history.c.run.in_(recent))
    query = query.join(versions, versions.c.id == history.c.version)
    found = defaultdict(list)
    for document, body in transaction.select_in(query, history.c.document, ids):
        found[document].append(transaction.unpack(body))
    return found


def save_refusals(
    transaction: Transaction, sink: int, run: int, refused: Sequence[tuple[str, str, str]]
) -> None:
    """Store refusals, each as a document's id, a cause and a detail."""
    rows = [(sink, *map(storable, each), False, run) for each in refused]
    transaction.upsert(refusals, rows, keep="reported")


def refused_ids(transaction: Transaction, sink: int) -> Iterator[list[str]]:
    query = select(refusals.c.document).where(refusals.c.sink == sink)
    for rows in transaction.pages(query, refusals.c.document):
        yield [each for (each,) in rows]


def refused_among(
    transaction: Transaction, sink: int, ids: Sequence[str], cause: str | None = None
) -> set[str]:
    query = select(refusals.c.document).where(refusals.c.sink == sink)
    query = query.where(refusals.c.cause == cause) if cause else query
    return {each for (each,) in transaction.select_in(query, refusals.c.document, ids)}


def forget_refusals(transaction: Transaction, sink: int, before: int) -> None:
    """Forget the refusals that did not recur when they were tried again in the run `before`."""
    c = refusals.c
    transaction.execute(delete(refusals).where(c.sink == sink, c.last_run < before))


def accept_orphans(transaction: Transaction, sink: Row) -> bool:
    """Release the hold on a sink's orphans. Return whether there was one."""
    if sink.hold is None:
        return False
    transaction.execute(update(orphans).where(orphans.c.sink == sink.id).values(accepted=True))
    set_sink(transaction, sink.id, hold=None)
    return True


def has_orphans(transaction: Transaction, sink: int) -> bool:
    return bool(transaction.row(select(orphans).where(orphans.c.sink == sink).limit(1)))


def save_orphans(transaction: Transaction, sink: int, run: int, ids: Sequence[str]) -> None:
    transaction.upsert(orphans, [(sink, each, False, run) for each in ids], keep="accepted")


def orphan_ids(transaction: Transaction, sink: int, accepted: bool) -> Iterator[list[str]]:
    c = orphans.c
    query = select(c.document).where(c.sink == sink, c.accepted == accepted)
    for rows in transaction.pages(query, c.document):
        yield [each for (each,) in rows]


def forget_orphans(transaction: Transaction, sink: int, condition: ColumnElement[bool]) -> None:
    transaction.execute(delete(orphans).where(orphans.c.sink == sink, condition))


def start_claims(transaction: Transaction, sink: Row) -> None:
    """Prepare a shared sink's claims, which hold for one address only.

    A sink that has run without claims gets them for all that it was sent then.
    """
    key, place = str(sink.id), sink.place.encode()
    found = transaction.row(select(_c.value).where(_c.kind == _CLAIMED_PLACES, _c.key == key))
    if found and bytes(found.value) == place:
        return
    forget_claims(transaction, sink.id)
    transaction.upsert(key_values, [(_CLAIMED_PLACES, key, place)])
    if not found and sink.last_success is not None:
        sent = select(
            literal(_claims_kind(sink.id)), _d.id, literal(UNCONTESTED, LargeBinary)
        ).where(
            _d.created <= sink.last_success,
            _d.version.is_not(None) | (_d.change > sink.cursor),
        )
        transaction.execute(key_values.insert().from_select(["kind", "key", "value"], sent))


def forget_claims(transaction: Transaction, sink: int) -> None:
    transaction.execute(delete(key_values).where(_c.kind == _claims_kind(sink)))
    transaction.execute(delete(key_values).where(_c.kind == _CLAIMED_PLACES, _c.key == str(sink)))


def claimed_among(transaction: Transaction, sink: int, ids: Iterable[str]) -> dict[str, bytes]:
    """The claimed ones among these ids, each with `UNCONTESTED` or `CONTESTED`."""
    query = select(_c.key, _c.value).where(_c.kind == _claims_kind(sink))
    return {id: bytes(value) for id, value in transaction.select_in(query, _c.key, ids)}


def count_claims(transaction: Transaction, sink: int) -> int:
    return transaction.count(key_values, _c.kind == _claims_kind(sink))


def add_claims(
    transaction: Transaction, sink: int, ids: Iterable[str], contested: set[str]
) -> None:
    rows = [
        (_claims_kind(sink), id, CONTESTED if id in contested else UNCONTESTED)
        for id in sorted(ids)
    ]
    transaction.upsert(key_values, rows)


def release_claims(transaction: Transaction, sink: int, ids: Iterable[str]) -> None:
    transaction.execute_in(delete(key_values).where(_c.kind == _claims_kind(sink)), _c.key, ids)


def release_deleted_claims(transaction: Transaction, sink: int, after: int, up_to: int) -> None:
    """Give up the claims on the ids that the changes in this range have deleted."""
    deleted = select(_d.id).where(_d.version.is_(None), _d.change > after, _d.change <= up_to)
    transaction.execute(
        delete(key_values).where(_c.kind == _claims_kind(sink), _c.key.in_(deleted))
    )


def _claims_kind(sink: int) -> str:
    return f"claims {sink}"
