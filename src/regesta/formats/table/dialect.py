"""Detects how a delimited file is written: its delimiter, padding and quoting."""

import csv
import re
from collections.abc import Sequence

from regesta.errors import ConfigError
from regesta.formats.table.header import Cells, filled, find_header
from regesta.formats.table.tokenizer import CellSplitter

DELIMITERS = "\t;|,"  # at a tie, the one that is rarest in prose wins
NO_DELIMITER = "\x1f"  # stands in for the delimiter of a table with one column

_KEY_VALUE_DELIMITERS = "\t;,"  # without a header, a pipe is too likely to be part of a value
_BY_NAME = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_LINE_END = re.compile(r"[\r\n]+")
_DECLARATION = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)


def sniff_delimiter(lines: Sequence[str], *, has_header: bool = True) -> str | None:
    """Guess the delimiter of `lines`. Return None for a single column.

    It is the one under which most rows fit the header. In a table of keys and values, which needs
    no header, it is the one that most lines contain.
    """
    text = "".join(lines)
    marks, score = (DELIMITERS, _fit) if has_header else (_KEY_VALUE_DELIMITERS, _lines_with)
    scores = {mark: score(lines, mark) for mark in marks if mark in text}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best][0] else None


def named_delimiter(name: str) -> str:
    """Return the character for a value of --delimiter, such as ";" or "tab"."""
    delimiter = _BY_NAME.get(name.lower(), name)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ConfigError(f'--delimiter takes one character or the word "tab", not "{name}"')
    return delimiter


def declared_delimiter(line: str) -> str | None:
    """Return the delimiter that Excel's first line `sep=;` names."""
    declared = _DECLARATION.fullmatch(line)
    return declared[1] if declared and declared[1] != '"' else None


def sampled_rows(lines: Sequence[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Split a sample roughly. Return its rows, and the index of each one's first line.

    The indexes end with that of the line after the last row.
    """
    rows: list[list[str]] = []
    starts = [0]
    while (start := starts[-1]) < len(lines):
        reader = csv.reader(lines[start:], delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            rows.append(next(reader))
            starts.append(start + reader.line_num)
        except csv.Error:
            row = CellSplitter(delimiter, padded=True).split_row(lines[start], str, 0)
            rows.append(row.cells or lines[start].rstrip("\r\n").split(delimiter))
            starts.append(start + 1)
    return rows, starts


def is_padded(header_line: str, delimiter: str) -> bool:
    """Whether a space follows every delimiter, and so belongs to it."""
    line = header_line.rstrip().rstrip(delimiter)
    return 0 < line.count(delimiter + " ") == line.count(delimiter)


def uses_quoting(text: str, delimiter: str, width: int) -> bool:
    """Whether quotation marks enclose cells, or are just text.

    Tabs and pipes seldom occur in text, so many programs write such files with no quoting at all.
    """
    if delimiter not in "\t|":
        return True
    mark = re.escape(delimiter)
    cell = re.compile(
        rf'(?<![^{mark}\r\n])(?: *+"((?:[^"]++|"")*+)"(?![^{mark}\r\n])|[^"{mark}\r\n]*+")'
    )
    second_mark = re.compile(rf'[^{mark}\r\n]*"')
    votes = 0
    for found in cell.finditer(text):
        inside = found[1]
        if inside is None:
            unclosed = found[0] == '"' and not second_mark.match(text, found.end())
            votes -= 1 if unclosed else 2
        elif _spans_whole_rows(text, found, delimiter, width):
            votes -= 1  # an unpaired mark has met another, rows later
        else:
            votes += 4 if re.search(rf'["{mark}\r\n]', inside) else 1
    return votes >= 0


def _lines_with(lines: Sequence[str], delimiter: str) -> tuple[int, ...]:
    return (sum(delimiter in line for line in lines if line.strip()),)


def _fit(lines: Sequence[str], delimiter: str) -> tuple[int, ...]:
    """Score a delimiter: the lines that fit the header, the rows that do so exactly, its width."""
    rows, starts = sampled_rows(lines, delimiter)
    index = find_header(rows)
    if index is None or len(rows[index]) < 2:
        return 0, 0, 0
    width = len(rows[index])
    body = [row for row in rows[index:] if filled(row)]
    exact = sum(len(row) == width for row in body)
    if _is_list_item(lines[starts[index]], rows, index, delimiter, exact / len(body)):
        return 0, 0, 0
    fitting = sum(
        starts[at + 1] - starts[at]
        for at, row in enumerate(rows)
        if at >= index and len(row) > 1 and not filled(row[width:])
    )
    return fitting, exact, width


def _is_list_item(
    line: str, rows: Sequence[Cells], index: int, delimiter: str, regularity: float
) -> bool:
    """Whether the seeming header is just a value in a single column, as "Blake, William" is."""
    above = [row for row in rows[:index] if filled(row)]
    if not above or len(above[0]) > 1 or above[0][0].startswith(("#", "```")):
        return False
    set_apart = not filled(rows[index - 1]) or len(rows[index]) > 3
    if delimiter + " " in line:
        return not set_apart or regularity < 0.9
    return regularity <= 0.5


def _spans_whole_rows(text: str, cell: re.Match[str], delimiter: str, width: int) -> bool:
    if not _LINE_END.search(cell[0]) or (delimiter, width) == ("|", 2):  # too likely by chance
        return False
    start = max(text.rfind(end, 0, cell.start()) for end in "\r\n") + 1
    end = _LINE_END.search(text, cell.end())
    lines = _LINE_END.split(text[start : end.start() if end else None])
    return all(line.count(delimiter) == width - 1 for line in lines)
