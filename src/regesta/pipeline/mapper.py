"""Mapping records for the store: the task that a worker gets, and what the worker does with it.

Workers import this module, so it imports nothing that needs SQL.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from regesta.mapping.protocol import Remarks
from regesta.model.record import Record, Reject
from regesta.pipeline.batch import MappingJob, map_batch
from regesta.processes.pool import Pool, Tag
from regesta.store.packing import PackedRecord, PackedResult, Packer

TASK_RECORDS = 1_000
TASK_BYTES = 2**20

# One result for each record of a task, in order, and the mapping's remarks.
TaskResult = tuple[list[PackedResult], Remarks]


class Task(Struct):
    """A batch of one source's records: either harvested `pieces`, or `stored` ones to remap."""

    source: str  # by its name and the fingerprint, a cluster's worker finds its own copy of the job
    fingerprint: int
    job: MappingJob
    packer: Packer
    pieces: Sequence[Record | Reject] = ()
    stored: Sequence[PackedRecord] = ()


def map_and_pack(task: Task) -> TaskResult:
    """Map a task's records, and hash and compress all that the store is to keep of them."""
    packer = task.packer
    pieces = packer.unpack_records(task.stored) if task.stored else task.pieces
    mapped, remarks = map_batch(task.job, [piece for piece in pieces if isinstance(piece, Record)])
    rest = iter(mapped)
    results = packer.pack_results([next(rest) if isinstance(it, Record) else it for it in pieces])
    for result, data in zip(results, packer.pack_records(task.pieces), strict=not task.stored):
        result.data = data
    return results, remarks


class Mapper(Protocol):
    """Runs `map_and_pack` somewhere: on this machine's cores, or on a cluster's workers."""

    def map(self, tasks: Iterable[tuple[Tag, Task]]) -> Iterator[tuple[Tag, TaskResult]]:
        """Yield each task's tag with its result, in order. Tags stay in this process."""


class LocalMapper:
    """A `Mapper` that uses this machine's cores."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def map(self, tasks: Iterable[tuple[Tag, Task]]) -> Iterator[tuple[Tag, TaskResult]]:
        return self._pool.map(map_and_pack, tasks)
