"""What run and migrate do with d:swarm's projects and with the configuration of its TPU."""

from __future__ import annotations

import time
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING

from regesta.cli.reports import print_summary, write_report
from regesta.cli.terminal import print_stderr, reading_progress
from regesta.compat.dswarm.tpu import read_configuration, run_tpu
from regesta.errors import ConfigError
from regesta.inspect.humanize import counted
from regesta.mapping.protocol import DswarmSettings, MappingSpec
from regesta.pipeline.output import check_destinations

if TYPE_CHECKING:
    from regesta.compat.dswarm.migration import Migrated

_DEFAULT_OUTPUT = Path("migrated")


def run_configuration(
    file: Path,
    report_file: Path | None,
    jobs: int | None,
    projects: Path | None = None,
    allowed_hosts: tuple[str, ...] = (),
) -> int:
    """Run a TPU configuration, and return the exit status."""
    started = time.monotonic()
    configuration = read_configuration(file, projects, allowed_hosts)
    inputs = [str(file), str(configuration.watch_folder), *configuration.mapping.layers]
    check_destinations(inputs, {"report": report_file})
    with reading_progress() as on_read:
        report = run_tpu(configuration, jobs, on_read)
    print_summary(report.records, seconds=time.monotonic() - started)
    for failure in report.failures:
        print_stderr(f"  failed: {failure}")
    if configuration.results:
        print_stderr(f"{counted(len(report.exports), 'export')} in {configuration.results}.")
        if report.earlier:
            print_stderr(
                f"  The folder also holds {counted(len(report.earlier), 'export')} of earlier runs."
            )
    else:
        print_stderr("Nothing was kept. Set results.folder, and results.persistInFolder=true.")
    if configuration.without_effect:
        for line in wrap(f"Without effect here: {', '.join(configuration.without_effect)}.", 100):
            print_stderr(line)
    files = {"exports": [str(path) for path in report.exports], "failures": report.failures}
    write_report(report_file, report.records.as_dict() | files)
    return report.exit_status


def migrate_projects(
    files: tuple[Path, ...],
    records: tuple[str, ...],
    output: Path | None,
    reader: str | None,
    allowed_hosts: tuple[str, ...],
    jobs: int | None,
) -> int:
    """Turn d:swarm projects into a native mapping, and compare the two on `records`."""
    from regesta.compat.dswarm.migration import migrate

    if not records:
        raise ConfigError("name the records on which to prove the result, with --records.")
    spec = MappingSpec(tuple(map(str, files)), dswarm=DswarmSettings(reader, allowed_hosts))
    _print_migration(migrate(spec, records, output or _DEFAULT_OUTPUT, jobs))
    return 0


def migrate_tpu(
    files: tuple[Path, ...],
    records: tuple[str, ...],
    output: Path | None,
    projects: Path | None,
    allowed_hosts: tuple[str, ...],
    jobs: int | None,
) -> int:
    """Migrate the projects of a TPU configuration. `records` defaults to its watch folder."""
    from regesta.compat.dswarm.migration import migrate

    if len(files) > 1:
        raise ConfigError("migrate one TPU configuration at a time.")
    configuration = read_configuration(files[0], projects, allowed_hosts)
    inputs = records or [str(path) for path in configuration.inputs()]
    _print_migration(migrate(configuration.mapping, inputs, output or _DEFAULT_OUTPUT, jobs))
    return 0


def _print_migration(migrated: Migrated) -> None:
    share = migrated.native / (migrated.mappings or 1)
    print_stderr(
        f"{migrated.native} of {counted(migrated.mappings, 'mapping')} became native ({share:.0%})."
    )
    for name, reason in migrated.kept.items():
        print_stderr(f"  stays with d:swarm, {name}: {reason}")
    print_stderr(
        f"{migrated.file} gives the same output for {counted(migrated.records, 'record')}."
    )
    if migrated.untried:
        print_stderr(f"  no record had a value for: {', '.join(migrated.untried)}")
