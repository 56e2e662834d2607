"""Boxes and heatmaps on a core's spatial fields."""

from collections.abc import Iterator, Mapping
from typing import Any

from regesta.errors import ConfigError
from regesta.indexes.solr.core import Core
from regesta.indexes.solr.syntax import Request, any_of, escaped
from regesta.model.geography import LEVELS, Box, Grid, Heatmap, MapView

_QUAD = {(2**n, 2**n): n for n in LEVELS}  # Solr's grid levels, by the world's columns and rows
_GEOHASH = {(2 ** ((5 * n + 1) // 2), 2 ** (5 * n // 2)): n for n in range(1, 8)}
_DEGREES = {"degrees": 1, "kilometers": 1 / 111.195, "miles": 1 / 69.093}


def within(core: Core, fields: list[str], box: Box, request: Request) -> str:
    def clause(field: str, it: Box) -> str:
        if not _is_rpt(core.type_of(field)):
            return f"{escaped(field)}:[{it.south},{it.west} TO {it.north},{it.east}]"
        shape = f"Intersects(ENVELOPE({it.west},{it.east},{it.north},{it.south})) distErrPct=0"
        return f"({{!field f={request.refer(field)} v={request.refer(shape)}}})"

    return any_of(clause(field, half) for field in fields for half in box.halves())


class HeatmapFacet:
    """Solr's own heatmap of the first RPT field, on that field's own grid."""

    def __init__(self, core: Core, fields: list[str], view: MapView) -> None:
        types = {field: core.type_of(field) for field in fields}
        self._field = next((field for field in fields if _is_rpt(types[field])), None)
        if fields and self._field is None:
            raise ConfigError(
                f'"{fields[0]}" in {core.address} is no RPT field, as a heatmap needs. Map the'
                ' points to a new field with the role "point", and run "regesta schema --apply".'
            )
        self._levels = _levels(types[self._field]) if self._field else _QUAD
        self._grid = Grid.over(view, self._levels)

    def asked(self) -> dict[str, Any]:
        """A little inside the grid's border, so that Solr takes no neighbouring cells."""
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
        halves = (facets[name] for name in self.asked() if name in facets)
        return self._grid.fill(count for half in halves for count in self._counts(half))

    def _counts(self, reply: Mapping[str, Any]) -> Iterator[tuple[int, int]]:
        across = self._grid.across
        left = round((reply["minX"] + 180) / 360 * across)
        top = round((reply["maxY"] + 90) / 180 * self._grid.down) - 1
        for row, counts in enumerate(reply.get("counts_ints2D") or ()):
            start = (top - row) * across + left
            yield from ((start + column, it) for column, it in enumerate(counts or ()) if it)


def _is_rpt(type: Mapping[str, Any]) -> bool:
    return any(part in type.get("class", "") for part in ("RecursivePrefixTree", "RptWithGeometry"))


def _levels(type: Mapping[str, Any]) -> dict[tuple[int, int], int]:
    """The tree ends at `maxLevels`, else at the first level whose cells are below `maxDistErr`."""
    tree = _GEOHASH if type.get("prefixTree", "geohash") == "geohash" else _QUAD
    if "maxLevels" in type:
        return {world: level for world, level in tree.items() if level <= int(type["maxLevels"])}
    error = float(type.get("maxDistErr", 0)) * _DEGREES[type.get("distanceUnits", "kilometers")]
    last = next((level for (across, _), level in tree.items() if 360 / across < error), LEVELS[-1])
    return {world: level for world, level in tree.items() if level <= last}
