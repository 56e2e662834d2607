"""A `Query` on the embedded index."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tantivy import Order, Searcher
from tantivy import Query as Clause

from regesta.indexes.embedded import layout, places
from regesta.indexes.embedded.clauses import Clauses, facet_field
from regesta.indexes.embedded.layout import FIELDS, TEXT
from regesta.indexes.entry import SORTED_BY
from regesta.indexes.inflection import languages_of
from regesta.indexes.wording import readings
from regesta.model.geography import Grid, Heatmap, MapView
from regesta.model.query import FacetCount, Hit, Hits, NotReady, Query, VisitorScope, sorted_counts
from regesta.model.schema import Schema

_MOST_BUCKETS = 65_000  # tantivy's own limit
_VALUES_PER_SEGMENT = 1_000  # beyond those asked for


class EmbeddedReader:
    """Answers from the commit that it found. The operator makes do with an older edition."""

    def __init__(self, edition: Path, schema: Schema) -> None:
        self._edition = edition
        self._languages = languages_of(schema)
        self._committed = layout.read(edition)

    def search(self, query: Query, visit: VisitorScope | None = None) -> Hits:
        try:
            return self._search(query, visit)
        except BaseException as error:
            if layout.is_tantivy_error(error) and not layout.is_intact(self._edition):
                raise self._damaged() from None
            raise

    def _damaged(self) -> NotReady:
        return NotReady(
            f'the index in {self._edition.parent} is damaged. "regesta run" rebuilds it.'
        )

    def _search(self, query: Query, visit: VisitorScope | None) -> Hits:
        searcher = self._searcher(visit)
        clauses = Clauses(query, visit, readings(query, self._languages, bool(visit)), searcher)
        found = clauses.counting()
        is_ranked = query.limit and query.sort == "relevance"
        total, best = _page(searcher, clauses.ranking() if is_ranked else found, query)
        chosen = query.active_filters()
        facets = _facets(searcher, found, [it for it in query.facets if it not in chosen], query)
        for name in chosen.keys() & query.facets:
            facets |= _facets(searcher, clauses.counting(but=name), [name], query)
        return Hits(
            total,
            best,
            {name: facets[name] for name in query.facets},
            _years(searcher, found) if query.count_years else {},
            _heatmap(searcher, found, query.heatmap) if query.heatmap else None,
        )

    def close(self) -> None:
        self._committed = None

    def _searcher(self, visit: VisitorScope | None) -> Searcher:
        committed = self._committed = self._committed or layout.read(self._edition)
        folder = self._edition.parent
        if committed is None and visit is None:
            editions = (*layout.kindred(self._edition), self._edition)  # it may have just come in
            committed = next(filter(None, map(layout.read, editions)), None)
        if committed is None and self._edition.exists() and not layout.is_intact(self._edition):
            raise self._damaged()
        if committed is None:
            raise NotReady(
                f'there is no index in {folder} for this schema. "regesta run" builds it.'
            )
        return committed.searcher


def _page(searcher: Searcher, found: Clause, query: Query) -> tuple[int, list[Hit]]:
    if not (query.limit or query.count_total):
        return 0, []
    field = SORTED_BY.get(query.sort.removeprefix("-")) if query.limit else None
    order = Order.Asc if field and query.sort[0] != "-" else Order.Desc
    page: Any = searcher.search(found, query.limit or 1, True, field, query.offset, order)
    return page.count, [
        Hit(searcher.doc(address)["id"][0], 0 if field else score)
        for score, address in page.hits[: query.limit]
    ]


def _facets(
    searcher: Searcher, found: Clause, names: Sequence[str], query: Query
) -> dict[str, list[FacetCount]]:
    """Each segment reports only its commonest values, so the winners may need a recount."""
    is_whole = searcher.num_segments == 1
    size = query.facet_limit
    sizes = {"size": size, "segment_size": size if is_whole else size + _VALUES_PER_SEGMENT}
    asked = {name: {"field": facet_field(name), **sizes} for name in names}
    answers = _count(searcher, found, asked)
    doubtful = {
        name: asked[name] | {"include": [value for value, _ in _counts(answer)]}
        for name, answer in answers.items()
        if answer["doc_count_error_upper_bound"] and not is_whole
    }
    answers |= _count(searcher, found, doubtful)
    return {
        name: sorted_counts((value.removeprefix(TEXT), count) for value, count in _counts(answer))
        for name, answer in answers.items()
    }


def _years(searcher: Searcher, found: Clause) -> dict[int, int]:
    return dict(sorted(_count_all(searcher, found, "first_year")))


def _heatmap(searcher: Searcher, found: Clause, view: MapView) -> Heatmap:
    """Each document's cells were worked out when it was indexed."""
    grid = Grid.over(view)
    if nearby := places.near(FIELDS, grid):
        found = found.and_must_match(nearby)
    return grid.fill(_count_all(searcher, found, places.CELLS[grid.level]))


def _count_all(searcher: Searcher, found: Clause, field: str) -> list[tuple[int, int]]:
    return _counts(_count(searcher, found, {field: {"field": field, "size": _MOST_BUCKETS}})[field])


def _count(searcher: Searcher, found: Clause, asked: Mapping[str, Any]) -> dict[str, Any]:
    aggregations = {name: {"terms": terms} for name, terms in asked.items()}
    return searcher.aggregate(found, aggregations) if asked else {}


def _counts(answer: Mapping[str, Any]) -> list[tuple[Any, int]]:
    return [(bucket["key"], bucket["doc_count"]) for bucket in answer["buckets"]]
