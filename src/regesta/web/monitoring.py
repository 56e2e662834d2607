"""Monitoring: health probes for load balancers and orchestrators, and metrics for Prometheus."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import inf
from threading import Lock
from time import monotonic, perf_counter

import prometheus_client as prometheus
from anyio import CapacityLimiter, to_thread
from prometheus_client import CollectorRegistry, start_http_server
from starlette.responses import PlainTextResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regesta.errors import RegestaError
from regesta.version import VERSION

_log = logging.getLogger(__name__)

_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)  # seconds

_request_log = logging.getLogger("regesta.web.requests")


class HealthCheck:
    """A check that passes unless `attempt` raises. Its result is cached for some seconds."""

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
    """Middleware that answers /healthz, /readyz and /statusz. Being public, they say yes or no.

    Each check has a thread of its own, so that a server that is only busy still passes.
    """

    def __init__(self, app: ASGIApp, ready: HealthCheck, healthy: HealthCheck) -> None:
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


class RequestMetrics:
    """Middleware that counts, times and logs requests by route, never by what a visitor wrote."""

    def __init__(
        self, app: ASGIApp, routers: Iterable[Router], is_healthy: Callable[[], bool]
    ) -> None:
        self._app = app
        self._routes = [it for router in routers for it in router.routes if isinstance(it, Route)]
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        prometheus.Info("regesta", "The release.", registry=registry).info({"version": VERSION})
        prometheus.Gauge(
            "regesta_healthy", "1 if `regesta status` says healthy.", registry=registry
        ).set_function(is_healthy)
        self._requests = prometheus.Counter(
            "regesta_requests", "Requests.", ["route", "method", "status"], registry=registry
        )
        self._seconds = prometheus.Histogram(
            "regesta_request_seconds", "Their time.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._in_progress = prometheus.Gauge(
            "regesta_requests_in_progress", "Those at work or waiting.", registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status, started = 500, perf_counter()

        async def send_and_observe(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._in_progress.track_inprogress():
                await self._app(scope, receive, send_and_observe)
        finally:
            self._observe(scope, status, perf_counter() - started)

    def _observe(self, scope: Scope, status: int, seconds: float) -> None:
        fitting = (it.path_format for it in self._routes if it.path_regex.match(scope["path"]))
        route = next(fitting, "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._requests.labels(route, method, status).inc()
        self._seconds.labels(route).observe(seconds)
        facts = {"route": route, "method": method, "status": status, "seconds": round(seconds, 4)}
        _request_log.info("request", extra={"facts": facts})


@contextmanager
def metrics_server(registry: CollectorRegistry, host: str, port: int) -> Iterator[None]:
    """Serve the metrics on a port of their own, which visitors do not reach."""
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        cause = f"cannot offer metrics on {host}, port {port}: {error.strerror}."
        raise RegestaError(cause) from None
    with server:
        try:
            yield
        finally:
            server.shutdown()


def _answer(text: str, status: int) -> ASGIApp:
    return PlainTextResponse(f"{text}\n", status, {"Cache-Control": "no-store"})
