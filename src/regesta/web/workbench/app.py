"""The workbench's application: static pages, and one POST route for each operation."""

import re
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from secrets import compare_digest
from threading import current_thread, main_thread
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from regesta.editor.collection import RecordQuery
from regesta.editor.draft import Draft
from regesta.editor.edits import AnyEdit
from regesta.editor.palette import palette
from regesta.editor.records import LAST
from regesta.editor.workbench import JobName, Workbench
from regesta.errors import RegestaError
from regesta.web.security import SecurityHeadersMiddleware

_LARGEST_REQUEST = 4 * 2**20

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for an SSH tunnel

Body = TypeVar("Body")
Number = Annotated[int, Meta(ge=0, le=LAST)]


class _SourceRequest(Struct):
    source: str = ""


class _DraftRequest(Struct):
    source: str
    draft: Draft


class _PreviewRequest(_DraftRequest):
    number: Number
    backwards: bool = False


class _EditRequest(_DraftRequest):
    edit: AnyEdit


class _SaveRequest(_DraftRequest):
    version: str


class _FindRequest(_DraftRequest):
    query: RecordQuery
    after: Number


class _StatisticsRequest(_SourceRequest):
    draft: Draft | None = None
    limit: Number | None = None


class _RunRequest(Struct):
    accept: list[str] = []


class _StopRequest(Struct):
    job: JobName


def create_app(workbench: Workbench, token: str) -> ASGIApp:
    routes = [
        _route("open", _SourceRequest, lambda it: workbench.open(it.source)),
        _route("palette", _SourceRequest, lambda _: palette()),
        _route(
            "preview", _PreviewRequest, lambda it: workbench.preview(*msgspec.structs.astuple(it))
        ),
        _route("edit", _EditRequest, lambda it: workbench.edit(it.source, it.draft, it.edit)),
        _route("save", _SaveRequest, lambda it: workbench.save(it.source, it.draft, it.version)),
        _route(
            "find", _FindRequest, lambda it: workbench.find(it.source, it.draft, it.query, it.after)
        ),
        _route(
            "statistics",
            _StatisticsRequest,
            lambda it: workbench.statistics(it.source, it.draft, it.limit),
        ),
        _route("plan", _DraftRequest, lambda it: workbench.plan(it.source, it.draft)),
        _route("runs", _SourceRequest, lambda _: workbench.runs()),
        _route("run", _RunRequest, lambda it: workbench.run(it.accept)),
        _route("progress", _SourceRequest, lambda _: workbench.progress()),
        _route("stop", _StopRequest, lambda it: workbench.stop(it.job)),
    ]
    pages = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    app = Starlette(
        routes=[*routes, Mount("/", pages)], lifespan=lambda _: _stopping_jobs_on_signal(workbench)
    )
    return SecurityHeadersMiddleware(_AccessGuard(app, token))


class _AccessGuard:
    """Middleware that admits only the person who started the workbench, and only from its pages.

    The pages hold no data, so only the API needs the token. That comes in a header, because a
    cookie would also go to every other server on this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (objection := self._objection(scope)):
            app = JSONResponse({"error": objection[1]}, objection[0])
        await app(scope, receive, send)

    def _objection(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return 400, "the workbench answers only as 127.0.0.1 or localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "the workbench takes no requests from other sites."
        if scope["method"] in ("GET", "HEAD"):
            return None
        if not compare_digest(headers.get("authorization", "").encode(), self._authorization):
            return 401, "open the address that `regesta workbench` printed: it holds the token."
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _LARGEST_REQUEST:
            return 413, f"a request must state its length, of {_LARGEST_REQUEST >> 20} MB at most."
        return None


@asynccontextmanager
async def _stopping_jobs_on_signal(workbench: Workbench) -> AsyncIterator[None]:
    """Stop the jobs on Ctrl-C or SIGTERM, or the server would wait for a whole run to end."""

    def end(servers_handler: Any, *arguments: Any) -> None:
        for job in workbench.progress():
            workbench.stop(job)
        servers_handler(*arguments)

    has_signals = current_thread() is main_thread()
    for number in (signal.SIGINT, signal.SIGTERM) if has_signals else ():
        signal.signal(number, partial(end, signal.getsignal(number)))
    yield


def _route(name: str, kind: type[Body], answer: Callable[[Body], Any]) -> Route:
    """Make an API route. A mistake in a draft is an ordinary answer, so it has the status 200."""

    async def endpoint(request: Request) -> Response:
        try:
            body = msgspec.json.decode(await request.body(), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return _reply({"error": f"the request is malformed: {error}."}, 400)
        try:
            return _reply({"answer": await run_in_threadpool(answer, body)})
        except RegestaError as error:
            return _reply({"error": str(error)})

    return Route(f"/api/{name}", endpoint, methods=["POST"])


def _reply(content: dict[str, Any], status: int = 200) -> Response:
    body = msgspec.json.encode(content)
    return Response(body, status, {"Cache-Control": "no-store"}, "application/json")
