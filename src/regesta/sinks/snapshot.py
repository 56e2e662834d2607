"""A file that holds every live document, and is replaced whole."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from xxhash import xxh3_64, xxh3_64_intdigest

from regesta.errors import ConfigError, OutputError
from regesta.model.document import Document, to_json
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, Refusal, Writer, write_recoded
from regesta.sinks.formats import FILE_WRITERS, format_of
from regesta.sinks.reading import READABLE, read_entries
from regesta.sinks.whole_file import has_content


class _Settings(Struct):
    file: str
    format: str | None = None


class _Stamp(Struct):
    format: str = ""
    size: int = -1
    modified_at: int = 0
    digest: str = ""


class SnapshotFile:
    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = True

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _Settings)
        self._path = folder / settings.file
        if self._path.is_dir():
            raise ConfigError(f'"file" must name a file, but {self._path} is a folder.')
        self._format = settings.format or format_of(self._path)
        self._open_writer = FILE_WRITERS[self._format]
        self._writer: Writer | None = None
        self._taken = self._refused = 0
        self._stamp: _Stamp | None = None  # as long as it describes the file
        self.place = str(self._path)

    def schema(self) -> None:
        """It takes any field."""

    def open(self, stamp: str | None) -> Condition:
        """The content is read only if the file's time has changed, as it does in a copy."""
        self._stamp = None
        self.__dict__.pop("_digests", None)
        with suppress(msgspec.DecodeError, OSError):
            then, now = msgspec.json.decode(stamp or "", type=_Stamp), self._path.stat()
            if (then.format, then.size) == (self._format, now.st_size):
                is_untouched = then.modified_at == now.st_mtime_ns
                if is_untouched or then.digest == self._digest():
                    self._stamp = msgspec.structs.replace(then, modified_at=now.st_mtime_ns)
        return Condition.IN_STEP if self._stamp else Condition.UNKNOWN

    def stamp(self) -> str:
        return to_json(self._stamp or _Stamp()).decode()

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        """A deletion needs no line: the document is simply not in the new file."""
        live = [position for position, document in enumerate(documents) if not document.deleted]
        refusals = write_recoded(self._writing(), [documents[position] for position in live])
        self._taken += len(live) - len(refusals)
        self._refused += len(refusals)
        return [Refusal(live[it.index], it.cause, it.detail) for it in refusals]

    def commit(self) -> None:
        self._refuse_to_empty()
        self._writing().commit()
        self.close()
        now = self._path.stat()
        self._stamp = _Stamp(self._format, now.st_size, now.st_mtime_ns, self._digest())

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer, self._taken, self._refused = None, 0, 0
        self.__dict__.pop("_digests", None)

    def ids(self) -> Iterator[str]:
        return (entry.id for entry in read_entries(self._path, self._format) if entry.id)

    def owned_ids(self) -> Iterator[str]:
        return self.ids()

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        """A file in another format than JSON lines is judged as a whole."""
        if self._format != "jsonl":
            return () if self._stamp else documents
        return [it for it in documents if xxh3_64_intdigest(it.body) not in self._digests]

    @cached_property
    def _digests(self) -> set[int]:
        return {xxh3_64_intdigest(entry.body) for entry in read_entries(self._path, self._format)}

    def _refuse_to_empty(self) -> None:
        """The documents in a format that is read back are protected by the hold on leftovers."""
        is_unknown = self._stamp is None and self._format not in READABLE
        if not self._taken and (self._refused or is_unknown) and has_content(self._path):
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

    def _writing(self) -> Writer:
        self._writer = self._writer or self._open_writer(self._path)
        return self._writer
