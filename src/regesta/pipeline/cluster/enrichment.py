"""Enrichment on a cluster. The worker stores the results itself, and answers with their number."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from time import sleep
from typing import Any

from msgspec import Struct

from regesta.enrich.protocol import Enricher, Metered, ThrottledEnricher, Workplace
from regesta.images.copies import Copies
from regesta.model.document import to_json
from regesta.pipeline.cluster.dispatch import open_dispatcher
from regesta.pipeline.cluster.settings import ClusterSettings
from regesta.pipeline.cluster.tasks import KILLS_ITS_WORKER, decode, encode
from regesta.pipeline.enrichment.batch import (
    MAX_CRASHES_IN_A_ROW,
    EnricherCrash,
    EnricherModel,
    InputBatch,
    enrich_locally,
)
from regesta.store.database import Store
from regesta.store.enrichments import EnrichmentResult, save_results

_DIGEST = re.compile(r'"([0-9a-f]{64})"')
_REMEMBERED = 20_000  # inputs that were sent. Those still in flight look pending in the store.


class EnrichmentMessage(Struct):
    """An enrichment task as it travels to a worker."""

    task: EnricherModel
    inputs: dict[str, Any]
    copies: list[str]  # digests of the images that the worker needs, or they would seem damaged


class _EnrichmentAnswer(Struct):
    stored: int = 0
    crash: str | None = None  # why the others stay pending


def work_on_cluster(
    settings: ClusterSettings,
    store: Store,
    enricher: Enricher,
    workplace: Workplace,
    task: EnricherModel,
    batches: Iterable[InputBatch],
) -> Iterator[int]:
    """Do what `enrich_locally` does, on the workers.

    A service is asked by one worker at a time, so that its limit holds for all of them.
    """
    at_once = 1 if isinstance(enricher, Metered | ThrottledEnricher) else settings.in_flight
    pause = enricher.pause if isinstance(enricher, ThrottledEnricher) else 0
    tasks = ((len(batch), batch) for batch in _spaced(_without_repeats(batches), pause))
    kind = _EnrichmentKind(store, workplace.copies, task)
    crash, in_a_row = None, 0
    with open_dispatcher(settings, task.name) as dispatcher:
        for size, answer in dispatcher.map(kind, tasks, at_once):
            yield answer.stored
            crash, in_a_row = answer.crash or crash, 0 if answer.stored else in_a_row + size
            if in_a_row >= MAX_CRASHES_IN_A_ROW:
                break
    if crash:
        raise EnricherCrash(crash)


def _without_repeats(batches: Iterable[InputBatch]) -> Iterator[InputBatch]:
    recent: dict[str, None] = {}
    for batch in batches:
        if new := {digest: given for digest, given in batch.items() if digest not in recent}:
            recent |= dict.fromkeys(new)
            yield new
        if len(recent) > 2 * _REMEMBERED:
            recent = dict.fromkeys(islice(recent, _REMEMBERED, None))


def _spaced(batches: Iterable[InputBatch], pause: float) -> Iterator[InputBatch]:
    for number, batch in enumerate(batches):
        if number:
            sleep(pause)
        yield batch


class _EnrichmentKind:
    """The `TaskKind` for one enricher's inputs."""

    def __init__(self, store: Store, copies: Copies, task: EnricherModel) -> None:
        self._store, self._copies, self._task = store, copies, task

    def pack(self, task: InputBatch) -> bytes:
        copies = filter(self._copies.has, _DIGEST.findall(to_json(task).decode()))
        return encode(EnrichmentMessage(self._task, dict(task), list(copies)))

    def unpack(self, answer: bytes) -> _EnrichmentAnswer:
        return decode(answer, _EnrichmentAnswer)

    def size(self, task: InputBatch) -> int:
        return len(task)

    def cut(self, task: InputBatch, part: slice) -> InputBatch:
        return dict(list(task.items())[part])

    def join(self, answers: Sequence[_EnrichmentAnswer]) -> _EnrichmentAnswer:
        crash = next((it.crash for it in answers if it.crash), None)
        return _EnrichmentAnswer(sum(it.stored for it in answers), crash)

    def name(self, task: InputBatch) -> str:
        return "one document"

    def reject(self, task: InputBatch, detail: str) -> _EnrichmentAnswer:
        results = [EnrichmentResult(digest, cause=KILLS_ITS_WORKER) for digest in task]
        with self._store.writing() as transaction:
            save_results(transaction, self._task.name, self._task.model, results)
        return _EnrichmentAnswer(len(results))


def answer_to(
    given: EnrichmentMessage, store: Store, enricher: Enricher, workplace: Workplace
) -> bytes:
    """Enrich a task's inputs on a worker, store the results, and encode the answer."""
    answer = _EnrichmentAnswer()
    try:
        for count in enrich_locally(store, enricher, workplace, given.task, [given.inputs]):
            answer.stored += count
    except EnricherCrash as crash:
        answer.crash = str(crash)
    return encode(answer)
