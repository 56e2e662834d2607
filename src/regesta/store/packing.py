"""Records and documents as they are stored: hashed, and compressed one by one.

A dictionary trained on a source's own records makes single records nearly as small as a whole
compressed file would. Each compressed value names its dictionary. Workers import this module, so
it stays clear of SQL.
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

LONGEST_ID = 1_000  # in bytes; PostgreSQL cannot index much more

_LEVEL = 1
_DICTIONARY_SIZE = 96 * 1024

_encode = msgspec.msgpack.Encoder().encode
_NO_CONTEXT = _encode(None)
_decode = msgspec.msgpack.Decoder(tuple[bytes, msgspec.Raw]).decode
# Neighbours share one context, as they did when they were read.
_context = lru_cache(maxsize=64)(msgspec.msgpack.Decoder(Context | None).decode)


class PackedVersion(Struct, gc=False, array_like=True):
    """A document or, without a hash and a body, a deletion."""

    document: str
    record_id: str | None
    hash: bytes | None
    body: bytes | None


class MappingResult(Struct, gc=False, array_like=True):
    """What became of a record: it has either a fate or a cause for its rejection."""

    key: str | None
    fate: str | None = None
    rule: str | None = None
    cause: str | None = None
    detail: str | None = None
    versions: Sequence[PackedVersion] = ()


class PackedRecord(Struct, gc=False, array_like=True):
    """A stored record and its place, on their way to a worker."""

    data: bytes
    origin: str
    number: int
    byte: int | None
    line: int | None


class _OwnId(Struct):
    record_id: Any = None


_read_own_id = msgspec.json.Decoder(_OwnId).decode


def hash_of(piece: Record | Reject) -> bytes:
    if isinstance(piece, Record):
        return xxh3_128_digest(piece.data, _seed(piece.context))
    surroundings = (piece.cause, piece.key, "" if piece.data else piece.place.origin)
    return xxh3_128_digest(piece.data, xxh3_64_intdigest(ascii(surroundings).encode()))


@lru_cache(maxsize=64)
def _seed(context: Context) -> int:
    return xxh3_64_intdigest(_encode(context))


def mapping_fingerprint(fingerprint: str) -> int:
    """A mapping's fingerprint, short enough to keep with every record.

    The engine's code counts too, so that no upgrade leaves documents of the old one behind.
    """
    engine = code_digest("compat", "formats", "mapping", "model")
    return xxh3_64_intdigest((fingerprint + engine).encode()) >> 1


def train(samples: Sequence[bytes]) -> tuple[int, bytes] | None:
    """A dictionary and its number, unless the samples are too little to learn from."""
    try:
        trained = zstandard.train_dictionary(
            _DICTIONARY_SIZE, list(samples), k=1000, d=8, f=18, accel=2, level=_LEVEL
        )
    except zstandard.ZstdError:
        return None
    return trained.dict_id(), trained.as_bytes()


class Packer(Struct, frozen=True):
    """Packs one source's records and documents. It pickles."""

    record_dictionary: bytes = b""
    document_dictionary: bytes = b""

    def data(self, pieces: Sequence[Record | Reject]) -> list[bytes]:
        compress = _compressor(self.record_dictionary)
        return [
            compress(_encode((piece.data, piece.context if isinstance(piece, Record) else None)))
            for piece in pieces
        ]

    def records(self, stored: Sequence[PackedRecord]) -> list[Record]:
        unpack = Unpacker().unpack
        records = []
        for each in stored:
            data, context = read_data(unpack(each.data, lambda _: self.record_dictionary))
            assert context  # what has none was never mapped
            place = Place(each.origin, each.number, each.byte, each.line)
            records.append(Record(data, context, place))
        return records

    def verdicts(self, results: Sequence[Outcome | Reject]) -> list[MappingResult]:
        compress = _compressor(self.document_dictionary)
        return [_verdict(result, compress) for result in results]


def _compressor(dictionary: bytes) -> Callable[[bytes], bytes]:
    known = _prepared(dictionary) if dictionary else None
    return zstandard.ZstdCompressor(level=_LEVEL, dict_data=known).compress


@lru_cache(maxsize=4)
def _prepared(dictionary: bytes) -> zstandard.ZstdCompressionDict:
    prepared = zstandard.ZstdCompressionDict(dictionary)
    prepared.precompute_compress(level=_LEVEL)
    return prepared


def _verdict(result: Outcome | Reject, compress: Callable[[bytes], bytes]) -> MappingResult:
    if isinstance(result, Reject):
        key = result.key if _is_usable(result.key) else None
        return MappingResult(key, cause=result.cause, detail=result.detail)
    versions = [_version(each, each.id, compress) for each in result.documents if each.id]
    key = result.key or (versions[0].document if versions else None)
    for name in (key, *[version.document for version in versions]):
        if name and not _is_usable(name):
            cause = f"the id is over {LONGEST_ID:,} bytes long or holds a NUL character"
            return MappingResult(
                key if _is_usable(key) else None, cause=cause, detail=repr(name[:60])
            )
    fate = "deleted" if result.deleted else "skipped" if result.skipped else "mapped"
    return MappingResult(key, fate, result.skipped, versions=versions)


def _version(document: Document, name: str, compress: Callable[[bytes], bytes]) -> PackedVersion:
    body = document.body
    own_id = _read_own_id(body).record_id
    record_id = own_id if own_id != name and _is_usable(own_id) else None
    if document.deleted:
        return PackedVersion(name, record_id, None, None)
    return PackedVersion(name, record_id, xxh3_128_digest(body), compress(body))


def _is_usable(name: object) -> bool:
    return isinstance(name, str) and "\0" not in name and 0 < len(name.encode()) <= LONGEST_ID


def unpacked_size(packed: bytes) -> int:
    return zstandard.frame_content_size(packed)


def read_data(unpacked: bytes) -> tuple[bytes, Context | None]:
    """A record's bytes and its context, which what could not be read as a record lacks."""
    data, context = _decode(unpacked)
    return data, _context(bytes(context))


def is_intact(unpacked: bytes, hash: bytes) -> bool:
    """Whether a stored record still has its hash. One that was unreadable is not checked."""
    data, context = _decode(unpacked)
    return bytes(context) == _NO_CONTEXT or hash == xxh3_128_digest(
        data, xxh3_64_intdigest(context)
    )


class Unpacker:
    """Serves one thread."""

    def __init__(self) -> None:
        self._by_dictionary = {0: zstandard.ZstdDecompressor()}

    def unpack(self, packed: bytes, load_dictionary: Callable[[int], bytes]) -> bytes:
        number = zstandard.get_frame_parameters(packed).dict_id
        if number not in self._by_dictionary:
            dictionary = zstandard.ZstdCompressionDict(load_dictionary(number))
            self._by_dictionary[number] = zstandard.ZstdDecompressor(dict_data=dictionary)
        return self._by_dictionary[number].decompress(packed)
