"""Counting, timing and logging requests by their route, and by nothing that a visitor wrote."""

import logging
from collections.abc import Callable, Iterable
from time import perf_counter

import prometheus_client as prometheus
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regesta.version import VERSION

_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)  # seconds

_log = logging.getLogger("regesta.web.requests")


class Metered:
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
            "regesta_request_seconds", "Their time.", ["route"], buckets=_BOUNDS, registry=registry
        )
        self._in_progress = prometheus.Gauge(
            "regesta_requests_in_progress", "Those at work or waiting.", registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status, started = 500, perf_counter()

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._in_progress.track_inprogress():
                await self._app(scope, receive, send_and_note)
        finally:
            self._note(scope, status, perf_counter() - started)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        fitting = (it.path_format for it in self._routes if it.path_regex.match(scope["path"]))
        route = next(fitting, "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._requests.labels(route, method, status).inc()
        self._seconds.labels(route).observe(seconds)
        facts = {"route": route, "method": method, "status": status, "seconds": round(seconds, 4)}
        _log.info("request", extra={"facts": facts})
