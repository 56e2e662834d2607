"""The exceptions. Every message names the cause and, where there is one, the cure."""

from collections.abc import Iterable
from typing import Self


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
    """One record is unusable. It becomes a reject, and the work goes on.

    Rejects are grouped by `cause`, so whatever differs from record to record goes in `detail`.
    """

    def __init__(self, cause: str, detail: str = "", key: str | None = None) -> None:
        super().__init__(cause, detail, key)
        self.cause = cause
        self.detail = detail
        self.key = key

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


class Translatable(str):
    """An error's English message that the portal can also show in a visitor's language.

    It keeps its `template`, by which gettext finds the translation, and the `values` in it.
    """

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, **values: object) -> Self:
        texts = {name: f"{it:,}" if isinstance(it, int) else it for name, it in values.items()}
        message = super().__new__(cls, template.format(**texts) if values else template)
        message.template, message.values = template, values
        return message


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a hint to append to a message about a misspelt name, with its leading space."""
    from difflib import get_close_matches

    choices = sorted(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return Translatable(' Did you mean "{name}"?', name=by_lower_case[close[0]])
    if 0 < len(choices) <= 16:
        return Translatable(" Choose from: {choices}.", choices=", ".join(choices))
    return ""
