"""Scans JSON text one value at a time in bounded memory, and skips over broken values."""

import json
import re
from collections.abc import Callable, Iterator

from regesta.formats import limits

NOT_JSON = "broken JSON"
CUT_OFF = "file cut off"
TOO_DEEP = "nested too deeply"

_MARK = re.compile(r"[\r\n][ \t]*+(?=\S)|:[ \t]*+\{|[{}\[\]]")
_OBJECT_START = re.compile(r'\s*+\{\s*+("[^"\r\n]*+")\s*+:')
_AFTER_RECORD = re.compile(r"\s*+,?\s*+[{\]]")
_BRACE, _BRACKET = b"{["
_LIST_OF_SIMILAR = 0  # marks a list of objects like the broken one, which do not show its end

WINDOW = 2**18  # characters read at a time
_MARGIN = 256  # a token this near the window's edge may be incomplete

# Commas count as space: a missing or surplus one between whole values costs nothing. So do the
# byte order marks, record separators and comment lines that joined or annotated files have.
_SPACE = re.compile(r"(?:[\s,\ufeff\x00\x1a]++|//[^\r\n]*+)*+")
_KEY = re.compile(r'("(?:[^"\\\r\n]|\\.)*+")\s*+:')
_INDENT = re.compile(r"[\r\n]([ \t]*)\Z")

# Only the extent of a value matters here, so numbers are not converted.
_decode = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


class BrokenValue(Exception):
    """The value at the scanner's position is not valid JSON, or is past a limit."""

    def __init__(self, cause: str, detail: str) -> None:
        self.cause = cause
        self.detail = detail


class JsonScanner:
    """A sliding window on JSON text, of which `text[at:]` is unread."""

    def __init__(self, read: Callable[[int], str]) -> None:
        self._read = read
        self.text = "\n"  # so that the first line begins like any other
        self.at = 1
        self.exhausted = False
        self.gap = ""  # what the latest `peek` moved past
        self._line = 0
        self._counted = 0

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.at)
        self._counted = self.at
        return self._line

    def peek(self) -> str:
        """Move to the next token and return its first character, or "" at the end."""
        while True:
            space = _SPACE.match(self.text, self.at)
            end = space.end() if space else self.at
            if self.exhausted or end + _MARGIN < len(self.text):
                self.gap, self.at = self.text[self.at : end], end
                return self.text[end : end + 1]
            if end - self.at > WINDOW:
                self.at = max(self.at, self.text.rfind("\n", self.at, end))
            if end - self.at > limits.RECORD_BYTES:
                self.at = end
            self._fill()

    def ahead(self, size: int) -> str:
        while len(self.text) - self.at < size and not self.exhausted:
            self._fill()
        return self.text[self.at : self.at + size]

    def value_end(self, limit: int) -> int:
        """Return where in `text` the next value ends, without moving on. Raises `BrokenValue`."""
        while True:
            try:
                end = _decode(self.text, self.at)[1]
            except RecursionError:
                raise BrokenValue(TOO_DEEP, f"the limit is {limits.NESTING} levels") from None
            except json.JSONDecodeError as error:
                self._raise_if_final(error)
                end = len(self.text)
            if end - self.at > limit:
                raise BrokenValue(limits.TOO_LARGE, "")
            if self.exhausted or end + _MARGIN < len(self.text):
                return end
            self._fill()

    def members(self) -> Iterator[str]:
        """Enter an object and give its keys. The caller moves past each key's value."""
        self.at += 1
        while (first := self.peek()) != "}":
            key = _KEY.match(self.text, self.at) or _KEY.match(self.ahead(WINDOW))
            if key is None:
                raise self._unexpected(first, "a key")
            try:
                name = json.loads(key[1], strict=False)
            except ValueError:
                raise self._unexpected(first, "a key") from None
            self.at += len(key[0])
            yield name
        self.at += 1

    def elements(self) -> Iterator[str]:
        """Enter an array and give each element's first character. The caller moves past it."""
        self.at += 1
        while (first := self.peek()) != "]":
            if not first:
                raise self._unexpected(first, "]")
            yield first
        self.at += 1

    def skip(self, depth: int = 0) -> None:
        """Move past a value of any size."""
        first = self.peek()
        if first not in ("{", "["):
            self.at = self.value_end(limits.RECORD_BYTES)
            return
        try:
            self.at = self.value_end(WINDOW)
        except BrokenValue as error:
            if error.cause != limits.TOO_LARGE or depth > limits.NESTING:
                raise
            for _ in self.members() if first == "{" else self.elements():
                self.skip(depth + 1)

    def take_broken(self, outermost: bool) -> str:
        """Move to the next value that looks valid. Return the text before it, up to the limit."""
        first = self.text[self.at : self.at + 1]
        indent = _INDENT.search(self.text, max(self.at - _MARGIN, 0), self.at)
        finder = _EndFinder(
            self.text[self.at : self.at + _MARGIN], len(indent[1]) if indent else None, outermost
        )
        parts, size, passed = [], 0, len(first)
        while True:
            stop = len(self.text) - (0 if self.exhausted else _MARGIN)
            end, found = finder.find(self.text, self.at + passed, stop)
            if size < limits.RECORD_BYTES:
                parts.append(self.text[self.at : end])
            size += end - self.at
            self.at, passed = end, 0
            if found or self.exhausted:
                return "".join(parts)[: limits.RECORD_BYTES].rstrip()
            self._fill()

    def _raise_if_final(self, error: json.JSONDecodeError) -> None:
        """Raise unless the value may only seem broken because the window ends inside it."""
        open_string = error.msg.startswith("Unterminated")
        if self.exhausted and (open_string or error.pos == len(self.text)):
            raise BrokenValue(CUT_OFF, "the text ends inside a value")
        if self.exhausted or not (open_string or error.pos + _MARGIN >= len(self.text)):
            line = self.line() + self.text.count("\n", self.at, error.pos)
            near = self.text[error.pos : error.pos + 20]
            raise BrokenValue(
                NOT_JSON, f"{error.msg.removesuffix(' at')} in line {line}, at {near!r}"
            )

    def _unexpected(self, first: str, expected: str) -> BrokenValue:
        if not first:
            return BrokenValue(CUT_OFF, f"the text ends where {expected} should follow")
        return BrokenValue(NOT_JSON, f"expected {expected} in line {self.line()}")

    def _fill(self) -> None:
        """Drop what was passed and read on, in ever larger steps while one value lasts."""
        self.line()
        dropped = max(self.at - _MARGIN, 0)
        more = self._read(max(WINDOW, min(len(self.text) - self.at, limits.RECORD_BYTES // 4)))
        self.text = self.text[dropped:] + more
        self._counted = self.at = self.at - dropped
        self.exhausted = not more


class _EndFinder:
    """Finds where a broken value ends, so that the records after it can be read.

    It goes by brackets and indentation. Quotation marks are no guide, as one may be the error.
    """

    def __init__(self, start: str, indent: int | None, outermost: bool) -> None:
        first = start[:1]
        self._first_key = first_key(start, 0)
        self._indent = indent  # None unless the broken value begins its line
        self._outermost = outermost
        self._by_layout = indent is not None and (outermost or first == "{")
        self._open = bytearray(first.encode() if first in "{[" else b"")

    def find(self, text: str, start: int, stop: int) -> tuple[int, bool]:
        """Return the position reached, and whether the value ends there. If not, call again."""
        for mark in _MARK.finditer(text, start):
            if mark.start() >= stop:
                break
            start = mark.end()
            if (end := self._end_at(mark[0], text, start)) is not None:
                return end, True
        return max(start, stop), False

    def _end_at(self, mark: str, text: str, after: int) -> int | None:
        if mark[0] in "\r\n":
            return after if self._line_begins_value(len(mark) - 1, text[after]) else None
        if mark == "{" and self._object_is_outside(text, after - 1):
            return after - 1
        if mark == "}":
            del self._open[max(self._open.rfind(_BRACE), 0) :]
            whole_lines = self._outermost and self._by_layout
            if not self._open and not whole_lines and _AFTER_RECORD.match(text, after):
                return after
        elif mark == "[" and self._begins_alike(text, after):
            self._open.append(_LIST_OF_SIMILAR)
        elif mark != "]":
            self._open.append(ord(mark[-1]))
        elif self._in_list():
            self._open.pop()
        return None

    def _line_begins_value(self, indent: int, first: str) -> bool:
        if self._outermost:
            return indent <= (self._indent or 0) and first not in '}]"'
        return indent == self._indent and first == "{"

    def _object_is_outside(self, text: str, at: int) -> bool:
        """Whether an object is neither a member's value nor in a list of the broken value."""
        if self._by_layout:
            return self._outermost and not self._open and text[at - 1] == "}"
        if self._in_list():  # which may lack its bracket, if it began with something else
            return self._open[-1] == _BRACKET and self._begins_alike(text, at)
        return first_key(text, at) is not None

    def _begins_alike(self, text: str, at: int) -> bool:
        return self._first_key is not None and first_key(text, at) == self._first_key

    def _in_list(self) -> bool:
        return bool(self._open) and self._open[-1] != _BRACE


def first_key(text: str, at: int) -> str | None:
    """Return the first key, with its quotation marks, if an object begins at `at`."""
    found = _OBJECT_START.match(text, at)
    return found[1] if found else None
