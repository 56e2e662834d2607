"""Cleanup: deleting what nothing needs any more, so that the store does not grow every night."""

from sqlalchemy import ColumnElement, delete, exists, func, or_, select

from regesta.store import enrichments, tables
from regesta.store.runs import now
from regesta.store.sinks import forget_claims
from regesta.store.tables import documents, history, parts, records, runs, sinks, sources, versions
from regesta.store.transaction import Transaction

UNDOABLE_RUNS = 5
# For deletions, unused enrichments, and sources and sinks that have left the project file.
KEPT_SECONDS = 90 * 24 * 3600


def clean_up(transaction: Transaction) -> None:
    """Delete old history, unused records and versions, and what has long left the project."""
    _forget_history(transaction)
    _forget_sources(transaction)
    _forget_records(transaction)
    _forget_sinks(transaction)
    _forget_deletions(transaction)
    enrichments.forget_unused(transaction, now() - KEPT_SECONDS)


def _forget_history(transaction: Transaction) -> None:
    oldest_kept = transaction.next_id(runs)
    for _ in range(UNDOABLE_RUNS):
        query = select(func.max(history.c.run)).where(history.c.run < oldest_kept)
        oldest_kept = transaction.value(query) or 0
    transaction.execute(delete(history).where(history.c.run < oldest_kept))


def _forget_sources(transaction: Transaction) -> None:
    is_old = func.coalesce(sources.c.last_success, 0) < now() - KEPT_SECONDS
    for (source,) in transaction.rows(select(sources.c.id).where(sources.c.rank.is_(None), is_old)):
        own = versions.c.record.in_(select(records.c.id).where(records.c.source == source))
        if not transaction.row(select(versions.c.id).where(own, _is_needed()).limit(1)):
            transaction.execute(delete(versions).where(own))
            for table in (records, parts, tables.stamps, tables.holds):
                transaction.execute(delete(table).where(table.c.source == source))
            transaction.execute(delete(sources).where(sources.c.id == source))


def _forget_records(transaction: Transaction) -> None:
    is_gone = (records.c.missing.is_not(None), records.c.gone.is_not(None))
    retired = select(versions.c.id).where(versions.c.retired.is_not(None), ~_is_needed())
    transaction.execute(delete(versions).where(versions.c.id.in_(retired.correlate(None))))
    is_source_of_needed = exists().where(versions.c.record == records.c.id, _is_needed())
    for (source,) in transaction.rows(select(sources.c.id)):
        query = select(records.c.id, records.c.part).where(records.c.source == source, *is_gone)
        for rows in transaction.pages(query.where(~is_source_of_needed), records.c.id):
            ids = [row.id for row in rows]
            transaction.execute_in(delete(versions), versions.c.record, ids)
            transaction.execute_in(delete(records), records.c.id, ids)
    is_empty = ~exists().where(records.c.part == parts.c.id)
    transaction.execute(delete(parts).where(is_empty))


def _forget_sinks(transaction: Transaction) -> None:
    is_long_gone = sinks.c.configured < now() - KEPT_SECONDS
    for (sink,) in transaction.rows(select(sinks.c.id).where(is_long_gone)):
        forget_claims(transaction, sink)
        for table in (tables.refusals, tables.orphans):
            transaction.execute(delete(table).where(table.c.sink == sink))
    transaction.execute(delete(sinks).where(is_long_gone))


def _forget_deletions(transaction: Transaction) -> None:
    """Forget the old deletions that every sink has taken, and that `undo` cannot reach."""
    recent = transaction.value(
        select(func.min(runs.c.id)).where(runs.c.started >= now() - KEPT_SECONDS)
    )
    undoable = transaction.value(select(func.min(history.c.run)))
    taken = transaction.value(select(func.min(sinks.c.cursor)))
    before = min(recent or 0, undoable or recent or 0)
    old = select(documents.c.id, documents.c.change).where(
        documents.c.removal.is_not(None), documents.c.run < before
    )
    ids = [each for each, change in transaction.rows(old) if taken is None or change <= taken]
    transaction.execute_in(delete(documents), documents.c.id, ids)
    transaction.execute_in(delete(tables.enriched), tables.enriched.c.document, ids)


def _is_needed() -> ColumnElement[bool]:
    """The condition that a version is published, or that `undo` may publish it again."""
    is_published = (documents.c.id == versions.c.document) & (documents.c.version == versions.c.id)
    return or_(
        exists().where(is_published).correlate(versions),
        exists().where(history.c.version == versions.c.id).correlate(versions),
    )
