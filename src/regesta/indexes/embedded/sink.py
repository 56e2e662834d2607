"""The sink that writes the embedded index."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tantivy
from filelock import FileLock, Timeout
from msgspec import Struct

from regesta.errors import OutputError
from regesta.indexes import analysis
from regesta.indexes.embedded import layout
from regesta.indexes.embedded.reader import EmbeddedReader
from regesta.indexes.entry import EntryBuilder, fingerprint
from regesta.model.document import Document, to_json
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, Refusal
from regesta.permissions import PRIVATE_FOLDER

_WRITER_BYTES = 48 * 2**20
_MAX_ID_BYTES = 32_766  # as in Solr; tantivy would drop a much longer term in silence


class _EmbeddedSettings(Struct):
    """The sink's table in the project file."""

    index: str


class EmbeddedIndex:
    """A tantivy index in a folder.

    A changed schema gets a new edition. The old one is kept until the new one is committed.
    """

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        self._folder = folder / read_settings(table, _EmbeddedSettings).index
        self._edition = self._folder / f"edition-{fingerprint(schema)}"
        self._lock = FileLock(self._folder / "writer.lock", thread_local=False)
        self._schema = schema
        self._entry_builder = EntryBuilder(schema)
        self._snapshot: layout.IndexSnapshot | None = None
        self._writer: tantivy.IndexWriter | None = None
        self.place = str(self._folder)

    def schema(self) -> None:
        """Return None: the index takes any field, and searches those that have a role."""

    def open(self, stamp: str | None) -> Condition:
        self._snapshot = layout.open_snapshot(self._edition)
        if self._snapshot is None or stamp is None:
            return Condition.UNKNOWN
        return Condition.IN_STEP if self._snapshot.mark == stamp else Condition.CHANGED

    def stamp(self) -> str:
        return self._snapshot.mark if self._snapshot else ""

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        refusals, latest = [], {}
        for position, document in enumerate(documents):
            if document.id and len(document.id.encode()) <= _MAX_ID_BYTES:
                latest[document.id] = document
            elif not document.deleted:
                cause = f"the id is missing, or longer than {_MAX_ID_BYTES:,} bytes"
                refusals.append(Refusal(position, cause, (document.id or "")[:80]))
        with self._explain_errors():
            writer = self._open_writer()
            # One deletion for the batch, since each costs over a kilobyte until the commit.
            earlier = tantivy.Query.term_set_query(layout.FIELDS, "id", list(latest))
            writer.delete_documents_by_query(earlier)
            for document in latest.values():
                if not document.deleted:
                    writer.add_json(layout.to_tantivy(document, self._entry_builder))
        return refusals

    def commit(self) -> None:
        with self._explain_errors():
            writer = self._open_writer()
            writer.delete_documents_by_query(layout.COMMIT_MARK)
            writer.add_json(to_json({"is_mark": True, "mark": os.urandom(16).hex()}).decode())
            writer.commit()
            self._writer = None
            writer.wait_merging_threads()
        layout.fix_permissions(self._edition)
        self._snapshot = layout.open_snapshot(self._edition)
        for edition in self._folder.glob(layout.EDITION_PATTERN):
            if edition != self._edition:
                shutil.rmtree(edition, ignore_errors=True)
        self._lock.release(force=True)

    def close(self) -> None:
        if self._writer:
            with suppress(ValueError):
                self._writer.rollback()
                self._writer.garbage_collect_files()
                self._writer.wait_merging_threads()
            layout.fix_permissions(self._edition)
        self._writer = self._snapshot = None
        self._lock.release(force=True)

    def ids(self) -> Iterator[str]:
        if self._snapshot:
            searcher, live = self._snapshot.searcher, tantivy.Query.all_query()
            for hash_prefix in layout.HASH_PREFIXES:
                for content_term, _ in searcher.terms_with_prefix(
                    "receipt", hash_prefix, filter_query=live
                ):
                    yield layout.id_in(content_term)

    def owned_ids(self) -> Iterator[str]:
        return self.ids()

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        return [document for document in documents if not self._holds(document)]

    def reader(self) -> EmbeddedReader:
        return EmbeddedReader(self._edition, self._schema)

    def _holds(self, document: Document) -> bool:
        same = tantivy.Query.term_query(
            layout.FIELDS, "receipt", layout.content_term(document), "basic"
        )
        return bool(self._snapshot and self._snapshot.searcher.search(same, 1).hits)

    def _open_writer(self) -> tantivy.IndexWriter:
        if self._writer is None:
            self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            if self._snapshot is None and layout.open_snapshot(self._edition) is None:
                shutil.rmtree(self._edition, ignore_errors=True)
            self._edition.mkdir(exist_ok=True)
            index = tantivy.Index(layout.FIELDS, str(self._edition))
            index.config_reader("manual")
            index.register_tokenizer(analysis.ANALYZER, analysis.analyzer())
            self._writer = index.writer(_WRITER_BYTES, num_threads=1)
        return self._writer

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise OutputError(f"another process is writing the index in {self.place}.") from None
        except (OSError, ValueError) as error:  # tantivy raises ValueError, and hides the cause
            raise OutputError(
                f"cannot write the index in {self.place}. Check that the disk has room and that "
                f"you may write there. ({error})"
            ) from error
