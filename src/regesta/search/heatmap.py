"""`regesta heatmap`: where the hits are, as a grid of counts, a PNG picture or GeoJSON.

This is the operator's heatmap, so it counts hidden documents too.
"""

from contextlib import closing
from io import BytesIO
from itertools import pairwise
from math import cos, log, radians
from pathlib import Path

import png

from regesta.errors import ConfigError
from regesta.model.document import to_json
from regesta.model.geography import Box, Heatmap, MapView
from regesta.model.query import IndexReader, Query
from regesta.project.project import Project
from regesta.search.operator_search import index_of
from regesta.sinks.atomic_file import AtomicFile

DEFAULT_CELLS = 16_384

_PIXELS = 1_200  # along the longer side, roughly
_BACKGROUND = (246, 246, 242)
_STOPS = [(253, 210, 110), (240, 130, 50), (190, 40, 70), (90, 20, 110), (20, 10, 50)]
_STEPS = 16  # shades between two of the colour ramp's stops
_RAMP = [
    tuple(round(a + (b - a) * step / _STEPS) for a, b in zip(light, dark, strict=True))
    for light, dark in pairwise(_STOPS)
    for step in range(_STEPS)
]

_MIN_HEIGHT = 0.1  # degrees; closer than this, a map of a single place would show nothing more


def heatmap(
    project: Project,
    text: str = "",
    box: Box | None = None,
    output: Path | str | None = None,
    *,
    cells: int = DEFAULT_CELLS,
    sink: str | None = None,
) -> Heatmap:
    """Count the hits on a grid over `box`. Without a box, zoom in on the area that has hits.

    `output` names a .png or .geojson file to write.
    """
    writers = {".png": _as_png, ".geojson": _as_geojson, ".json": _as_geojson}
    draw = writers.get(Path(output).suffix.lower()) if output else None
    if output and draw is None:
        raise ConfigError(f"{output} must end in .png or .geojson.")
    with closing(index_of(project, sink)[1].reader()) as reader:
        found = _query_heatmap(reader, text, MapView(box or Box(), cells))
        while box is None and found.cells and _height(found) > _MIN_HEIGHT:
            closer = _query_heatmap(reader, text, MapView(_occupied(found), cells))
            if closer.grid == found.grid:
                break
            found = closer
    if not found.cells and not project.schema.with_role("point"):
        raise ConfigError(
            'no field holds points. Name one under [schema.fields]: place = { role = "point" }'
        )
    if output and draw:
        with closing(AtomicFile(Path(output))) as file:
            file.write(draw(found))
            file.commit()
    return found


def _query_heatmap(reader: IndexReader, text: str, view: MapView) -> Heatmap:
    found = reader.search(Query(text, limit=0, count_total=False, heatmap=view)).heatmap
    assert found
    return found


def _height(heatmap: Heatmap) -> float:
    return heatmap.grid.box.north - heatmap.grid.box.south


def _occupied(heatmap: Heatmap) -> Box:
    """Return the box around the cells with hits.

    It lies just inside them, since their very border would bring in the neighbouring cells.
    """
    columns, rows = [it.column for it in heatmap.cells], [it.row for it in heatmap.cells]
    first = heatmap.grid.box_of(min(columns), min(rows))
    last = heatmap.grid.box_of(max(columns), max(rows))
    return Box(first.west + 1e-9, last.south, last.east, first.north - 1e-9)


def _as_png(heatmap: Heatmap) -> bytes:
    """Draw a heatmap with north up. A cell's darkness follows the logarithm of its count."""
    grid = heatmap.grid
    most = max((cell.documents for cell in heatmap.cells), default=1)
    shades = [bytearray(grid.columns) for _ in range(grid.rows)]
    for cell in heatmap.cells:
        share = log(cell.documents) / log(most) if most > 1 else 0.5
        shades[cell.row][cell.column] = 1 + round(share * (len(_RAMP) - 1))
    width, height = _cell_size(heatmap)
    lines = (b"".join(bytes([shade]) * width for shade in row) for row in shades)
    picture = BytesIO()
    writer = png.Writer(grid.columns * width, grid.rows * height, palette=[_BACKGROUND, *_RAMP])
    writer.write(picture, (line for line in lines for _ in range(height)))
    return picture.getvalue()


def _cell_size(heatmap: Heatmap) -> tuple[int, int]:
    """Return a cell's width and height in pixels, so that the middle latitude is undistorted."""
    grid = heatmap.grid
    width = 360 / grid.across * cos(radians((grid.box.north + grid.box.south) / 2))
    height = 180 / grid.down
    scale = _PIXELS / max(width * grid.columns, height * grid.rows)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _as_geojson(heatmap: Heatmap) -> bytes:
    features = [
        {
            "type": "Feature",
            "properties": {"count": cell.documents},
            "geometry": _polygon(heatmap.grid.box_of(cell.column, cell.row)),
        }
        for cell in heatmap.cells
    ]
    box = heatmap.grid.box
    bbox = [box.west, box.south, box.east, box.north]
    return to_json({"type": "FeatureCollection", "bbox": bbox, "features": features}) + b"\n"


def _polygon(box: Box) -> dict[str, object]:
    west, south, east, north = box.west, box.south, box.east, box.north
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}
