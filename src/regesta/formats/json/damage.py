"""Where a broken JSON value ends, so that its neighbours can be read."""

import re

NOT_JSON = "broken JSON"
CUT_OFF = "file cut off"
TOO_DEEP = "nested too deeply"

_MARK = re.compile(r"[\r\n][ \t]*+(?=\S)|:[ \t]*+\{|[{}\[\]]")
_OBJECT_START = re.compile(r'\s*+\{\s*+("[^"\r\n]*+")\s*+:')
_AFTER_RECORD = re.compile(r"\s*+,?\s*+[{\]]")
_BRACE, _BRACKET = b"{["
_LIST_OF_ALIKE = 0  # its objects begin as the broken one does, so they are no sign of its end


class Damage(Exception):
    def __init__(self, cause: str, detail: str) -> None:
        self.cause = cause
        self.detail = detail


class EndFinder:
    """Goes by brackets and indentation. Quotation marks are no guide: one may be the damage."""

    def __init__(self, start: str, indent: int | None, outermost: bool) -> None:
        first = start[:1]
        self._first_key = first_key(start, 0)
        self._indent = indent  # None unless the broken value begins its line
        self._outermost = outermost
        self._by_layout = indent is not None and (outermost or first == "{")
        self._open = bytearray(first.encode() if first in "{[" else b"")

    def find(self, text: str, start: int, stop: int) -> tuple[int, bool]:
        """The position reached, and whether the damage ends there. If not, call again from it."""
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
        if mark == "{" and self._object_is_stranger(text, after - 1):
            return after - 1
        if mark == "}":
            del self._open[max(self._open.rfind(_BRACE), 0) :]
            whole_lines = self._outermost and self._by_layout
            if not self._open and not whole_lines and _AFTER_RECORD.match(text, after):
                return after
        elif mark == "[" and self._begins_alike(text, after):
            self._open.append(_LIST_OF_ALIKE)
        elif mark != "]":
            self._open.append(ord(mark[-1]))
        elif self._in_list():
            self._open.pop()
        return None

    def _line_begins_value(self, indent: int, first: str) -> bool:
        if self._outermost:
            return indent <= (self._indent or 0) and first not in '}]"'
        return indent == self._indent and first == "{"

    def _object_is_stranger(self, text: str, at: int) -> bool:
        """True of an object that is neither a member's value nor in a list of the broken one."""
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
    """The first key, with its quotation marks, if an object begins here."""
    found = _OBJECT_START.match(text, at)
    return found[1] if found else None
