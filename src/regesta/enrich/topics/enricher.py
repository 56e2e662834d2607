"""[enrich.topics]"""

from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from xxhash import xxh3_64_hexdigest

from regesta.enrich.protocol import Input, Made, Subject, Workplace
from regesta.enrich.topics.model import BETWEEN_LABELS, TopicModel, load_model, save_model
from regesta.errors import ConfigError, suggest
from regesta.model.document import Fields, to_json
from regesta.model.flat_document import Flattener
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings

NAME = "topics"
FACET = "topics.label"

_MADE_BY = "regesta topics 1"  # raise the number when the same texts would give other words
_DESCRIPTIONS = ("description", "descriptions", "abstract", "summary")
_MOST_CHARACTERS = 3_000  # of an object's texts


class _Settings(Struct):
    count: Annotated[int, Meta(ge=2, le=200)] = 20
    fields: list[str] | str = []


class TopicEnricher:
    batch_size = 1_000

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _Settings)
        self._count = settings.count
        self.learns_from = _fields_to_read(settings.fields, schema)
        self._projection = Flattener(
            Schema(tuple(Field(it, roles=("text",)) for it in self.learns_from))
        )

    def fields(self) -> Sequence[Field]:
        shown = ("id", "labels", "made_by")
        return [
            *(Field(f"topics.{name}", "string", multiple=True, public=True) for name in shown),
            Field("topics.weight", "number", multiple=True, public=True),
            Field(FACET, "string", multiple=True, public=True, roles=("facet", "text")),
        ]

    def model(self, workplace: Workplace) -> str:
        from regesta.enrich.topics.upkeep import kept_up

        def texts() -> Iterator[tuple[str, Sequence[str]]]:
            return ((it.id, found) for it in workplace.subjects() if (found := self.input_of(it)))

        stored = load_model(workplace.shelf)
        asked = to_json([_MADE_BY, self._count, sorted(self.learns_from)]).decode()
        if (model := kept_up(stored, texts, self._count, asked)) != stored:
            save_model(workplace.shelf, model)
        decisive = [model.topics, model.rarity, model.spellings]
        return f"{_MADE_BY} {xxh3_64_hexdigest(to_json(decisive))[:12]}"

    def input_of(self, subject: Subject) -> list[str] | None:
        by_path = self._projection.flatten(subject.fields)["text"]
        values = (value for each in by_path.values() for value in each if type(value) is str)
        texts: list[str] = []
        room = _MOST_CHARACTERS
        for text in sorted(set(filter(str.strip, values)), key=lambda it: (len(it), it)):
            if len(text) > room:
                return [*texts, text[:room].rpartition(" ")[0]]
            texts.append(text)
            room -= len(text)
        return texts or None

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made]:
        model = load_model(workplace.shelf)
        found = (_topics(model, texts) for texts in inputs)
        return [Made({"topics": topics} if topics else {}) for topics in found]


def require_topics(enrichers: Container[str]) -> None:
    if NAME not in enrichers:
        raise ConfigError("topics are switched off. Add [enrich.topics] to the project file.")


def _topics(model: TopicModel, texts: Sequence[str]) -> list[Fields]:
    from regesta.enrich.topics.words import term_of, words_of

    return [
        {
            "id": str(topic.id),
            "labels": (labels := model.labels(topic)),
            "label": BETWEEN_LABELS.join(labels),
            "weight": round(weight, 2),
            "made_by": _MADE_BY,
        }
        for topic, weight in model.topics_of(term_of(it) for text in texts for it in words_of(text))
    ]


def _fields_to_read(named: list[str] | str, schema: Schema) -> list[str]:
    if not named:
        titles = [field.name for field in schema.with_role("title")]
        return [name for name in (*titles, *_DESCRIPTIONS) if schema.is_public(name)]
    names = [named] if isinstance(named, str) else named
    for name in names:
        if schema.listed(name) is None:
            known = (field.name for field in schema.fields)
            raise ConfigError(f'the schema has no field "{name}".{suggest(name, known)}')
    return [name for name in names if schema.is_public(name)]
