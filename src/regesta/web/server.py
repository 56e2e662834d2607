"""Running an application on a port: `regesta serve`, and the steps that all servers share.

This module imports no web framework until it is needed, so it can name a missing extra.
"""

import errno
import os
import socket
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING

from regesta.errors import ConfigError, RegestaError
from regesta.extras import require
from regesta.model.query import Query
from regesta.pipeline.status import status
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.search.service import Catalogue
from regesta.web.settings import web_settings

if TYPE_CHECKING:
    from starlette.types import ASGIApp


_LIBRARIES = (
    "argon2",
    "authlib",
    "cachetools",
    "fastapi",
    "prometheus_client",
    "pyvips",
    "strawberry",
    "uvicorn",
    "xstatic",
)
_SHUTDOWN_SECONDS = 10
_SEND_TIMEOUT_SECONDS = 60  # a client that stops reading a reply is then disconnected


def serve(
    project: Project,
    host: str | None = None,
    port: int | None = None,
    on_ready: Callable[[str], None] | None = None,
    metrics: tuple[str, int] | None = None,
) -> None:
    """Serve a project until Ctrl-C or SIGTERM. `host` and `port` overrule its settings.

    `metrics` is a further host and port, for Prometheus.
    """
    require_web_extra()
    from regesta.web.app import ROUTERS, create_app
    from regesta.web.monitoring import HealthCheck, Probes, RequestMetrics, metrics_server

    settings = web_settings(project)
    with Catalogue(project) as catalogue:
        catalogue.search(Query(limit=0))  # fail now, and not at each visitor's request
    with (
        listen(host or settings.host, settings.port if port is None else port) as listener,
        ExitStack() as stack,
    ):
        app = create_app(project)
        ready = HealthCheck("not ready", lambda: app.state.site.catalogue.search(Query(limit=0)), 1)
        healthy = HealthCheck("not healthy", lambda: _require_health(project), 10)
        metered = RequestMetrics(app, ROUTERS, healthy.passes)
        if metrics:
            stack.enter_context(metrics_server(metered.registry, *metrics))
        probed = Probes(metered, ready, healthy)
        names = [*settings.names, *filter(None, [settings.url])]
        serve_app(probed, listener, names, on_ready)


def require_web_extra() -> None:
    """Check that the `web` extra is installed. Call this before importing an application."""
    require("web", "serving", *_LIBRARIES)


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket, or explain why that fails. Port 0 takes any free port."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RegestaError(
                f"port {port} is in use. End the program that has it, or choose another: --port N"
            ) from None
        if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
            raise ConfigError(f'"{host}" is not an address of this machine.') from None
        cause = os.strerror(error.errno or 0)
        raise RegestaError(f"cannot listen on {host}, port {port}: {cause}.") from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux; each connection inherits it
        listener.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _SEND_TIMEOUT_SECONDS * 1000
        )
    return listener


def serve_app(
    app: "ASGIApp",
    listener: socket.socket,
    names: Iterable[str] = (),
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Run an application until Ctrl-C or SIGTERM. `on_ready` gets its URL once it takes requests.

    On loopback, or if there are `names`, a request's Host must be this machine or one of them.
    """
    import uvicorn

    from regesta.web.security import HostCheckMiddleware

    names = list(names)
    if names or _is_loopback(listener):
        app = HostCheckMiddleware(app, names)
    # Request lines hold visitors' searches and addresses, so none is logged.
    config = uvicorn.Config(
        app,
        log_config=None,  # its errors go where ours do
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    with suppress(KeyboardInterrupt), listener:
        if on_ready:
            on_ready(_url_of(listener))
        uvicorn.Server(config).run([listener])


def _require_health(project: Project) -> None:
    """Raise the project's first problem. Its file is read again, as it may have been edited."""
    current = load_project(project.file, for_reading=True) if project.file else project
    if problems := status(current, count_images=False).problems:
        raise RegestaError(problems[0])


def _is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
