"""The key-value store, for what is kept between runs: fitted models, services' answers, counts."""

from collections.abc import Iterable, Iterator, Mapping

from sqlalchemy import delete, select

from regesta.store.database import Store
from regesta.store.tables import key_values

_c = key_values.c


class KeyValueStore:
    """Bytes by kind and key. Each call commits, so what was paid for survives a later failure."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, kind: str, keys: Iterable[str]) -> dict[str, bytes]:
        query = select(_c.key, _c.value).where(_c.kind == kind)
        with self._store.reading() as transaction:
            return {key: bytes(value) for key, value in transaction.select_in(query, _c.key, keys)}

    def put(self, kind: str, values: Mapping[str, bytes]) -> None:
        with self._store.writing() as transaction:
            transaction.upsert(key_values, [(kind, key, values[key]) for key in sorted(values)])

    def items(self, kind: str) -> Iterator[tuple[str, bytes]]:
        query = select(_c.key, _c.value).where(_c.kind == kind)
        with self._store.reading() as transaction:
            for page in transaction.pages(query, _c.key):
                yield from ((key, bytes(value)) for key, value in page)

    def remove(self, kind: str, keys: Iterable[str]) -> None:
        with self._store.writing() as transaction:
            transaction.execute_in(delete(key_values).where(_c.kind == kind), _c.key, keys)

    def clear(self, kind: str) -> None:
        with self._store.writing() as transaction:
            transaction.execute(delete(key_values).where(_c.kind == kind))
