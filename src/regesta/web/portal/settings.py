"""The `[web.portal]` table of a project file."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings
from regesta.web.portal.i18n import TEMPLATE

LocalisedText = str | dict[str, str]  # one text for all languages, or one for each language's code
NOTICES = ("imprint", "privacy", "accessibility")

_COLOUR = re.compile(r"#[0-9a-f]{6}", re.I)
_TILES = re.compile(r"(https?://)((?:\{s\}\.)?[a-z0-9.-]+(?::\d+)?)/\S*\{z\}\S*", re.I)


class PortalSettings(Struct, frozen=True):
    """The settings that docs/portal.md describes."""

    title: LocalisedText = ""
    introduction: LocalisedText = ""
    languages: tuple[str, ...] | None = None  # by default all; the first is the fallback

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
        """The tile server, as a content security policy names it."""
        found = _TILES.fullmatch(self.tiles or "")
        return found[1] + found[2].replace("{s}", "*") if found else None


def portal_settings(table: Mapping[str, Any], translated: Collection[str]) -> PortalSettings:
    """Read and check the table. `translated` are the languages that the portal can be shown in."""
    settings = read_settings(table, PortalSettings)
    if settings.languages == ():
        raise ConfigError(f'"languages" needs at least one of: {", ".join(translated)}.')
    _check_languages(settings, translated)
    for name in ("header_colour", "accent_colour"):
        if not _COLOUR.fullmatch(getattr(settings, name)):
            raise ConfigError(f'"{name}" must be a colour of six digits, such as "#1d2f3a".')
    if settings.tiles and not settings.tile_origin:
        raise ConfigError('"tiles" must look like "https://tiles.example/{z}/{x}/{y}.png".')
    return settings


def in_language(text: LocalisedText, language: str) -> str:
    """Return a text's version for a language, or its first version if there is none."""
    if isinstance(text, str):
        return text
    return text.get(language) or next(iter(text.values()), "")


def _check_languages(settings: PortalSettings, translated: Collection[str]) -> None:
    texts = {name: getattr(settings, name) for name in ("title", "introduction", *NOTICES)}
    texts |= {f"labels.{field}": label for field, label in settings.labels.items()}
    named = {name: text for name, text in texts.items() if isinstance(text, dict)}
    for name, codes in {"languages": settings.languages or (), **named}.items():
        for code in codes:
            if code not in translated:
                raise ConfigError(
                    f'"{name}" names the language "{code}", but the portal has only'
                    f" {', '.join(translated)}. To add one, translate a copy of {TEMPLATE} and"
                    f" save it as locales/{code}.po in the project's folder."
                )
