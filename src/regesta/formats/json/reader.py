"""The format `json`."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from regesta.formats.format import Format, ReadOptions
from regesta.formats.json.parse import parse
from regesta.formats.json.split import split_values
from regesta.model.record import Context, Piece

_CONTEXT = Context("json")

_OPENING = re.compile(
    rb"""(?:\xef\xbb\xbf)? (?: [\s\x1e]++ | (?://|```)[^\r\n]*+ )*+
    (?: (?:\[\s*+)*+ \{ \s*+ (?: " | \} | //| \Z ) | \[ \s*+ (?: \]\s*+\Z | \Z | null\s*+, ) )""",
    re.VERBOSE,
)
_RECORD_LINE = re.compile(rb'^\{"[^"\n]++": ?.*\}\r?$', re.MULTILINE)


def looks_like(head: bytes) -> bool:
    """True of text that opens with an object or a list of them, or has only its first line off."""
    return bool(_OPENING.match(head) or _RECORD_LINE.match(head, head.find(b"\n") + 1))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    pieces = split_values(stream, origin, options, _CONTEXT)
    if not options.group_by:
        return pieces
    from regesta.formats.grouping import grouped

    return grouped(pieces, parse, options.group_by, origin)


FORMAT = Format("data", split, parse)
