"""The HTTP routes of the GraphQL API, and of the explorer that a browser gets at the same URL."""

from pathlib import Path
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from strawberry.exceptions import MissingQueryError
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from regesta.web.auth import with_session
from regesta.web.graphql.context import GraphQLContext
from regesta.web.graphql.errors import format_errors
from regesta.web.graphql.limits import MAX_REQUEST_BYTES, OverBudget
from regesta.web.graphql.schema import SCHEMA
from regesta.web.security import read_body
from regesta.web.site import CurrentSite, Site

_EXPLORER = Path(__file__).parent / "explorer"
_EXAMPLE = 'Send JSON such as {"query": "{ search { totalCount } }"}.'

router = APIRouter()
_explorer_files = StaticFiles(directory=_EXPLORER)


class _Operation(msgspec.Struct, rename="camel"):
    query: str = ""
    variables: dict[str, Any] | None = None
    operation_name: str | None = None


@router.get("/graphql")
def get_graphql(request: Request, site: CurrentSite) -> Response:
    """Run a query from the URL. Without one, a browser gets the explorer."""
    given = request.query_params
    if "query" not in given and "text/html" in request.headers.get("accept", ""):
        return FileResponse(_EXPLORER / "index.html", headers={"Vary": "Accept"})
    try:
        variables = msgspec.json.decode(given.get("variables") or "{}", type=dict[str, Any] | None)
    except (msgspec.DecodeError, RecursionError):
        return _error_response(400, '"variables" must be a JSON object.')
    operation = _Operation(given.get("query", ""), variables, given.get("operationName"))
    return _execute(site, request, operation, {OperationType.QUERY})


@router.post("/graphql")
async def post_graphql(request: Request, site: CurrentSite) -> Response:
    """Run a query or a mutation from a JSON body."""
    # No form on another site can send this type.
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        return _error_response(415, f"The Content-Type must be application/json. {_EXAMPLE}")
    if (body := await read_body(request, MAX_REQUEST_BYTES)) is None:
        return _error_response(413, f"The request is larger than {MAX_REQUEST_BYTES // 1024} KiB.")
    try:
        operation = msgspec.json.decode(body, type=_Operation)
    except (ValueError, RecursionError):
        return _error_response(400, f"The request cannot be read. {_EXAMPLE}")
    kinds = {OperationType.QUERY, OperationType.MUTATION}
    return with_session(request, await run_in_threadpool(_execute, site, request, operation, kinds))


@router.get("/graphql/{name}")
async def explorer_file(name: str, request: Request) -> Response:
    return await _explorer_files.get_response(name, request.scope)


def _execute(
    site: Site, request: Request, operation: _Operation, kinds: set[OperationType]
) -> Response:
    try:
        result = SCHEMA.execute_sync(
            operation.query,
            operation.variables,
            GraphQLContext(site, request),
            operation_name=operation.operation_name or None,
            allowed_operation_types=kinds,
        )
    except MissingQueryError:
        return _error_response(400, f"There is no query. {_EXAMPLE}")
    except CannotGetOperationTypeError:
        return _error_response(400, '"operationName" must name one of the operations in the query.')
    except InvalidOperationTypeError:
        return _error_response(405, "This kind of operation cannot be sent in this way.")
    except OverBudget as error:
        return _error_response(200, str(error))
    errors = {"errors": format_errors(result.errors)} if result.errors else {}
    return _json_response(200, {"data": result.data} | errors)


def _error_response(status: int, message: str) -> Response:
    return _json_response(status, {"errors": [{"message": message}]})


def _json_response(status: int, content: object) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
