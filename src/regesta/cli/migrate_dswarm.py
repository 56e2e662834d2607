"""regesta migrate, for d:swarm's files"""

from pathlib import Path

from regesta.cli.terminal import say
from regesta.compat.dswarm.migration import Migrated, migrate
from regesta.compat.dswarm.tpu.configuration import read_configuration
from regesta.errors import ConfigError
from regesta.inspect.wording import counted
from regesta.mapping.protocol import DswarmSettings, MappingSpec

_FOLDER = Path("migrated")


def migrate_projects(
    files: tuple[Path, ...],
    records: tuple[str, ...],
    output: Path | None,
    reader: str | None,
    allowed_hosts: tuple[str, ...],
    jobs: int | None,
) -> int:
    if not records:
        raise ConfigError("name the records on which to prove the result, with --records.")
    spec = MappingSpec(tuple(map(str, files)), dswarm=DswarmSettings(reader, allowed_hosts))
    _print(migrate(spec, records, output or _FOLDER, jobs))
    return 0


def migrate_tpu(
    files: tuple[Path, ...],
    records: tuple[str, ...],
    output: Path | None,
    projects: Path | None,
    allowed_hosts: tuple[str, ...],
    jobs: int | None,
) -> int:
    if len(files) > 1:
        raise ConfigError("migrate one TPU configuration at a time.")
    configuration = read_configuration(files[0], projects, allowed_hosts)
    inputs = records or [str(path) for path in configuration.inputs()]
    _print(migrate(configuration.mapping, inputs, output or _FOLDER, jobs))
    return 0


def _print(migrated: Migrated) -> None:
    share = migrated.native / (migrated.mappings or 1)
    say(
        f"{migrated.native} of {counted(migrated.mappings, 'mapping')} became native ({share:.0%})."
    )
    for name, reason in migrated.kept.items():
        say(f"  stays with d:swarm, {name}: {reason}")
    say(f"{migrated.file} gives the same output for {counted(migrated.records, 'record')}.")
    if migrated.untried:
        say(f"  no record had a value for: {', '.join(migrated.untried)}")
