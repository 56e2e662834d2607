"""Post-filtering: applying a query's conditions to documents that were ranked outside the index."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from regesta.model.query import MAX_IDS, Hits, Query

IndexSearch = Callable[[Query], Hits]


class Neighbour(NamedTuple):
    """A document that a search by vector or by colour has found."""

    id: str
    score: float
    view: str | None = None  # the key of the image that gave the score


def nearest(
    ranking: Iterable[Neighbour], conditions: Query, count: int, search: IndexSearch
) -> list[Neighbour]:
    """Return the start of a ranking, in which `count` documents meet the conditions if possible.

    The first `count` are kept even if they do not meet them, because a facet is counted without its
    own filter. Of the later ones, only those that meet them are added.
    """
    rest = iter(ranking)
    if conditions.ids is not None:
        rest = _among(rest, set(conditions.ids))
    first = list(islice(rest, count))
    if (following := next(rest, None)) is None:
        return first
    lacking = count - len(matching(first, conditions, search))
    further = _search_further(chain([following], rest), conditions, search)
    return [*first, *islice(further, lacking)]


def matching(
    candidates: Sequence[Neighbour], conditions: Query, search: IndexSearch
) -> list[Neighbour]:
    """Return the candidates that meet the conditions, in their order."""
    if not candidates:
        return []
    ids = [it.id for it in candidates]
    return list(_among(candidates, _ids(replace(conditions, ids=ids), len(ids), search)))


def hits_only(query: Query, limit: int = 0) -> Query:
    """Return a query with the same conditions that asks only for the best hits and their total."""
    counts = replace(query, facets=(), count_total=True, count_years=False, heatmap=None)
    return replace(counts, limit=limit, offset=0, sort="relevance")


def _search_further(
    rest: Iterator[Neighbour], conditions: Query, search: IndexSearch
) -> Iterator[Neighbour]:
    """Yield the rest of a ranking that meets the conditions.

    Under a narrow filter, it is quicker to fetch all its hits than to try all candidates.
    """
    total = search(hits_only(conditions)).total
    if total <= MAX_IDS:
        yield from islice(_among(rest, _ids(conditions, total, search)), total)
        return
    size = MAX_IDS // 16
    while some := list(islice(rest, size)):
        yield from matching(some, conditions, search)
        size = min(size * 4, MAX_IDS)


def _ids(conditions: Query, count: int, search: IndexSearch) -> set[str]:
    return {hit.id for hit in search(hits_only(conditions, count)).best}


def _among(ranking: Iterable[Neighbour], ids: set[str]) -> Iterator[Neighbour]:
    return (it for it in ranking if it.id in ids)
