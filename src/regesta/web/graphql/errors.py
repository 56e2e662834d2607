"""GraphQL errors, and what a client sees of them. Paths, URLs and traces go only to the log."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from graphql import GraphQLError

from regesta.accounts.errors import VisitorError
from regesta.errors import ConfigError, RegestaError

_log = logging.getLogger(__name__)


def client_error(message: str, code: str = "BAD_USER_INPUT") -> GraphQLError:
    """Make an error whose message is shown to the client."""
    return GraphQLError(message, extensions={"code": code})


@contextmanager
def as_client_error() -> Iterator[None]:
    """Turn a `ConfigError` into a client error. Wrap only code that checks the client's input."""
    try:
        yield
    except ConfigError as error:
        message = str(error)
        raise client_error(message[0].upper() + message[1:]) from None


def format_errors(errors: Iterable[GraphQLError]) -> list[Any]:
    """Format errors for a response. The server's own are logged, and get a general message."""
    return [_masked(error).formatted for error in errors]


def _masked(error: GraphQLError) -> GraphQLError:
    if isinstance(refused := error.original_error, VisitorError):
        return _in_place_of(error, str(refused), refused.code)
    cause: BaseException = error
    while isinstance(cause, GraphQLError) and cause.original_error:
        cause = cause.original_error
    if isinstance(cause, GraphQLError):
        return error
    if isinstance(cause, RegestaError):
        _log.error("%s", cause)
        message, code = "The collection cannot be reached just now.", "UNAVAILABLE"
    else:
        _log.error("a GraphQL request failed", exc_info=cause)
        message, code = "Something went wrong on the server.", "INTERNAL_SERVER_ERROR"
    return _in_place_of(error, message, code)


def _in_place_of(error: GraphQLError, message: str, code: str) -> GraphQLError:
    return GraphQLError(message, error.nodes, path=error.path, extensions={"code": code})
