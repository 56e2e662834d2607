"""Every live document, straight from the store."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from regesta.model.document import Fields, from_json
from regesta.model.record import Place, Reject
from regesta.model.sink import write_recoded
from regesta.pipeline.report import Report
from regesta.project.project import Project
from regesta.sinks.formats import open_file_writer
from regesta.store.documents import live_documents


def export(
    project: Project, output: str | os.PathLike[str] | None = None, to: str | None = None
) -> Report:
    """Write the documents as of one moment, in the order of their ids, to a file or to stdout."""
    report = Report()
    path = None if output in (None, "-") else Path(output or "")
    if path:
        project.check_output(path, "export")
    with (
        project.open_store() as store,
        store.reading() as transaction,
        closing(open_file_writer(path, to)) as writer,
    ):
        for batch in live_documents(transaction):
            refusals = write_recoded(writer, batch)
            report.written += len(batch) - len(refusals)
            for each in refusals:
                place = Place(batch[each.index].id or "")
                report.add_reject(Reject(each.cause, each.detail, place, b""))
        writer.commit()
    return report


def published(project: Project) -> Iterator[Fields]:
    """The same documents, for a program."""
    with project.open_store() as store, store.reading() as transaction:
        for batch in live_documents(transaction):
            yield from (from_json(document.body) for document in batch)
