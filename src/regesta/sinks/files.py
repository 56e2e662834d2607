"""The sinks `file = PATH` and `changes = FOLDER`.

Both read back what they have written, so that it can be compared with the store.
"""

import csv
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from html import unescape
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, cast

import msgspec
from msgspec import Struct, field
from xxhash import xxh3_64, xxh3_64_intdigest

from regesta.errors import ConfigError, OutputError
from regesta.formats.limits import RECORD_BYTES
from regesta.model.document import DELETED, Document, from_json, to_json
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, Refusal, Writer, write_recoded
from regesta.sinks.atomic_file import has_content
from regesta.sinks.writers import FILE_WRITERS, format_of, open_file_writer, to_solr_xml

_READABLE_FORMATS = ("jsonl", "json", "solr-xml", "csv", "tsv")

_XML_ID = re.compile(rb'  <field name="id">(.*)</field>|<id>(.*)</id>')
_XML_FRAME = re.compile(rb"<\?xml.*|</?(update|add|delete)>")

_NUMBERED = re.compile(r"\d{8}\.(?:jsonl|xml)")


class _SnapshotSettings(Struct):
    file: str
    format: str | None = None


class _SnapshotStamp(Struct):
    format: str = ""
    size: int = -1
    modified_at: int = 0
    digest: str = ""


class SnapshotFile:
    """The sink `file`: one file that holds every live document, and is replaced whole."""

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = True

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _SnapshotSettings)
        self._path = folder / settings.file
        if self._path.is_dir():
            raise ConfigError(f'"file" must name a file, but {self._path} is a folder.')
        self._format = settings.format or format_of(self._path)
        self._writer_type = FILE_WRITERS[self._format]
        self._writer: Writer | None = None
        self._written = self._refused = 0
        self._stamp: _SnapshotStamp | None = None  # as long as it describes the file
        self.place = str(self._path)

    def schema(self) -> None:
        """Return no schema: a file takes any field."""

    def open(self, stamp: str | None) -> Condition:
        """Compare the file with its stamp.

        It is read only if its time has changed, as in a copy.
        """
        self._stamp = None
        self.__dict__.pop("_digests", None)
        with suppress(msgspec.DecodeError, OSError):
            then, now = msgspec.json.decode(stamp or "", type=_SnapshotStamp), self._path.stat()
            if (then.format, then.size) == (self._format, now.st_size):
                is_untouched = then.modified_at == now.st_mtime_ns
                if is_untouched or then.digest == self._digest():
                    self._stamp = msgspec.structs.replace(then, modified_at=now.st_mtime_ns)
        return Condition.IN_STEP if self._stamp else Condition.UNKNOWN

    def stamp(self) -> str:
        return to_json(self._stamp or _SnapshotStamp()).decode()

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        """Write the live documents. A deleted one is simply not in the new file."""
        live = [position for position, document in enumerate(documents) if not document.deleted]
        refusals = write_recoded(self._current_writer(), [documents[position] for position in live])
        self._written += len(live) - len(refusals)
        self._refused += len(refusals)
        return [Refusal(live[it.index], it.cause, it.detail) for it in refusals]

    def commit(self) -> None:
        self._refuse_to_empty()
        self._current_writer().commit()
        self.close()
        now = self._path.stat()
        self._stamp = _SnapshotStamp(self._format, now.st_size, now.st_mtime_ns, self._digest())

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer, self._written, self._refused = None, 0, 0
        self.__dict__.pop("_digests", None)

    def ids(self) -> Iterator[str]:
        return (entry.id for entry in _read_entries(self._path, self._format) if entry.id)

    def owned_ids(self) -> Iterator[str]:
        return self.ids()

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Return the documents that the file lacks.

        Formats other than JSON lines count as a whole.
        """
        if self._format != "jsonl":
            return () if self._stamp else documents
        return [it for it in documents if xxh3_64_intdigest(it.body) not in self._digests]

    @cached_property
    def _digests(self) -> set[int]:
        return {xxh3_64_intdigest(entry.body) for entry in _read_entries(self._path, self._format)}

    def _refuse_to_empty(self) -> None:
        """Refuse to replace a file with an empty one by mistake.

        The documents in a format that can be read back are protected by the hold on orphans.
        """
        is_unknown = self._stamp is None and self._format not in _READABLE_FORMATS
        if not self._written and (self._refused or is_unknown) and has_content(self._path):
            raise OutputError(
                f"{self._path} stays as it is, since no document could be written."
                " If it should be empty, remove it."
            )

    def _digest(self) -> str:
        digest = xxh3_64()
        with self._path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
        return digest.hexdigest()

    def _current_writer(self) -> Writer:
        self._writer = self._writer or self._writer_type(self._path)
        return self._writer


class _ChangeFilesSettings(Struct):
    changes: str
    format: Literal["jsonl", "solr-xml"] = "jsonl"


class _FolderContents(Struct):
    """The documents that a folder's change files add up to."""

    is_whole: bool  # so a document that no file has is missing
    digests: dict[str, int | None] = {}  # of each id's latest entry; None for a deletion

    def add(self, path: Path) -> None:
        for entry in _read_entries(path, format_of(path)):
            if entry.id is not None:
                self.digests[entry.id] = None if entry.deleted else xxh3_64_intdigest(entry.body)
            elif path.exists():  # it is damaged, and may have held any document
                self.is_whole = True


class ChangeFiles:
    """The sink `changes`: a folder with one numbered file for each run that changed something.

    The sink holds what its files add up to. Their reader may remove them, the oldest first.
    """

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _ChangeFilesSettings)
        self._folder = folder / settings.changes
        self._extension = "jsonl" if settings.format == "jsonl" else "xml"
        self._last = 0
        self._contents: _FolderContents | None = None
        self._writer: Writer | None = None
        self.place = str(self._folder)

    def schema(self) -> None:
        """Return no schema: a file takes any field."""

    def open(self, stamp: str | None) -> Condition:
        """Compare the last file's number with the stamp.

        After a file that the store does not know of, the next one holds every document.
        """
        remembered = int(stamp) if stamp and stamp.isdecimal() else None
        self._last = max([remembered or 0, *(int(path.stem) for path in self._files())])
        self._contents = None
        return Condition.IN_STEP if self._last == remembered else Condition.UNKNOWN

    def stamp(self) -> str:
        return str(self._last)

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        if not documents:
            return ()
        path = self._folder / f"{self._last + 1:08}.{self._extension}"
        self._writer = self._writer or open_file_writer(path)
        return write_recoded(self._writer, [_with_body(document) for document in documents])

    def commit(self) -> None:
        if self._writer:
            self._writer.commit()
            self._last += 1
            self.close()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = self._contents = None

    def ids(self) -> Iterator[str]:
        return (id for id, digest in self._read().digests.items() if digest is not None)

    def owned_ids(self) -> Iterator[str]:
        return self.ids()

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        digests, unknown = self._read().digests, {it.id for it in self.not_comparable(documents)}
        return [
            it
            for it in documents
            if it.id not in unknown and digests.get(it.id or "") != self._digest(it)
        ]

    def not_comparable(self, documents: Sequence[Document]) -> Sequence[Document]:
        contents = self._read()
        return () if contents.is_whole else [d for d in documents if d.id not in contents.digests]

    def _files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*") if _NUMBERED.fullmatch(path.name))

    def _read(self) -> _FolderContents:
        if self._contents is None:
            files = self._files()
            contents = _FolderContents(not self._last or any(int(path.stem) == 1 for path in files))
            for path in files:
                contents.add(path)
            self._contents = contents
        return self._contents

    def _digest(self, document: Document) -> int:
        if self._extension == "jsonl":
            return xxh3_64_intdigest(document.body)
        return xxh3_64_intdigest(to_solr_xml(from_json(document.body)))


class _FileEntry(NamedTuple):
    """A document or a deletion. Without an id, it stands for something that cannot be read."""

    id: str | None
    body: bytes = b""  # as it was written; empty for a table's row
    deleted: bool = False


class _JsonLine(Struct):
    id: str | int | None = None
    deleted: object = field(default=False, name=DELETED)


def _read_entries(path: Path, format: str) -> Iterator[_FileEntry]:
    """Read a file back. This relies on the layout that regesta's own writers give each format."""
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
            elif format in _READABLE_FORMATS:
                yield from _csv_entries(file, "," if format == "csv" else "\t")
    except (OSError, EOFError, zlib.error, csv.Error):
        yield _FileEntry(None)


def _json_entry(line: bytes) -> _FileEntry:
    try:
        found = msgspec.json.decode(line, type=_JsonLine)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _FileEntry(None, line)
    return _FileEntry(None if found.id is None else str(found.id), line, found.deleted is True)


def _solr_entries(lines: Iterable[bytes]) -> Iterator[_FileEntry]:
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
            yield _FileEntry(id, b"\n".join(body), deleted=len(body) == 1)
            id, body = None, []
    if line != b"</update>":
        yield _FileEntry(None)


def _csv_entries(file: BinaryIO, delimiter: str) -> Iterator[_FileEntry]:
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_BYTES))
    with TextIOWrapper(file, "utf-8-sig", "replace", newline="") as text:
        for row in csv.DictReader(text, delimiter=delimiter):
            # An apostrophe was put before an id that a spreadsheet would run as a formula.
            yield _FileEntry(re.sub(r"^'(?=[=+\-@])", "", row.get("id") or "") or None)


def _with_body(document: Document) -> Document:
    if document.deleted:
        return Document(document.id, to_json({"id": document.id, DELETED: True}), deleted=True)
    return document
