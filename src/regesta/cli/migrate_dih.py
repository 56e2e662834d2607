"""regesta migrate, for a data-config.xml"""

from pathlib import Path

from regesta.cli.run_dih import open_handler
from regesta.cli.terminal import say
from regesta.compat.dih.migration.project import migrate as migrate_handler
from regesta.errors import ConfigError
from regesta.inspect.wording import counted
from regesta.mapping.protocol import Params
from regesta.pipeline.report import FINISHED_WITH_FAULTS

_SHOWN = 5


def migrate(
    files: tuple[Path, ...],
    output: Path | None,
    solr: str | None,
    databases: tuple[str, ...],
    params: Params,
) -> int:
    if len(files) > 1:
        raise ConfigError("migrate one data-config.xml at a time.")
    handler = open_handler(files[0], solr, databases, params)
    migration = migrate_handler(handler, output or Path("migrated"))
    say(f"Wrote {', '.join(map(str, migration.files))}.")
    for note in migration.notes:
        say(f"  {note}")
    if differing := migration.differing:
        shown = ", ".join(differing[:_SHOWN])
        say(f"Not equal for {counted(len(differing), 'document')}, such as {shown}.")
        say("Put the mapping right before you switch; `regesta why ID` shows each side's steps.")
        return FINISHED_WITH_FAULTS
    say(f"It gives the same {counted(migration.documents, 'document')}.")
    say(f"Next: regesta run {migration.files[-1]}")
    return 0
