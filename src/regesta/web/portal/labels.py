"""The labels of fields and coded values, and the order of rows and facets on a page.

A project's fields can have any names, so `labels.toml` lists the usual names for each concept,
such as "creator" or "date". A field that is not listed gets a label made from its name.
"""

import re
import tomllib
from collections.abc import Container, Iterator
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
from regesta.web.portal.i18n import Translator
from regesta.web.portal.links import licence_link
from regesta.web.portal.settings import LocalisedText, PortalSettings, in_language

COLOURS, TOPICS = "colours.names", "topics.label"
ENTITY_NAMES, ENTITY_IDS = "entities.name", "entities.id"

_ENRICHED_FACETS = {
    COLOURS: "enriched_colour",
    TOPICS: "enriched_topic",
    ENTITY_NAMES: "enriched_name",
}
# Other parts of the page show these fields and roles, so they get no row.
_ENRICHED_WITHOUT_ROW = {"colours", "topics", "entities", "translations"}
_ROLES_WITHOUT_ROW: set[Role] = {"image", "point", "visible", "years"}

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_THESAURUS_LEVEL = re.compile(r"\.children(?=\.)")
_GENERIC_SUFFIX = re.compile(r"_(name|names|term|terms|value|label|text)$")  # as in tags.term
_LANGUAGE_SUFFIX = re.compile(r"(titles|descriptions)_(\w+)|(.+)_(de|en|nl|fr|it|es)")
_OTHER = "other"  # the concept whose place the unlisted fields take
_LABEL_CONTEXT = "label of a field"  # for gettext


class _Concept(Struct, frozen=True):
    label: str
    fields: str = ""
    facets: str = ""
    offers_facet: bool = True


class _LabelFile(Struct):
    technical: dict[Literal["always", "years", "point"], str]
    concepts: dict[str, _Concept]
    values: dict[str, dict[str, str]]


_FILE = msgspec.convert(
    tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")), _LabelFile
)
_RANKS = {key: rank for rank, key in enumerate(_FILE.concepts)}
_CONCEPT_OF_FIELD = {name: key for key, it in _FILE.concepts.items() for name in it.fields.split()}
_CONCEPT_OF_FACET = {
    name: key for key, it in reversed(_FILE.concepts.items()) for name in it.facets.split()
}


class FieldDisplay(Struct, frozen=True):
    """How the portal shows one field."""

    concept: str  # a concept in labels.toml, or else the field's own name
    row: str | None  # fields with the same row are shown together; None hides the field
    own_label: LocalisedText | None  # replaces the concept's label
    rank: int
    language: str | None  # of the field's values, if its name or the schema tells
    facets: tuple[str, ...]  # the facets to which its values can link
    offers_facet: bool
    is_enriched: bool = False  # filled by an enricher

    def label(self, translator: Translator) -> str:
        if self.own_label is not None:
            return in_language(self.own_label, translator.language)
        return translator.pgettext(_LABEL_CONTEXT, _FILE.concepts[self.concept].label)


class FieldLabels:
    """How the fields of one schema are shown, and which of them are offered as facets.

    `enriched` names the top-level fields that enrichers fill.
    """

    def __init__(
        self, schema: Schema, settings: PortalSettings, enriched: Container[str] = ()
    ) -> None:
        self.schema = schema
        self.display = lru_cache(maxsize=10_000)(self._display)
        self._enriched = enriched
        self._own_labels = settings.labels
        self._technical = [
            pattern
            for role, patterns in _FILE.technical.items()
            if role == "always" or schema.shows(role)
            for pattern in patterns.split()
        ]
        if settings.facets is None:
            names = (it.name for it in schema.fields if not it.is_pattern)
            public = filter(schema.is_public_facet, names)
            offered = (name for name in public if self.display(name).offers_facet)
            self.facets = sorted(offered, key=lambda name: self.display(name).rank)[:MAX_FACETS]
        else:
            self.facets = [*filter(schema.is_public_facet, settings.facets)][:MAX_FACETS]

    def _display(self, path: str) -> FieldDisplay:
        top_field = path.partition(".")[0]
        if top_field not in self._enriched:
            return self._ordinary_display(path)
        if top_field not in _ENRICHED_WITHOUT_ROW and not path.endswith((".made_by", ".quote")):
            return replace(self._ordinary_display(path), is_enriched=True)
        concept = _ENRICHED_FACETS.get(ENTITY_NAMES if path == ENTITY_IDS else path, _OTHER)
        return FieldDisplay(
            concept=concept,
            row=None,
            own_label=self._own_labels.get(path) or None,
            rank=_RANKS[concept],
            language=None,
            facets=(),
            offers_facet=path in _ENRICHED_FACETS,
            is_enriched=True,
        )

    def _ordinary_display(self, path: str) -> FieldDisplay:
        field = self.schema.listed(path)
        roles = set(field.roles if field else ())
        name, language = _name_and_language(path)
        if field and len(field.languages) == 1:
            language = language or field.languages[0]
        known = _CONCEPT_OF_FIELD.get(name) or _CONCEPT_OF_FACET.get(name)
        is_technical = not known and any(fnmatchcase(name, it) for it in self._technical)
        known = known or _CONCEPT_OF_FIELD.get(_GENERIC_SUFFIX.sub("", name))
        if "title" in roles and "title" not in self.schema.roles_of("title"):
            known, is_technical = "title", False  # no field is called "title", so this is it
        elif "title" in roles and known != "other_title":
            known = "title"
        elif known == "title" and self.schema.shows("title"):
            known = "other_title"
        is_technical |= self._describes_image(path)
        is_text = not (roles & _ROLES_WITHOUT_ROW) or known == "date"
        concept = _FILE.concepts[known or _OTHER]
        has_row = is_text and not is_technical and name not in _CONCEPT_OF_FACET
        has_own_row = path in self._own_labels and known != "title"
        return FieldDisplay(
            concept=known or name,
            row=path if has_own_row else (known or name) if has_row else None,
            own_label=self._own_labels.get(path) or (None if known else _label_from_name(path)),
            rank=_RANKS[known or _OTHER],
            language=language,
            facets=tuple(filter(self.schema.is_public_facet, (path, *concept.facets.split()))),
            offers_facet=concept.offers_facet and not is_technical,
        )

    def _describes_image(self, path: str) -> bool:
        """Whether the field is about an image, as its width or caption is, and not the object."""
        parents = (it.name.rpartition(".")[0] for it in self.schema.with_role("image"))
        return any(parent and path.startswith(f"{parent}.") for parent in parents)


@lru_cache(maxsize=20_000)
def value_label(concept: str, value: str, translator: Translator) -> str:
    """Return the label of a code, or of a value that a preset gives. Others stay as they are."""
    if concept == "language":
        code = _language_codes().get(value.lower())
        return (code and Locale(translator.language).languages.get(code)) or value
    if concept == "rights":
        return licence_link(value).label
    known = _FILE.values.get(concept, {})
    if value in known:
        return translator.pgettext(_value_context(concept), known[value])
    if concept == "type" and (kind := value.removeprefix("Electronic")) in known:
        label = value_label(concept, kind, translator)
        return translator.gettext("{kind} (online)").format(kind=label)
    return value


def label_messages() -> Iterator[tuple[str, str]]:
    """Yield the gettext context and the English text of each label in `labels.toml`."""
    yield from ((_LABEL_CONTEXT, it.label) for it in _FILE.concepts.values() if it.label)
    for concept, labels in _FILE.values.items():
        yield from ((_value_context(concept), label) for label in labels.values())


def _value_context(concept: str) -> str:
    return f"value of {concept}"


@cache
def _language_codes() -> dict[str, str]:
    """Return each language's code, by that code and by the language's English name."""
    names = {str(code): str(name) for code, name in Locale("en").languages.items()}
    return {name.lower(): code for code, name in names.items()} | {code: code for code in names}


def _name_and_language(path: str) -> tuple[str, str | None]:
    """Split a path such as `title_de` into the name that `labels.toml` lists and a language."""
    name = _snake_case(path).translate(str.maketrans({"ä": "a", "ö": "o", "ü": "u", "ß": "ss"}))
    if found := _LANGUAGE_SUFFIX.fullmatch(name):
        code = found[2] or found[4]
        return found[1] or found[3], None if code == "und" else code.partition("_")[0]
    return name, None


def _label_from_name(path: str) -> str:
    suffixes = r"_(facet|str|txt|txt_f|txt_p)(_mv)?$|_(de|en|nl|fr|it|es)$"
    name = re.sub(suffixes, "", _snake_case(path))
    return (_GENERIC_SUFFIX.sub("", name) if "." in path else name).replace("_", " ").capitalize()


def _snake_case(path: str) -> str:
    separated = _CASE_CHANGE.sub("_", _THESAURUS_LEVEL.sub("", path))
    return "_".join(re.findall(r"[^\W_]+", separated)).lower()
