"""Serving a project."""

from collections.abc import Callable

from regesta.model.query import Query
from regesta.project.project import Project
from regesta.search.catalogue import Catalogue
from regesta.web.serving import listen, require_web_extra, serve_app
from regesta.web.settings import web_settings


def serve(
    project: Project,
    host: str | None = None,
    port: int | None = None,
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Answer until Ctrl-C or SIGTERM. `host` and `port` overrule the project's settings."""
    require_web_extra()
    from regesta.web.app import create_app

    settings = web_settings(project)
    with Catalogue(project) as catalogue:
        catalogue.search(Query(limit=0))  # what is amiss is told here, and not to each visitor
    with listen(host or settings.host, settings.port if port is None else port) as listener:
        names = [*settings.names, *filter(None, [settings.url])]
        serve_app(create_app(project), listener, names, on_ready)
