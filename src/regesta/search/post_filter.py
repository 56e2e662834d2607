"""Of documents ranked outside the index, the nearest that meet a query's conditions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from regesta.model.query import MAX_IDS, Hits, Query

IndexSearch = Callable[[Query], Hits]


class Neighbour(NamedTuple):
    id: str
    score: float
    view: str | None = None  # the key of the image that gave the score


def nearest(
    ranking: Iterable[Neighbour], conditions: Query, most: int, index_search: IndexSearch
) -> list[Neighbour]:
    """The first `most`, whatever the conditions, and then others until so many meet them.

    The former stay because a facet is counted without its own filter.
    """
    rest = iter(ranking)
    if conditions.ids is not None:
        rest = _among(rest, set(conditions.ids))
    first = list(islice(rest, most))
    if (following := next(rest, None)) is None:
        return first
    lacking = most - len(matching(first, conditions, index_search))
    return [
        *first,
        *islice(_search_further(chain([following], rest), conditions, index_search), lacking),
    ]


def matching(
    candidates: Sequence[Neighbour], conditions: Query, index_search: IndexSearch
) -> list[Neighbour]:
    if not candidates:
        return []
    ids = [it.id for it in candidates]
    return list(_among(candidates, _ids(replace(conditions, ids=ids), len(ids), index_search)))


def hits_only(query: Query, limit: int = 0) -> Query:
    """The same conditions, and nothing asked but the best hits."""
    counts = replace(query, facets=(), count_total=True, count_years=False, heatmap=None)
    return replace(counts, limit=limit, offset=0, sort="relevance")


def _search_further(
    rest: Iterator[Neighbour], conditions: Query, index_search: IndexSearch
) -> Iterator[Neighbour]:
    """Under a narrow filter, to fetch all its hits is quicker than to try all candidates."""
    total = index_search(hits_only(conditions)).total
    if total <= MAX_IDS:
        yield from islice(_among(rest, _ids(conditions, total, index_search)), total)
        return
    size = MAX_IDS // 16
    while some := list(islice(rest, size)):
        yield from matching(some, conditions, index_search)
        size = min(size * 4, MAX_IDS)


def _ids(conditions: Query, most: int, index_search: IndexSearch) -> set[str]:
    return {hit.id for hit in index_search(hits_only(conditions, most)).best}


def _among(ranking: Iterable[Neighbour], ids: set[str]) -> Iterator[Neighbour]:
    return (it for it in ranking if it.id in ids)


Rows = Iterable[tuple[str, str, bytes]]  # document, model and data
