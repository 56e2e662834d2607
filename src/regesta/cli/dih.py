"""What run, serve and migrate do with a data-config.xml of Solr's DataImportHandler."""

import os
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from regesta.cli.reports import REPEAT_IMPORT, hold_lines, print_run, write_report
from regesta.cli.terminal import print_stderr, reading_progress
from regesta.compat.dih.handler import DataImport
from regesta.errors import ConfigError
from regesta.inspect.humanize import counted
from regesta.mapping.protocol import Params
from regesta.pipeline.output import check_destinations
from regesta.pipeline.report import FINISHED_WITH_FAULTS
from regesta.pipeline.run_report import RunReport

_TOKEN_VARIABLE = "REGESTA_TOKEN"
_DEFAULT_PORT = 8000
_MAX_DIFFERING = 5


def run_import(
    file: Path,
    solr: str | None,
    databases: tuple[str, ...],
    params: Params,
    accept: tuple[str, ...],
    report_file: Path | None,
    jobs: int | None,
) -> int:
    """Run one import, and return the exit status."""
    check_destinations([str(file)], {"report": report_file})
    handler = _open_handler(file, solr, databases, params)
    with reading_progress() as on_read:
        report = handler.run(accept=accept, jobs=jobs, on_read=on_read)
    _print_import(file, report)
    write_report(report_file, report.as_dict())
    return report.exit_status


def serve_imports(
    file: Path,
    solr: str | None,
    databases: tuple[str, ...],
    params: Params,
    host: str | None,
    port: int | None,
) -> int:
    """Answer the DataImportHandler's HTTP requests until the process is stopped."""
    from regesta.web.server import listen, require_web_extra, serve_app

    require_web_extra()
    from regesta.web.dataimport import dataimport_app

    handler, token = _open_handler(file, solr, databases, params), os.environ.get(_TOKEN_VARIABLE)
    host = host or "127.0.0.1"
    if not token and not _is_loopback(host):
        raise ConfigError(
            f"anyone could start imports on {host}. Set a secret in {_TOKEN_VARIABLE}."
        )
    serve_app(
        dataimport_app(handler, token, partial(_print_outcome, file)),
        listen(host, _DEFAULT_PORT if port is None else port),
        on_ready=lambda url: print_stderr(f"Serving {url}/solr/{handler.core.name}/dataimport"),
    )
    return 0


def migrate_data_config(
    files: tuple[Path, ...],
    output: Path | None,
    solr: str | None,
    databases: tuple[str, ...],
    params: Params,
) -> int:
    """Write a project that does the same import, and report whether its documents are equal."""
    from regesta.compat.dih.migration.project import migrate as migrate_handler

    if len(files) > 1:
        raise ConfigError("migrate one data-config.xml at a time.")
    handler = _open_handler(files[0], solr, databases, params)
    migration = migrate_handler(handler, output or Path("migrated"))
    print_stderr(f"Wrote {', '.join(map(str, migration.files))}.")
    for note in migration.notes:
        print_stderr(f"  {note}")
    if differing := migration.differing:
        shown = ", ".join(differing[:_MAX_DIFFERING])
        print_stderr(f"Not equal for {counted(len(differing), 'document')}, such as {shown}.")
        print_stderr(
            "Put the mapping right before you switch; `regesta why ID` shows each side's steps."
        )
        return FINISHED_WITH_FAULTS
    print_stderr(f"It gives the same {counted(migration.documents, 'document')}.")
    print_stderr(f"Next: regesta run {migration.files[-1]}")
    return 0


def _open_handler(
    file: Path, solr: str | None, databases: tuple[str, ...], params: Params
) -> DataImport:
    if not solr:
        raise ConfigError(f"name the core that {file} fills: --solr http://HOST:8983/solr/CORE")
    return DataImport(file, solr, databases, params)


def _print_import(file: Path, report: RunReport) -> None:
    print_run(report, f"regesta rejects -p {file}")
    for line in hold_lines(report.holds, REPEAT_IMPORT):
        print_stderr(line)


def _print_outcome(file: Path, outcome: RunReport | Exception) -> None:
    if isinstance(outcome, RunReport):
        _print_import(file, outcome)
    else:
        print_stderr(f"the import failed: {outcome}")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
