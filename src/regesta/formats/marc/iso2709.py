"""Binary MARC: a leader, a directory, and fields that end in terminators."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from regesta.errors import BadRecord
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc import charset, framing
from regesta.formats.marc.mending import delimited_field, mended
from regesta.formats.marc.record import LEADER_LENGTH
from regesta.model.record import Context, Parsed, Piece, Record

_END_OF_FIELD = b"\x1e"
_END_OF_RECORD = b"\x1d"
_CUT_OFF = "the record is cut off"
_BAD_DIRECTORY = "the record's directory does not fit its fields"
_ENTRY = re.compile(rb"([ -~]{3})([ -~]{4})([ -~]{5})")
_LEADER_AND_DIRECTORY = re.compile(rb"[ -~]{24}(?:\w{3}\d{9})+\x1e")


class _Entry(NamedTuple):
    tag: str
    length: int
    offset: int


def looks_like(head: bytes) -> bool:
    """Whether a file starts with a record, or has one after a damaged beginning."""
    start = padding.end() if (padding := framing.PADDING.match(head)) else 0
    if _LEADER_AND_DIRECTORY.match(head, start):
        return True
    found = framing.RECORD_START.search(head)
    return bool(found and (found.start() == start or _END_OF_FIELD in head))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    pieces = framing.split(stream, origin, options)
    if not options.encoding:
        return charset.with_likely_encoding(pieces)
    context = Context("marc", encoding=charset.named(options.encoding))
    return (Record(it.data, context, it.place) if type(it) is Record else it for it in pieces)


def parse(record: Record) -> Parsed:
    repairs: set[str] = set()
    data = record.data
    directory, area = _directory_and_area(data, repairs)
    entries = _entries(directory)
    area = _terminated(area, entries, repairs)
    contents = _by_directory(area, entries)
    if contents is None:
        contents = _by_terminators(area, entries)
        repairs.add("wrong lengths: fields found by their terminators")
    elif data[:5] != b"%05d" % len(data) and not repairs:
        repairs.add("wrong record length in the leader")
    leader = data[:LEADER_LENGTH].decode("latin-1")
    texts = charset.decode(contents, leader[9] == "a", record.context, repairs)
    fields = [delimited_field(e.tag, text, repairs) for e, text in zip(entries, texts, strict=True)]
    return mended(leader, fields, repairs)


def _directory_and_area(data: bytes, repairs: set[str]) -> tuple[bytes, bytes]:
    directory, terminator, area = data[LEADER_LENGTH:].partition(_END_OF_FIELD)
    if not terminator:
        if data[:5].isdigit():
            raise BadRecord(_CUT_OFF, "it ends before its first field")
        raise BadRecord("not a MARC record", "there is no leader and no directory")
    if not area.endswith(_END_OF_RECORD):
        repairs.add("missing record terminator")
    area = area.removesuffix(_END_OF_RECORD)
    unpadded = area.rstrip(b" \t\r\n\x00\x1a")
    return directory, unpadded if unpadded.endswith(_END_OF_FIELD) else area


def _entries(directory: bytes) -> list[_Entry]:
    found = _ENTRY.findall(directory)
    entries = [_Entry(tag.decode(), _number(size), _number(at)) for tag, size, at in found]
    legible = sum(entry.length >= 0 for entry in entries)
    if 12 * len(entries) != len(directory) or 2 * legible < len(entries):
        raise BadRecord("the record's leader or directory is damaged")
    return entries


def _number(digits: bytes) -> int:
    return int(digits) if digits.isdigit() else -1


def _terminated(area: bytes, entries: list[_Entry], repairs: set[str]) -> bytes:
    if area.endswith(_END_OF_FIELD) or not entries:
        return area
    if len(area) + 1 < sum(entry.length for entry in entries):
        raise BadRecord(_CUT_OFF, "it ends inside a field")
    repairs.add("missing field terminator")
    return area + _END_OF_FIELD


def _by_directory(area: bytes, entries: list[_Entry]) -> list[bytes] | None:
    """The fields' contents, if the entries cover the area exactly, in whatever order."""
    end = 0
    for _, length, offset in sorted(entries, key=lambda entry: entry.offset):
        if offset != end or length < 1 or not area.startswith(_END_OF_FIELD, end + length - 1):
            return None
        end += length
    if end != len(area):
        return None
    return [area[offset : offset + length - 1] for _, length, offset in entries]


def _by_terminators(area: bytes, entries: list[_Entry]) -> list[bytes]:
    contents = area.split(_END_OF_FIELD)[:-1]
    if len(contents) != len(entries):
        cause = _CUT_OFF if len(contents) < len(entries) else _BAD_DIRECTORY
        raise BadRecord(cause, f"it lists {len(entries)} fields and holds {len(contents)}")
    # Wrong offsets may still show the order of storage. Past 99,999 they may also have wrapped.
    stored = sorted(range(len(entries)), key=lambda index: entries[index].offset)
    reordered = [content for _, content in sorted(zip(stored, contents, strict=True))]
    return min(contents, reordered, key=lambda order: _misfit(entries, order))


def _misfit(entries: list[_Entry], contents: list[bytes]) -> int:
    return sum(abs(e.length - 1 - len(c)) for e, c in zip(entries, contents, strict=True))


FORMAT = Format("marc", split, parse, preset="marc-finc")
