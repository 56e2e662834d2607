"""Reads from a workbook's files what the workbook library does not provide.

That is the cells' number formats, dates before 1900, the merged cells of ODS, and the memory that
an XLSX file would need.
"""

import io
import re
from array import array
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import groupby, repeat
from operator import itemgetter
from struct import unpack, unpack_from
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.table.number_format import has_effect

# Below these sizes, any compression ratio and any share of empty cells is accepted.
_SMALL_BYTES, _MAX_EXPANSION = 2**26, 200
_SMALL_CELLS, _MAX_EMPTINESS = 5_000_000, 50

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,10})["'][^<>]*+(?<!/)>""")
_NEGATIVE_CELL = re.compile(
    _CELL.pattern + rb"(?:<(?:\w+:)?f[^v][^<]*+(?:</[\w:]+>)?)?<[\w:]+>(-[\d.]+)<"
)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_SHARED_TEXT = re.compile(rb"""\bt=["']s["'][^<>]*+>\s*+<[\w:]+>(\d{1,10})<""")

# Record types of XLSB, as in [MS-XLSB].
_ROW, _SHORT_NUMBER, _REAL_NUMBER, _FORMULA_NUMBER = 0, 2, 5, 9
_FORMAT, _CELL_STYLE, _CELL_STYLES = 44, 47, 617
_BOOK_PROPERTIES, _SHEET = 153, 156

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_ODS_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_ODS_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_ODS_CODES = {
    "year": "y", "month": "m", "day": "d", "hours": "h", "text-content": "@",
    "fraction": "?/?", "scientific-number": "0E+0",
}  # fmt: skip
_MAX_COLUMNS, _MAX_PARENTS = 2**14, 20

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


class _BinaryWorkbook(NamedTuple):
    """An XLS or XLSB workbook."""

    codes: dict[int, str]  # by style
    is_1904: bool
    numbers: Callable[[str], Iterator[tuple[int, int, int, float]]]  # row, column, style, value


class CellFormats:
    """The number formats and early dates of a workbook, whichever file format it has."""

    def __init__(self, content: bytes, package: ZipFile | None) -> None:
        self._content = content
        self._package = package
        parts = package.namelist() if package else []
        self._xlsx = package if {"xl/workbook.xml", "xl/styles.xml"} <= {*parts} else None
        self.ods = package if "content.xml" in parts else None

    def rows(self, sheet: str) -> Iterator[RowFormats]:
        """Yield the format codes of each row from the sheet's first on, without end."""
        if self._xlsx:
            yield from _xlsx_formats(self._xlsx, sheet)
        elif self.ods:
            yield from _ods_formats(self.ods, sheet)
        elif self._binary and (codes := self._binary.codes):
            last = 0
            for row, cells in groupby(self._binary.numbers(sheet), itemgetter(0)):
                if row > last:
                    yield from repeat({}, row - last - 1)
                    yield {column: codes[it] for _, column, it, _ in cells if it in codes}
                    last = row
        yield from repeat({})

    def early_dates(self, sheet: str) -> dict[tuple[int, int], datetime]:
        """Return, by row and column, the date that each negative number would stand for."""
        if self._xlsx:
            is_1904, numbers = _xlsx_is_1904(self._xlsx), _xlsx_negative_numbers(self._xlsx, sheet)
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
    def _binary(self) -> _BinaryWorkbook | None:
        if self._package is None:
            return _read_xls(self._content)
        if "xl/styles.bin" not in self._package.namelist():
            return None
        codes, is_1904 = (
            _codes_by_style(*_xlsb_styles(self._package)),
            _xlsb_is_1904(self._package),
        )
        return _BinaryWorkbook(codes, is_1904, partial(_xlsb_numbers, self._package))


def _codes_by_style(format_of_style: list[int], own: dict[int, str]) -> dict[int, str]:
    """Return the format code of each style that may change how a number looks."""
    known = _BUILT_IN | own
    codes = {style: known.get(key) or "" for style, key in enumerate(format_of_style)}
    return {style: code for style, code in codes.items() if has_effect(code)}


# XLSX


def check_size(package: ZipFile, origin: str) -> None:
    """Refuse a workbook that would fill the memory, as each sheet is loaded as a full grid."""
    parts = [
        part
        for part in package.infolist()
        if part.filename.lower().endswith((".xml", ".bin", ".rels"))
    ]
    packed = sum(part.compress_size for part in parts)
    most_bytes = min(limits.WORKBOOK_BYTES, max(_SMALL_BYTES, _MAX_EXPANSION * packed))
    size = sum(part.file_size for part in parts)
    lengths, cells = array("L"), 0
    for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
        if size > most_bytes:
            break
        content = package.read(part)
        if "sharedstrings" in part.filename.lower():
            lengths = _lengths_of_shared_texts(content)
            continue
        uses = (int(use[1]) for use in _USE_OF_SHARED_TEXT.finditer(content))
        size += sum(lengths[use] for use in uses if use < len(lengths))
        cells += _grid_size(content, origin)
    if size > most_bytes or cells > limits.WORKBOOK_CELLS:
        limit = f"{most_bytes:,} bytes" if size > most_bytes else f"{limits.WORKBOOK_CELLS:,} cells"
        raise InputError(
            f"{origin}: the workbook expands past the limit of {limit}; save it as CSV"
        )


def _lengths_of_shared_texts(content: bytes) -> "array[int]":
    lengths, start = array("L"), None
    for found in _SHARED_TEXT.finditer(content):
        if start is not None:
            lengths.append(found.start() - start)
        start = found.start()
    lengths.append(len(content) - (start or 0))
    return lengths


def _grid_size(content: bytes, origin: str) -> int:
    columns, rows, count = set(), set(), 0
    for count, cell in enumerate(_CELL.finditer(content), 1):  # noqa: B007
        columns.add(cell[1])
        rows.add(cell[2])
    if not count:
        return 0
    last_column, last_row = max(columns, key=_column_number), max(map(int, rows))
    size = _column_number(last_column) * last_row
    if size > max(_SMALL_CELLS, _MAX_EMPTINESS * count):
        raise InputError(
            f"{origin}: a sheet reaches to column {last_column.decode()} and row {last_row} but is "
            "nearly empty; delete its stray cells"
        )
    return size


def _xlsx_formats(package: ZipFile, sheet: str) -> Iterator[RowFormats]:
    styles = fromstring(package.read("xl/styles.xml"))
    own = {
        int(it.get("numFmtId", 0)): it.get("formatCode", "")
        for it in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    codes = _codes_by_style(
        [int(it.get("numFmtId", 0)) for it in styles.iterfind("{*}cellXfs/{*}xf")], own
    )
    if not codes:
        return
    formats: RowFormats = {}
    row = column = 0
    for tag in _ROW_OR_CELL.finditer(_xlsx_sheet(package, sheet)):
        reference = _REFERENCE.search(tag[2])  # without one, it follows the one before
        if tag[1]:
            number = int(reference[2]) if reference else row + 1
            if number > row > 0:
                yield formats
            yield from repeat({}, number - row - 1)
            formats, row, column = {}, max(row, number), 0
            continue
        column = _column_number(reference[1]) if reference else column + 1
        if code := codes.get(int(style[1]) if (style := _STYLE.search(tag[2])) else 0):
            formats[column] = code
    yield formats


def _xlsx_is_1904(package: ZipFile) -> bool:
    book = fromstring(package.read("xl/workbook.xml"))
    return any(part.get("date1904") in ("1", "true") for part in book)


def _xlsx_negative_numbers(package: ZipFile, sheet: str) -> dict[tuple[int, int], float]:
    """Return a sheet's negative numbers by row and column."""
    cells = _NEGATIVE_CELL.findall(_xlsx_sheet(package, sheet))
    return {(int(row), _column_number(letters)): float(written) for letters, row, written in cells}


def _xlsx_sheet(package: ZipFile, sheet: str) -> bytes:
    """The XML of a sheet."""
    book = fromstring(package.read("xl/workbook.xml"))
    entry = next(part for part in book.iterfind("*/{*}sheet") if part.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    return _linked_part(package, "workbook.xml", link)


def _linked_part(package: ZipFile, book: str, link: str) -> bytes:
    links = fromstring(package.read(f"xl/_rels/{book}.rels"))
    target = next(part.get("Target", "") for part in links if part.get("Id") == link)
    return package.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + letter - ord("A") + 1
    return number


# XLS


def _read_xls(content: bytes) -> _BinaryWorkbook:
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
    codes = _codes_by_style([style.format_key for style in book.xf_list], own)
    return _BinaryWorkbook(codes, bool(book.datemode), numbers)


# XLSB


def _xlsb_styles(package: ZipFile) -> tuple[list[int], dict[int, str]]:
    """Return the format number of each cell style, and the workbook's own codes by number."""
    formats: list[int] = []
    codes = {}
    for kind, data in _xlsb_records(package.read("xl/styles.bin")):
        if kind == _FORMAT:
            codes[unpack_from("<H", data)[0]] = _xlsb_text(data, 2)[0]
        elif kind == _CELL_STYLES:
            formats.clear()  # those so far were of named styles
        elif kind == _CELL_STYLE:
            formats.append(unpack_from("<H", data, 2)[0])
    return formats, codes


def _xlsb_is_1904(package: ZipFile) -> bool:
    records = _xlsb_records(package.read("xl/workbook.bin"))
    return any(kind == _BOOK_PROPERTIES and unpack_from("B", data)[0] & 1 for kind, data in records)


def _xlsb_numbers(package: ZipFile, sheet: str) -> Iterator[tuple[int, int, int, float]]:
    """Yield the row, column, style and value of each cell that holds a number."""
    row = 0
    for kind, data in _xlsb_records(_xlsb_sheet(package, sheet)):
        if kind == _ROW:
            row = unpack_from("<I", data)[0] + 1
        elif kind in (_SHORT_NUMBER, _REAL_NUMBER, _FORMULA_NUMBER):
            column, style = unpack_from("<II", data)
            value = (
                _xlsb_short_number(data) if kind == _SHORT_NUMBER else unpack_from("<d", data, 8)[0]
            )
            yield row, column + 1, style & 0xFFFFFF, value


def _xlsb_short_number(cell: bytes) -> float:
    """Decode an RkNumber: 30 bits of an integer or of a float, and a flag for hundredths."""
    [bits] = unpack_from("<i", cell, 8)
    [real] = unpack("<d", bytes(4) + (bits & 0xFFFFFFFC).to_bytes(4, "little"))
    return float(bits >> 2 if bits & 2 else real) / (100 if bits & 1 else 1)


def _xlsb_sheet(package: ZipFile, sheet: str) -> bytes:
    for kind, data in _xlsb_records(package.read("xl/workbook.bin")):
        if kind == _SHEET:
            link, end = _xlsb_text(data, 8)
            if _xlsb_text(data, end)[0] == sheet:
                return _linked_part(package, "workbook.bin", link)
    return b""


def _xlsb_text(data: bytes, start: int) -> tuple[str, int]:
    end = start + 4 + 2 * unpack_from("<I", data, start)[0]
    return data[start + 4 : end].decode("utf-16-le", "replace"), end


def _xlsb_records(content: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(content):
        kind, position = _xlsb_integer(content, position)
        size, position = _xlsb_integer(content, position)
        yield kind, content[position : position + size]
        position += size


def _xlsb_integer(content: bytes, start: int) -> tuple[int, int]:
    """Decode an integer of seven bits a byte. The eighth bit says that more follow."""
    number = 0
    for index, byte in enumerate(content[start : start + 4]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, start + index + 1
    raise ValueError("a record is cut off")


# OpenDocument


class _OdsStyles:
    """Converts the number formats of ODS, which are XML elements, to format codes."""

    def __init__(self) -> None:
        self._codes: dict[str, str] = {}  # by number style
        self._cells: dict[str, tuple[str, str]] = {}  # a cell style's number style, and its parent

    def add(self, element: Element) -> None:
        name = element.get(f"{_ODS_STYLE}name", "")
        if element.tag == f"{_ODS_STYLE}style":
            parent = element.get(f"{_ODS_STYLE}parent-style-name", "")
            self._cells[name] = element.get(f"{_ODS_STYLE}data-style-name", ""), parent
        elif name and element.tag.startswith(_ODS_NUMBER):
            # Where there are sections, the element is the last, and names the one for positives.
            cases = [
                it.get(f"{_ODS_STYLE}apply-style-name", "")
                for it in element.iter(f"{_ODS_STYLE}map")
            ]
            sections = [self._codes.get(case, "General") for case in cases]
            self._codes[name] = ";".join([*sections, "".join(map(_ods_code, element))])

    def code(self, cell_style: str) -> str:
        for _ in range(_MAX_PARENTS):
            number_style, cell_style = self._cells.get(cell_style, ("", ""))
            if number_style or not cell_style:
                break
        return self._codes.get(number_style, "")


def _ods_formats(package: ZipFile, sheet: str) -> Iterator[dict[int, str]]:
    """Yield each row's format codes by column."""
    styles = _OdsStyles()
    if "styles.xml" in package.namelist():
        for element in fromstring(package.read("styles.xml")).iter():
            styles.add(element)
    defaults: list[str] = []  # the style of each column's cells
    for element in _ods_elements(package, sheet):
        if element.tag == f"{_ODS_TABLE}table-column":
            style = element.get(f"{_ODS_TABLE}default-cell-style-name", "")
            defaults += [style] * min(
                _ods_repeats(element, "columns"), _MAX_COLUMNS - len(defaults)
            )
        elif element.tag == f"{_ODS_TABLE}table-row":
            yield from repeat(
                _ods_row_formats(element, defaults, styles), _ods_repeats(element, "rows")
            )
        else:
            styles.add(element)


def ods_merged_cells(package: ZipFile, sheet: str) -> Iterator[tuple[int, int, int]]:
    """Yield the column, first row and last row of each cell that spans rows, counted from 0."""
    row = 0
    for element in _ods_elements(package, sheet):
        if element.tag == f"{_ODS_TABLE}table-row":
            column = 0
            for cell in element:
                if (rows := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                    yield column, row, row + rows - 1
                column += _ods_repeats(cell, "columns")
            row += _ods_repeats(element, "rows")


def _ods_elements(package: ZipFile, sheet: str) -> Iterator[Element]:
    """Yield all elements but those of other sheets. Each row is cleared afterwards."""
    is_wanted = True
    with package.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if element.tag == f"{_ODS_TABLE}table":
                is_wanted = element.get(f"{_ODS_TABLE}name") == sheet
            elif event == "end":
                if is_wanted:
                    yield element
                if element.tag == f"{_ODS_TABLE}table-row":
                    element.clear()


def _ods_row_formats(row: Element, defaults: list[str], styles: "_OdsStyles") -> dict[int, str]:
    formats, start = {}, 0
    for cell in row:
        end = min(start + _ods_repeats(cell, "columns"), _MAX_COLUMNS)
        for index in range(start, end) if cell.get(_ODS_VALUE_TYPE, "string") != "string" else ():
            style = cell.get(f"{_ODS_TABLE}style-name") or "".join(defaults[index : index + 1])
            if code := styles.code(style):
                formats[index + 1] = code
        start = end
    return formats


def _ods_repeats(element: Element, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}-repeated", 1))


def _ods_code(part: Element) -> str:
    name = part.tag.removeprefix(_ODS_NUMBER)
    if name in ("text", "currency-symbol"):
        return "".join(it if it == "%" else f"\\{it}" for it in part.text or "")
    if name != "number":
        return _ODS_CODES.get(name, "")
    if (most := part.get(f"{_ODS_NUMBER}decimal-places")) is None:
        return "General"
    decimals = "0" * _ods_width(part.get(f"{_ODS_NUMBER}min-decimal-places", most))
    whole = list(
        ("0" * _ods_width(part.get(f"{_ODS_NUMBER}min-integer-digits", "0"))).rjust(4, "#")
    )
    for text in part:  # embedded, such as the hyphen of 000-000
        position = _ods_width(text.get(f"{_ODS_NUMBER}position", "0"))
        whole[:0] = "#" * (position + 1 - len(whole))
        whole[-1 - position] += "".join(f"\\{it}" for it in text.text or "")
    whole[-4] += "," if part.get(f"{_ODS_NUMBER}grouping") == "true" else ""
    return f"{''.join(whole)}.{decimals.ljust(_ods_width(most), '#')}".removesuffix(".")


def _ods_width(written: str) -> int:
    return max(0, min(int(written), 30))
