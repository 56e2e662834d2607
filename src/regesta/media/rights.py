"""How much of an image its rights statement lets visitors see."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from regesta.errors import ConfigError

WITHHELD = 0
EVERY_OTHER = "*"

_WORDS = {"withheld": WITHHELD, "free": None}


class Limit(Struct, frozen=True):
    side: int | None = None  # the longer one, in pixels
    rule: str | None = None  # as the project file has it

    @property
    def leeway(self) -> float:
        return float("inf") if self.side is None else self.side


class Limits:
    """A rule names a statement, or the start of its URI. The longest that fits counts."""

    def __init__(self, table: Mapping[str, int | str]) -> None:
        limits = {rule: Limit(_side(rule, value), rule) for rule, value in table.items()}
        self._otherwise = limits.pop(EVERY_OTHER, Limit())
        longest_first = sorted(limits, key=lambda rule: -len(_plain(rule)))
        self._rules = [(_pattern(rule), limits[rule]) for rule in longest_first]

    def of(self, statements: Iterable[str]) -> Limit:
        """The strictest, where several statements have a rule."""
        found = filter(None, map(self._of_one, statements)) if self._rules else ()
        return min(found, key=lambda limit: limit.leeway, default=self._otherwise)

    def _of_one(self, statement: str) -> Limit | None:
        plain = _plain(statement)
        return next((limit for pattern, limit in self._rules if pattern.fullmatch(plain)), None)


def _side(rule: str, value: int | str) -> int | None:
    if isinstance(value, str) and value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if not str(value).isdecimal():
        raise ConfigError(
            f'the limit of "{rule}" must be a number of pixels, "withheld" or "free".'
        )
    return int(value)


def _pattern(rule: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, _plain(rule).split("*"))) + "(?:[/?#].*)?")


def _plain(statement: str) -> str:
    """People copy a statement's address from the browser as often as they give its URI."""
    text = re.sub(r"^(https?://)?(www\.)?", "", " ".join(statement.casefold().split()))
    return text.replace("rightsstatements.org/page/", "rightsstatements.org/vocab/").rstrip("/")
