"""The formats `csv` and `tsv`, which are read alike: the separator is told from the content."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from regesta.errors import InputError
from regesta.formats.format import Format, ReadOptions
from regesta.formats.table import dialect
from regesta.formats.table.body import Body
from regesta.formats.table.header import SAMPLE_ROWS, filled, find_header
from regesta.formats.table.lines import Lines
from regesta.formats.table.rows import as_asked, open_table, parse
from regesta.formats.text import BOM, ENCODING_CURE, as_text, to_text
from regesta.model.record import Piece

_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_PROSE = re.compile(r"\w{3}[.!?]$|^\s*[<{]|[{}]|.{100}")


def looks_like(head: bytes) -> bool:
    """True of text in which a row of names stands above rows of the same width."""
    text = to_text(head)
    lines = io.StringIO(text, newline="").readlines()[:50]
    if not lines or _is_binary(text):
        return False
    if dialect.declared_separator(lines[0]):
        return True
    if len(lines) > 2 and lines[-1][-1] not in "\r\n":
        lines.pop()  # the head may end inside it
    separator = dialect.find_separator(lines)
    if separator is None:
        return False
    rows, starts = dialect.sampled_rows(lines, separator)
    index = find_header(rows) or 0
    header, body = rows[index], [row for row in rows[index + 1 :] if filled(row)]
    if not body or filled(header) < 2 or any(map(_PROSE.search, header)):
        return False
    width = len(header)
    regularity = sum(len(row) >= width and not filled(row[width:]) for row in body) / len(body)
    if separator + " " in lines[starts[index]]:  # as in prose
        return regularity > 0.9 and all(len(name.split()) <= 3 for name in header)
    return regularity >= 0.5


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    if options.exact:
        from regesta.formats.table import exact

        yield from exact.split(stream, origin, options, options.exact)
        return
    with as_text(stream, origin, options.encoding) as text:
        lines = Lines(text)
        first = lines.take().lstrip(BOM)
        declared = dialect.declared_separator(first)
        if first and not declared:
            lines.put_back([first])
        start = 2 if declared else 1
        while start < (options.header_row or 0) and lines.take():
            start += 1
        sample = lines.sample(SAMPLE_ROWS)
        if _is_binary("".join(sample)):
            raise InputError(f"{origin}: this is no text in a table; if it is, {ENCODING_CURE}")
        if options.delimiter:
            declared = dialect.named_separator(options.delimiter)
        separator = declared or dialect.find_separator(sample) or dialect.NO_SEPARATOR
        rows, starts = dialect.sampled_rows(sample, separator)
        table = open_table("csv", origin, rows, [start + at for at in starts], options.header_row)
        if table is None:
            return
        passed = [lines.take() for _ in range(table.first_line - start)]
        padded = bool(passed) and dialect.is_padded(passed[-1], separator)
        yield from as_asked(table, Body(table, lines, separator, padded).pieces(), options)


def _is_binary(text: str) -> bool:
    head = text[:4096]
    return len(_CONTROL.findall(head)) > max(2, len(head) // 20)


CSV = TSV = Format("data", split, parse)
