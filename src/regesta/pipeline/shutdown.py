"""Graceful shutdown: finishing the work in hand on SIGTERM.

Outside a `GracefulShutdown`, the commands treat that signal like Ctrl-C.
"""

import signal
import sys
from collections.abc import Iterable, Iterator
from threading import current_thread, main_thread
from typing import Self, TypeVar

Item = TypeVar("Item")

_GRACE_SECONDS = 10  # Kubernetes allows 30


class GracefulShutdown:
    """A context in which SIGTERM asks for a stop, and does not interrupt at once.

    The `KeyboardInterrupt` comes at the end of the context, on a second signal, or after ten
    seconds. Where SIGTERM would not interrupt, as in a program that calls regesta, this does
    nothing. The same holds on Windows, which has no alarm and ends a process without asking it.
    """

    def __init__(self) -> None:
        self.is_requested = False
        self._handles_signal = (
            sys.platform != "win32"
            and current_thread() is main_thread()
            and signal.getsignal(signal.SIGTERM) is signal.default_int_handler
        )

    def __enter__(self) -> Self:
        if self._handles_signal:
            signal.signal(signal.SIGTERM, self._request)
        return self

    def __exit__(self, *_: object) -> None:
        if self._handles_signal:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        if self.is_requested:
            signal.alarm(0)
            raise KeyboardInterrupt

    def until_stopped(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield the items, but fetch no further one once a stop is requested."""
        for item in items:
            yield item
            if self.is_requested:
                return

    def _request(self, *_: object) -> None:
        self.is_requested = True
        for number in (signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.default_int_handler)
        signal.alarm(_GRACE_SECONDS)
