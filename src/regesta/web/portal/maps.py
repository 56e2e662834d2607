"""The data for the portal's maps: an object's location, and the heatmap of a search."""

from math import asinh, pi, radians, tan
from typing import Any

from msgspec import Struct

from regesta.model.geography import Box, Heatmap, Point

WORLD = 16_384  # the width and height of static/land.svg, in Web Mercator

_MAX_LATITUDE = 85.0511  # where Web Mercator ends
_NEARBY = 0.5  # degrees


class LocationMap(Struct):
    """The small map on an object's page: a point on land.svg, and the area around it."""

    x: int
    y: int
    label: str
    nearby: Box

    @property
    def shifts(self) -> tuple[int, ...]:
        """The offsets at which land.svg is drawn. Near the antimeridian it is repeated."""
        return (0,) if 0.1 < self.x / WORLD < 0.9 else (-WORLD, 0, WORLD)


def projected(point: Point) -> tuple[float, float]:
    """Return a point's position on land.svg."""
    longitude, latitude = point[0], max(-_MAX_LATITUDE, min(point[1], _MAX_LATITUDE))
    return (longitude / 360 + 0.5) * WORLD, (0.5 - asinh(tan(radians(latitude))) / 2 / pi) * WORLD


def location_map(point: Point) -> LocationMap:
    (longitude, latitude), (x, y) = point, projected(point)
    west, east = max(longitude - _NEARBY, -180), min(longitude + _NEARBY, 180)
    south, north = max(latitude - _NEARBY, -90), min(latitude + _NEARBY, 90)
    label = f"{latitude:.4f}, {longitude:.4f}"
    return LocationMap(round(x), round(y), label, Box(west, south, east, north))


def as_json(heatmap: Heatmap) -> dict[str, Any]:
    """Encode a heatmap for map.js.

    `cells` has each cell's longitude, latitude and count, and `cell` is their size in degrees.
    """
    grid = heatmap.grid
    width, height, corner = 360 / grid.across, 180 / grid.down, grid.box_of(0, 0)
    cells = [
        (
            round((corner.west + (it.column + 0.5) * width + 180) % 360 - 180, 6),
            round(corner.north - (it.row + 0.5) * height, 6),
            it.documents,
        )
        for it in heatmap.cells
    ]
    return {"cell": (width, height), "cells": cells}
