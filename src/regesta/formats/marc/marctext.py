"""MarcEdit's mnemonic text, a field a line: `=245  10$aWeirs and locks`."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO

from regesta.errors import BadRecord
from regesta.formats import limits
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc import charset, mnemonics
from regesta.formats.marc.mending import delimited_field, mended
from regesta.formats.marc.record import BLANK_LEADER, ControlField, Field
from regesta.model.record import Context, Parsed, Piece, Place, Record

_CONTEXT = Context("marctext")
_LEADER_TAGS = (b"LDR", b"000")
_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*=(\w{3})(?:  |[ \t]|(?=\r?$))")
_FIRST_FIELD = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*=(?:LDR|\d{3})[ \t]")


def looks_like(head: bytes) -> bool:
    """Whether one of the first lines is a field. A heading may stand above it."""
    start = head.removeprefix(BOM_UTF8).lstrip()
    first_lines = b"\n".join(start.splitlines()[:4])
    return not start.startswith((b"<", b"{", b"[")) and bool(_FIRST_FIELD.search(first_lines))


class _Pending:
    """The lines of one record, as far as they have been read."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.data = bytearray()
        self.tags: set[bytes] = set()

    def ends_before(self, tag: bytes, after_gap: bool) -> bool:
        """A record starts at a leader, or after an empty line that is not merely spacing."""
        has_leader = not self.tags.isdisjoint(_LEADER_TAGS)
        if tag in _LEADER_TAGS:
            return has_leader or after_gap or not self.tags
        if not after_gap:  # NUL bytes are no heading: they may stand where the leader was
            return bool(tag) and not self.tags and 0 not in self.data
        return not has_leader or not tag or (tag == b"001" and tag in self.tags)

    def add(self, line: bytes, tag: bytes) -> None:
        if tag:
            self.tags.add(tag)
        if len(self.data) <= limits.RECORD_BYTES:
            self.data += line

    def piece(self) -> Piece:
        if len(self.data) <= limits.RECORD_BYTES:
            return Record(bytes(self.data), _CONTEXT, self.place)
        return limits.too_large(self.place, bytes(self.data))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    current: _Pending | None = None
    number = offset = 0
    after_gap = False
    for line_number, line in enumerate(_lines(stream), 1):
        is_gap = not line.removeprefix(BOM_UTF8).strip(b" \t\r\n\x1a")
        if not is_gap:
            tag = field[1] if (field := _FIELD.match(line)) else b""
            if current is None or current.ends_before(tag, after_gap):
                if current:
                    yield current.piece()
                number += 1
                current = _Pending(Place(origin, number, offset, line_number))
            current.add(line, tag)
        after_gap = is_gap
        offset += len(line)
    if current:
        yield current.piece()


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    while up_to_line_feed := stream.readline(limits.RECORD_BYTES + 1):
        yield from up_to_line_feed.splitlines(keepends=True)


def parse(record: Record) -> Parsed:
    repairs: set[str] = set()
    tags, contents = _tags_and_contents(record.data, repairs)
    leaders = [c for tag, c in zip(tags, contents, strict=True) if tag in _LEADER_TAGS]
    if len(leaders) > 1:
        raise BadRecord("several records run together", "each must start on a line of its own")
    leader = leaders[0].decode("latin-1").replace("\\", " ") if leaders else BLANK_LEADER
    delimited = [content.replace(b"$", b"\x1f") for content in contents]
    texts = charset.decode(delimited, leader[9:10] == "a", repairs)
    fields = [
        _field(tag.decode(), text, repairs)
        for tag, text in zip(tags, texts, strict=True)
        if tag not in _LEADER_TAGS
    ]
    return mended(leader, fields, repairs)


def _tags_and_contents(data: bytes, repairs: set[str]) -> tuple[list[bytes], list[bytes]]:
    tags: list[bytes] = []
    lines: list[list[bytes]] = []
    for line in filter(bytes.strip, data.splitlines()):
        if field := _FIELD.match(line):
            tags.append(field[1])
            lines.append([line[field.end() :].rstrip()])
        elif lines and not re.match(rb"\s*=\w", line):
            repairs.add("wrapped line joined to its field")
            lines[-1].append(line.strip())
        else:
            found = line[:40].decode(errors="replace")
            raise BadRecord("a line is not a MARC field", f'"{found}" is not like "=245  10$a…"')
    return tags, [b" ".join(parts) for parts in lines]


def _field(tag: str, text: str, repairs: set[str]) -> Field:
    if tag.startswith("00") and text[2:3] != "\x1f":
        return ControlField(tag, mnemonics.expand(text.replace("\\", " ").replace("\x1f", "$")))
    head, delimiter, rest = text.partition("\x1f")
    spelt_out = mnemonics.expand(head.replace("\\", " ") + delimiter + rest)
    return delimited_field(tag, spelt_out, repairs)


FORMAT = Format("marc", split, parse, preset="marc-finc")
