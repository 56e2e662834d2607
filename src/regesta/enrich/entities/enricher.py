"""The entities enricher and its settings."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from regesta.enrich.entities.authority import Authority, save_cards
from regesta.enrich.entities.inputs import EntityInput, entity_input
from regesta.enrich.entities.label_table import LabelTable
from regesta.enrich.entities.linking import link
from regesta.enrich.entities.mentions import find_occurrences, to_entities
from regesta.enrich.entities.recognition import SpacyModel, recognise
from regesta.enrich.entities.values import FIELD
from regesta.enrich.languages import likeliest_language
from regesta.enrich.protocol import Input, Made, Subject, Workplace
from regesta.errors import ConfigError
from regesta.model.flat_document import Flattener
from regesta.model.geography import points_in
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings

if TYPE_CHECKING:
    from regesta.enrich.entities.wikidata import WikidataClient

_DEFAULT_MODELS = {"de": "de_core_news_md", "en": "en_core_web_md", "nl": "nl_core_news_md"}
_CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+")

_RULES_VERSION = 2  # raise it when the same models and authorities would give other results


class EntitySettings(Struct, frozen=True):
    """The enricher's table in the project file."""

    language: str | None = None  # of texts that state none, and of the names that are shown
    models: dict[str, str] = {}  # by language, a name or a folder; "" leaves the language out
    tables: list[str] | str = []
    contact: str | None = None  # switches Wikidata's API on
    url: str = "https://www.wikidata.org/w/api.php"
    per_minute: Annotated[float, Meta(gt=0)] = 150  # Wikimedia allows 200
    patience: Annotated[float, Meta(gt=0)] = 60  # seconds that a run may lose to Wikidata's trouble

    def __post_init__(self) -> None:
        if self.contact is not None and not _CONTACT.search(self.contact):
            raise ConfigError('"contact" must be your e-mail or web address, as Wikimedia asks.')
        if wrong := [it for it in self.models if not re.fullmatch("[a-z]{2,3}", it)]:
            raise ConfigError(f'"models" goes by codes such as "de", not by "{wrong[0]}".')
        if not self.chosen_models:
            raise ConfigError('"models" leaves no language.')
        if self.language and self.language not in self.chosen_models:
            raise ConfigError(
                f'"language" must be one of {", ".join(self.chosen_models)},'
                ' or have its own entry in "models".'
            )

    @property
    def chosen_models(self) -> dict[str, str]:
        return {code: name for code, name in (_DEFAULT_MODELS | self.models).items() if name}


class EntityEnricher:
    """Finds names in titles and descriptions, and links them and catalogued ones to Wikidata."""

    batch_size = 100

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        self._settings = settings = read_settings(table, EntitySettings)
        self._models = {
            language: SpacyModel(language, name, folder)
            for language, name in settings.chosen_models.items()
        }
        files = [settings.tables] if isinstance(settings.tables, str) else settings.tables
        self._tables = [LabelTable(folder / Path(it).expanduser()) for it in files]
        self._flatten = Flattener(schema).flatten
        self._api: WikidataClient | None = None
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
        models = {language: (it.name, it.fingerprint()) for language, it in self._models.items()}
        tables = [(it.name, it.fingerprint()) for it in self._tables]
        decisive = [_RULES_VERSION, models, tables, settings.language, bool(settings.contact)]
        return f"spacy-{xxh3_64_hexdigest(msgspec.json.encode(decisive))[:12]}"

    def input_of(self, subject: Subject) -> Input | None:
        points = list(self._flatten(subject.fields)["point"].values())
        given = entity_input(subject.fields, has_point=any(points_in(points)))
        return msgspec.to_builtins(given) if given.texts or given.names else None

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made]:
        documents = [self._with_languages(msgspec.convert(it, EntityInput)) for it in inputs]
        name_spans = recognise([text for it in documents for text in it.texts], self._models)
        occurrences = [find_occurrences(it, name_spans, self._language_of(it)) for it in documents]
        queries = dict.fromkeys(it.query for each in occurrences for it in each)
        links = link(queries, self._authorities(workplace))
        save_cards(workplace.shelf, [it.item for it in links.values()])
        names = {language: it.name for language, it in self._models.items()}
        entities = (
            to_entities(it, own, links, self._settings.language or self._language_of(it), names)
            for it, own in zip(documents, occurrences, strict=True)
        )
        return [Made({FIELD: msgspec.to_builtins(it)} if it else {}) for it in entities]

    def _with_languages(self, given: EntityInput) -> EntityInput:
        """Give a language to the texts that state none."""
        if not (unknown := [it.content for it in given.texts if not it.language]):
            return given
        language = self._settings.language or likeliest_language("\n".join(unknown), self._models)
        texts = (it if it.language else replace(it, language=language) for it in given.texts)
        return replace(given, texts=tuple(texts))

    def _language_of(self, given: EntityInput) -> str:
        """Return the language that the record's names are likely to be in."""
        codes = (it.language for it in given.texts if it.language in self._models)
        return next(codes, None) or self._settings.language or "en"

    def _authorities(self, workplace: Workplace) -> list[Authority]:
        settings = self._settings
        if not settings.contact:
            return list(self._tables)
        from regesta.enrich.entities.wikidata import Wikidata, WikidataClient

        self._api = self._api or WikidataClient(
            workplace.shelf,
            url=settings.url,
            contact=settings.contact,
            per_minute=settings.per_minute,
            patience=settings.patience,
        )
        return [*self._tables, Wikidata(self._api, workplace.shelf, self._models)]
