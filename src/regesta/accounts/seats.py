"""Keeping a service that hangs from tying up all of the server's threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore, local

from regesta.errors import UnreachableError

_QUEUE_SECONDS = 2


class Seats:
    """A thread takes one while it waits for the service. It never needs two.

    Others queue for a moment. Once that was in vain, none queues until the service answers again.
    """

    def __init__(self, service: str, count: int) -> None:
        self._service = service
        self._free = Semaphore(count)
        self._thread = local()
        self._is_stalled = False

    @contextmanager
    def taken(self) -> Iterator[None]:
        if getattr(self._thread, "is_seated", False):
            yield
            return
        if not self._free.acquire(timeout=0 if self._is_stalled else _QUEUE_SECONDS):
            self._is_stalled = True
            raise UnreachableError(f"{self._service} has yet to answer earlier requests.")
        self._thread.is_seated = True
        try:
            yield
            self._is_stalled = False
        finally:
            self._thread.is_seated = False
            self._free.release()
