"""Loading a project file. Every part is built and checked, and none is contacted."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec import Struct

from regesta.enrich.protocol import Enricher
from regesta.enrich.registry import ENRICHERS, in_work_order, with_fields_of
from regesta.errors import ConfigError
from regesta.formats.text import read_text
from regesta.images.settings import image_settings
from regesta.mapping.loader import declared_read_options
from regesta.mapping.protocol import DswarmSettings, MappingSpec, Params
from regesta.model.schema import OPEN, Schema
from regesta.model.schema_loader import load_schema, schema_from_table
from regesta.model.settings import read_settings
from regesta.model.sink import Sink
from regesta.project import PROJECT_FILE
from regesta.project.project import (
    STATE_FOLDER,
    STORE_FILE,
    Project,
    ProjectSink,
    ProjectSource,
    UnconfiguredPart,
)
from regesta.project.secrets import Secrets, UnsetVariable
from regesta.sinks.registry import open_sink
from regesta.sources.files import FileSource
from regesta.sources.registry import open_source
from regesta.store.holds import SourceLimits

STORE_VARIABLE = "REGESTA_STORE"

_CHECKED_ELSEWHERE = ("store", "file", "files", "mapping")  # by `Project.check_output`


class _ProjectFile(Struct):
    sources: dict[str, Any] = {}
    sinks: dict[str, Any] = {}
    store: str | None = None
    schema: str | dict[str, Any] | None = None
    web: dict[str, Any] = {}
    images: dict[str, Any] = {}
    enrich: dict[str, Any] = {}
    cluster: dict[str, Any] = {}


class _MappingSettings(Struct):
    mapping: str | list[str] = []
    params: dict[str, Any] = {}
    reader: str | None = None
    allow_hosts: list[str] = []


def load_project(path: Path | str = PROJECT_FILE, *, for_reading: bool = False) -> Project:
    """Load the project in a file, or in a folder's regesta.toml.

    One that is `for_reading` cannot be run, and does without the secrets of sources and sinks.
    """
    path = Path(path)
    if path.is_dir():
        path /= PROJECT_FILE
    return _Loader(path, for_reading).load()


class _Loader:
    def __init__(self, path: Path, for_reading: bool) -> None:
        self._path = path
        self._ignored_errors: tuple[type[Exception], ...] = (UnsetVariable,) if for_reading else ()
        self._folder = path.absolute().parent
        self._secrets = Secrets()
        self._preset_schemas: set[str] = set()
        own = "" if path.name == PROJECT_FILE else path.stem  # projects may share a folder
        self._state = Path(STATE_FOLDER, own)

    def load(self) -> Project:
        content = _read_toml(self._path)
        with self._errors_in():
            file = read_settings(content, _ProjectFile)
            if not file.sources:
                raise ConfigError('there is no source. Add one: [sources.main] files = "data/*"')
            store = self._store(file.store)
        sources = [self._source(name, table) for name, table in file.sources.items()]
        with self._errors_in():
            schema = self._schema(file.schema)
        names = in_work_order(file.enrich)
        enrichers = {name: self._enricher(name, file.enrich[name], schema) for name in names}
        with self._errors_in():
            schema = with_fields_of(enrichers, schema)
        tables = file.sinks or {"index": {"index": str(self._state / "index")}}
        sinks = [self._sink(name, table, schema) for name, table in tables.items()]
        with self._errors_in("[images]"):
            copies = {"copies": str(self._state / "images")}
            images = image_settings(copies | self._secrets.fill_in(file.images))
        with self._errors_in():
            _refuse_sinks_that_are_read(sources, sinks)
            parts = (store, sources, sinks, schema, self._secrets, self._folder, file.web)
            enrichment = (enrichers, _digest(file.enrich))
            rest = (file.cluster, tuple(_named_files(content, self._folder)))
            return Project(*parts, self._path.absolute(), images, *enrichment, *rest)

    def _store(self, setting: str | None) -> Path | str:
        if os.environ.get(STORE_VARIABLE):
            setting = f"${{{STORE_VARIABLE}}}"
        if setting is None:
            return self._folder / self._state / STORE_FILE
        location: str = self._secrets.fill_in(setting)
        if re.match(r"sqlite:///", location):
            return self._folder / location.removeprefix("sqlite:///")
        is_path = not re.search(r"://|=|@", location)
        return self._folder / Path(location).expanduser() if is_path else location

    def _source(self, name: str, table: Any) -> ProjectSource:
        with self._errors_in(f"[sources.{name}]"):
            written = dict(_named_table(table, "sources"))
            limits = _limits(written)
            own = {key: written.pop(key) for key in list(written) if _is_about_mapping(key)}
            mapping = read_settings(self._filled_in(own), _MappingSettings)
            layers = [mapping.mapping] if isinstance(mapping.mapping, str) else mapping.mapping
            dswarm = DswarmSettings(mapping.reader, tuple(mapping.allow_hosts))
            spec = MappingSpec(tuple(layers), _params(mapping.params), str(self._folder), dswarm)
            self._preset_schemas |= _schemas_of_presets(spec)
            location = _digest(written)
            try:
                settings = self._filled_in(written)
            except self._ignored_errors as error:
                unset = UnconfiguredPart(f"[sources.{name}]", str(error))
                return ProjectSource(name, unset, spec, location, limits=limits)
            if "files" in settings:
                settings = msgspec.to_builtins(declared_read_options(spec)) | settings
            source = open_source(settings, self._folder)
            return ProjectSource(name, source, spec, location, limits=limits)

    def _sink(self, name: str, table: Any, schema: Schema) -> ProjectSink:
        with self._errors_in(f"[sinks.{name}]"):
            try:
                settings = self._filled_in(_named_table(table, "sinks"))
            except self._ignored_errors as error:
                return ProjectSink(
                    name, cast(Sink, UnconfiguredPart(f"[sinks.{name}]", str(error)))
                )
            is_shared = "solr" in settings or "opensearch" in settings
            return ProjectSink(name, open_sink(settings, self._folder, schema), is_shared)

    def _enricher(self, name: str, table: Any, schema: Schema) -> Enricher:
        with self._errors_in(f"[enrich.{name}]"):
            settings = dict(_named_table(table, "enrich"))
            for key, value in settings.items():
                with suppress(*self._ignored_errors):  # readers call no service
                    settings[key] = self._secrets.fill_in(value)
            return ENRICHERS[name](settings, self._folder, schema)

    def _filled_in(self, table: dict[str, Any]) -> dict[str, Any]:
        settings: dict[str, Any] = self._secrets.fill_in(table)
        if settings != table and any("://" in str(value) for value in settings.values()):
            from regesta.net import register_secret  # slow to import, and files do not need it

            for secret in self._secrets:
                register_secret(secret)
        return settings

    def _schema(self, setting: str | dict[str, Any] | None) -> Schema:
        if setting is not None:
            table = {"extends": setting} if isinstance(setting, str) else setting
            return schema_from_table(table, self._folder)
        if not self._preset_schemas:
            return OPEN
        name = "museum" if self._preset_schemas == {"museum"} else "finc"
        return msgspec.structs.replace(load_schema(name), open=True)

    @contextmanager
    def _errors_in(self, table: str = "") -> Iterator[None]:
        """Add the file's and the table's name to a `ConfigError`, and hide the secrets in it."""
        try:
            yield
        except ConfigError as error:
            where = f"{self._path}, {table}" if table else self._path
            raise ConfigError(self._secrets.hide(f"{where}: {error}")) from None


def _digest(table: dict[str, Any]) -> str:
    return hashlib.sha256(msgspec.json.encode(table, order="sorted")).hexdigest()


def _named_files(setting: Any, folder: Path, key: str = "") -> Iterator[Path]:
    """The files that any setting names, a plugin's too. Mapping parameters are not searched."""
    if isinstance(setting, dict) and key != "params":
        for name, each in setting.items():
            yield from _named_files(each, folder, name)
    elif isinstance(setting, list):
        for each in setting:
            yield from _named_files(each, folder, key)
    elif isinstance(setting, str) and key not in _CHECKED_ELSEWHERE:
        with suppress(UnsetVariable, OSError, RuntimeError, ValueError):  # it is no file's name
            if (path := folder / Path(Secrets().fill_in(setting)).expanduser()).is_file():
                yield path


def _named_table(table: Any, section: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ConfigError(f"this must be a table with a name, such as [{section}.main].")
    return table


def _read_toml(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        raise ConfigError(
            f"there is no project file {path}. Change to the project's folder, or name the file."
        )
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None


def _refuse_sinks_that_are_read(sources: list[ProjectSource], sinks: list[ProjectSink]) -> None:
    """Refuse a sink that a source reads. A document that comes back could never be deleted."""
    for given, target in product(sources, sinks):
        source, place = given.source, Path(target.sink.place)
        if isinstance(source, FileSource) and place.is_absolute() and source.would_read(place):
            raise ConfigError(
                f'what the sink "{target.name}" writes would be read again by the source'
                f' "{given.name}". Let it write to another folder.'
            )


def _is_about_mapping(key: str) -> bool:
    """Whether a source's key is a mapping setting, or a misspelling that needs that suggestion."""
    return bool(re.fullmatch(r"(mapp?ings?|param(eter)?s?|reader|allow(ed)?_hosts?)", key))


def _limits(source: dict[str, Any]) -> SourceLimits:
    """Take `limits` out of a source's table, so that an edit of it leaves the source the same."""
    table = source.pop("limits", {})
    if not isinstance(table, dict):
        raise ConfigError('"limits" must be a table, such as limits = { vanished_percent = 10 }.')
    return read_settings(table, SourceLimits)


def _params(table: dict[str, Any]) -> Params:
    def text(name: str, value: Any) -> str:
        if isinstance(value, dict | list):
            raise ConfigError(f'the parameter "{name}" must be text, a number or a list of them.')
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {
        name: [text(name, each) for each in value] if isinstance(value, list) else text(name, value)
        for name, value in table.items()
    }


def _schemas_of_presets(spec: MappingSpec) -> set[str]:
    """The schemas that a mapping's presets are for. With no mapping, Finc's presets apply."""
    from regesta.mapping.native.layers import read_layers

    layers = read_layers(spec.layers, Path(spec.folder))
    presets = [layer.name for layer in layers if layer.is_preset] if layers else ["-finc"]
    return {schema for schema in ("finc", "museum") for name in presets if f"-{schema}" in name}
