"""Decoding: bytes to text. A byte order mark decides the encoding, else the named one, else UTF-8.

A byte that is not valid in the encoding becomes a lone surrogate, so that it costs only its own
record. `undecodable` finds it.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import webencodings

from regesta.errors import ConfigError, InputError
from regesta.formats.streams import HEAD_BYTES, PeekableStream

BOM = "\ufeff"
UNDECODABLE = "text in another encoding"
ENCODING_CURE = "name the file's encoding with --encoding, such as cp1252 or utf-16le"

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_KEEP_INVALID = "regesta.keep_invalid"


def _keep_invalid(error: UnicodeError) -> tuple[str, int]:
    """Keep invalid bytes, like "surrogateescape" but also those below 0x80 in damaged UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    invalid = error.object[error.start : error.end]
    return "".join(chr(0xDC00 + (byte if byte > 0x7F else 0xFF)) for byte in invalid), error.end


codecs.register_error(_KEEP_INVALID, _keep_invalid)


def decode(
    chunks: Iterable[bytes], encoding: str | None = None, errors: str = _KEEP_INVALID
) -> tuple[Iterator[str], str]:
    """Return the text in chunks, without its byte order mark, and the name of its encoding."""
    name = codec_name(encoding or "utf-8")
    named = webencodings.Encoding(name, codecs.lookup(name))
    text, found = webencodings.iter_decode(chunks, named, errors)
    return text, found.name


def codec_name(encoding: str) -> str:
    """Return Python's name for an encoding that the user has named."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ConfigError(f'no encoding "{encoding}": {ENCODING_CURE}') from None
    name = codecs.lookup(encoding).name
    return "utf-16-le" if name == "utf-16" else name  # Python's own insists on a byte order mark


def is_marc8(encoding: str | None) -> bool:
    """Whether the name means MARC-8, for which Python has no codec. The MARC readers decode it."""
    return bool(encoding and re.fullmatch("(?i)marc[-_ ]?8", encoding))


def utf8_or(encoding: str, data: bytes) -> str:
    """Guess whether `data` is in `encoding` or in UTF-8, where a declaration is often wrong."""
    import chardet

    # Only the words beyond ASCII, or the library would go by a declaration in the text.
    words = b" ".join(word for word in data.split() if not word.isascii())
    guess = chardet.detect(words, include_encodings=["utf-8", encoding], no_match_encoding=encoding)
    return "utf-8" if str(guess["encoding"]).lower().startswith("utf-8") else encoding


def to_text(data: bytes, encoding: str | None = None, errors: str = _KEEP_INVALID) -> str:
    return "".join(decode([data], encoding, errors)[0])


def read_text(path: Path) -> str:
    """Read a file that a user has written, such as a mapping. Line ends become line feeds."""
    try:
        text = re.sub("\r\n?", "\n", to_text(path.read_bytes()))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.") from None
    if stray := _UNDECODED_BYTE.search(text):
        line = text.count("\n", 0, stray.start()) + 1
        raise ConfigError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.")
    return text


def as_utf8(stream: BinaryIO, encoding: str | None = None) -> BinaryIO:
    """Convert a stream to UTF-8. One in UTF-8 passes through, with any byte order mark."""
    source = PeekableStream(cast(io.BufferedIOBase, stream).readinto)
    if decode([source.head[:4]], encoding)[1] == "utf-8":
        return source.buffered()
    text, _ = decode(chunks_of(source.buffered()), encoding)
    return stream_of(map(as_bytes, text))


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, HEAD_BYTES), b"")


def stream_of(chunks: Iterable[bytes]) -> BinaryIO:
    rest, current = filter(None, chunks), io.BytesIO()

    def read_into(buffer: memoryview) -> int:
        nonlocal current
        if size := current.readinto(buffer):
            return size
        current = io.BytesIO(next(rest, b""))
        return current.readinto(buffer)

    return PeekableStream(read_into).buffered()


@contextmanager
def as_text(stream: BinaryIO, origin: str, encoding: str | None) -> Iterator[TextIO]:
    try:
        yield io.TextIOWrapper(as_utf8(stream, encoding), "utf-8", "surrogateescape", newline="")
    except UnicodeError as error:
        raise InputError(f"{origin}: {error}; {ENCODING_CURE}") from None


def as_bytes(text: str) -> bytes:
    """Encode text as UTF-8, and restore the bytes that did not decode."""
    return text.encode("utf-8", "surrogateescape")


def undecodable(text: str) -> str | None:
    """Return a message about the first byte that did not decode, if there is one."""
    found = _UNDECODED_BYTE.search(text)
    if found is None:
        return None
    return f"cannot decode the byte 0x{ord(found[0]) & 0xFF:02X}; {ENCODING_CURE}"
