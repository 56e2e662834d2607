"""Why a visitor's wish is not met. The message is meant for that visitor."""

from regesta.errors import RegestaError


class VisitorError(RegestaError):
    exit_status = 2
    status = 400  # in HTTP
    code = "BAD_USER_INPUT"  # in GraphQL


class InvalidInput(VisitorError):
    """What was sent cannot be used."""


class NotSignedIn(VisitorError):
    status, code = 401, "UNAUTHENTICATED"


class Forbidden(VisitorError):
    status, code = 403, "FORBIDDEN"


class NotFound(VisitorError):
    """Also for what exists, but is not this visitor's to know of."""

    status, code = 404, "NOT_FOUND"


class Conflict(VisitorError):
    status, code = 409, "CONFLICT"


class RateLimited(VisitorError):
    status, code = 429, "TOO_MANY_REQUESTS"
