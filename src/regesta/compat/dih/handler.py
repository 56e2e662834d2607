"""`DataImport`, which runs a data-config.xml as a project with one source and one Solr sink."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from regesta.compat.dih.config import DataConfig, load_config
from regesta.compat.dih.core import SINK, SOURCE, AdoptedCore
from regesta.compat.dih.jdbc import JdbcDataSource, data_sources
from regesta.compat.dih.mapping import DihMapping, schema_of, spec_for
from regesta.compat.dih.request import ImportProgress, ImportRequest, bool_param, first_param
from regesta.compat.dih.source import DihSource
from regesta.compat.dih.variables import VariableName, VariableScope, parse_template
from regesta.errors import ConfigError, RegestaError
from regesta.mapping.java.dates import find_zone
from regesta.mapping.java.values import Value
from regesta.mapping.protocol import MappingSpec, Params
from regesta.model.harvest import Event, Source, State
from regesta.model.schema import OPEN
from regesta.pipeline.report import Failure
from regesta.pipeline.run import run
from regesta.pipeline.run_report import RunReport
from regesta.pipeline.status import status
from regesta.project.project import STATE_FOLDER, STORE_FILE, Project, ProjectSink, ProjectSource
from regesta.store.database import StoreError
from regesta.store.runs import finish_run

_LAST_IMPORT_FILE = "last-import.json"


class DataImport:
    """A data-config.xml with its Solr core and its databases.

    Making one checks the file, and contacts no server. `databases` are URLs that replace the file's
    own, each as URL or as DATASOURCE=URL. `params` are defaults for every request, and stand in for
    Java's system properties.
    """

    def __init__(
        self,
        file: Path | str,
        solr: str,
        databases: Sequence[str] = (),
        params: Params | None = None,
    ) -> None:
        self.path, self._databases, self.params = Path(file), databases, params or {}
        self.core = AdoptedCore(solr)
        self.configure()

    def configure(self) -> tuple[DataConfig, dict[int, JdbcDataSource]]:
        """Read the file as it is now. No request can change which databases are reached."""
        config = load_config(self.path)
        return config, self._data_sources(config)

    def project(
        self, params: Params | None = None, progress: ImportProgress | None = None
    ) -> Project:
        """Build the project for one request. This asks the core for its schema."""
        params = self.params | (params or {})
        ImportRequest.read(params, self.configure()[0])  # fail early, even if Solr is down
        spec = self.mapping()
        mapping = DihMapping(spec)
        config = mapping.config
        request, values = ImportRequest.read(params, config), self._values(config, params)
        sources = self._data_sources(config)
        source = DihSource(mapping, sources, request, values, progress or ImportProgress())
        return _project(self.path, source, spec, self.core)

    def mapping(self) -> MappingSpec:
        zone = os.environ.get("SOLR_TIMEZONE") or "UTC"
        try:
            find_zone(zone)
        except ValueError as error:
            raise ConfigError(f"SOLR_TIMEZONE: {error}") from None
        with closing(self.core):
            return spec_for(self.path, self.core.schema(), zone)

    def run(
        self,
        params: Params | None = None,
        accept: Collection[str] = (),
        jobs: int | None = None,
        on_read: Callable[[int], None] | None = None,
        progress: ImportProgress | None = None,
    ) -> RunReport:
        """Run one import.

        `params` are those of the handler's request, such as command and clean.
        """
        project = self.project(params, progress)
        is_accepted = bool(accept) and any(it.name == SINK for it in status(project).holds)
        report = run(project, accept, jobs, on_read)
        _save_last_import(self.path, project)
        if not report.failures:
            try:
                self._finish(project, report, is_accepted)
            except StoreError:
                raise
            except RegestaError as error:
                report.sinks[SINK].failure = Failure.of(error, project.redact)
            with project.open_store() as store, store.writing() as transaction:
                finish_run(transaction, report.run, report.exit_status)
        asked = self.params | (params or {})
        if not bool_param(asked, "commit", True) or bool_param(asked, "optimize", False):
            report.notes.append("An import always commits, and never optimizes the index.")
        return report

    def _values(self, config: DataConfig, params: Params) -> dict[str, Value]:
        """Return the variables that are known before the database is contacted."""
        values: dict[str, Value] = {"solr.core.name": self.core.name}
        for name in (name.full for name in _global_variables(config) if name.entity != "dih"):
            in_shell = os.environ.get(re.sub(r"\W", "_", name).upper()) if "." in name else None
            if found := first_param(self.params, name) or os.environ.get(name) or in_shell:
                values[name] = found
        for name, value in params.items():
            values[f"dih.request.{name}"] = value if isinstance(value, str) else [*value]
        return values | {"dih.handlerName": "dataimport"}

    def scope(self, config: DataConfig) -> VariableScope:
        """Return the variables that do not depend on a request."""
        return VariableScope(self._values(config, self.params), config.python)

    def _data_sources(self, config: DataConfig) -> dict[int, JdbcDataSource]:
        return data_sources(config, self._databases, self.scope(config))

    def _finish(self, project: Project, report: RunReport, is_accepted: bool) -> None:
        source = project.sources[0].source
        assert isinstance(source, DihSource)
        if source.delete_queries:
            with project.open_store() as store:
                source.ids_to_delete = self.core.ids_to_delete(
                    store, report.run, source.delete_queries
                )
            _merge_reports(report, run(project))
        if not report.failures:
            with project.open_store() as store, store.locked():
                self.core.remove_adopted(store, report, source.cleans_all, is_accepted)


def last_project(file: Path) -> Project:
    """Return the project of the file's last import, for commands that only read its store."""
    try:
        note = msgspec.json.decode(
            (_state_folder(file) / _LAST_IMPORT_FILE).read_bytes(), type=_LastImport
        )
    except (FileNotFoundError, msgspec.DecodeError):
        raise ConfigError(f"{file} has not been run yet: regesta run {file} --solr URL") from None
    mapping = MappingSpec((file.name,), note.mapping, str(file.absolute().parent))
    project = _project(file, _NoImport(), mapping, AdoptedCore(note.solr))
    return replace(project, schema=OPEN.extended(schema_of(mapping).with_role("point")))


class _LastImport(Struct):
    solr: str  # without its login
    mapping: Params


class _NoImport:
    """The source of `last_project`, which refuses to harvest."""

    def harvest(self, state: State) -> Iterator[Event]:
        raise ConfigError("to import, use: regesta run data-config.xml --solr URL")


def _project(file: Path, source: Source, mapping: MappingSpec, core: AdoptedCore) -> Project:
    """Assemble the project. Each core that the file fills has a store of its own."""
    store = _state_folder(file) / re.sub(r"[^\w-]", "_", core.name) / STORE_FILE
    named = ProjectSource(SOURCE, source, mapping, id_field=schema_of(mapping).key, kind=SOURCE)
    return Project(store, [named], [ProjectSink(SINK, core)])


def _save_last_import(file: Path, project: Project) -> None:
    note = _LastImport(project.sinks[0].sink.place, project.sources[0].mapping.params)
    (_state_folder(file) / _LAST_IMPORT_FILE).write_bytes(msgspec.json.encode(note))


def _state_folder(file: Path) -> Path:
    return file.absolute().parent / STATE_FOLDER / file.stem


def _global_variables(config: DataConfig) -> Iterator[VariableName]:
    entities = list(config.all_entities())
    own = {entity.name for entity in entities}
    for element in (*config.sources, *entities, *(it for each in entities for it in each.fields)):
        for attribute, text in element.attributes.items():
            names = () if attribute == "logTemplate" else parse_template(text).names()
            yield from (name for name in names if name.entity not in own)


def _merge_reports(report: RunReport, deleting: RunReport) -> None:
    report.records += deleting.records
    report.holds, report.problems = deleting.holds, deleting.problems
    source, sink = report.sources[SOURCE], report.sinks[SINK]
    source.records += deleting.sources[SOURCE].records
    source.failure = deleting.sources[SOURCE].failure
    sink.deleted += deleting.sinks[SINK].deleted
    sink.failure = deleting.sinks[SINK].failure
