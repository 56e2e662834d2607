"""Finds different documents that share an id within one file, without holding all ids in memory."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from tempfile import SpooledTemporaryFile

from msgspec import msgpack
from xxhash import xxh3_64_intdigest

from regesta.model.document import Outcome
from regesta.model.record import Place, Record

_BUCKETS = 256
_HELD_HASHES = 2**15
_HELD_BYTES = 2**18

_Entry = tuple[str, int, Place]  # id, digest of the document, place of its record
_Span = tuple[int, int]


class Clashes:
    """Every entry is logged, but read again only if the hash of some id has come twice.

    The hashes are spread over buckets, so that one bucket at a time can be searched for repeats.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115
        self._log: list[_Span] = []
        self._buckets = [array("q") for _ in range(_BUCKETS)]
        self._spilled = [array("q") for _ in range(_BUCKETS)]  # offsets and sizes, in turn
        self._held = 0

    def add(self, written: Sequence[tuple[Record, Outcome]]) -> None:
        entries = [
            (document.id, xxh3_64_intdigest(document.body), record.place)
            for record, outcome in written
            for document in outcome.documents
            if document.id is not None and not document.deleted
        ]
        if entries:
            self._log.append(self._write(msgpack.encode(entries)))
        for name, _, place in entries:
            key = hash(name) ^ hash(place.origin)
            self._buckets[key % _BUCKETS].append(key)
        self._held += len(entries)
        if self._held >= _HELD_HASHES:
            self._spill()

    def find(self) -> Iterator[str]:
        """Describe each document that differs from an earlier one with its id."""
        repeated = set(self._repeated_hashes())
        firsts: dict[tuple[str, str], tuple[int, int]] = {}
        for span in self._log if repeated else ():
            for name, digest, place in msgpack.decode(self._read(*span), type=list[_Entry]):
                if hash(name) ^ hash(place.origin) in repeated:
                    known, number = firsts.setdefault((name, place.origin), (digest, place.number))
                    if known != digest:
                        yield f'"{name}" in {place.origin}, records {number} and {place.number}'

    def close(self) -> None:
        self._file.close()

    def _repeated_hashes(self) -> Iterator[int]:
        for held, spans in zip(self._buckets, self._spilled, strict=True):
            hashes = array("q", b"".join(map(self._read, spans[::2], spans[1::2]))) + held
            if len(set(hashes)) < len(hashes):
                yield from (key for key, count in Counter(hashes).items() if count > 1)

    def _spill(self) -> None:
        for held, spans in zip(self._buckets, self._spilled, strict=True):
            spans.extend(self._write(held.tobytes()))
            del held[:]
        self._held = 0

    def _write(self, data: bytes) -> _Span:
        return self._file.tell(), self._file.write(data)

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)
