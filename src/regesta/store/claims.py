"""Claims: the ids that this project has written to an index that it may share with others.

They are kept in the `shelf` table, under one kind for each sink.
"""

from collections.abc import Iterable

from sqlalchemy import LargeBinary, delete, literal, select

from regesta.store.tables import documents, shelf
from regesta.store.transaction import Row, Transaction

SURE, CONTESTED = b"", b"contested"  # the latter if another writer may have had the id before

_PLACES = "claimed places"  # by sink, the address that its claims were made at

_c, _d = shelf.c, documents.c


def _kind(sink: int) -> str:
    return f"claims {sink}"


def start_claims(transaction: Transaction, sink: Row) -> None:
    """Claims hold for one address. A sink that ran without them claims what it was sent then."""
    key, place = str(sink.id), sink.place.encode()
    found = transaction.row(select(_c.value).where(_c.kind == _PLACES, _c.key == key))
    if found and bytes(found.value) == place:
        return
    forget_claims(transaction, sink.id)
    transaction.upsert(shelf, [(_PLACES, key, place)])
    if not found and sink.last_success is not None:
        sent = select(literal(_kind(sink.id)), _d.id, literal(SURE, LargeBinary)).where(
            _d.created <= sink.last_success,
            _d.version.is_not(None) | (_d.change > sink.cursor),
        )
        transaction.execute(shelf.insert().from_select(["kind", "key", "value"], sent))


def forget_claims(transaction: Transaction, sink: int) -> None:
    transaction.execute(delete(shelf).where(_c.kind == _kind(sink)))
    transaction.execute(delete(shelf).where(_c.kind == _PLACES, _c.key == str(sink)))


def claimed_among(transaction: Transaction, sink: int, ids: Iterable[str]) -> dict[str, bytes]:
    """The claimed ones, each with `SURE` or `CONTESTED`."""
    query = select(_c.key, _c.value).where(_c.kind == _kind(sink))
    return {id: bytes(value) for id, value in transaction.among(query, _c.key, ids)}


def count_claims(transaction: Transaction, sink: int) -> int:
    return transaction.count(shelf, _c.kind == _kind(sink))


def claim(transaction: Transaction, sink: int, ids: Iterable[str], contested: set[str]) -> None:
    rows = [(_kind(sink), id, CONTESTED if id in contested else SURE) for id in sorted(ids)]
    transaction.upsert(shelf, rows)


def release(transaction: Transaction, sink: int, ids: Iterable[str]) -> None:
    transaction.change_among(delete(shelf).where(_c.kind == _kind(sink)), _c.key, ids)


def release_deleted(transaction: Transaction, sink: int, after: int, up_to: int) -> None:
    """Give up the ids that these changes have deleted."""
    deleted = select(_d.id).where(_d.version.is_(None), _d.change > after, _d.change <= up_to)
    transaction.execute(delete(shelf).where(_c.kind == _kind(sink), _c.key.in_(deleted)))
