"""Copying a whole store between any two databases, and checking a copy."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from msgspec import DecodeError, Struct, msgpack
from sqlalchemy import Table, delete, literal, select
from xxhash import xxh3_128_digest, xxh3_128_intdigest
from zstandard import ZstdError

from regesta.store.database import Store
from regesta.store.packing import is_intact
from regesta.store.tables import counters, metadata, records, revision, versions
from regesta.store.transaction import PAGE_SIZE, Transaction


class TableChecksum(Struct, frozen=True):
    """What two copies of a table must agree in."""

    rows: int
    digest: int  # of all values, whatever the order of the rows


def copy_store(source: Store, target: Store) -> None:
    """Replace all that `target` holds with `source` as of one moment, or change nothing."""
    with source.reading() as reading, target.writing() as writing:
        copy_tables(reading, writing)


def copy_tables(source: Transaction, target: Transaction) -> None:
    for table in metadata.tables.values():
        target.execute(delete(table))
    for table in _copied_tables():
        for rows in _pages(source, table):
            target.insert(table, rows)


def checksums(transaction: Transaction) -> dict[str, TableChecksum]:
    """The checksum of each table, for which every row is read."""
    return {table.name: _checksum(transaction, table) for table in _copied_tables()}


def find_altered(transaction: Transaction) -> str | None:
    """Describe the first record or document that does not fit its hash. No database checks that."""
    checks: list[tuple[str, Table, str, Callable[[bytes, bytes], bool]]] = [
        ("record", records, "data", is_intact),
        ("document", versions, "body", lambda body, hash: xxh3_128_digest(body) == hash),
    ]
    for noun, table, column, has_hash in checks:
        query = select(table.c.id, table.c.hash, table.c[column]).where(table.c.hash.is_not(None))
        for number, hash, packed in chain.from_iterable(transaction.pages(query, table.c.id)):
            with suppress(ZstdError, DecodeError, MemoryError, TypeError):
                if has_hash(transaction.unpack(packed), hash):
                    continue
            return f"its {noun} {number} is damaged"
    return None


def is_blank(transaction: Transaction) -> bool:
    """Whether the store holds no more than a new one does."""
    tables = (table for table in _copied_tables() if table not in (revision, counters))
    return not any(transaction.row(select(literal(1)).select_from(it).limit(1)) for it in tables)


def _checksum(transaction: Transaction, table: Table) -> TableChecksum:
    count = digest = 0
    for rows in _pages(transaction, table):
        count += len(rows)
        digest += sum(xxh3_128_intdigest(msgpack.encode(row)) for row in rows)
    return TableChecksum(count, digest)


def _copied_tables() -> list[Table]:
    return [table for table in metadata.tables.values() if table.info.get("copied", True)]


def _pages(transaction: Transaction, table: Table) -> Iterator[list[tuple[Any, ...]]]:
    query = select(table).execution_options(yield_per=PAGE_SIZE)
    for rows in transaction.connection.execute(query).partitions():
        yield [tuple(row) for row in rows]
