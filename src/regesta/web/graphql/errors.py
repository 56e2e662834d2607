"""What a client is told of a failure. Paths, addresses and traces go to the log alone."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from graphql import GraphQLError

from regesta.errors import ConfigError, RegestaError

_log = logging.getLogger(__name__)


def client_error(message: str, code: str = "BAD_USER_INPUT") -> GraphQLError:
    """An error that is meant for the client."""
    return GraphQLError(message, extensions={"code": code})


@contextmanager
def as_client_error() -> Iterator[None]:
    """Around code that only checks the client's input."""
    try:
        yield
    except ConfigError as error:
        message = str(error)
        raise client_error(message[0].upper() + message[1:]) from None


def format_errors(errors: Iterable[GraphQLError]) -> list[Any]:
    return [_masked(error).formatted for error in errors]


def _masked(error: GraphQLError) -> GraphQLError:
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
    return GraphQLError(message, error.nodes, path=error.path, extensions={"code": code})
