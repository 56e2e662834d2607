"""Preparing images in processes of their own, so that a file that crashes libvips costs no run."""

import faulthandler
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from regesta.errors import OutputError
from regesta.images.copies import Copies
from regesta.images.facts import BadImage, ImageFacts

CRASHED = "reading it crashed libvips, or took too long"
KILLED = "the process that read it was killed, perhaps for lack of memory"

_LONGEST_SECONDS = 20 * 60  # for one image
_KILLING_SIGNALS = (9, 15)  # KILL and TERM
_COMMAND = (sys.executable, "-P", "-c", f"import {__name__} as it; it.serve()")


class IsolatedPreparer:
    """Raises `BadImage` for a fault of the image, and `OutputError` for one of the machine.

    Threads may share it. Each gets a process, which is kept for the next image until `close`.
    """

    def __init__(self, copies: Copies, megapixels: int) -> None:
        self._copies = copies
        self._megapixels = megapixels
        self._idle: SimpleQueue[_Worker] = SimpleQueue()

    def prepare(self, original: Path | bytes) -> ImageFacts:
        with self._copies.receiving() as folder:
            folder.require_room()
            return self._prepare(original, folder)

    def _prepare(self, original: Path | bytes, folder: Copies) -> ImageFacts:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._start()
        answer = worker.ask((original, folder))
        if answer is None:
            was_killed = worker.end()
            raise BadImage(KILLED if was_killed else CRASHED, is_passing=was_killed)
        self._idle.put(worker)
        if not isinstance(answer, ImageFacts):
            raise answer
        return answer

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().end()

    def _start(self) -> "_Worker":
        worker = _Worker()
        if worker.ask((self._megapixels, _LONGEST_SECONDS)) is None:
            worker.end()
            raise OutputError('libvips does not start. `python -c "import pyvips"` tells why.')
        return worker


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # or Ctrl-C would look like the image's fault
        )

    def ask(self, question: object) -> Any:
        """None if the process has died."""
        assert self._process.stdin
        assert self._process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(question, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)

    def end(self) -> bool:
        """Whether it had been killed from outside."""
        self._process.communicate()
        return -self._process.returncode in _KILLING_SIGNALS


def serve() -> None:
    """The worker. It ends with its input, and so outlives its parent by one image at most."""
    from regesta.images.pyramid import Preparer

    megapixels, seconds = pickle.load(sys.stdin.buffer)
    answer: object = "ready"
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        try:
            original, copies = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = Preparer(copies, megapixels).prepare(original)
        except (BadImage, OutputError) as fault:
            answer = fault
        except OSError as error:
            answer = OutputError(f"cannot write to {copies.folder}: {error.strerror}.")
        faulthandler.cancel_dump_traceback_later()
