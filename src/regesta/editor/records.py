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
    """Numbers rise in the order of the records, perhaps with gaps."""

    @property
    def count(self) -> int: ...

    def onward(self, number: int, backwards: bool = False) -> Iterator[Numbered]:
        """From the record with this number on, or else from the nearest."""


def nearest(records: SampleRecords, number: int, backwards: bool = False) -> Numbered | None:
    """Past the last record comes the first again."""
    found = next(records.onward(number, backwards), None)
    return found or next(records.onward(LAST if backwards else 0, backwards), None)


class StoredRecords(Struct, frozen=True):
    store: Path | str
    source: int
    count: int

    def onward(self, number: int, backwards: bool = False) -> Iterator[Numbered]:
        return records_from(_opened(self.store), self.source, number, backwards)

    def named(self, name: str) -> int | None:
        """The number of the record that has this id, or whose document has it."""
        with _opened(self.store).reading() as transaction:
            rows = records_named(transaction, name)
        return next((it.id for it in rows if it.source == self.source and not it.gone), None)


_opened = cache(Store)  # for as long as the worker lives


class CopiedRecords(Struct, frozen=True):
    """Files can only be read from their start, so their records are copied for leafing."""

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

    def onward(self, number: int, backwards: bool = False) -> Iterator[Numbered]:
        order = "<= ? ORDER BY number DESC" if backwards else ">= ? ORDER BY number"
        decompress = zstandard.ZstdDecompressor().decompress
        with closing(sqlite3.connect(self.file)) as database:
            for at, data in database.execute(
                f"SELECT * FROM records WHERE number {order}", [number]
            ):
                yield at, _decode(decompress(data))
