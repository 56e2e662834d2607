"""The formats `csv` and `tsv`. They are read alike, as the delimiter is detected."""

import csv
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.format import Format, ReadOptions
from regesta.formats.table import dialect
from regesta.formats.table.dialect import DELIMITERS, NO_DELIMITER, uses_quoting
from regesta.formats.table.header import SAMPLE_ROWS, filled, find_header
from regesta.formats.table.rows import (
    InputTable,
    encode_cells,
    first_text,
    open_table,
    parse,
    table_pieces,
)
from regesta.formats.table.tokenizer import (
    ESCAPED_QUOTE,
    ESCAPES_NOTICE,
    BackslashEscapes,
    CellSplitter,
    CsvRow,
    LineReader,
    has_many_escaped_breaks,
)
from regesta.formats.text import BOM, ENCODING_CURE, as_bytes, as_text, to_text
from regesta.model.record import Notice, Piece, Place, Record, Reject

try:
    from regesta.formats.table.compiled import line_as_cells
except ImportError:  # installed without a C compiler
    line_as_cells = None  # type: ignore[assignment]


_MAX_REGULAR_LINES = 20  # in a row that counts as regular
_FAULTY_END = '"\0'  # text after a closing quotation mark

_END_OF_DOS_FILE = "\x1a"

_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_PROSE = re.compile(r"\w{3}[.!?]$|^\s*[<{]|[{}]|.{100}")


def looks_like(head: bytes) -> bool:
    """Whether the text has a row of names above rows of the same width."""
    text = to_text(head)
    lines = io.StringIO(text, newline="").readlines()[:50]
    if not lines or _is_binary(text):
        return False
    if dialect.declared_delimiter(lines[0]):
        return True
    if len(lines) > 2 and lines[-1][-1] not in "\r\n":
        lines.pop()  # the head may end inside it
    delimiter = dialect.sniff_delimiter(lines)
    if delimiter is None:
        return False
    rows, starts = dialect.sampled_rows(lines, delimiter)
    index = find_header(rows) or 0
    header, body = rows[index], [row for row in rows[index + 1 :] if filled(row)]
    if not body or filled(header) < 2 or any(map(_PROSE.search, header)):
        return False
    width = len(header)
    regularity = sum(len(row) >= width and not filled(row[width:]) for row in body) / len(body)
    if delimiter + " " in lines[starts[index]]:  # as in prose
        return regularity > 0.9 and all(len(name.split()) <= 3 for name in header)
    return regularity >= 0.5


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    if options.strict:
        from regesta.formats.table import strict_csv

        yield from strict_csv.split(stream, origin, options, options.strict)
        return
    with as_text(stream, origin, options.encoding) as text:
        lines = LineReader(text)
        first = lines.take().lstrip(BOM)
        declared = dialect.declared_delimiter(first)
        if first and not declared:
            lines.put_back([first])
        start = 2 if declared else 1
        while start < (options.header_row or 0) and lines.take():
            start += 1
        sample = lines.sample(SAMPLE_ROWS)
        if _is_binary("".join(sample)):
            raise InputError(f"{origin}: this is no text in a table; if it is, {ENCODING_CURE}")
        if options.delimiter:
            declared = dialect.named_delimiter(options.delimiter)
        delimiter = declared or dialect.sniff_delimiter(sample) or dialect.NO_DELIMITER
        rows, starts = dialect.sampled_rows(sample, delimiter)
        table = open_table("csv", origin, rows, [start + at for at in starts], options.header_row)
        if table is None:
            return
        passed = [lines.take() for _ in range(table.first_line - start)]
        padded = bool(passed) and dialect.is_padded(passed[-1], delimiter)
        yield from table_pieces(
            table, _RowReader(table, lines, delimiter, padded).pieces(), options
        )


CSV = TSV = Format("data", split, parse)


def _is_binary(text: str) -> bool:
    head = text[:4096]
    return len(_CONTROL.findall(head)) > max(2, len(head) // 20)


class _RowReader:
    """Reads the rows below the header, so that damage costs only its own row."""

    def __init__(self, table: InputTable, lines: LineReader, delimiter: str, padded: bool) -> None:
        self._table = table
        self._lines = lines
        self._delimiter = delimiter
        self._padded = padded
        self._regular_rows = _RegularRows(table, lines, delimiter, padded)
        self._splitter = CellSplitter(delimiter, padded)
        self._quoting: bool | None = None  # None until the first quotation mark
        self._escapes = BackslashEscapes(delimiter, padded, table.width)
        self._escaping: bool | None = None  # None until the first backslash before one
        self._widths = {table.width}  # of the rows so far
        self._line = table.first_line

    def pieces(self) -> Iterator[Piece]:
        # The hot loop. A row goes the first way that can take it: compiled, regular or irregular.
        yield from self._detect_escaping()
        table, delimiter = self._table, ord(self._delimiter)
        width, context, origin = table.width, table.context, table.origin
        suspect, limit = table.suspect_starts, limits.RECORD_BYTES
        ahead, readline = self._lines.ahead, self._lines.readline
        is_plain = self._delimiter in DELIMITERS + NO_DELIMITER and not self._padded
        compiled = line_as_cells if is_plain else None
        while line := ahead.popleft() if ahead else readline(limit):
            quoting, length = self._quoting is True, 1
            if self._escaping or len(line) >= limit:
                data = None
            elif not (data := compiled and compiled(line, delimiter, width, quoting, suspect)):
                data, length = self._read_regular(line, quoting), len(self._regular_rows.taken)
            if data:
                table.number += 1
                yield Record(data, context, Place(origin, table.number, None, self._line))
                self._line += length
            else:
                yield from self._read_irregular(line)

    def _read_regular(self, line: str, quoting: bool) -> bytes | None:
        cells, lines = self._regular_rows.split_row(line, quoting), self._regular_rows.taken
        if cells and not self._spans_other_rows(cells, lines):
            try:
                return encode_cells(cells)
            except UnicodeEncodeError:
                pass  # `_read_irregular` makes the reject
        self._lines.put_back(lines[1:])
        return None

    def _detect_escaping(self, *taken: str) -> Iterator[Notice]:
        lines = [*taken, *self._lines.sample(SAMPLE_ROWS)]
        if self._delimiter != "\\" and any(ESCAPED_QUOTE in line for line in lines):
            self._escaping = self._escapes.are_used(lines)
            if self._escaping:
                yield Notice(ESCAPES_NOTICE, self._table.origin)

    def _read_irregular(self, line: str) -> Iterator[Piece]:
        if line == _END_OF_DOS_FILE:
            return
        if len(line) >= limits.RECORD_BYTES:
            yield self._overlong(line)
            return
        if self._quoting is None and '"' in line:
            text = "".join([line, *self._lines.sample(SAMPLE_ROWS)])
            self._quoting = uses_quoting(text, self._delimiter, self._table.width)
        if self._escaping is None and self._quoting and ESCAPED_QUOTE in line:
            yield from self._detect_escaping(line)
        escaped = self._split_escaped(line)
        if escaped and escaped.cells is None:
            yield self._badly_escaped(escaped.lines)
            return
        row = escaped or self._split_row(line, alone=False)
        if row.cells is None or self._spans_other_rows(row.cells, row.lines):
            self._lines.put_back(row.lines[1:])
            yield self._unclosed(line)
        else:
            yield from self._row_pieces(row, row.cells)
            self._line += len(row.lines)

    def _split_escaped(self, line: str) -> CsvRow | None:
        if self._escaping:
            row = self._escapes.split_row(line, self._lines.take)
            if row.cells or has_many_escaped_breaks(row):
                return row
            self._lines.put_back(row.lines[1:])
        return None

    def _split_row(self, line: str, alone: bool) -> CsvRow:
        if self._quoting and '"' in line:
            return self._splitter.split_row(
                line, self._lines.take, 0 if alone else self._table.width
            )
        cells = line.rstrip("\r\n").split(self._delimiter)
        return CsvRow([cell.lstrip(" ") for cell in cells] if self._padded else cells, [line])

    def _row_pieces(self, row: CsvRow, cells: list[str]) -> Iterator[Piece]:
        table, text = self._table, "".join(row.lines)
        if len(cells) < table.width and filled(cells):
            if problem := self._short_row_error(row, len(cells)):
                yield table.reject(*problem, self._line, text)
                return
            self._widths.add(len(cells))
            yield Notice("read a row with fewer cells than the header has", table.origin)
        elif row.has_stray_quotes and len(cells) == table.width:
            yield Notice("kept stray quotation marks as text", table.origin)
        yield from table.pieces(cells, self._line, text)

    def _short_row_error(self, row: CsvRow, count: int) -> tuple[str, str] | None:
        counted = f"{count} of {self._table.width} cells"
        if row.has_stray_quotes:
            return "quotation marks out of order", f"the row seems to have {counted}"
        if len(self._widths) == 1 and self._table.number and row.lines[-1][-1] not in "\r\n":
            return "file cut off", f"the last row has {counted} and no line end"
        if count == 1 and self._table.width > 2:
            return "line without separators", "a note, or the rest of a cell that lacks quotes"
        return None

    def _spans_other_rows(self, cells: list[str], lines: list[str]) -> bool:
        """Whether a cell spans lines only because one unpaired quotation mark has met another."""
        if len(lines) == 1:
            return False
        width, mark = self._table.width, self._delimiter
        if len(cells) not in self._widths:
            return self._is_row(lines[-1]) and all(map(self._is_row, lines[1:]))
        if width < 3 or len(lines) < 3:
            return False
        # In prose a space follows the delimiter.
        return all(line.count(mark) - line.count(mark + " ") == width - 1 for line in lines)

    def _is_row(self, line: str) -> bool:
        cells = self._split_row(line, alone=True).cells
        if cells is None:  # it may begin a row that has a line break of its own
            return self._delimiter + '"' in line or (line.startswith('"') and len(line.strip()) > 1)
        return len(cells) in self._widths

    def _unclosed(self, first: str) -> Reject:
        """Reject a line, with those after it that can only be the rest of its open cell."""
        parts, size = [first], len(first)
        while size < limits.RECORD_BYTES and (line := self._lines.take()):
            if self._is_row(line):
                self._lines.put_back([line])
                break
            parts.append(line)
            size += len(line)
        start, self._line = self._line, self._line + len(parts)
        detail = "a cell opens with a quotation mark and does not end with one"
        if not self._lines.ahead:
            detail += "; the file may be cut off"
        return self._table.reject("unclosed quotation mark", detail, start, "".join(parts))

    def _badly_escaped(self, lines: list[str]) -> Reject:
        start, self._line = self._line, self._line + len(lines)
        cause = "escaped line breaks make no full row"
        detail = f"{len(lines)} lines do not give {self._table.width} cells"
        return Reject(cause, detail, self._table.next_place(start), as_bytes("".join(lines)))

    def _overlong(self, start: str) -> Reject:
        part = start
        while part and part[-1] not in "\r\n":
            part = self._lines.take()
        self._line += 1
        return limits.too_large(self._table.next_place(self._line - 1), as_bytes(start))


class _RegularRows:
    """The fast path in Python, for rows that have all their cells and proper quoting."""

    def __init__(self, table: InputTable, lines: LineReader, delimiter: str, padded: bool) -> None:
        self.taken: list[str] = []  # the lines of the latest row
        self._table = table
        self._lines = lines
        self._delimiter = delimiter
        self._padded = padded
        self._first: list[str] = []
        self._reader = csv.reader(
            self._feed(), delimiter=delimiter, strict=True, skipinitialspace=padded
        )

    def split_row(self, line: str, quoting: bool) -> list[str] | None:
        """Return the cells of the row that begins with `line`, or None if it is not regular."""
        self.taken = [line]
        if '"' not in line and not self._padded:
            cells = line.rstrip("\r\n").split(self._delimiter)
        elif '"' in line and not quoting:
            return None
        else:
            self._first.append(line)
            try:
                cells = next(self._reader)
            except csv.Error:
                return None
        if len(cells) != self._table.width or len(self.taken[-1]) >= limits.RECORD_BYTES:
            return None
        return (
            None if (cells[0].strip() or first_text(cells)) in self._table.suspect_starts else cells
        )

    def _feed(self) -> Iterator[str]:
        """Yield lines for the `csv` reader, and make it fail where a cell stays open for long."""
        while True:
            if self._first:
                yield self._first.pop()
            elif len(self.taken) < _MAX_REGULAR_LINES and (line := self._lines.take()):
                self.taken.append(line)
                yield line
            else:
                yield _FAULTY_END
