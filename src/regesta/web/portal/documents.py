"""Documents formatted for a page: a summary for a result, and labelled rows for an object's page.

Where a document has a value in several languages, the visitor's language is shown.
"""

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
from regesta.web.portal.i18n import Translator
from regesta.web.portal.labels import FieldDisplay, FieldLabels, value_label
from regesta.web.portal.links import licence_link, web_link
from regesta.web.portal.parameters import SearchParameters, facet_parameter
from regesta.web.portal.settings import PortalSettings

_CARD_CONCEPTS = {
    "title",
    "creator",
    "people",
    "date",
    "type",
    "part_of",
    "publisher",
    "institution",
}
_NAMES_ON_A_CARD = 3
_NAME_CONCEPTS = {"creator", "people", "subject"}  # link to a search, even without a facet
_MAX_NAME_LENGTH = 200
_NUMBER_CONCEPTS = {"inventory", "shelfmark"}
_REPEATS = {"people": "creator", "other_title": "title"}  # a row leaves out what the other shows
_CACHE_SECONDS = 60


class DisplayValue(Struct, gc=False):
    """One value of a field, as text."""

    text: str
    path: str
    display: FieldDisplay
    parent: Fields  # the document, or the nested object that holds the value
    language: str | None = None
    note: str = ""
    link: str | None = None

    @property
    def made_by(self) -> str | None:
        """The model or service that made the value, if an enricher added it."""
        return text(self.parent, "made_by") if self.display.is_enriched else None


class DisplayRow(Struct):
    """A labelled row on an object's page."""

    concept: str
    label: str
    values: list[DisplayValue]
    translations: list[Translated]


class DocumentSummary(Struct, gc=False):
    """What a result or a heading says about a document."""

    title: str
    language: str | None  # the title's
    creator: str
    date: str
    kind: str
    origin: str  # the journal, the series or the publisher
    institution: str
    original: DisplayValue | None  # the record's own title
    translation: Translated | None  # of the original; if there is one, `title` is its text


class DocumentDetails(Struct):
    """What an object's page says about its document."""

    summary: DocumentSummary
    description: DisplayRow | None
    rows: list[DisplayRow]
    source: str | None  # a link to the record at its source
    point: Point | None
    derived_from: Entity | None  # if the point is not the record's own


class DocumentFormatter:
    """Formats the documents of one schema."""

    def __init__(self, field_labels: FieldLabels) -> None:
        self.field_labels = field_labels
        self._display = field_labels.display
        schema = field_labels.schema
        self._flattener = Flattener(schema)
        listed = [it for it in schema.fields if it.public and not it.is_pattern]
        self._year_paths = [it.name for it in listed if "years" in it.roles]
        on_cards = (it.name for it in listed if self._display(it.name).concept in _CARD_CONCEPTS)
        self._card_fields = {path.partition(".")[0] for path in on_cards}

    def summary(self, fields: Fields, translator: Translator) -> DocumentSummary:
        found: dict[str, list[DisplayValue]] = defaultdict(list)
        for value in self._values(fields, "", self._card_fields):
            found[value.display.concept].append(value)
        language = translator.language
        titles = _in_language(found.pop("title", []), language)
        texts = {concept: _texts(concept, values, translator) for concept, values in found.items()}
        names = texts.get("creator") or texts.get("people", [])
        original = next(iter(titles), None)
        translation = next(iter(_translations(fields, titles[:1], language)), None)
        shown = translation or original
        title = original.text if original else self._untitled(fields, translator)
        return DocumentSummary(
            title=shown.text if shown else title,
            language=shown.language if shown else None,
            creator="; ".join(names[:_NAMES_ON_A_CARD]) + " …" * (len(names) > _NAMES_ON_A_CARD),
            date=texts["date"][0] if "date" in texts else self._year_range(fields, translator),
            kind=", ".join([it for it in texts.get("type", ()) if it != title][:2]),
            origin=(texts.get("part_of") or texts.get("publisher", [""]))[0],
            institution=texts.get("institution", [""])[0],
            original=original,
            translation=translation,
        )

    def details(
        self, fields: Fields, translator: Translator, search: SearchParameters
    ) -> DocumentDetails:
        """Format a whole document. Its links to facets add a filter to `search`."""
        summary, flat = self.summary(fields, translator), self._flattener.flatten(fields)
        rows = self._rows(fields, translator, summary)
        facets = {path: set(map(str, values)) for path, values in flat["facet"].items()}
        for value in (value for row in rows.values() for value in row.values):
            value.link = _link(value, facets, search)
            value.text = value_label(value.display.concept, value.text, translator)
        description = rows.pop("description", None)
        links = rows["link"].values if "link" in rows else []
        source = links[0].link if len(links) == 1 else None
        own = [it for path, it in flat["point"].items() if not self._display(path).is_enriched]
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
        if summary.date and not any(it.display.concept == "date" for it in values):
            values.append(DisplayValue(summary.date, "", self._display("date"), fields))
        nested = (it for it in values if it.parent is not fields)
        notes = {it.text: note for it in nested if (note := _note(it, translator))}
        grouped: dict[str, list[DisplayValue]] = defaultdict(list)
        for value in sorted(values, key=lambda it: it.display.rank):
            value.note = notes.get(value.text, "")
            if value.display.row:
                grouped[value.display.row].append(value)
        title = summary.original.text if summary.original else summary.title
        rows, shown = {}, defaultdict(set, title={title})
        for key, group in grouped.items():
            known = shown[_REPEATS.get(key, key)]
            chosen = group if key == "title" else _in_language(group, translator.language)
            if distinct := [*_unseen(chosen, known)]:
                display = group[0].display
                label = display.label(translator)
                foreign = [] if key == "title" else chosen
                translations = _translations(fields, foreign, translator.language)
                rows[key] = DisplayRow(display.concept, label, distinct, translations)
        return rows

    def _values(
        self, parent: Fields, prefix: str, only: Container[str] | None
    ) -> Iterator[DisplayValue]:
        """Yield the values that have a row, at any depth. `only` limits the top-level fields."""
        for name, content in parent.items():
            if only is not None and name not in only:
                continue
            path = prefix + name
            display = self._display(path)
            for leaf in _leaves(content) if type(content) is list else (content,):
                if type(leaf) is dict:
                    yield from self._values(leaf, f"{path}.", None)
                elif display.row and leaf is not None and (written := _as_text(leaf)):
                    language = display.language or _language(parent, name)
                    yield DisplayValue(written, path, display, parent, language)

    def _untitled(self, fields: Fields, translator: Translator) -> str:
        """Return "Untitled", with the object's number so that such results can be told apart."""
        numbers = (
            it.text
            for it in self._values(fields, "", None)
            if it.display.concept in _NUMBER_CONCEPTS
        )
        number, untitled = next(numbers, None), translator.gettext("Untitled")
        return f"{untitled} ({number})" if number else untitled

    def _year_range(self, fields: Fields, translator: Translator) -> str:
        years = [year for path in self._year_paths for year in _years_at(fields, path)]
        return translator.year_range(min(years), max(years)) if years else ""


def _leaves(content: list[Any]) -> Iterator[Any]:
    for item in content:
        if type(item) is list:
            yield from _leaves(item)
        else:
            yield item


def _as_text(leaf: object) -> str:
    return ("✓" if leaf else "✗") if type(leaf) is bool else str(leaf).strip()


def _years_at(content: Any, path: str) -> list[int]:
    if type(content) is list:
        return [year for item in content for year in _years_at(item, path)]
    if type(content) is dict:
        name, _, rest = path.partition(".")
        return _years_at(content.get(name) if path else [*content.values()], rest)
    return [] if path or content is None else [*years_in(content)]


def _language(parent: Fields, name: str) -> str | None:
    """Return a value's language, as given in `title_language` or beside a `text` or `value`."""
    key = "language" if name in ("text", "value") else f"{name}_language"
    code = text(parent, key) if key in parent else None
    return code if code and len(code) == 2 and code.isalpha() else None


def _in_language(values: list[DisplayValue], language: str) -> list[DisplayValue]:
    """Choose a value's version: in the visitor's language, else the original, else the first."""
    if len(values) < 2 or not any(it.language for it in values):
        return values
    original = next((it for it in values if not it.display.language), values[0])
    wanted = language if any(it.language == language for it in values) else original.language
    chosen = [it for it in values if it.language == wanted]
    versions = [it for it in chosen if it.display.language]
    is_repeat = versions and original.display.concept == "description"  # the original repeats them
    return versions if is_repeat else sorted(chosen, key=lambda it: it is not original)


def _translations(fields: Fields, values: list[DisplayValue], language: str) -> list[Translated]:
    """Return the machine translations of those values that are not in the visitor's language."""
    if TRANSLATIONS not in fields:
        return []
    paths = dict.fromkeys(it.path for it in values if it.language != language)
    return [it for path in paths if (it := translated(fields, path, language))]


def _texts(concept: str, values: list[DisplayValue], translator: Translator) -> list[str]:
    """Return the distinct labels of a concept's values."""
    if len(values) == 1:
        return [value_label(concept, values[0].text, translator)]
    shown = _in_language(values, translator.language)
    return [*dict.fromkeys(value_label(concept, it.text, translator) for it in shown)]


def _unseen(values: list[DisplayValue], known: set[str]) -> Iterator[DisplayValue]:
    """Yield the values whose text is not in `known`, and add them to it."""
    for value in values:
        if value.text not in known:
            known.add(value.text)
            yield value


def _note(value: DisplayValue, translator: Translator) -> str:
    """Return the role that a person or a place had for the object, such as "potter"."""
    is_name = value.text == text(value.parent, "name")
    notes = (text(value.parent, name) for name in ("qualifier", "role")) if is_name else ()
    return ", ".join(value_label("role", it, translator) for it in notes if it)


def _link(value: DisplayValue, facets: dict[str, set[str]], search: SearchParameters) -> str | None:
    """Return a value's link: to its licence, to the address that it is, or to a search for it."""
    outside = licence_link(value.text).link if value.display.concept == "rights" else None
    facet = next((it for it in value.display.facets if value.text in facets.get(it, ())), None)
    inside = facet and search.url_prefix() + facet_parameter(facet, value.text)
    if (
        not inside
        and value.display.concept in _NAME_CONCEPTS
        and len(value.text) <= _MAX_NAME_LENGTH
    ):
        inside = search.with_changes(text='"{}"'.format(value.text.replace('"', " "))).url()
    return outside or web_link(value.text) or inside


class CollectionInfo:
    """A cache of what all pages need to know about the collection."""

    def __init__(self, catalogue: Catalogue, settings: PortalSettings) -> None:
        self._catalogue = catalogue
        self._settings = settings
        for name in settings.facets or ():
            if not catalogue.schema.is_public_facet(name):
                hint = suggest(name, catalogue.facets)
                raise ConfigError(f'[web.portal]: "{name}" is no public facet.{hint}')
        self._formatter: DocumentFormatter | None = None
        self._share = 0.0, float("-inf")  # with the time at which it was counted

    def formatter(self) -> DocumentFormatter:
        """Return the formatter for the present schema, which a run can change."""
        schema, formatter = self._catalogue.schema, self._formatter
        if formatter is None or formatter.field_labels.schema is not schema:
            field_labels = FieldLabels(schema, self._settings, self._catalogue.enriched_fields)
            formatter = self._formatter = DocumentFormatter(field_labels)
        return formatter

    def share_with_point(self) -> float:
        """Return the share of documents with a point. A schema's point field may be unused."""
        if time.monotonic() - self._share[1] > _CACHE_SECONDS:
            hits, all = (self._catalogue.search(Query(limit=0, box=it)) for it in (Box(), None))
            self._share = hits.total / max(all.total, 1), time.monotonic()
        return self._share[0]
