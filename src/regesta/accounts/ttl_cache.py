"""Values and counts that expire, and that all of a site's servers share."""

from collections.abc import Callable
from hashlib import sha256
from typing import Protocol

from sqlalchemy import delete, select, update

from regesta.store.database import Store
from regesta.store.runs import now
from regesta.store.tables import cache_entries


class TtlCache(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes, seconds: int) -> None: ...

    def replace(self, key: str, value: bytes) -> None:
        """Keeps its expiry, and does not bring back what is gone."""

    def delete(self, key: str) -> None: ...

    def add(self, key: str, amount: int, seconds: int) -> int:
        """The count after it, in one step. The seconds run from the first addition."""

    def close(self) -> None: ...


def cache_key(purpose: str, *parts: str) -> str:
    """A digest, so that what is kept holds no cookie, name or address."""
    return f"{purpose}:{sha256(repr(parts).encode()).hexdigest()}"


class StoreCache:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store

    def get(self, key: str) -> bytes | None:
        query = select(cache_entries.c.value).where(
            cache_entries.c.key == key, cache_entries.c.expires > now()
        )
        with self._store().reading() as transaction:
            value: bytes | None = transaction.value(query)
        return value

    def put(self, key: str, value: bytes, seconds: int) -> None:
        with self._store().writing() as transaction:
            transaction.upsert(cache_entries, [(key, value, 0, now() + seconds)])

    def replace(self, key: str, value: bytes) -> None:
        with self._store().writing() as transaction:
            transaction.execute(
                update(cache_entries).where(cache_entries.c.key == key).values(value=value)
            )

    def delete(self, key: str) -> None:
        with self._store().writing() as transaction:
            transaction.execute(delete(cache_entries).where(cache_entries.c.key == key))

    def add(self, key: str, amount: int, seconds: int) -> int:
        c = cache_entries.c
        adding = update(cache_entries).where(c.key == key).values(count=c["count"] + amount)
        with self._store().writing() as transaction:
            transaction.execute(delete(cache_entries).where(c.expires <= now()))
            first = (key, None, 0, now() + seconds)
            transaction.upsert(cache_entries, [first], keep="count expires")  # and locks the row
            return int(transaction.value(adding.returning(c["count"])))

    def close(self) -> None:
        """The store is not its own."""
