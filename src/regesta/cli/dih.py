"""regesta run, for a data-config.xml"""

import os
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from regesta.cli.reports import REPEAT_IMPORT, hold_lines, print_run, write_report
from regesta.cli.terminal import print_stderr, reading_progress
from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.migration.project import migrate as migrate_handler
from regesta.errors import ConfigError
from regesta.inspect.humanize import counted
from regesta.mapping.protocol import Params
from regesta.pipeline.output import check_destinations
from regesta.pipeline.report import FINISHED_WITH_FAULTS
from regesta.pipeline.run_report import RunReport
from regesta.web.server import listen, require_web_extra, serve_app


def run(
    file: Path,
    solr: str | None,
    databases: tuple[str, ...],
    params: Params,
    accept: tuple[str, ...],
    report_file: Path | None,
    jobs: int | None,
) -> int:
    check_destinations([str(file)], {"report": report_file})
    handler = open_handler(file, solr, databases, params)
    with reading_progress() as on_read:
        report = handler.run(accept=accept, jobs=jobs, on_read=on_read)
    print_import(file, report)
    write_report(report_file, report.as_dict())
    return report.exit_status


def open_handler(
    file: Path, solr: str | None, databases: tuple[str, ...], params: Params
) -> DataImport:
    if not solr:
        raise ConfigError(f"name the core that {file} fills: --solr http://HOST:8983/solr/CORE")
    return DataImport(file, solr, databases, params)


def print_import(file: Path, report: RunReport) -> None:
    print_run(report, f"regesta rejects -p {file}")
    for line in hold_lines(report.holds, REPEAT_IMPORT):
        print_stderr(line)


_TOKEN = "REGESTA_TOKEN"
_PORT = 8000


def serve(
    file: Path,
    solr: str | None,
    databases: tuple[str, ...],
    params: Params,
    host: str | None,
    port: int | None,
) -> int:
    require_web_extra()
    from regesta.web.dataimport import dataimport_app

    handler, token = open_handler(file, solr, databases, params), os.environ.get(_TOKEN)
    host = host or "127.0.0.1"
    if not token and not _is_loopback(host):
        raise ConfigError(f"anyone could start imports on {host}. Set a secret in {_TOKEN}.")
    serve_app(
        dataimport_app(handler, token, partial(_tell, file)),
        listen(host, _PORT if port is None else port),
        on_ready=lambda url: print_stderr(f"Serving {url}/solr/{handler.core.name}/dataimport"),
    )
    return 0


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tell(file: Path, ending: RunReport | Exception) -> None:
    if isinstance(ending, RunReport):
        print_import(file, ending)
    else:
        print_stderr(f"the import failed: {ending}")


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
    print_stderr(f"Wrote {', '.join(map(str, migration.files))}.")
    for note in migration.notes:
        print_stderr(f"  {note}")
    if differing := migration.differing:
        shown = ", ".join(differing[:_SHOWN])
        print_stderr(f"Not equal for {counted(len(differing), 'document')}, such as {shown}.")
        print_stderr(
            "Put the mapping right before you switch; `regesta why ID` shows each side's steps."
        )
        return FINISHED_WITH_FAULTS
    print_stderr(f"It gives the same {counted(migration.documents, 'document')}.")
    print_stderr(f"Next: regesta run {migration.files[-1]}")
    return 0
