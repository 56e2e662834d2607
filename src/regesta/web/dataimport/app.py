"""/solr/CORE/dataimport, which answers four commands and nothing else."""

from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from hmac import compare_digest
from urllib.parse import parse_qs

from fastapi import FastAPI, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.types import ASGIApp

from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.request import DELTA, FULL, first, switch
from regesta.compat.dih.request import Request as ImportRequest
from regesta.errors import ConfigError
from regesta.mapping.protocol import Params
from regesta.web.dataimport.imports import Imports, OnEnd
from regesta.web.dataimport.replies import FORMATS, NamedList, refusal, reply
from regesta.web.security import SecurityHeadersMiddleware, read_body

COMMANDS = (FULL, DELTA, "status", "abort")

_LONGEST_FORM = 64 * 1024
_STILL_RUNNING = "A command is still running..."


def dataimport_app(handler: DataImport, token: str | None, on_end: OnEnd) -> ASGIApp:
    """With a `token`, each request must carry it: as a bearer token, or as a login's password."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    imports = Imports(handler, on_end)

    @app.api_route("/solr/{core}/dataimport", methods=["GET", "POST"])
    @app.api_route("/solr/{core}/dataimport/", methods=["GET", "POST"])
    async def dataimport(core: str, request: Request) -> Response:
        form = request.query_params.get("wt", "json")
        if _comes_from_a_page(request.headers):
            return refusal(403, "a web page may not call this address.", form)
        if token and not compare_digest(_token_in(request.headers), token.encode()):
            return refusal(401, "send the token, as in: curl -u :TOKEN URL", form)
        if core != handler.core.name:
            return refusal(404, f'this server imports into the core "{handler.core.name}".', form)
        try:
            params = await _params(request)
            form = first(params, "wt", "json")
            return reply(await run_in_threadpool(_answer, handler, imports, params), form)
        except ConfigError as error:
            return refusal(400, str(error), form)

    return SecurityHeadersMiddleware(app)


def _comes_from_a_page(headers: Mapping[str, str]) -> bool:
    """A GET starts an import, so any page in the operator's browser could, with a mere image."""
    is_typed = headers.get("sec-fetch-site", "none") == "none"
    return not is_typed or "origin" in headers or "referer" in headers


def _token_in(headers: Mapping[str, str]) -> bytes:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(given).partition(b":")[2]
    return given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


async def _params(request: Request) -> Params:
    if (body := await read_body(request, _LONGEST_FORM)) is None:
        raise ConfigError(f"the request is over {_LONGEST_FORM:,} bytes long.")
    both = f"{request.url.query}&{body.decode(errors='replace')}"
    found = parse_qs(both, keep_blank_values=True)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _answer(handler: DataImport, imports: Imports, params: Params) -> dict[str, object]:
    command, response = first(params, "command"), ""
    _check(params)
    if command == "abort":
        imports.abort()
    elif command in (FULL, DELTA):
        ImportRequest.read(handler.params | params, handler.configure()[0])
        waits = switch(params, "synchronous", False)
        if not (started := imports.start(params)):
            response = _STILL_RUNNING
        elif waits:
            started.join()
    latest = imports.latest
    is_busy = bool(latest and latest.is_busy)
    return {
        "initArgs": NamedList(defaults=NamedList(config=handler.path.name)),
        **({"command": command} if command else {}),
        "status": "busy" if is_busy else "idle",
        "importResponse": _STILL_RUNNING if is_busy and command in ("", "status") else response,
        "statusMessages": latest.messages() if latest else {},
    }


def _check(params: Params) -> None:
    if first(params, "command") not in ("", *COMMANDS):
        raise ConfigError(f"the commands are {', '.join(COMMANDS)}. Each import rereads the file.")
    if "dataConfig" in params or "config" in params:
        raise ConfigError("a request cannot choose or send a configuration.")
    if first(params, "wt", "json") not in FORMATS:
        raise ConfigError(f"wt must be {' or '.join(FORMATS)}.")
