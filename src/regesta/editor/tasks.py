"""The workbench's tasks, run in a supervised subprocess with limits of time and memory.

A regular expression in a draft may run for ever, and cannot be interrupted. So a task has a limit
of processor time, which a busy machine does not use up. A long task renews it as it makes progress.
"""

import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from regesta.errors import RegestaError
from regesta.processes.supervised import (
    ProcessEnded,
    SupervisedProcess,
    limit_memory,
    send_progress,
    set_time_limit,
)

if TYPE_CHECKING:  # a preview does not need the pipeline
    from regesta.pipeline.run import RunStage

Item = TypeVar("Item")

_SECONDS = 4.0  # for one preview
_SECONDS_FOR_MANY = 20.0  # between two records of many, which may be mapped in batches
_CLOCK_FACTOR = 15  # for a task that waits, and on systems that cannot time the processor
_MOST_MEMORY = 4 * 2**30
_SECONDS_BETWEEN_REPORTS = 0.2
_OVER_LIMIT = (
    "the rules took too long, or too much memory, and were stopped. A pattern with a repeat within"
    ' a repeat, such as "(a+)+", can run for ever.'
)
_DIED = "the run's process died. The next run goes on from where it was."

_last_report = 0.0


class TaskStopped(RegestaError):
    """A task was stopped, passed a limit or crashed before it had a result."""


class TaskProgress(Struct):
    """How far a running task has got."""

    done: int = 0  # records; in a run, the bytes that its stage has read
    stage: "RunStage | None" = None


class TaskRunner:
    """Runs one task at a time. Threads may share it. Only a project's run is not `limited`."""

    def __init__(self, limited: bool = True) -> None:
        self._limited = limited
        self._process = SupervisedProcess()

    @property
    def progress(self) -> TaskProgress | None:
        """The progress of the running task, or None if there is none."""
        return (self._process.progress or TaskProgress()) if self._process.is_busy else None

    def call(self, task: Callable[..., Item], *arguments: Any) -> Item:
        """Return the task's result. Whatever goes wrong in it is raised as a `RegestaError`."""
        try:
            result: Item = self._process.call(_run_task, task, arguments, self._limited)
        except ProcessEnded as ended:
            cause = _OVER_LIMIT if self._limited else _DIED
            raise TaskStopped("it was stopped." if ended.was_stopped else cause) from None
        if isinstance(result, RegestaError):
            raise result
        return result

    def stop(self) -> None:
        """End the running task, if there is one."""
        self._process.stop()

    def close(self) -> None:
        self._process.close()


def renew_time_limit(seconds: float) -> None:
    """Give the running task this much processor time from now on."""
    set_time_limit(seconds * _CLOCK_FACTOR, processor_seconds=seconds)


def report_progress(progress: TaskProgress, at_once: bool = False) -> bool:
    """Report the running task's progress, unless it just did. Return whether it was reported."""
    global _last_report
    is_due = at_once or time.monotonic() - _last_report >= _SECONDS_BETWEEN_REPORTS
    if is_due:
        _last_report = time.monotonic()
        send_progress(progress)
    return is_due


def with_progress(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items, and meanwhile report their number and renew the time limit."""
    renew_time_limit(_SECONDS_FOR_MANY)
    for done, item in enumerate(items):
        if report_progress(TaskProgress(done)):
            renew_time_limit(_SECONDS_FOR_MANY)
        yield item


def _run_task(task: Callable[..., Any], arguments: tuple[Any, ...], limited: bool) -> Any:
    """Run a task in the subprocess. Of an error only the message is kept, as not all pickle."""
    if limited:
        limit_memory(_MOST_MEMORY)
        renew_time_limit(_SECONDS)
    try:
        return task(*arguments)
    except RegestaError as error:
        return RegestaError(str(error))
    except OSError as error:
        return RegestaError(f"{error.filename or 'a file'}: {error.strerror or error}.")
    except (MemoryError, RecursionError, SyntaxError):
        return RegestaError("the rules are too large or too deeply nested.")
    except Exception as error:
        traceback.print_exc()
        return RegestaError(f"this failed: {type(error).__name__}: {error}")
