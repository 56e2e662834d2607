"""A folder that gets one numbered file for each run that changed something."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from regesta.model.document import DELETED, Document, from_json, to_json
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, Refusal, Writer, write_recoded
from regesta.sinks.formats import format_of, open_file_writer
from regesta.sinks.reading import read_entries
from regesta.sinks.solr_xml_file import to_solr_xml

_NUMBERED = re.compile(r"\d{8}\.(?:jsonl|xml)")


class _Settings(Struct):
    changes: str
    format: Literal["jsonl", "solr-xml"] = "jsonl"


class _Contents(Struct):
    is_whole: bool  # so a document that no file has is missing
    digests: dict[str, int | None] = {}  # of each id's latest entry; None for a deletion

    def add(self, path: Path) -> None:
        for entry in read_entries(path, format_of(path)):
            if entry.id is not None:
                self.digests[entry.id] = None if entry.deleted else xxh3_64_intdigest(entry.body)
            elif path.exists():  # it is damaged, and may have held any document
                self.is_whole = True


class ChangeFiles:
    """It holds what its files add up to. Their reader may remove them, the oldest first."""

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _Settings)
        self._folder = folder / settings.changes
        self._extension = "jsonl" if settings.format == "jsonl" else "xml"
        self._last = 0
        self._contents: _Contents | None = None
        self._writer: Writer | None = None
        self.place = str(self._folder)

    def schema(self) -> None:
        """It takes any field."""

    def open(self, stamp: str | None) -> Condition:
        """After a file that the store does not know of, the next one holds every document."""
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
        digests, unknown = self._read().digests, {it.id for it in self.unknown(documents)}
        return [
            it
            for it in documents
            if it.id not in unknown and digests.get(it.id or "") != self._digest(it)
        ]

    def unknown(self, documents: Sequence[Document]) -> Sequence[Document]:
        contents = self._read()
        return () if contents.is_whole else [d for d in documents if d.id not in contents.digests]

    def _files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*") if _NUMBERED.fullmatch(path.name))

    def _read(self) -> _Contents:
        if self._contents is None:
            files = self._files()
            contents = _Contents(not self._last or any(int(path.stem) == 1 for path in files))
            for path in files:
                contents.add(path)
            self._contents = contents
        return self._contents

    def _digest(self, document: Document) -> int:
        if self._extension == "jsonl":
            return xxh3_64_intdigest(document.body)
        return xxh3_64_intdigest(to_solr_xml(from_json(document.body)))


def _with_body(document: Document) -> Document:
    if document.deleted:
        return Document(document.id, to_json({"id": document.id, DELETED: True}), deleted=True)
    return document
