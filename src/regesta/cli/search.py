"""Commands on a project's indexes: search, heatmap and schema."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

import regesta
from regesta.cli.options import json_option, project_option, store_option
from regesta.cli.terminal import print_json, print_stderr, print_stdout
from regesta.inspect.humanize import counted
from regesta.model.geography import Box
from regesta.search.heatmap import DEFAULT_CELLS
from regesta.search.operator_search import title_of

if TYPE_CHECKING:
    from regesta.project.project import Project


@click.command("search")
@click.argument("text", nargs=-1, required=True)
@click.option(
    "-n", "--limit", default=10, metavar="N", show_default=True, help="The most hits to show."
)
@click.option("--offset", default=0, metavar="N", help="The number of hits to pass over.")
@click.option("--sink", metavar="NAME", help="The index to ask. [default: the first]")
@store_option
@json_option
def search_command(
    text: tuple[str, ...],
    limit: int,
    offset: int,
    sink: str | None,
    project: Project,
    as_json: bool,
) -> None:
    """Find the documents that have all the words and "quoted phrases", the best first.

    With [enrich.embeddings], also those whose picture shows what the words say.

    \b
    Examples:
      regesta search weirs locks
      regesta search '"river Elbe"' --json
    """
    hits = regesta.find(project, " ".join(text), limit, offset, sink)
    for document in hits.documents:
        if as_json:
            print_json(document)
        else:
            print_stdout(f"{document['id']}  {title_of(document, project.schema)}".rstrip())
    shown = f", {len(hits.documents):,} shown" if len(hits.documents) < hits.total else ""
    print_stderr(f"{counted(hits.total, 'hit')}{shown}.")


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
    default=DEFAULT_CELLS,
    metavar="N",
    show_default=True,
    help="The most cells of the grid.",
)
@click.option("--sink", metavar="NAME", help="The index to ask. [default: the first]")
@project_option
def heatmap_command(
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
    heatmap = regesta.heatmap(project, " ".join(text), box, output, cells=cells, sink=sink)
    grid, area = heatmap.grid, heatmap.grid.box
    fullest = max((cell.documents for cell in heatmap.cells), default=0)
    print_stderr(
        f"{output}: {grid.columns} by {grid.rows} cells over"
        f" {area.west:g},{area.south:g},{area.east:g},{area.north:g};"
        f" {len(heatmap.cells):,} with hits, the fullest with {counted(fullest, 'document')}."
    )


@click.command("schema")
@click.option("--apply", is_flag=True, help="Add them, if the core's schema is managed.")
@click.option("--sink", metavar="NAME", help="The Solr sink. [default: all]")
@project_option
def schema_command(apply: bool, sink: str | None, project: Project) -> None:
    """Print the fields and types that a Solr core lacks, as XML, or add them.

    A field that is there is never altered.

    \b
    Examples:
      regesta schema
      regesta schema --apply
    """
    for core in regesta.solr_schema(project, apply, sink):
        fields = counted(len(core.fields), "field")
        if not core.fields:
            print_stderr(f"sink {core.sink}: no field is missing.")
        elif core.added:
            print_stderr(f"sink {core.sink}: added {fields}: {', '.join(core.fields)}.")
            print_stderr("The next `regesta run` fills them.")
        else:
            click.echo(core.xml, nl=False)
            print_stderr(f"sink {core.sink} lacks {fields}.")
            print_stderr(
                "Its schema is not managed. Put these lines in its schema.xml, and reload the core."
                if apply
                else "`regesta schema --apply` adds them."
            )
