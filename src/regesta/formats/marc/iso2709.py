"""The format `marc`: binary MARC (ISO 2709), with a leader, a directory and terminated fields."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from regesta.errors import BadRecord
from regesta.formats import limits
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc import charset
from regesta.formats.marc.record import LEADER_LENGTH, build_record, delimited_field
from regesta.model.record import Context, Parsed, Piece, Place, Record

# A leader and its first directory entry: strict enough to be searched for amid other bytes.
_RECORD_START = re.compile(
    rb"[\d ]{5}[a-z]{2}[ -~]{3}[2 ]{2}[\d ]{5}[ -~]{3}(?:45|  )[ -~]{2}\w{3}\d{9}"
)
# Blanks are padding, but for the five that stand for a leader's record length.
_PADDING = re.compile(rb"(?:(?! {5}[a-z])[\s\x00\x1a\x1d\x1e]|\xef\xbb\xbf)++")

_CONTEXT = Context("marc")
_END_OF_RECORD = b"\x1d"
_DIGITS = frozenset(b"0123456789")
_BOUNDARY = re.compile(_END_OF_RECORD + b"|(?=" + _RECORD_START.pattern + b")")
_LONGEST_STATED = 99_999
_LOOKAHEAD = _LONGEST_STATED + 64
_CHUNK = 2**20

_END_OF_FIELD = b"\x1e"

_CUT_OFF = "the record is cut off"
_BAD_DIRECTORY = "the record's directory does not fit its fields"
_ENTRY = re.compile(rb"([ -~]{3})([ -~]{4})([ -~]{5})")
_LEADER_AND_DIRECTORY = re.compile(rb"[ -~]{24}(?:\w{3}\d{9})+\x1e")


def looks_like(head: bytes) -> bool:
    """Whether a file starts with a record, or has one after a damaged beginning."""
    start = padding.end() if (padding := _PADDING.match(head)) else 0
    if _LEADER_AND_DIRECTORY.match(head, start):
        return True
    found = _RECORD_START.search(head)
    return bool(found and (found.start() == start or _END_OF_FIELD in head))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    pieces = _split_records(stream, origin, options)
    if not options.encoding:
        return charset.with_likely_encoding(pieces)
    context = Context("marc", encoding=charset.encoding_name(options.encoding))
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
    return build_record(leader, fields, repairs)


FORMAT = Format("marc", split, parse, preset="marc-finc")


# Finding where records begin and end. Stated lengths are checked, never trusted.


class _ByteWindow:
    """The part of a stream that has been read and is still needed."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.data = b""
        self.offset = 0  # of `data` in the stream
        self.exhausted = False

    def slide(self, start: int, size: int) -> None:
        """Forget what lies before `start`, and hold `size` bytes if the stream has as many."""
        parts = [self.data[start:]]
        missing = size - len(parts[0])
        while missing > 0 and not self.exhausted:
            parts.append(self.stream.read(missing))
            missing -= len(parts[-1])
            self.exhausted = not parts[-1]
        self.data = b"".join(parts)
        self.offset += start


def _split_records(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    window = _ByteWindow(stream)
    number = start = 0
    while start < len(window.data) or not window.exhausted:
        data = window.data
        if len(data) - start < _LOOKAHEAD and not window.exhausted:
            window.slide(start, _CHUNK)
            start = 0
            continue
        # The hot path: records that are as long as they say, as far as the window reaches.
        offset, last = window.offset, len(data) - (1 if window.exhausted else _LOOKAHEAD)
        while start <= last:
            record = data[start : data.find(_END_OF_RECORD, start, start + _LONGEST_STATED) + 1]
            # Stray digits before a leader may spell the length by chance, but then a sixth follows.
            if record[:5] != b"%05d" % len(record) or record[5] in _DIGITS:
                break
            number += 1
            yield Record(record, _CONTEXT, Place(origin, number, offset + start))
            start += len(record)
        if start > last:
            continue
        if padding := _PADDING.match(data, start):
            start = padding.end()
            continue
        end = _end_of_irregular(data, start)
        number += 1
        place = Place(origin, number, window.offset + start)
        if end:
            yield Record(data[start:end], _CONTEXT, place)
            start = end
        else:
            window.slide(start, 0)
            piece, start = _read_long_record(window, place)
            yield piece


def _end_of_irregular(data: bytes, start: int) -> int:
    """Return the end of a record with a wrong length, or 0 if it is not in `data` yet.

    It ends at the next terminator or leader.
    """
    boundary = _BOUNDARY.search(data, start + 1)
    if not boundary:
        return 0
    length = data[start : start + 5]
    stated_end = start + int(length) if length.isdigit() else 0
    terminator_is_stray = (
        stated_end > boundary.end()
        and data[stated_end - 2 : stated_end] == b"\x1e\x1d"
        and data[boundary.end() - 2 : boundary.end()] != b"\x1e\x1d"
        and not _RECORD_START.search(data, start + 1, stated_end)
    )
    return stated_end if terminator_is_stray else boundary.end()


def _read_long_record(window: _ByteWindow, place: Place) -> tuple[Piece, int]:
    """Read the record that starts the window and runs past it. Return it and its end."""
    end = 0
    while not end and not window.exhausted and len(window.data) <= limits.RECORD_BYTES:
        searched = max(1, len(window.data) - 64)
        window.slide(0, min(2 * len(window.data), limits.RECORD_BYTES + 1))
        end = _next_boundary(window.data, searched)
    if (end or len(window.data)) <= limits.RECORD_BYTES:
        end = end or len(window.data)
        return Record(window.data[:end], _CONTEXT, place), end
    reject = limits.too_large(place, window.data)
    while not end and not window.exhausted:
        window.slide(len(window.data) - 64, _CHUNK)
        end = _next_boundary(window.data, 1)
    return reject, end or len(window.data)


def _next_boundary(data: bytes, start: int) -> int:
    boundary = _BOUNDARY.search(data, start)
    return boundary.end() if boundary else 0


# Finding a record's fields


class _Entry(NamedTuple):
    tag: str
    length: int
    offset: int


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
    """Return the fields' contents if the entries cover the area exactly, in whatever order."""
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
