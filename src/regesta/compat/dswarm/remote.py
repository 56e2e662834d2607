"""d:swarm's functions that ask a database or a web server, on the hosts that the user allows."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from typing import Any

from sqlalchemy import URL, Connection, text

from regesta.compat.dswarm.functions import ALLOW_HOST_HINT, Function, Parameters
from regesta.errors import BadRecord, ConfigError, InputError, UnreachableError
from regesta.formats.text import to_text
from regesta.net import Client, RetryPolicy, TerminalError, TransientError, parse_url
from regesta.sql.database import Database
from regesta.sql.lexer import Quoting, lex

_RETRIES = RetryPolicy(server_error=(1,), busy=(5, 20), unreachable=(0.3,), timeout=30)
_REPLY_BYTES = 16 * 2**20
_MEDIA_TYPES = {"JSON": "application/json", "XML": "application/xml"}


def _sqlmap(parameters: Parameters) -> Function:
    look_up = _prepare_query(parameters)
    return lambda value: _texts(look_up(value)[:1])


def _sql_db_request(parameters: Parameters) -> Function:
    look_up = _prepare_query(parameters)
    return lambda value: _texts(look_up(value))


def _prepare_query(parameters: Parameters) -> Callable[[str], list[Any]]:
    """Return a function that runs the query with a value for `?`, and gives the first column."""
    database = Database(_database_url(parameters))
    tokens = lex(parameters["query"], Quoting.default(database.kind))
    parts = ("(:value)" if it.text == "?" else it.text.replace(":", r"\:") for it in tokens)
    statement = text("".join(parts))
    # Each process has its own connection, since a worker must not use its parent's.
    connections: dict[int, tuple[Connection, ExitStack]] = {}

    def look_up(value: str) -> list[Any]:
        if os.getpid() not in connections:
            stack = ExitStack()
            connections[os.getpid()] = stack.enter_context(database.connect()), stack
        connection = connections[os.getpid()][0]
        try:
            with database.translating_errors("the query"):
                try:
                    return list(connection.scalars(statement, {"value": value}))
                finally:
                    connection.rollback()
        except InputError as error:
            raise BadRecord(f"a query to {database.address} failed", str(error)) from None
        except UnreachableError:
            connections.pop(os.getpid())[1].close()
            raise

    return look_up


def _database_url(parameters: Parameters) -> URL:
    host = parameters.get("host") or "localhost"
    if host.lower() not in parameters.allowed_hosts:
        raise ValueError(f'it queries a database on "{host}". Allow that host {ALLOW_HOST_HINT}.')
    return URL.create(
        parameters.choice("databaseType", "mysql", "mariadb", "postgresql"),
        parameters.get("login"),
        parameters.get("password"),
        host,
        parameters.number("port") or None,
        parameters["database"],
    )


def _texts(cells: list[Any]) -> list[str]:
    filled = (cell for cell in cells if cell is not None)
    return [c.decode(errors="replace") if isinstance(c, bytes) else str(c) for c in filled]


def _http_api_request(parameters: Parameters) -> Function:
    """Fetch each value as a URL, and pass on the body of the reply."""
    hosts = parameters.allowed_hosts
    if not hosts:
        cure = f"Name the hosts for that {ALLOW_HOST_HINT}."
        raise ValueError(f"it fetches addresses from the records. {cure}")
    wanted = parameters.get("acceptType") or "JSON"
    headers = {"Accept": _MEDIA_TYPES.get(wanted.upper(), wanted)}

    def fetch(value: str) -> str | None:
        try:
            url = parse_url(value)
        except ConfigError:
            return parameters.error
        if url.host not in hosts:
            raise BadRecord(
                f"http-api-request needs a host to be allowed {ALLOW_HOST_HINT}", url.host
            )
        client = _client(f"{url.scheme}://{url.netloc.decode()}", hosts, os.getpid())
        try:
            reply = client.request("GET", str(url), headers=headers)
        except (TerminalError, TransientError) as failure:
            if isinstance(failure, TransientError) and parameters.error is None:
                raise BadRecord("http-api-request got no answer", str(failure)) from None
            parameters.warnings[f"http-api-request got no value from {url.host} at times"] += 1
            return parameters.error
        body = to_text(reply.body, errors="replace")
        return body if reply.status == 200 and body.strip() else parameters.error

    return fetch


@lru_cache(maxsize=16)
def _client(origin: str, hosts: frozenset[str], process: int) -> Client:
    """Return this process's client, since a worker must not use its parent's connections."""
    return Client(origin, retries=_RETRIES, reply_bytes=_REPLY_BYTES, hosts=hosts)


REMOTE_FUNCTIONS: dict[str, Callable[[Parameters], Function]] = {
    "http-api-request": _http_api_request,
    "sqlmap": _sqlmap,
    "sql-db-request": _sql_db_request,
}
