"""The parts of an XLSX file, and how large it would grow in memory."""

import re
from array import array
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from regesta.errors import InputError
from regesta.formats import limits

# Below these floors, a workbook may be as well packed and as empty as it likes.
_SMALL_BYTES, _MOST_EXPANSION = 2**26, 200
_SMALL_CELLS, _MOST_EMPTINESS = 5_000_000, 50

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,10})["'][^<>]*+(?<!/)>""")
_NEGATIVE_CELL = re.compile(
    _CELL.pattern + rb"(?:<(?:\w+:)?f[^v][^<]*+(?:</[\w:]+>)?)?<[\w:]+>(-[\d.]+)<"
)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_SHARED_TEXT = re.compile(rb"""\bt=["']s["'][^<>]*+>\s*+<[\w:]+>(\d{1,10})<""")


def check_size(package: ZipFile, origin: str) -> None:
    """Refuse a workbook that would fill the memory, as each sheet is loaded as a full grid."""
    parts = [
        part
        for part in package.infolist()
        if part.filename.lower().endswith((".xml", ".bin", ".rels"))
    ]
    packed = sum(part.compress_size for part in parts)
    most_bytes = min(limits.WORKBOOK_BYTES, max(_SMALL_BYTES, _MOST_EXPANSION * packed))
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


def is_1904(package: ZipFile) -> bool:
    book = fromstring(package.read("xl/workbook.xml"))
    return any(part.get("date1904") in ("1", "true") for part in book)


def negative_numbers(package: ZipFile, sheet: str) -> dict[tuple[int, int], float]:
    """By row and column."""
    cells = _NEGATIVE_CELL.findall(sheet_part(package, sheet))
    return {(int(row), column_number(letters)): float(written) for letters, row, written in cells}


def sheet_part(package: ZipFile, sheet: str) -> bytes:
    """The XML of a sheet."""
    book = fromstring(package.read("xl/workbook.xml"))
    entry = next(part for part in book.iterfind("*/{*}sheet") if part.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    return linked_part(package, "workbook.xml", link)


def linked_part(package: ZipFile, book: str, link: str) -> bytes:
    links = fromstring(package.read(f"xl/_rels/{book}.rels"))
    target = next(part.get("Target", "") for part in links if part.get("Id") == link)
    return package.read(target[1:] if target.startswith("/") else f"xl/{target}")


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
    last_column, last_row = max(columns, key=column_number), max(map(int, rows))
    size = column_number(last_column) * last_row
    if size > max(_SMALL_CELLS, _MOST_EMPTINESS * count):
        raise InputError(
            f"{origin}: a sheet reaches to column {last_column.decode()} and row {last_row} but is "
            "nearly empty; delete its stray cells"
        )
    return size


def column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + letter - ord("A") + 1
    return number
