"""The TTL cache: values and counters that expire, shared by all the servers of a site.

It holds the sessions and the counts of rate limits, in the store or in Redis (`redis_cache`).
"""

from collections.abc import Callable
from hashlib import sha256
from typing import Protocol

from sqlalchemy import delete, select, update

from regesta.store.database import Store
from regesta.store.runs import now
from regesta.store.tables import cache_entries


class TtlCache(Protocol):
    """A key-value store whose entries have a time to live."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes, seconds: int) -> None: ...

    def replace(self, key: str, value: bytes) -> None:
        """Change a value and keep its expiry. Do nothing if the entry is gone."""

    def delete(self, key: str) -> None: ...

    def add(self, key: str, amount: int, seconds: int) -> int:
        """Add to a counter atomically, and return it. It expires `seconds` after its first use."""

    def close(self) -> None: ...


def cache_key(purpose: str, *parts: str) -> str:
    """Make a key from a digest of `parts`, so that the cache holds no cookie, name or address."""
    return f"{purpose}:{sha256(repr(parts).encode()).hexdigest()}"


class StoreCache:
    """A `TtlCache` in the project's store. `store` returns that, and may open it on first use."""

    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store

    def get(self, key: str) -> bytes | None:
        c = cache_entries.c
        query = select(c.value).where(c.key == key, c.expires > now())
        with self._store().reading() as transaction:
            value: bytes | None = transaction.value(query)
        return value

    def put(self, key: str, value: bytes, seconds: int) -> None:
        with self._store().writing() as transaction:
            transaction.upsert(cache_entries, [(key, value, 0, now() + seconds)])

    def replace(self, key: str, value: bytes) -> None:
        change = update(cache_entries).where(cache_entries.c.key == key).values(value=value)
        with self._store().writing() as transaction:
            transaction.execute(change)

    def delete(self, key: str) -> None:
        with self._store().writing() as transaction:
            transaction.execute(delete(cache_entries).where(cache_entries.c.key == key))

    def add(self, key: str, amount: int, seconds: int) -> int:
        c = cache_entries.c
        increment = update(cache_entries).where(c.key == key).values(count=c["count"] + amount)
        with self._store().writing() as transaction:
            transaction.execute(delete(cache_entries).where(c.expires <= now()))
            first = (key, None, 0, now() + seconds)
            transaction.upsert(cache_entries, [first], keep="count expires")  # and locks the row
            return int(transaction.value(increment.returning(c["count"])))

    def close(self) -> None:
        """Do nothing: the store belongs to the caller."""
