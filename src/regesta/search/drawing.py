"""A heatmap as a picture, or as shapes for a map program."""

from io import BytesIO
from itertools import pairwise
from math import cos, log, radians

import png

from regesta.model.document import to_json
from regesta.model.geography import Box, Heatmap

_PIXELS = 1_200  # along the longer side, roughly
_PAPER = (246, 246, 242)
_STOPS = [(253, 210, 110), (240, 130, 50), (190, 40, 70), (90, 20, 110), (20, 10, 50)]
_STEPS = 16  # between two stops
_RAMP = [
    tuple(round(a + (b - a) * step / _STEPS) for a, b in zip(light, dark, strict=True))
    for light, dark in pairwise(_STOPS)
    for step in range(_STEPS)
]


def as_geojson(heatmap: Heatmap) -> bytes:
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


def as_png(heatmap: Heatmap) -> bytes:
    """North is up, and darker is more, by the logarithm of the count."""
    grid = heatmap.grid
    most = max((cell.documents for cell in heatmap.cells), default=1)
    shades = [bytearray(grid.columns) for _ in range(grid.rows)]
    for cell in heatmap.cells:
        share = log(cell.documents) / log(most) if most > 1 else 0.5
        shades[cell.row][cell.column] = 1 + round(share * (len(_RAMP) - 1))
    width, height = _cell_size(heatmap)
    lines = (b"".join(bytes([shade]) * width for shade in row) for row in shades)
    picture = BytesIO()
    writer = png.Writer(grid.columns * width, grid.rows * height, palette=[_PAPER, *_RAMP])
    writer.write(picture, (line for line in lines for _ in range(height)))
    return picture.getvalue()


def _cell_size(heatmap: Heatmap) -> tuple[int, int]:
    """In pixels, such that shapes are true at the middle latitude."""
    grid = heatmap.grid
    width = 360 / grid.across * cos(radians((grid.box.north + grid.box.south) / 2))
    height = 180 / grid.down
    scale = _PIXELS / max(width * grid.columns, height * grid.rows)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _polygon(box: Box) -> dict[str, object]:
    west, south, east, north = box.west, box.south, box.east, box.north
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "coordinates": [ring]}
