"""The pages, and one POST route for each question that they ask."""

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


class _AccessGuard:
    """The pages hold no data, so only the API needs the token.

    That comes in a header. A cookie would also go to every other server on this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            app = JSONResponse({"error": refusal[1]}, refusal[0])
        await app(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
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


Question = TypeVar("Question")
Number = Annotated[int, Meta(ge=0, le=LAST)]


class _Source(Struct):
    source: str = ""


class _Drafted(Struct):
    source: str
    draft: Draft


class _Preview(_Drafted):
    number: Number
    backwards: bool = False


class _Edit(_Drafted):
    edit: AnyEdit


class _Save(_Drafted):
    version: str


class _Seek(_Drafted):
    wanted: RecordQuery
    after: Number


class _Survey(_Source):
    draft: Draft | None = None
    limit: Number | None = None


class _Run(Struct):
    accept: list[str] = []


class _Stop(Struct):
    job: JobName


def create_app(bench: Workbench, token: str) -> ASGIApp:
    routes = [
        _route("open", _Source, lambda it: bench.open(it.source)),
        _route("palette", _Source, lambda _: palette()),
        _route("preview", _Preview, lambda it: bench.preview(*msgspec.structs.astuple(it))),
        _route("edit", _Edit, lambda it: bench.edit(it.source, it.draft, it.edit)),
        _route("save", _Save, lambda it: bench.save(it.source, it.draft, it.version)),
        _route("seek", _Seek, lambda it: bench.seek(it.source, it.draft, it.wanted, it.after)),
        _route("survey", _Survey, lambda it: bench.survey(it.source, it.draft, it.limit)),
        _route("plan", _Drafted, lambda it: bench.plan(it.source, it.draft)),
        _route("standing", _Source, lambda _: bench.standing()),
        _route("run", _Run, lambda it: bench.run(it.accept)),
        _route("progress", _Source, lambda _: bench.progress()),
        _route("stop", _Stop, lambda it: bench.stop(it.job)),
    ]
    pages = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    app = Starlette(routes=[*routes, Mount("/", pages)], lifespan=lambda _: _ending_jobs(bench))
    return SecurityHeadersMiddleware(_AccessGuard(app, token))


@asynccontextmanager
async def _ending_jobs(bench: Workbench) -> AsyncIterator[None]:
    """On Ctrl-C the server waits for its open requests, and one of them may be a whole run."""

    def end(servers_handler: Any, *arguments: Any) -> None:
        for job in bench.progress():
            bench.stop(job)
        servers_handler(*arguments)

    has_signals = current_thread() is main_thread()
    for number in (signal.SIGINT, signal.SIGTERM) if has_signals else ():
        signal.signal(number, partial(end, signal.getsignal(number)))
    yield


def _route(name: str, kind: type[Question], answer: Callable[[Question], Any]) -> Route:
    """A mistake in a draft is an ordinary answer, so it has the status 200."""

    async def endpoint(request: Request) -> Response:
        try:
            question = msgspec.json.decode(await request.body(), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return _reply({"error": f"the request is malformed: {error}."}, 400)
        try:
            return _reply({"answer": await run_in_threadpool(answer, question)})
        except RegestaError as error:
            return _reply({"error": str(error)})

    return Route(f"/api/{name}", endpoint, methods=["POST"])


def _reply(content: dict[str, Any], status: int = 200) -> Response:
    body = msgspec.json.encode(content)
    return Response(body, status, {"Cache-Control": "no-store"}, "application/json")
