"""The reader of the embedded index, which translates a `Query` for tantivy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tantivy import FieldType, Occur, Order, Searcher
from tantivy import Query as Clause

from regesta.indexes.analysis import languages_of
from regesta.indexes.embedded import layout, spatial
from regesta.indexes.embedded.layout import FACET_PREFIX, FIELDS
from regesta.indexes.entry import OPERATOR, SORT_FIELDS, VISITOR, facet_key, facet_value
from regesta.indexes.query_builder import Match, MatchGroups, text_alternatives
from regesta.model.geography import Grid, Heatmap, MapView
from regesta.model.query import FacetCount, Hit, Hits, NotReady, Query, VisitorScope, sorted_counts
from regesta.model.schema import Schema

_MAX_BUCKETS = 65_000  # tantivy's own limit
_VALUES_PER_SEGMENT = 1_000  # beyond those asked for


class EmbeddedReader:
    """Answers queries from the commit that it found when it was opened.

    While the schema's own edition is missing, the operator's searches use an older one.
    """

    def __init__(self, edition: Path, schema: Schema) -> None:
        self._edition = edition
        self._languages = languages_of(schema)
        self._snapshot = layout.open_snapshot(edition)

    def search(self, query: Query, scope: VisitorScope | None = None) -> Hits:
        try:
            return self._search(query, scope)
        except BaseException as error:
            if layout.is_tantivy_error(error) and not layout.is_intact(self._edition):
                raise self._damaged() from None
            raise

    def _damaged(self) -> NotReady:
        return NotReady(
            f'the index in {self._edition.parent} is damaged. "regesta run" rebuilds it.'
        )

    def _search(self, query: Query, scope: VisitorScope | None) -> Hits:
        searcher = self._searcher(scope)
        clauses = _Clauses(
            query, scope, text_alternatives(query, self._languages, bool(scope)), searcher
        )
        found = clauses.counting()
        is_ranked = query.limit and query.sort == "relevance"
        total, best = _page(searcher, clauses.ranking() if is_ranked else found, query)
        filters = query.active_filters()
        facets = _facets(searcher, found, [it for it in query.facets if it not in filters], query)
        for name in filters.keys() & query.facets:
            facets |= _facets(searcher, clauses.counting(without_filter=name), [name], query)
        return Hits(
            total,
            best,
            {name: facets[name] for name in query.facets},
            _years(searcher, found) if query.count_years else {},
            _heatmap(searcher, found, query.heatmap) if query.heatmap else None,
        )

    def close(self) -> None:
        self._snapshot = None

    def _searcher(self, scope: VisitorScope | None) -> Searcher:
        snapshot = self._snapshot = self._snapshot or layout.open_snapshot(self._edition)
        folder = self._edition.parent
        if snapshot is None and scope is None:
            # The wanted edition is tried again last, since it may have just replaced the others.
            editions = (*layout.compatible_editions(self._edition), self._edition)
            snapshot = next(filter(None, map(layout.open_snapshot, editions)), None)
        if snapshot is None and self._edition.exists() and not layout.is_intact(self._edition):
            raise self._damaged()
        if snapshot is None:
            raise NotReady(
                f'there is no index in {folder} for this schema. "regesta run" builds it.'
            )
        return snapshot.searcher


def _page(searcher: Searcher, found: Clause, query: Query) -> tuple[int, list[Hit]]:
    if not (query.limit or query.count_total):
        return 0, []
    field = SORT_FIELDS.get(query.sort.removeprefix("-")) if query.limit else None
    order = Order.Asc if field and query.sort[0] != "-" else Order.Desc
    page: Any = searcher.search(found, query.limit or 1, True, field, query.offset, order)
    return page.count, [
        Hit(searcher.doc(address)["id"][0], 0 if field else score)
        for score, address in page.hits[: query.limit]
    ]


def _facets(
    searcher: Searcher, found: Clause, names: Sequence[str], query: Query
) -> dict[str, list[FacetCount]]:
    """Count facets. Each segment reports only its commonest values, so some need a second count."""
    is_whole = searcher.num_segments == 1
    size = query.facet_limit
    sizes = {"size": size, "segment_size": size if is_whole else size + _VALUES_PER_SEGMENT}
    asked = {name: {"field": _facet_field(name), **sizes} for name in names}
    answers = _count(searcher, found, asked)
    uncertain = {
        name: asked[name] | {"include": [value for value, _ in _counts(answer)]}
        for name, answer in answers.items()
        if answer["doc_count_error_upper_bound"] and not is_whole
    }
    answers |= _count(searcher, found, uncertain)
    return {
        name: sorted_counts(
            (value.removeprefix(FACET_PREFIX), count) for value, count in _counts(answer)
        )
        for name, answer in answers.items()
    }


def _years(searcher: Searcher, found: Clause) -> dict[int, int]:
    return dict(sorted(_count_all(searcher, found, "first_year")))


def _heatmap(searcher: Searcher, found: Clause, view: MapView) -> Heatmap:
    """Count the hits by grid cell. Each document's cells were worked out when it was indexed."""
    grid = Grid.over(view)
    if nearby := spatial.near(FIELDS, grid):
        found = found.and_must_match(nearby)
    return grid.fill(_count_all(searcher, found, spatial.CELLS[grid.level]))


def _count_all(searcher: Searcher, found: Clause, field: str) -> list[tuple[int, int]]:
    return _counts(_count(searcher, found, {field: {"field": field, "size": _MAX_BUCKETS}})[field])


def _count(searcher: Searcher, found: Clause, asked: Mapping[str, Any]) -> dict[str, Any]:
    aggregations = {name: {"terms": terms} for name, terms in asked.items()}
    return searcher.aggregate(found, aggregations) if asked else {}


def _counts(answer: Mapping[str, Any]) -> list[tuple[Any, int]]:
    return [(bucket["key"], bucket["doc_count"]) for bucket in answer["buckets"]]


class _Clauses:
    """A query as tantivy's clauses.

    Ranking and counting find the same documents, but counting needs fewer terms.
    """

    def __init__(
        self,
        query: Query,
        scope: VisitorScope | None,
        text_alternatives: list[MatchGroups] | None,
        searcher: Searcher,
    ) -> None:
        self._conditions = list(_conditions(query, scope, searcher))
        self._filters = {
            name: _among(_facet_field(name), [FACET_PREFIX + facet_value(it) for it in values])
            for name, values in query.active_filters().items()
        }
        self._query = query
        self._audience = _term("audience", VISITOR if scope else OPERATOR)
        if text_alternatives is None:
            self._alternatives = None
            self._text = self._audience
        else:  # a visitor's text is matched on fields that no hidden document has
            self._alternatives = [
                [list(_present(it, searcher)) for it in each] for each in text_alternatives
            ]
            self._text = _any(_all(map(_unscored, groups)) for groups in self._alternatives)

    def ranking(self) -> Clause:
        text = Clause.const_score_query(self._text, 0)
        if self._alternatives is not None:
            text = _any(_all(_any(map(_scored, it)) for it in each) for each in self._alternatives)
        if by_bonus := self._query.ids_by_bonus():
            scored = (Clause.const_score_query(_among("id", by_bonus[it]), it) for it in by_bonus)
            text = _any([text, self._visible(_any(scored))])
        others = (*self._filters.values(), *self._conditions)
        return _all([text, *(Clause.const_score_query(it, 0) for it in others)])

    def counting(self, without_filter: str | None = None) -> Clause:
        """Return the unscored clause. `without_filter` names a facet whose filter is left out."""
        filters = (clause for name, clause in self._filters.items() if name != without_filter)
        text = self._text
        if self._query.bonus:
            text = _any([text, self._visible(_among("id", list(self._query.bonus)))])
        return _all([text, *filters, *self._conditions])

    def _visible(self, clause: Clause) -> Clause:
        return _all([clause, Clause.const_score_query(self._audience, 0)])


def _facet_field(name: str) -> str:
    return f"facet.{facet_key(name)}"


def _present(matches: list[Match], searcher: Searcher) -> Iterator[Match]:
    """Drop the words that the index lacks, as it does most stemmed forms. Each slows a union."""
    for match in matches:
        if match.kind in ("phrase", "prefix"):
            yield match
        elif words := [it for it in match.words if searcher.doc_freq(match.field, it)]:
            yield Match(match.kind, match.field, words, match.weight)


def _unscored(matches: list[Match]) -> Clause:
    inflected = {it.field for it in matches if it.kind == "any"}  # the word is among its forms
    return _any(_plain(it) for it in matches if it.kind != "word" or it.field not in inflected)


def _scored(match: Match) -> Clause:
    if match.kind == "word":
        return Clause.boost_query(
            Clause.term_query(FIELDS, match.field, match.words[0], "freq"), match.weight
        )
    weigh = Clause.boost_query if match.kind == "phrase" else Clause.const_score_query
    return weigh(_plain(match), match.weight)


def _plain(match: Match) -> Clause:
    if match.kind == "prefix":
        return Clause.regex_query(FIELDS, match.field, f"{match.words[0]}.*")
    if match.kind == "phrase":
        return Clause.phrase_query(FIELDS, match.field, list(match.words))
    return _among(match.field, match.words)


def _conditions(query: Query, scope: VisitorScope | None, searcher: Searcher) -> Iterator[Clause]:
    if scope and scope.withheld:
        yield Clause.all_query().and_must_not_match(_among("id", list(scope.withheld)))
    if query.ids is not None:
        yield _among("id", query.ids)
    earliest, latest = query.years or (None, None)
    for name, least, most in (("last_year", earliest, None), ("first_year", None, latest)):
        if (least, most) != (None, None):
            yield _year_range(name, least, most)
    if query.box:
        yield spatial.within(FIELDS, query.box, searcher)


def _year_range(name: str, least: int | None, most: int | None) -> Clause:
    """Match a range of years. They are few, so the inverted index is quicker than a column scan."""
    return Clause.range_query(FIELDS, name, FieldType.Integer, least, most, use_inverted_index=True)


def _term(field: str, value: str) -> Clause:
    return Clause.term_query(FIELDS, field, value, "basic")


def _among(field: str, values: Sequence[str]) -> Clause:
    if len(values) == 1:
        return _term(field, values[0])
    return Clause.term_set_query(FIELDS, field, list(values))


def _all(clauses: Iterable[Clause]) -> Clause:
    return _joined(Occur.Must, list(clauses))


def _any(clauses: Iterable[Clause]) -> Clause:
    return _joined(Occur.Should, list(clauses))


def _joined(occur: Occur, clauses: list[Clause]) -> Clause:
    return (
        clauses[0] if len(clauses) == 1 else Clause.boolean_query([(occur, it) for it in clauses])
    )
