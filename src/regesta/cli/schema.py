"""regesta schema"""

import click

from regesta.cli.project_options import project_option
from regesta.cli.terminal import say
from regesta.inspect.wording import counted
from regesta.project.project import Project
from regesta.search.solr_schema import solr_schema


@click.command("schema")
@click.option("--apply", is_flag=True, help="Add them, if the core's schema is managed.")
@click.option("--sink", metavar="NAME", help="The Solr sink. [default: all]")
@project_option
def command(apply: bool, sink: str | None, project: Project) -> None:
    """Print the fields and types that a Solr core lacks, as XML, or add them.

    A field that is there is never altered.

    \b
    Examples:
      regesta schema
      regesta schema --apply
    """
    for core in solr_schema(project, apply, sink):
        fields = counted(len(core.fields), "field")
        if not core.fields:
            say(f"sink {core.sink}: no field is missing.")
        elif core.added:
            say(f"sink {core.sink}: added {fields}: {', '.join(core.fields)}.")
            say("The next `regesta run` fills them.")
        else:
            click.echo(core.xml, nl=False)
            say(f"sink {core.sink} lacks {fields}.")
            say(
                "Its schema is not managed. Put these lines in its schema.xml, and reload the core."
                if apply
                else "`regesta schema --apply` adds them."
            )
