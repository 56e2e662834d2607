"""Opens a workbook, chooses its sheets, and reads their cells as the text that they show."""

import datetime
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from regesta.errors import ConfigError, InputError, suggest
from regesta.formats import limits
from regesta.formats.table import workbook_parts
from regesta.formats.table.header import SAMPLE_ROWS, column_names, filled, find_header
from regesta.formats.table.number_format import date_length, formatted, in_full
from regesta.formats.table.workbook_parts import CellFormats, check_size

# What the workbook, zip and XML libraries raise for a damaged file.
_DAMAGE = (
    CalamineError,
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    KeyError,
    ParseError,
    struct.error,
)


class Worksheet:
    """One sheet, whose cells are read as the text that an export to CSV would hold."""

    def __init__(self, cells: CalamineSheet, formats: CellFormats, origin: str) -> None:
        self._formats = formats
        self.name = cells.name
        self.height = cells.height
        self.has_errors = False  # such as #N/A, in the rows read so far
        self._cells = cells
        self._origin = origin

    def rows(self) -> Iterator[list[str]]:
        """Yield every row from the sheet's first on, without the empty columns at its left."""
        if self._cells.start is None:
            return
        first_column = self._cells.start[1] + 1
        rows = self._cells.iter_rows(preserve_errors=True)
        for number, codes in enumerate(self._formats.rows(self.name), 1):
            if (row := self._next(rows, number)) is None:
                return
            yield [
                value
                if isinstance(value, str)
                else self._text(value, number, column, codes.get(column))
                for column, value in enumerate(row, first_column)
            ]

    def body(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """Yield numbered rows from `first_line` on. A merged cell's value is in all its rows."""
        left = self._cells.start[1] if self._cells.start else 0
        merged = defaultdict[int, list[tuple[int, int]]](list)
        for column, first, last in self._merged_cells():
            merged[first + 1].append((column - left, last + 1))
        spanning: dict[int, tuple[str, int]] = {}  # by column: a value and its last row
        for line, cells in enumerate(islice(self.rows(), first_line - 1, None), first_line):
            if spanning and filled(cells):
                for column, (value, last) in spanning.items():
                    cells[column] = value if line <= last else cells[column]
            for column, last in merged.get(line, ()):
                if 0 <= column < len(cells):
                    spanning[column] = cells[column], last
            yield line, cells

    def _merged_cells(self) -> Iterator[tuple[int, int, int]]:
        if self._formats.ods:
            return workbook_parts.ods_merged_cells(self._formats.ods, self.name)
        ranges = self._cells.merged_cell_ranges
        return ((column, first, last) for (first, column), (last, _) in ranges if last > first)

    def sample(self, header_row: int | None = None) -> list[list[str]]:
        """Return the first rows, enough to detect the table's layout."""
        top = self._cells.start[0] if self._cells.start else 0
        return list(islice(self.rows(), max(top, header_row or 0) + SAMPLE_ROWS))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names in its header, if there are rows below it."""
        rows = self.sample()
        index = find_header(rows)
        if index is None or not any(map(filled, rows[index + 1 :])):
            return ()
        return column_names([name for name in rows[index] if name.strip()])

    def _next(self, rows: Iterator[Sequence[object]], number: int) -> Sequence[object] | None:
        try:
            return next(rows, None)
        except BaseException as error:  # the library's panic has no class that can be imported
            if type(error).__name__ not in ("PanicException", "OverflowError"):
                raise
            raise InputError(
                f'{self._origin}: row {number} of the sheet "{self.name}" has a number too large '
                "for the date or time format of its cell; format it as a number"
            ) from None

    def _text(self, value: object, row: int, column: int, code: str | None) -> str:
        if isinstance(value, CellError):
            self.has_errors = True
            return ""
        # The library gives only the time of day for a date before 1900.
        if isinstance(value, datetime.time):
            value = self._early_dates.get((row, column), value)
        if code and isinstance(value, datetime.date):
            return _cell_text(value)[: date_length(code)]
        if code and isinstance(value, int | float) and not isinstance(value, bool):
            return formatted(float(value), code)
        return _cell_text(value)

    @cached_property
    def _early_dates(self) -> dict[tuple[int, int], datetime.datetime]:
        return self._formats.early_dates(self.name)


class Workbook:
    """The worksheets of an open workbook."""

    def __init__(self, workbook: CalamineWorkbook, formats: CellFormats, origin: str) -> None:
        self._formats = formats
        self._workbook = workbook
        self._origin = origin
        entries = [it for it in workbook.sheets_metadata if it.typ == SheetTypeEnum.WorkSheet]
        self._names = [it.name for it in entries]
        self._hidden = {it.name for it in entries if it.visible != SheetVisibleEnum.Visible}

    def sheet(self, wanted: str) -> Worksheet:
        """Find a sheet by its name in any letter case, or by its number."""
        by_key = {str(number): name for number, name in enumerate(self._names, 1)}
        by_key |= {name.strip().casefold(): name for name in self._names}
        name = by_key.get(wanted.strip().casefold())
        if name is None:
            raise ConfigError(f'{self._origin}: no sheet "{wanted}".{suggest(wanted, self._names)}')
        return self._load(name)

    def choose(self) -> tuple[list[Worksheet], list[Worksheet]]:
        """Return the sheets to read, and the other sheets that have rows.

        Those to read are the first table and any others with the same columns.
        """
        sheets = [sheet for sheet in map(self._load, self._names) if sheet.columns]
        shown = [sheet for sheet in sheets if sheet.name not in self._hidden] or sheets
        tables = [sheet for sheet in shown if len(sheet.columns) > 1] or shown
        if not tables:
            return [], []
        chosen = [sheet for sheet in tables if set(sheet.columns) == set(tables[0].columns)]
        if max(tables, key=lambda sheet: sheet.height) not in chosen:
            names = ", ".join(f'"{sheet.name}"' for sheet in tables)
            raise InputError(
                f"{self._origin}: several sheets could hold the records. "
                f"Choose one with --sheet: {names}."
            )
        return chosen, [sheet for sheet in sheets if sheet not in chosen]

    def _load(self, name: str) -> Worksheet:
        cells = self._workbook.get_sheet_by_name(name, load_merged_cells=not self._formats.ods)
        return Worksheet(cells, self._formats, self._origin)


@contextmanager
def open_workbook(stream: BinaryIO, origin: str) -> Iterator["Workbook"]:
    """Open a workbook after checking its size. Damage becomes an InputError, also while reading."""
    content = stream.read(limits.WORKBOOK_BYTES + 1)
    if len(content) > limits.WORKBOOK_BYTES:
        raise InputError(f"{origin}: the limit is {limits.WORKBOOK_BYTES:,} bytes; save it as CSV")
    try:
        package = ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
        if package:
            check_size(package, origin)
        with CalamineWorkbook.from_filelike(BytesIO(content)) as workbook:
            yield Workbook(workbook, CellFormats(content, package), origin)
    except PasswordError:
        raise InputError(f"{origin}: the workbook has a password; save it without") from None
    except _DAMAGE as error:
        raise InputError(
            f"{origin}: not a workbook, or a damaged one ({error}). If it is text, give --from csv."
        ) from None


def _cell_text(value: object) -> str:
    match value:
        case bool():
            return "TRUE" if value else "FALSE"
        case float():
            return in_full(value)
        case datetime.datetime():
            return value.isoformat().removesuffix("T00:00:00")
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            sign = "-" if value.days < 0 else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
