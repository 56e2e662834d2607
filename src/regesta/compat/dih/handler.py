"""A data-config.xml with its core and its databases."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from regesta.compat.dih.config import DataConfig
from regesta.compat.dih.core import SINK, SOURCE, AdoptedCore
from regesta.compat.dih.jdbc import DataSource, data_sources
from regesta.compat.dih.last_import import project_of, remember
from regesta.compat.dih.mapping import DihMapping, spec_for
from regesta.compat.dih.request import Progress, Request, first, switch
from regesta.compat.dih.source import DihSource
from regesta.compat.dih.support import load_config
from regesta.compat.dih.values import Value
from regesta.compat.dih.variables import Name, Scope, parse_text
from regesta.errors import ConfigError, RegestaError
from regesta.mapping.java.zones import find_zone
from regesta.mapping.protocol import MappingSpec, Params
from regesta.pipeline.follow import Failure
from regesta.pipeline.run import run
from regesta.pipeline.run_report import RunReport
from regesta.pipeline.status import status
from regesta.project.project import Project
from regesta.store.runs import finish_run


class DataImport:
    """Making one checks the file, and contacts no server.

    `databases` are URLs that replace the file's own, each as URL or as DATASOURCE=URL. `params`
    are defaults for every request, and stand in for Java's system properties.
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

    def configure(self) -> tuple[DataConfig, dict[int, DataSource]]:
        """The file as it is now. No request has a say in which databases are reached."""
        config = load_config(self.path)
        return config, self._data_sources(config)

    def project(self, params: Params | None = None, progress: Progress | None = None) -> Project:
        """One request as a project. It asks the core for its schema."""
        params = self.params | (params or {})
        Request.read(params, self.configure()[0])  # what is wrong is said even if Solr is down
        spec = self.mapping()
        mapping = DihMapping(spec)
        config = mapping.config
        request, values = Request.read(params, config), self._values(config, params)
        sources = self._data_sources(config)
        source = DihSource(mapping, sources, request, values, progress or Progress())
        return project_of(self.path, source, spec, self.core)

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
        progress: Progress | None = None,
    ) -> RunReport:
        """One import. `params` are those of the handler's request, such as command and clean."""
        project = self.project(params, progress)
        is_accepted = bool(accept) and any(it.name == SINK for it in status(project).holds)
        report = run(project, accept, jobs, on_read)
        remember(self.path, project)
        if not report.failures:
            try:
                self._finish(project, report, is_accepted)
            except RegestaError as error:
                report.sinks[SINK].failure = Failure.of(error, project)
            with project.open_store() as store, store.writing() as transaction:
                finish_run(transaction, report.run, report.exit_status)
        asked = self.params | (params or {})
        if not switch(asked, "commit", True) or switch(asked, "optimize", False):
            report.notes.append("An import always commits, and never optimizes the index.")
        return report

    def _values(self, config: DataConfig, params: Params) -> dict[str, Value]:
        """The variables that are known before the database is."""
        values: dict[str, Value] = {"solr.core.name": self.core.name}
        for name in (name.full for name in _names(config) if name.entity != "dih"):
            in_shell = os.environ.get(re.sub(r"\W", "_", name).upper()) if "." in name else None
            if found := first(self.params, name) or os.environ.get(name) or in_shell:
                values[name] = found
        for name, value in params.items():
            values[f"dih.request.{name}"] = value if isinstance(value, str) else [*value]
        return values | {"dih.handlerName": "dataimport"}

    def scope(self, config: DataConfig) -> Scope:
        """The variables that no request has a say in."""
        return Scope(self._values(config, self.params), config.python)

    def _data_sources(self, config: DataConfig) -> dict[int, DataSource]:
        return data_sources(config, self._databases, self.scope(config))

    def _finish(self, project: Project, report: RunReport, is_accepted: bool) -> None:
        source = project.sources[0].source
        assert isinstance(source, DihSource)
        if source.cleanings:
            with project.open_store() as store:
                source.doomed = self.core.doomed(store, report.run, source.cleanings)
            _merge(report, run(project))
        if not report.failures:
            with project.open_store() as store, store.locked():
                self.core.remove_adopted(store, report, source.cleans_all, is_accepted)


def _names(config: DataConfig) -> Iterator[Name]:
    entities = list(config.all_entities())
    own = {entity.name for entity in entities}
    for element in (*config.sources, *entities, *(it for each in entities for it in each.fields)):
        for attribute, text in element.attributes.items():
            names = () if attribute == "logTemplate" else parse_text(text).names()
            yield from (name for name in names if name.entity not in own)


def _merge(report: RunReport, deleting: RunReport) -> None:
    report.records += deleting.records
    report.holds, report.problems = deleting.holds, deleting.problems
    source, sink = report.sources[SOURCE], report.sinks[SINK]
    source.records += deleting.sources[SOURCE].records
    source.failure = deleting.sources[SOURCE].failure
    sink.deleted += deleting.sinks[SINK].deleted
    sink.failure = deleting.sinks[SINK].failure
