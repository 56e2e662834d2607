"""Who a request comes from, and the cookie that says so. A stranger has no cookie."""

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

COOKIE = "sid"

_READING = ("GET", "HEAD", "OPTIONS")
_ALIKE_FOR_ALL = ("/iiif/", "/portal/", "/graphql/", "/robots.txt")
_FOREIGN = "A change must come from this site's own pages. A program sends the header Origin.\n"


class SessionMiddleware:
    """Looks the session up, refuses changes from other sites, and keeps replies out of caches."""

    def __init__(self, app: ASGIApp, accounts: AccountService, settings: WebSettings) -> None:
        self._app, self._community = app, accounts
        self._public = {_site_in(it) for it in (*settings.names, settings.url) if it}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        sid, is_change = connection.cookies.get(COOKIE), scope["method"] not in _READING
        if is_change and _is_foreign(connection.headers, self._public, bool(sid)):
            return await PlainTextResponse(_FOREIGN, 403)(scope, receive, send)
        if sid and (is_change or not scope["path"].startswith(_ALIKE_FOR_ALL)):
            await self._look_up(scope, sid)
            send = _privately(send)
        return await self._app(scope, receive, send)

    async def _look_up(self, scope: Scope, sid: str) -> None:
        """While Redis or the provider is away, public pages go on, as for a stranger."""
        try:
            scope["regesta.visitor"] = await run_in_threadpool(self._community.visitor, sid)
        except RegestaError as error:
            logging.getLogger(__name__).warning("cannot tell who is asking: %s", error)
            scope["regesta.trouble"] = error


def _is_foreign(headers: Headers, public: Collection[str], has_session: bool) -> bool:
    """Browsers say where a request comes from, and no page can make them lie about it."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if origin := headers.get("origin"):
        return _site_in(origin) not in (_site_in(headers.get("host", "?")), *public)
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    return has_session and media_type != "application/json"  # which no foreign form can send


def _site_in(address: str) -> str:
    """Its host, and its port unless that is a usual one, which browsers leave out."""
    site = address.lower().rpartition("://")[2].rstrip("/")
    return site.removesuffix(":443").removesuffix(":80")


def _privately(send: Send) -> Send:
    async def send_privately(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)["Cache-Control"] = "private, no-store"
        await send(message)

    return send_privately


def visitor_of(request: Request) -> User | None:
    return request.scope.get("regesta.visitor")


def known_visitor(request: Request) -> User | None:
    """For what needs a user: a session that cannot be checked just now has not ended."""
    if trouble := request.scope.get("regesta.trouble"):
        raise trouble
    return visitor_of(request)


class VisitorMixin:
    """What pages and resolvers know of whoever asks. `user` and `curator` refuse anybody else."""

    request: Request

    @property
    def visitor(self) -> User | None:
        return visitor_of(self.request)

    @property
    def user(self) -> User:
        return require_user(known_visitor(self.request))

    @property
    def curator(self) -> User:
        return require_curator(self.user)

    @property
    def address(self) -> str:
        return network_of(self.request.client.host) if self.request.client else ""


def begin_session(request: Request, entry: NewSession) -> None:
    """The new `sid` takes the place of any that came with the request."""
    if earlier := sid_of(request):
        request.app.state.site.accounts.sessions.end(earlier)
    _become(request, entry.sid, entry.user)


def forget_session(request: Request) -> None:
    _become(request, "", None)


def sid_of(request: Request) -> str:
    return str(request.scope.get("regesta.sid", request.cookies.get(COOKIE, "")))


def _become(request: Request, sid: str, user: User | None) -> None:
    request.scope.update({"regesta.sid": sid, "regesta.visitor": user, "regesta.trouble": None})


def with_session(request: Request, response: Response) -> Response:
    """Tells the browser if a session has begun or ended during this request."""
    if (sid := request.scope.get("regesta.sid")) is not None:
        seconds = request.app.state.site.accounts.sessions.seconds if sid else 0
        set_cookie(request, response, COOKIE, sid, seconds)
    return response


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    is_secure = request.url.scheme == "https" or (
        request.app.state.site.origin(request).startswith("https:")
    )
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="lax")
    response.headers["Cache-Control"] = "private, no-store"
