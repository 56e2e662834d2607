"""JSON lines, and one JSON array."""

from collections.abc import Sequence

from regesta.model.document import Document, to_json
from regesta.sinks.file_writer import FileWriter


class JsonLinesWriter(FileWriter):
    encode = staticmethod(to_json)


class JsonArrayWriter(FileWriter):
    encode = staticmethod(to_json)
    head = b"["
    tail = b"\n]\n"

    def _join(self, documents: Sequence[Document]) -> bytes:
        before = b",\n" if self._is_started else b"\n"
        return before + b",\n".join([document.body for document in documents])
