"""What fields and their coded values are called, and where they stand on a page."""

import re
import tomllib
from collections.abc import Container
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import msgspec
from babel import Locale
from msgspec import Struct
from msgspec.structs import replace

from regesta.model.query import MAX_FACETS
from regesta.model.schema import Role, Schema
from regesta.web.portal import links
from regesta.web.portal.i18n import translator_for
from regesta.web.portal.settings import Language, LocalisedText, PortalSettings, in_language

COLOURS, TOPICS = "colours.names", "topics.label"
ENTITY_NAMES, ENTITY_IDS = "entities.name", "entities.id"

_MADE_FACETS = {COLOURS: "made_colour", TOPICS: "made_topic", ENTITY_NAMES: "made_name"}
_MADE_AND_UNWORDED = {"colours", "topics", "entities", "translations"}  # shown in ways of their own
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LEVELS = re.compile(r"\.children(?=\.)")  # of a thesaurus
_ENDING = re.compile(r"_(name|names|term|terms|value|label|text)$")  # as in tags.term
_LANGUAGE_ENDING = re.compile(r"(titles|descriptions)_(\w+)|(.+)_(de|en|nl|fr|it|es)")
_UNWORDED: set[Role] = {"image", "point", "visible", "years"}  # shown in ways of their own
_OTHER = "other"


class _Notion(Struct, frozen=True):
    label: LocalisedText
    fields: str = ""
    facets: str = ""
    is_offered: bool = True  # as a facet


class _File(Struct):
    silent: dict[Literal["always", "years", "point"], str]
    notions: dict[str, _Notion]
    values: dict[str, dict[str, LocalisedText]]


_FILE = msgspec.convert(
    tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")), _File
)
_RANKS = {key: rank for rank, key in enumerate(_FILE.notions)}
_ROWS = {name: key for key, it in _FILE.notions.items() for name in it.fields.split()}
_FACETS = {name: key for key, it in reversed(_FILE.notions.items()) for name in it.facets.split()}


class FieldDisplay(Struct, frozen=True):
    """What the portal makes of one field."""

    concept: str  # a key of the glossary, or the field's own name
    row: str | None  # fields that share it are shown together
    label: LocalisedText
    rank: int
    language: str | None
    facets: tuple[str, ...]  # those that may know its values
    is_offered: bool
    is_made: bool = False  # by an enricher


class FieldLabels:
    """For one schema, of whose top-level fields enrichers fill those in `made`."""

    def __init__(self, schema: Schema, settings: PortalSettings, made: Container[str] = ()) -> None:
        self.schema = schema
        self.made = made
        self._labels = settings.labels
        silent = (it for role, it in _FILE.silent.items() if role == "always" or schema.shows(role))
        self._silent = " ".join(silent).split()
        self.term = lru_cache(maxsize=10_000)(self._term)
        if settings.facets is None:
            named = (it.name for it in schema.fields if not it.is_pattern)
            offered = (
                it for it in named if self.schema.is_public_facet(it) and self.term(it).is_offered
            )
            self.facets = sorted(offered, key=lambda it: self.term(it).rank)[:MAX_FACETS]
        else:
            self.facets = [*filter(self.schema.is_public_facet, settings.facets)][:MAX_FACETS]

    def label(self, path: str, language: Language) -> str:
        return in_language(self.term(path).label, language)

    def _term(self, path: str) -> FieldDisplay:
        holder = path.partition(".")[0]
        if holder not in self.made:
            return self._mapped_term(path)
        if holder not in _MADE_AND_UNWORDED and not path.endswith((".made_by", ".quote")):
            return replace(self._mapped_term(path), is_made=True)
        key = _MADE_FACETS.get(ENTITY_NAMES if path == ENTITY_IDS else path, _OTHER)
        label = self._labels.get(path) or _FILE.notions[key].label
        return FieldDisplay(
            key, None, label, _RANKS[key], None, (), path in _MADE_FACETS, is_made=True
        )

    def _mapped_term(self, path: str) -> FieldDisplay:
        field = self.schema.listed(path)
        roles = set(field.roles if field else ())
        name, language = _name_and_language(path)
        if field and len(field.languages) == 1:
            language = language or field.languages[0]
        known = _ROWS.get(name) or _FACETS.get(name)
        is_silent = not known and any(fnmatchcase(name, it) for it in self._silent)
        known = known or _ROWS.get(_ENDING.sub("", name))
        if "title" in roles and "title" not in self.schema.roles_of("title"):
            known, is_silent = "title", False  # whatever its name, it is the only kind there is
        elif "title" in roles and known != "other_title":
            known = "title"
        elif known == "title" and self.schema.shows("title"):
            known = "other_title"
        is_silent |= self._is_about_image(path)
        is_worded = not (roles & _UNWORDED) or known == "date"
        concept = _FILE.notions[known or _OTHER]
        has_row = is_worded and not is_silent and name not in _FACETS
        is_relabelled = path in self._labels and known != "title"
        return FieldDisplay(
            concept=known or name,
            row=path if is_relabelled else (known or name) if has_row else None,
            label=self._labels.get(path) or (concept.label if known else _spelt_out(path)),
            rank=_RANKS[known or _OTHER],
            language=language,
            facets=tuple(filter(self.schema.is_public_facet, (path, *concept.facets.split()))),
            is_offered=concept.is_offered and not is_silent,
        )

    def _is_about_image(self, path: str) -> bool:
        """Such as its width or its caption, which are no facts about the object."""
        parents = (it.name.rpartition(".")[0] for it in self.schema.with_role("image"))
        return any(parent and path.startswith(f"{parent}.") for parent in parents)


@lru_cache(maxsize=20_000)
def value_label(concept: str, value: str, language: Language) -> str:
    """A code, or a preset's word, as a visitor would say it. Other values stay as they are."""
    if concept == "language":
        code = _language_codes().get(value.lower())
        return (code and Locale(language).languages.get(code)) or value
    if concept == "rights":
        return links.licence_link(value).label
    known = _FILE.values.get(concept, {})
    if value in known:
        return in_language(known[value], language)
    if concept == "type" and (kind := known.get(value.removeprefix("Electronic"))):
        return translator_for(language).say["online"].format(kind=in_language(kind, language))
    return value


@cache
def _language_codes() -> dict[str, str]:
    """By the code itself, and by the English name."""
    names = {str(code): str(name) for code, name in Locale("en").languages.items()}
    return {name.lower(): code for code, name in names.items()} | {code: code for code in names}


def _name_and_language(path: str) -> tuple[str, str | None]:
    name = _joined(path).translate(str.maketrans({"ä": "a", "ö": "o", "ü": "u", "ß": "ss"}))
    if found := _LANGUAGE_ENDING.fullmatch(name):
        code = found[2] or found[4]
        return found[1] or found[3], None if code == "und" else code.partition("_")[0]
    return name, None


def _spelt_out(path: str) -> str:
    name = re.sub(r"_(facet|str|txt|txt_f|txt_p)(_mv)?$|_(de|en|nl|fr|it|es)$", "", _joined(path))
    return (_ENDING.sub("", name) if "." in path else name).replace("_", " ").capitalize()


def _joined(path: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _CASE_CHANGE.sub("_", _LEVELS.sub("", path)))).lower()
