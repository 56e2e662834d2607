"""Secrets: values that settings take from the environment as "${NAME}". No output shows them."""

import os
import re
from typing import Any

from regesta.errors import ConfigError

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")
_MIN_LENGTH = 6  # to hide anything shorter would garble every message


class UnsetVariable(ConfigError):
    """A setting names a variable that the environment lacks."""


class Secrets:
    """Fills in references to environment variables, and remembers the values to hide them later."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by value

    def __iter__(self) -> Any:
        return iter(self._names)

    def fill_in(self, value: Any) -> Any:
        """Replace the references in a setting, however deep. "$${NAME}" stands for "${NAME}"."""
        if isinstance(value, str):
            return _REFERENCE.sub(self._look_up, value)
        if isinstance(value, list):
            return [self.fill_in(each) for each in value]
        if isinstance(value, dict):
            return {key: self.fill_in(each) for key, each in value.items()}
        return value

    def hide(self, text: str) -> str:
        """Put the reference back wherever a text has a secret's value."""
        for value in sorted(self._names, key=len, reverse=True):
            if len(value) >= _MIN_LENGTH:
                text = text.replace(value, f"${{{self._names[value]}}}")
        return text

    def _look_up(self, reference: re.Match[str]) -> str:
        is_escaped, name = reference.groups()
        if is_escaped:
            return reference[0][1:]
        if not (value := os.environ.get(name)):
            raise UnsetVariable(f"the environment variable {name} is not set, or is empty.")
        self._names[value] = name
        return value
