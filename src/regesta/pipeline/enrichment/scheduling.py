"""Scheduling: working out which documents each enricher has to work on.

A result is stored under the digest of its input, and each document is linked to the digest of its
current input. A link without a result is pending. No model or service is called here.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from pathlib import Path
from traceback import extract_tb

import msgspec
from msgspec import Struct
from xxhash import xxh32_intdigest

from regesta.enrich.protocol import Enricher, Fitted, Input, Subject, Workplace
from regesta.enrich.visibility_snapshot import VisibilitySnapshot, load_snapshot, save_snapshot
from regesta.pipeline.enrichment.batch import EnricherModel, InputBatch, SubjectReader
from regesta.pipeline.enrichment.report import EnricherStatus
from regesta.project.project import Project
from regesta.store import enrichments
from regesta.store.database import Store
from regesta.store.documents import lock_log
from regesta.store.enrichments import causes_of, pending_page
from regesta.store.key_value import KeyValueStore
from regesta.store.transaction import Transaction, chunks
from regesta.version import VERSION


def schedule_enrichments(project: Project, store: Store) -> None:
    """Link each queued document to its current inputs.

    This removes the values that were made from text or images which have changed or become private.
    """
    with store.reading() as transaction:
        known = enrichments.all_enrichers(transaction)
    if not (models := {name: row.model for name, row in known.items() if row.model}):
        return
    key_values, snapshot = (
        KeyValueStore(store),
        VisibilitySnapshot.of(project.schema, project.images),
    )
    hides_more = snapshot.hides_more_than(load_snapshot(key_values) or snapshot)
    for name in list(models):
        enricher = project.enrichers.get(name)
        if enricher is None or (hides_more and isinstance(enricher, Fitted)):
            _switch_off(store, name, models.pop(name))
    subjects = SubjectReader(project)
    while models:
        with store.writing() as transaction:
            lock_log(transaction)  # so that no other process schedules at the same time
            enrichments.requeue_if_settings_changed(transaction, _fingerprint(project, models))
            if not _schedule_page(transaction, project, subjects, models):
                break
    save_snapshot(key_values, snapshot)


def _schedule_page(
    transaction: Transaction, project: Project, subjects: SubjectReader, models: Mapping[str, str]
) -> bool:
    """Schedule one page of the queue. Return False if the queue was empty."""
    ids = enrichments.dequeue_page(transaction)
    found = subjects.among(transaction, ids)
    for name, model in models.items():
        enricher = project.enrichers[name]
        dues = {id: due for id in ids if (due := _due_input(name, enricher, found.get(id)))}
        inputs = {id: dues[id].digest if id in dues else None for id in ids}
        enrichments.set_links(transaction, name, model, inputs)
        if faults := {
            enrichments.EnrichmentResult(it.digest, cause=it.fault)
            for it in dues.values()
            if it.fault
        }:
            enrichments.save_results(transaction, name, model, list(faults))
    return bool(ids)


def reschedule_all(transaction: Transaction) -> None:
    """Put every document in the queue again."""
    enrichments.requeue_if_settings_changed(transaction, 0)  # 0 differs from every fingerprint


def _switch_off(store: Store, name: str, model: str) -> None:
    """Unlink an enricher's results. They are kept a while, in case it is switched on again."""
    while True:
        with store.writing() as transaction:
            lock_log(transaction)
            reschedule_all(transaction)
            if not (ids := enrichments.linked_page(transaction, name)):
                enrichments.set_model(transaction, name, None)
                return
            enrichments.set_links(transaction, name, model, dict.fromkeys(ids))


def _fingerprint(project: Project, models: Mapping[str, str]) -> int:
    """Return a digest of all the settings that decide what the inputs are."""
    images = project.images.hosts, project.images.limits, project.images.rights_fields
    settings = VERSION, project.schema, images, project.enrich_digest, models
    return xxh32_intdigest(msgspec.json.encode(settings, order="deterministic"))


def pending_batches(project: Project, store: Store, name: str) -> Iterator[InputBatch]:
    """Yield the inputs that wait for an enricher.

    A page is read only when the one before is done, so an input that both have is worked on once.
    """
    enricher, subjects = project.enrichers[name], SubjectReader(project)
    after = None
    while True:
        with store.reading() as transaction:
            if not (rows := pending_page(transaction, name, after)):
                return
            found = subjects.among(transaction, [row.document for row in rows])
        inputs: dict[str, Input] = {}
        for id, digest in rows:
            due = _due_input(name, enricher, found.get(id))
            if due and due.digest == digest and not due.fault:  # it may have changed meanwhile
                inputs[digest] = due.input
        yield from map(dict, chunks(inputs.items(), enricher.batch_size))
        after = rows[-1].document


def dry_run_batches(
    store: Store,
    enricher: Enricher,
    workplace: Workplace,
    task: EnricherModel,
    status: EnricherStatus,
) -> Iterator[InputBatch]:
    """Yield the inputs that an enricher would get, for a dry run. The store is not changed.

    `status` counts the documents as they are read.
    """
    faults: Counter[str] = Counter()
    dues = (_due_input(task.name, enricher, it) for it in workplace.subjects())
    for page in chunks(filter(None, dues)):
        with store.reading() as transaction:
            causes = causes_of(transaction, task.model, {it.digest for it in page})
        causes |= {it.digest: it.fault for it in page if it.fault}
        known = [causes[it.digest] for it in page if it.digest in causes]
        faults.update(it for it in known if it is not None)
        status.done += known.count(None)
        status.pending += len(page) - len(known)
        status.faults = dict(faults)
        yield {it.digest: it.input for it in page if it.digest not in causes}


class _DueInput(Struct, frozen=True):
    """An enricher's input for one document, and the digest that its result is stored under."""

    digest: str
    encoded: bytes = b""
    fault: str | None = None  # why there is no input

    @property
    def input(self) -> Input:
        """The input after a round trip through JSON, as a cluster's worker would get it."""
        return msgspec.json.decode(self.encoded)


def _due_input(name: str, enricher: Enricher, subject: Subject | None) -> _DueInput | None:
    """Return a document's input, or None if there is no work. An exception becomes its fault."""
    try:
        if subject is None or (given := enricher.input_of(subject)) is None:
            return None
        return _DueInput(_digest(name, given), msgspec.json.encode(given))
    except Exception as error:
        return _DueInput(_digest(name, None, fault := _fault(error)), fault=fault)


def _digest(*parts: object) -> str:
    return blake2b(msgspec.json.encode(parts, order="deterministic"), digest_size=16).hexdigest()


def _fault(error: Exception) -> str:
    """Describe an exception without its message, which may differ for each document."""
    place = extract_tb(error.__traceback__)[-1]
    if place.filename == __file__:
        return "the enricher's input for it is not what JSON can hold"
    file = Path(place.filename).name
    return f"the enricher cannot read it: {type(error).__name__} in {file}, line {place.lineno}"
