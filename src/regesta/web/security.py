"""Protection for every server: the Host check, security headers and a limit on request bodies."""

import re
from collections.abc import Iterable
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOST = re.compile(r"(?:https?://)?(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?/?")
_UNKNOWN_HOST = """\
This server does not answer to that name.
If it should, list the name in regesta.toml: [web] names = ["collection.example.org"]
"""
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class HostCheckMiddleware:
    """Refuses requests for an unknown host name, which prevents DNS rebinding.

    In that attack, a foreign page points its own name at this machine. An IP address cannot be
    pointed elsewhere, so it always passes.
    """

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {"localhost", *map(_host_name, names)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and not self._is_known(Headers(scope=scope).get("host", "")):
            app = PlainTextResponse(_UNKNOWN_HOST, 400)
        await app(scope, receive, send)

    def _is_known(self, header: str) -> bool:
        name = _host_name(header)
        try:
            return name in self._names or bool(ip_address(name))
        except ValueError:
            return False


class SecurityHeadersMiddleware:
    """Adds the security headers to each response, except those that the response sets itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_with_headers)


async def read_body(request: Request, max_bytes: int) -> bytes | None:
    """Return a request's body, or None if it is too large or the client has disconnected."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                return None
    except ClientDisconnect:
        return None
    return bytes(body)


def _host_name(host: str) -> str:
    found = _HOST.fullmatch(host.lower())
    return (found[1] or found[2]) if found else ""
