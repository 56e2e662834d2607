"""What the maps need from the server."""

from math import asinh, pi, radians, tan
from typing import Any

from msgspec import Struct

from regesta.model.geography import Box, Heatmap, Point

WORLD = 16_384  # the width and height of static/land.svg, in Web Mercator

_MAP_EDGE = 85.0511
_NEARBY = 0.5  # degrees


class LocationMap(Struct):
    """A point on land.svg, and the area around it."""

    x: int
    y: int
    label: str
    nearby: Box

    @property
    def shifts(self) -> tuple[int, ...]:
        """Near the antimeridian, the world is drawn once more beside itself."""
        return (0,) if 0.1 < self.x / WORLD < 0.9 else (-WORLD, 0, WORLD)


def projected(point: Point) -> tuple[float, float]:
    longitude, latitude = point[0], max(-_MAP_EDGE, min(point[1], _MAP_EDGE))
    return (longitude / 360 + 0.5) * WORLD, (0.5 - asinh(tan(radians(latitude))) / 2 / pi) * WORLD


def location_map(point: Point) -> LocationMap:
    (longitude, latitude), (x, y) = point, projected(point)
    west, east = max(longitude - _NEARBY, -180), min(longitude + _NEARBY, 180)
    south, north = max(latitude - _NEARBY, -90), min(latitude + _NEARBY, 90)
    label = f"{latitude:.4f}, {longitude:.4f}"
    return LocationMap(round(x), round(y), label, Box(west, south, east, north))


def as_json(heatmap: Heatmap) -> dict[str, Any]:
    """Each cell is its centre's longitude and latitude, and its count. `cell` is their size."""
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
