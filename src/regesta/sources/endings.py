"""Telling that a file was cut, in the formats that have no mark at their end."""

import re
from collections.abc import Iterator
from pathlib import Path

from regesta.errors import BadRecord
from regesta.formats.format import parse
from regesta.formats.inputs import DAMAGED, HOLLOW
from regesta.formats.text import as_bytes, to_text
from regesta.model.record import Notice, Piece, Record, Reject

_TAIL = 256  # so many bytes of a packed file never pass for text
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_LINE_ENDS = (b"\n", b"\r")
_ENDINGS = (*_LINE_ENDS, b">", b"]", b"}")  # XML and JSON show by themselves if they are whole
_MID_LINE = "it has shrunk, and ends in mid-line. If it is whole, end it with a line break"


def ends_a_line(path: Path) -> bool:
    return _text_tail(path).endswith(_LINE_ENDS)


def ends_in_mid_line(path: Path) -> bool:
    tail = _text_tail(path)
    return bool(tail) and not tail.endswith(_ENDINGS)


def is_cut_marc(piece: Record | Reject | None) -> bool:
    """Binary MARC is split unseen, and a record that only lacks its terminator is whole."""
    if isinstance(piece, Record) and piece.context.format == "marc" and b"\x1d" not in piece.data:
        try:
            parse(piece)
        except BadRecord:
            return True
    return False


def _text_tail(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(2)  # the byte order mark of UTF-16, whose characters start at even bytes
        file.seek(max(2, path.stat().st_size - _TAIL) & ~1)
        tail = as_bytes(to_text(start + file.read(_TAIL + 1)))
    return b"" if _BINARY.search(tail) else tail


def without_open_end(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """A row that was cut looks whole, and a header that was cut like a table with no rows."""
    last: Record | Reject | None = None
    for piece in pieces:
        if isinstance(piece, Notice):
            yield piece
        else:
            yield from [last] if last else ()
            last = piece
    if isinstance(last, Reject) and last.key is None and last.cause != HOLLOW:
        yield last
    elif last:
        yield Reject(DAMAGED, _MID_LINE, last.place, last.data)
