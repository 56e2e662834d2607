"""Turns a table's rows into records, whose bytes are the cells as a JSON array."""

from collections.abc import Iterator, Sequence

import msgspec

from regesta.errors import BadRecord, InputError
from regesta.formats.format import ReadOptions
from regesta.formats.table.header import (
    Cells,
    column_names,
    filled,
    find_header,
    has_usual_name,
    holds_only_units,
    looks_like_data,
)
from regesta.formats.table.tokenizer import ESCAPED_QUOTE
from regesta.formats.text import BOM, UNDECODABLE, as_bytes, undecodable
from regesta.model.record import Context, Notice, Parsed, Piece, Place, Record, Reject

_TOTALS = ("Total", "Totals", "TOTAL", "Sum", "Summe", "Gesamt", "Totaal")

encode_cells = msgspec.json.encode
_decode_cells = msgspec.json.Decoder(list[str]).decode


def parse(record: Record) -> Parsed:
    try:
        cells = _decode_cells(record.data)
    except ValueError as error:
        raise BadRecord("not a row of a table", str(error)) from None
    named = zip(record.context.columns, cells)  # noqa: B905 (a short row is fine)
    return Parsed({name: cell for name, cell in named if cell})


def first_text(cells: list[str]) -> str:
    """Return the first cell that is not blank, trimmed."""
    return next(filter(None, map(str.strip, cells)), "")


class InputTable:
    """A table that is being read: its header, and the checks that make each row a record."""

    def __init__(self, format: str, origin: str, header: Cells, first_line: int) -> None:
        self.origin = origin
        self.context = Context(format, columns=column_names(header))
        self.width = len(header)
        self.first_line = first_line  # where the rows begin
        self.number = 0
        self.notices: list[str] = []
        self._header = _bare_names(header)
        # A full row that begins with one of these may be a header or a row of totals.
        self.suspect_starts = {"", *header, *_TOTALS}
        for name in self._header:
            self.suspect_starts |= {name, BOM + name, f'{BOM}"{name}"'}

    def pieces(self, cells: list[str], line: int, text: str) -> Iterator[Piece]:
        """Yield a row's record, reject or notice, if any. `text` is the row as it was written."""
        if not (start := first_text(cells)):
            return
        if len(cells) == self.width and start not in self.suspect_starts:
            yield self._record(cells, line, text)
        elif _bare_names(cells) == self._header:
            yield Notice("passed over a repeated header", self.origin)
        elif self._is_other_header(_bare_names(cells)):
            raise InputError(
                f"{self.origin}, line {line}: a second header has other columns, or another order. "
                "Save each table as a file of its own."
            )
        elif filled(cells[self.width :]):
            detail = (
                f"{len(cells)} cells under {self.width} column names: two rows ran together, a "
                "separator lacks its quotation marks, or --delimiter or --header-row is needed"
            )
            yield self.reject("row with too many cells", detail, line, text)
        else:
            if cells[0] in _TOTALS and filled(cells) < self.width:
                yield Notice("read what may be a row of totals as a record", self.origin)
            yield self._record(cells[: self.width], line, text)

    def reject(self, cause: str, detail: str, line: int, text: str) -> Reject:
        if ESCAPED_QUOTE in text and cause != UNDECODABLE:
            detail += '; if \\" stands for a quotation mark, export the file with "" instead'
        return Reject(cause, detail, self.next_place(line), as_bytes(text))

    def _is_other_header(self, names: list[str]) -> bool:
        return len(set(self._header)) > 1 and set(self._header) <= set(names)

    def _record(self, cells: list[str], line: int, text: str) -> Record | Reject:
        try:
            data = encode_cells(cells + [""] * (self.width - len(cells)))
        except UnicodeEncodeError:
            return self.reject(UNDECODABLE, undecodable(text) or "", line, text)
        return Record(data, self.context, self.next_place(line))

    def next_place(self, line: int) -> Place:
        self.number += 1
        return Place(self.origin, self.number, None, line)


def open_table(
    format: str, origin: str, rows: Sequence[Cells], lines: Sequence[int], header_row: int | None
) -> InputTable | None:
    """Find the header in the first rows. `lines` has the line of each, and that of the next."""
    if header_row == 0:
        return InputTable(format, origin, [""] * max([1, *map(len, rows)]), lines[0])
    index = find_header(rows) if header_row is None else _named_row(origin, rows, lines, header_row)
    if index is None:
        return None
    header, below = rows[index], rows[index + 1 :]
    if problem := undecodable("".join(header)):
        raise InputError(f"{origin}, line {lines[index]}: {problem}")
    if header_row is None and looks_like_data(header, below):
        raise InputError(
            f"{origin}: row {lines[index]} looks like data, not like column names. Give "
            f"--header-row {lines[index]} if it is the header, or --header-row 0 if there is none."
        )
    has_units = len(below) > 1 and holds_only_units(below[0])
    table = InputTable(format, origin, header, lines[index + 1 + has_units])
    if header_row is None and any(map(filled, rows[:index])):
        table.notices.append("passed over text above the header; --header-row names another row")
    if header_row is None and not has_usual_name(header):
        table.notices.append(
            "took the first row as column names; give --header-row 0 if it is data"
        )
    if has_units:
        table.notices.append("passed over a row of units below the header")
    unnamed = [at for at, name in enumerate(header) if not name.strip()]
    if any(row[at].strip() for row in below for at in unnamed if at < len(row)):
        table.notices.append("named a column that has no name by its position, as column_N")
    return table


def _named_row(origin: str, rows: Sequence[Cells], lines: Sequence[int], line: int) -> int:
    if line not in lines[:-1] or not filled(rows[lines.index(line)]):
        raise InputError(f"{origin}: row {line} has no column names; check --header-row")
    return lines.index(line)


def table_pieces(
    table: InputTable, pieces: Iterator[Piece], options: ReadOptions
) -> Iterator[Piece]:
    """Yield the table's notices and then its pieces, grouped if the options say so."""
    for text in table.notices:
        yield Notice(text, table.origin)
    if options.group_by:
        pieces = _grouped(table, pieces, options.group_by)
    yield from pieces


def _grouped(table: InputTable, pieces: Iterator[Piece], wanted: str) -> Iterator[Piece]:
    from regesta.formats.group_by import grouped, no_such_column

    names = table.context.columns
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if not alike:
        raise no_such_column(wanted, names, table.origin)
    return grouped(pieces, parse, wanted if wanted in alike else alike[0], table.origin)


def _bare_names(cells: Cells) -> list[str]:
    return [name for cell in cells if (name := cell.strip(f'{BOM}" \t'))]
