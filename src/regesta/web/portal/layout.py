"""What surrounds every page: the institution's name and look, its notices, and the language."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from operator import getitem
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from regesta.errors import ConfigError
from regesta.formats.text import read_text
from regesta.version import VERSION
from regesta.web.auth import visitor_of
from regesta.web.portal.i18n import Translator, negotiate_language, translator_for
from regesta.web.portal.links import web_link
from regesta.web.portal.settings import (
    NOTICES,
    Language,
    PortalSettings,
    in_language,
    portal_settings,
)
from regesta.web.security import CONTENT_SECURITY_POLICY

_Colour = tuple[int, ...]  # red, green and blue

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_DARKEST_PAPER = (0xF0, 0xEC, 0xE4)  # --mat in portal.css
_LEGIBLE = 4.5  # the contrast that WCAG asks of text


def _stylesheet(settings: PortalSettings) -> str:
    header, accent = _parsed(settings.header_colour), _parsed(settings.accent_colour)
    on_header = max(_WHITE, _BLACK, key=lambda ink: _contrast(ink, header))
    while _contrast(accent, _DARKEST_PAPER) < _LEGIBLE:
        accent = tuple(int(part * 0.95) for part in accent)
    colours = {"header": header, "on-header": on_header, "accent": accent}
    rules = (f"  --{name}: #{bytes(colour).hex()};\n" for name, colour in colours.items())
    return f":root {{\n{''.join(rules)}}}\n"


def _parsed(text: str) -> _Colour:
    return tuple(bytes.fromhex(text[1:]))


def _contrast(one: _Colour, other: _Colour) -> float:
    dark, light = sorted(map(_luminance, (one, other)))
    return (light + 0.05) / (dark + 0.05)


def _luminance(colour: _Colour) -> float:
    shares = (part / 255 for part in colour)
    red, green, blue = (x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


_LOGO_SUFFIXES = (".svg", ".png", ".jpg", ".jpeg", ".webp")
_INDENT = re.compile(r"\n\s+")


class _Templates(PackageLoader):
    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Any]:
        """Without their indentation, which would be a third of each page."""
        source, name, is_current = super().get_source(environment, template)
        return _INDENT.sub("\n", source), name, is_current


class _Strict(Environment):
    """A dot is an attribute and brackets are an item. Jinja's trying of both takes its time."""

    getattr = staticmethod(getattr)  # type: ignore[assignment]
    getitem = staticmethod(getitem)  # type: ignore[assignment]


_TEMPLATES = _Strict(
    loader=_Templates(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
)


@cache
def _icon(name: str) -> Markup:
    drawing = '<svg class="icon" aria-hidden="true"><use href="{}?v={}#{}"/></svg>'
    return Markup(drawing).format("/portal/static/icons.svg", VERSION, name)


_TEMPLATES.globals.update(icon=_icon, version=VERSION)


class Layout:
    """Reads its settings and their files at the start, so that a mistake stops the server."""

    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        try:
            self.settings = portal_settings(table)
            self.logo = _logo(folder, self.settings.logo)
            written = {
                (name, language): in_language(getattr(self.settings, name), language)
                for name in NOTICES
                for language in self.settings.languages
            }
            self._links = {key: web_link(text) for key, text in written.items() if text}
            self.notices = {
                key: _notice(folder / written[key]) for key, it in self._links.items() if not it
            }
        except ConfigError as error:
            raise ConfigError(f"[web.portal]: {error}") from None
        self.stylesheet = _stylesheet(self.settings)

    def chosen_language(self, request: Request) -> Language | None:
        wish = request.query_params.get("lang", "").lower().partition("-")[0]
        return next((it for it in self.settings.languages if it == wish), None)

    def translator(self, request: Request) -> Translator:
        liked = request.headers.get("accept-language", "")
        return translator_for(
            self.chosen_language(request) or negotiate_language(liked, self.settings.languages)
        )

    def page(
        self,
        request: Request,
        template: str,
        status: int = 200,
        image_hosts: Sequence[str] = (),
        **content: object,
    ) -> HTMLResponse:
        translator, chosen = self.translator(request), self.chosen_language(request)
        ending = f"?lang={chosen}" if chosen else ""
        html = _TEMPLATES.get_template(template).render(
            translator=translator,
            say=translator.say,
            settings=self.settings,
            site_title=in_language(self.settings.title, translator.language)
            or translator.say["collection"],
            chosen_language=chosen,
            ending=ending,
            visitor=visitor_of(request),
            languages=self._languages(request),
            notices=[
                (translator.say[name], link or f"/{name}{ending}")
                for (name, language), link in self._links.items()
                if language == translator.language
            ],
            **content,
        )
        policy = _policy(*image_hosts, self.settings.tile_origin or "")
        headers = {"Content-Security-Policy": policy, "Vary": "Accept-Language, Cookie"}
        return HTMLResponse(html, status, headers)

    def _languages(self, request: Request) -> list[tuple[Translator, str]]:
        """This very page in each language."""
        others = urlencode([it for it in request.query_params.multi_items() if it[0] != "lang"])
        start = f"?{others}&" if others else "?"
        return [(translator_for(code), f"{start}lang={code}") for code in self.settings.languages]


@lru_cache(maxsize=8)
def _policy(*image_sources: str) -> str:
    """Leaflet stops a tile from loading by giving it an empty `data:` image."""
    images = " ".join(filter(None, ("'self'", "data:", *image_sources)))
    return f"img-src {images}; {CONTENT_SECURITY_POLICY}"


def _logo(folder: Path, name: str | None) -> Path | None:
    if name is None:
        return None
    path = folder / name
    if not (path.suffix.lower() in _LOGO_SUFFIXES and path.is_file()):
        raise ConfigError(f'"logo" must name an SVG, PNG, JPEG or WebP file, and {path} is none.')
    return path


def _notice(path: Path) -> Markup:
    """Markdown, in which HTML stays text. The page has its own main heading."""
    body = re.sub(r"\A\s*# .*", "", read_text(path))
    return Markup(MarkdownIt("js-default", {"breaks": True}).render(body))
