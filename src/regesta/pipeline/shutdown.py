"""Finishing the work in hand on SIGTERM. Elsewhere the commands take that signal for Ctrl-C."""

import signal
import sys
from collections.abc import Iterable, Iterator
from threading import current_thread, main_thread
from typing import Self, TypeVar

Item = TypeVar("Item")

_GRACE_SECONDS = 10  # Kubernetes allows 30


class GracefulShutdown:
    """Puts off SIGTERM's interruption to its end, to a second signal, or by ten seconds at most.

    Where SIGTERM would not interrupt, as in a program that calls regesta, it does nothing. Nor
    on Windows, which has no alarm but ends a process without asking it.
    """

    def __init__(self) -> None:
        self._is_asked = False
        self._is_in_charge = (
            sys.platform != "win32"
            and current_thread() is main_thread()
            and signal.getsignal(signal.SIGTERM) is signal.default_int_handler
        )

    def __enter__(self) -> Self:
        if self._is_in_charge:
            signal.signal(signal.SIGTERM, self._ask)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_in_charge:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        if self._is_asked:
            signal.alarm(0)
            raise KeyboardInterrupt

    def until_stopped(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            yield item
            if self._is_asked:
                return

    def _ask(self, *_: object) -> None:
        self._is_asked = True
        for number in (signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.default_int_handler)
        signal.alarm(_GRACE_SECONDS)
