"""Stored enrichments: which ones each document is due, their results, and the queue of documents.

A document is linked to a model and an input. A link that has no result yet is pending and shows
nothing, so an outdated value goes as soon as its link moves. Documents whose links must be checked
come from the change log and from a queue. None of this needs the run's lock.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import and_, delete, exists, func, select, update

from regesta.model.document import Fields, from_json
from regesta.store.documents import last_change, lock_log, log_changes
from regesta.store.runs import now
from regesta.store.tables import (
    counters,
    documents,
    enriched,
    enrichers,
    enrichment_queue,
    enrichments,
    versions,
)
from regesta.store.transaction import Row, Transaction, storable

NO_FIELDS = "{}"
_CURSOR = "enrichment"  # the counter of the change up to which the links are known

_SETTINGS = "enrichment settings"

_l, _r = enriched.c, enrichments.c
_d = documents.c
_IS_RESULT = and_(_r.model == _l.model, _r.input == _l.input)
_LINKS = enriched.outerjoin(enrichments, _IS_RESULT)
_MAPPED = select(_d.id, versions.c.body).join(versions, versions.c.id == _d.version)


class EnrichmentResult(NamedTuple):
    """What a model made of one input."""

    input: str  # a digest of what the model was given
    fields: str = NO_FIELDS  # JSON
    data: bytes | None = None
    cause: str | None = None  # why the model could make nothing of it


def set_links(
    transaction: Transaction, enricher: str, model: str, inputs: Mapping[str, str | None]
) -> None:
    """Link documents to their inputs. `inputs` has a digest for each, or None if none is due."""
    query = select(_l.document, _l.model, _l.input, _r.fields).select_from(_LINKS)
    rows = transaction.select_in(query.where(_l.enricher == enricher), _l.document, inputs)
    outdated = [row for row in rows if (row.model, row.input) != (model, inputs[row.document])]
    current = {row.document for row in rows} - {row.document for row in outdated}
    due = {id: digest for id, digest in inputs.items() if digest and id not in current}
    if not (outdated or due):
        return
    own = delete(enriched).where(_l.enricher == enricher)
    transaction.execute_in(own, _l.document, [row.document for row in outdated])
    transaction.insert(enriched, [(id, enricher, model, digest) for id, digest in due.items()])
    transaction.update(enrichments, "unused", [(now(), row.model, row.input) for row in outdated])
    known = select(_r.input).where(_r.model == model, _r.fields != NO_FIELDS)
    showing = {digest for (digest,) in transaction.select_in(known, _r.input, set(due.values()))}
    gained = [id for id, digest in due.items() if digest in showing]
    lost = [row.document for row in outdated if row.fields not in (None, NO_FIELDS)]
    _log_enrichment_changes(transaction, enricher, [*gained, *lost])


def save_results(
    transaction: Transaction, enricher: str, model: str, results: Sequence[EnrichmentResult]
) -> None:
    """Store results. An input keeps its first result, so a repeat changes nothing."""
    lock_log(transaction)
    known = causes_of(transaction, model, [each.input for each in results])
    if new := [each for each in results if each.input not in known]:
        transaction.insert(enrichments, [(model, *each, None) for each in new])
        showing = [each.input for each in new if each.fields != NO_FIELDS]
        linked = transaction.select_in(
            select(_l.document).where(_l.model == model), _l.input, showing
        )
        _log_enrichment_changes(transaction, enricher, [id for (id,) in linked])


def linked_page(transaction: Transaction, enricher: str) -> list[str]:
    """The first page of the documents that are linked to an enricher."""
    query = select(_l.document).where(_l.enricher == enricher)
    return [id for (id,) in transaction.page(query, _l.document, None)]


def pending_page(transaction: Transaction, enricher: str, after: str | None) -> Sequence[Row]:
    """Documents that wait for a result, each with the digest of its input."""
    query = select(_l.document, _l.input).where(
        _l.enricher == enricher, ~exists().where(_IS_RESULT)
    )
    return transaction.page(query, _l.document, after)


def count_links(transaction: Transaction, enricher: str) -> tuple[int, int, dict[str, int]]:
    """How many documents are done, pending, and at fault by cause."""
    query = select(_r.cause, func.count(_r.input), func.count()).select_from(_LINKS)
    rows = transaction.rows(query.where(_l.enricher == enricher).group_by(_r.cause))
    done, linked = next(((n, all) for cause, n, all in rows if cause is None), (0, 0))
    return done, linked - done, {cause: n for cause, n, _ in rows if cause is not None}


def faults_of(transaction: Transaction, enricher: str) -> Iterator[Row]:
    """Each document that is at fault, and the cause."""
    query = select(_l.document, _r.cause).select_from(_LINKS)
    for page in transaction.pages(
        query.where(_l.enricher == enricher, _r.cause.is_not(None)), _l.document
    ):
        yield from page


def links_of(transaction: Transaction, document: str) -> Sequence[Row]:
    """A document's links: enricher and model, with the fields and cause of the result if any."""
    query = select(_l.enricher, _l.model, _r.fields, _r.cause).select_from(_LINKS)
    return transaction.rows(query.where(_l.document == document).order_by(_l.enricher))


def causes_of(transaction: Transaction, model: str, inputs: Iterable[str]) -> dict[str, str | None]:
    """For those inputs that have a result: why the model made nothing of it, or None."""
    query = select(_r.input, _r.cause).where(_r.model == model)
    return dict(transaction.select_in(query, _r.input, inputs))


def forget_faults(transaction: Transaction, model: str) -> None:
    transaction.execute(delete(enrichments).where(_r.model == model, _r.cause.is_not(None)))


def forget_unused(transaction: Transaction, before: int) -> None:
    is_old = _r.unused < before
    transaction.execute(delete(enrichments).where(is_old, ~exists().where(_IS_RESULT)))
    transaction.execute(update(enrichments).where(is_old).values(unused=None))


def data_of(transaction: Transaction, enricher: str) -> Iterator[Sequence[Row]]:
    """Pages of document, model and data, in the order of the documents."""
    query = select(_l.document, _l.model, _r.data).select_from(_LINKS)
    return transaction.pages(
        query.where(_l.enricher == enricher, _r.data.is_not(None)), _l.document
    )


def edition(transaction: Transaction, enricher: str) -> int:
    """A number that rises whenever the enricher's links or results change."""
    query = select(enrichers.c.edition).where(enrichers.c.name == enricher)
    return int(transaction.value(query) or 0)


def all_enrichers(transaction: Transaction) -> dict[str, Row]:
    """The rows of all enrichers that ever ran. One that is switched off has no model."""
    return {row.name: row for row in transaction.rows(select(enrichers))}


def set_model(transaction: Transaction, enricher: str, model: str | None) -> None:
    transaction.upsert(enrichers, [(enricher, model, 0, None)], keep="edition problem")


def set_problem(transaction: Transaction, enricher: str, problem: str | None) -> None:
    row = (enricher, None, 0, problem and storable(problem))
    transaction.upsert(enrichers, [row], keep="model edition")


def requeue_if_settings_changed(transaction: Transaction, settings: int) -> None:
    """Queue every document again, if this digest of the enrichers' settings is a new one."""
    if _counter(transaction, _SETTINGS) != settings:
        transaction.upsert(counters, [(_SETTINGS, settings), (_CURSOR, 0)])


def enqueue(transaction: Transaction, ids: Iterable[str]) -> None:
    """Queue documents whose images have changed, which the change log does not show."""
    if transaction.row(select(enrichers).where(enrichers.c.model.is_not(None)).limit(1)):
        transaction.upsert(enrichment_queue, [(id,) for id in sorted(set(ids))])


def dequeue_page(transaction: Transaction) -> list[str]:
    """The next ids whose links must be checked. They leave the queue on commit."""
    changed = transaction.page(select(_d.change, _d.id), _d.change, _counter(transaction, _CURSOR))
    if changed:
        transaction.upsert(counters, [(_CURSOR, changed[-1].change)])
        return [row.id for row in changed]
    ids = [
        id
        for (id,) in transaction.page(select(enrichment_queue), enrichment_queue.c.document, None)
    ]
    transaction.execute_in(delete(enrichment_queue), enrichment_queue.c.document, ids)
    return ids


def live_page(transaction: Transaction, after: str | None) -> list[str]:
    query = select(_d.id).where(_d.version.is_not(None))
    return [id for (id,) in transaction.page(query, _d.id, after)]


def mapped_documents(transaction: Transaction, ids: Sequence[str]) -> dict[str, Fields]:
    """The live documents with these ids as the mapping made them, without their other layers."""
    rows = transaction.select_in(_MAPPED, _d.id, ids)
    return {id: from_json(transaction.unpack(body)) for id, body in sorted(rows)}


def _log_enrichment_changes(transaction: Transaction, enricher: str, ids: Iterable[str]) -> None:
    """Log that these documents have gained or lost enrichments.

    That alters no enricher's input, so a cursor that was at the end of the log moves along.
    """
    before = last_change(transaction)
    log_changes(transaction, ids)
    is_up_to_date = (counters.c.name == _CURSOR, counters.c.value == before)
    transaction.execute(
        update(counters).where(*is_up_to_date).values(value=last_change(transaction))
    )
    change = update(enrichers).where(enrichers.c.name == enricher)
    transaction.execute(change.values(edition=enrichers.c.edition + 1))


def _counter(transaction: Transaction, name: str) -> int | None:
    value: int | None = transaction.value(select(counters.c.value).where(counters.c.name == name))
    return value
