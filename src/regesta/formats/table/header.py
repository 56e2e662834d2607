"""Finds a table's header row, and makes its column names unique."""

import re
from collections.abc import Sequence

from regesta.formats.text import BOM

Cells = Sequence[str]

SAMPLE_ROWS = 200  # the layout of a table is told from this many rows
_TITLE_ROWS = 30

_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ -]*")
_YEAR = re.compile(r"\s*[12]\d{3}\s*")
_MARC_TAG = re.compile(r"\s*\d{3}[\W_]{0,3}[a-z]?\s*")
_UNIT = re.compile(r"\s*[(\[]?([cmk]?m|k?g|in|%|€|\$|EUR|USD|-+)?[)\]]?\s*")
_DIGITS = re.compile(r"\d+")
_USUAL_NAME = re.compile(
    r"^\w$|\b(id|no|nr|key|code|type?|url|note|text|year|ja[ah]r|datum|file|status)$|[a-z](?-i:Id|ID)$|_id$"
    r"|(title|titel|name|naam|number|nummer|identifier|date|description|creator|author)s?$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"#\s.*:|```")


def filled(row: Cells) -> int:
    """Count the cells that are not blank."""
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Cells]) -> int | None:
    """Return the index of the first row that is not empty, a title or a note above the table."""
    counts = [filled(row) for row in rows]
    used = [index for index, count in enumerate(counts) if count]
    for index in used[:_TITLE_ROWS]:
        if not _stands_above_table(rows, counts, index):
            return index
    return used[0] if used else None


def looks_like_data(row: Cells, below: Sequence[Cells]) -> bool:
    """Whether the row has a year, a number or a code where the rows below it have the same."""
    if 2 * sum(1 for cell in row if _MARC_TAG.fullmatch(cell)) > filled(row):
        return False
    for position, cell in enumerate(row):
        kind = next((k for k in (_YEAR, _NUMBER) if k.fullmatch(cell)), None)
        column = _column(below, position)
        if kind and column and all(map(kind.fullmatch, column)):
            return True
        shapes = {_DIGITS.sub("0", value) for value in (cell, *column)}
        if len(shapes) == 1 and set(column) - {cell}:  # such as "INV-12" above "INV-13"
            return True
    return False


def has_usual_name(row: Cells) -> bool:
    """Whether a cell holds a typical column name, such as "id" or "title"."""
    return any(_USUAL_NAME.search(cell.strip()) for cell in row)


def holds_only_units(row: Cells) -> bool:
    """Whether the row is a second header with units, such as `,,cm,kg`."""
    return 0 < filled(row) < len(row) and all(map(_UNIT.fullmatch, row))


def column_names(header: Cells) -> tuple[str, ...]:
    """Return trimmed, unique names. A blank one becomes `column_3`, a second `note` `note_2`."""
    written = [cell.replace(BOM, "").strip() for cell in header]
    reserved = set(written)
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, given in enumerate(written, 1):
        name = stem = given or f"column_{position}"
        while name in names or (name != given and name in reserved):
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}_{repeats[stem]}"
        names[name] = None
    return tuple(names)


def _stands_above_table(rows: Sequence[Cells], counts: list[int], index: int) -> bool:
    """Whether a row is a title or a note. `counts` has each row's number of filled cells."""
    row, count = rows[index], counts[index]
    first = next(cell for cell in row if cell.strip())
    if _COMMENT.match(first):
        return True
    following = range(index + 1, min(index + _TITLE_ROWS, len(rows)))
    at = next((later for later in following if counts[later] > count), None)
    if at is None:
        return False
    wider, below = rows[at], rows[at + 1 :]
    has_numbers = any(map(_NUMBER.fullmatch, wider))
    if count == 1:
        names_second_of_two = has_numbers and len(wider) == 2 and not row[0].strip()
        wide_rows = sum(later > 1 for later in counts[at:])
        return not names_second_of_two and 4 * wide_rows > counts[at:].count(1)
    if has_numbers or _mostly_fit(below or rows[index + 1 : at], row):
        return False
    if first.rstrip().endswith(":") or (
        not counts[at - 1] and (count == 2 or len(row) < len(wider))
    ):
        return True
    signs = 2 * count <= counts[at], len(row) < len(wider), _heads_numbers(wider, below)
    return sum(signs) >= 2


def _mostly_fit(rows: Sequence[Cells], header: Cells) -> bool:
    """Whether most rows have values only under the header's names."""
    named = {at for at, name in enumerate(header) if name.strip()}
    used = [{at for at, cell in enumerate(row) if cell.strip()} for row in rows if filled(row)]
    return 2 * sum(columns <= named for columns in used) > len(used)


def _heads_numbers(row: Cells, below: Sequence[Cells]) -> bool:
    columns = (_column(below, position) for position, cell in enumerate(row) if cell.strip())
    return any(column and all(map(_NUMBER.fullmatch, column)) for column in columns)


def _column(rows: Sequence[Cells], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and row[position].strip()]
