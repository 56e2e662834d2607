"""Errors that refuse a visitor's request. Their messages are written for that visitor."""

from regesta.errors import RegestaError


class VisitorError(RegestaError):
    """The base class. Each kind of error has an HTTP status and a GraphQL code."""

    exit_status = 2
    status = 400  # in HTTP
    code = "BAD_USER_INPUT"  # in GraphQL


class InvalidInput(VisitorError):
    """What the visitor sent cannot be used."""


class NotSignedIn(VisitorError):
    """The request needs a user, or signing in has failed."""

    status, code = 401, "UNAUTHENTICATED"


class Forbidden(VisitorError):
    """The user may not do this."""

    status, code = 403, "FORBIDDEN"


class NotFound(VisitorError):
    """The thing does not exist, or this visitor may not know that it does."""

    status, code = 404, "NOT_FOUND"


class Conflict(VisitorError):
    """The request clashes with what is stored, such as a name that is taken."""

    status, code = 409, "CONFLICT"


class RateLimited(VisitorError):
    """The visitor has done this too often."""

    status, code = 429, "TOO_MANY_REQUESTS"
