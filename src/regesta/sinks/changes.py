"""A folder that gets one numbered file for each run that changed something."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from regesta.model.document import DELETED, Document, to_json
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, write_recoded
from regesta.model.writer import Refusal, Writer
from regesta.sinks.formats import open_file_writer

_NUMBERED = re.compile(r"(\d{8})\.(?:jsonl|xml)")


class _Settings(Struct):
    changes: str
    format: Literal["jsonl", "solr-xml"] = "jsonl"


class ChangeFiles:
    """Their reader may take the files away, so what it holds is not known, and not compared."""

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _Settings)
        self._folder = folder / settings.changes
        self._extension = "jsonl" if settings.format == "jsonl" else "xml"
        self._last = 0
        self._writer: Writer | None = None
        self.place = str(self._folder)

    def schema(self) -> None:
        """It takes any field."""

    def open(self, stamp: str | None) -> Condition:
        """After a file that the store does not know of, the next one holds every document."""
        remembered = int(stamp) if stamp and stamp.isdecimal() else None
        names = (_NUMBERED.fullmatch(path.name) for path in self._folder.glob("*"))
        self._last = max([remembered or 0, *(int(name[1]) for name in names if name)])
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
        self._writer = None

    def ids(self) -> Iterator[str]:
        return iter(())

    def owned_ids(self) -> Iterator[str]:
        return iter(())

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        return ()


def _with_body(document: Document) -> Document:
    if document.deleted:
        return Document(document.id, to_json({"id": document.id, DELETED: True}), deleted=True)
    return document
