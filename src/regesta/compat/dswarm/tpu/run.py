"""Converts each file of the watch folder into an export of its own."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from msgspec import Struct, field

from regesta.compat.dswarm.exports import extension_of
from regesta.compat.dswarm.tpu.configuration import Configuration
from regesta.errors import ConfigError, InputError
from regesta.formats.paths import find_files
from regesta.pipeline.batch import Job
from regesta.pipeline.convert import convert
from regesta.pipeline.reject_file import SUFFIX
from regesta.pipeline.report import Report
from regesta.processes.pool import Pool, available_cores

_LARGE = 8 * 2**20  # bytes of a file that repays having all processes to itself


class TpuReport(Struct):
    records: Report = field(default_factory=Report)
    exports: list[Path] = []
    failures: list[str] = []  # one for each file of which nothing could be read
    earlier: list[Path] = []  # the exports of other runs in the results folder

    @property
    def exit_status(self) -> int:
        return 1 if self.failures else self.records.exit_status


def run_tpu(
    configuration: Configuration,
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
) -> TpuReport:
    job = Job(configuration.mapping)
    job.load()
    jobs = jobs or min(configuration.threads or available_cores(), available_cores())
    numbered = list(enumerate(configuration.inputs(), 1))
    small = [(n, path) for n, path in numbered if path.is_file() and path.stat().st_size < _LARGE]
    with Pool(jobs) as pool:
        convert_small = partial(_convert, configuration, job, 1, None)
        reports = dict(pool.map(convert_small, ((task, task) for task in small)))
    total = TpuReport()
    for task in numbered:
        report = reports.get(task) or _convert(configuration, job, jobs, on_read, task)
        total.records += report.records
        total.records.rejects_file = total.records.rejects_file or report.records.rejects_file
        total.exports += report.exports
        total.failures += report.failures
    if configuration.results:
        total.earlier = sorted(set(configuration.results.glob("export-of-*")) - set(total.exports))
    return total


def _convert(
    configuration: Configuration,
    job: Job,
    jobs: int,
    on_read: Callable[[int], None] | None,
    task: tuple[int, Path],
) -> TpuReport:
    number, source = task
    results = configuration.results
    # Not among the exports, which other programs load one and all.
    rejects = configuration.file.with_name(f"{configuration.file.stem}-{number}{SUFFIX}")
    try:
        export = results / _export_name(configuration, source, number) if results else None
        records = convert(
            source,
            export or os.devnull,
            mapping=job,
            to=configuration.export_type,
            rejects=rejects,
            jobs=jobs,
            on_read=on_read,
        )
    except InputError as error:
        return TpuReport(failures=[str(error)])
    except FileNotFoundError as error:
        return TpuReport(failures=[f"{error.filename}: {error.strerror}."])
    except ConfigError as error:
        if source.is_file():
            raise
        return TpuReport(failures=[str(error)])  # an empty folder, or a link to nothing
    if records.rejects_file:
        records.rejects_file = str(rejects.with_name(f"{configuration.file.stem}-*{SUFFIX}"))
    return TpuReport(records, [export] if export else [])


def _export_name(configuration: Configuration, source: Path, number: int) -> str:
    """d:swarm drew the input model's id at random, so new records never replaced an export.

    Made from the input's name and state, the id keeps that, but lets a mere rerun replace.
    """
    output_model = re.sub(r"[^\w.-]", "_", configuration.mapping.dswarm.output_model_id or "output")
    states = [(file.stat().st_size, file.stat().st_mtime_ns) for file in find_files([str(source)])]
    input_model = f"DataModel-{uuid5(NAMESPACE_URL, ascii((source.name, states)))}"
    extension = extension_of(configuration.export_type)
    return f"export-of-{output_model}-{input_model}-{number}.{extension}"
