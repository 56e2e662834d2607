"""Lookup tables, from CSV files or from the mapping itself."""

import csv
import io
from collections import Counter
from functools import lru_cache

from msgspec import Struct

from regesta.errors import suggest
from regesta.mapping.values import tidy_text

Entries = dict[str, str | list[str]]


class Table(Struct):
    name: str
    entries: Entries
    misses: Counter[tuple[str, str]]  # by table and value; a mapping's tables share one counter


def delimiter_of(text: str) -> str:
    lines = text.splitlines()
    return max("\t;,", key=lambda mark: sum(mark in line for line in lines if line.strip()))


@lru_cache(16)  # the workbench loads a mapping at every keystroke
def read_entries(text: str, column: str | None = None) -> Entries:
    """The first column's keys with their values. A key that is repeated gets all its values.

    The values are in the second column, or in `column`: a number, or a name in the first row.
    """
    rows, index = _rows(text, has_header=not (column or "2").isdigit()), 1
    if column is not None and rows:
        index = _index_of(column, rows[0])
        rows = [row for row in rows[0 if column.isdigit() else 1 :] if "".join(row[index:][:1])]
    values: dict[str, list[str]] = {}
    for row in rows:
        values.setdefault(row[0], []).append(row[index])
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}


def _rows(text: str, has_header: bool) -> list[list[str]]:
    """A row that is wider than the header, or than others, may have an unquoted delimiter."""
    delimiter = delimiter_of(text)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    tidied = ((reader.line_num, [*map(tidy_text, row)]) for row in reader)
    rows = {line: cells for line, cells in tidied if any(cells) and cells[0] != "sep="}
    widths = [len(cells) for cells in rows.values()]
    width = max(2, min(widths[:1] if has_header else widths, default=0))
    for line, cells in rows.items():
        if len(cells) < 2 or any(cells[width:]):
            expected = "a key and a value" if width == 2 else f"{width} like another line"
            raise ValueError(
                f"line {line} has {len(cells)} cells, not {expected}. Give all lines the same "
                f'number, and put a value that holds "{delimiter}" in quotation marks.'
            )
    return list(rows.values())


def _index_of(column: str, header: list[str]) -> int:
    by_key = {name.casefold(): index for index, name in enumerate(header)}
    by_key |= {str(index + 1): index for index in range(len(header))}
    if column.casefold() not in by_key:
        cure = suggest(column, header) or f" Its first row has: {', '.join(header)}."
        raise ValueError(f'there is no column "{column}".{cure}')
    return by_key[column.casefold()]
