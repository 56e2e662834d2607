"""Serving a project."""

from collections.abc import Callable
from contextlib import ExitStack

from regesta.errors import RegestaError
from regesta.model.query import Query
from regesta.pipeline.status import status
from regesta.project.loading import load_project
from regesta.project.project import Project
from regesta.search.catalogue import Catalogue
from regesta.web.serving import listen, require_web_extra, serve_app
from regesta.web.settings import web_settings


def serve(
    project: Project,
    host: str | None = None,
    port: int | None = None,
    on_ready: Callable[[str], None] | None = None,
    metrics: tuple[str, int] | None = None,
) -> None:
    """Answer until Ctrl-C or SIGTERM. `host` and `port` overrule the project's settings.

    `metrics` is a further host and port, for Prometheus.
    """
    require_web_extra()
    from regesta.web.app import ROUTERS, create_app
    from regesta.web.monitoring.exposition import exposing
    from regesta.web.monitoring.metrics import Metered
    from regesta.web.monitoring.probes import Check, Probes

    settings = web_settings(project)
    with Catalogue(project) as catalogue:
        catalogue.search(Query(limit=0))  # what is amiss is told here, and not to each visitor
    with (
        listen(host or settings.host, settings.port if port is None else port) as listener,
        ExitStack() as exposed,
    ):
        app = create_app(project)
        ready = Check("not ready", lambda: app.state.site.catalogue.search(Query(limit=0)), 1)
        healthy = Check("not healthy", lambda: _require_health(project), 10)
        metered = Metered(app, ROUTERS, healthy.passes)
        if metrics:
            exposed.enter_context(exposing(metered.registry, *metrics))
        probed = Probes(metered, ready, healthy)
        names = [*settings.names, *filter(None, [settings.url])]
        serve_app(probed, listener, names, on_ready)


def _require_health(project: Project) -> None:
    """The project file is read again, since its sources and sinks may have changed."""
    current = load_project(project.file, for_reading=True) if project.file else project
    if problems := status(current, count_images=False).problems:
        raise RegestaError(problems[0])
