"""Lookup tables, from CSV files or from the mapping itself."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from regesta.errors import suggest
from regesta.formats.table.dialect import sniff_delimiter
from regesta.mapping.values import tidy_text

Entries = dict[str, str | list[str]]

_END = "\uffff"
_COMMA_IN_VALUE = re.compile(r'[^,"\n]*,[^ ,"\n][^,"\n]*, ')  # a,Weir, Ann


class Table(Struct):
    """A lookup table, as a step is given it."""

    name: str
    entries: Entries
    misses: Counter[tuple[str, str]]  # by table and value; a mapping's tables share one counter


def delimiter_of(text: str) -> str:
    return sniff_delimiter(text.splitlines(), has_header=False) or "\t"


@lru_cache(16)  # the workbench loads a mapping at every keystroke
def read_entries(text: str, column: str | None = None) -> Entries:
    """Read a table's file as the keys in its first column, each with its value or values.

    The values are in the second column, or in `column`: a number, or a name in the header. A key
    that is repeated gets all its values.
    """
    delimiter = delimiter_of(text)
    rows, index = _rows(text, delimiter), 1
    if not rows:
        return {}
    if column is None or column.isdigit():
        is_cut = delimiter == "," and column is None and _COMMA_IN_VALUE.match(text)
        _refuse_other_widths(rows, 2 if is_cut else min(map(len, rows.values())), delimiter)
        index = _index_of(column, next(iter(rows.values()))) if column else 1
    else:  # a title may stand above the header
        naming = (it for it in rows if column.casefold() in map(str.casefold, rows[it]))
        line = next(naming, min(rows))
        header, rows = rows[line], {it: cells for it, cells in rows.items() if it > line}
        index = _index_of(column, header)
        _refuse_other_widths(rows, len(header), delimiter)
    values: dict[str, list[str]] = {}
    for row in rows.values():
        if column is None or any(row[index : index + 1]):
            values.setdefault(row[0], []).append(row[index])
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}


def _rows(text: str, delimiter: str) -> dict[int, list[str]]:
    """Return the rows that are not blank, by their line numbers."""
    # A last line of our own is lost in a cell if a quotation mark is still open at the end.
    lines = [*io.StringIO(text, newline=""), _END]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: dict[int, list[str]] = {}
    line = 1
    with suppress(csv.Error):  # the open cell has passed the library's size limit
        for row in reader:
            if row == [_END]:
                return rows
            if reader.line_num == len(lines):
                break
            if any(cells := [*map(tidy_text, row)]) and cells[0] != "sep=":
                rows[line] = cells
            line = reader.line_num + 1
    raise ValueError(f"line {line} has a quotation mark that is never closed. Close it.")


def _refuse_other_widths(rows: dict[int, list[str]], width: int, delimiter: str) -> None:
    """Refuse a row with one cell, or with too many, which suggests an unquoted delimiter."""
    for line, cells in rows.items():
        if len(cells) < 2:
            raise ValueError(
                f"line {line} has one cell, not a key and a value. Remove it, or give it a value."
            )
    for line, cells in rows.items():
        if any(cells[width:]):
            expected = "a key and a value" if width == 2 else f"{width} like another line"
            raise ValueError(
                f"line {line} has {len(cells)} cells, not {expected}. Give all lines the same "
                f'number, and put a value that holds "{delimiter}" in quotation marks.'
            )


def _index_of(column: str, header: list[str]) -> int:
    by_key = {name.casefold(): index for index, name in enumerate(header)}
    by_key |= {str(index + 1): index for index in range(len(header))}
    if column.casefold() not in by_key:
        cure = suggest(column, header) or f" Its first row has: {', '.join(header)}."
        raise ValueError(f'there is no column "{column}".{cure}')
    return by_key[column.casefold()]
