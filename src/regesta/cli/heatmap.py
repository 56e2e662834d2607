"""regesta heatmap"""

from pathlib import Path

import click

from regesta.cli.project_options import project_option
from regesta.cli.terminal import say
from regesta.inspect.wording import counted
from regesta.model.geography import Box
from regesta.project.project import Project
from regesta.search.heatmaps import USUAL_CELLS, heatmap


@click.command("heatmap")
@click.argument("text", nargs=-1)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png or .geojson file.",
)
@click.option("--bbox", metavar="W,S,E,N", help="The area, in degrees. [default: all the hits]")
@click.option(
    "--cells",
    default=USUAL_CELLS,
    metavar="N",
    show_default=True,
    help="The most cells of the grid.",
)
@click.option("--sink", metavar="NAME", help="The index to ask. [default: the first]")
@project_option
def command(
    text: tuple[str, ...],
    output: Path,
    bbox: str | None,
    cells: int,
    sink: str | None,
    project: Project,
) -> None:
    """Count the documents in each cell of a grid. TEXT is as for `regesta search`.

    \b
    Examples:
      regesta heatmap -o all.png
      regesta heatmap tsunami --bbox 139,36,143,40 -o tsunami.geojson
    """
    project.check_output(output, "heatmap")
    box = None if bbox is None else Box.parse(bbox)
    found = heatmap(project, " ".join(text), box, output, cells=cells, sink=sink)
    grid, area = found.grid, found.grid.box
    most = max((cell.documents for cell in found.cells), default=0)
    say(
        f"{output}: {grid.columns} by {grid.rows} cells over"
        f" {area.west:g},{area.south:g},{area.east:g},{area.north:g};"
        f" {len(found.cells):,} with hits, the fullest with {counted(most, 'document')}."
    )
