"""A Solr core that follows the store, and may be shared with other writers."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from regesta.errors import ConfigError
from regesta.indexes.solr.comparison import family, is_same
from regesta.indexes.solr.search import SearchField, search_fields, to_lucene
from regesta.indexes.solr.writer import SolrWriter
from regesta.model.document import Document, Fields, from_json, to_json
from regesta.model.query import Hit, Hits, Query
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, write_recoded
from regesta.model.writer import Refusal

_IDS_PER_PAGE = 10_000
_DOCUMENTS_PER_PAGE = 250


class _Settings(Struct):
    solr: str
    owns: str | None = None
    user: str | None = None
    password: str | None = None
    ca_file: str | None = None


class _Stamp(Struct):
    """Nothing is stored in the core. Lucene's own account of its last commit serves as the mark."""

    place: str
    owns: str | None
    count: int
    version: int | None  # None where the core does not tell, or is not to be trusted
    committed_at: int


class SolrSink:
    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _Settings)
        if settings.owns is not None and not settings.owns.strip():
            raise ConfigError('"owns" is empty. Give a query such as "source_id:67", or remove it.')
        ca_file = folder / settings.ca_file if settings.ca_file else None
        self._writer = SolrWriter(
            settings.solr, user=settings.user, password=settings.password, ca_file=ca_file
        )
        self._core = self._writer.core
        self._owns = settings.owns
        self._roles = schema
        self._known: _Stamp | None = None  # the core as we found it, or as we last left it
        self._deletions = 0
        self.place = self._core.address

    def schema(self) -> Schema:
        return self._core.schema

    def open(self, stamp: str | None) -> Condition:
        now = self._known = self._observe()
        try:
            then = msgspec.json.decode(stamp or "", type=_Stamp)
        except msgspec.DecodeError:
            return Condition.UNKNOWN
        if now == then and now.version is not None:
            return Condition.IN_STEP
        is_older = now.committed_at < then.committed_at
        if now.place != then.place or is_older or not now.count:
            return Condition.UNKNOWN
        return Condition.CHANGED

    def stamp(self) -> str:
        return to_json(self._known or self._observe()).decode()

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        self._deletions += sum(document.deleted for document in documents)
        return write_recoded(self._writer, documents)

    def commit(self) -> None:
        """A core that lost more than we deleted was meddled with, so the next run compares."""
        self._writer.commit()
        now = self._observe()
        if self._known and now.count < self._known.count - self._deletions:
            now.version = None
        self._known, self._deletions = now, 0

    def close(self) -> None:
        self._writer.close()
        self._deletions = 0
        self.__dict__.pop("_search_fields", None)

    def ids(self) -> Iterator[str]:
        return self._matching("*:*")

    def owned_ids(self) -> Iterator[str]:
        return self._matching(self._owns) if self._owns else iter(())

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        pages = range(0, len(documents), _DOCUMENTS_PER_PAGE)
        return [it for n in pages for it in self._differing(documents[n : n + _DOCUMENTS_PER_PAGE])]

    def search(self, query: Query) -> Hits:
        key = self._core.schema.key
        found = self._core.select(
            {
                "q": to_lucene(query, self._search_fields),
                "q.op": "OR",
                "fq": self._roots,
                "fl": f"{key},score",
                "sort": f"score desc,{key} asc",
                "start": query.offset,
                "rows": query.limit,
            }
        )["response"]
        return Hits(found["numFound"], [Hit(str(it[key]), it["score"]) for it in found["docs"]])

    def _observe(self) -> _Stamp:
        _ = self._core.schema  # says so if there is no such core
        index = self._core.ask("admin/luke", show="index", numTerms="0").get("index", {})
        count = self._core.select({"q": "*:*", "fq": "*:*", "rows": 0})["response"]["numFound"]
        committed_at = int(index.get("userData", {}).get("commitTimeMSec", 0))
        is_whole = index.get("numDocs") == count  # else it is one shard of several
        version = index.get("version") if is_whole else None
        return _Stamp(self.place, self._owns, count, version, committed_at if is_whole else 0)

    def _matching(self, query: str) -> Iterator[str]:
        key = self._core.schema.key
        params = {"q": query, "fq": self._roots, "fl": key, "sort": f"{key} asc"}
        previous, cursor = None, "*"
        while cursor != previous:
            page = self._core.select(params | {"rows": _IDS_PER_PAGE, "cursorMark": cursor})
            yield from (str(found[key]) for found in page["response"]["docs"])
            previous, cursor = cursor, page["nextCursorMark"]

    def _differing(self, documents: Sequence[Document]) -> Iterator[Document]:
        schema, encoder = self._core.schema, self._writer.encode
        families = [
            {schema.id_of(it) or "": it for it in family(encoder.prepare(from_json(document.body)))}
            for document in documents
        ]
        stored = self._stored([id for members in families for id in members])
        for document, members in zip(documents, families, strict=True):
            if not all(
                id in stored and is_same(it, stored[id], schema) for id, it in members.items()
            ):
                yield document

    def _stored(self, ids: list[str]) -> dict[str, Fields]:
        key, used = self._core.schema.key, set("".join(ids))
        separator = next(mark for mark in map(chr, range(0xE000, 0xF8FF)) if mark not in used)
        found = self._core.select(
            {
                "q": "{!terms f=$terms_field separator=$terms_separator v=$terms_list}",
                "terms_field": key,
                "terms_separator": separator,
                "terms_list": separator.join(ids),
                "fq": "*:*",
                "fl": "*",
                "rows": len(ids),
            }
        )
        return {str(it[key]): it for it in found["response"]["docs"]}

    @property
    def _roots(self) -> str:
        """A filter that leaves out child documents. It needs no more than `_root_` indexed."""
        schema = self._core.schema
        if not any(field.name == "_root_" for field in schema.fields):
            return "*:*"
        return f"(*:* -_root_:*) OR {{!join from=_root_ to={schema.key} v='*:*'}}"

    @cached_property
    def _search_fields(self) -> list[SearchField]:
        core = self._core.schema
        in_use = self._core.ask("admin/luke", numTerms="0", includeIndexFieldFlags="false")
        names = in_use.get("fields") or [field.name for field in core.fields]
        return search_fields(names, self._roles, core)
