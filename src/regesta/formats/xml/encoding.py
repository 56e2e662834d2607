"""Converts XML from the encoding that it declares to UTF-8."""

import re
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from itertools import chain
from typing import BinaryIO, cast

from regesta.errors import ConfigError, InputError
from regesta.formats import text
from regesta.formats.streams import PeekableStream

UNDECLARED_UTF8 = "read as UTF-8, though it declares another encoding"

_OFTEN_MISDECLARED = ("cp1252", "iso8859-15")  # any bytes are valid in these
_DECLARED = re.compile(rb"<\?xml\s[^>]*?encoding\s*=\s*[\"']([\w.:-]+)[\"']")


def utf8_reader(
    stream: BinaryIO, origin: str, override: str | None, note: Callable[[str], None] | None = None
) -> Callable[[int], bytes]:
    """Return a `read` function for the stream in UTF-8. It gives b"" only at the end."""
    if override:
        return text.as_utf8(stream, override).read
    source = PeekableStream(cast(BufferedIOBase, stream).readinto)
    declared = _declared(source.head[:4096], origin)
    if declared in _OFTEN_MISDECLARED:
        return text.stream_of(
            _utf8_or_declared(text.chunks_of(source.buffered()), declared, note)
        ).read
    return text.as_utf8(source.buffered(), declared).read


def declared_name(declaration: bytes) -> str:
    found = _DECLARED.match(declaration)
    return found[1].decode().lower() if found else "utf-8"


def _declared(head: bytes, origin: str) -> str | None:
    found = _DECLARED.search(head)
    if not found or head.startswith(text.BOM.encode()):
        return None
    name = found[1].decode()
    try:
        if text.to_text(b"<?xml", name) == "<?xml":  # as which it was just read
            # As browsers do: what is declared Latin-1 often has Windows' quotation marks.
            return "cp1252" if text.codec_name(name) == "iso8859-1" else text.codec_name(name)
    except (ConfigError, UnicodeError):
        pass
    raise InputError(
        f'{origin}: declares the encoding "{name}", which is unknown or untrue. '
        "Name its true one with --encoding, such as utf-8."
    )


def _utf8_or_declared(
    chunks: Iterator[bytes], declared: str, note: Callable[[str], None] | None
) -> Iterator[bytes]:
    """Decode as declared, unless the first text beyond ASCII shows that the file is in UTF-8."""
    for chunk in chunks:
        if chunk.isascii():
            yield chunk
            continue
        sample = chunk + next(chunks, b"")
        rest, encoding = text.decode(chain([sample], chunks), text.utf8_or(declared, sample))
        if note and encoding == "utf-8":
            note(UNDECLARED_UTF8)
        yield from map(text.as_bytes, rest)
