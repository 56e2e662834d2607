"""The sink that writes an OpenSearch index."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from regesta import net
from regesta.errors import OutputError, UnreachableError
from regesta.indexes.entry import EntryBuilder, fingerprint
from regesta.indexes.opensearch import layout
from regesta.indexes.opensearch.connection import OpenSearchConnection, OpenSearchError, reason_of
from regesta.indexes.opensearch.reader import OpenSearchReader, owned_by
from regesta.indexes.server import OWNS_EVERYTHING, RETRIES, ServerSettings
from regesta.model.document import Document, from_json, to_json
from regesta.model.schema import Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, Refusal

_MAX_ID_BYTES = 512  # a longer id fails the whole request
_MAX_REQUEST_BYTES = 8 * 2**20
_DOCUMENTS_PER_PAGE = 250

_Action = tuple[int, bytes]  # a document's position, and its lines in a bulk request


class _OpenSearchSettings(ServerSettings):
    """The sink's table in the project file."""

    opensearch: str


class _OpenSearchStamp(Struct):
    """The state of an index. Each shard numbers its writes, so their sum shows any new write."""

    owns: str | None
    layout: str
    indexes: list[str]  # their UUIDs; an alias may stand for several
    writes: int


class OpenSearchSink:
    """An OpenSearch index that follows the store, and may be shared with other writers."""

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _OpenSearchSettings)
        url = net.with_login(net.parse_url(settings.opensearch), settings.user, settings.password)
        self._index = OpenSearchConnection(str(url), settings.ca_path(folder))
        self._owns = settings.owns
        self.is_shared = settings.owns != OWNS_EVERYTHING
        self._schema, self._entry_builder, self._layout = (
            schema,
            EntryBuilder(schema),
            fingerprint(schema),
        )
        self._known: _OpenSearchStamp | None = (
            None  # the index as we found it, or as we last left it
        )
        self._mapped: set[str] | None = None  # the facets; None until the index is sure to exist
        self.place = self._index.address

    def schema(self) -> None:
        """Return None: the index takes any field, and searches those that have a role."""

    def open(self, stamp: str | None) -> Condition:
        now = self._known = self._read_stamp()
        try:
            then = msgspec.json.decode(stamp or "", type=_OpenSearchStamp)
        except msgspec.DecodeError:
            return Condition.UNKNOWN
        is_same_index = (now.indexes, now.layout) == (then.indexes, then.layout)
        if not (now.indexes and is_same_index) or now.writes < then.writes:
            return Condition.UNKNOWN
        return Condition.IN_STEP if now == then else Condition.CHANGED

    def stamp(self) -> str:
        return to_json(self._known or self._read_stamp()).decode()

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        refusals, actions, facets = [], [], set()
        for position, document in enumerate(documents):
            target = to_json({"_id": document.id})
            if not document.id or len(document.id.encode()) > _MAX_ID_BYTES:
                cause = f"the id is missing, or longer than {_MAX_ID_BYTES} bytes"
                refusals += (
                    [] if document.deleted else [Refusal(position, cause, (document.id or "")[:80])]
                )
            elif document.deleted:
                actions.append((position, b'{"delete":%s}\n' % target))
            else:
                source = layout.to_source(document, self._entry_builder, self._layout)
                facets.update(source[layout.KEY]["facet"])
                actions.append((position, b'{"index":%s}\n%s\n' % (target, to_json(source))))
        self._ensure_mapping(facets)
        return sorted([*refusals, *self._post(actions)], key=lambda refusal: refusal.index)

    def commit(self) -> None:
        self._ensure_mapping(set())
        self._index.send("POST", "_refresh")
        self._known = self._read_stamp()

    def close(self) -> None:
        self._index.close()
        self._mapped = None

    def ids(self) -> Iterator[str]:
        return self._index.matching({"match_all": {}})

    def owned_ids(self) -> Iterator[str]:
        return self._index.matching(owned_by(self._owns)) if self._owns else iter(())

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        return [it for it, is_held in self._compared(documents, set()) if not is_held]

    def unchanged_ids(self, documents: Sequence[Document]) -> set[str]:
        compared = self._compared(documents, self._schema.enriched_names())
        return {it.id or "" for it, is_held in compared if is_held}

    def ids_outside_owns(self, ids: Sequence[str]) -> set[str]:
        """Return the ids that the index holds and that the `owns` query does not match.

        Unlike a search, `_mget` also sees what another project has not committed yet.
        """
        if not (asked := [*filter(None, ids)]):
            return set()
        reply = self._index.read("_mget", {"ids": asked}, _source="false") or {}
        held = {it["_id"] for it in reply.get("docs", ()) if it.get("found")}
        if held and self._owns:
            adopted = [{"ids": {"values": [*held]}}, owned_by(self._owns)]
            return held - set(self._index.matching({"bool": {"filter": adopted}}))
        return held

    def reader(self) -> OpenSearchReader:
        return OpenSearchReader(self._index.for_searching(), self._schema, self._owns)

    def _read_stamp(self) -> _OpenSearchStamp:
        statistics = self._index.read("_stats/docs", level="shards") or {"indices": {}}
        if "indices" not in statistics:
            raise OutputError(f"{self.place} did not answer as OpenSearch does.")
        indexes = statistics["indices"].values()
        copies = (it for index in indexes for shard in index["shards"].values() for it in shard)
        writes = sum(it["seq_no"]["max_seq_no"] + 1 for it in copies if it["routing"]["primary"])
        return _OpenSearchStamp(
            self._owns, self._layout, sorted(index["uuid"] for index in indexes), writes
        )

    def _ensure_mapping(self, facets: set[str]) -> None:
        """Create the index if it is missing, and declare the facets that it lacks."""
        if self._mapped is None and self._index.read("_settings") is None:
            self._index.send("PUT", "", layout.new_index())
        if self._mapped is None or not facets <= self._mapped:
            self._index.send("PUT", "_mapping", layout.mapping(facets))
            self._mapped = facets | (self._mapped or set())

    def _post(self, actions: Sequence[_Action]) -> Iterator[Refusal]:
        """Send actions and yield the refusals. What is too large for one request is halved."""
        if not actions:
            return
        is_alone = len(actions) == 1
        if is_alone or sum(len(lines) for _, lines in actions) <= _MAX_REQUEST_BYTES:
            try:
                yield from self._bulk(actions)
                return
            except OpenSearchError as fault:
                if fault.status != 413:
                    raise
        if is_alone:
            yield Refusal(
                actions[0][0], "the document is larger than OpenSearch or its proxy allows", ""
            )
        else:
            yield from self._post(actions[: len(actions) // 2])
            yield from self._post(actions[len(actions) // 2 :])

    def _bulk(self, actions: Sequence[_Action]) -> list[Refusal]:
        """Send one bulk request. If the server is too busy for some, all are resent, in order."""
        body = b"".join(lines for _, lines in actions)
        for wait in (0, *RETRIES.busy):
            time.sleep(wait)
            items = self._index.send("POST", "_bulk", body)["items"]
            results = zip(actions, (it for item in items for it in item.values()), strict=True)
            failed = {position: it for (position, _), it in results if "error" in it}
            faults = [it for it in failed.values() if it["status"] != 400]
            if not faults:
                cause = "OpenSearch refused the document"
                return [Refusal(n, cause, reason_of(it["error"])) for n, it in failed.items()]
            if faults[0]["status"] not in (429, 503):
                break
        raise UnreachableError(f"{self.place} takes no updates: {reason_of(faults[0]['error'])}")

    def _compared(
        self, documents: Sequence[Document], ignored: set[str]
    ) -> Iterator[tuple[Document, bool]]:
        """Yield each document with whether the index holds it as it is."""
        masked = dict.fromkeys({layout.KEY, *ignored})
        for start in range(0, len(documents), _DOCUMENTS_PER_PAGE):
            page = documents[start : start + _DOCUMENTS_PER_PAGE]
            reply = self._index.read("_mget", {"ids": [it.id for it in page]}) or {}
            found = (it for it in reply.get("docs", ()) if "_source" in it)
            held = {it["_id"]: it["_source"] | masked for it in found}
            yield from ((it, from_json(it.body) | masked == held.get(it.id)) for it in page)
