"""The process pool, which works on batches in this process or on all cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Self, TypeVar

if TYPE_CHECKING:
    from regesta.processes.workers import WorkerProcesses

Tag = TypeVar("Tag")
Argument = TypeVar("Argument")
Answer = TypeVar("Answer")

_TASKS_BEFORE_WORKERS = 2  # less work than this does not repay starting processes
_TASKS_PER_WORKER = 3


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
    """Maps a function over tasks on `jobs` processes, which start once there is enough work."""

    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = jobs or available_cores()
        self._tasks_seen = 0
        self._workers: WorkerProcesses | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._workers:
            self._workers.stop()

    def map(
        self,
        function: Callable[[Argument], Answer],
        tasks: Iterable[tuple[Tag, Argument]],
        is_light: Callable[[Argument], bool] = lambda _: False,
    ) -> Iterator[tuple[Tag, Answer]]:
        """Apply `function` to each argument, and yield the answers in order with their tags.

        Tags never leave this process, and neither do the tasks that are `is_light`.
        """
        running: deque[tuple[Tag, Callable[[], Answer]]] = deque()
        for tag, argument in tasks:
            self._tasks_seen += 1
            is_early = self._tasks_seen <= _TASKS_BEFORE_WORKERS
            if self._jobs == 1 or is_early or is_light(argument):
                yield from _answers(running, leave=0)
                yield tag, function(argument)
                continue
            running.append((tag, self._started().submit(function, argument)))
            yield from _answers(running, leave=self._jobs * _TASKS_PER_WORKER - 1)
        yield from _answers(running, leave=0)

    def _started(self) -> "WorkerProcesses":
        if self._workers is None or self._workers.stopped:
            from regesta.processes.workers import WorkerProcesses

            self._workers = WorkerProcesses(self._jobs, self._jobs * _TASKS_PER_WORKER)
        return self._workers


def _answers(
    running: deque[tuple[Tag, Callable[[], Answer]]], leave: int
) -> Iterator[tuple[Tag, Answer]]:
    """Wait for the oldest tasks and yield their answers, until only `leave` are running."""
    while len(running) > leave:
        tag, wait = running.popleft()
        yield tag, wait()
