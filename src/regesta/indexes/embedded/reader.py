"""A `Query` on the embedded index."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tantivy import FieldType, Occur, Order, Searcher
from tantivy import Query as Clause

from regesta.indexes.embedded import layout, places
from regesta.indexes.embedded.layout import FIELDS, TEXT
from regesta.indexes.entry import OPERATOR, SORTED_BY, VISITOR, facet_key, facet_value
from regesta.indexes.inflection import languages_of
from regesta.indexes.wording import Match, readings
from regesta.model.geography import Box, Grid, Heatmap, MapView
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
        text = self._text(query, visit)
        conditions = _conditions(query, visit, searcher, has_text=text is not None)
        filters = {
            name: _among(f"facet.{facet_key(name)}", (TEXT + facet_value(it) for it in values))
            for name, values in query.chosen().items()
        }

        def matching(but: str | None = None) -> Clause:
            others = [clause for name, clause in filters.items() if name != but]
            return _all(text, [*others, *conditions])

        found = matching()
        total, best = _page(searcher, found, query)
        facets = _facets(searcher, found, [it for it in query.facets if it not in filters], query)
        for name in filters.keys() & query.facets:
            facets |= _facets(searcher, matching(name), [name], query)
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

    def _text(self, query: Query, visit: Visit | None) -> Clause | None:
        found = readings(query, self._languages, visit is not None)
        if found is None:
            return None
        return _any(
            Clause.boolean_query([(Occur.Must, _any(map(_clause, it))) for it in reading])
            for reading in found
        )


def _clause(match: Match) -> Clause:
    field, words = match.field, match.words
    if match.kind == "any":
        return Clause.const_score_query(_among(field, words), match.weight)
    if match.kind == "prefix":
        starting = Clause.regex_query(FIELDS, field, f"{words[0]}.*")
        return Clause.const_score_query(starting, match.weight)
    if match.kind == "phrase":
        return Clause.boost_query(Clause.phrase_query(FIELDS, field, list(words)), match.weight)
    return Clause.boost_query(Clause.term_query(FIELDS, field, words[0], "freq"), match.weight)


def _conditions(
    query: Query, visit: Visit | None, searcher: Searcher, has_text: bool
) -> list[Clause]:
    conditions = []
    if not has_text:  # a visitor's text is matched on fields that no hidden document has
        conditions.append(_term("audience", VISITOR if visit else OPERATOR))
    if visit and visit.withheld:
        conditions.append(Clause.all_query().and_must_not_match(_among("id", visit.withheld)))
    if query.ids is not None:
        conditions.append(_among("id", query.ids))
    earliest, latest = query.years or (None, None)
    if earliest is not None:
        conditions.append(
            Clause.range_query(FIELDS, "last_year", FieldType.Integer, earliest, None)
        )
    if latest is not None:
        conditions.append(Clause.range_query(FIELDS, "first_year", FieldType.Integer, None, latest))
    if query.box:
        conditions.append(places.within(FIELDS, query.box, searcher))
    return conditions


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
    fields = {name: f"facet.{facet_key(name)}" for name in names}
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
    if grid.box != Box():
        found = found.and_must_match(places.around(FIELDS, grid.box))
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


def _term(field: str, value: str) -> Clause:
    return Clause.term_query(FIELDS, field, value, "basic")


def _among(field: str, values: Iterable[str]) -> Clause:
    listed = list(values)
    if len(listed) == 1:
        return _term(field, listed[0])
    return Clause.term_set_query(FIELDS, field, listed)


def _all(text: Clause | None, conditions: list[Clause]) -> Clause:
    """Only the text scores."""
    clauses = [Clause.const_score_query(it, 0) for it in conditions] + ([text] if text else [])
    return Clause.boolean_query([(Occur.Must, clause) for clause in clauses])


def _any(clauses: Iterable[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses])
