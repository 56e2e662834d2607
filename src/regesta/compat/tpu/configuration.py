"""A TPU's .properties file, with every id in it turned into a file."""

from pathlib import Path

from msgspec import Struct

from regesta.compat.properties import read_properties
from regesta.errors import ConfigError
from regesta.formats.paths import is_clutter
from regesta.mapping.protocol import DswarmSettings, MappingSpec
from regesta.sinks.dswarm_exports import extension_of

_IN_FORCE = (
    *("resource.watchfolder", "configuration.name", "engine.threads", "export.mime_type"),
    *("prototype.projectIDs", "prototype.projectID", "prototype.skipFilterID"),
    *("prototype.outputDataModelID", "results.folder", "results.persistInFolder"),
)


class Configuration(Struct, frozen=True):
    file: Path
    watch_folder: Path
    mapping: MappingSpec
    export_type: str
    output_model_id: str
    results: Path | None
    threads: int | None
    without_effect: list[str]

    def inputs(self) -> list[Path]:
        if not self.watch_folder.is_dir():
            raise ConfigError(f"{self.file}: the watch folder {self.watch_folder} is missing.")
        found = sorted(path for path in self.watch_folder.iterdir() if not is_clutter(path.name))
        if not found:
            raise ConfigError(f"{self.file}: the watch folder {self.watch_folder} is empty.")
        return found


def read_configuration(
    file: Path, projects: Path | None = None, allowed_hosts: tuple[str, ...] = ()
) -> Configuration:
    """`projects` is a folder with saved projects and filters, or with those two folders."""
    properties = {key: value for key, value in read_properties(file).items() if value}
    try:
        return _Reading(file, properties, projects).configuration(allowed_hosts)
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None


class _Reading:
    def __init__(self, file: Path, properties: dict[str, str], saved: Path | None) -> None:
        self._file = file
        self._properties = properties
        self._saved = saved

    def configuration(self, allowed_hosts: tuple[str, ...]) -> Configuration:
        given = self._properties
        export_type = given.get("export.mime_type", "application/xml")
        extension_of(export_type)
        filter_ids = self._ids("prototype.skipFilterID")
        reader = self._path("configuration.name")
        dswarm = DswarmSettings(
            str(reader) if reader else None,
            allowed_hosts,
            skip_filters=tuple(self._find("filter", each) for each in filter_ids),
            for_export=True,
        )
        projects = tuple(self._find("project", each) for each in self._project_ids())
        is_written = given.get("results.persistInFolder", "true").lower() == "true"
        watch_folder = self._path("resource.watchfolder")
        if watch_folder is None:
            raise ConfigError("resource.watchfolder must name the folder with the input files.")
        return Configuration(
            self._file,
            watch_folder,
            MappingSpec(projects, dswarm=dswarm),
            export_type,
            given.get("prototype.outputDataModelID", ""),
            self._path("results.folder") if is_written else None,
            self._threads(),
            without_effect=[key for key in given if key not in _IN_FORCE],
        )

    def _project_ids(self) -> list[str]:
        if ids := self._ids("prototype.projectIDs") or self._ids("prototype.projectID"):
            return ids
        raise ConfigError("prototype.projectID or prototype.projectIDs must name a project.")

    def _ids(self, key: str) -> list[str]:
        return [each.strip() for each in self._properties.get(key, "").split(",") if each.strip()]

    def _path(self, key: str) -> Path | None:
        return self._file.parent / self._properties[key] if key in self._properties else None

    def _threads(self) -> int | None:
        text = self._properties.get("engine.threads", "0")
        if not text.isdecimal():
            raise ConfigError(f'engine.threads must be a whole number, not "{text}".')
        return int(text) or None

    def _find(self, kind: str, identifier: str) -> str:
        """A path may stand for an id, such as that of the mapping which `regesta migrate` wrote."""
        folders = [self._file.parent / f"{kind}s"]
        if self._saved:
            folders[:0] = [self._saved / f"{kind}s", self._saved, self._saved.parent / f"{kind}s"]
        names = [f"{identifier}.json", f"{identifier}.json.gz"]
        paths = [folder / name for folder in folders for name in names]
        for path in [*paths, self._file.parent / identifier]:
            if path.is_file():
                return str(path)
        wanted = (self._saved or folders[0]) / names[0]
        raise ConfigError(
            f"the {kind} {identifier} is missing. Save it from d:swarm: "
            f"curl --create-dirs -o {wanted} {self._api()}/{kind}s/{identifier}"
        )

    def _api(self) -> str:
        from regesta.net import mask

        return mask(self._properties.get("engine.dswarm.api", "http://HOST/dmp")).rstrip("/")
