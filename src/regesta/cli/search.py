"""regesta search"""

import click

from regesta.cli.options import json_option
from regesta.cli.project_options import store_option
from regesta.cli.terminal import print_json, say, show
from regesta.inspect.wording import counted
from regesta.project.project import Project
from regesta.search.finding import find, title_of


@click.command("search")
@click.argument("text", nargs=-1, required=True)
@click.option(
    "-n", "--limit", default=10, metavar="N", show_default=True, help="The most hits to show."
)
@click.option("--offset", default=0, metavar="N", help="The number of hits to pass over.")
@click.option("--sink", metavar="NAME", help="The index to ask. [default: the first]")
@store_option
@json_option
def command(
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
    found = find(project, " ".join(text), limit, offset, sink)
    for document in found.documents:
        if as_json:
            print_json(document)
        else:
            show(f"{document['id']}  {title_of(document, project.schema)}".rstrip())
    shown = f", {len(found.documents):,} shown" if len(found.documents) < found.total else ""
    say(f"{counted(found.total, 'hit')}{shown}.")
