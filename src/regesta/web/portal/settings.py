"""The `[web.portal]` table of a project file."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings

Language = Literal["en", "de", "nl"]
LocalisedText = str | dict[Language, str]  # one for all languages, or one for each
NOTICES = ("imprint", "privacy", "accessibility")

_COLOUR = re.compile(r"#[0-9a-f]{6}", re.I)
_TILES = re.compile(r"(https?://)((?:\{s\}\.)?[a-z0-9.-]+(?::\d+)?)/\S*\{z\}\S*", re.I)


class PortalSettings(Struct, frozen=True):
    title: LocalisedText = ""
    introduction: LocalisedText = ""
    languages: tuple[Language, ...] = ("en", "de", "nl")  # the first is the fallback

    logo: str | None = None
    header_colour: str = "#1d2f3a"
    accent_colour: str = "#a23e26"

    imprint: LocalisedText = ""  # a Markdown file, or the address of a page
    privacy: LocalisedText = ""
    accessibility: LocalisedText = ""

    facets: tuple[str, ...] | None = None
    labels: dict[str, LocalisedText] = {}  # by field

    tiles: str | None = None
    tiles_credit: str = ""
    entity_pictures: bool = False  # a browser would load them from Wikimedia

    @property
    def tile_origin(self) -> str | None:
        found = _TILES.fullmatch(self.tiles or "")
        return found[1] + found[2].replace("{s}", "*") if found else None


def portal_settings(table: Mapping[str, Any]) -> PortalSettings:
    settings = read_settings(table, PortalSettings)
    if not settings.languages:
        raise ConfigError('"languages" needs at least one of "en", "de" and "nl".')
    for name in ("header_colour", "accent_colour"):
        if not _COLOUR.fullmatch(getattr(settings, name)):
            raise ConfigError(f'"{name}" must be a colour of six digits, such as "#1d2f3a".')
    if settings.tiles and not settings.tile_origin:
        raise ConfigError('"tiles" must look like "https://tiles.example/{z}/{x}/{y}.png".')
    return settings


def in_language(wording: str | Mapping[Language, str], language: Language) -> str:
    """The first version stands in for a missing one."""
    if isinstance(wording, str):
        return wording
    return wording.get(language) or next(iter(wording.values()), "")
