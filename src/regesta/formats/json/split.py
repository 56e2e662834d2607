"""Cuts JSON text into records, in flat memory and around any damage."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from regesta.errors import InputError, suggest
from regesta.formats import limits
from regesta.formats.format import ReadOptions
from regesta.formats.json.damage import CUT_OFF, NOT_JSON, TOO_DEEP, Damage, first_key
from regesta.formats.json.envelope import opens_list_of_objects, outline
from regesta.formats.json.scanner import Scanner
from regesta.formats.text import ENCODING_CURE, UNDECODABLE, as_bytes, as_text, undecodable
from regesta.model.record import Context, Notice, Piece, Place, Record, Reject

_HEAD = 2**20  # characters in which an envelope shows itself
_MISSES = 1000  # objects without the path, before it counts as wrong
_VALUE_BEGINS_LINE = re.compile(r"(?:\A|[\r\n])[ \t]*+[{\[]")
_RECORDS_FOLLOW = re.compile(r"\[\s*+[{\]]")
_MEMBER_FOLLOWS = re.compile(r'[ \t]*+,?[ \t]*+("[^"\r\n]*+")[ \t]*+:')
_LOOSE_LIST = "passed over a missing or surplus comma, or a comment, in a JSON list"

_reformat = msgspec.json.format


def split_values(
    stream: BinaryIO, origin: str, options: ReadOptions, context: Context
) -> Iterator[Piece]:
    """Each object of the stream, or each at `options.record`, as a record in compact UTF-8."""
    with as_text(stream, origin, options.encoding) as text:
        scanner = Scanner(text.read)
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
    """Accept the usual spellings of a path: `$.a.b[*]`, `/a/b` and `a.b`."""
    if path.startswith("/"):
        path = path.replace("/", ".")
    return re.sub(r"^\$(?!\w)|\[\*?\]", "", path).strip(".")


class _Splitter:
    def __init__(self, scanner: Scanner, origin: str, context: Context) -> None:
        self._scanner = scanner
        self._origin = origin
        self._context = context
        self._number = 0
        self._arrivals = 0  # how often the path led somewhere
        self._passed: dict[str, bool] = {}  # other paths, and whether each is a list of objects
        self._damage_ends_file = False

    def split_as_outlined(self, head: str) -> Iterator[Piece]:
        found = outline(head)
        path = found.records_path(self._origin)
        if path is not None:
            yield self._notice(f'read the records in the list "{path}"')
        elif doubtful := found.doubtful_lists():
            cure = f"if it only wraps the records, give --record {' or '.join(doubtful[:5])}"
            yield self._notice(f"read the file as one record; {cure}")
        elif found.holds_only_objects():
            yield self._notice("read the file as one record; --record '*' reads each of its values")
        yield from self.split(path or "")
        for other, is_list in self._passed.items():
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
                except Damage as damage:
                    yield from self._broken_envelope(damage)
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
        """The quick way through JSON lines."""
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
            if first == "[" and opens_list_of_objects(scanner):  # pages, gathered in a list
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
                raise Damage(NOT_JSON, "a key stands outside its object")
            if text[0] != "{" and not is_member and _runs_on(scanner.text, end):
                raise Damage(NOT_JSON, "expected an object")
        except Damage as damage:
            return self._reject(damage, outermost)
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
        """Objects without the path are held back until it is clear that the path is right."""
        scanner, damaged = self._scanner, False
        held: list[Piece] = []
        while scanner.peek() and len(held) < _MISSES:
            try:
                for piece in self._follow(path, "", 0):
                    held.append(piece)
                    if self._arrivals:
                        yield from held
                        held.clear()
            except Damage as damage:
                held.extend(self._broken_envelope(damage))
                damaged = True
        if not self._arrivals and (self._passed or not damaged) and held:
            known = [other for other, is_list in self._passed.items() if is_list] or self._passed
            raise InputError(f'{self._origin}: nothing at "{path}".{suggest(path, known)}')
        yield from held

    def _follow(self, path: str, walked: str, depth: int) -> Iterator[Piece]:
        """Walk from the next value to the records. Arrays on the way are passed through."""
        scanner = self._scanner
        first = scanner.peek()
        if depth > limits.NESTING:
            raise Damage(TOO_DEEP, f"the limit is {limits.NESTING} levels")
        if not path:
            self._arrivals += 1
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
        scanner, arrivals = self._scanner, self._arrivals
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
                self._pass_over(walked + key)
        if not walked and arrivals == self._arrivals:
            end = scanner.at if scanner.text is text else len(text)
            self._number += 1
            place = Place(self._origin, self._number, None, line)
            yield Reject(
                "object without records", f'nothing at "{path}"', place, as_bytes(text[start:end])
            )

    def _pass_over(self, path: str) -> None:
        scanner = self._scanner
        if path not in self._passed and len(self._passed) < _MISSES:
            self._passed[path] = opens_list_of_objects(scanner)
            if not self._arrivals and scanner.peek() == "{":
                for inner in outline(scanner.ahead(_HEAD // 16)).lists[:5]:
                    self._passed[f"{path}.{inner}"] = True
        scanner.skip()

    def _broken_envelope(self, damage: Damage) -> Iterator[Reject]:
        if not self._damage_ends_file:
            yield self._reject(damage, outermost=True)

    def _reject(self, damage: Damage, outermost: bool) -> Reject:
        place = self._next_place()
        text = self._scanner.take_damaged(outermost).removesuffix(",")
        self._damage_ends_file = not self._scanner.peek()
        if damage.cause == limits.TOO_LARGE:
            return limits.too_large(place, as_bytes(text))
        if damage.cause == CUT_OFF and not self._damage_ends_file:
            damage = Damage(NOT_JSON, "a value is never closed")
        return Reject(damage.cause, damage.detail, place, as_bytes(text))

    def _next_place(self) -> Place:
        self._number += 1
        return Place(self._origin, self._number, None, self._scanner.line())

    def _notice(self, text: str) -> Notice:
        return Notice(text, self._origin)


def _runs_on(text: str, end: int) -> bool:
    """True where what passed for a value is only the start of some other text."""
    return text[end : end + 80].lstrip(" \t")[:1] not in ",]\r\n"
