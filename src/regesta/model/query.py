"""What is asked of an index, and what it answers."""

import re
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.model.schema import Role

WEIGHTS: dict[Role, int] = {"title": 10, "identifier": 2, "text": 1}  # the roles that are searched

MOST_CHARACTERS = 1_000
MOST_TERMS = 64
DEEPEST_HIT = 100_000

_QUOTATION_MARKS = re.compile('["“”„«»]')


class Query(Struct, frozen=True):
    """Documents that have all the words and "quoted phrases" of `text`; with no text, all."""

    text: str = ""
    limit: int = 10
    offset: int = 0

    def __post_init__(self) -> None:
        if len(self.text) > MOST_CHARACTERS or len(self.terms()) > MOST_TERMS:
            raise ConfigError(
                f"the search is too long: use at most {MOST_TERMS} words"
                f" and {MOST_CHARACTERS:,} characters."
            )
        if min(self.limit, self.offset) < 0 or self.offset + self.limit > DEEPEST_HIT:
            raise ConfigError(f"a search can show hits 1 to {DEEPEST_HIT:,} only.")

    def terms(self) -> list[str]:
        """The words and phrases that must match. Nothing else in the text has a meaning."""
        parts = _QUOTATION_MARKS.split(self.text)
        terms: list[str] = []
        for number, part in enumerate(parts):
            is_quoted = number % 2 == 1 and number < len(parts) - 1
            terms += [" ".join(part.split())] if is_quoted else part.split()
        return [term for term in dict.fromkeys(terms) if any(map(str.isalnum, term))]


class Hit(Struct, frozen=True):
    id: str
    score: float


class Hits(Struct, frozen=True):
    total: int
    best: Sequence[Hit]  # the page that was asked for, best first


@runtime_checkable
class Index(Protocol):
    """A sink that can be searched. It knows ids and scores; the store has what is shown."""

    def search(self, query: Query) -> Hits: ...
