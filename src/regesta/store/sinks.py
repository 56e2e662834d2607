"""How far each sink has followed the changes, what it refused and what is left over in it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, delete, select, update

from regesta.store.documents import last_change
from regesta.store.holds import Hold
from regesta.store.runs import now
from regesta.store.tables import leftovers, refusals, sinks
from regesta.store.transaction import Row, Transaction, storable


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


def enrol_sinks(transaction: Transaction, places: Mapping[str, str]) -> dict[str, Row]:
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
    if sink.hold is None:
        return None
    return msgspec.structs.replace(msgspec.json.decode(sink.hold, type=Hold), name=sink.name)


def note_refusals(
    transaction: Transaction, sink: int, run: int, refused: Sequence[tuple[str, str, str]]
) -> None:
    """Each is a document's id, a cause and a detail."""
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
    return {each for (each,) in transaction.among(query, refusals.c.document, ids)}


def forget_refusals(transaction: Transaction, sink: int, before: int) -> None:
    """Those that did not recur when they were tried again in the run `before`."""
    c = refusals.c
    transaction.execute(delete(refusals).where(c.sink == sink, c.last_run < before))


def accept_leftovers(transaction: Transaction, sink: Row) -> bool:
    if sink.hold is None:
        return False
    transaction.execute(update(leftovers).where(leftovers.c.sink == sink.id).values(accepted=True))
    set_sink(transaction, sink.id, hold=None)
    return True


def has_leftovers(transaction: Transaction, sink: int) -> bool:
    return bool(transaction.row(select(leftovers).where(leftovers.c.sink == sink).limit(1)))


def note_leftovers(transaction: Transaction, sink: int, run: int, ids: Sequence[str]) -> None:
    transaction.upsert(leftovers, [(sink, each, False, run) for each in ids], keep="accepted")


def leftover_ids(transaction: Transaction, sink: int, accepted: bool) -> Iterator[list[str]]:
    c = leftovers.c
    query = select(c.document).where(c.sink == sink, c.accepted == accepted)
    for rows in transaction.pages(query, c.document):
        yield [each for (each,) in rows]


def forget_leftovers(transaction: Transaction, sink: int, condition: ColumnElement[bool]) -> None:
    transaction.execute(delete(leftovers).where(leftovers.c.sink == sink, condition))
