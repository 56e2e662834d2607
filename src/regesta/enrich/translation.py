"""The enricher `[enrich.translation]`: machine translation of chosen fields through DeepL.

Each answer is stored, so that no text is paid for twice. `translated` reads the results.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from regesta.enrich.languages import short_code
from regesta.enrich.protocol import Failed, Input, Made, Subject, Workplace
from regesta.errors import ConfigError, RegestaError, suggest
from regesta.model import museum
from regesta.model.document import Fields, to_json
from regesta.model.museum import parts
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings
from regesta.store.key_value import KeyValueStore

FIELD = "translations"

_MADE_BY = "DeepL"
_ANSWERS = "deepl answers"  # their kind in the key-value store
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z]{2,4})?")


class Translated(Struct, frozen=True):
    """A field's machine translation."""

    text: str
    language: str
    made_by: str


def translated(fields: Fields, name: str, language: str | None) -> Translated | None:
    """Return a field's translation, chosen and joined as `museum.localized_text` does."""
    found = [
        it
        for it in parts(fields, FIELD)
        if (it.get("field"), it.get("language")) == (name, language)
    ]
    texts = [str(it["text"]) for it in found if "text" in it]
    if not (texts and language):
        return None
    text = texts[0] if name == "title" else "\n".join(texts)
    return Translated(text, language, str(found[0].get("made_by", "")))


class _TranslationSettings(Struct):
    """The enricher's table in the project file."""

    key: str
    fields: list[str]
    languages: list[str]
    characters_per_run: Annotated[int, Meta(ge=0)] = 500_000  # a month of the free plan
    url: str | None = None


class _TranslationJob(NamedTuple):
    """One text to translate, with its source and target language."""

    text: str
    source: str | None
    target: str

    @property
    def key(self) -> str:
        return sha256(to_json(self)).hexdigest()


class TranslationEnricher:
    """Translates fields. Its input lists a document's jobs, each after the name of its field."""

    batch_size = 100
    unit = "characters"

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        self._settings = read_settings(table, _TranslationSettings)
        self._targets = list(dict.fromkeys(it.lower() for it in self._settings.languages))
        if not self._targets or not all(map(_LANGUAGE.fullmatch, self._targets)):
            raise ConfigError('"languages" must list codes, such as ["de", "en", "nl"].')
        self._private = [it for it in self._settings.fields if not schema.is_public(it)]
        for name in self._settings.fields:
            if "." in name or (name in self._private and schema.listed(name) is None):
                public = [it.name for it in schema.fields if it.public and "." not in it.name]
                raise ConfigError(_not_public(name) + suggest(name, public))

    def fields(self) -> Sequence[Field]:
        shown = ("field", "language", "made_by")
        return [
            Field(f"{FIELD}.text", multiple=True, public=True, roles=("text",)),
            *(Field(f"{FIELD}.{name}", "string", multiple=True, public=True) for name in shown),
        ]

    def model(self, workplace: Workplace) -> str:
        """Refuse private fields here, not on loading, so that hiding one takes effect at once."""
        if self._private:
            raise ConfigError(f'{_not_public(self._private[0])} Take it out of "fields".')
        return _MADE_BY

    def input_of(self, subject: Subject) -> Input | None:
        names = dict.fromkeys(self._settings.fields)
        return [(it, *job) for it in names for job in self._jobs(subject.fields, it)] or None

    def cost(self, batches: Iterator[Sequence[Input]], workplace: Workplace) -> int:
        """Count what DeepL bills: the code points that it is sent, once per target language."""
        lengths: dict[str, int] = {}
        for inputs in batches:
            lengths |= {it.key: len(it.text) for it in _unanswered(inputs, workplace.shelf)}
        return sum(lengths.values())

    def approve(self, cost: int) -> None:
        if cost > self._settings.characters_per_run:
            raise RegestaError(
                f"nothing was sent, as {cost:,} characters are more than one run may spend."
                f" To allow it, set characters_per_run = {cost} under [enrich.translation]."
            )

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made | Failed]:
        self._translate(_unanswered(inputs, workplace.shelf), workplace.shelf)
        answers = workplace.shelf.get(_ANSWERS, {it.key for it in _jobs_in(inputs)})
        return [_result(given, answers) for given in inputs]

    def _jobs(self, fields: Fields, name: str) -> Iterator[_TranslationJob]:
        """Yield a field's jobs, for the languages in which the record lacks it."""
        stated = short_code(museum.text(fields, f"{name}_language"))
        source = stated if stated and len(stated) == 2 else None
        versions = (code for it in museum.parts(fields, f"{name}s") for code in it)
        own = {stated, *map(short_code, versions)}
        texts = [it for it in museum.texts(fields, name) if any(map(str.isalpha, it))]
        for target in self._targets:
            if _language_of(target) not in own:
                yield from (_TranslationJob(text, source, target) for text in texts)

    def _translate(self, jobs: Iterable[_TranslationJob], key_values: KeyValueStore) -> None:
        from regesta.enrich.deepl import DeepL, in_requests

        by_languages = defaultdict(list)
        for text, source, target in jobs:
            by_languages[source, target].append(text)
        with closing(DeepL(self._settings.key, self._settings.url)) as deepl:
            for (source, target), texts in by_languages.items():
                for request in in_requests(texts):
                    keys = [_TranslationJob(text, source, target).key for text in request]
                    answers = map(to_json, deepl.translate(request, source, target))
                    key_values.put(_ANSWERS, dict(zip(keys, answers, strict=True)))


def _not_public(name: str) -> str:
    return f'"{name}" is no public field, and only those are sent to DeepL.'


def _jobs_in(inputs: Sequence[Input]) -> list[_TranslationJob]:
    return list(dict.fromkeys(_TranslationJob(*job) for given in inputs for _, *job in given))


def _unanswered(inputs: Sequence[Input], key_values: KeyValueStore) -> list[_TranslationJob]:
    from regesta.enrich.deepl import fits

    jobs = _jobs_in([given for given in inputs if all(fits(it[1]) for it in given)])
    known = key_values.get(_ANSWERS, [it.key for it in jobs])
    return [it for it in jobs if it.key not in known]


def _result(given: Input, answers: Mapping[str, bytes]) -> Made | Failed:
    values = []
    for name, *request in given:
        job = _TranslationJob(*request)
        if job.key not in answers:
            return Failed("a text is longer than the 128 KiB that DeepL takes")
        answer = msgspec.json.decode(answers[job.key])
        language = _language_of(job.target)
        is_original = answer["detected_source_language"].lower() == language
        value = {"field": name, "language": language, "text": answer["text"], "made_by": _MADE_BY}
        values.append((value, is_original))
    # Of a field in mixed languages, the parts that needed no translation are kept in their place.
    needed = {(it["field"], it["language"]) for it, is_original in values if not is_original}
    kept = [it for it, _ in values if (it["field"], it["language"]) in needed]
    return Made({FIELD: kept} if kept else {})


def _language_of(target: str) -> str:
    return target.partition("-")[0]
