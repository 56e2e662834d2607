"""regesta run, for a TPU configuration"""

import time
from pathlib import Path
from textwrap import wrap

from regesta.cli.progress import reading_progress
from regesta.cli.report_files import write_report
from regesta.cli.summary import print_summary
from regesta.cli.terminal import say
from regesta.compat.dswarm.tpu.configuration import read_configuration
from regesta.compat.dswarm.tpu.run import run_tpu
from regesta.inspect.wording import counted
from regesta.pipeline.destinations import check_destinations


def run(
    file: Path,
    report_file: Path | None,
    jobs: int | None,
    projects: Path | None = None,
    allowed_hosts: tuple[str, ...] = (),
) -> int:
    started = time.monotonic()
    configuration = read_configuration(file, projects, allowed_hosts)
    inputs = [str(file), str(configuration.watch_folder), *configuration.mapping.layers]
    check_destinations(inputs, {"report": report_file})
    with reading_progress() as on_read:
        report = run_tpu(configuration, jobs, on_read)
    print_summary(report.records, seconds=time.monotonic() - started)
    for failure in report.failures:
        say(f"  failed: {failure}")
    if configuration.results:
        say(f"{counted(len(report.exports), 'export')} in {configuration.results}.")
        if report.earlier:
            say(
                f"  The folder also holds {counted(len(report.earlier), 'export')} of earlier runs."
            )
    else:
        say("Nothing was kept. Set results.folder, and results.persistInFolder=true.")
    if configuration.without_effect:
        for line in wrap(f"Without effect here: {', '.join(configuration.without_effect)}.", 100):
            say(line)
    files = {"exports": [str(path) for path in report.exports], "failures": report.failures}
    write_report(report_file, report.records.as_dict() | files)
    return report.exit_status
