"""The parts that all the routes of one server share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request

from regesta.accounts.service import AccountService
from regesta.images.copies import Copies
from regesta.project.project import Project
from regesta.search.service import Catalogue
from regesta.stories.reindexer import Reindexer
from regesta.web.iiif.image_api import TileCache
from regesta.web.portal.documents import CollectionInfo
from regesta.web.portal.layout import Layout
from regesta.web.settings import WebSettings


@dataclass(frozen=True)
class Site:
    """One server's project, settings and services. A route gets it as `CurrentSite`."""

    project: Project
    settings: WebSettings
    catalogue: Catalogue  # the only way to documents
    tiles: TileCache
    layout: Layout
    collection: CollectionInfo
    accounts: AccountService
    reindexer: Reindexer

    @cached_property
    def copies(self) -> Copies:
        return self.project.open_copies()

    def origin(self, request: Request) -> str:
        """Return the scheme and host of absolute links. Behind a proxy, `[web] url` gives them."""
        return (self.settings.url or f"{request.url.scheme}://{request.url.netloc}").rstrip("/")


async def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site_of)]
