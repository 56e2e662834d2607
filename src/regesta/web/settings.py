"""The `[web]` table of a project file."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings
from regesta.project.project import Project

_ORIGIN = re.compile(r"https?://[a-zA-Z0-9.:\[\]-]+/?")


class WebSettings(Struct, frozen=True):
    """The `[web]` table."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 8000
    names: tuple[str, ...] = ()  # under which a proxy or the public reaches the server
    url: str | None = None  # its public address, with which absolute links start
    threads: Annotated[int, Meta(ge=1)] = 8  # requests that are worked on at once; others wait
    portal: dict[str, Any] = {}  # read by regesta.web.portal.settings
    accounts: dict[str, Any] = {}  # read by regesta.accounts.settings

    def __post_init__(self) -> None:
        if self.url is not None and not _ORIGIN.fullmatch(self.url):
            raise ConfigError(
                '"url" must be an address with no path, like "https://museum.example".'
            )


def web_settings(project: Project) -> WebSettings:
    try:
        return read_settings(project.web, WebSettings)
    except ConfigError as error:
        raise ConfigError(f"[web]: {error}") from None
