"""The number formats and the merged cells of an OpenDocument spreadsheet."""

from collections.abc import Iterator
from itertools import repeat
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_STYLES = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_PARTS = {
    "year": "y", "month": "m", "day": "d", "hours": "h", "text-content": "@",
    "fraction": "?/?", "scientific-number": "0E+0",
}  # fmt: skip
_MOST_COLUMNS, _MOST_PARENTS = 2**14, 20


def formats(package: ZipFile, sheet: str) -> Iterator[dict[int, str]]:
    """For each row, its format codes by column."""
    styles = _Styles()
    if "styles.xml" in package.namelist():
        for element in fromstring(package.read("styles.xml")).iter():
            styles.add(element)
    defaults: list[str] = []  # the style of each column's cells
    for element in _elements(package, sheet):
        if element.tag == f"{_TABLE}table-column":
            style = element.get(f"{_TABLE}default-cell-style-name", "")
            defaults += [style] * min(_repeats(element, "columns"), _MOST_COLUMNS - len(defaults))
        elif element.tag == f"{_TABLE}table-row":
            yield from repeat(_row_formats(element, defaults, styles), _repeats(element, "rows"))
        else:
            styles.add(element)


def merged_cells(package: ZipFile, sheet: str) -> Iterator[tuple[int, int, int]]:
    """The column, first row and last row of each cell that spans rows, counted from 0."""
    row = 0
    for element in _elements(package, sheet):
        if element.tag == f"{_TABLE}table-row":
            column = 0
            for cell in element:
                if (rows := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    yield column, row, row + rows - 1
                column += _repeats(cell, "columns")
            row += _repeats(element, "rows")


def _elements(package: ZipFile, sheet: str) -> Iterator[Element]:
    """All but those of other sheets. A row is forgotten once it has been given."""
    is_wanted = True
    with package.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if element.tag == f"{_TABLE}table":
                is_wanted = element.get(f"{_TABLE}name") == sheet
            elif event == "end":
                if is_wanted:
                    yield element
                if element.tag == f"{_TABLE}table-row":
                    element.clear()


def _row_formats(row: Element, defaults: list[str], styles: "_Styles") -> dict[int, str]:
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


class _Styles:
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
            self._codes[name] = ";".join([*sections, "".join(map(_code, element))])

    def code(self, cell_style: str) -> str:
        for _ in range(_MOST_PARENTS):
            number_style, cell_style = self._cells.get(cell_style, ("", ""))
            if number_style or not cell_style:
                break
        return self._codes.get(number_style, "")


def _code(part: Element) -> str:
    name = part.tag.removeprefix(_NUMBER)
    if name in ("text", "currency-symbol"):
        return "".join(it if it == "%" else f"\\{it}" for it in part.text or "")
    if name != "number":
        return _PARTS.get(name, "")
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
