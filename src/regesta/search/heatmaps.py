"""The operator's heatmap, which counts hidden documents too."""

from contextlib import closing
from pathlib import Path

from regesta.errors import ConfigError
from regesta.model.geography import Box, Heatmap, MapView
from regesta.model.query import IndexReader, Query
from regesta.project.project import Project
from regesta.search.drawing import as_geojson, as_png
from regesta.search.finding import index_of
from regesta.sinks.whole_file import WholeFile

USUAL_CELLS = 16_384

_DRAWINGS = {".png": as_png, ".geojson": as_geojson, ".json": as_geojson}
_LEAST_HEIGHT = 0.1  # degrees; closer than this, a map of a single place would show nothing more


def heatmap(
    project: Project,
    text: str = "",
    box: Box | None = None,
    output: Path | str | None = None,
    *,
    cells: int = USUAL_CELLS,
    sink: str | None = None,
) -> Heatmap:
    """Where the hits are, in `box` or else wherever there are any. `output` names a file."""
    draw = _DRAWINGS.get(Path(output).suffix.lower()) if output else None
    if output and draw is None:
        raise ConfigError(f"{output} must end in .png or .geojson.")
    with closing(index_of(project, sink)[1].reader()) as reader:
        found = _ask(reader, text, MapView(box or Box(), cells))
        while box is None and found.cells and _height(found) > _LEAST_HEIGHT:
            closer = _ask(reader, text, MapView(_occupied(found), cells))
            if closer.grid == found.grid:
                break
            found = closer
    if not found.cells and not project.schema.with_role("point"):
        raise ConfigError(
            'no field holds points. Name one under [schema.fields]: place = { role = "point" }'
        )
    if output and draw:
        with closing(WholeFile(Path(output))) as file:
            file.write(draw(found))
            file.commit()
    return found


def _ask(reader: IndexReader, text: str, view: MapView) -> Heatmap:
    found = reader.search(Query(text, limit=0, count_total=False, heatmap=view)).heatmap
    assert found
    return found


def _height(heatmap: Heatmap) -> float:
    return heatmap.grid.box.north - heatmap.grid.box.south


def _occupied(heatmap: Heatmap) -> Box:
    """Just inside the cells that are not empty, since a border would bring in a neighbour."""
    columns, rows = [it.column for it in heatmap.cells], [it.row for it in heatmap.cells]
    first = heatmap.grid.box_of(min(columns), min(rows))
    last = heatmap.grid.box_of(max(columns), max(rows))
    return Box(first.west + 1e-9, last.south, last.east, first.north - 1e-9)
