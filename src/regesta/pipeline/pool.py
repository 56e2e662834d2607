"""Where batches are worked on: in this process, or on all cores."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Self, TypeVar

from regesta.errors import RegestaError

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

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
    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = jobs or available_cores()
        self._tasks_seen = 0
        self._executor: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def map(
        self, function: Callable[[Argument], Answer], tasks: Iterable[tuple[Tag, Argument]]
    ) -> Iterator[tuple[Tag, Answer]]:
        """Apply `function` to each argument, in order. The tags stay in this process."""
        running: deque[tuple[Tag, Future[Answer]]] = deque()
        for tag, argument in tasks:
            self._tasks_seen += 1
            if self._jobs == 1 or self._tasks_seen <= _TASKS_BEFORE_WORKERS:
                yield tag, function(argument)
                continue
            running.append((tag, self._submit(function, argument)))
            if len(running) >= self._jobs * _TASKS_PER_WORKER:
                yield self._finish(*running.popleft())
        while running:
            yield self._finish(*running.popleft())

    def _submit(
        self, function: Callable[[Argument], Answer], argument: Argument
    ) -> "Future[Answer]":
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
        from multiprocessing import get_context

        if self._executor is None:
            # A fork inherits the compiled mapping, and a script needs no __main__ guard for it.
            context = get_context("fork" if sys.platform == "linux" else "spawn")
            self._executor = ProcessPoolExecutor(self._jobs, context, _prepare_worker)
        try:
            return self._executor.submit(function, argument)
        except BrokenExecutor:
            raise self._worker_died() from None

    def _finish(self, tag: Tag, future: "Future[Answer]") -> tuple[Tag, Answer]:
        from concurrent.futures import BrokenExecutor

        try:
            return tag, future.result()
        except BrokenExecutor:
            raise self._worker_died() from None

    def _worker_died(self) -> RegestaError:
        self.__exit__()
        return RegestaError(
            "a worker process died, for lack of memory or in a Python step. Try again with -j 1."
        )


def _prepare_worker() -> None:
    from multiprocessing import parent_process
    from threading import Thread

    def follow_parent() -> None:
        """A worker left behind by `kill -9` would hold the project's lock for ever."""
        parent = parent_process()
        assert parent
        parent.join()
        os._exit(1)

    gc.freeze()  # what was inherited, connections included, is the parent's to finalise
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=follow_parent, daemon=True).start()
