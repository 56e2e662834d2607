"""The `[web]` table of a project file."""

from typing import Annotated

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings
from regesta.project.project import Project


class WebSettings(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 8000
    names: tuple[str, ...] = ()  # under which a proxy or the public reaches the server
    threads: Annotated[int, Meta(ge=1)] = 8  # requests that are worked on at once; others wait


def web_settings(project: Project) -> WebSettings:
    try:
        return read_settings(project.web, WebSettings)
    except ConfigError as error:
        raise ConfigError(f"[web]: {error}") from None
