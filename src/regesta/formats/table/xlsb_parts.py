"""The number formats and the numbers of an XLSB workbook, by the record types of [MS-XLSB]."""

from collections.abc import Iterator
from struct import unpack, unpack_from
from zipfile import ZipFile

from regesta.formats.table.xlsx_parts import linked_part

_ROW, _SHORT_NUMBER, _NUMBER, _FORMULA_NUMBER = 0, 2, 5, 9
_FORMAT, _STYLE, _CELL_STYLES = 44, 47, 617
_BOOK_PROPERTIES, _SHEET = 153, 156


def styles(package: ZipFile) -> tuple[list[int], dict[int, str]]:
    """The format number of each cell style, and the workbook's own codes by their numbers."""
    formats: list[int] = []
    codes = {}
    for kind, data in _records(package.read("xl/styles.bin")):
        if kind == _FORMAT:
            codes[unpack_from("<H", data)[0]] = _text(data, 2)[0]
        elif kind == _CELL_STYLES:
            formats.clear()  # those so far were of named styles
        elif kind == _STYLE:
            formats.append(unpack_from("<H", data, 2)[0])
    return formats, codes


def is_1904(package: ZipFile) -> bool:
    records = _records(package.read("xl/workbook.bin"))
    return any(kind == _BOOK_PROPERTIES and unpack_from("B", data)[0] & 1 for kind, data in records)


def numbers(package: ZipFile, sheet: str) -> Iterator[tuple[int, int, int, float]]:
    """Row, column, style and value of each cell that holds a number."""
    row = 0
    for kind, data in _records(_sheet_part(package, sheet)):
        if kind == _ROW:
            row = unpack_from("<I", data)[0] + 1
        elif kind in (_SHORT_NUMBER, _NUMBER, _FORMULA_NUMBER):
            column, style = unpack_from("<II", data)
            value = _short_number(data) if kind == _SHORT_NUMBER else unpack_from("<d", data, 8)[0]
            yield row, column + 1, style & 0xFFFFFF, value


def _short_number(cell: bytes) -> float:
    """An RkNumber: 30 bits of an integer or of a float, and a flag for hundredths."""
    [bits] = unpack_from("<i", cell, 8)
    [real] = unpack("<d", bytes(4) + (bits & 0xFFFFFFFC).to_bytes(4, "little"))
    return float(bits >> 2 if bits & 2 else real) / (100 if bits & 1 else 1)


def _sheet_part(package: ZipFile, sheet: str) -> bytes:
    for kind, data in _records(package.read("xl/workbook.bin")):
        if kind == _SHEET:
            link, end = _text(data, 8)
            if _text(data, end)[0] == sheet:
                return linked_part(package, "workbook.bin", link)
    return b""


def _text(data: bytes, start: int) -> tuple[str, int]:
    end = start + 4 + 2 * unpack_from("<I", data, start)[0]
    return data[start + 4 : end].decode("utf-16-le", "replace"), end


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(content):
        kind, position = _integer(content, position)
        size, position = _integer(content, position)
        yield kind, content[position : position + size]
        position += size


def _integer(content: bytes, start: int) -> tuple[int, int]:
    """Seven bits a byte; the eighth says that more follow."""
    number = 0
    for index, byte in enumerate(content[start : start + 4]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, start + index + 1
    raise ValueError("a record is cut off")
