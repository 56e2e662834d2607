"""Finds names in titles and descriptions, and links them and the record's own to Wikidata."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from regesta.enrich.entities.authority import Authority, keep_cards
from regesta.enrich.entities.inputs import Clues, clues_in
from regesta.enrich.entities.label_table import LabelTable
from regesta.enrich.entities.linking import link
from regesta.enrich.entities.mentions import gathered, sightings
from regesta.enrich.entities.recognition import Model, recognise
from regesta.enrich.entities.settings import EntitySettings
from regesta.enrich.entities.values import FIELD
from regesta.enrich.languages import likeliest_language
from regesta.enrich.protocol import Input, Made, Subject, Workplace
from regesta.model.flat_document import Flattener
from regesta.model.geography import points_in
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings

if TYPE_CHECKING:
    from regesta.enrich.entities.wikidata import Api

_RULES = 2  # raise it when the same models and authorities would give other results


class EntityEnricher:
    batch_size = 100

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        self._settings = settings = read_settings(table, EntitySettings)
        self._models = {
            language: Model(language, name, folder)
            for language, name in settings.chosen_models.items()
        }
        files = [settings.tables] if isinstance(settings.tables, str) else settings.tables
        self._tables = [LabelTable(folder / Path(it).expanduser()) for it in files]
        self._flatten = Flattener(schema).flatten
        self._api: Api | None = None
        self.pause = 60 / settings.per_minute if settings.contact else 0.0

    def fields(self) -> Sequence[Field]:
        return [
            Field(FIELD, "object", multiple=True, public=True),
            Field(f"{FIELD}.name", "string", roles=("facet", "text"), multiple=True, public=True),
            Field(f"{FIELD}.labels", roles=("text",), multiple=True, public=True),
            Field(f"{FIELD}.point", "point", roles=("point",), multiple=True, public=True),
            # As a pattern it can be filtered on, but is not offered among the facets.
            Field(f"{FIELD}.id*", "string", roles=("facet",), multiple=True, public=True),
        ]

    def model(self, workplace: Workplace) -> str:
        settings = self._settings
        models = {language: (it.name, it.edition()) for language, it in self._models.items()}
        tables = [(it.name, it.edition()) for it in self._tables]
        basis = [_RULES, models, tables, settings.language, bool(settings.contact)]
        return f"spacy-{xxh3_64_hexdigest(msgspec.json.encode(basis))[:12]}"

    def input_of(self, subject: Subject) -> Input | None:
        points = list(self._flatten(subject.fields)["point"].values())
        clues = clues_in(subject.fields, has_point=any(points_in(points)))
        return msgspec.to_builtins(clues) if clues.texts or clues.names else None

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made]:
        documents = [self._with_languages(msgspec.convert(it, Clues)) for it in inputs]
        finds = recognise([text for it in documents for text in it.texts], self._models)
        seen = [sightings(it, finds, self._language_of(it)) for it in documents]
        questions = dict.fromkeys(it.question for each in seen for it in each)
        links = link(questions, self._authorities(workplace))
        keep_cards(workplace.shelf, [it.item for it in links.values()])
        names = {language: it.name for language, it in self._models.items()}
        entities = (
            gathered(it, own, links, self._settings.language or self._language_of(it), names)
            for it, own in zip(documents, seen, strict=True)
        )
        return [Made({FIELD: msgspec.to_builtins(it)} if it else {}) for it in entities]

    def _with_languages(self, clues: Clues) -> Clues:
        if not (unknown := [it.content for it in clues.texts if not it.language]):
            return clues
        language = self._settings.language or likeliest_language("\n".join(unknown), self._models)
        texts = (it if it.language else replace(it, language=language) for it in clues.texts)
        return replace(clues, texts=tuple(texts))

    def _language_of(self, clues: Clues) -> str:
        """That in which the record's names are likely to be."""
        codes = (it.language for it in clues.texts if it.language in self._models)
        return next(codes, None) or self._settings.language or "en"

    def _authorities(self, workplace: Workplace) -> list[Authority]:
        settings = self._settings
        if not settings.contact:
            return list(self._tables)
        from regesta.enrich.entities.wikidata import Api, Wikidata

        self._api = self._api or Api(
            workplace.shelf,
            url=settings.url,
            contact=settings.contact,
            per_minute=settings.per_minute,
            patience=settings.patience,
        )
        return [*self._tables, Wikidata(self._api, workplace.shelf, self._models)]
