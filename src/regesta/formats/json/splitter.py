"""Splits JSON text into records in bounded memory. A broken record costs no other."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import msgspec

from regesta.errors import InputError, suggest
from regesta.formats import limits
from regesta.formats.format import Format, ReadOptions
from regesta.formats.json.parser import parse
from regesta.formats.json.scanner import (
    CUT_OFF,
    NOT_JSON,
    TOO_DEEP,
    BrokenValue,
    JsonScanner,
    first_key,
)
from regesta.formats.text import ENCODING_CURE, UNDECODABLE, as_bytes, as_text, undecodable
from regesta.model.record import Context, Notice, Piece, Place, Record, Reject

_MAX_ENVELOPE_DEPTH = 5  # envelopes are shallow

# Keys are compared in lower case and without punctuation.
_RECORD_LIST = re.compile(
    r"records?|recordlist|items|results?|docs|documents|data|hits|rows|objects|entries"
    r"|features|graph|(hydra)?members?|ordereditems|bindings|value"
)
_IDENTITY = re.compile(
    r"(?!request|query|scroll|search|trace|job|export|valid|paid).*id"
    r"|identifier|priref|(object|inventory)number|title|titel|name|label|leader"
)
_COUNT = re.compile(r".*(total|numfound|numberof).*|.*(?<!ac)count|hits")
_ABOUT_THE_FILE = re.compile(
    r"(export|generat|creat|updat|request|query|schema|licen|next|prev|page|perpage).*"
    r"|.*(version|timestamp)|context|source|status|success|ok|offset|start|limit|size|took|date"
)

_HEAD = 2**20  # characters that are examined for an envelope
_MAX_MISSES = 1000  # objects without the path, before it counts as wrong
_VALUE_BEGINS_LINE = re.compile(r"(?:\A|[\r\n])[ \t]*+[{\[]")
_RECORDS_FOLLOW = re.compile(r"\[\s*+[{\]]")
_MEMBER_FOLLOWS = re.compile(r'[ \t]*+,?[ \t]*+("[^"\r\n]*+")[ \t]*+:')
_LOOSE_LIST = "passed over a missing or surplus comma, or a comment, in a JSON list"

_reformat = msgspec.json.format

_CONTEXT = Context("json")

_OPENING = re.compile(
    rb"""(?:\xef\xbb\xbf)? (?: [\s\x1e]++ | (?://|```)[^\r\n]*+ )*+
    (?: (?:\[\s*+)*+ \{ \s*+ (?: " | \} | //| \Z ) | \[ \s*+ (?: \]\s*+\Z | \Z | null\s*+, ) )""",
    re.VERBOSE,
)
_RECORD_LINE = re.compile(rb'^\{"[^"\n]++": ?.*\}\r?$', re.MULTILINE)


def looks_like(head: bytes) -> bool:
    """Whether the text opens with an object or a list of them, or has one on its second line."""
    return bool(_OPENING.match(head) or _RECORD_LINE.match(head, head.find(b"\n") + 1))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    pieces = split_values(stream, origin, options, _CONTEXT)
    if not options.group_by:
        return pieces
    from regesta.formats.group_by import grouped

    return grouped(pieces, parse, options.group_by, origin)


FORMAT = Format("data", split, parse)


def split_values(
    stream: BinaryIO, origin: str, options: ReadOptions, context: Context
) -> Iterator[Piece]:
    """Yield each object of the stream, or each at `options.record`, as a compact UTF-8 record."""
    with as_text(stream, origin, options.encoding) as text:
        scanner = JsonScanner(text.read)
        if not scanner.peek():
            return
        head = scanner.ahead(_HEAD)
        if not _VALUE_BEGINS_LINE.search(head) or "\0" in head[:4]:
            garbled = undecodable(head[:4]) or "\0" in head[:4]
            cure = ENCODING_CURE if garbled else f"it begins with {head[:30]!r}"
            raise InputError(f"{origin}: found no JSON object or array; {cure}")
        splitter = _Splitter(scanner, origin, context)
        if options.record:
            yield from splitter.split(_plain_path(options.record))
        else:
            yield from splitter.split_as_outlined(head)


def _plain_path(path: str) -> str:
    """Normalise the usual spellings of a path: `$.a.b[*]`, `/a/b` and `a.b`."""
    if path.startswith("/"):
        path = path.replace("/", ".")
    return re.sub(r"^\$(?!\w)|\[\*?\]", "", path).strip(".")


class _Splitter:
    """Turns a scanner's values into records and rejects."""

    def __init__(self, scanner: JsonScanner, origin: str, context: Context) -> None:
        self._scanner = scanner
        self._origin = origin
        self._context = context
        self._number = 0
        self._matches = 0  # how often the path was found
        self._skipped: dict[str, bool] = {}  # other paths, and whether each is a list of objects
        self._error_ends_file = False

    def split_as_outlined(self, head: str) -> Iterator[Piece]:
        """Split at the list that the outline of `head` suggests, with notices about the choice."""
        found = outline(head)
        path = found.records_path(self._origin)
        if path is not None:
            yield self._notice(f'read the records in the list "{path}"')
        elif lists := found.candidate_lists():
            cure = f"if it only wraps the records, give --record {' or '.join(lists[:5])}"
            yield self._notice(f"read the file as one record; {cure}")
        elif found.holds_only_objects():
            yield self._notice("read the file as one record; --record '*' reads each of its values")
        yield from self.split(path or "")
        for other, is_list in self._skipped.items():
            if is_list:
                yield self._notice(f'passed over the list "{other}"; --record chooses another')

    def split(self, path: str) -> Iterator[Piece]:
        return self._nested(path) if path else self._outermost()

    def _outermost(self) -> Iterator[Piece]:
        scanner, by_line = self._scanner, True
        while first := scanner.peek():
            if first == "[" and (not self._number or _RECORDS_FOLLOW.match(scanner.ahead(200))):
                try:
                    yield from self._array()
                except BrokenValue as error:
                    yield from self._broken_envelope(error)
            elif by_line and first == "{" and (record := self._whole_line()):
                yield record
            else:
                piece = self._value(outermost=True)
                # Looking for a line's end is wasted where records do not end with their lines.
                by_line = isinstance(piece, Reject) or scanner.text.startswith(
                    ("\n", "\r\n"), scanner.at
                )
                yield piece

    def _whole_line(self) -> Record | None:
        """Take a line that is one valid object. This is the fast path for JSON lines."""
        scanner = self._scanner
        end = scanner.text.find("\n", scanner.at)
        if not 0 < end - scanner.at < limits.RECORD_BYTES:
            return None
        try:
            data = _reformat(scanner.text[scanner.at : end].encode(), indent=-1)
        except (ValueError, RecursionError):
            return None
        record = Record(data, self._context, self._next_place())
        scanner.at = end
        return record

    def _array(self) -> Iterator[Piece]:
        scanner, after_record = self._scanner, False
        for first in scanner.elements():
            if after_record and first == "{" and scanner.gap.strip() != ",":
                yield self._notice(_LOOSE_LIST)
            if first == "[" and _opens_list_of_objects(scanner):  # pages, gathered in a list
                yield from self._array()
            else:
                piece = self._value()
                after_record = type(piece) is Record
                yield piece
        if after_record and scanner.gap.strip():
            yield self._notice(_LOOSE_LIST)

    def _value(self, outermost: bool = False, is_member: bool = False) -> Piece:
        scanner = self._scanner
        try:
            end = scanner.value_end(limits.RECORD_BYTES)
            text = scanner.text[scanner.at : end]
            stray = not is_member and _MEMBER_FOLLOWS.match(scanner.text, end)
            if stray and stray[1] != first_key(text, 0):  # else the next record lacks its brace
                raise BrokenValue(NOT_JSON, "a key stands outside its object")
            if text[0] != "{" and not is_member and _runs_on(scanner.text, end):
                raise BrokenValue(NOT_JSON, "expected an object")
        except BrokenValue as error:
            return self._reject(error, outermost)
        place = self._next_place()
        scanner.at = end
        if text[0] != "{":
            return Reject("not a JSON object", f"found {text[:30]!r}", place, as_bytes(text))
        try:
            data = text.encode()
        except UnicodeEncodeError:
            return Reject(UNDECODABLE, undecodable(text) or "", place, as_bytes(text))
        try:
            return Record(_reformat(data, indent=-1), self._context, place)
        except (ValueError, RecursionError):
            return Record(data, self._context, place)  # it needs a repair, which `parse` makes

    def _nested(self, path: str) -> Iterator[Piece]:
        """Yield the records at `path`. Rejects wait until it is clear that the path is right."""
        scanner, damaged = self._scanner, False
        held: list[Piece] = []
        while scanner.peek() and len(held) < _MAX_MISSES:
            try:
                for piece in self._follow(path, "", 0):
                    held.append(piece)
                    if self._matches:
                        yield from held
                        held.clear()
            except BrokenValue as error:
                held.extend(self._broken_envelope(error))
                damaged = True
        if not self._matches and (self._skipped or not damaged) and held:
            known = [other for other, is_list in self._skipped.items() if is_list] or self._skipped
            raise InputError(f'{self._origin}: nothing at "{path}".{suggest(path, known)}')
        yield from held

    def _follow(self, path: str, walked: str, depth: int) -> Iterator[Piece]:
        """Walk from the next value to the records. Arrays on the way are passed through."""
        scanner = self._scanner
        first = scanner.peek()
        if depth > limits.NESTING:
            raise BrokenValue(TOO_DEEP, f"the limit is {limits.NESTING} levels")
        if not path:
            self._matches += 1
            if first == "[":
                yield from self._array()
            elif scanner.ahead(4) == "null":
                scanner.skip()
            else:
                yield self._value(is_member=True)
        elif first == "[":
            for _ in scanner.elements():
                yield from self._follow(path, walked, depth + 1)
        elif first == "{":
            yield from self._follow_keys(path, walked, depth)
        elif walked:
            scanner.skip()
        else:
            yield self._value(outermost=not depth)

    def _follow_keys(self, path: str, walked: str, depth: int) -> Iterator[Piece]:
        scanner, matches = self._scanner, self._matches
        line, text, start = scanner.line(), scanner.text, scanner.at
        for key in scanner.members():
            step = "*" if path.partition(".")[0] == "*" else key
            if path.startswith("**."):  # that key at any depth
                yield from self._follow(
                    "" if key == path[3:] else path, f"{walked}{key}.", depth + 1
                )
            elif path == step or path.startswith(step + "."):
                yield from self._follow(path[len(step) + 1 :], f"{walked}{step}.", depth + 1)
            else:
                self._skip_member(walked + key)
        if not walked and matches == self._matches:
            end = scanner.at if scanner.text is text else len(text)
            self._number += 1
            place = Place(self._origin, self._number, None, line)
            yield Reject(
                "object without records", f'nothing at "{path}"', place, as_bytes(text[start:end])
            )

    def _skip_member(self, path: str) -> None:
        scanner = self._scanner
        if path not in self._skipped and len(self._skipped) < _MAX_MISSES:
            self._skipped[path] = _opens_list_of_objects(scanner)
            if not self._matches and scanner.peek() == "{":
                for inner in outline(scanner.ahead(_HEAD // 16)).lists[:5]:
                    self._skipped[f"{path}.{inner}"] = True
        scanner.skip()

    def _broken_envelope(self, error: BrokenValue) -> Iterator[Reject]:
        if not self._error_ends_file:
            yield self._reject(error, outermost=True)

    def _reject(self, error: BrokenValue, outermost: bool) -> Reject:
        place = self._next_place()
        text = self._scanner.take_broken(outermost).removesuffix(",")
        self._error_ends_file = not self._scanner.peek()
        if error.cause == limits.TOO_LARGE:
            return limits.too_large(place, as_bytes(text))
        if error.cause == CUT_OFF and not self._error_ends_file:
            error = BrokenValue(NOT_JSON, "a value is never closed")
        return Reject(error.cause, error.detail, place, as_bytes(text))

    def _next_place(self) -> Place:
        self._number += 1
        return Place(self._origin, self._number, None, self._scanner.line())

    def _notice(self, text: str) -> Notice:
        return Notice(text, self._origin)


def _runs_on(text: str, end: int) -> bool:
    """Whether what was read as a value is only the start of some other text."""
    return text[end : end + 80].lstrip(" \t")[:1] not in ",]\r\n"


# Telling an envelope around records from a single record that has lists of its own


@dataclass
class JsonOutline:
    """The structure of a file's first object, without the contents of its lists."""

    lists: list[str] = field(default_factory=list)  # paths to lists of objects
    plain: list[str] = field(default_factory=list)  # the outermost keys with plain values
    objects: int = 0  # how many of the outermost keys hold an object
    counts: bool = False  # some key states a number of records
    has_next_value: bool = False  # another value follows the object

    def records_path(self, origin: str) -> str | None:
        """Return the path to the records, or None if the object is itself a record."""
        named = [path for path in self.lists if _RECORD_LIST.fullmatch(_last_word(path))]
        if self.is_identified():
            counted = self.counts or [_last_word(path) for path in named] == ["records"]
            candidates = named if counted and not self.has_next_value else []
        elif named or self.has_next_value:
            candidates = named
        else:
            bare = all(_ABOUT_THE_FILE.fullmatch(k) or _COUNT.fullmatch(k) for k in self.plain)
            candidates = self.lists if bare else []
        if len(candidates) > 1:
            raise InputError(
                f"{origin}: several lists could hold the records. Choose one with --record: "
                f"{', '.join(candidates[:8])}. With --record . the whole object is one record."
            )
        return candidates[0] if candidates else None

    def is_identified(self) -> bool:
        return any(map(_IDENTITY.fullmatch, self.plain))

    def holds_only_objects(self) -> bool:
        """Whether all values are objects, as in a file whose records are keyed by their ids."""
        return self.objects > 1 and not self.plain and not self.has_next_value

    def candidate_lists(self) -> list[str]:
        """Return the lists that might hold the records, if the object is read as one record."""
        if self.has_next_value:
            return []
        if self.is_identified() and len(self.lists) > 1:
            return [path for path in self.lists if _RECORD_LIST.fullmatch(_last_word(path))]
        return self.lists


def outline(head: str) -> JsonOutline:
    """Outline the object that `head` begins with, as far as it is there and valid."""
    found, scanner = JsonOutline(), JsonScanner(io.StringIO(head).read)
    try:
        if scanner.peek() == "{":
            _outline_object(scanner, (), found)
            found.has_next_value = scanner.peek() == "{"
    except BrokenValue:
        found.has_next_value = re.search(r"[\r\n]\{", head) is not None and head[1:2] != "\n"
    return found


def _outline_object(scanner: JsonScanner, parents: tuple[str, ...], found: JsonOutline) -> None:
    for key in scanner.members():
        first, word = scanner.peek(), _word(key)
        if first == "{" and len(parents) < _MAX_ENVELOPE_DEPTH:
            found.objects += not parents
            _outline_object(scanner, (*parents, key), found)
            continue
        if first == "[":
            empty = scanner.ahead(200)[1:].lstrip().startswith("]")
            if _opens_list_of_objects(scanner) or (empty and _RECORD_LIST.fullmatch(word)):
                found.lists.append(".".join((*parents, key)))
        else:
            found.counts = found.counts or bool(_COUNT.fullmatch(word) and first in '"0123456789')
            if not parents:
                found.plain.append(word)
        scanner.skip()


def _opens_list_of_objects(scanner: JsonScanner) -> bool:
    return scanner.peek() == "[" and scanner.ahead(200)[1:].lstrip().startswith("{")


def _word(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def _last_word(path: str) -> str:
    return _word(path.rpartition(".")[2])
