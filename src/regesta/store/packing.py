"""Packing: hashing and compressing records and documents for the store, one by one.

A dictionary trained on a source's own records makes single records nearly as small as a whole
compressed file would. Each compressed value names its dictionary. Workers import this module, so it
imports nothing that needs SQL.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import zstandard
from msgspec import Struct
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from regesta.model.document import Document, Outcome
from regesta.model.record import Context, Place, Record, Reject
from regesta.version import code_digest

_MAX_ID_BYTES = 1_000  # PostgreSQL cannot index much more
_LEVEL = 1
_DICTIONARY_SIZE = 96 * 1024

_encode = msgspec.msgpack.Encoder().encode
_NO_CONTEXT = _encode(None)
_decode = msgspec.msgpack.Decoder(tuple[bytes, msgspec.Raw]).decode
# Neighbours share one context, as they did when they were read.
_context = lru_cache(maxsize=64)(msgspec.msgpack.Decoder(Context | None).decode)


class PackedVersion(Struct, gc=False, array_like=True):
    """A hashed and compressed document or, without a hash and a body, a deletion."""

    document: str
    record_id: str | None
    hash: bytes | None
    body: bytes | None


class PackedResult(Struct, gc=False, array_like=True):
    """What a mapping made of a record, ready to be stored: a `status`, or a reject's `cause`."""

    key: str | None
    status: str | None = None  # "mapped", "skipped" or "deleted"
    rule: str | None = None  # the one that skipped it
    cause: str | None = None
    detail: str | None = None
    versions: Sequence[PackedVersion] = ()
    data: bytes = b""  # the packed record, unless the store has it already


class PackedRecord(Struct, gc=False, array_like=True):
    """A stored record and its place, on their way to a worker for remapping."""

    data: bytes
    origin: str
    number: int
    byte: int | None
    line: int | None


class Packer(Struct, frozen=True):
    """Packs one source's records and documents with that source's dictionaries. It pickles."""

    record_dictionary: bytes = b""
    document_dictionary: bytes = b""

    def pack_records(self, pieces: Sequence[Record | Reject]) -> list[bytes]:
        """Compress each record's bytes together with its context."""
        compress = _compressor(self.record_dictionary)
        return [
            compress(_encode((piece.data, piece.context if isinstance(piece, Record) else None)))
            for piece in pieces
        ]

    def unpack_records(self, stored: Sequence[PackedRecord]) -> list[Record]:
        unpack = Unpacker().unpack
        records = []
        for each in stored:
            data, context = read_data(unpack(each.data, lambda _: self.record_dictionary))
            assert context  # what has none was never mapped
            place = Place(each.origin, each.number, each.byte, each.line)
            records.append(Record(data, context, place))
        return records

    def pack_results(self, results: Sequence[Outcome | Reject]) -> list[PackedResult]:
        """Hash and compress the documents. An id that cannot be stored rejects its record."""
        compress = _compressor(self.document_dictionary)
        return [_pack_result(result, compress) for result in results]


class Unpacker:
    """Decompresses stored values, and caches their dictionaries. Each thread needs its own."""

    def __init__(self) -> None:
        self._by_dictionary = {0: zstandard.ZstdDecompressor()}

    def unpack(self, packed: bytes, load_dictionary: Callable[[int], bytes]) -> bytes:
        number = zstandard.get_frame_parameters(packed).dict_id
        if number not in self._by_dictionary:
            dictionary = zstandard.ZstdCompressionDict(load_dictionary(number))
            self._by_dictionary[number] = zstandard.ZstdDecompressor(dict_data=dictionary)
        return self._by_dictionary[number].decompress(packed)


def hash_of(piece: Record | Reject) -> bytes:
    """The hash by which a record or a reject is recognised when it is delivered again."""
    if isinstance(piece, Record):
        return xxh3_128_digest(piece.data, _seed(piece.context))
    surroundings = (piece.cause, piece.key, "" if piece.data else piece.place.origin)
    return xxh3_128_digest(piece.data, xxh3_64_intdigest(ascii(surroundings).encode()))


def mapping_fingerprint(fingerprint: str) -> int:
    """Shorten a mapping's fingerprint to a number, which is kept with every record.

    regesta's own code counts too, so that an upgrade remaps the documents of the old release.
    """
    engine = code_digest("compat", "formats", "mapping", "model")
    return xxh3_64_intdigest((fingerprint + engine).encode()) >> 1


def train(samples: Sequence[bytes]) -> tuple[int, bytes] | None:
    """Train a dictionary, and return its number and bytes. None if the samples are too few."""
    try:
        trained = zstandard.train_dictionary(
            _DICTIONARY_SIZE, list(samples), k=1000, d=8, f=18, accel=2, level=_LEVEL
        )
    except zstandard.ZstdError:
        return None
    return trained.dict_id(), trained.as_bytes()


def unpacked_size(packed: bytes) -> int:
    return zstandard.frame_content_size(packed)


def read_data(unpacked: bytes) -> tuple[bytes, Context | None]:
    """Split an unpacked record into its bytes and its context. Unreadable input has no context."""
    data, context = _decode(unpacked)
    return data, _context(bytes(context))


def is_intact(unpacked: bytes, hash: bytes) -> bool:
    """Whether a stored record still has its hash. One that was unreadable is not checked."""
    data, context = _decode(unpacked)
    return bytes(context) == _NO_CONTEXT or hash == xxh3_128_digest(
        data, xxh3_64_intdigest(context)
    )


class _OwnId(Struct):
    record_id: Any = None


_read_own_id = msgspec.json.Decoder(_OwnId).decode


@lru_cache(maxsize=64)
def _seed(context: Context) -> int:
    return xxh3_64_intdigest(_encode(context))


def _compressor(dictionary: bytes) -> Callable[[bytes], bytes]:
    known = _prepared_dictionary(dictionary) if dictionary else None
    return zstandard.ZstdCompressor(level=_LEVEL, dict_data=known).compress


@lru_cache(maxsize=4)
def _prepared_dictionary(dictionary: bytes) -> zstandard.ZstdCompressionDict:
    prepared = zstandard.ZstdCompressionDict(dictionary)
    prepared.precompute_compress(level=_LEVEL)
    return prepared


def _pack_result(result: Outcome | Reject, compress: Callable[[bytes], bytes]) -> PackedResult:
    if isinstance(result, Reject):
        key = result.key if _is_usable(result.key) else None
        return PackedResult(key, cause=result.cause, detail=result.detail)
    versions = [_pack_version(each, each.id, compress) for each in result.documents if each.id]
    key = result.key or (versions[0].document if versions else None)
    for name in (key, *[version.document for version in versions]):
        if name and not _is_usable(name):
            cause = f"the id is over {_MAX_ID_BYTES:,} bytes long or holds a NUL character"
            return PackedResult(
                key if _is_usable(key) else None, cause=cause, detail=repr(name[:60])
            )
    status = "deleted" if result.deleted else "skipped" if result.skipped else "mapped"
    return PackedResult(key, status, result.skipped, versions=versions)


def _pack_version(
    document: Document, name: str, compress: Callable[[bytes], bytes]
) -> PackedVersion:
    body = document.body
    own_id = _read_own_id(body).record_id
    record_id = own_id if own_id != name and _is_usable(own_id) else None
    if document.deleted:
        return PackedVersion(name, record_id, None, None)
    return PackedVersion(name, record_id, xxh3_128_digest(body), compress(body))


def _is_usable(name: object) -> bool:
    return isinstance(name, str) and "\0" not in name and 0 < len(name.encode()) <= _MAX_ID_BYTES
