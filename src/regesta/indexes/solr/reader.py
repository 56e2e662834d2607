"""The reader of a Solr core, which translates a `Query` into Solr's parameters."""

from collections import Counter
from collections.abc import Iterator, Mapping
from threading import Lock
from typing import Any

from regesta.errors import ConfigError
from regesta.indexes.entry import facet_value, fingerprint
from regesta.indexes.server import OWNS_EVERYTHING
from regesta.indexes.solr import search_fields
from regesta.indexes.solr.core import SolrCore
from regesta.indexes.solr.own_fields import OwnFields
from regesta.indexes.solr.search_fields import LAYOUT, SearchFields
from regesta.indexes.solr.syntax import SolrParams, any_of, escaped
from regesta.model.document import to_json
from regesta.model.flat_document import years_in
from regesta.model.geography import LEVELS, Box, Grid, Heatmap, MapView
from regesta.model.query import Hit, Hits, IndexState, Query, VisitorScope, sorted_counts
from regesta.model.schema import Schema

_QUAD = {(2**n, 2**n): n for n in LEVELS}  # Solr's grid levels, by the world's columns and rows
_GEOHASH = {(2 ** ((5 * n + 1) // 2), 2 ** (5 * n // 2)): n for n in range(1, 8)}
_DEGREES = {"degrees": 1, "kilometers": 1 / 111.195, "miles": 1 / 69.093}

_FieldSet = SearchFields | OwnFields

_YEARS_OF_DATES = {"start": "1000-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z", "gap": "+1YEAR"}


class _HeatmapFacet:
    """Solr's heatmap facet on the first RPT (recursive prefix tree) field, on its own grid."""

    def __init__(self, core: SolrCore, fields: list[str], view: MapView) -> None:
        types = {field: core.type_of(field) for field in fields}
        self._field = next((field for field in fields if _is_rpt(types[field])), None)
        if fields and self._field is None:
            raise ConfigError(
                f'"{fields[0]}" in {core.address} is no RPT field, as a heatmap needs. Map the'
                ' points to a new field with the role "point", and run "regesta schema --apply".'
            )
        self._levels = _levels(types[self._field]) if self._field else _QUAD
        self._grid = Grid.over(view, self._levels)

    def requests(self) -> dict[str, Any]:
        """Return the facets to ask for: just inside the grid, so that Solr adds no cells."""
        grid = self._grid
        x, y = 90 / grid.across, 45 / grid.down
        return {
            f"heatmap_{number}": {
                "type": "heatmap",
                "field": self._field,
                "gridLevel": self._levels[grid.across, grid.down],
                "geom": f'["{it.west + x} {it.south + y}" TO "{it.east - x} {it.north - y}"]',
            }
            for number, it in enumerate(grid.box.halves() if self._field else ())
        }

    def read(self, facets: Mapping[str, Any]) -> Heatmap:
        halves = (facets[name] for name in self.requests() if name in facets)
        return self._grid.fill(count for half in halves for count in self._counts(half))

    def _counts(self, reply: Mapping[str, Any]) -> Iterator[tuple[int, int]]:
        across = self._grid.across
        left = round((reply["minX"] + 180) / 360 * across)
        top = round((reply["maxY"] + 90) / 180 * self._grid.down) - 1
        for row, counts in enumerate(reply.get("counts_ints2D") or ()):
            start = (top - row) * across + left
            yield from ((start + column, it) for column, it in enumerate(counts or ()) if it)


class SolrReader:
    """Answers queries from a Solr core, by our search fields or else by the core's own."""

    def __init__(self, core: SolrCore, schema: Schema, owns: str | None) -> None:
        self._core, self._schema, self.owns = core, schema, owns
        self._lock = Lock()
        self._fields: dict[bool, _FieldSet] = {}  # for visitors, and for the operator

    def search(self, query: Query, scope: VisitorScope | None = None) -> Hits:
        key, heatmap = self._core.schema.key, self._heatmap(query, scope)
        answer = self._core.select(self.parameters(query, scope))
        found, counted = answer["response"], answer.get("facets", {})
        return Hits(
            found["numFound"],
            [Hit(str(it[key]), it.get("score", 0)) for it in found["docs"]],
            {
                name: sorted_counts(_buckets(counted, f"facet_{n}"))
                for n, name in enumerate(query.facets)
            },
            _years(counted),
            heatmap.read(counted) if heatmap else None,
        )

    def parameters(self, query: Query, scope: VisitorScope | None) -> dict[str, Any]:
        """Return the parameters that Solr is sent for a query."""
        fields, request = self._fields_for(scope is not None), SolrParams()
        key, heatmap = self._core.schema.key, self._heatmap(query, scope)
        params = {
            "q": _with_bonus(fields.text(query), query, key, request),
            "q.op": "OR",
            "fq": [*fields.scope, *self._conditions(query, scope, fields, request)],
            "fl": f"{key},score" if query.sort == "relevance" else key,
            "sort": f"{_order(query, fields, request)},{key} asc",
            "start": query.offset,
            "rows": query.limit,
        }
        if facets := self._facets(query, fields) | (heatmap.requests() if heatmap else {}):
            # Not as json.facet, which Solr may ignore once macros are switched off.
            params |= {"facet": "true", "json": to_json({"facet": facets}).decode()}
        return params | request.params

    def may_show_others(self) -> bool:
        if isinstance(self._fields_for(is_visitor=True), OwnFields):
            return not self.owns  # `OwnFields.scope` already applies the query
        return self.owns != OWNS_EVERYTHING

    def state(self) -> IndexState:
        return self._core.state()

    def visible_ids(self) -> Iterator[str]:
        return self._core.matching("*:*", *self._fields_for(is_visitor=True).scope)

    def close(self) -> None:
        self._core.close()

    def _heatmap(self, query: Query, scope: VisitorScope | None) -> _HeatmapFacet | None:
        points = self._fields_for(scope is not None).points
        return _HeatmapFacet(self._core, points, query.heatmap) if query.heatmap else None

    def _fields_for(self, is_visitor: bool) -> _FieldSet:
        with self._lock:
            if is_visitor not in self._fields:
                self._fields[is_visitor] = (
                    SearchFields(self._schema, is_visitor)
                    if self._has_search_fields()
                    else OwnFields(self._core, self._schema, self.owns, is_visitor)
                )
            return self._fields[is_visitor]

    def _has_search_fields(self) -> bool:
        """Tell whether the core has search fields that were filled under this schema.

        Those filled under another schema could show what this one keeps private.
        """
        core = self._core
        return search_fields.are_in(core.schema) and bool(
            core.count(f"{LAYOUT}:{fingerprint(self._schema)}") or not core.count("*:*")
        )

    def _conditions(
        self, query: Query, scope: VisitorScope | None, fields: _FieldSet, request: SolrParams
    ) -> Iterator[str]:
        key = self._core.schema.key
        for number, (name, values) in enumerate(query.active_filters().items()):
            yield f"{{!tag=filter_{number}}}{fields.filter_clause(name, values, request)}"
        if scope and scope.withheld:
            yield f"*:* -{request.among(key, scope.withheld)}"
        if scope and scope.only_owned and self.owns:
            yield self.owns
        if query.ids is not None:
            yield "{!cache=false}" + request.among(key, query.ids)
        earliest, latest = query.years or (None, None)
        if earliest is not None:
            yield fields.since(earliest)
        if latest is not None:
            yield fields.until(latest)
        if query.box:
            yield _within(self._core, fields.points, query.box, request)

    def _facets(self, query: Query, fields: _FieldSet) -> dict[str, Any]:
        tags = {name: f"filter_{number}" for number, name in enumerate(query.active_filters())}
        facets: dict[str, Any] = {
            f"facet_{number}": {"type": "terms", "field": field, "limit": query.facet_limit}
            | {"refine": True}
            | ({"domain": {"excludeTags": tags[name]}} if name in tags else {})
            for number, name in enumerate(query.facets)
            if (field := fields.facet(name))
        }
        if query.count_years and (name := fields.first_year):
            declared = self._core.schema.field(name)
            if declared and declared.type in ("date", "object"):
                facets["years"] = {"type": "range", "field": name, "mincount": 1} | _YEARS_OF_DATES
            else:
                facets["years"] = {"type": "terms", "field": name, "limit": -1}
        return facets


def _with_bonus(text: str, query: Query, key: str, request: SolrParams) -> str:
    by_bonus = [f"{request.among(key, ids)}^={it:f}" for it, ids in query.ids_by_bonus().items()]
    return any_of([f"({text})", *by_bonus]) if by_bonus else text


def _order(query: Query, fields: _FieldSet, request: SolrParams) -> str:
    if query.sort == "relevance":
        return "score desc"
    direction = "desc" if query.sort.startswith("-") else "asc"
    return fields.order(query.sort.removeprefix("-"), direction, request)


def _buckets(facets: Mapping[str, Any], name: str) -> Iterator[tuple[str, int]]:
    buckets = facets.get(name, {}).get("buckets", ())
    return ((facet_value(bucket["val"]), bucket["count"]) for bucket in buckets)


def _years(facets: Mapping[str, Any]) -> dict[int, int]:
    years: Counter[int] = Counter()
    for value, count in _buckets(facets, "years"):
        if (year := next(years_in(value), None)) is not None:
            years[year] += count
    return dict(sorted(years.items()))


def _within(core: SolrCore, fields: list[str], box: Box, request: SolrParams) -> str:
    """Match the documents with a point in the box, in any of these spatial fields."""

    def clause(field: str, it: Box) -> str:
        if not _is_rpt(core.type_of(field)):
            return f"{escaped(field)}:[{it.south},{it.west} TO {it.north},{it.east}]"
        shape = f"Intersects(ENVELOPE({it.west},{it.east},{it.north},{it.south})) distErrPct=0"
        return f"({{!field f={request.refer(field)} v={request.refer(shape)}}})"

    return any_of(clause(field, half) for field in fields for half in box.halves())


def _is_rpt(type: Mapping[str, Any]) -> bool:
    return any(part in type.get("class", "") for part in ("RecursivePrefixTree", "RptWithGeometry"))


def _levels(type: Mapping[str, Any]) -> dict[tuple[int, int], int]:
    """Return the grid levels of an RPT field.

    The tree ends at `maxLevels`, or else at the first level whose cells are below `maxDistErr`.
    """
    tree = _GEOHASH if type.get("prefixTree", "geohash") == "geohash" else _QUAD
    if "maxLevels" in type:
        return {world: level for world, level in tree.items() if level <= int(type["maxLevels"])}
    error = float(type.get("maxDistErr", 0)) * _DEGREES[type.get("distanceUnits", "kilometers")]
    last = next((level for (across, _), level in tree.items() if 360 / across < error), LEVELS[-1])
    return {world: level for world, level in tree.items() if level <= last}
