"""The layout that all pages share: the institution's name, logo, colours and notices.

`Layout.page` renders a template in it, in the visitor's language.
"""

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
from regesta.web.portal.i18n import Translator, load_translators, negotiate_language
from regesta.web.portal.links import web_link
from regesta.web.portal.settings import NOTICES, PortalSettings, in_language, portal_settings
from regesta.web.security import CONTENT_SECURITY_POLICY

_Rgb = tuple[int, ...]

_LOGO_SUFFIXES = (".svg", ".png", ".jpg", ".jpeg", ".webp")
_INDENT = re.compile(r"\n\s+")
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_DARKEST_BACKGROUND = (0xF0, 0xEC, 0xE4)  # --image-background in portal.css
_MIN_CONTRAST = 4.5  # what WCAG asks of text


class Layout:
    """The portal's settings, languages and notices, and the renderer of its pages.

    All their files are read here, so that a mistake in one stops the server at its start.
    """

    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        try:
            self._translators = load_translators(folder)
            self.settings = portal_settings(table, self._translators)
            self._languages = self.settings.languages or tuple(self._translators)
            self.logo = _logo(folder, self.settings.logo)
            places = {
                (name, language): in_language(getattr(self.settings, name), language)
                for name in NOTICES
                for language in self._languages
            }
            self._notice_links = {key: web_link(place) for key, place in places.items() if place}
            self.notices = {
                key: _read_notice(folder / places[key])
                for key, link in self._notice_links.items()
                if not link
            }
        except ConfigError as error:
            raise ConfigError(f"[web.portal]: {error}") from None
        self.stylesheet = _stylesheet(self.settings)

    def chosen_language(self, request: Request) -> str | None:
        """Return the language that the `lang` parameter asks for, if it is on offer."""
        code = request.query_params.get("lang", "").lower().partition("-")[0]
        return code if code in self._languages else None

    def translator(self, request: Request) -> Translator:
        accepted = request.headers.get("accept-language", "")
        language = self.chosen_language(request) or negotiate_language(accepted, self._languages)
        return self._translators[language]

    def page(
        self,
        request: Request,
        template: str,
        status: int = 200,
        image_hosts: Sequence[str] = (),
        **content: object,
    ) -> HTMLResponse:
        """Render a template with `content`. The page may load images from `image_hosts`."""
        translator, chosen = self.translator(request), self.chosen_language(request)
        lang_query = f"?lang={chosen}" if chosen else ""
        title = in_language(self.settings.title, translator.language)
        variables = {
            "settings": self.settings,
            "site_title": title or translator.gettext("Collection"),
            "chosen_language": chosen,
            "lang_query": lang_query,  # links end in it, to keep the chosen language
            "visitor": visitor_of(request),
            "languages": self._language_links(request),
            "notices": [
                (notice_heading(name, translator), link or f"/{name}{lang_query}")
                for (name, language), link in self._notice_links.items()
                if language == translator.language
            ],
        }
        html = _environment(translator).get_template(template).render(**variables, **content)
        policy = _policy(*image_hosts, self.settings.tile_origin or "")
        headers = {"Content-Security-Policy": policy, "Vary": "Accept-Language, Cookie"}
        return HTMLResponse(html, status, headers)

    def _language_links(self, request: Request) -> list[tuple[Translator, str]]:
        """Return a link to the same page in each language."""
        others = urlencode([it for it in request.query_params.multi_items() if it[0] != "lang"])
        start = f"?{others}&" if others else "?"
        return [(self._translators[code], f"{start}lang={code}") for code in self._languages]


def notice_heading(name: str, translator: Translator) -> str:
    return {
        "imprint": translator.gettext("Imprint"),
        "privacy": translator.gettext("Privacy"),
        "accessibility": translator.gettext("Accessibility"),
    }[name]


class _UnindentingLoader(PackageLoader):
    """Loads templates without their indentation, which would be a third of each page."""

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Any]:
        source, name, is_current = super().get_source(environment, template)
        return _INDENT.sub("\n", source), name, is_current


class _StrictEnvironment(Environment):
    """Takes a dot for an attribute and brackets for an item. Jinja would try both, more slowly."""

    getattr = staticmethod(getattr)  # type: ignore[assignment]
    getitem = staticmethod(getitem)  # type: ignore[assignment]


@lru_cache(maxsize=64)
def _environment(translator: Translator) -> Environment:
    """Return the templates for one language. Its messages are globals, so macros see them too."""
    environment = _StrictEnvironment(
        loader=_UnindentingLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        translator=translator,
        _=translator.gettext,
        pgettext=translator.pgettext,
        ngettext=translator.ngettext,
        icon=_icon,
        version=VERSION,
    )
    return environment


@cache
def _icon(name: str) -> Markup:
    svg = '<svg class="icon" aria-hidden="true"><use href="{}?v={}#{}"/></svg>'
    return Markup(svg).format("/portal/static/icons.svg", VERSION, name)


@lru_cache(maxsize=8)
def _policy(*image_sources: str) -> str:
    """Return the content security policy of a page that shows images from these sources."""
    # Leaflet stops a tile from loading by giving it an empty data: image.
    images = " ".join(filter(None, ("'self'", "data:", *image_sources)))
    return f"img-src {images}; {CONTENT_SECURITY_POLICY}"


def _logo(folder: Path, name: str | None) -> Path | None:
    if name is None:
        return None
    path = folder / name
    if not (path.suffix.lower() in _LOGO_SUFFIXES and path.is_file()):
        raise ConfigError(f'"logo" must name an SVG, PNG, JPEG or WebP file, and {path} is none.')
    return path


def _read_notice(path: Path) -> Markup:
    """Render a Markdown file. HTML in it stays text, and the page's heading replaces its own."""
    body = re.sub(r"\A\s*# .*", "", read_text(path))
    return Markup(MarkdownIt("js-default", {"breaks": True}).render(body))


def _stylesheet(settings: PortalSettings) -> str:
    """Return the CSS for the institution's two colours, adjusted so that text stays legible."""
    header, accent = _rgb(settings.header_colour), _rgb(settings.accent_colour)
    on_header = max(_WHITE, _BLACK, key=lambda text: _contrast(text, header))
    while _contrast(accent, _DARKEST_BACKGROUND) < _MIN_CONTRAST:
        accent = tuple(int(part * 0.95) for part in accent)
    colours = {"header": header, "on-header": on_header, "accent": accent}
    rules = (f"  --{name}: #{bytes(colour).hex()};\n" for name, colour in colours.items())
    return f":root {{\n{''.join(rules)}}}\n"


def _rgb(text: str) -> _Rgb:
    return tuple(bytes.fromhex(text[1:]))


def _contrast(one: _Rgb, other: _Rgb) -> float:
    dark, light = sorted(map(_luminance, (one, other)))
    return (light + 0.05) / (dark + 0.05)


def _luminance(colour: _Rgb) -> float:
    shares = (part / 255 for part in colour)
    red, green, blue = (x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
