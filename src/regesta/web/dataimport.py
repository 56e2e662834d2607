"""The endpoint /solr/CORE/dataimport, at which cron jobs call the DataImportHandler.

It answers four commands, in Solr's JSON or XML, and runs one import at a time in the background.
"""

import json
import re
import time
from base64 import b64decode
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from hmac import compare_digest
from threading import Lock, Thread
from typing import Any
from urllib.parse import parse_qs
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import FastAPI, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.types import ASGIApp

from regesta.compat.dih.core import SINK
from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.request import (
    DELTA,
    FULL,
    ImportAborted,
    ImportProgress,
    ImportRequest,
    bool_param,
    first_param,
)
from regesta.errors import ConfigError, RegestaError
from regesta.mapping.protocol import Params
from regesta.pipeline.run_report import RunReport
from regesta.web.security import SecurityHeadersMiddleware, read_body

OnEnd = Callable[[RunReport | Exception], None]

_FORMATS = ("json", "xml")

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_COMMANDS = (FULL, DELTA, "status", "abort")

_MAX_FORM_BYTES = 64 * 1024
_STILL_RUNNING = "A command is still running..."


def dataimport_app(handler: DataImport, token: str | None, on_end: OnEnd) -> ASGIApp:
    """Build the app.

    With a `token`, each request must carry it, as a bearer token or a password.
    """
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    runner = _ImportRunner(handler, on_end)

    @app.api_route("/solr/{core}/dataimport", methods=["GET", "POST"])
    @app.api_route("/solr/{core}/dataimport/", methods=["GET", "POST"])
    async def dataimport(core: str, request: Request) -> Response:
        reply_format = request.query_params.get("wt", "json")
        if _comes_from_a_page(request.headers):
            return _error_response(403, "a web page may not call this address.", reply_format)
        if token and not compare_digest(_token_in(request.headers), token.encode()):
            return _error_response(401, "send the token, as in: curl -u :TOKEN URL", reply_format)
        if core != handler.core.name:
            return _error_response(
                404, f'this server imports into the core "{handler.core.name}".', reply_format
            )
        try:
            params = await _params(request)
            reply_format = first_param(params, "wt", "json")
            return _response(
                await run_in_threadpool(_run_command, handler, runner, params), reply_format
            )
        except ConfigError as error:
            return _error_response(400, str(error), reply_format)

    return SecurityHeadersMiddleware(app)


class _NamedList(dict[str, Any]):
    """Solr's named list, which it writes in JSON as one flat array of names and values."""


class _ImportThread(Thread):
    """One import in the background, with the status messages that Solr would give for it."""

    def __init__(self, handler: DataImport, params: Params, on_end: OnEnd) -> None:
        super().__init__(daemon=True)  # a run survives being ended at any moment
        self._handler, self._params, self._on_end = handler, params, on_end
        self._is_delta = first_param(params, "command") == DELTA
        self._start_seconds, self._start_time = time.monotonic(), _now()
        self._final_messages: dict[str, str] | None = None
        self.progress = ImportProgress()

    @property
    def is_busy(self) -> bool:
        return self._final_messages is None

    def run(self) -> None:
        final = self._failed()
        try:
            # Worker processes are forked, which is not safe beside a server's threads.
            report = self._handler.run(self._params, jobs=1, progress=self.progress)
            final = self._finished(report)
            self._on_end(report)
        except (RegestaError, OSError) as error:
            final = self._failed()
            self._on_end(error)
        finally:
            self._final_messages = final | {"Time taken": self._elapsed()}

    def messages(self) -> dict[str, str]:
        progress, final = self.progress, self._final_messages
        messages = {} if final else {"Time Elapsed": self._elapsed()}
        messages |= {
            "Total Requests made to DataSource": str(progress.queries),
            "Total Rows Fetched": str(progress.rows),
            "Total Documents Processed": str(progress.documents),
            "Total Documents Skipped": "0",
            "Delta Dump started" if self._is_delta else "Full Dump Started": self._start_time,
        }
        if self._is_delta:
            messages["Total Changed Documents"] = str(progress.changed_keys)
        return messages | (final or {})

    def _finished(self, report: RunReport) -> dict[str, str]:
        if any(failure.message == str(ImportAborted()) for failure in report.failures):
            return {"Aborted": _now()}
        if report.failures:
            return self._failed()
        records, sink = report.records, report.sinks[SINK]
        done = records.written + records.unchanged
        final = {
            "Total Documents Processed": str(done),
            "Total Documents Skipped": str(records.skipped),
            "": f"Indexing completed. Added/Updated: {done} documents."
            f" Deleted {sink.deleted} documents.",
            "Committed": _now(),
        }
        if records.rejected:
            final["Total Documents Failed"] = str(records.rejected)
        if report.holds:
            final["Held"] = "; ".join(map(str, report.holds))
        return final

    def _failed(self) -> dict[str, str]:
        return {"Delta Import Failed" if self._is_delta else "Full Import failed": _now()}

    def _elapsed(self) -> str:
        seconds, milliseconds = divmod(int((time.monotonic() - self._start_seconds) * 1000), 1000)
        return f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{milliseconds}"


class _ImportRunner:
    """Starts and aborts imports, one at a time."""

    def __init__(self, handler: DataImport, on_end: OnEnd) -> None:
        self._handler, self._on_end = handler, on_end
        self._lock = Lock()
        self.latest: _ImportThread | None = None

    def start(self, params: Params) -> _ImportThread | None:
        """Start an import, or return None if another is still running."""
        with self._lock:
            if self.latest and self.latest.is_busy:
                return None
            started = self.latest = _ImportThread(self._handler, params, self._on_end)
        started.start()
        return started

    def abort(self) -> None:
        if self.latest:
            self.latest.progress.must_abort = True


def _comes_from_a_page(headers: Mapping[str, str]) -> bool:
    """Tell whether a web page sent the request.

    A GET starts an import, so any page in the operator's browser could start one with an image.
    """
    is_typed = headers.get("sec-fetch-site", "none") == "none"
    return not is_typed or "origin" in headers or "referer" in headers


def _token_in(headers: Mapping[str, str]) -> bytes:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(given).partition(b":")[2]
    return given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


async def _params(request: Request) -> Params:
    if (body := await read_body(request, _MAX_FORM_BYTES)) is None:
        raise ConfigError(f"the request is over {_MAX_FORM_BYTES:,} bytes long.")
    both = f"{request.url.query}&{body.decode(errors='replace')}"
    found = parse_qs(both, keep_blank_values=True)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _run_command(handler: DataImport, runner: _ImportRunner, params: Params) -> dict[str, object]:
    command, response = first_param(params, "command"), ""
    _check_params(params)
    if command == "abort":
        runner.abort()
    elif command in (FULL, DELTA):
        ImportRequest.read(handler.params | params, handler.configure()[0])
        waits = bool_param(params, "synchronous", False)
        if not (started := runner.start(params)):
            response = _STILL_RUNNING
        elif waits:
            started.join()
    latest = runner.latest
    is_busy = bool(latest and latest.is_busy)
    return {
        "initArgs": _NamedList(defaults=_NamedList(config=handler.path.name)),
        **({"command": command} if command else {}),
        "status": "busy" if is_busy else "idle",
        "importResponse": _STILL_RUNNING if is_busy and command in ("", "status") else response,
        "statusMessages": latest.messages() if latest else {},
    }


def _check_params(params: Params) -> None:
    if first_param(params, "command") not in ("", *_COMMANDS):
        raise ConfigError(f"the commands are {', '.join(_COMMANDS)}. Each import rereads the file.")
    if "dataConfig" in params or "config" in params:
        raise ConfigError("a request cannot choose or send a configuration.")
    if first_param(params, "wt", "json") not in _FORMATS:
        raise ConfigError(f"wt must be {' or '.join(_FORMATS)}.")


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"


def _response(content: Mapping[str, Any], reply_format: str, status: int = 200) -> Response:
    whole = {"responseHeader": {"status": 0 if status == 200 else status, "QTime": 0}, **content}
    headers = {"Cache-Control": "no-store"}
    if status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="dataimport"'
    if reply_format == "xml":
        root = Element("response")
        _add_elements(root, whole)
        text = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
        return Response(_NOT_XML.sub("", text), status, headers, "application/xml")
    text = json.dumps(_flatten(whole), indent=2, separators=(",", ":"), ensure_ascii=False)
    return Response(f"{text}\n", status, headers, "application/json")


def _error_response(status: int, message: str, reply_format: str) -> Response:
    return _response({"error": {"msg": message, "code": status}}, reply_format, status)


def _flatten(value: Any) -> Any:
    if isinstance(value, _NamedList):
        return [part for name, item in value.items() for part in (name, _flatten(item))]
    return (
        {name: _flatten(item) for name, item in value.items()} if isinstance(value, dict) else value
    )


def _add_elements(parent: Element, content: Mapping[str, Any]) -> None:
    for name, value in content.items():
        if isinstance(value, dict):
            _add_elements(SubElement(parent, "lst", name=name), value)
        else:
            element = SubElement(parent, "int" if isinstance(value, int) else "str", name=name)
            element.text = str(value)
