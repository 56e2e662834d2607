"""A supervised subprocess, for code that may crash, hang or have to be stopped at any moment.

Images are read in one, and the workbench tries unsaved rules in one. The parent passes a function
and its arguments to `SupervisedProcess.call`. That function can limit itself with `set_time_limit`
and `limit_memory`, and report with `send_progress`. Outside a subprocess these three do nothing, so
the function can also be called directly.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import IO, Any, TypeVar

Result = TypeVar("Result")

_COMMAND = (sys.executable, "-P", "-c", f"import {__name__} as it; it._serve()")
_KILLING_SIGNALS = (9, 15)  # KILL and TERM

_to_parent: IO[bytes] | None = None  # set in the subprocess only


class ProcessEnded(Exception):
    """The subprocess ended before it returned a result.

    If it was neither stopped nor killed, it crashed or passed its time limit.
    """

    def __init__(self, was_stopped: bool, was_killed: bool) -> None:
        super().__init__(was_stopped, was_killed)
        self.was_stopped = was_stopped  # by `SupervisedProcess.stop`
        self.was_killed = was_killed  # by anyone, such as a kernel that is short of memory


class SupervisedProcess:
    """A subprocess that runs one call at a time. Threads may share it.

    It starts with the first call, is kept for the next, and starts again if it has ended. A `quiet`
    one discards what the called code prints.
    """

    def __init__(self, quiet: bool = False) -> None:
        self.is_busy = False
        self.progress: Any = None  # what the current call last passed to `send_progress`
        self._quiet = quiet
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = Lock()
        self._is_stopped = False

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function` in the subprocess and return its result, or raise `ProcessEnded`.

        An exception counts as a crash, so the function has to return the errors that it expects.
        """
        with self._lock:
            # `stop` may have come just as the previous call returned.
            if self._is_stopped or (self._process and self._process.poll() is not None):
                self._kill()
            self._is_stopped, self.is_busy = False, True
            try:
                result: Result = self._exchange((function, arguments))
            finally:
                self.is_busy, self.progress = False, None
        return result

    def stop(self) -> None:
        """End the current call, if there is one."""
        if self.is_busy:
            self._is_stopped = True
            if process := self._process:
                process.kill()

    def close(self) -> None:
        self.stop()
        with self._lock:
            self._kill()

    def _exchange(self, request: object) -> Any:
        self._process = process = self._process or self._start()
        if self._is_stopped:  # while it was starting
            process.kill()
        assert process.stdin
        assert process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            _send(process.stdin, request)
            while (message := pickle.load(process.stdout))[0] == "progress":
                self.progress = message[1]
            return message[1]
        self._reap()
        raise ProcessEnded(self._is_stopped, -process.returncode in _KILLING_SIGNALS)

    def _start(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if self._quiet else None,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent, and must not look like a crash
        )

    def _kill(self) -> None:
        if self._process:
            self._process.kill()
            self._reap()

    def _reap(self) -> None:
        """Close the pipes and wait for the subprocess to end."""
        if process := self._process:
            with suppress(OSError), process:
                pass
            self._process = None


def set_time_limit(seconds: float, processor_seconds: float = 0) -> None:
    """End the subprocess if the current call takes more time from now on. 0 means no limit.

    Windows cannot limit processor time, so only `seconds` counts there.
    """
    if not _to_parent:
        return
    faulthandler.cancel_dump_traceback_later()
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, processor_seconds)


def limit_memory(most_bytes: int) -> None:
    """Raise `MemoryError` whenever the subprocess would use more. This works on Linux only."""
    if _to_parent and sys.platform == "linux":
        import resource

        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def send_progress(progress: object) -> None:
    """Set the parent's `SupervisedProcess.progress`."""
    if _to_parent:
        _send(_to_parent, ("progress", progress))


def _serve() -> None:
    """Run calls until the input ends, so the subprocess outlives its parent by one call at most."""
    global _to_parent
    _to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the called code prints must stay out of the pipe
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            result = function(*arguments)
            set_time_limit(0)
            _send(_to_parent, ("result", result))


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
