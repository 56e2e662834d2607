"""The processes of a pool."""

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


class _Payload(Struct):
    """What goes through the pipe: where a value lies, or else the value itself."""

    tray: int | None
    size: int = 0
    value: Any = None


class _SharedBuffers:
    """Each carries one task to a worker, and the answer back."""

    def __init__(self, count: int) -> None:
        self._trays = [mmap.mmap(-1, _BUFFER_BYTES) for _ in range(count)]
        self._free = list(range(count))

    def borrow(self) -> int | None:
        return self._free.pop() if self._free else None

    def give_back(self, tray: int | None) -> None:
        if tray is not None:
            self._free.append(tray)

    def pack(self, value: Any, tray: int | None) -> _Payload:
        if tray is None:
            return _Payload(tray, value=value)
        memory = self._trays[tray]
        memory.seek(0)
        try:
            pickle.dump(value, memory, pickle.HIGHEST_PROTOCOL)
        except ValueError:  # it is too large
            return _Payload(tray, value=value)
        return _Payload(tray, memory.tell())

    def unpack(self, parcel: _Payload) -> Any:
        if parcel.tray is None or not parcel.size:
            return parcel.value
        return pickle.loads(memoryview(self._trays[parcel.tray])[: parcel.size])


_MOST_ON_WINDOWS = 61
_SECONDS_BETWEEN_CHECKS = 0.5

# The state of a worker.
_buffers = _SharedBuffers(0)
_is_working = False
_is_dismissed = False


class WorkerProcesses:
    def __init__(self, count: int, most_tasks: int) -> None:
        # A fork inherits the compiled mapping, and a script needs no __main__ guard for it.
        forks = sys.platform == "linux"
        self._trays = _SharedBuffers(most_tasks if forks else 0)
        context = get_context("fork" if forks else "spawn")
        count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        self._dismissal, self._dismiss = context.Pipe(duplex=False)
        equipment = (self._trays, self._dismissal)
        self._executor = ProcessPoolExecutor(count, context, _prepare, equipment)
        self.stopped = False

    def submit(self, function: Callable[[Any], Any], argument: Any) -> Callable[[], Any]:
        """Start a task. Calling the result waits for its answer."""
        parcel = self._trays.pack(argument, self._trays.borrow())
        with self._noticing_deaths():
            return partial(self._answer, self._executor.submit(_work, function, parcel))

    def stop(self) -> None:
        """Interrupt the tasks in hand: with a slow Python step, they might take minutes."""
        self._dismiss.send_bytes(b"")
        self._executor.shutdown(cancel_futures=True)
        self.stopped = True

    def _answer(self, future: Future[_Payload]) -> Any:
        with self._noticing_deaths():
            while not futures.wait([future], _SECONDS_BETWEEN_CHECKS).done:
                self._end_cut_off_answer()
            parcel = future.result()
        answer = self._trays.unpack(parcel)
        self._trays.give_back(parcel.tray)
        return answer

    def _end_cut_off_answer(self) -> None:
        """If a worker dies while it answers, the executor waits for the rest until the pipe closes.

        It has no public way to close that.
        """
        executor: Any = self._executor
        processes = list(executor._processes.values())
        if wait([process.sentinel for process in processes], 0):
            for process in processes:
                process.terminate()
            executor._result_queue._writer.close()

    @contextmanager
    def _noticing_deaths(self) -> Iterator[None]:
        try:
            yield
        except BrokenExecutor:
            self.stop()
            raise RegestaError(
                "a worker process died, for lack of memory or in a Python step. "
                "Try again with -j 1."
            ) from None


def _work(function: Callable[[Any], Any], parcel: _Payload) -> _Payload:
    global _is_working
    try:
        _is_working = True
        if _is_dismissed:
            raise CancelledError
        return _buffers.pack(function(_buffers.unpack(parcel)), parcel.tray)
    finally:
        _is_working = False


def _prepare(trays: _SharedBuffers, dismissal: Connection) -> None:
    global _buffers
    _buffers = trays
    gc.freeze()  # what was inherited, connections included, is the parent's to finalise
    signal.signal(signal.SIGINT, _interrupt_task)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_follow_parent, args=(dismissal,), daemon=True).start()


def _interrupt_task(*_: object) -> None:
    """What Ctrl-C means is for the parent to say. Between tasks, a message might be cut short."""
    if _is_dismissed and _is_working:
        raise KeyboardInterrupt


def _follow_parent(dismissal: Connection) -> None:
    global _is_dismissed
    parent = parent_process()
    assert parent
    wait([dismissal, parent.sentinel])
    _is_dismissed = True
    if _is_working and parent.is_alive():
        os.kill(os.getpid(), signal.SIGINT)
    parent.join()
    os._exit(1)  # a worker left behind by `kill -9` would hold the project's lock for ever
