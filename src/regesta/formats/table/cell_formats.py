"""What the workbook library does not tell: cells' number formats, and dates before 1900."""

import io
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import groupby, repeat
from operator import itemgetter
from typing import NamedTuple
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from regesta.formats.table import ods_parts, xlsb_parts, xlsx_parts
from regesta.formats.table.number_format import has_effect
from regesta.formats.table.xlsx_parts import column_number, negative_numbers, sheet_part

RowFormats = dict[int, str]  # format codes by column, counted from 1

# The codes that XLS and XLSX only refer to by number. Those of currencies depend on the reader.
_BUILT_IN = {
    1: "0", 2: "0.00", 9: "0%", 10: "0.00%", 17: "mmm-yy",
    **dict.fromkeys((3, 5, 6, 37, 38, 41, 42), "#,##0"),
    **dict.fromkeys((4, 7, 8, 39, 40, 43, 44), "#,##0.00"),
}  # fmt: skip
_ROW_OR_CELL = re.compile(rb"<(?:\w+:)?(?:(row)|c)\b([^<>]*+)>")
_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]*)(\d{1,10})["']""")
_STYLE = re.compile(rb"""\bs=["'](\d{1,10})["']""")
_FIRST_OWN_FORMAT = 50


class _Binary(NamedTuple):
    """An XLS or XLSB workbook."""

    codes: dict[int, str]  # by style
    is_1904: bool
    numbers: Callable[[str], Iterator[tuple[int, int, int, float]]]  # row, column, style, value


class CellFormats:
    def __init__(self, content: bytes, package: ZipFile | None) -> None:
        self._content = content
        self._package = package
        parts = package.namelist() if package else []
        self._xlsx = package if {"xl/workbook.xml", "xl/styles.xml"} <= {*parts} else None
        self.ods = package if "content.xml" in parts else None

    def rows(self, sheet: str) -> Iterator[RowFormats]:
        """For each row from the sheet's first on, without end."""
        if self._xlsx:
            yield from _of_xlsx(self._xlsx, sheet)
        elif self.ods:
            yield from ods_parts.formats(self.ods, sheet)
        elif self._binary and (codes := self._binary.codes):
            last = 0
            for row, cells in groupby(self._binary.numbers(sheet), itemgetter(0)):
                if row > last:
                    yield from repeat({}, row - last - 1)
                    yield {column: codes[it] for _, column, it, _ in cells if it in codes}
                    last = row
        yield from repeat({})

    def early_dates(self, sheet: str) -> dict[tuple[int, int], datetime]:
        """By row and column, what each negative number means if it is formatted as a date."""
        if self._xlsx:
            is_1904, numbers = xlsx_parts.is_1904(self._xlsx), negative_numbers(self._xlsx, sheet)
        elif self._binary:
            is_1904, cells = self._binary.is_1904, self._binary.numbers(sheet)
            numbers = {(row, column): days for row, column, _, days in cells if days < 0}
        else:
            return {}
        epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
        return {
            cell: epoch + timedelta(seconds=round(days * 86400))
            for cell, days in numbers.items()
            if days > -epoch.toordinal() + 1
        }

    @cached_property
    def _binary(self) -> _Binary | None:
        if self._package is None:
            return _xls(self._content)
        if "xl/styles.bin" not in self._package.namelist():
            return None
        codes, is_1904 = (
            _codes(*xlsb_parts.styles(self._package)),
            xlsb_parts.is_1904(self._package),
        )
        return _Binary(codes, is_1904, partial(xlsb_parts.numbers, self._package))


def _xls(content: bytes) -> _Binary:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    except Exception as error:  # xlrd raises all kinds for a damaged file
        raise ValueError(f"its number formats cannot be read: {error}") from None

    def numbers(sheet: str) -> Iterator[tuple[int, int, int, float]]:
        rows = next((it.get_rows() for it in book if it.name == sheet), ())
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                if isinstance(cell.value, float):
                    yield row, column, cell.xf_index, cell.value

    own = {key: it.format_str for key, it in book.format_map.items() if key >= _FIRST_OWN_FORMAT}
    codes = _codes([style.format_key for style in book.xf_list], own)
    return _Binary(codes, bool(book.datemode), numbers)


def _codes(format_of_style: list[int], own: dict[int, str]) -> dict[int, str]:
    """By style, for the styles that may change how a number looks."""
    known = _BUILT_IN | own
    codes = {style: known.get(key) or "" for style, key in enumerate(format_of_style)}
    return {style: code for style, code in codes.items() if has_effect(code)}


def _of_xlsx(package: ZipFile, sheet: str) -> Iterator[RowFormats]:
    styles = fromstring(package.read("xl/styles.xml"))
    own = {
        int(it.get("numFmtId", 0)): it.get("formatCode", "")
        for it in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    codes = _codes([int(it.get("numFmtId", 0)) for it in styles.iterfind("{*}cellXfs/{*}xf")], own)
    if not codes:
        return
    formats: RowFormats = {}
    row = column = 0
    for tag in _ROW_OR_CELL.finditer(sheet_part(package, sheet)):
        reference = _REFERENCE.search(tag[2])  # without one, it follows the one before
        if tag[1]:
            number = int(reference[2]) if reference else row + 1
            if number > row > 0:
                yield formats
            yield from repeat({}, number - row - 1)
            formats, row, column = {}, max(row, number), 0
            continue
        column = column_number(reference[1]) if reference else column + 1
        if code := codes.get(int(style[1]) if (style := _STYLE.search(tag[2])) else 0):
            formats[column] = code
    yield formats
