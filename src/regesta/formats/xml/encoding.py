"""XML in any encoding as UTF-8."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from regesta.errors import ConfigError, InputError

_HEAD_BYTES = 4096
_DECLARED = re.compile(rb"<\?xml\s[^>]*?encoding\s*=\s*[\"']([\w.:-]+)[\"']")
_KEEP_INVALID = "regesta.keep_invalid"

# An invalid byte becomes one that is invalid in UTF-8 too, and so costs only its own record.
codecs.register_error(_KEEP_INVALID, lambda fault: ("\udcff", getattr(fault, "end", 0)))


def utf8_reader(stream: BinaryIO, origin: str, override: str | None) -> Callable[[int], bytes]:
    """A `read` function. It gives b"" only at the end, and may give more than was asked."""
    head = stream.read(_HEAD_BYTES)
    encoding = _overriding(override) if override else _declared(head, origin)

    def read(size: int) -> bytes:
        nonlocal head
        chunk, head = head + stream.read(size), b""
        return chunk

    if encoding == "utf-8":
        return read
    decoder = codecs.getincrementaldecoder(encoding)(_KEEP_INVALID)

    def transcode(size: int) -> bytes:
        while True:
            chunk = read(size)
            if (text := decoder.decode(chunk, not chunk)) or not chunk:
                return text.encode("utf-8", "surrogateescape")

    return transcode


def declared_name(declaration: bytes) -> str:
    found = _DECLARED.match(declaration)
    return found[1].decode().lower() if found else "utf-8"


def _overriding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ConfigError(f'no encoding "{name}". Try "utf-8" or "cp1252".') from None
    return codecs.lookup(name).name


def _declared(head: bytes, origin: str) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    found = None if head.startswith(codecs.BOM_UTF8) else _DECLARED.search(head)
    name = found[1].decode() if found else "utf-8"
    with suppress(LookupError, UnicodeError):
        if b"<?xml".decode(name, "ignore") == "<?xml":  # as which it was just read
            return codecs.lookup(name).name
    raise InputError(
        f'{origin}: declares the encoding "{name}", which is unknown or untrue. '
        "Name its true one with --encoding, such as utf-8."
    )
