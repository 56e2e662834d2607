"""Turn library, archive and museum records from many sources into one search index.

The public API is described in docs/python.md. Each name is imported when it is first used, so
that the command starts quickly.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from regesta.version import VERSION as __version__

if TYPE_CHECKING:
    from regesta.compat.dih.handler import DataImport
    from regesta.errors import BadRecord, ConfigError, RegestaError
    from regesta.formats.format import ReadOptions
    from regesta.inspect.plan import plan
    from regesta.inspect.profile import profile
    from regesta.inspect.why import why
    from regesta.mapping.protocol import DswarmSettings, MappingSpec
    from regesta.mapping.step import step
    from regesta.model.geography import Box, MapView
    from regesta.model.query import NotReady, Query
    from regesta.model.record import Reject
    from regesta.pipeline.admin import backup, move, restore, undo, verify
    from regesta.pipeline.check import check
    from regesta.pipeline.convert import convert, documents
    from regesta.pipeline.enrichment.update import refit_topics, update_enrichments
    from regesta.pipeline.export import export, published
    from regesta.pipeline.images.status import image_status
    from regesta.pipeline.images.update import update_images
    from regesta.pipeline.load import load
    from regesta.pipeline.report import Report
    from regesta.pipeline.run import run
    from regesta.pipeline.status import rejects, status
    from regesta.project.loader import load_project
    from regesta.project.project import Project, ProjectSink, ProjectSource
    from regesta.scaffold.project import init
    from regesta.search.heatmap import heatmap
    from regesta.search.operator_search import find
    from regesta.search.service import Catalogue
    from regesta.search.solr_schema import solr_schema
    from regesta.search.topics import list_topics
    from regesta.web.server import serve
    from regesta.web.workbench.server import workbench

_PUBLIC = {
    "BadRecord": "regesta.errors:BadRecord",
    "Box": "regesta.model.geography:Box",
    "Catalogue": "regesta.search.service:Catalogue",
    "ConfigError": "regesta.errors:ConfigError",
    "DataImport": "regesta.compat.dih.handler:DataImport",
    "DswarmSettings": "regesta.mapping.protocol:DswarmSettings",
    "MapView": "regesta.model.geography:MapView",
    "MappingSpec": "regesta.mapping.protocol:MappingSpec",
    "NotReady": "regesta.model.query:NotReady",
    "Project": "regesta.project.project:Project",
    "ProjectSink": "regesta.project.project:ProjectSink",
    "ProjectSource": "regesta.project.project:ProjectSource",
    "Query": "regesta.model.query:Query",
    "ReadOptions": "regesta.formats.format:ReadOptions",
    "RegestaError": "regesta.errors:RegestaError",
    "Reject": "regesta.model.record:Reject",
    "Report": "regesta.pipeline.report:Report",
    "backup": "regesta.pipeline.admin:backup",
    "check": "regesta.pipeline.check:check",
    "convert": "regesta.pipeline.convert:convert",
    "documents": "regesta.pipeline.convert:documents",
    "export": "regesta.pipeline.export:export",
    "find": "regesta.search.operator_search:find",
    "heatmap": "regesta.search.heatmap:heatmap",
    "image_status": "regesta.pipeline.images.status:image_status",
    "init": "regesta.scaffold.project:init",
    "list_topics": "regesta.search.topics:list_topics",
    "load": "regesta.pipeline.load:load",
    "load_project": "regesta.project.loader:load_project",
    "move": "regesta.pipeline.admin:move",
    "plan": "regesta.inspect.plan:plan",
    "profile": "regesta.inspect.profile:profile",
    "published": "regesta.pipeline.export:published",
    "refit_topics": "regesta.pipeline.enrichment.update:refit_topics",
    "rejects": "regesta.pipeline.status:rejects",
    "restore": "regesta.pipeline.admin:restore",
    "run": "regesta.pipeline.run:run",
    "serve": "regesta.web.server:serve",
    "solr_schema": "regesta.search.solr_schema:solr_schema",
    "status": "regesta.pipeline.status:status",
    "step": "regesta.mapping.step:step",
    "undo": "regesta.pipeline.admin:undo",
    "update_enrichments": "regesta.pipeline.enrichment.update:update_enrichments",
    "update_images": "regesta.pipeline.images.update:update_images",
    "verify": "regesta.pipeline.admin:verify",
    "why": "regesta.inspect.why:why",
    "workbench": "regesta.web.workbench.server:workbench",
}

__all__ = [
    "BadRecord",
    "Box",
    "Catalogue",
    "ConfigError",
    "DataImport",
    "DswarmSettings",
    "MapView",
    "MappingSpec",
    "NotReady",
    "Project",
    "ProjectSink",
    "ProjectSource",
    "Query",
    "ReadOptions",
    "RegestaError",
    "Reject",
    "Report",
    "__version__",
    "backup",
    "check",
    "convert",
    "documents",
    "export",
    "find",
    "heatmap",
    "image_status",
    "init",
    "list_topics",
    "load",
    "load_project",
    "move",
    "plan",
    "profile",
    "published",
    "refit_topics",
    "rejects",
    "restore",
    "run",
    "serve",
    "solr_schema",
    "status",
    "step",
    "undo",
    "update_enrichments",
    "update_images",
    "verify",
    "why",
    "workbench",
]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'regesta' has no attribute {name!r}")
    return resolve_name(_PUBLIC[name])


def __dir__() -> list[str]:
    return __all__
