"""Prepare images in supervised subprocesses, so that a file that crashes libvips ends no run."""

from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue

from regesta.errors import OutputError
from regesta.images.copies import Copies
from regesta.images.facts import BadImage, ImageFacts
from regesta.processes.supervised import ProcessEnded, SupervisedProcess, set_time_limit

CRASHED = "reading it crashed libvips, or took too long"
KILLED = "the process that read it was killed, perhaps for lack of memory"

_LONGEST_SECONDS = 20 * 60  # for one image


class IsolatedPreparer:
    """Runs a `pyramid.Preparer` in subprocesses.

    Threads may share it. Each gets a subprocess, which is kept for the next image until `close`.
    """

    def __init__(self, copies: Copies, megapixels: int) -> None:
        self._copies = copies
        self._megapixels = megapixels
        self._idle: SimpleQueue[SupervisedProcess] = SimpleQueue()

    def prepare(self, original: Path | bytes) -> ImageFacts:
        """Make the copy of a file or a download.

        Raises `BadImage` for a fault of the image, and `OutputError` for one of the machine.
        """
        with self._copies.staging_folder() as folder:
            folder.require_room()
            process = self._idle_process()
            arguments = original, folder, self._megapixels, _LONGEST_SECONDS
            try:
                result = process.call(_prepare, *arguments)
            except ProcessEnded as ended:
                cause = KILLED if ended.was_killed else CRASHED
                raise BadImage(cause, is_transient=ended.was_killed) from None
            self._idle.put(process)
            if isinstance(result, Exception):
                raise result
            return result

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _idle_process(self) -> SupervisedProcess:
        try:
            return self._idle.get_nowait()
        except Empty:
            return _start_process()


def _start_process() -> SupervisedProcess:
    """Load libvips before the first image, so that no image is blamed if that fails."""
    process = SupervisedProcess(quiet=True)
    try:
        process.call(_load_libvips)
    except ProcessEnded:
        message = 'libvips does not start. `python -c "import pyvips"` tells why.'
        raise OutputError(message) from None
    return process


def _load_libvips() -> None:
    import_module("regesta.images.pyramid")


def _prepare(
    original: Path | bytes, copies: Copies, megapixels: int, seconds: float
) -> ImageFacts | Exception:
    """Prepare one image. This runs in the subprocess."""
    from regesta.images.pyramid import Preparer

    set_time_limit(seconds)
    try:
        return Preparer(copies, megapixels).prepare(original)
    except (BadImage, OutputError) as fault:
        return fault
    except OSError as error:
        return OutputError(f"cannot write to {copies.folder}: {error.strerror}.")
