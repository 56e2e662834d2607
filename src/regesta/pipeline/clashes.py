"""Finds different documents that share an id within one file, in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import IO

from msgspec import msgpack
from xxhash import xxh3_64_intdigest

from regesta.model.document import Outcome
from regesta.model.record import Record

_BUCKETS = 256
_HELD = 20_000  # entries, before they go to a temporary file

_Entry = tuple[str, int, int, int]  # id, number of the origin, digest, number of the record
_decode = msgpack.Decoder(list[_Entry]).decode


class Clashes:
    """Entries are spread over buckets by id, so that one bucket at a time can be compared."""

    def __init__(self) -> None:
        self._buckets: list[list[_Entry]] = [[] for _ in range(_BUCKETS)]
        self._held = 0
        self._origins = [""]
        self._spill: IO[bytes] | None = None
        self._spilled: list[list[tuple[int, int]]] = [[] for _ in range(_BUCKETS)]

    def add(self, written: Sequence[tuple[Record, Outcome]]) -> None:
        buckets, origins = self._buckets, self._origins
        for record, outcome in written:
            place = record.place
            if place.origin != origins[-1]:
                origins.append(place.origin)
            for document in outcome.documents:
                if (name := document.id) is not None and not document.deleted:
                    entry = name, len(origins) - 1, xxh3_64_intdigest(document.body), place.number
                    buckets[hash(name) % _BUCKETS].append(entry)
        self._held += len(written)
        if self._held >= _HELD:
            self._write_out()

    def find(self) -> Iterator[str]:
        """Describe each document that differs from an earlier one with its id."""
        for bucket, spans in zip(self._buckets, self._spilled, strict=True):
            entries = [entry for span in spans for entry in self._read_back(*span)] + bucket
            if len({entry[0] for entry in entries}) == len(entries):
                continue
            firsts: dict[tuple[str, int], _Entry] = {}
            for entry in entries:
                identifier, origin, digest, number = entry
                first = firsts.setdefault((identifier, origin), entry)
                if first[2] != digest:
                    where = f"{self._origins[origin]}, records {first[3]} and {number}"
                    yield f'"{identifier}" in {where}'

    def close(self) -> None:
        if self._spill:
            self._spill.close()

    def _write_out(self) -> None:
        from tempfile import TemporaryFile

        self._spill = self._spill or TemporaryFile()  # noqa: SIM115
        for bucket, spans in zip(self._buckets, self._spilled, strict=True):
            spans.append((self._spill.tell(), self._spill.write(msgpack.encode(bucket))))
            bucket.clear()
        self._held = 0

    def _read_back(self, offset: int, size: int) -> list[_Entry]:
        assert self._spill
        self._spill.seek(offset)
        return _decode(self._spill.read(size))
