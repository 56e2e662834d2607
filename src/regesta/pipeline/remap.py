"""Remapping: applying an edited mapping to the stored records, without harvesting them again.

A remapping may stop anywhere, and the next run goes on with it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from regesta.pipeline.mapper import TASK_BYTES, TASK_RECORDS, Mapper, Task, TaskResult
from regesta.pipeline.shutdown import GracefulShutdown
from regesta.pipeline.source_run import COMMIT_RECORDS, SourceRun
from regesta.store.database import Store
from regesta.store.packing import PackedRecord, PackedResult, Packer, unpacked_size
from regesta.store.records import PreviousResult, mark_mapped, save_remapped, stale_records
from regesta.store.sources import packer_for, set_source, source_row

_COMMIT_BYTES = 8 * 2**20  # of packed documents


def remap(
    store: Store,
    mapper: Mapper,
    source_run: SourceRun,
    run: int,
    on_mapped: Callable[[int], None] | None = None,
) -> None:
    """Map those of a source's stored records that another mapping was last applied to.

    `on_mapped` is called with each number of records that were mapped.
    """
    mapping = source_run.entry.mapping
    with store.reading() as transaction:
        if source_row(transaction, source_run.number).mapping == mapping:
            return
        packer = packer_for(transaction, source_run.number)
    with GracefulShutdown() as shutdown:
        tasks = shutdown.until_stopped(_tasks(store, source_run, packer))
        _commit_all(store, source_run, mapper.map(tasks), run, on_mapped)
    with store.writing() as transaction:
        set_source(transaction, source_run.number, mapping=mapping)


def _tasks(
    store: Store, source_run: SourceRun, packer: Packer
) -> Iterator[tuple[list[PreviousResult], Task]]:
    previous, stored, size = list[PreviousResult](), list[PackedRecord](), 0
    for result, record in stale_records(store, source_run.number, source_run.entry.mapping):
        previous.append(result)
        stored.append(record)
        size += unpacked_size(record.data)
        if size >= TASK_BYTES or len(stored) >= TASK_RECORDS:
            yield previous, source_run.task(packer, stored=stored)
            previous, stored, size = [], [], 0
    if stored:
        yield previous, source_run.task(packer, stored=stored)


def _commit_all(
    store: Store,
    source_run: SourceRun,
    mapped: Iterable[tuple[list[PreviousResult], TaskResult]],
    run: int,
    on_mapped: Callable[[int], None] | None,
) -> None:
    mapping = source_run.entry.mapping
    waiting: list[tuple[PreviousResult, PackedResult]] = []
    size = 0
    for previous, (results, remarks) in mapped:
        source_run.report.add_remarks(remarks)
        if on_mapped:
            on_mapped(len(results))
        for old, new in zip(previous, results, strict=True):
            waiting.append((old, new))
            size += sum(len(version.body or b"") for version in new.versions)
            if old.missing is None:
                source_run.count(old.id, new, old.status)
        if len(waiting) >= COMMIT_RECORDS or size >= _COMMIT_BYTES:
            _commit(store, waiting, mapping, run)
            waiting, size = [], 0
    _commit(store, waiting, mapping, run)


def _commit(
    store: Store, results: Sequence[tuple[PreviousResult, PackedResult]], mapping: int, run: int
) -> None:
    with store.writing() as transaction:
        save_remapped(transaction, results, run)
        if not store.is_dry_run:  # marking rewrites every record, and a dry run is never resumed
            mark_mapped(transaction, [old.id for old, _ in results], mapping)
