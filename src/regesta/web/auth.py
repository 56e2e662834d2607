"""Authentication of requests: the session cookie, and protection against cross-site requests.

A visitor is a `User`, or None if they are not signed in. An anonymous visitor gets no cookie.
"""

import logging
from collections.abc import Collection

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regesta.accounts.limiters import network_of
from regesta.accounts.service import AccountService, NewSession
from regesta.accounts.users import User, require_curator, require_user
from regesta.errors import RegestaError
from regesta.web.settings import WebSettings

_COOKIE = "sid"

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_PUBLIC_PATHS = ("/iiif/", "/portal/", "/graphql/", "/robots.txt")  # the same for all visitors
_CROSS_SITE_MESSAGE = (
    "A change must come from this site's own pages. A program sends the header Origin.\n"
)


class SessionMiddleware:
    """Refuses cross-site changes, looks up the session, and keeps a user's responses uncached."""

    def __init__(self, app: ASGIApp, accounts: AccountService, settings: WebSettings) -> None:
        self._app, self._accounts = app, accounts
        self._hosts = {_host_of(it) for it in (*settings.names, settings.url) if it}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        sid, is_change = connection.cookies.get(_COOKIE), scope["method"] not in _SAFE_METHODS
        if is_change and _is_cross_site(connection.headers, self._hosts, bool(sid)):
            return await PlainTextResponse(_CROSS_SITE_MESSAGE, 403)(scope, receive, send)
        if sid and (is_change or not scope["path"].startswith(_PUBLIC_PATHS)):
            await self._look_up(scope, sid)
            send = _uncached(send)
        return await self._app(scope, receive, send)

    async def _look_up(self, scope: Scope, sid: str) -> None:
        """Find the session's user. If Redis or the provider is down, the visitor is anonymous."""
        try:
            scope["regesta.visitor"] = await run_in_threadpool(self._accounts.user_of, sid)
        except RegestaError as error:
            logging.getLogger(__name__).warning("cannot tell who is asking: %s", error)
            scope["regesta.session_error"] = error


class VisitorMixin:
    """The visitor of a request, for the contexts of pages and GraphQL resolvers."""

    request: Request

    @property
    def visitor(self) -> User | None:
        return visitor_of(self.request)

    @property
    def user(self) -> User:
        """The signed-in user. Raises `NotSignedIn` for an anonymous visitor."""
        return require_user(known_visitor(self.request))

    @property
    def curator(self) -> User:
        """The signed-in curator. Raises `NotSignedIn` or `Forbidden` for anybody else."""
        return require_curator(self.user)

    @property
    def address(self) -> str:
        """The client's network address, as rate limits count it."""
        return network_of(self.request.client.host) if self.request.client else ""


def visitor_of(request: Request) -> User | None:
    """Return the signed-in user, or None. Public pages use this, and work during an outage."""
    return request.scope.get("regesta.visitor")


def known_visitor(request: Request) -> User | None:
    """Like `visitor_of`, but raise the error if the session could not be checked.

    Whatever needs a user calls this, so that an outage is not taken for the end of a session.
    """
    if error := request.scope.get("regesta.session_error"):
        raise error
    return visitor_of(request)


def begin_session(request: Request, session: NewSession) -> None:
    """Switch the request to a new session, and end the one that it came with."""
    if earlier := sid_of(request):
        request.app.state.site.accounts.sessions.end(earlier)
    _set_session(request, session.sid, session.user)


def forget_session(request: Request) -> None:
    """Make the rest of the request anonymous, and have `with_session` delete the cookie."""
    _set_session(request, "", None)


def sid_of(request: Request) -> str:
    """Return the id of the request's current session, or "" if it has none."""
    return str(request.scope.get("regesta.sid", request.cookies.get(_COOKIE, "")))


def with_session(request: Request, response: Response) -> Response:
    """Set or delete the cookie if a session has begun or ended during this request."""
    if (sid := request.scope.get("regesta.sid")) is not None:
        seconds = request.app.state.site.accounts.sessions.seconds if sid else 0
        set_cookie(request, response, _COOKIE, sid, seconds)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    """Set a cookie that scripts cannot read. It is `Secure` if the site is reached by HTTPS."""
    is_secure = request.url.scheme == "https" or (
        request.app.state.site.origin(request).startswith("https:")
    )
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="lax")
    response.headers["Cache-Control"] = "private, no-store"


def _set_session(request: Request, sid: str, user: User | None) -> None:
    request.scope.update(
        {"regesta.sid": sid, "regesta.visitor": user, "regesta.session_error": None}
    )


def _is_cross_site(headers: Headers, hosts: Collection[str], has_session: bool) -> bool:
    """Tell whether a request comes from another site, by headers that no page can forge."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if origin := headers.get("origin"):
        return _host_of(origin) not in (_host_of(headers.get("host", "?")), *hosts)
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    return has_session and media_type != "application/json"  # no form can send JSON


def _host_of(address: str) -> str:
    """Return a URL's host and port. Browsers leave out the ports 80 and 443, and so does this."""
    host = address.lower().rpartition("://")[2].rstrip("/")
    return host.removesuffix(":443").removesuffix(":80")


def _uncached(send: Send) -> Send:
    async def send_uncached(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)["Cache-Control"] = "private, no-store"
        await send(message)

    return send_uncached
