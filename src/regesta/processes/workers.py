"""The worker processes behind a `Pool`, which imports this module only when it needs them."""

import gc
import mmap
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any

from msgspec import Struct

from regesta.errors import RegestaError

_BUFFER_BYTES = 8 * 2**20  # only the part that is used takes up memory

_MOST_ON_WINDOWS = 61
_SECONDS_BETWEEN_CHECKS = 0.5

# The state of a worker process.
_buffers: "_SharedBuffers"
_is_working = False
_is_stopping = False


class _Payload(Struct):
    """A value on its way through the pipe: its place in a shared buffer, or else the value."""

    buffer: int | None  # the number of the shared buffer
    size: int = 0
    value: Any = None


class WorkerProcesses:
    """A `ProcessPoolExecutor` that can be interrupted, reports deaths and ends with its parent."""

    def __init__(self, count: int, most_tasks: int) -> None:
        # A fork inherits the compiled mapping, and a script needs no __main__ guard for it.
        forks = sys.platform == "linux"
        self._buffers = _SharedBuffers(most_tasks if forks else 0)
        context = get_context("fork" if forks else "spawn")
        count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        self._stop_receiver, self._stop_sender = context.Pipe(duplex=False)
        shared = (self._buffers, self._stop_receiver)
        self._executor = ProcessPoolExecutor(count, context, _initialise_worker, shared)
        self.stopped = False

    def submit(self, function: Callable[[Any], Any], argument: Any) -> Callable[[], Any]:
        """Start a task, and return a function that waits for its answer."""
        payload = self._buffers.pack(argument, self._buffers.acquire())
        with self._reporting_deaths():
            return partial(self._answer, self._executor.submit(_run_task, function, payload))

    def stop(self) -> None:
        """Interrupt the running tasks, which might take minutes with a slow Python step."""
        self._stop_sender.send_bytes(b"")
        self._executor.shutdown(cancel_futures=True)
        self.stopped = True

    def _answer(self, future: Future[_Payload]) -> Any:
        with self._reporting_deaths():
            while not futures.wait([future], _SECONDS_BETWEEN_CHECKS).done:
                self._unblock_if_worker_died()
            payload = future.result()
        answer = self._buffers.unpack(payload)
        self._buffers.release(payload.buffer)
        return answer

    def _unblock_if_worker_died(self) -> None:
        """Close the executor's result pipe if a worker has died. There is no public way to do so.

        If the worker died in the middle of an answer, the executor would wait for the rest.
        """
        executor: Any = self._executor
        processes = list(executor._processes.values())
        if wait([process.sentinel for process in processes], 0):
            for process in processes:
                process.terminate()
            executor._result_queue._writer.close()

    @contextmanager
    def _reporting_deaths(self) -> Iterator[None]:
        try:
            yield
        except BrokenExecutor:
            self.stop()
            raise RegestaError(
                "a worker process died, for lack of memory or in a Python step. "
                "Try again with -j 1."
            ) from None


class _SharedBuffers:
    """Memory that is shared with forked workers. A buffer carries one task and then its answer.

    Through a pipe, a batch costs several times more.
    """

    def __init__(self, count: int) -> None:
        self._buffers = [mmap.mmap(-1, _BUFFER_BYTES) for _ in range(count)]
        self._free = list(range(count))

    def acquire(self) -> int | None:
        return self._free.pop() if self._free else None

    def release(self, buffer: int | None) -> None:
        if buffer is not None:
            self._free.append(buffer)

    def pack(self, value: Any, buffer: int | None) -> _Payload:
        if buffer is None:
            return _Payload(buffer, value=value)
        memory = self._buffers[buffer]
        memory.seek(0)
        try:
            pickle.dump(value, memory, pickle.HIGHEST_PROTOCOL)
        except ValueError:  # it is too large
            return _Payload(buffer, value=value)
        return _Payload(buffer, memory.tell())

    def unpack(self, payload: _Payload) -> Any:
        if payload.buffer is None or not payload.size:
            return payload.value
        return pickle.loads(memoryview(self._buffers[payload.buffer])[: payload.size])


def _run_task(function: Callable[[Any], Any], payload: _Payload) -> _Payload:
    global _is_working
    try:
        _is_working = True
        if _is_stopping:
            raise CancelledError
        return _buffers.pack(function(_buffers.unpack(payload)), payload.buffer)
    finally:
        _is_working = False


def _initialise_worker(buffers: _SharedBuffers, stop_receiver: Connection) -> None:
    global _buffers
    _buffers = buffers
    gc.freeze()  # what was inherited, connections included, is the parent's to finalise
    signal.signal(signal.SIGINT, _interrupt_task)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_watch_parent, args=(stop_receiver,), daemon=True).start()


def _interrupt_task(*_: object) -> None:
    """Handle SIGINT in a worker: interrupt a running task, once the parent has decided to stop.

    Between tasks the signal is ignored, because it might cut a message short.
    """
    if _is_stopping and _is_working:
        raise KeyboardInterrupt


def _watch_parent(stop_receiver: Connection) -> None:
    """Interrupt this worker's task when the pool stops, and exit when the parent has ended."""
    global _is_stopping
    parent = parent_process()
    assert parent
    wait([stop_receiver, parent.sentinel])
    _is_stopping = True
    if _is_working and parent.is_alive():
        os.kill(os.getpid(), signal.SIGINT)
    parent.join()
    os._exit(1)  # a worker left behind by `kill -9` would hold the project's lock for ever
