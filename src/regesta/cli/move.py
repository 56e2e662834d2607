"""regesta move"""

import click

from regesta.cli.project_options import store_option
from regesta.cli.terminal import say
from regesta.inspect.wording import counted
from regesta.pipeline.move import move
from regesta.project.project import Project


@click.command("move")
@click.argument("url")
@store_option
def command(url: str, project: Project) -> None:
    """Move the store from SQLite to an empty PostgreSQL database.

    Records, enrichments, decisions, accounts and stories are copied and compared. Then the project
    file names the new store. The old file stays.

    \b
    Examples:
      regesta move 'postgresql://regesta:${STORE_PASSWORD}@db.example/museum'
      regesta move '${STORE_URL}'
    """
    moved = move(project, url)
    say(f"{counted(sum(moved.rows.values()), 'row')} copied, and found equal to the original.")
    say(f'The project file now has: store = "{moved.setting}"')
    if moved.lacks_password:
        say(
            "The password is not written there. Put it in PGPASSWORD or ~/.pgpass before you go on."
        )
    say(f"Restart `regesta serve`. {moved.origin} is no longer used, and may be deleted.")
