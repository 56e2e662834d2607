"""`regesta why`: the history of one record, from its source to each sink.

It reads only the store, and may be called during a run.
"""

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
)
from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import Mapping
from regesta.mapping.values import tidy_text
from regesta.model.document import DELETED
from regesta.model.record import Record
from regesta.pipeline.status import stored_sources
from regesta.project.project import Project
from regesta.store import record_history
from regesta.store.enrichments import links_of
from regesta.store.packing import mapping_fingerprint
from regesta.store.records import place_of, record_of
from regesta.store.runs import as_datetime
from regesta.store.sinks import find_sinks
from regesta.store.sources import all_sources
from regesta.store.transaction import Row, Transaction, storable
from regesta.store.winners import delivery_order

_MAX_RECORDS = 10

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
    """A run's number and the time when it started."""

    run: int
    started: datetime | None


class RecordHistory(Struct, kw_only=True):
    """Where a stored record came from, what became of it, and how each value was made."""

    source: str
    key: str | None
    fate: RecordState
    reason: str  # the skip's name, the cause of rejection, or the record that won
    place: str
    arrived: RunReference  # when these bytes first came
    delivered: RunReference  # when they last came
    missing: RunReference | None  # since when its source has not listed it
    documents: list[str]  # their ids
    mapping_changed: bool = False  # since the last run; all below is by the mapping as it is now
    outcome: str = ""  # what a changed mapping makes of it: "mapped", "skipped: NAME" and so on
    repairs: list[str] = []
    misses: list[tuple[str, str]] = []  # a table, and a value that it lacks
    conditions: list[LineageInput] = []  # of the skip
    values: list[list[FieldLineage]] = []  # for each document


class StateInSink(Struct):
    """Whether a sink has the current version of a document."""

    name: str
    state: Literal["has it", "does not have it", "is behind", "refused it"]
    reason: str = ""


class StateInEnricher(Struct):
    """Whether an enricher has done its work on a document."""

    enricher: str
    model: str
    state: Literal["done", "pending", "at fault"]
    reason: str = ""


class DocumentHistory(Struct):
    """A document's last change, and its state in each sink and enricher."""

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
    """The result of `why`: the documents and records that belong to one id."""

    id: str
    documents: list[DocumentHistory]
    records: list[RecordHistory]  # the published first
    has_more_records: bool = False
    is_by_content: bool = False  # nothing has this id, but these rejects hold its text

    def as_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = msgspec.to_builtins(self, enc_hook=str)
        return result


def why(project: Project, id: str) -> History:
    """Return the history of a document's id or a record's key. It is empty for an unknown id."""
    with project.open_store() as store, store.reading() as transaction:
        return _HistoryReader(project, transaction).read(storable(id))


class _HistoryReader:
    """Puts a history together from the store's rows, within one transaction."""

    def __init__(self, project: Project, transaction: Transaction) -> None:
        self._project, self._transaction = project, transaction
        stored = stored_sources(project, transaction)
        self._sources = {
            stored[each.name].id: each for each in project.sources if each.name in stored
        }
        self._source_names = {row.id: row.name for row in all_sources(transaction)}
        self._source_names |= {number: each.name for number, each in self._sources.items()}
        self._document = cache(lambda name: record_history.document_named(transaction, name))
        self._versions = cache(lambda record: record_history.versions_of(transaction, record))
        self._mapping = cache(lambda source: load_mapping(self._sources[source].mapping))

    def read(self, name: str) -> History:
        rows = record_history.records_named(self._transaction, name)
        if not (rows or self._document(name)) and (tidy := tidy_text(name)) != name:
            return self.read(tidy)
        is_by_content = not (rows or self._document(name))
        if is_by_content and name:
            found = (
                r
                for s in self._sources
                for r in record_history.rejects_with(self._transaction, s, name)
            )
            rows = list(islice(found, _MAX_RECORDS + 1))
        rows = self._with_published(name, self._with_same_key(name, rows))
        states = {row.id: self._state(row, rows) for row in rows}
        rows.sort(key=lambda row: (states[row.id][0] != "published", row.gone or 0, -row.id))
        records = [self._record_history(row, *states[row.id]) for row in rows[:_MAX_RECORDS]]
        ids = dict.fromkeys([name, *(each for record in records for each in record.documents)])
        documents = [self._document_history(row) for row in map(self._document, ids) if row]
        return History(name, documents, records, len(rows) > _MAX_RECORDS, is_by_content)

    def _with_same_key(self, name: str, rows: list[Row]) -> list[Row]:
        """Add the other deliveries of these records, such as a deletion or a rejected update."""
        keys = list(
            dict.fromkeys((row.source, row.key) for row in rows if row.key not in (None, "", name))
        )
        found = {row.id: row for row in rows}
        for source, key in keys[:_MAX_RECORDS]:
            named = record_history.records_named(self._transaction, key)
            found |= {row.id: row for row in named if (row.source, row.key) == (source, key)}
        return list(found.values())

    def _with_published(self, name: str, rows: list[Row]) -> list[Row]:
        """Add the records that are published under these ids."""
        ids = {name, *(each.document for row in rows for each in self._current_versions(row))}
        winners = {found.record for found in map(self._document, ids) if found and found.record}
        others = sorted(winners - {row.id for row in rows})
        return rows + record_history.records_numbered(self._transaction, others)

    def _current_versions(self, row: Row) -> list[Row]:
        return [each for each in self._versions(row.id) if each.retired is None]

    def _state(self, row: Row, rows: Sequence[Row]) -> tuple[RecordState, str]:
        """Return what became of a record, and the reason."""
        if row.cause is not None and row.gone is None:
            return "rejected", f"{row.cause}: {row.detail}" if row.detail else row.cause
        own = {each.document: each for each in self._current_versions(row) if each.hash}
        live = [found for found in map(self._document, own) if found and found.version]
        if any(each.version == own[each.id].id for each in live):
            return "published", ""
        if later := self._successor(row, rows):
            return "superseded", f"by a later record with the same key: {place_of(later)}"
        if row.gone is not None or row.source not in self._sources:
            is_listed = row.source in self._sources
            return "swept", "its source no longer lists it" if is_listed else "its source has left"
        if row.fate in ("skipped", "deleted"):
            return row.fate, row.rule or ""
        return self._unpublished_state(row, rows, own, live)

    def _successor(self, row: Row, rows: Sequence[Row]) -> Row | None:
        """Return the record that replaced this one under the same key in its source, if any."""
        same_key = [
            each
            for each in rows
            if (each.source, each.key) == (row.source, row.key) and each.fate and each.gone is None
        ]
        if row.gone is not None and any(each.arrived < row.arrived for each in same_key):
            return None  # this record left its source, so an earlier one counts again
        latest = max(same_key, key=delivery_order, default=row)
        return latest if latest.id != row.id else None

    def _unpublished_state(
        self, row: Row, rows: Sequence[Row], own: dict[str, Row], live: Sequence[Row]
    ) -> tuple[RecordState, str]:
        """Return why a record that was mapped without fault is not published."""
        if any(record_history.pending_change(self._transaction, each) for each in own):
            return "waiting", ""
        for document in live:
            winner = next(each for each in rows if each.id == document.record)
            if winner.source != row.source:
                name = self._source_names[winner.source]
                return "superseded", f"by the source {name}, listed earlier: {place_of(winner)}"
            return "superseded", f"by a later record with the same id: {place_of(winner)}"
        return "superseded", "by a later deletion of its id"

    def _record_history(self, row: Row, fate: RecordState, reason: str) -> RecordHistory:
        ids = [each.document for each in self._current_versions(row)]
        earlier = (each.document for each in self._versions(row.id))
        history = RecordHistory(
            source=self._source_names[row.source],
            key=row.key or None,
            fate=fate,
            reason=reason,
            place=str(place_of(row)),
            arrived=self._run_reference(row.arrived),
            delivered=self._run_reference(row.delivered),
            missing=self._run_reference(row.missing) if row.missing else None,
            documents=list(dict.fromkeys([*ids, *earlier])),
        )
        if row.source in self._sources and (record := record_of(self._transaction, row)):
            mapping = self._mapping(row.source)
            history.mapping_changed = row.gone is None and row.mapping != mapping_fingerprint(
                mapping.fingerprint
            )
            _add_lineage(history, mapping, record)
        return history

    def _document_history(self, row: Row) -> DocumentHistory:
        waiting = record_history.pending_change(self._transaction, row.id)
        stored = find_sinks(self._transaction, self._project.sink_places)
        return DocumentHistory(
            row.id,
            self._source_names.get(row.source, ""),
            row.removal,
            as_datetime(row.created),
            self._run_reference(row.run),
            bool(waiting and waiting.held),
            record_history.id_conflict_places(self._transaction, row.id),
            [
                self._sink_state(each.name, stored.get(each.name), row)
                for each in self._project.sinks
            ],
            [_enricher_state(each) for each in links_of(self._transaction, row.id)],
        )

    def _sink_state(self, name: str, sink: Row | None, document: Row) -> StateInSink:
        """Return a document's state in a sink, by the sink's cursor. The sink is not asked."""
        is_live = document.version is not None
        if sink is None:
            return StateInSink(name, "does not have it", "no run has written to it yet")
        if sink.cursor < document.change and (is_live or document.change > sink.since):
            return StateInSink(name, "is behind", sink.problem or "")
        if refusal := record_history.refusal_of(self._transaction, sink.id, document.id):
            return StateInSink(
                name, "refused it", ": ".join(filter(None, (refusal.cause, refusal.detail)))
            )
        return StateInSink(name, "has it" if is_live else "does not have it")

    def _run_reference(self, run: int) -> RunReference:
        return RunReference(run, as_datetime(record_history.start_of(self._transaction, run)))


def _enricher_state(link: Row) -> StateInEnricher:
    if link.cause is not None:
        return StateInEnricher(link.enricher, link.model, "at fault", link.cause)
    return StateInEnricher(link.enricher, link.model, "pending" if link.fields is None else "done")


def _add_lineage(history: RecordHistory, mapping: Mapping, record: Record) -> None:
    """Map the record again with tracing, and add the origin of each value to its history."""
    traced = mapping.trace(record)
    remarks = mapping.take_remarks()
    history.repairs, history.misses = list(remarks.repairs), list(remarks.misses)
    result, outcome = traced.result, "mapped"
    if isinstance(result, BadRecord):
        outcome = f"rejected: {result}"
    elif result.skipped:
        outcome, history.conditions = f"skipped: {result.skipped}", skip_conditions(traced.rules)
    elif result.deleted:
        outcome = "deleted"
    else:
        live = (each for each in result.documents if DELETED not in each)
        history.values = [field_lineages(each, traced.rules) for each in live]
    history.outcome = outcome if history.mapping_changed else ""
