"""Running a configuration of d:swarm's Task Processing Unit (TPU), its tool for batch jobs.

Each file in the configuration's watch folder is converted into an export of its own.
"""

import os
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from msgspec import Struct, field

from regesta.compat.properties import read_properties
from regesta.errors import ConfigError, InputError
from regesta.formats.paths import find_files, is_ignored
from regesta.mapping.dialects import find_export
from regesta.mapping.protocol import DswarmSettings, MappingSpec
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.convert import convert
from regesta.pipeline.output import REJECTS_SUFFIX
from regesta.pipeline.report import Report
from regesta.processes.pool import Pool, available_cores

_KEYS_WITH_EFFECT = (
    *("resource.watchfolder", "configuration.name", "engine.threads", "export.mime_type"),
    *("prototype.projectIDs", "prototype.projectID", "prototype.skipFilterID"),
    *("prototype.outputDataModelID", "results.folder", "results.persistInFolder"),
)
_ON_WINDOWS = re.compile(r"[A-Za-z]:|\\\\")

_LARGE_FILE = 8 * 2**20  # bytes; from this size on, all processes work on one file at a time


class TpuConfiguration(Struct, frozen=True):
    """A TPU's .properties file, with every id in it resolved to a file."""

    file: Path
    watch_folder: Path
    mapping: MappingSpec
    export_type: str
    results: Path | None
    threads: int | None
    without_effect: list[str]

    def inputs(self) -> list[Path]:
        if not self.watch_folder.is_dir():
            raise ConfigError(
                f"{self.file}: the watch folder {self.watch_folder} is missing. "
                "Relative paths start at the configuration's folder."
            )
        entries = (path for path in self.watch_folder.iterdir() if path != self.results)
        found = sorted(path for path in entries if not is_ignored(path.name))
        if not found:
            raise ConfigError(f"{self.file}: the watch folder {self.watch_folder} is empty.")
        return found


class TpuReport(Struct):
    """The result of a TPU run, summed over its input files."""

    records: Report = field(default_factory=Report)
    exports: list[Path] = []
    failures: list[str] = []  # one for each file of which nothing could be read
    earlier: list[Path] = []  # the exports of other runs in the results folder

    @property
    def exit_status(self) -> int:
        return 1 if self.failures else self.records.exit_status


def read_configuration(
    file: Path, projects: Path | None = None, allowed_hosts: tuple[str, ...] = ()
) -> TpuConfiguration:
    """Read a TPU's .properties file.

    `projects` is a folder with the saved projects and filters, or with a folder for each of the
    two.
    """
    properties = {key: value for key, value in read_properties(file).items() if value}
    try:
        return _PropertiesReader(file, properties, projects).configuration(allowed_hosts)
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None


def run_tpu(
    configuration: TpuConfiguration,
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
) -> TpuReport:
    """Convert the inputs: small files side by side, then each large one with all processes."""
    job = MappingJob(configuration.mapping)
    job.load()
    jobs = jobs or min(configuration.threads or available_cores(), available_cores())
    numbered = list(enumerate(configuration.inputs(), 1))
    small = [
        (n, path) for n, path in numbered if path.is_file() and path.stat().st_size < _LARGE_FILE
    ]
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


class _PropertiesReader:
    """Checks the properties of one file, and finds the files that they name."""

    def __init__(self, file: Path, properties: dict[str, str], saved: Path | None) -> None:
        self._file = file
        self._properties = properties
        self._saved = saved

    def configuration(self, allowed_hosts: tuple[str, ...]) -> TpuConfiguration:
        given = self._properties
        export_type = given.get("export.mime_type", "application/xml")
        find_export(export_type)
        projects, filters = self._saved_files()
        reader = self._path("configuration.name")
        dswarm = DswarmSettings(
            str(reader) if reader else None,
            allowed_hosts,
            skip_filters=filters,
            output_model_id=given.get("prototype.outputDataModelID"),
            for_export=True,
        )
        is_written = given.get("results.persistInFolder", "true").lower() == "true"
        watch_folder = self._path("resource.watchfolder")
        if watch_folder is None:
            raise ConfigError("resource.watchfolder must name the folder with the input files.")
        return TpuConfiguration(
            self._file,
            watch_folder,
            MappingSpec(projects, dswarm=dswarm),
            export_type,
            self._path("results.folder") if is_written else None,
            self._threads(),
            without_effect=self._without_effect(),
        )

    def _without_effect(self) -> list[str]:
        overruled = "prototype.projectID" if self._ids("prototype.projectIDs") else None
        return [key for key in self._properties if key not in _KEYS_WITH_EFFECT or key == overruled]

    def _saved_files(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the files of the projects and of the filters. An error names all missing ones."""
        ids = {"project": self._project_ids(), "filter": self._ids("prototype.skipFilterID")}
        found = {(kind, each): self._find(kind, each) for kind in ids for each in ids[kind]}
        if missing := [wanted for wanted, path in found.items() if not path]:
            raise ConfigError("\n  ".join(self._how_to_save(*wanted) for wanted in missing))
        projects, filters = (tuple(str(found[kind, each]) for each in ids[kind]) for kind in ids)
        return projects, filters

    def _project_ids(self) -> list[str]:
        if ids := self._ids("prototype.projectIDs") or self._ids("prototype.projectID"):
            return ids
        raise ConfigError("prototype.projectID or prototype.projectIDs must name a project.")

    def _ids(self, key: str) -> list[str]:
        return [each.strip() for each in self._properties.get(key, "").split(",") if each.strip()]

    def _path(self, key: str) -> Path | None:
        """Return a property as a path. A relative one may have been written on Windows."""
        if not (text := self._properties.get(key)):
            return None
        if any(character < " " for character in text):
            raise ConfigError(f"{key} has a single backslash. Write it twice, or use /.")
        if _ON_WINDOWS.match(text) and sys.platform != "win32":
            raise ConfigError(f"{key} is the Windows path {text}. Give its place on this machine.")
        return self._file.parent / text.replace("\\", "/")

    def _threads(self) -> int | None:
        text = self._properties.get("engine.threads", "0")
        if not text.isdecimal():
            raise ConfigError(f'engine.threads must be a whole number, not "{text}".')
        return int(text) or None

    def _find(self, kind: str, identifier: str) -> Path | None:
        """Find the file for an id. The id may also be a path, as to a migrated mapping."""
        folders = [self._file.parent / f"{kind}s"]
        if self._saved:
            folders[:0] = [self._saved / f"{kind}s", self._saved, self._saved.parent / f"{kind}s"]
        names = [f"{identifier}.json", f"{identifier}.json.gz"]
        paths = [folder / name for folder in folders for name in names]
        return next(filter(Path.is_file, [*paths, self._file.parent / identifier]), None)

    def _how_to_save(self, kind: str, identifier: str) -> str:
        from regesta.net import mask_url

        api = mask_url(self._properties.get("engine.dswarm.api", "http://HOST/dmp")).rstrip("/")
        wanted = (self._saved or self._file.parent / f"{kind}s") / f"{identifier}.json"
        command = ["curl", "--create-dirs", "-o", str(wanted), f"{api}/{kind}s/{identifier}"]
        return f"the {kind} {identifier} is missing. Save it from d:swarm: {shlex.join(command)}"


def _convert(
    configuration: TpuConfiguration,
    job: MappingJob,
    jobs: int,
    on_read: Callable[[int], None] | None,
    task: tuple[int, Path],
) -> TpuReport:
    number, path = task
    results = configuration.results
    # Not among the exports, which other programs load one and all.
    rejects = configuration.file.with_name(f"{configuration.file.stem}-{number}{REJECTS_SUFFIX}")
    try:
        export = results / _export_name(configuration, path, number) if results else None
        records = convert(
            path,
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
        if path.is_file():
            raise
        return TpuReport(failures=[str(error)])  # an empty folder, or a link to nothing
    if records.rejects_file:
        records.rejects_file = str(
            rejects.with_name(f"{configuration.file.stem}-*{REJECTS_SUFFIX}")
        )
    return TpuReport(records, [export] if export else [])


def _export_name(configuration: TpuConfiguration, path: Path, number: int) -> str:
    """Name an export as d:swarm did, after the ids of the output and the input model.

    d:swarm drew the input model's id at random, so new records never replaced an export. Here it is
    made from the input's name, size and time, which keeps that but lets a mere rerun replace.
    """
    output_model = re.sub(r"[^\w.-]", "_", configuration.mapping.dswarm.output_model_id or "output")
    states = [(file.stat().st_size, file.stat().st_mtime_ns) for file in find_files([str(path)])]
    input_model = f"DataModel-{uuid5(NAMESPACE_URL, ascii((path.name, states)))}"
    extension = re.split("[/+]", configuration.export_type.lower())[-1]
    return f"export-of-{output_model}-{input_model}-{number}.{extension}"
