"""The parameters of a search, which are all in its URL."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, Self, TypeVar, get_args
from urllib.parse import quote_plus

from msgspec import Struct
from msgspec.structs import astuple, replace

from regesta.errors import ConfigError, Translatable
from regesta.model.geography import Box
from regesta.model.query import MAX_HITS, Query, Sort
from regesta.web.enrichments import as_hex

ResultView = Literal["grid", "list", "map"]

PAGE_SIZE = 24
LAST_PAGE = MAX_HITS // PAGE_SIZE

_Choice = TypeVar("_Choice", bound=str)
_FACET = "f."
_WHOLE_NUMBER = re.compile(r"[-−–]?[0-9]{1,9}")


class SearchParameters(Struct, frozen=True):
    """A visitor's search: its words, its filters, and how its results are shown."""

    text: str = ""
    filters: tuple[tuple[str, str], ...] = ()  # a facet and a value, in the order of choosing
    first: int | None = None  # year
    last: int | None = None
    box: Box | None = None
    colour: str | None = None  # as #rrggbb
    similar: str | None = None  # an object's id

    sort: Sort = "relevance"
    view: ResultView | None = None  # by default, whichever suits the hits
    page: int = 1
    more: str | None = None  # the facet that shows many values
    language: str | None = None  # only if the visitor chose one

    @classmethod
    def parse(cls, parameters: Iterable[tuple[str, str]], language: str | None) -> Self:
        """Read a URL's parameters. Unknown ones are ignored, and so are a form's empty ones."""
        pairs = [(name, value) for name, value in parameters if value.strip()]
        given = {name: value.strip() for name, value in pairs}
        filters = ((name[2:], value) for name, value in pairs if name.startswith(_FACET))
        first, last = _number(given, "from"), _number(given, "to")
        if first is not None and last is not None and first > last:
            first, last = last, first
        page = _number(given, "page")
        if page is not None and not 1 <= page <= LAST_PAGE:
            raise ConfigError(Translatable('"page" goes from 1 to {last}.', last=str(LAST_PAGE)))
        return cls(
            text=given.get("q", ""),
            filters=tuple(dict.fromkeys(filters)),
            first=first,
            last=last,
            box=Box.parse(given["box"]) if "box" in given else None,
            colour=as_hex(given["colour"]) if "colour" in given else None,
            similar=dict(pairs).get("similar"),
            sort=_one_of(given, "sort", get_args(Sort)) or "relevance",
            view=_one_of(given, "view", get_args(ResultView)),
            page=page or 1,
            more=given.get("more"),
            language=language,
        )

    @property
    def has_years(self) -> bool:
        return (self.first, self.last) != (None, None)

    @property
    def is_ranked(self) -> bool:
        """Whether some hits are better than others."""
        return bool(self.text or self.colour or self.similar)

    @property
    def is_everything(self) -> bool:
        return not (self.is_ranked or self.filters or self.has_years or self.box)

    def query(self) -> Query:
        filters: dict[str, list[str]] = {}
        for name, value in self.filters:
            filters.setdefault(name, []).append(value)
        years = (self.first, self.last) if self.has_years else None
        offset = (self.page - 1) * PAGE_SIZE
        query = Query(self.text, PAGE_SIZE, offset, self.sort, filters, years, self.box)
        return replace(query, colour=self.colour, similar_to=self.similar)

    def with_changes(self, **changes: object) -> Self:
        """Return a changed search, which starts at its first page."""
        return replace(self, **{"page": 1, "more": None, **changes})

    def unfiltered(self) -> Self:
        return type(self)(self.text, sort=self.sort, view=self.view, language=self.language)

    def without(self, name: str, value: str) -> Self:
        return self.with_changes(filters=tuple(it for it in self.filters if it != (name, value)))

    def parameters(self, *leave_out: str) -> list[tuple[str, str]]:
        named: list[tuple[str, object]] = [("q", self.text or None)]
        named += [(_FACET + name, value) for name, value in self.filters]
        named += (
            ("from", self.first),
            ("to", self.last),
            ("box", self.box and ",".join(map(_degrees, astuple(self.box)))),
            ("colour", self.colour),
            ("similar", self.similar),
            ("sort", None if self.sort == "relevance" else self.sort),
            ("view", self.view),
            ("page", None if self.page == 1 else self.page),
            ("more", self.more),
            ("lang", self.language),
        )
        return [(name, str(it)) for name, it in named if it is not None and name not in leave_out]

    def url(self, path: str = "/") -> str:
        query = "&".join([parameter(name, value) for name, value in self.parameters()])
        return f"{path}?{query}" if query else path

    def url_prefix(self) -> str:
        """Return the URL, ready to take one more parameter.

        A page has a hundred links that differ only in their last parameter.
        """
        url = self.url()
        return f"{url}&" if "?" in url else f"{url}?"


def facet_parameter(name: str, value: str) -> str:
    return parameter(_FACET + name, value)


@lru_cache(maxsize=4_096)
def parameter(name: str, value: str) -> str:
    return f"{quote_plus(name)}={quote_plus(value, safe=',')}"


def _degrees(number: float) -> str:
    return f"{number:.6f}".rstrip("0").rstrip(".")


def _number(given: dict[str, str], name: str) -> int | None:
    if name not in given:
        return None
    if not _WHOLE_NUMBER.fullmatch(given[name]):
        raise ConfigError(Translatable('"{name}" must be a whole number.', name=name))
    return int(re.sub("[−–]", "-", given[name]))


def _one_of(given: dict[str, str], name: str, choices: tuple[_Choice, ...]) -> _Choice | None:
    found = next((it for it in choices if it == given.get(name)), None)
    if name in given and found is None:
        listed = ", ".join(choices)
        raise ConfigError(Translatable('"{name}" is one of: {choices}.', name=name, choices=listed))
    return found
