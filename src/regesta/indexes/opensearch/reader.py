"""The reader of an OpenSearch index, which translates a `Query` into the query DSL."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from regesta.indexes.analysis import languages_of
from regesta.indexes.entry import (
    OPERATOR,
    SORT_FIELDS,
    VISITOR,
    facet_key,
    facet_value,
    fingerprint,
)
from regesta.indexes.opensearch.connection import OpenSearchConnection
from regesta.indexes.opensearch.layout import field
from regesta.indexes.query_builder import Match, text_alternatives
from regesta.indexes.server import OWNS_EVERYTHING
from regesta.model.geography import Box, Grid
from regesta.model.query import Hit, Hits, IndexState, NotReady, Query, VisitorScope, sorted_counts
from regesta.model.schema import Schema

Clause = dict[str, Any]

_MAX_YEARS = 20_000
_MAX_CELLS = 60_000  # with hits, those outside the grid included; the server allows 65,535
_MARGIN = 1e-7  # degrees; points are rounded by nearly as much, and a box must have an area


def owned_by(owns: str) -> Clause:
    """Match the documents that the sink's `owns` query matches."""
    return {"query_string": {"query": owns}}


class OpenSearchReader:
    """Answers queries from an OpenSearch index."""

    def __init__(self, index: OpenSearchConnection, schema: Schema, owns: str | None) -> None:
        self._index, self.owns = index, owns
        self._languages = languages_of(schema)
        self._is_current = {"term": {field("layout"): fingerprint(schema)}}
        self._is_ready = False

    def search(self, query: Query, scope: VisitorScope | None = None) -> Hits:
        if scope and not self._is_ready:
            self._check_layout()
        filters = {
            name: {"terms": {_facet(name): [*map(facet_value, values)]}}
            for name, values in query.active_filters().items()
        }
        grid = Grid.over(query.heatmap) if query.heatmap else None
        conditions = [*self._scope_filters(scope), *_conditions(query)]
        answer = self._request(
            {
                "query": {"bool": {"must": self._text(query, scope), "filter": conditions}},
                "post_filter": _all(filters.values()),
                "aggs": dict(_aggregations(query, filters, grid)),
                "sort": [_order(query), {field("id"): "asc"}],
                "from": query.offset,
                "size": query.limit,
                "_source": False,
                "track_total_hits": True,
            }
        )
        found, counted = answer["hits"], answer.get("aggregations", {})
        return Hits(
            found["total"]["value"],
            [Hit(it["_id"], it["_score"] or 0) for it in found["hits"]],
            {
                name: sorted_counts(_buckets(counted, f"facet_{n}"))
                for n, name in enumerate(query.facets)
            },
            dict(sorted(_buckets(counted, "years"))),
            grid.fill(_buckets(counted, "cells")) if grid else None,
        )

    def may_show_others(self) -> bool:
        return self.owns != OWNS_EVERYTHING

    def state(self) -> IndexState:
        """Return the count and a version, which is the sum of the committed writes' numbers."""
        writes = {"writes": {"sum": {"field": "_seq_no"}}}
        answer = self._request({"size": 0, "track_total_hits": True, "aggs": writes})
        version = int(answer["aggregations"]["writes"]["value"])
        return IndexState(answer["hits"]["total"]["value"], version)

    def visible_ids(self) -> Iterator[str]:
        return self._index.matching(_all(self._scope_filters(VisitorScope())))

    def close(self) -> None:
        self._index.close()

    def _request(self, search: Mapping[str, Any]) -> dict[str, Any]:
        if (answer := self._index.search(search)) is None:
            raise NotReady(f'there is no index at {self._index.address}. "regesta run" builds it.')
        return answer

    def _check_layout(self) -> None:
        def has(clause: Clause) -> bool:
            return bool(self._request({"query": clause, "size": 0})["hits"]["total"]["value"])

        if not has(self._is_current) and has({"exists": {"field": field("layout")}}):
            raise NotReady(
                f'{self._index.address} has another schema\'s fields. "regesta run" renews them.'
            )
        self._is_ready = True

    def _scope_filters(self, scope: VisitorScope | None) -> Iterator[Clause]:
        """Yield the filters for who is asking.

        Visitors get nothing that was indexed under another schema, as it could show what this one
        keeps private.
        """
        yield {"term": {field("audience"): VISITOR if scope else OPERATOR}}
        if scope:
            yield self._is_current
            yield {"bool": {"must_not": {"terms": {field("id"): list(scope.withheld)}}}}
            if scope.only_owned and self.owns:
                yield owned_by(self.owns)

    def _text(self, query: Query, scope: VisitorScope | None) -> Clause:
        found = text_alternatives(query, self._languages, scope is not None)
        if found is None:
            return {"match_all": {}}
        every = ([_any(map(_clause, it)) for it in groups] for groups in found)
        bonuses = (Match("any", "id", ids, bonus) for bonus, ids in query.ids_by_bonus().items())
        return _any([*({"bool": {"must": it}} for it in every), *map(_clause, bonuses)])


def _clause(match: Match) -> Clause:
    name, words, boost = field(match.field), match.words, match.weight
    if match.kind == "any":
        return {"constant_score": {"filter": {"terms": {name: words}}, "boost": boost}}
    if match.kind == "phrase":
        return {"match_phrase": {name: {"query": " ".join(words), "boost": boost}}}
    return {
        "prefix" if match.kind == "prefix" else "term": {name: {"value": words[0], "boost": boost}}
    }


def _conditions(query: Query) -> Iterator[Clause]:
    if query.ids is not None:
        yield {"terms": {field("id"): query.ids}}
    earliest, latest = query.years or (None, None)
    if earliest is not None:
        yield {"range": {field("last_year"): {"gte": earliest}}}
    if latest is not None:
        yield {"range": {field("first_year"): {"lte": latest}}}
    if query.box:
        yield _within(query.box)


def _within(box: Box) -> Clause:
    def edges(it: Box) -> dict[str, float]:
        return {
            "left": max(it.west - _MARGIN, -180),
            "bottom": max(it.south - _MARGIN, -90),
            "right": min(it.east + _MARGIN, 180),
            "top": min(it.north + _MARGIN, 90),
        }

    return _any({"geo_bounding_box": {field("point"): edges(half)}} for half in box.halves())


def _aggregations(
    query: Query, filters: Mapping[str, Clause], grid: Grid | None
) -> Iterator[tuple[str, Clause]]:
    for number, name in enumerate(query.facets):
        others = (clause for other, clause in filters.items() if other != name)
        yield f"facet_{number}", _counting(_facet(name), query.facet_limit, others)
    if query.count_years:
        yield "years", _counting(field("first_year"), _MAX_YEARS, filters.values())
    if grid:
        inside = [*filters.values(), _within(grid.box)]
        yield "cells", _counting(field(f"cell_{grid.level}"), _MAX_CELLS, inside)


def _counting(name: str, most: int, conditions: Iterable[Clause]) -> Clause:
    return {"filter": _all(conditions), "aggs": {"by": {"terms": {"field": name, "size": most}}}}


def _buckets(counted: Mapping[str, Any], name: str) -> list[tuple[Any, int]]:
    buckets = counted[name]["by"]["buckets"] if name in counted else ()
    return [(bucket["key"], bucket["doc_count"]) for bucket in buckets]


def _order(query: Query) -> Clause:
    if query.sort == "relevance":
        return {"_score": "desc"}
    name = SORT_FIELDS[query.sort.removeprefix("-")]
    return {field(name): "desc" if query.sort.startswith("-") else "asc"}


def _facet(name: str) -> str:
    return field(f"facet.{facet_key(name)}")


def _all(clauses: Iterable[Clause]) -> Clause:
    return {"bool": {"filter": list(clauses)}}


def _any(clauses: Iterable[Clause]) -> Clause:
    listed = list(clauses)
    return {"bool": {"should": listed}} if listed else {"match_none": {}}
