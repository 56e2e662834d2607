"""Bytes as text, for the formats that declare no encoding of their own."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from regesta.errors import ConfigError, InputError

BOM = "\ufeff"
UNDECODABLE = "text in another encoding"
ENCODING_CURE = "name the file's encoding with --encoding, such as cp1252 or utf-16"

_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@contextmanager
def as_text(stream: BinaryIO, origin: str, encoding: str | None) -> Iterator[TextIO]:
    """A byte that does not decode becomes a surrogate, so that it costs only its own record."""
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8", "surrogateescape", newline="")
    except LookupError:
        raise ConfigError(f'no encoding "{encoding}": {ENCODING_CURE}') from None
    try:
        yield text
    except UnicodeError as error:
        raise InputError(f"{origin}: {error}; {ENCODING_CURE}") from None
    finally:
        if not stream.closed:
            text.detach()  # the stream is the caller's to close


def as_bytes(text: str) -> bytes:
    """Text as UTF-8, with the bytes that did not decode as they were."""
    return text.encode("utf-8", "surrogateescape")


def undecodable(text: str) -> str | None:
    """The complaint about the first byte that did not decode, if there is one."""
    found = _STRAY_BYTE.search(text)
    if found is None:
        return None
    return f"cannot decode the byte 0x{ord(found[0]) & 0xFF:02X}; {ENCODING_CURE}"
