"""The functions that look a value up in a database, on the hosts that the user allows."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from sqlalchemy import URL, Connection, text

from regesta.compat.dswarm.functions.parameters import ALLOW, Function, Parameters
from regesta.errors import BadRecord, InputError, UnreachableError
from regesta.sql.database import Database

_PLACEHOLDER = re.compile(r"""('(?:[^']|'')*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/)|\?""", re.DOTALL)


def sqlmap(parameters: Parameters) -> Function:
    look_up = _query(parameters)
    return lambda value: _texts(look_up(value)[:1])


def sql_db_request(parameters: Parameters) -> Function:
    look_up = _query(parameters)
    return lambda value: _texts(look_up(value))


def _query(parameters: Parameters) -> Callable[[str], list[Any]]:
    database = Database(_url(parameters))
    written = parameters["query"].replace(":", r"\:")
    statement = text(_PLACEHOLDER.sub(lambda found: found[1] or "(:value)", written))
    # By process, since a worker must not use its parent's.
    connections: dict[int, tuple[Connection, ExitStack]] = {}

    def look_up(value: str) -> list[Any]:
        if os.getpid() not in connections:
            stack = ExitStack()
            connections[os.getpid()] = stack.enter_context(database.connect()), stack
        connection = connections[os.getpid()][0]
        try:
            with database.blaming("the query"):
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


def _url(parameters: Parameters) -> URL:
    host = parameters.get("host") or "localhost"
    if host.lower() not in parameters.allowed_hosts:
        raise ValueError(f'it queries a database on "{host}". Allow that host {ALLOW}.')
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
