"""What a sink has not taken yet, and what it may hold instead."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct
from sqlalchemy import exists, select

from regesta.store.tables import counters, history, refusals, runs, sinks, versions
from regesta.store.transaction import Transaction

_STANDING = select(
    sinks.c.place,
    sinks.c.id,
    sinks.c.cursor,
    select(counters.c.value).where(counters.c.name == "change").scalar_subquery(),
    sinks.c.stamp,
    sinks.c.last_success,
    exists().where(refusals.c.sink == sinks.c.id),
).order_by(sinks.c.configured.desc(), sinks.c.id)


class Standing(Struct, frozen=True):
    sink: int
    cursor: int
    last_change: int
    stamp: str | None
    last_success: int | None
    has_refusals: bool


def standing_of(transaction: Transaction, is_place: Callable[[str], bool]) -> Standing | None:
    """Of the sink at that place, in one query. None unless a run has committed to it."""
    found = (Standing(*row[1:]) for row in transaction.rows(_STANDING) if is_place(row.place))
    return next((each for each in found if each.stamp is not None), None)


def replaced_bodies(
    transaction: Transaction, ids: Iterable[str], since: int
) -> dict[str, list[bytes]]:
    """By id, the mapped documents that the runs from the time `since` have replaced."""
    recent = [
        each for (each,) in transaction.rows(select(runs.c.id).where(runs.c.started >= since))
    ]
    query = select(history.c.document, versions.c.body).where(history.c.run.in_(recent))
    query = query.join(versions, versions.c.id == history.c.version)
    found = defaultdict(list)
    for document, body in transaction.among(query, history.c.document, ids):
        found[document].append(transaction.unpack(body))
    return found
