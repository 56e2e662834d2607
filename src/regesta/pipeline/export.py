"""`export`: writing every live document, straight from the store."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from regesta.enrich.visibility_snapshot import VisibilitySnapshot, load_snapshot
from regesta.errors import OutputError
from regesta.images.links import LinkFinder
from regesta.model.document import Document, Fields, from_json, to_json
from regesta.model.record import Place, Reject
from regesta.model.sink import write_recoded
from regesta.pipeline.output import commit_unless_empty
from regesta.pipeline.report import Report
from regesta.project.project import Project
from regesta.sinks.atomic_file import has_content
from regesta.sinks.writers import open_file_writer
from regesta.store.database import Store
from regesta.store.documents import last_change, live_documents
from regesta.store.key_value import KeyValueStore
from regesta.store.transaction import Transaction


def export(
    project: Project,
    output: str | os.PathLike[str] | None = None,
    to: str | None = None,
    *,
    public: bool = False,
) -> Report:
    """Write the documents as of one moment, in the order of their ids, to a file or to stdout.

    With `public`, only what visitors may see.
    """
    report = Report()
    path = None if output in (None, "-") else Path(output or "")
    if path:
        project.check_output(path, "export")
    with (
        project.open_store() as store,
        store.reading() as transaction,
        closing(open_file_writer(path, to)) as writer,
    ):
        if path and has_content(path) and not last_change(transaction):
            raise OutputError(
                f"the store has never had a document, so {path} stays as it is."
                " If the store was lost, restore a backup; else see `regesta status`."
            )
        for batch in _batches(project, store, transaction, public):
            refusals = write_recoded(writer, batch)
            report.written += len(batch) - len(refusals)
            for each in refusals:
                place = Place(batch[each.index].id or "")
                report.add_reject(Reject(each.cause, each.detail, place, b""))
        commit_unless_empty(writer, path, report)
    return report


def published(project: Project, *, public: bool = False) -> Iterator[Fields]:
    """Yield the documents that `export` would write, for a program."""
    with project.open_store() as store, store.reading() as transaction:
        for batch in _batches(project, store, transaction, public):
            yield from (from_json(document.body) for document in batch)


def _batches(
    project: Project, store: Store, transaction: Transaction, public: bool
) -> Iterator[Sequence[Document]]:
    if not public:
        yield from live_documents(transaction)
        return
    finder = LinkFinder(project.schema, project.images)
    stale = _stale_enriched_fields(project, store)
    for batch in live_documents(transaction):
        views = (
            (it, finder.public_view(it.id or "", from_json(it.body), stale)[0]) for it in batch
        )
        yield [replace(it, body=to_json(fields)) for it, fields in views if fields is not None]


def _stale_enriched_fields(project: Project, store: Store) -> set[str]:
    """The enrichers' fields, if they were made from values that have become private since."""
    earlier = load_snapshot(KeyValueStore(store)) if project.enrichers else None
    if earlier and VisibilitySnapshot.of(project.schema, project.images).hides_more_than(earlier):
        names = (field.name for it in project.enrichers.values() for field in it.fields())
        return {name.partition(".")[0] for name in names}
    return set()
