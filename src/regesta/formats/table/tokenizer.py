"""Splits delimited text into lines and cells, where Python's `csv` alone would lose rows."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

from msgspec import Struct

from regesta.formats import limits

_SAMPLE_SIZE = 2**20

_QUOTED_TEXT = re.compile(r'(?:[^"]++|"")*+')

ESCAPED_QUOTE = '\\"'
ESCAPES_NOTICE = 'read backslashes as escapes: \\" is a quotation mark, and \\N an empty cell'

_ESCAPED_BREAK = "\\\n"
_MAX_ROW_LINES = 200  # in one row, besides those that escapes account for


class LineReader:
    """Reads the lines of a text, and can look ahead or put lines back."""

    def __init__(self, text: TextIO) -> None:
        self.readline = text.readline
        self.ahead: deque[str] = deque()

    def take(self) -> str:
        """Return the next line with its ending, or "" at the end. A huge one comes in parts."""
        return self.ahead.popleft() if self.ahead else self.readline(limits.RECORD_BYTES)

    def put_back(self, lines: Sequence[str]) -> None:
        self.ahead.extendleft(reversed(lines))

    def sample(self, count: int) -> list[str]:
        """Return the next lines without consuming them."""
        lines: list[str] = []
        size = 0
        while len(lines) < count and size < _SAMPLE_SIZE and (line := self.take()):
            lines.append(line)
            size += len(line)
        self.put_back(lines)
        return lines


class CsvRow(Struct):
    """A row's cells, and the lines that they were read from."""

    cells: list[str] | None  # None if a quoted cell is not closed as it should be
    lines: list[str]
    has_stray_quotes: bool = False


class CellSplitter:
    """Splits a row whose quoted cells span lines, or whose quotation marks are out of order."""

    def __init__(self, delimiter: str, padded: bool) -> None:
        mark = re.escape(delimiter)
        space = "" if delimiter == " " else " *+"
        end = rf"(?={mark}|[\r\n]|\Z)"
        self._delimiter = delimiter
        self._padded = padded
        self._opening = re.compile(rf'{space}"')
        self._closing = re.compile(rf'"{space}{end}')
        self._plain = re.compile(rf"[^{mark}\r\n]*+")
        # "He said "no" twice", and: "Fair winds" and other sayings
        self._undoubled = re.compile(rf'((?:[^"\r\n]++|(?<!{mark})"(?!{end}))*+)"{end}')
        self._quotation_first = re.compile(rf'[^"\r\n]*+(?<!{mark})"[^{mark}\r\n]*+')

    def split_row(self, line: str, next_line: Callable[[], str], most_cells: int) -> CsvRow:
        """Read the row that begins with `line`, taking further lines while a cell is open."""
        cells: list[str] = []
        row, at = CsvRow(cells, [line]), 0
        while True:
            if opening := self._opening.match(line, at):
                more = next_line if len(cells) < most_cells else str
                found = self._quoted(row, opening.end(), more) or self._stray(row, opening.end())
                if found is None:
                    return CsvRow(None, row.lines)
                (cell, at), line = found, row.lines[-1]
            else:
                cell = _matched(self._plain, line, at)
                at += len(cell)
                cell = cell.lstrip(" ") if self._padded else cell
            cells.append(cell)
            if not line.startswith(self._delimiter, at):
                return row
            at += 1

    def _quoted(self, row: CsvRow, at: int, next_line: Callable[[], str]) -> tuple[str, int] | None:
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

    def _stray(self, row: CsvRow, at: int) -> tuple[str, int] | None:
        if len(row.lines) > 1:
            return None
        row.has_stray_quotes = True
        if found := self._undoubled.match(row.lines[0], at):
            return found[1].replace('""', '"'), found.end()
        if found := self._quotation_first.match(row.lines[0], at):
            return '"' + found[0], found.end()
        return None


class BackslashEscapes:
    r"""Splits rows in which a quotation mark is written \" and not "", as MySQL exports them."""

    def __init__(self, delimiter: str, padded: bool, width: int) -> None:
        mark = re.escape(delimiter)
        escape = rf'\\["\\\r\n{mark}]'
        self._only_escapes = re.compile(rf"(?:[^\\]++|{escape}|\\[Nnrt0])*+")
        self._backslash = re.compile(rf"({escape})|(?<![^{mark}])(\\N)(?![^{mark}\r\n])|\\")
        self._delimiter = delimiter
        self._padded = padded
        self._width = width

    def are_used(self, lines: Sequence[str]) -> bool:
        """Whether each backslash can be an escape, and more lines then make full rows."""
        if not self._only_escapes.fullmatch("".join(lines)):
            return False
        return self._full_lines([*map(self._normalised, lines)], "\\") > self._full_lines(
            lines, None
        )

    def split_row(self, line: str, next_line: Callable[[], str]) -> CsvRow:
        """Read the full row that begins with `line`. If there is none, its `cells` are None."""
        lines = [line]

        def feed() -> Iterator[str]:
            yield line
            most, size = _MAX_ROW_LINES, len(line)
            while len(lines) < most and size < limits.RECORD_BYTES and (more := next_line()):
                lines.append(more)
                size += len(more)
                most += 2 * more.endswith(_ESCAPED_BREAK)  # an escape splits a CRLF into two lines
                yield more

        return CsvRow(self._full_row(map(self._normalised, feed()), "\\")[0], lines)

    def _normalised(self, line: str) -> str:
        r"""Remove \N, and keep the backslash of an unknown escape as text."""
        return self._backslash.sub(lambda found: found[1] or ("" if found[2] else "\\\\"), line)

    def _full_lines(self, lines: Sequence[str], escape: str | None) -> int:
        at = count = 0
        while at < len(lines):
            cells, length = self._full_row(lines[at:], escape)
            count += length if cells else 0
            at += length if cells else 1
        return count

    def _full_row(self, lines: Iterable[str], escape: str | None) -> tuple[list[str] | None, int]:
        """Return the first row's cells if it is full, and how many lines it has."""
        reader = csv.reader(
            lines,
            delimiter=self._delimiter,
            escapechar=escape,
            skipinitialspace=self._padded,
            strict=True,
        )
        usual_limit = csv.field_size_limit(limits.RECORD_BYTES)
        try:
            cells = next(reader)
        except csv.Error:
            cells = []
        finally:
            csv.field_size_limit(usual_limit)
        return cells if len(cells) == self._width else None, reader.line_num


def has_many_escaped_breaks(row: CsvRow) -> bool:
    """Whether to reject all of a row's lines at once: a retry from each would be quadratic."""
    return sum(line.endswith(_ESCAPED_BREAK) for line in row.lines) > _MAX_ROW_LINES


def _matched(pattern: re.Pattern[str], text: str, at: int) -> str:
    found = pattern.match(text, at)
    return found[0] if found else ""
