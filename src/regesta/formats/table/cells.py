"""Cuts a row into cells where quotation marks span lines or are out of order."""

import re
from collections.abc import Callable

from msgspec import Struct

from regesta.formats import limits

_QUOTED_TEXT = re.compile(r'(?:[^"]++|"")*+')


class Row(Struct):
    cells: list[str] | None  # None if a quoted cell is not closed as it should be
    lines: list[str]
    has_stray_quotes: bool = False


class CellCutter:
    def __init__(self, separator: str, padded: bool) -> None:
        mark = re.escape(separator)
        space = "" if separator == " " else " *+"
        end = rf"(?={mark}|[\r\n]|\Z)"
        self._separator = separator
        self._padded = padded
        self._opening = re.compile(rf'{space}"')
        self._closing = re.compile(rf'"{space}{end}')
        self._plain = re.compile(rf"[^{mark}\r\n]*+")
        # "He said "no" twice", and: "Fair winds" and other sayings
        self._undoubled = re.compile(rf'((?:[^"\r\n]++|(?<!{mark})"(?!{end}))*+)"{end}')
        self._quotation_first = re.compile(rf'[^"\r\n]*+(?<!{mark})"[^{mark}\r\n]*+')

    def cut(self, line: str, next_line: Callable[[], str], most_cells: int) -> Row:
        """Read the row that begins with `line`, taking further lines while a cell is open."""
        cells: list[str] = []
        row, at = Row(cells, [line]), 0
        while True:
            if opening := self._opening.match(line, at):
                more = next_line if len(cells) < most_cells else str
                found = self._quoted(row, opening.end(), more) or self._stray(row, opening.end())
                if found is None:
                    return Row(None, row.lines)
                (cell, at), line = found, row.lines[-1]
            else:
                cell = _matched(self._plain, line, at)
                at += len(cell)
                cell = cell.lstrip(" ") if self._padded else cell
            cells.append(cell)
            if not line.startswith(self._separator, at):
                return row
            at += 1

    def _quoted(self, row: Row, at: int, next_line: Callable[[], str]) -> tuple[str, int] | None:
        line, parts, size = row.lines[-1], [], 0
        while True:
            parts.append(_matched(_QUOTED_TEXT, line, at))
            at += len(parts[-1])
            if at < len(line):
                closing = self._closing.match(line, at)
                return ("".join(parts).replace('""', '"'), closing.end()) if closing else None
            size += len(line)
            if size > limits.RECORD_BYTES or not (line := next_line()):
                return None
            row.lines.append(line)
            at = 0

    def _stray(self, row: Row, at: int) -> tuple[str, int] | None:
        if len(row.lines) > 1:
            return None
        row.has_stray_quotes = True
        if found := self._undoubled.match(row.lines[0], at):
            return found[1].replace('""', '"'), found.end()
        if found := self._quotation_first.match(row.lines[0], at):
            return '"' + found[0], found.end()
        return None


def _matched(pattern: re.Pattern[str], text: str, at: int) -> str:
    found = pattern.match(text, at)
    return found[0] if found else ""
