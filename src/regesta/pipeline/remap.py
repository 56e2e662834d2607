"""Applying an edited mapping to the stored records. It may stop anywhere, and go on later."""

from collections.abc import Iterator

from regesta.model.record import Record
from regesta.pipeline.feed import COMMIT_RECORDS, TASK_BYTES, TASK_RECORDS, Feed, Task, work
from regesta.pipeline.pool import Pool
from regesta.store.database import Store
from regesta.store.packing import Packer, Verdict
from regesta.store.remapping import Stale, stale_records, store_verdicts
from regesta.store.sources import packer_for, set_source, source_row

_COMMIT_BYTES = 8 * 2**20  # of packed documents


def remap(store: Store, pool: Pool, feed: Feed, run: int) -> None:
    mapping = feed.enrolment.mapping
    with store.reading() as transaction:
        if source_row(transaction, feed.number).mapping == mapping:
            return
        packer = packer_for(transaction, feed.number)
    waiting: list[tuple[Stale, Verdict]] = []
    size = 0
    for rows, done in pool.map(work, _tasks(store, feed, packer)):
        feed.report.add_remarks(done.remarks)
        for row, verdict in zip(rows, done.verdicts, strict=True):
            waiting.append((row, verdict))
            size += sum(len(version.body or b"") for version in verdict.versions)
            if row.missing is None:
                feed.count(row.id, verdict, row.fate)
        if len(waiting) >= COMMIT_RECORDS or size >= _COMMIT_BYTES:
            with store.writing() as transaction:
                store_verdicts(transaction, waiting, mapping, run)
            waiting, size = [], 0
    with store.writing() as transaction:
        store_verdicts(transaction, waiting, mapping, run)
        set_source(transaction, feed.number, mapping=mapping)


def _tasks(store: Store, feed: Feed, packer: Packer) -> Iterator[tuple[list[Stale], Task]]:
    rows, records, size = list[Stale](), list[Record](), 0
    for row, record in stale_records(store, feed.number, feed.enrolment.mapping):
        rows.append(row)
        records.append(record)
        size += len(record.data)
        if size >= TASK_BYTES or len(rows) >= TASK_RECORDS:
            yield rows, Task(feed.job, packer, records, is_stored=True)
            rows, records, size = [], [], 0
    if rows:
        yield rows, Task(feed.job, packer, records, is_stored=True)
