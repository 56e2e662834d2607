"""The sink that writes a Solr core."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from regesta.indexes.entry import EntryBuilder, fingerprint
from regesta.indexes.server import OWNS_EVERYTHING, ServerSettings
from regesta.indexes.solr import search_fields
from regesta.indexes.solr.documents import is_same, with_descendants
from regesta.indexes.solr.reader import SolrReader
from regesta.indexes.solr.schema import SchemaAdditions, missing_from
from regesta.indexes.solr.syntax import SolrParams
from regesta.indexes.solr.writer import SolrWriter
from regesta.model.document import Document, Fields, from_json, to_json
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, PendingWrite, Refusal, prepare_recoded
from regesta.model.visibility import YES

_DOCUMENTS_PER_PAGE = 250
_INTEGER = re.compile(r"-?[0-9]+")
_CONCURRENT_REQUESTS = 2  # Solr indexes each request on one CPU core


class _SolrSettings(ServerSettings):
    """The sink's table in the project file."""

    solr: str


class _SolrStamp(Struct):
    """The state of a core, as Solr reports it. Nothing is stored in the core for this."""

    place: str
    owns: str | None
    count: int
    version: int | None  # None where the core does not tell, or is not to be trusted
    committed_at: int
    layout: str | None  # of the search fields, if the core has them


class SolrSink:
    """A Solr core that follows the store, and may be shared with other writers."""

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _SolrSettings)
        ca_file = settings.ca_path(folder)
        self._writer = SolrWriter(
            settings.solr, user=settings.user, password=settings.password, ca_file=ca_file
        )
        self._core = self._writer.core
        self._owns = settings.owns
        self.is_shared = settings.owns != OWNS_EVERYTHING
        self._project_schema = schema
        self._entry_builder = EntryBuilder(schema)
        self._layout = fingerprint(schema)
        self._known: _SolrStamp | None = None  # the core as we found it, or as we last left it
        self._deletions = 0
        self.place = self._core.address

    def schema(self) -> Schema:
        return self._core.schema

    def open(self, stamp: str | None) -> Condition:
        now = self._known = self._read_stamp()
        try:
            then = msgspec.json.decode(stamp or "", type=_SolrStamp)
        except msgspec.DecodeError:
            return Condition.UNKNOWN
        if now == then and now.version is not None:
            return Condition.IN_STEP
        is_older = now.committed_at < then.committed_at
        if (now.place, now.layout) != (then.place, then.layout) or is_older or not now.count:
            return Condition.UNKNOWN
        return Condition.CHANGED

    def stamp(self) -> str:
        return to_json(self._known or self._read_stamp()).decode()

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        return self.prepare_write(documents)()

    def concurrency(self) -> int:
        """Return how many writes may run at once. A schemaless core needs them in order."""
        return 1 if self._core.schema.open else _CONCURRENT_REQUESTS

    def prepare_write(self, documents: Sequence[Document]) -> PendingWrite:
        self._deletions += sum(document.deleted for document in documents)
        if search_fields.are_in(self._core.schema):
            whole = [
                search_fields.added_to(it, self._entry_builder, self._layout) for it in documents
            ]
            return prepare_recoded(self._writer, self._adapted(whole))
        return self._as_mapped(self._adapted(documents))

    def commit(self) -> None:
        """Commit. If the core lost more than we deleted, the stamp makes the next run compare."""
        self._writer.commit()
        now = self._read_stamp()
        if self._known and now.count < self._known.count - self._deletions:
            now.version = None
        self._known, self._deletions = now, 0

    def close(self) -> None:
        self._writer.close()
        self._deletions = 0

    def ids(self) -> Iterator[str]:
        return self._core.matching("*:*")

    def owned_ids(self) -> Iterator[str]:
        return self._core.matching(self._owns) if self._owns else iter(())

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        return [it for it, is_held in self._compared(documents, set()) if not is_held]

    def unchanged_ids(self, documents: Sequence[Document]) -> set[str]:
        compared = self._compared(documents, self._project_schema.enriched_names())
        return {it.id or "" for it, is_held in compared if is_held}

    def ids_outside_owns(self, ids: Sequence[str]) -> set[str]:
        if not ids or (self._known and not self._known.count):
            return set()
        held = set(self._stored(ids, self._core.schema.key))
        if held and self._owns:
            return held - set(self._stored(held, self._core.schema.key, self._owns))
        return held

    def reader(self) -> SolrReader:
        return SolrReader(self._core.for_searching(), self._project_schema, self._owns)

    def additions(self, seen: Iterable[Field]) -> SchemaAdditions:
        """Return what the core lacks for the project's schema and for the fields `seen`."""
        return missing_from(self._core, self._project_schema, seen)

    def add(self, additions: SchemaAdditions) -> bool:
        """Add to the core's schema. Return False if it is not managed."""
        return self._core.add_to_schema(additions.commands())

    def _as_mapped(self, documents: Sequence[Document]) -> PendingWrite:
        """Prepare a write to a core without search fields. A subclass may adjust the documents."""
        return prepare_recoded(self._writer, documents)

    def _adapted(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Drop the enrichments that the core would refuse, and respell flags it would misread."""
        core = self._core.schema
        enriched = self._project_schema.enriched_names()
        unknown = {name for name in enriched if not (core.open or core.field(name))}
        types = {it.name: core.field(it.name) for it in self._project_schema.with_role("visible")}
        flags = {name: it for name, it in types.items() if not it or it.type in ("boolean", "text")}
        return [_adapt(it, unknown, flags) for it in documents] if unknown or flags else documents

    def _read_stamp(self) -> _SolrStamp:
        layout = self._layout if search_fields.are_in(self._core.schema) else None
        now = self._core.state()
        return _SolrStamp(self.place, self._owns, now.count, now.version, now.committed_at, layout)

    def _compared(
        self, documents: Sequence[Document], ignored: set[str]
    ) -> Iterator[tuple[Document, bool]]:
        """Yield each document with whether the core holds it as it is."""
        schema, encoder = self._core.schema, self._writer.encode
        for start in range(0, len(documents), _DOCUMENTS_PER_PAGE):
            page = documents[start : start + _DOCUMENTS_PER_PAGE]
            sent = (encoder.prepare(from_json(it.body)) for it in self._adapted(page))
            families = [
                {schema.id_of(it) or "": it for it in with_descendants(root)} for root in sent
            ]
            stored = self._stored([id for members in families for id in members])
            for document, members in zip(page, families, strict=True):
                is_held = members.keys() <= stored.keys() and all(
                    is_same(it, stored[id], schema, ignored) for id, it in members.items()
                )
                yield document, is_held

    def _stored(
        self, ids: Collection[str], fields: str = "*", within: str = "*:*"
    ) -> dict[str, Fields]:
        key, request = self._core.schema.key, SolrParams()
        if (declared := self._core.schema.field(key)) and declared.type == "integer":
            ids = [it for it in ids if _INTEGER.fullmatch(it)]  # Solr refuses to look for others
        among = request.among(key, ids)
        found = self._core.select(
            request.params | {"q": among, "fq": within, "fl": fields, "rows": len(ids)}
        )
        return {str(it[key]): it for it in found["response"]["docs"]}


def _adapt(document: Document, unknown: set[str], flags: Mapping[str, Field | None]) -> Document:
    fields = {name: it for name, it in from_json(document.body).items() if name not in unknown}
    for name in flags.keys() & fields.keys():
        fields[name] = _unambiguous(fields[name], flags[name])
    return msgspec.structs.replace(document, body=to_json(fields))


def _unambiguous(flag: Any, field: Field | None) -> Any:
    """Respell a visibility flag so that Solr reads it as we do.

    A boolean field reads "yes" as false and "tbd" as true. A text field reads "-1" as "1".
    """
    if isinstance(flag, list):
        return [_unambiguous(it, field) for it in flag]
    text, type = str(flag).lower(), field and field.type
    if text in YES:
        return True if type == "boolean" else flag
    has_yes = any(word in YES for word in re.findall(r"[^\W_]+", text))
    return False if has_yes or (type != "text" and text.startswith(("t", "1"))) else flag
