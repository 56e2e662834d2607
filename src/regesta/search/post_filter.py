"""Of documents ranked outside the index, the nearest that meet a query's conditions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from regesta.model.query import MAX_IDS, Hits, Query

Ask = Callable[[Query], Hits]


class Neighbour(NamedTuple):
    id: str
    score: float
    view: str | None = None  # the key of the image that gave the score


def nearest(
    ranking: Iterable[Neighbour], conditions: Query, most: int, ask: Ask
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
    lacking = most - len(meeting(first, conditions, ask))
    return [*first, *islice(_widening(chain([following], rest), conditions, ask), lacking)]


def meeting(candidates: Sequence[Neighbour], conditions: Query, ask: Ask) -> list[Neighbour]:
    if not candidates:
        return []
    ids = [it.id for it in candidates]
    return list(_among(candidates, _ids(replace(conditions, ids=ids), len(ids), ask)))


def uncounted(query: Query, limit: int = 0) -> Query:
    """The same conditions, and nothing asked but the best hits."""
    counts = replace(query, facets=(), count_total=True, count_years=False, heatmap=None)
    return replace(counts, limit=limit, offset=0, sort="relevance")


def _widening(rest: Iterator[Neighbour], conditions: Query, ask: Ask) -> Iterator[Neighbour]:
    """Under a narrow filter, to fetch all its hits is quicker than to try all candidates."""
    total = ask(uncounted(conditions)).total
    if total <= MAX_IDS:
        yield from islice(_among(rest, _ids(conditions, total, ask)), total)
        return
    size = MAX_IDS // 16
    while some := list(islice(rest, size)):
        yield from meeting(some, conditions, ask)
        size = min(size * 4, MAX_IDS)


def _ids(conditions: Query, most: int, ask: Ask) -> set[str]:
    return {hit.id for hit in ask(uncounted(conditions, most)).best}


def _among(ranking: Iterable[Neighbour], ids: set[str]) -> Iterator[Neighbour]:
    return (it for it in ranking if it.id in ids)


Rows = Iterable[tuple[str, str, bytes]]  # document, model and data
