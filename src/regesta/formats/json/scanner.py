"""A window that moves over JSON text, one value at a time."""

import json
import re
from collections.abc import Callable, Iterator

from regesta.formats import limits
from regesta.formats.json.damage import CUT_OFF, NOT_JSON, TOO_DEEP, Damage, EndFinder

WINDOW = 2**18  # characters read at a time
_MARGIN = 256  # a token this near the window's edge may be incomplete

# Commas count as space: a missing or surplus one between whole values costs nothing. So do the
# byte order marks, record separators and comment lines that joined or annotated files have.
_SPACE = re.compile(r"(?:[\s,\ufeff\x00\x1a]++|//[^\r\n]*+)*+")
_KEY = re.compile(r'("(?:[^"\\\r\n]|\\.)*+")\s*+:')
_INDENT = re.compile(r"[\r\n]([ \t]*)\Z")

# Only the extent of a value matters here, so numbers are not converted.
_decode = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


class Scanner:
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
        """Where in `text` the next value ends. Raises `Damage`, and never moves on."""
        while True:
            try:
                end = _decode(self.text, self.at)[1]
            except RecursionError:
                raise Damage(TOO_DEEP, f"the limit is {limits.NESTING} levels") from None
            except json.JSONDecodeError as error:
                self._raise_if_final(error)
                end = len(self.text)
            if end - self.at > limit:
                raise Damage(limits.TOO_LARGE, "")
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
        except Damage as damage:
            if damage.cause != limits.TOO_LARGE or depth > limits.NESTING:
                raise
            for _ in self.members() if first == "{" else self.elements():
                self.skip(depth + 1)

    def take_damaged(self, outermost: bool) -> str:
        """Move on to the next value that looks sound. Return what was passed, up to the limit."""
        first = self.text[self.at : self.at + 1]
        indent = _INDENT.search(self.text, max(self.at - _MARGIN, 0), self.at)
        finder = EndFinder(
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
            raise Damage(CUT_OFF, "the text ends inside a value")
        if self.exhausted or not (open_string or error.pos + _MARGIN >= len(self.text)):
            line = self.line() + self.text.count("\n", self.at, error.pos)
            near = self.text[error.pos : error.pos + 20]
            raise Damage(NOT_JSON, f"{error.msg.removesuffix(' at')} in line {line}, at {near!r}")

    def _unexpected(self, first: str, expected: str) -> Damage:
        if not first:
            return Damage(CUT_OFF, f"the text ends where {expected} should follow")
        return Damage(NOT_JSON, f"expected {expected} in line {self.line()}")

    def _fill(self) -> None:
        """Drop what was passed and read on, in ever larger steps while one value lasts."""
        self.line()
        dropped = max(self.at - _MARGIN, 0)
        more = self._read(max(WINDOW, min(len(self.text) - self.at, limits.RECORD_BYTES // 4)))
        self.text = self.text[dropped:] + more
        self._counted = self.at = self.at - dropped
        self.exhausted = not more
