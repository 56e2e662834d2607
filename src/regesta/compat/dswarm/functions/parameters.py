"""What a function is made from. A wrong parameter raises `ValueError`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from regesta.compat.dswarm.filters import xml_unescaped
from regesta.errors import suggest
from regesta.mapping.protocol import Remarks
from regesta.mapping.values import as_text

Function = Callable[[str], str | list[str] | None]

ALLOW = "with --allow-host, or with allow_hosts in regesta.toml"

_VARIABLE = re.compile(r"\$\{([^}]*)\}")


class Parameters(dict[str, str]):
    """A component's parameters, and what it may use of the run."""

    def __init__(
        self,
        given: Mapping[str, str],
        source: str = "",
        allowed_hosts: tuple[str, ...] = (),
        remarks: Remarks | None = None,
    ) -> None:
        super().__init__(given)
        self.source = source  # the name of the variable that it reads
        self.allowed_hosts = frozenset(host.strip("[]").lower() for host in allowed_hosts)
        self.warnings: Counter[str] = (remarks or Remarks()).warnings

    def __missing__(self, name: str) -> str:
        raise ValueError(f'the parameter "{name}" is missing.')

    @property
    def error(self) -> str | None:
        """What is passed on for a value that the function cannot use."""
        return self.get("errorString")

    def flag(self, name: str, default: bool = False) -> bool:
        return self[name].strip().lower() == "true" if self.get(name) else default

    def number(self, name: str) -> int:
        text = self.get(name, "").strip() or "0"
        if not text.isdecimal():
            raise ValueError(f'"{name}" must be a whole number, not "{text}".')
        return int(text)

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        given = self.get(name, "").strip() or choices[0]
        for choice in choices:
            if choice.lower() == given.lower():
                return choice
        raise ValueError(f'"{name}" cannot be "{given}".{suggest(given, choices)}')

    def table(self) -> dict[str, str]:
        entries = self._lookup(dict, "object")
        return {key: as_text(value) for key, value in entries.items() if value is not None}

    def entries(self) -> list[str]:
        return [as_text(value) for value in self._lookup(list, "list")]

    def _lookup(self, kind: type, noun: str) -> Any:
        if (text := self.get("lookupString")) is None:
            return kind()
        for spelling in (text, xml_unescaped(text)):
            try:
                if isinstance(content := json.loads(spelling, strict=False), kind):
                    return content
            except ValueError:
                continue
        raise ValueError(f'"lookupString" must be a JSON {noun}.')


def template(text: str) -> Callable[[Callable[[str], str | None]], str]:
    """Fills in each ${name}, given a function from a name to its value."""
    first, *parts = _VARIABLE.split(text)
    pairs = list(zip(parts[::2], parts[1::2], strict=True))
    return lambda value_of: first + "".join([(value_of(n) or "") + after for n, after in pairs])
