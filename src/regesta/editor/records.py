"""The records to try a mapping on: those in the store, or a scratch copy of those in files."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Protocol

import msgspec
import zstandard
from msgspec import Struct

from regesta.model.record import Record
from regesta.store.database import Store
from regesta.store.record_history import records_named
from regesta.store.records import records_from

Numbered = tuple[int, Record]

LAST = 2**62  # above every record's number

_decode = msgspec.msgpack.Decoder(Record).decode


class SampleRecords(Protocol):
    """Numbered records. The numbers rise in the records' order, perhaps with gaps."""

    @property
    def count(self) -> int: ...

    def read_from(self, number: int, backwards: bool = False) -> Iterator[Numbered]:
        """Yield the records from this number on, or from the nearest that exists."""


def nearest(records: SampleRecords, number: int, backwards: bool = False) -> Numbered | None:
    """Return the record at or after `number`, or before it if `backwards`. The ends wrap round."""
    found = next(records.read_from(number, backwards), None)
    return found or next(records.read_from(LAST if backwards else 0, backwards), None)


class StoredRecords(Struct, frozen=True):
    """One source's records in the store."""

    store: Path | str
    source: int
    count: int

    def read_from(self, number: int, backwards: bool = False) -> Iterator[Numbered]:
        return records_from(_opened(self.store), self.source, number, backwards)

    def named(self, name: str) -> int | None:
        """Return the number of the record that has this id, or whose document has it."""
        with _opened(self.store).reading() as transaction:
            rows = records_named(transaction, name)
        return next((it.id for it in rows if it.source == self.source and not it.gone), None)


_opened = cache(Store)  # for as long as the subprocess lives


class CopiedRecords(Struct, frozen=True):
    """Records of input files, copied to a scratch database to be read in any order."""

    file: Path
    count: int

    @classmethod
    def of(cls, records: Iterable[Record], file: Path) -> "CopiedRecords":
        compress = zstandard.ZstdCompressor(level=1).compress
        rows = ((compress(msgspec.msgpack.encode(record)),) for record in records)
        new = file.with_suffix(".new")  # a worker may be reading an earlier copy
        new.unlink(missing_ok=True)
        with closing(sqlite3.connect(new)) as database, database:
            database.execute("CREATE TABLE records (number INTEGER PRIMARY KEY, data BLOB)")
            count = database.executemany("INSERT INTO records (data) VALUES (?)", rows).rowcount
        return cls(new.replace(file), max(count, 0))

    def read_from(self, number: int, backwards: bool = False) -> Iterator[Numbered]:
        order = "<= ? ORDER BY number DESC" if backwards else ">= ? ORDER BY number"
        decompress = zstandard.ZstdDecompressor().decompress
        with closing(sqlite3.connect(self.file)) as database:
            for at, data in database.execute(
                f"SELECT * FROM records WHERE number {order}", [number]
            ):
                yield at, _decode(decompress(data))
