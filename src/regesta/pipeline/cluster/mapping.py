"""Mapping on a cluster: how a task and its answer are encoded, and what a worker does with it.

A task names its source and its compression dictionaries. The worker has the mapping from its own
project file, so neither code nor a parameter's secret travels.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import zstandard
from msgspec import Struct
from msgspec.structs import replace

from regesta.mapping.protocol import Remarks
from regesta.model.record import Context, Place, Record, Reject
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.cluster.dispatch import Dispatcher, Tag
from regesta.pipeline.cluster.tasks import KILLS_ITS_WORKER, decode, encode
from regesta.pipeline.mapper import Task, TaskResult, map_and_pack
from regesta.store.packing import PackedRecord, PackedResult, Packer

_LEVEL = -1  # of compression: the coordinator's time is scarcer than bandwidth


class MappingMessage(Struct):
    """A mapping task as it travels to a worker."""

    source: str
    fingerprint: int
    dictionaries: tuple[int, int]
    contexts: list[Context]
    records: list[tuple[bytes, int, Place]]  # each with the index of its context
    rejects: dict[int, Reject]  # by their index among all pieces
    stored: Sequence[PackedRecord]


class _MappingAnswer(Struct):
    results: list[PackedResult]
    repairs: dict[str, int]
    misses: list[tuple[tuple[str, str], int]]
    warnings: dict[str, int]


class ClusterMapper:
    """Maps records on the cluster's workers, in place of this machine's cores."""

    def __init__(self, dispatcher: Dispatcher[Task, TaskResult], at_once: int) -> None:
        self._dispatcher, self._at_once = dispatcher, at_once

    def map(self, tasks: Iterable[tuple[Tag, Task]]) -> Iterator[tuple[Tag, TaskResult]]:
        return self._dispatcher.map(MappingKind(), tasks, self._at_once)


class MappingKind:
    """The `TaskKind` for mapping records."""

    def pack(self, task: Task) -> bytes:
        contexts: dict[Context, int] = {}
        records = [
            (it.data, contexts.setdefault(it.context, len(contexts)), it.place)
            for it in task.pieces
            if isinstance(it, Record)
        ]
        rejects = {at: it for at, it in enumerate(task.pieces) if isinstance(it, Reject)}
        packer = task.packer
        numbers = _number_of(packer.record_dictionary), _number_of(packer.document_dictionary)
        content = list(contexts), records, rejects, task.stored
        packed = encode(MappingMessage(task.source, task.fingerprint, numbers, *content))
        return zstandard.compress(packed, _LEVEL)

    def unpack(self, answer: bytes) -> TaskResult:
        it = decode(answer, _MappingAnswer)
        remarks = Remarks(Counter(it.repairs), Counter(dict(it.misses)), Counter(it.warnings))
        return it.results, remarks

    def size(self, task: Task) -> int:
        return len(task.pieces) + len(task.stored)

    def cut(self, task: Task, part: slice) -> Task:
        return replace(task, pieces=task.pieces[part], stored=task.stored[part])

    def join(self, answers: Sequence[TaskResult]) -> TaskResult:
        all_results, all_remarks = list[PackedResult](), Remarks()
        for results, remarks in answers:
            all_results += results
            all_remarks.repairs += remarks.repairs
            all_remarks.misses += remarks.misses
            all_remarks.warnings += remarks.warnings
        return all_results, all_remarks

    def name(self, task: Task) -> str:
        [piece] = task.pieces or task.packer.unpack_records(task.stored)
        return str(piece.place)

    def reject(self, task: Task, detail: str) -> TaskResult:
        [data] = task.packer.pack_records(task.pieces) or [b""]  # a stored record has none
        return [PackedResult(None, cause=KILLS_ITS_WORKER, detail=detail, data=data)], Remarks()


@lru_cache(maxsize=4)
def _number_of(dictionary: bytes) -> int:
    return zstandard.ZstdCompressionDict(dictionary).dict_id() if dictionary else 0


def read_task(packed: bytes) -> MappingMessage:
    return decode(zstandard.decompress(packed), MappingMessage)


def answer_to(task: MappingMessage, job: MappingJob, dictionary: Callable[[int], bytes]) -> bytes:
    """Map a task's records on a worker, and encode the answer."""
    pieces: list[Record | Reject]
    pieces = [Record(data, task.contexts[context], place) for data, context, place in task.records]
    for at, reject in task.rejects.items():
        pieces.insert(at, reject)
    packer = Packer(*(dictionary(number) if number else b"" for number in task.dictionaries))
    results, remarks = map_and_pack(
        Task(task.source, task.fingerprint, job, packer, pieces, task.stored)
    )
    if any(it.detail and it.detail.startswith("MemoryError") for it in results):
        raise MemoryError  # a step blames its record, but the batch or the worker may be at fault
    encodable = dict(remarks.repairs), list(remarks.misses.items()), dict(remarks.warnings)
    return encode(_MappingAnswer(results, *encodable))
