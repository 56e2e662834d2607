"""The number formats of a workbook's cells, which the workbook library does not tell."""

import io
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from regesta.formats.table.xlsx_parts import column_number, sheet_part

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
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_STYLES = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_ODS_PARTS = {
    "year": "y", "month": "m", "day": "d", "hours": "h", "text-content": "@",
    "fraction": "?/?", "scientific-number": "0E+0",
}  # fmt: skip
_MOST_COLUMNS, _MOST_PARENTS = 2**14, 20


class CellFormats:
    def __init__(self, content: bytes, package: ZipFile | None) -> None:
        self._content = content
        self._package = package

    def rows(self, sheet: str) -> Iterator[RowFormats]:
        """For each row from the sheet's first on, without end."""
        names = self._package.namelist() if self._package else []
        if self._package is None:
            yield from self._of_xls(sheet)
        elif "xl/workbook.xml" in names and "xl/styles.xml" in names:
            yield from _of_xlsx(self._package, sheet)
        elif "content.xml" in names:
            yield from _of_ods(self._package, sheet)
        yield from repeat({})

    def _of_xls(self, name: str) -> Iterator[RowFormats]:
        codes, sheets = self._xls
        for styles in sheets.get(name, []):
            yield {column: codes[it] for column, it in enumerate(styles, 1) if it in codes}

    @cached_property
    def _xls(self) -> tuple[dict[int, str], dict[str, list[list[int]]]]:
        """The code of each style, and each sheet's styles by row and column."""
        import xlrd

        try:
            book = xlrd.open_workbook(
                file_contents=self._content,
                formatting_info=True,
                ragged_rows=True,
                ignore_workbook_corruption=True,
                logfile=io.StringIO(),
            )
        except Exception as error:  # xlrd raises all kinds for a damaged file
            raise ValueError(f"its number formats cannot be read: {error}") from None
        own = {key: it.format_str for key, it in book.format_map.items() if key >= 50}
        sheets = {
            it.name: [[cell.xf_index for cell in row] for row in it.get_rows()] for it in book
        }
        return _codes([style.format_key for style in book.xf_list], own), sheets


def _codes(format_of_style: list[int], own: dict[int, str]) -> dict[int, str]:
    """By style, for the styles that may change how a number looks."""
    known = _BUILT_IN | own
    codes = {style: known.get(key) or "" for style, key in enumerate(format_of_style)}
    return {
        style: code for style, code in codes.items() if code.lower() not in ("", "general", "@")
    }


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


def _of_ods(package: ZipFile, sheet: str) -> Iterator[RowFormats]:
    styles = _OdsStyles()
    if "styles.xml" in package.namelist():
        for element in fromstring(package.read("styles.xml")).iter():
            styles.add(element)
    defaults: list[str] = []  # the style of each column's cells
    is_wanted = False
    with package.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            name = element.tag.removeprefix(_TABLE)
            if event == "start":
                is_wanted = element.get(f"{_TABLE}name") == sheet if name == "table" else is_wanted
            elif name == "table-column" and is_wanted:
                style = element.get(f"{_TABLE}default-cell-style-name", "")
                defaults += [style] * min(
                    _repeats(element, "columns"), _MOST_COLUMNS - len(defaults)
                )
            elif name == "table-row":
                if is_wanted:
                    yield from repeat(
                        _ods_row(element, defaults, styles), _repeats(element, "rows")
                    )
                element.clear()
            else:
                styles.add(element)


def _ods_row(row: Element, defaults: list[str], styles: "_OdsStyles") -> RowFormats:
    formats, start = {}, 0
    for cell in row:
        end = min(start + _repeats(cell, "columns"), _MOST_COLUMNS)
        for index in range(start, end) if cell.get(_VALUE_TYPE, "string") != "string" else ():
            style = cell.get(f"{_TABLE}style-name") or "".join(defaults[index : index + 1])
            if code := styles.code(style):
                formats[index + 1] = code
        start = end
    return formats


def _repeats(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}-repeated", 1))


class _OdsStyles:
    """ODS describes a number format in elements. They are turned into a format code."""

    def __init__(self) -> None:
        self._codes: dict[str, str] = {}  # by number style
        self._cells: dict[str, tuple[str, str]] = {}  # a cell style's number style, and its parent

    def add(self, element: Element) -> None:
        name = element.get(f"{_STYLES}name", "")
        if element.tag == f"{_STYLES}style":
            parent = element.get(f"{_STYLES}parent-style-name", "")
            self._cells[name] = element.get(f"{_STYLES}data-style-name", ""), parent
        elif name and element.tag.startswith(_NUMBER):
            # Where there are sections, the element is the last, and names the one for positives.
            cases = [
                it.get(f"{_STYLES}apply-style-name", "") for it in element.iter(f"{_STYLES}map")
            ]
            sections = [self._codes.get(case, "General") for case in cases]
            self._codes[name] = ";".join([*sections, "".join(map(_ods_code, element))])

    def code(self, cell_style: str) -> str:
        for _ in range(_MOST_PARENTS):
            number_style, cell_style = self._cells.get(cell_style, ("", ""))
            if number_style or not cell_style:
                break
        return self._codes.get(number_style, "")


def _ods_code(part: Element) -> str:
    name = part.tag.removeprefix(_NUMBER)
    if name in ("text", "currency-symbol"):
        return "".join(it if it == "%" else f"\\{it}" for it in part.text or "")
    if name != "number":
        return _ODS_PARTS.get(name, "")
    if (most := part.get(f"{_NUMBER}decimal-places")) is None:
        return "General"
    decimals = "0" * _width(part.get(f"{_NUMBER}min-decimal-places", most))
    whole = list(("0" * _width(part.get(f"{_NUMBER}min-integer-digits", "0"))).rjust(4, "#"))
    for text in part:  # embedded, such as the hyphen of 000-000
        position = _width(text.get(f"{_NUMBER}position", "0"))
        whole[:0] = "#" * (position + 1 - len(whole))
        whole[-1 - position] += "".join(f"\\{it}" for it in text.text or "")
    whole[-4] += "," if part.get(f"{_NUMBER}grouping") == "true" else ""
    return f"{''.join(whole)}.{decimals.ljust(_width(most), '#')}".removesuffix(".")


def _width(written: str) -> int:
    return max(0, min(int(written), 30))
