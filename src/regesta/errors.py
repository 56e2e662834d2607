"""What can go wrong. Every message names the cause and, where there is one, the cure."""

from collections.abc import Iterable


class RegestaError(Exception):
    """The work cannot go on. The command prints the message and ends with `exit_status`."""

    exit_status = 1


class ConfigError(RegestaError):
    """The call, the project file or a mapping is wrong."""

    exit_status = 2


class InputError(RegestaError):
    """A file or a reply cannot be read at all."""


class OutputError(RegestaError):
    """A file, an index or the store cannot be written."""


class UnreachableError(RegestaError):
    """A server did not answer, or kept failing. A later run may succeed."""


class BadRecord(Exception):
    """One record is unusable; its neighbours go on.

    Rejects are grouped by `cause`, so whatever differs from record to record goes in `detail`.
    """

    def __init__(self, cause: str, detail: str = "", key: str | None = None) -> None:
        super().__init__(cause, detail, key)
        self.cause = cause
        self.detail = detail
        self.key = key

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a misspelt name, with its leading space."""
    from difflib import get_close_matches

    choices = sorted(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return f' Did you mean "{by_lower_case[close[0]]}"?'
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 16 else ""
