"""The topics enricher, which assigns topics to documents and decides when to fit them again."""

import heapq
import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from regesta.enrich.protocol import Input, Made, Subject, Workplace
from regesta.enrich.topics.model import LABEL_SEPARATOR, Topic, TopicModel, load_model, save_model
from regesta.enrich.topics.words import term_of, words_of
from regesta.errors import ConfigError, suggest
from regesta.model.document import Fields, to_json
from regesta.model.flat_document import Flattener
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings

NAME = "topics"
FACET = "topics.label"

_MADE_BY = "regesta topics 1"  # raise the number when the same texts would give other words
_DESCRIPTIONS = ("description", "descriptions", "abstract", "summary")
_MAX_CHARACTERS = 3_000  # of an object's texts

_Texts = Callable[[], Iterator[tuple[str, Sequence[str]]]]  # each public object's id and its texts

_SAMPLE_SIZE = 20_000
_STABLE_FROM = 2_000  # topics fitted on so many documents are refitted only on request

_LETTERS = re.compile(r"[^\W\d_]+")


class _TopicSettings(Struct):
    """The enricher's table in the project file."""

    count: Annotated[int, Meta(ge=2, le=200)] = 20
    fields: list[str] | str = []


class TopicEnricher:
    """Gives each document its topics. Its input is the document's texts, the shortest first."""

    batch_size = 1_000

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        settings = read_settings(table, _TopicSettings)
        self._count = settings.count
        self.learns_from = _fields_to_read(settings.fields, schema)
        self._flattener = Flattener(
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

        def texts() -> Iterator[tuple[str, Sequence[str]]]:
            return ((it.id, found) for it in workplace.subjects() if (found := self.input_of(it)))

        stored = load_model(workplace.shelf)
        fitted_with = to_json([_MADE_BY, self._count, sorted(self.learns_from)]).decode()
        if (model := updated_model(stored, texts, self._count, fitted_with)) != stored:
            save_model(workplace.shelf, model)
        decisive = [model.topics, model.idf, model.spellings]
        return f"{_MADE_BY} {xxh3_64_hexdigest(to_json(decisive))[:12]}"

    def input_of(self, subject: Subject) -> list[str] | None:
        by_path = self._flattener.flatten(subject.fields)["text"]
        values = (value for each in by_path.values() for value in each if type(value) is str)
        texts: list[str] = []
        room = _MAX_CHARACTERS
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
    return [
        {
            "id": str(topic.id),
            "labels": (labels := model.labels(topic)),
            "label": LABEL_SEPARATOR.join(labels),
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


def updated_model(model: TopicModel, texts: _Texts, most: int, fitted_with: str) -> TopicModel:
    """Return the model to use now, with at most `most` topics.

    It is fitted again only if the settings differ from `fitted_with`, if a small collection has
    grown, or if a topic has lost most of its words.
    """
    if model.fitted_with == fitted_with and not _has_grown(model, texts):
        relabelled = _without_vanished_words(model, texts)
        if all(map(_is_intact, relabelled.topics)):
            return relabelled
    return replace(_refitted(model, texts, most), fitted_with=fitted_with)


def _refitted(model: TopicModel, texts: _Texts, most: int) -> TopicModel:
    """Fit a new model on a sample that is spread evenly, and is much the same each time."""
    from regesta.enrich.topics.fitting import fit

    sample = heapq.nsmallest(
        _SAMPLE_SIZE, texts(), key=lambda it: xxh3_64_intdigest(it[0].encode())
    )
    return fit([[it for text in each for it in words_of(text)] for _, each in sample], most, model)


def _has_grown(model: TopicModel, texts: _Texts) -> bool:
    if model.topics and model.objects >= _STABLE_FROM:
        return False
    enough = 2 * model.objects if model.topics else model.objects + 1
    return sum(1 for _ in islice(texts(), enough)) == enough


def _without_vanished_words(model: TopicModel, texts: _Texts) -> TopicModel:
    """Drop the words that no visible document has any more, so that no label shows them."""
    if not _absent({word for topic in model.topics for word in model.labels(topic)}, texts):
        return model
    gone = _absent(set(model.spellings.values()), texts)
    spellings = {term: word for term, word in model.spellings.items() if word not in gone}
    topics = [
        Topic(topic.id, {term: it for term, it in topic.terms.items() if term in spellings})
        for topic in model.topics
    ]
    return replace(model, topics=topics, spellings=spellings)


def _absent(words: set[str], texts: _Texts) -> set[str]:
    """Return the words that no text has. Labels are common words, so this mostly ends early."""
    for _, each in texts():
        if not words:
            break
        words = words.difference(_LETTERS.findall(unicodedata.normalize("NFC", " ".join(each))))
    return words


def _is_intact(topic: Topic) -> bool:
    """Tell whether a topic's remaining words still carry most of its weight."""
    return sum(weight**2 for weight in topic.terms.values()) > 0.5
