"""The ASGI application that `regesta serve` runs: its routers, middleware and shared parts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware

from regesta.accounts.service import AccountService
from regesta.project.project import Project
from regesta.search.service import Catalogue
from regesta.stories.reindexer import Reindexer
from regesta.web.auth import SessionMiddleware
from regesta.web.graphql import routes as graphql
from regesta.web.iiif import routes as iiif
from regesta.web.iiif.image_api import TileCache
from regesta.web.portal import accounts, moderation, routes, stories, story_editor
from regesta.web.portal.documents import CollectionInfo
from regesta.web.portal.layout import Layout
from regesta.web.security import SecurityHeadersMiddleware
from regesta.web.settings import web_settings
from regesta.web.site import Site

ROUTERS = (
    iiif.router,
    graphql.router,
    routes.pages.router,
    accounts.pages.router,
    moderation.pages.router,
    stories.pages.router,
    story_editor.pages.router,
)


def create_app(project: Project) -> FastAPI:
    """Build the application. Its routes are plain functions, run in a pool of `[web] threads`."""
    settings = web_settings(project)
    layout, catalogue = Layout(settings.portal, project.folder), Catalogue(project)
    site = Site(
        project=project,
        settings=settings,
        catalogue=catalogue,
        tiles=TileCache(project.images.cache_megabytes),
        layout=layout,
        collection=CollectionInfo(catalogue, layout.settings),
        accounts=AccountService(project, settings.threads),
        reindexer=Reindexer(project),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        current_default_thread_limiter().total_tokens = site.settings.threads
        with site.catalogue, closing(site.accounts), closing(site.reindexer):
            yield

    # FastAPI's own pages load their scripts from a third party.
    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.state.site = site
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(SessionMiddleware, accounts=site.accounts, settings=settings)
    app.add_middleware(SecurityHeadersMiddleware)
    app.add_exception_handler(404, routes.not_found)
    for router in ROUTERS:
        app.include_router(router)
    return app
