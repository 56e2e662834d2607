"""What the writers of files have in common."""

from collections.abc import Sequence
from pathlib import Path

from regesta.model.document import Document
from regesta.model.schema import Schema
from regesta.model.sink import Refusal
from regesta.sinks.whole_file import WholeFile


class FileWriter:
    """Writes encoded documents one after another, between a `head` and a `tail`."""

    needs_ids = False
    head = b""
    tail = b""

    def __init__(self, path: Path | None) -> None:
        self._file = WholeFile(path)
        self._is_started = False

    def schema(self) -> Schema | None:
        return None

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        if documents:
            self._put(self._join(documents))
        return ()

    def commit(self) -> None:
        self._put(self.tail)
        self._file.commit()

    def close(self) -> None:
        self._file.close()

    def _join(self, documents: Sequence[Document]) -> bytes:
        return b"\n".join([*[document.body for document in documents], b""])

    def _put(self, data: bytes) -> None:
        self._file.write(data if self._is_started else self.head + data)
        self._is_started = True
