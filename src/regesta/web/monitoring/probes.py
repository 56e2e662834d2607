"""/healthz, /readyz and /statusz. They are public, so they tell no more than yes or no."""

import logging
from collections.abc import Callable
from math import inf
from threading import Lock
from time import monotonic

from anyio import CapacityLimiter, to_thread
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from regesta.errors import RegestaError

_log = logging.getLogger("regesta.web.monitoring.probes")


class Check:
    """Whether `attempt` works, or raises. The answer is cached for some seconds."""

    def __init__(self, failure: str, attempt: Callable[[], object], seconds: float) -> None:
        self.failure, self._attempt, self._seconds = failure, attempt, seconds
        self._lock = Lock()
        self._checked, self._has_passed = -inf, True

    def passes(self) -> bool:
        with self._lock:
            if monotonic() - self._checked >= self._seconds:
                self._has_passed = self._try()
                self._checked = monotonic()
            return self._has_passed

    def _try(self) -> bool:
        try:
            self._attempt()
        except RegestaError as error:
            if self._has_passed:
                _log.warning("%s: %s", self.failure, error)
            return False
        return True


class Probes:
    """Each check has a thread of its own, so that a server that is only busy still passes."""

    def __init__(self, app: ASGIApp, ready: Check, healthy: Check) -> None:
        self._app = app
        self._checks = {
            "/readyz": (ready, CapacityLimiter(1)),
            "/statusz": (healthy, CapacityLimiter(1)),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, path = self._app, scope.get("path")
        if path in self._checks:
            check, thread = self._checks[path]
            passes = await to_thread.run_sync(check.passes, limiter=thread)
            app = _answer("ok", 200) if passes else _answer(check.failure, 503)
        elif path == "/healthz":
            app = _answer("ok", 200)
        await app(scope, receive, send)


def _answer(text: str, status: int) -> ASGIApp:
    return PlainTextResponse(f"{text}\n", status, {"Cache-Control": "no-store"})
