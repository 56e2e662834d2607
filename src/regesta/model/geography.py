"""Points, boxes and the grids of heatmaps. Degrees throughout, longitude first."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import ceil
from typing import Any, Self

from msgspec import Struct

from regesta.errors import ConfigError, Translatable

Point = tuple[float, float]

LEVELS = range(2, 19)  # level n halves the world n times each way; the finest cells are 150 m wide
MAX_CELLS = 50_000

_DIVISIONS = [(2**level, 2**level) for level in LEVELS]
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
_WKT = re.compile(rf"\s*(?:POINT\s*\()?{_NUMBER}\s{_NUMBER}\)?\s*", re.IGNORECASE)
_LATITUDE_FIRST = re.compile(f"{_NUMBER},{_NUMBER}", re.IGNORECASE)
_MAX_POINT_LENGTH = 100


class Box(Struct, frozen=True):
    """A bounding box. If `west` is greater than `east`, it crosses the antimeridian."""

    west: float = -180
    south: float = -90
    east: float = 180
    north: float = 90

    def __post_init__(self) -> None:
        is_on_earth = abs(self.west) <= 180 and abs(self.east) <= 180
        if not (is_on_earth and -90 <= self.south <= self.north <= 90):
            raise ConfigError(
                Translatable(
                    "a box is west, south, east, north: longitudes from -180 to 180,"
                    " latitudes from -90 to 90, and south before north."
                )
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read "west,south,east,north". Longitudes past ±180°, from a panned map, wrap around."""
        try:
            west, south, east, north = map(float, re.split(r"\s*[,;]\s*|\s+", text.strip()))
        except ValueError:
            raise ConfigError(
                Translatable("a box is four numbers, such as 5.9,47.3,15,55.1.")
            ) from None
        if east - west >= 360:
            west, east = -180, 180
        west, east = (x if abs(x) <= 180 else (x + 180) % 360 - 180 for x in (west, east))
        return cls(west, south, east, north)

    def halves(self) -> list["Box"]:
        """Return the box itself, or its parts on both sides of the antimeridian."""
        if self.west <= self.east:
            return [self]
        return [
            Box(self.west, self.south, 180, self.north),
            Box(-180, self.south, self.east, self.north),
        ]


class MapView(Struct, frozen=True):
    """A request for the finest heatmap that covers `box` with at most `cells` cells."""

    box: Box = Box()
    cells: int = 4_096

    def __post_init__(self) -> None:
        if not 32 <= self.cells <= MAX_CELLS:
            raise ConfigError(f"a heatmap has 32 to {MAX_CELLS:,} cells.")


class HeatmapCell(Struct, frozen=True, gc=False):
    """A cell of a heatmap, with its number of documents."""

    column: int  # from the west
    row: int  # from the north
    documents: int


class Grid(Struct, frozen=True):
    """A heatmap's cells: `columns` by `rows` of a world divided into `across` by `down`."""

    across: int
    down: int
    left: int  # the world's column, from the west, that it starts at
    bottom: int  # and row, from the south
    columns: int
    rows: int

    @classmethod
    def over(cls, view: MapView, divisions: Iterable[tuple[int, int]] = ()) -> Self:
        """Return the finest grid for a view. `divisions` are the choices, coarsest first.

        By default they are those of `LEVELS`.
        """
        choices = list(divisions or _DIVISIONS)
        too_fine = bisect_right(
            choices, view.cells, key=lambda it: cls._covering(view.box, *it).size
        )
        return cls._covering(view.box, *choices[max(too_fine - 1, 0)])

    @classmethod
    def _covering(cls, box: Box, across: int, down: int) -> Self:
        left, right = column_of(box.west, across), column_of(box.east, across)
        bottom, top = row_of(box.south, down), row_of(box.north, down)
        columns = right - left + 1 + (across if box.west > box.east else 0)
        if columns >= across:
            left, columns = 0, across
        return cls(across, down, left, bottom, columns, top - bottom + 1)

    @property
    def size(self) -> int:
        return self.columns * self.rows

    @property
    def level(self) -> int:
        return self.across.bit_length() - 1

    @property
    def box(self) -> Box:
        first, last = self.box_of(0, 0), self.box_of(self.columns - 1, self.rows - 1)
        return Box(first.west, last.south, last.east, first.north)

    def box_of(self, column: int, row: int) -> Box:
        width, height = 360 / self.across, 180 / self.down
        west = (self.left + column) % self.across * width - 180
        north = (self.bottom + self.rows - row) * height - 90
        return Box(west, north - height, west + width, north)

    def fill(self, counts: Iterable[tuple[int, int]]) -> "Heatmap":
        """Make a heatmap from (cell number, count) pairs. Cells outside the grid are left out."""
        across, left, columns, rows = self.across, self.left, self.columns, self.rows
        top, cells = self.bottom + rows - 1, []
        for number, count in sorted(counts):
            column, row = (number - left) % across, top - number // across
            if column < columns and 0 <= row < rows:
                cells.append(HeatmapCell(column, row, count))
        return Heatmap(self, cells)


class Heatmap(Struct, frozen=True):
    """Counts of documents on a grid. A document counts once in each cell where it has a point."""

    grid: Grid
    cells: list[HeatmapCell]  # only those that are not empty


def column_of(longitude: float, columns: int) -> int:
    """Return a longitude's column from the west. A border belongs to the west, as in Solr."""
    return max(ceil((longitude + 180) / 360 * columns) - 1, 0)


def row_of(latitude: float, rows: int) -> int:
    """Return a latitude's row from the south. A border belongs to the north, as in Solr."""
    return min(int((latitude + 90) / 180 * rows), rows - 1)


def cell_numbers(points: Sequence[Point]) -> Sequence[int] | Sequence[set[int]]:
    """Return for each of `LEVELS` the cell or cells of the points, numbered from the south-west."""
    if len(points) == 1:
        return _cell_numbers(points[0])
    return [set(cells) for cells in zip(*map(_cell_numbers, points), strict=True)]


@lru_cache(maxsize=4_096)  # collections name the same places again and again
def _cell_numbers(point: Point) -> tuple[int, ...]:
    finest = LEVELS[-1]
    x, y = column_of(point[0], 2**finest), row_of(point[1], 2**finest)
    return tuple([(y >> finest - n << n) | (x >> finest - n) for n in LEVELS])


def points_in(value: Any) -> Iterator[Point]:
    """Yield the points in a value: Solr's "POINT(x y)", "x y" and "y,x", GeoJSON or named pairs."""
    pair: Any = None
    if isinstance(value, str) and len(value) <= _MAX_POINT_LENGTH:
        if found := _WKT.fullmatch(value):
            pair = found.groups()
        elif found := _LATITUDE_FIRST.fullmatch(value):
            pair = found.groups()[::-1]
    elif isinstance(value, dict):
        if value.get("type") == "Point":
            yield from points_in(value.get("coordinates"))
        longitude = next((value[it] for it in ("lon", "lng", "longitude") if it in value), None)
        pair = longitude, value.get("lat", value.get("latitude"))
    elif isinstance(value, list):
        if len(value) in (2, 3) and all(type(it) in (int, float) for it in value):
            pair = value[:2]
        else:
            for item in value:
                yield from points_in(item)
    try:
        x, y = map(float, pair)
    except (TypeError, ValueError, OverflowError):
        return
    if abs(x) <= 180 and abs(y) <= 90:
        yield x, y
