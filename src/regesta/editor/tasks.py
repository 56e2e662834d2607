"""A process that does one task at a time, and can be ended at any moment.

A pattern may run for ever and cannot be asked to stop. So a task has an allowance of processor
time, which it renews as it gets on; a busy machine does not use that up.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from threading import Lock
from typing import IO, Any, TypeVar

from msgspec import Struct

from regesta.errors import RegestaError
from regesta.pipeline.run import RunStage

Item = TypeVar("Item")

SECONDS = 4.0  # for one preview
_SECONDS_FOR_MANY = 20.0  # between two records of many, which may be mapped in batches
_CLOCK_FACTOR = 15  # for a task that waits, and on systems that cannot time the processor
_MOST_MEMORY = 4 * 2**30
_SECONDS_BETWEEN_REPORTS = 0.2
_OVERRUN = (
    "the rules took too long, or too much memory, and were stopped. A pattern with a repeat within"
    ' a repeat, such as "(a+)+", can run for ever.'
)
_DIED = "the run's process died. The next run goes on from where it was."
_COMMAND = (sys.executable, "-P", "-c", f"import {__name__} as it; it.serve()")


class TaskStopped(RegestaError):
    """A task was ended before it had an answer."""


class TaskProgress(Struct):
    done: int = 0  # records; in a run, the bytes that its stage has read
    stage: RunStage | None = None


class TaskRunner:
    """Threads may share it. One that is not `limited` is for the project's own run."""

    def __init__(self, limited: bool = True) -> None:
        self.progress: TaskProgress | None = None  # None while it is idle
        self._limited = limited
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = Lock()
        self._is_stopped = False

    def call(self, task: Callable[..., Item], *arguments: Any) -> Item:
        with self._turn:
            if self._is_stopped:  # perhaps just as it answered
                self._end()
            self.progress, self._is_stopped = TaskProgress(), False
            try:
                kind, answer = self._ask((task, arguments, self._limited))
            finally:
                self.progress = None
        if kind == "error":
            raise answer
        result: Item = answer
        return result

    def stop(self) -> None:
        """End the task at hand, if there is one."""
        if self.progress is not None:
            self._is_stopped = True
            if process := self._process:
                process.kill()

    def close(self) -> None:
        self.stop()
        with self._turn:
            self._end()

    def _ask(self, question: object) -> tuple[str, Any]:
        if self._process and self._process.poll() is not None:
            self._end()
        self._process = process = self._process or subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the server, which then ends this
        )
        if self._is_stopped:  # while it was being started
            process.kill()
        assert process.stdin
        assert process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            _send(process.stdin, question)
            while (message := pickle.load(process.stdout))[0] == "progress":
                self.progress = message[1]
            return message[0], message[1]
        self._end()
        raise TaskStopped(
            "it was stopped." if self._is_stopped else _OVERRUN if self._limited else _DIED
        )

    def _end(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class _Parent:
    """Set in a worker only, so that a task can also be called like any other function."""

    pipe: IO[bytes] | None = None
    last_report = 0.0


def set_time_limit(seconds: float) -> None:
    """From now on the task has this much processor time; with 0, any amount."""
    if not _Parent.pipe:
        return
    faulthandler.cancel_dump_traceback_later()
    if seconds:
        faulthandler.dump_traceback_later(seconds * _CLOCK_FACTOR, exit=True)
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def report_progress(progress: TaskProgress, at_once: bool = False) -> bool:
    """Whether it was time for a report."""
    is_due = at_once or time.monotonic() - _Parent.last_report >= _SECONDS_BETWEEN_REPORTS
    if not (_Parent.pipe and is_due):
        return False
    _Parent.last_report = time.monotonic()
    _send(_Parent.pipe, ("progress", progress))
    return True


def with_progress(items: Iterable[Item]) -> Iterator[Item]:
    """Each item that is asked for shows that the task is getting on."""
    set_time_limit(_SECONDS_FOR_MANY)
    for done, item in enumerate(items):
        if report_progress(TaskProgress(done)):
            set_time_limit(_SECONDS_FOR_MANY)
        yield item


def serve() -> None:
    """The worker's side. It ends with its input."""
    _Parent.pipe = answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a Python step may print
    with suppress(EOFError, BrokenPipeError):
        while True:
            task, arguments, limited = pickle.load(sys.stdin.buffer)
            if limited:
                _limit_memory()
                set_time_limit(SECONDS)
            answer = _attempt(task, arguments)
            set_time_limit(0)
            _send(answers, answer)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))


def _attempt(task: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    """Errors travel as their words, since not all of them can be pickled."""
    try:
        return "answer", task(*arguments)
    except RegestaError as error:
        return "error", RegestaError(str(error))
    except OSError as error:
        return "error", RegestaError(f"{error.filename or 'a file'}: {error.strerror or error}.")
    except (MemoryError, RecursionError, SyntaxError):
        return "error", RegestaError("the rules are too large or too deeply nested.")
    except Exception as error:
        traceback.print_exc()
        return "error", RegestaError(f"this failed: {type(error).__name__}: {error}")
