"""One record's story. It reads only the store, and may be called during a run."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct

from regesta.errors import BadRecord
from regesta.inspect.lineage import (
    FieldLineage,
    LineageInput,
    field_lineages,
    skip_conditions,
    trace,
)
from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import Mapping
from regesta.mapping.values import tidy_text
from regesta.model.document import DELETED
from regesta.model.record import Record
from regesta.pipeline.status import stored_sources
from regesta.project.project import Project
from regesta.store import record_history as known
from regesta.store.enrichments import links_of
from regesta.store.packing import mapping_fingerprint
from regesta.store.records import place_of, record_of
from regesta.store.runs import as_datetime
from regesta.store.sinks import find_sinks
from regesta.store.sources import all_sources
from regesta.store.transaction import Row, Transaction, storable
from regesta.store.winners import delivery_order

RecordState = Literal[
    "published",  # a live document came from it
    "superseded",  # another record has its key or its document's id
    "skipped",
    "deleted",  # its source marks it so
    "rejected",
    "swept",  # its source no longer lists it, or has left the project
    "waiting",  # for a hold to be released, or for the next run
]


class RunReference(Struct):
    run: int
    started: datetime | None


class RecordHistory(Struct, kw_only=True):
    source: str
    key: str | None
    fate: RecordState
    reason: str  # the skip's name, the cause of rejection, or the record that won
    place: str
    arrived: RunReference  # when these bytes first came
    delivered: RunReference  # and when last
    missing: RunReference | None  # since when its source has not listed it
    documents: list[str]  # their ids
    mapping_changed: bool = False  # since the last run; all below is by the mapping as it is now
    outcome: str = ""  # what a changed mapping makes of it: "mapped", "skipped: NAME" and so on
    repairs: list[str] = []
    misses: list[tuple[str, str]] = []  # a table, and a value that it lacks
    conditions: list[LineageInput] = []  # of the skip
    values: list[list[FieldLineage]] = []  # for each document


class StateInSink(Struct):
    name: str
    state: Literal["has it", "does not have it", "is behind", "refused it"]
    reason: str = ""


class StateInEnricher(Struct):
    enricher: str
    model: str
    state: Literal["done", "pending", "at fault"]
    reason: str = ""


class DocumentHistory(Struct):
    id: str
    source: str
    removal: str | None  # "deleted", "skipped", "replaced", "swept" or "undone"; None if live
    created: datetime | None
    changed: RunReference
    is_held: bool  # a change to it waits to be accepted
    clash: list[str]  # the places of different records that claim the id, the winner's first
    sinks: list[StateInSink]
    enrichments: list[StateInEnricher]


class History(Struct):
    id: str
    documents: list[DocumentHistory]
    records: list[RecordHistory]  # the published first
    has_more_records: bool = False
    is_by_content: bool = False  # nothing has this id, but these rejects hold its text

    def as_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = msgspec.to_builtins(self, enc_hook=str)
        return found


MOST_RECORDS = 10


def why(project: Project, id: str) -> History:
    """The story of a document's id, or of a source's own. It is empty if nothing has that id."""
    with project.open_store() as store, store.reading() as transaction:
        return _HistoryReader(project, transaction).tell(storable(id))


class _HistoryReader:
    def __init__(self, project: Project, transaction: Transaction) -> None:
        self._project, self._transaction = project, transaction
        stored = stored_sources(project, transaction)
        self._listed = {
            stored[each.name].id: each for each in project.sources if each.name in stored
        }
        self._names = {row.id: row.name for row in all_sources(transaction)}
        self._names |= {number: each.name for number, each in self._listed.items()}
        self._document = cache(lambda name: known.document_named(transaction, name))
        self._versions = cache(lambda record: known.versions_of(transaction, record))
        self._mapping = cache(lambda source: load_mapping(self._listed[source].mapping))

    def tell(self, name: str) -> History:
        rows = known.records_named(self._transaction, name)
        if not (rows or self._document(name)) and (tidy := tidy_text(name)) != name:
            return self.tell(tidy)
        is_by_content = not (rows or self._document(name))
        if is_by_content and name:
            found = (
                r for s in self._listed for r in known.rejects_with(self._transaction, s, name)
            )
            rows = list(islice(found, MOST_RECORDS + 1))
        rows = self._with_winners(name, self._with_namesakes(name, rows))
        fates = {row.id: self._fate(row, rows) for row in rows}
        rows.sort(key=lambda row: (fates[row.id][0] != "published", row.gone or 0, -row.id))
        records = [self._record(row, *fates[row.id]) for row in rows[:MOST_RECORDS]]
        ids = dict.fromkeys([name, *(each for record in records for each in record.documents)])
        documents = [self._published(row) for row in map(self._document, ids) if row]
        return History(name, documents, records, len(rows) > MOST_RECORDS, is_by_content)

    def _with_namesakes(self, name: str, rows: list[Row]) -> list[Row]:
        """Add the other deliveries of these records, such as a deletion or a rejected update."""
        keys = list(
            dict.fromkeys((row.source, row.key) for row in rows if row.key not in (None, "", name))
        )
        found = {row.id: row for row in rows}
        for source, key in keys[:MOST_RECORDS]:
            alike = known.records_named(self._transaction, key)
            found |= {row.id: row for row in alike if (row.source, row.key) == (source, key)}
        return list(found.values())

    def _with_winners(self, name: str, rows: list[Row]) -> list[Row]:
        """Add the records that are published under these ids."""
        ids = {name, *(each.document for row in rows for each in self._current(row))}
        winners = {found.record for found in map(self._document, ids) if found and found.record}
        others = sorted(winners - {row.id for row in rows})
        return rows + known.records_numbered(self._transaction, others)

    def _current(self, row: Row) -> list[Row]:
        return [each for each in self._versions(row.id) if each.retired is None]

    def _fate(self, row: Row, rows: Sequence[Row]) -> tuple[RecordState, str]:
        if row.cause is not None and row.gone is None:
            return "rejected", f"{row.cause}: {row.detail}" if row.detail else row.cause
        own = {each.document: each for each in self._current(row) if each.hash}
        live = [found for found in map(self._document, own) if found and found.version]
        if any(each.version == own[each.id].id for each in live):
            return "published", ""
        if later := self._successor(row, rows):
            return "superseded", f"by a later record with the same key: {place_of(later)}"
        if row.gone is not None or row.source not in self._listed:
            is_listed = row.source in self._listed
            return "swept", "its source no longer lists it" if is_listed else "its source has left"
        if row.fate in ("skipped", "deleted"):
            return row.fate, row.rule or ""
        return self._loss(row, rows, own, live)

    def _successor(self, row: Row, rows: Sequence[Row]) -> Row | None:
        """The record of its source that counts for its key, if that is another."""
        rivals = [
            each
            for each in rows
            if (each.source, each.key) == (row.source, row.key) and each.fate and each.gone is None
        ]
        if row.gone is not None and any(each.arrived < row.arrived for each in rivals):
            return None  # it left, and an earlier one came back
        latest = max(rivals, key=delivery_order, default=row)
        return latest if latest.id != row.id else None

    def _loss(
        self, row: Row, rows: Sequence[Row], own: dict[str, Row], live: Sequence[Row]
    ) -> tuple[RecordState, str]:
        """Of a good record that is not published."""
        if any(known.pending_change(self._transaction, each) for each in own):
            return "waiting", ""
        for document in live:
            winner = next(each for each in rows if each.id == document.record)
            if winner.source != row.source:
                name = self._names[winner.source]
                return "superseded", f"by the source {name}, listed earlier: {place_of(winner)}"
            return "superseded", f"by a later record with the same id: {place_of(winner)}"
        return "superseded", "by a later deletion of its id"

    def _record(self, row: Row, fate: RecordState, reason: str) -> RecordHistory:
        ids = [each.document for each in self._current(row)]
        earlier = (each.document for each in self._versions(row.id))
        story = RecordHistory(
            source=self._names[row.source],
            key=row.key or None,
            fate=fate,
            reason=reason,
            place=str(place_of(row)),
            arrived=self._moment(row.arrived),
            delivered=self._moment(row.delivered),
            missing=self._moment(row.missing) if row.missing else None,
            documents=list(dict.fromkeys([*ids, *earlier])),
        )
        if row.source in self._listed and (record := record_of(self._transaction, row)):
            mapping = self._mapping(row.source)
            story.mapping_changed = row.gone is None and row.mapping != mapping_fingerprint(
                mapping.fingerprint
            )
            _add_lineage(story, mapping, record)
        return story

    def _published(self, row: Row) -> DocumentHistory:
        waiting = known.pending_change(self._transaction, row.id)
        stored = find_sinks(self._transaction, self._project.sink_places)
        return DocumentHistory(
            row.id,
            self._names.get(row.source, ""),
            row.removal,
            as_datetime(row.created),
            self._moment(row.run),
            bool(waiting and waiting.held),
            known.id_conflict_places(self._transaction, row.id),
            [self._in_sink(each.name, stored.get(each.name), row) for each in self._project.sinks],
            [_enrichment(each) for each in links_of(self._transaction, row.id)],
        )

    def _in_sink(self, name: str, sink: Row | None, document: Row) -> StateInSink:
        """By the store's own account of what the sink has taken."""
        is_live = document.version is not None
        if sink is None:
            return StateInSink(name, "does not have it", "no run has written to it yet")
        if sink.cursor < document.change and (is_live or document.change > sink.since):
            return StateInSink(name, "is behind", sink.problem or "")
        if refusal := known.refusal_of(self._transaction, sink.id, document.id):
            return StateInSink(
                name, "refused it", ": ".join(filter(None, (refusal.cause, refusal.detail)))
            )
        return StateInSink(name, "has it" if is_live else "does not have it")

    def _moment(self, run: int) -> RunReference:
        return RunReference(run, as_datetime(known.start_of(self._transaction, run)))


def _enrichment(link: Row) -> StateInEnricher:
    if link.cause is not None:
        return StateInEnricher(link.enricher, link.model, "at fault", link.cause)
    return StateInEnricher(link.enricher, link.model, "pending" if link.fields is None else "done")


def _add_lineage(story: RecordHistory, mapping: Mapping, record: Record) -> None:
    traced = trace(mapping, record)
    remarks = mapping.take_remarks()
    story.repairs, story.misses = list(remarks.repairs), list(remarks.misses)
    result, outcome = traced.result, "mapped"
    if isinstance(result, BadRecord):
        outcome = f"rejected: {result}"
    elif result.skipped:
        outcome, story.conditions = f"skipped: {result.skipped}", skip_conditions(traced.rules)
    elif result.deleted:
        outcome = "deleted"
    else:
        live = (each for each in result.documents if DELETED not in each)
        story.values = [field_lineages(each, traced.rules) for each in live]
    story.outcome = outcome if story.mapping_changed else ""
