"""A search query, its result, and the protocols of a searchable index."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, Protocol, get_args, runtime_checkable

from msgspec import Struct
from msgspec.structs import force_setattr

from regesta.errors import ConfigError, Translatable, UnreachableError, suggest
from regesta.model.document import to_json
from regesta.model.geography import Box, Heatmap, MapView
from regesta.model.schema import Role

WEIGHTS: dict[Role, int] = {"title": 10, "identifier": 2, "text": 1}  # the roles that are searched

MAX_CHARACTERS = 1_000
MAX_TERMS = 64
MAX_HITS = 100_000
MAX_FACETS = 32
MAX_FACET_VALUES = 1_000  # to count in one facet, and to filter by
MAX_IDS = 10_000
MAX_YEAR = 9_999_999

Sort = Literal[
    "relevance", "title", "-title", "year", "-year", "created", "-created", "updated", "-updated"
]

_QUOTATION_MARKS = re.compile('["“”„«»]')


class Query(Struct, frozen=True):
    """A search for the documents that meet every condition. With none, it finds all."""

    text: str = ""  # words and "quoted phrases"
    limit: int = 10
    offset: int = 0
    sort: Sort = "relevance"  # a minus reverses the order; what lacks a value comes last

    filters: Mapping[str, Sequence[str]] = {}  # by facet, the values of which one must be there
    years: tuple[int | None, int | None] | None = None  # both included; BCE is negative
    box: Box | None = None
    ids: Sequence[str] | None = None
    completing: bool = False  # only titles are searched, and the last word may be unfinished

    # `Catalogue` turns these three into `ids` and `bonus`. An index never sees them.
    pictures: bool = True  # the text also finds what pictures show
    similar_to: str | None = None  # a document's id or an image's key; the most alike first
    colour: str | None = None  # the nearest first
    bonus: Mapping[str, float] = {}  # by id, added to the score; these need not have the words

    facets: Sequence[str] = ()  # each is counted without its own filter, to show the alternatives
    facet_limit: int = 20
    count_total: bool = True  # without it and with no limit, `total` may be left at 0
    count_years: bool = False
    heatmap: MapView | None = None

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS or len(self.terms()) > MAX_TERMS:
            raise ConfigError(
                Translatable(
                    "the search is too long: use at most {words} words"
                    " and {characters} characters.",
                    words=MAX_TERMS,
                    characters=MAX_CHARACTERS,
                )
            )
        if min(self.limit, self.offset) < 0 or self.offset + self.limit > MAX_HITS:
            raise ConfigError(f"a search can show hits 1 to {MAX_HITS:,} only.")
        if self.sort not in get_args(Sort):
            raise ConfigError(f'no order "{self.sort}".{suggest(self.sort, get_args(Sort))}')
        if any(abs(year or 0) > MAX_YEAR for year in self.years or ()):
            raise ConfigError(Translatable("a year has at most seven digits."))
        earliest, latest = self.years or (None, None)
        if earliest is not None and latest is not None and earliest > latest:
            force_setattr(self, "years", (latest, earliest))  # as people give years BCE
        if len(self.ids or ()) > MAX_IDS:
            raise ConfigError(f"a search can be kept to at most {MAX_IDS:,} ids.")
        self._check_facets()
        try:
            to_json([self.text, dict(self.filters), self.facets, self.ids, self.similar_to])
        except UnicodeEncodeError:
            raise ConfigError("the search is not valid Unicode text.") from None

    def _check_facets(self) -> None:
        if any(isinstance(it, str) for it in (self.facets, self.ids, *self.filters.values())):
            raise ConfigError("give facets, their values and ids as lists.")
        if max(len(self.facets), len(self.filters)) > MAX_FACETS:
            raise ConfigError(
                Translatable("a search can use at most {limit} facets.", limit=MAX_FACETS)
            )
        chosen = sum(map(len, self.filters.values()))
        if self.facet_limit < 1 or max(self.facet_limit, chosen) > MAX_FACET_VALUES:
            raise ConfigError(
                Translatable(
                    "a search can count or choose 1 to {limit} values.", limit=MAX_FACET_VALUES
                )
            )

    def terms(self) -> dict[str, bool]:
        """Return the words and phrases that must match, and whether each is quoted.

        Nothing else in the text has a meaning.
        """
        parts = _QUOTATION_MARKS.split(self.text)
        terms: dict[str, bool] = {}
        for number, part in enumerate(parts):
            is_quoted = number % 2 == 1 and number < len(parts) - 1
            terms |= (
                {" ".join(part.split()): True} if is_quoted else dict.fromkeys(part.split(), False)
            )
        return {term: it for term, it in terms.items() if any(map(str.isalnum, term))}

    def active_filters(self) -> dict[str, Sequence[str]]:
        """Return the filters that have values."""
        return {name: values for name, values in self.filters.items() if values}

    def ids_by_bonus(self) -> dict[float, list[str]]:
        """Group the ids in `bonus` by their bonus."""
        groups: dict[float, list[str]] = {}
        for id, bonus in self.bonus.items():
            groups.setdefault(bonus, []).append(id)
        return groups


class VisitorScope(Struct, frozen=True):
    """Limits a search to what visitors may see: public fields of visible documents not withheld."""

    withheld: frozenset[str] = frozenset()
    only_owned: bool = False  # only what the sink's `owns` query matches


class Hit(Struct, frozen=True):
    """A document that a search found."""

    id: str
    score: float  # 0 unless the order is by relevance


class FacetCount(Struct, frozen=True):
    """A facet's value, with the number of documents that have it."""

    value: str
    documents: int


class Hits(Struct, frozen=True):
    """An index's answer to a `Query`."""

    total: int
    best: Sequence[Hit]  # the page that was asked for
    facets: dict[str, list[FacetCount]] = {}  # the most frequent first
    years: dict[int, int] = {}  # documents by their earliest year, in order
    heatmap: Heatmap | None = None


def sorted_counts(counts: Iterable[tuple[str, int]]) -> list[FacetCount]:
    """Sort (value, count) pairs with the most frequent first, and by value at a tie."""
    return [FacetCount(*it) for it in sorted(counts, key=lambda it: (-it[1], it[0]))]


class NotReady(UnreachableError):
    """The index cannot answer until a run has built it, or has brought it up to date."""


class IndexReader(Protocol):
    """Searches an index. It returns ids, scores and counts; the documents come from the store.

    Threads may share one.
    """

    def search(self, query: Query, scope: VisitorScope | None = None) -> Hits:
        """Run a query. Without a visitor's scope it is the operator's, and sees everything."""

    def close(self) -> None: ...


class IndexState(Struct, frozen=True):
    """An index's size and last commit, which show whether it has changed."""

    count: int  # of all documents
    version: int | None  # changes with each commit; None where the server does not tell
    committed_at: int = 0  # in milliseconds


@runtime_checkable
class SharedIndexReader(Protocol):
    """The reader of an index that other projects or programs may write to."""

    owns: str | None

    def may_show_others(self) -> bool:
        """Whether a visitor's search can match documents that are not this project's."""

    def state(self) -> IndexState: ...

    def visible_ids(self) -> Iterator[str]:
        """Yield every id that a visitor's search can match."""


@runtime_checkable
class Index(Protocol):
    """A sink that can be searched."""

    def reader(self) -> IndexReader:
        """Return a reader, which blocks no writer. Take a new one after a commit."""
