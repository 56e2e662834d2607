"""Applying an edited mapping to the stored records. It may stop anywhere, and go on later."""

from collections.abc import Callable, Iterator, Sequence

from regesta.pipeline.mapper import Mappers
from regesta.pipeline.shutdown import GracefulShutdown
from regesta.pipeline.source_run import (
    COMMIT_RECORDS,
    TASK_BYTES,
    TASK_RECORDS,
    SourceRun,
    Task,
    TaskResult,
)
from regesta.store.database import Store
from regesta.store.packing import MappingResult, PackedRecord, Packer, unpacked_size
from regesta.store.records import PreviousResult, mark_mapped, save_remapped, stale_records
from regesta.store.sources import packer_for, set_source, source_row

_COMMIT_BYTES = 8 * 2**20  # of packed documents


def remap(
    store: Store,
    mappers: Mappers,
    feed: SourceRun,
    run: int,
    on_mapped: Callable[[int], None] | None = None,
) -> None:
    """`on_mapped` is called with each number of records that were mapped."""
    mapping = feed.enrolment.mapping
    with store.reading() as transaction:
        if source_row(transaction, feed.number).mapping == mapping:
            return
        packer = packer_for(transaction, feed.number)
    with GracefulShutdown() as grace:
        answers = mappers.map(feed, grace.until_stopped(_tasks(store, feed, packer)))
        _store(store, feed, answers, run, on_mapped)
    with store.writing() as transaction:
        set_source(transaction, feed.number, mapping=mapping)


def _store(
    store: Store,
    feed: SourceRun,
    answers: Iterator[tuple[list[PreviousResult], TaskResult]],
    run: int,
    on_mapped: Callable[[int], None] | None,
) -> None:
    mapping = feed.enrolment.mapping
    waiting: list[tuple[PreviousResult, MappingResult]] = []
    size = 0
    for rows, done in answers:
        feed.report.add_remarks(done.remarks)
        if on_mapped:
            on_mapped(len(rows))
        for row, verdict in zip(rows, done.verdicts, strict=True):
            waiting.append((row, verdict))
            size += sum(len(version.body or b"") for version in verdict.versions)
            if row.missing is None:
                feed.count(row.id, verdict, row.fate)
        if len(waiting) >= COMMIT_RECORDS or size >= _COMMIT_BYTES:
            _commit(store, waiting, mapping, run)
            waiting, size = [], 0
    _commit(store, waiting, mapping, run)


def _commit(
    store: Store, done: Sequence[tuple[PreviousResult, MappingResult]], mapping: int, run: int
) -> None:
    with store.writing() as transaction:
        save_remapped(transaction, done, run)
        if not store.is_rehearsing:  # it rewrites every record, and a rehearsal is never resumed
            mark_mapped(transaction, [row.id for row, _ in done], mapping)


def _tasks(
    store: Store, feed: SourceRun, packer: Packer
) -> Iterator[tuple[list[PreviousResult], Task]]:
    rows, stored, size = list[PreviousResult](), list[PackedRecord](), 0
    for row, packed in stale_records(store, feed.number, feed.enrolment.mapping):
        rows.append(row)
        stored.append(packed)
        size += unpacked_size(packed.data)
        if size >= TASK_BYTES or len(rows) >= TASK_RECORDS:
            yield rows, Task(feed.job, packer, stored=stored)
            rows, stored, size = [], [], 0
    if rows:
        yield rows, Task(feed.job, packer, stored=stored)
