"""A document as a visitor reads it: in their language, and in rows with labels."""

import time
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import Any

from msgspec import Struct

from regesta.enrich.entities.values import Entity, derived_place
from regesta.enrich.translation import FIELD as TRANSLATIONS
from regesta.enrich.translation import Translated, translated
from regesta.errors import ConfigError, suggest
from regesta.model.document import Fields
from regesta.model.flat_document import Flattener, years_in
from regesta.model.geography import Box, Point, points_in
from regesta.model.museum import text
from regesta.model.query import Query
from regesta.search.service import Catalogue
from regesta.web.portal import links
from regesta.web.portal.i18n import Translator
from regesta.web.portal.labels import FieldDisplay, FieldLabels, value_label
from regesta.web.portal.links import web_link
from regesta.web.portal.parameters import SearchParameters, facet_parameter
from regesta.web.portal.settings import PortalSettings, in_language

_ON_CARDS = {"title", "creator", "people", "date", "type", "part_of", "publisher", "institution"}
_NAMES_ON_A_CARD = 3
_NAMES = {"creator", "people", "subject"}  # that lead to a search even if they are no facet
_LONGEST_NAME = 200
_MARKS = {"inventory", "shelfmark"}
_SAID_AGAIN = {"people": "creator", "other_title": "title"}


class DisplayValue(Struct, gc=False):
    text: str
    path: str
    term: FieldDisplay
    holder: Fields  # the object that it stands in
    language: str | None = None
    note: str = ""
    link: str | None = None

    @property
    def made_by(self) -> str | None:
        return text(self.holder, "made_by") if self.term.is_made else None


class DisplayRow(Struct):
    concept: str
    label: str
    values: list[DisplayValue]
    translations: list[Translated]


class DocumentSummary(Struct, gc=False):
    title: str
    language: str | None  # the title's
    creator: str
    date: str
    kind: str
    origin: str  # the journal, the series or the publisher
    institution: str
    original: DisplayValue | None  # the record's own title
    translation: Translated | None  # of that, which `title` then is


class DocumentDetails(Struct):
    summary: DocumentSummary
    description: DisplayRow | None
    rows: list[DisplayRow]
    source: str | None
    point: Point | None
    derived_from: Entity | None  # if the point is not the record's own


class DocumentFormatter:
    def __init__(self, field_labels: FieldLabels) -> None:
        self.field_labels = field_labels
        self._term = field_labels.term
        schema = field_labels.schema
        self._projection = Flattener(schema)
        listed = [it for it in schema.fields if it.public and not it.is_pattern]
        self._year_paths = [it.name for it in listed if "years" in it.roles]
        on_cards = (it.name for it in listed if self._term(it.name).concept in _ON_CARDS)
        self._card_names = {path.partition(".")[0] for path in on_cards}

    def summary(self, fields: Fields, translator: Translator) -> DocumentSummary:
        found: dict[str, list[DisplayValue]] = defaultdict(list)
        for value in self._values(fields, "", self._card_names):
            found[value.term.concept].append(value)
        language = translator.language
        titles = _in_language(found.pop("title", []), language)
        said = {concept: _said(concept, values, language) for concept, values in found.items()}
        names = said.get("creator") or said.get("people", [])
        original = next(iter(titles), None)
        translation = next(iter(_translations(fields, titles[:1], language)), None)
        shown = translation or original
        title = original.text if original else self._untitled(fields, translator)
        return DocumentSummary(
            title=shown.text if shown else title,
            language=shown.language if shown else None,
            creator="; ".join(names[:_NAMES_ON_A_CARD]) + " …" * (len(names) > _NAMES_ON_A_CARD),
            date=said["date"][0] if "date" in said else self._span(fields, translator),
            kind=", ".join([it for it in said.get("type", ()) if it != title][:2]),
            origin=(said.get("part_of") or said.get("publisher", [""]))[0],
            institution=said.get("institution", [""])[0],
            original=original,
            translation=translation,
        )

    def details(
        self, fields: Fields, translator: Translator, search: SearchParameters
    ) -> DocumentDetails:
        """`search` is what the links to facets start from."""
        summary, flat = self.summary(fields, translator), self._projection.flatten(fields)
        rows = self._rows(fields, translator, summary)
        facets = {path: set(map(str, values)) for path, values in flat["facet"].items()}
        for value in (value for row in rows.values() for value in row.values):
            value.link = _link(value, facets, search)
            value.text = value_label(value.term.concept, value.text, translator.language)
        description = rows.pop("description", None)
        links = rows["link"].values if "link" in rows else []
        source = links[0].link if len(links) == 1 else None
        own = [it for path, it in flat["point"].items() if not self._term(path).is_made]
        point = next(points_in(own), None)
        place = None if point else derived_place(fields)
        return DocumentDetails(
            summary,
            description,
            [row for key, row in rows.items() if not (source and key == "link")],
            source,
            place.coordinates if place else point,
            place,
        )

    def _rows(
        self, fields: Fields, translator: Translator, summary: DocumentSummary
    ) -> dict[str, DisplayRow]:
        values = [*self._values(fields, "", None)]
        if summary.date and not any(it.term.concept == "date" for it in values):
            values.append(DisplayValue(summary.date, "", self._term("date"), fields))
        nested = (it for it in values if it.holder is not fields)
        notes = {it.text: note for it in nested if (note := _note(it, translator))}
        grouped: dict[str, list[DisplayValue]] = defaultdict(list)
        for value in sorted(values, key=lambda it: it.term.rank):
            value.note = notes.get(value.text, "")
            if value.term.row:
                grouped[value.term.row].append(value)
        title = summary.original.text if summary.original else summary.title
        rows, said = {}, defaultdict(set, title={title})
        for key, group in grouped.items():
            known = said[_SAID_AGAIN.get(key, key)]
            chosen = group if key == "title" else _in_language(group, translator.language)
            if distinct := [*_new(chosen, known)]:
                term = group[0].term
                label = in_language(term.label, translator.language)
                foreign = [] if key == "title" else chosen
                translations = _translations(fields, foreign, translator.language)
                rows[key] = DisplayRow(term.concept, label, distinct, translations)
        return rows

    def _values(
        self, holder: Fields, prefix: str, only: Container[str] | None
    ) -> Iterator[DisplayValue]:
        for name, content in holder.items():
            if only is not None and name not in only:
                continue
            path = prefix + name
            term = self._term(path)
            for leaf in _leaves(content) if type(content) is list else (content,):
                if type(leaf) is dict:
                    yield from self._values(leaf, f"{path}.", None)
                elif term.row and leaf is not None and (written := _written(leaf)):
                    language = term.language or _language(holder, name)
                    yield DisplayValue(written, path, term, holder, language)

    def _untitled(self, fields: Fields, translator: Translator) -> str:
        """With its number, or a page of such objects would be a page of equal links."""
        marks = (it.text for it in self._values(fields, "", None) if it.term.concept in _MARKS)
        mark, untitled = next(marks, None), translator.say["untitled"]
        return f"{untitled} ({mark})" if mark else untitled

    def _span(self, fields: Fields, translator: Translator) -> str:
        years = [year for path in self._year_paths for year in _years_at(fields, path)]
        return translator.span(min(years), max(years)) if years else ""


def _leaves(content: list[Any]) -> Iterator[Any]:
    for item in content:
        if type(item) is list:
            yield from _leaves(item)
        else:
            yield item


def _written(leaf: object) -> str:
    return ("✓" if leaf else "✗") if type(leaf) is bool else str(leaf).strip()


def _years_at(content: Any, path: str) -> list[int]:
    if type(content) is list:
        return [year for item in content for year in _years_at(item, path)]
    if type(content) is dict:
        name, _, rest = path.partition(".")
        return _years_at(content.get(name) if path else [*content.values()], rest)
    return [] if path or content is None else [*years_in(content)]


def _language(holder: Fields, name: str) -> str | None:
    """As in `title_language`, or in {"text": …, "language": …}."""
    key = "language" if name in ("text", "value") else f"{name}_language"
    code = text(holder, key) if key in holder else None
    return code if code and len(code) == 2 and code.isalpha() else None


def _in_language(values: list[DisplayValue], language: str) -> list[DisplayValue]:
    """Where a record has versions, the visitor's; or else the original, or the first."""
    if len(values) < 2 or not any(it.language for it in values):
        return values
    original = next((it for it in values if not it.term.language), values[0])
    wanted = language if any(it.language == language for it in values) else original.language
    chosen = [it for it in values if it.language == wanted]
    versions = [it for it in chosen if it.term.language]
    is_repeat = versions and original.term.concept == "description"  # paragraphs, once joined
    return versions if is_repeat else sorted(chosen, key=lambda it: it is not original)


def _translations(fields: Fields, values: list[DisplayValue], language: str) -> list[Translated]:
    """A machine's, of the fields whose values are not in the visitor's language."""
    if TRANSLATIONS not in fields:
        return []
    paths = dict.fromkeys(it.path for it in values if it.language != language)
    return [it for path in paths if (it := translated(fields, path, language))]


def _said(concept: str, values: list[DisplayValue], language: str) -> list[str]:
    if len(values) == 1:
        return [value_label(concept, values[0].text, language)]
    texts = [value_label(concept, it.text, language) for it in _in_language(values, language)]
    return [*dict.fromkeys(texts)]


def _new(values: list[DisplayValue], known: set[str]) -> Iterator[DisplayValue]:
    for value in values:
        if value.text not in known:
            known.add(value.text)
            yield value


def _note(value: DisplayValue, translator: Translator) -> str:
    """What a person or a place had to do with the object."""
    is_name = value.text == text(value.holder, "name")
    notes = (text(value.holder, name) for name in ("qualifier", "role")) if is_name else ()
    return ", ".join(value_label("role", it, translator.language) for it in notes if it)


def _link(value: DisplayValue, facets: dict[str, set[str]], search: SearchParameters) -> str | None:
    outside = links.licence_link(value.text).link if value.term.concept == "rights" else None
    facet = next((it for it in value.term.facets if value.text in facets.get(it, ())), None)
    inside = facet and search.open_url() + facet_parameter(facet, value.text)
    if not inside and value.term.concept in _NAMES and len(value.text) <= _LONGEST_NAME:
        inside = search.but(text='"{}"'.format(value.text.replace('"', " "))).url()
    return outside or web_link(value.text) or inside


_SECONDS_KEPT = 60


class CollectionInfo:
    def __init__(self, catalogue: Catalogue, settings: PortalSettings) -> None:
        self._catalogue = catalogue
        self._settings = settings
        for name in settings.facets or ():
            if not catalogue.schema.is_public_facet(name):
                hint = suggest(name, catalogue.facets)
                raise ConfigError(f'[web.portal]: "{name}" is no public facet.{hint}')
        self._reader: DocumentFormatter | None = None
        self._located = 0.0, float("-inf")  # and when they were counted

    def formatter(self) -> DocumentFormatter:
        schema, formatter = self._catalogue.schema, self._reader
        if formatter is None or formatter.field_labels.schema is not schema:
            field_labels = FieldLabels(schema, self._settings, self._catalogue.enriched_fields)
            formatter = self._reader = DocumentFormatter(field_labels)
        return formatter

    def located(self) -> float:
        """The share of documents with a point. A schema may have that field for none to use it."""
        if time.monotonic() - self._located[1] > _SECONDS_KEPT:
            hits, all = (self._catalogue.search(Query(limit=0, box=it)) for it in (Box(), None))
            self._located = hits.total / max(all.total, 1), time.monotonic()
        return self._located[0]
