"""Reading back the files that sinks have written, to compare them with the store."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from html import unescape
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import msgspec
from msgspec import Struct, field

from regesta.formats.limits import RECORD_BYTES
from regesta.model.document import DELETED

READABLE = ("jsonl", "json", "solr-xml", "csv", "tsv")

_XML_ID = re.compile(rb'  <field name="id">(.*)</field>|<id>(.*)</id>')
_XML_FRAME = re.compile(rb"<\?xml.*|</?(update|add|delete)>")


class Entry(NamedTuple):
    """A document or a deletion. Without an id, it stands for something that cannot be read."""

    id: str | None
    body: bytes = b""  # as it was written; empty for a table's row
    deleted: bool = False


class _Line(Struct):
    id: str | int | None = None
    deleted: object = field(default=False, name=DELETED)


def read_entries(path: Path, format: str) -> Iterator[Entry]:
    """Goes by the layout that regesta's own writers give these formats."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with cast(BinaryIO, opener(path, "rb")) as file:
            lines = (line.removesuffix(b"\n") for line in file)
            if format == "jsonl":
                yield from map(_json_entry, lines)
            elif format == "json":
                yield from (_json_entry(it.rstrip(b",")) for it in lines if it not in (b"[", b"]"))
            elif format == "solr-xml":
                yield from _solr_entries(lines)
            elif format in READABLE:
                yield from _rows(file, "," if format == "csv" else "\t")
    except (OSError, EOFError, zlib.error, csv.Error):
        yield Entry(None)


def _json_entry(line: bytes) -> Entry:
    try:
        found = msgspec.json.decode(line, type=_Line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Entry(None, line)
    return Entry(None if found.id is None else str(found.id), line, found.deleted is True)


def _solr_entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    id, depth, line = None, 0, b""
    body: list[bytes] = []
    for line in lines:
        depth += line == b"<doc>"
        if depth < 2 and (named := _XML_ID.fullmatch(line)):
            id = unescape((named[1] or named[2] or b"").decode(errors="replace"))
        if depth or not _XML_FRAME.fullmatch(line):
            body.append(line)
        depth -= bool(depth) and line == b"</doc>"
        if body and not depth:
            yield Entry(id, b"\n".join(body), deleted=len(body) == 1)
            id, body = None, []
    if line != b"</update>":
        yield Entry(None)


def _rows(file: BinaryIO, delimiter: str) -> Iterator[Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_BYTES))
    with TextIOWrapper(file, "utf-8-sig", "replace", newline="") as text:
        for row in csv.DictReader(text, delimiter=delimiter):
            # An apostrophe was put before an id that a spreadsheet would run as a formula.
            yield Entry(re.sub(r"^'(?=[=+\-@])", "", row.get("id") or "") or None)
