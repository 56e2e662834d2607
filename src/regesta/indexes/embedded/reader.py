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
from regesta.model.query import Count, Hit, Hits, NotReady, Query, Visit, ranked
from regesta.model.schema import Schema

_MOST_YEARS = 20_000
_MOST_BUCKETS = 65_000  # tantivy's own limit
_VALUES_PER_SEGMENT = 200  # at least; a value that is rarer in a segment goes uncounted there


class EmbeddedReader:
    """Answers from the commit that it found. The operator makes do with an older edition."""

    def __init__(self, edition: Path, schema: Schema) -> None:
        self._edition = edition
        self._languages = languages_of(schema)
        self._committed = layout.read(edition)

    def search(self, query: Query, visit: Visit | None = None) -> Hits:
        searcher = self._searcher(visit)
        clauses = Clauses(query, visit, readings(query, self._languages, bool(visit)), searcher)
        found = clauses.counting()
        is_ranked = query.limit and query.sort == "relevance"
        total, best = _page(searcher, clauses.ranking() if is_ranked else found, query)
        chosen = query.chosen()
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

    def _searcher(self, visit: Visit | None) -> Searcher:
        committed = self._committed = self._committed or layout.read(self._edition)
        folder = self._edition.parent
        if committed is None and visit is None:
            editions = (*folder.glob(layout.EDITIONS), self._edition)  # it may have just come in
            committed = next(filter(None, map(layout.read, editions)), None)
        if committed is None:
            raise NotReady(
                f'there is no index in {folder} for this schema. "regesta run" builds it.'
            )
        return committed.searcher


def _page(searcher: Searcher, found: Clause, query: Query) -> tuple[int, list[Hit]]:
    field = SORTED_BY.get(query.sort.removeprefix("-")) if query.limit else None
    order = Order.Asc if field and query.sort[0] != "-" else Order.Desc
    page: Any = searcher.search(found, query.limit or 1, True, field, query.offset, order)
    return page.count, [
        Hit(searcher.doc(address)["id"][0], 0 if field else score)
        for score, address in page.hits[: query.limit]
    ]


def _facets(
    searcher: Searcher, found: Clause, names: Sequence[str], query: Query
) -> dict[str, list[Count]]:
    fields = {name: facet_field(name) for name in names}
    per_segment = max(_VALUES_PER_SEGMENT, 2 * query.facet_limit)
    counts = _count(searcher, found, fields, size=query.facet_limit, segment_size=per_segment)
    return {
        name: ranked((value.removeprefix(TEXT), n) for value, n in counts[name]) for name in names
    }


def _years(searcher: Searcher, found: Clause) -> dict[int, int]:
    return dict(sorted(_count(searcher, found, {"": "first_year"}, size=_MOST_YEARS)[""]))


def _heatmap(searcher: Searcher, found: Clause, view: MapView) -> Heatmap:
    """Each document's cells were worked out when it was indexed."""
    grid = Grid.over(view)
    if nearby := places.near(FIELDS, grid):
        found = found.and_must_match(nearby)
    field = {"": places.CELLS[grid.level]}
    return grid.fill(_count(searcher, found, field, size=_MOST_BUCKETS)[""])


def _count(
    searcher: Searcher, found: Clause, fields: Mapping[str, str], **options: int
) -> dict[str, list[tuple[Any, int]]]:
    asked = {name: {"terms": {"field": field, **options}} for name, field in fields.items()}
    answers = searcher.aggregate(found, asked) if asked else {}
    return {
        name: [(it["key"], it["doc_count"]) for it in answers[name]["buckets"]] for name in fields
    }
