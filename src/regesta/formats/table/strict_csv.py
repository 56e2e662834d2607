"""Reads CSV exactly as `StrictOptions` declare it: nothing is detected, and no row is repaired.

The rules are those of Apache Commons CSV with an escape character, which Python's `csv` lacks:
spaces around a cell are dropped, and an escape that means nothing stays in the text.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from msgspec import Struct

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.format import ReadOptions, StrictOptions
from regesta.formats.table.dialect import named_delimiter
from regesta.formats.table.rows import encode_cells
from regesta.formats.table.tokenizer import LineReader
from regesta.formats.text import BOM, UNDECODABLE, as_bytes, as_text, undecodable
from regesta.model.record import Context, Piece, Place, Record, Reject

_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_SPACES = " \t\x0b\x0c\x1c\x1d\x1e\x1f\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2009\u3000"
_MAX_ROW_LINES = 1000


class _StrictRow(Struct):
    line: int
    text: str
    cells: list[str] | None  # None if its quotation marks are wrong


def split(
    stream: BinaryIO, origin: str, options: ReadOptions, strict: StrictOptions
) -> Iterator[Piece]:
    with as_text(stream, origin, options.encoding) as text:
        lines = LineReader(text)
        lines.put_back([lines.take().lstrip(BOM)])
        ignored = strict.ignore_lines + max(0, (options.header_row or 0) - 1)
        for _ in range(ignored):
            lines.take()
        rows = _StrictTokenizer(named_delimiter(options.delimiter or ","), strict).rows(
            lines, ignored + 1
        )
        first = next(rows, None)
        if first is None or first.cells is None or undecodable(first.text):
            cause = first and undecodable(first.text)
            raise InputError(f"{origin}: {cause or 'has no row of column names'}.")
        columns = tuple(first.cells)
        if options.header_row == 0:
            columns = tuple(f"column{number}" for number in range(1, len(columns) + 1))
            rows = chain([first], rows)
        context = Context("csv", columns=columns)
        end = strict.at_most_rows and strict.discard_rows + strict.at_most_rows
        for number, row in enumerate(islice(rows, strict.discard_rows, end), 1):
            yield _piece(row, context, Place(origin, number, None, row.line))


def _piece(row: _StrictRow, context: Context, place: Place) -> Piece:
    if problem := undecodable(row.text):
        return Reject(UNDECODABLE, problem, place, as_bytes(row.text))
    if row.cells is None:
        cause, detail = "row with a stray quotation mark", "it is not closed, or text follows it"
    elif len(row.cells) != len(context.columns):
        cause = "row of the wrong width"
        detail = f"{len(row.cells)} cells under {len(context.columns)} column names"
    else:
        return Record(encode_cells(row.cells), context, place)
    return Reject(cause, detail, place, as_bytes(row.text))


class _StrictTokenizer:
    def __init__(self, delimiter: str, strict: StrictOptions) -> None:
        self._delimiter, self._quote = delimiter, strict.quote
        self._escape = strict.escape if strict.escape != strict.quote else "\0"
        self._spaces = _SPACES.replace(delimiter, "")
        s, q, e, spaces = map(re.escape, (delimiter, self._quote, self._escape, self._spaces))
        inside = rf"(?:[^{q}{e}]++|{e}.|{q}{q})*+"
        self._cell = re.compile(
            rf"[{spaces}]*+(?:{q}({inside}){q}[{spaces}]*+|(?!{q})((?:[^{s}{e}\r\n]++|{e}.?)*+))"
            rf"({s}|\r?\n?\Z)",
            re.DOTALL,
        )
        self._open_cell = re.compile(rf"[{spaces}]*+{q}{inside}\Z", re.DOTALL)
        self._closes = re.compile(rf"{inside}{q}", re.DOTALL).match
        self._quoted_escapes = re.compile(rf"{e}(.)|{q}{q}", re.DOTALL)
        self._escapes = re.compile(rf"{e}(.)", re.DOTALL)

    def rows(self, lines: LineReader, number: int) -> Iterator[_StrictRow]:
        while line := lines.take():
            taken = [line]
            if content := line.rstrip("\r\n"):
                if self._quote in line or self._escape in line:
                    cells = self._cells(taken, lines)
                else:
                    cells = [cell.strip(self._spaces) for cell in content.split(self._delimiter)]
                if cells is None:  # only its first line is given up
                    lines.put_back(taken[1:])
                    del taken[1:]
                yield _StrictRow(number, "".join(taken), cells)
            number += len(taken)

    def _cells(self, taken: list[str], lines: LineReader) -> list[str] | None:
        cells, text, position = [], taken[0], 0
        while True:
            if cell := self._cell.match(text, position):
                quoted, plain, ending = cell.groups()
                if quoted is None:
                    cells.append(self._escapes.sub(self._unescaped, plain.rstrip(self._spaces)))
                else:
                    cells.append(self._quoted_escapes.sub(self._unescaped, quoted))
                if ending != self._delimiter:
                    return cells
                position = cell.end()
            elif self._open_cell.match(text, position) and self._read_on(taken, lines):
                text = "".join(taken)
            else:
                return None

    def _read_on(self, taken: list[str], lines: LineReader) -> bool:
        """Take lines until the open cell ends."""
        size = sum(map(len, taken))
        while len(taken) < _MAX_ROW_LINES and size < limits.RECORD_BYTES:
            if not (line := lines.take()):
                break
            taken.append(line)
            size += len(line)
            if self._closes(line):
                return True
        return False

    def _unescaped(self, found: re.Match[str]) -> str:
        character = found[1] or self._quote
        if character in (self._delimiter, self._quote, self._escape, *_CONTROLS.values()):
            return character
        return _CONTROLS.get(character, found[0])
