"""Named-entity recognition with spaCy's models, and the rules that filter what they find.

The models were trained on newspapers. In a title or a list of motifs they take any capitalised word
for a name, so there a name must pass more tests than in a sentence.
"""

import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from msgspec import Struct
from xxhash import xxh3_64

from regesta.enrich.entities.inputs import MAX_NAME_LENGTH, InputText
from regesta.enrich.entities.values import EntityType
from regesta.errors import ConfigError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Span, Token

_TYPES: dict[str, EntityType] = {  # dates, numbers and adjectives of nationality are no names
    **dict.fromkeys(("PER", "PERSON"), "PER"),
    **dict.fromkeys(("LOC", "GPE", "FAC"), "LOC"),
    "ORG": "ORG",
    **dict.fromkeys(("MISC", "EVENT", "WORK_OF_ART", "PRODUCT", "LAW"), "MISC"),
}
_ABBREVIATIONS = frozenset(
    "abb afb anm bd ca cat cf dat dm ed fig fol inv kat lit nr no pl sign taf vgl vol".split()  # noqa: SIM905
)
_LOCATIVES = frozenset(
    "in im aus nach bei at near from te uit naar bij nabij à".split()  # noqa: SIM905
)
_PREPOSITIONS = _LOCATIVES | {"von", "auf", "über", "of", "on", "van", "op"}
_FUNCTION_WORDS = frozenset({"ADP", "DET", "CCONJ", "SCONJ", "PRON", "PART", "AUX"})
_VERB_DISTANCE = 12  # tokens, within which a verb makes a sentence
_MIN_ENTRIES, _MAX_STOPS = 3, 3  # in a list
_USUAL_ENTRY = 5  # tokens

_UNUSED = ["parser", "lemmatizer", "senter"]
_TEXTS_AT_ONCE = 8  # more would be little faster, and long ones would take gigabytes


class NameSpan(Struct, frozen=True):
    """The position and type of a name in a text."""

    start: int
    end: int
    type: EntityType | None  # None for a person or a place
    is_sure: bool  # else it counts only if an authority knows someone or some place of that name
    is_located: bool = False  # as in "in Paris", which is not the Trojan


class SpacyModel:
    """One language's model, found by name or folder, and loaded when a text needs it."""

    def __init__(self, language: str, setting: str, folder: Path) -> None:
        self._language, self._setting = language, setting
        self._folder = folder / Path(setting).expanduser()
        self._loaded: Language | None = None

    @property
    def name(self) -> str:
        return self._folder.name

    def fingerprint(self) -> str | None:
        """Return its version or its folder's digest without loading it. None if it is missing."""
        if self._is_folder():
            digest = xxh3_64()
            for file in sorted(self._folder.rglob("*")):
                if file.is_file() and file.parent.name != "vocab":  # which is large
                    digest.update(file.read_bytes())
            return digest.hexdigest()
        try:
            return version(self._setting)
        except PackageNotFoundError:
            return None

    def read(self, texts: Sequence[InputText]) -> list[list[NameSpan]]:
        nlp = self._loaded = self._loaded or self._load()
        docs = nlp.pipe((it.content for it in texts), batch_size=_TEXTS_AT_ONCE)
        return [
            _filtered_spans(doc, nlp, it.field == "title")
            for it, doc in zip(texts, docs, strict=True)
        ]

    def _is_folder(self) -> bool:
        return (self._folder / "meta.json").is_file()

    def _load(self) -> "Language":
        import spacy

        if self.fingerprint() is None:
            raise ConfigError(self._missing())
        try:
            return spacy.load(self._folder if self._is_folder() else self._setting, exclude=_UNUSED)
        except (OSError, ValueError, AttributeError) as error:
            raise ConfigError(f'"{self._setting}" is no usable spaCy model: {error}') from None

    def _missing(self) -> str:
        start = f'the spaCy model for "{self._language}" is missing'
        if not re.fullmatch(r"\w+", self._setting):
            return f"{start}: {self._folder} is no folder with a meta.json."
        command = shlex.join([sys.executable, "-m", "spacy", "download", self._setting])
        return f"{start}. Install it: {command}"


def recognise(
    texts: Sequence[InputText], models: Mapping[str, SpacyModel]
) -> dict[InputText, list[NameSpan]]:
    """Return the names in each text. A text in a language that has no model is left out."""
    name_spans: dict[InputText, list[NameSpan]] = {}
    for language, model in models.items():
        if own := [it for it in dict.fromkeys(texts) if it.language == language]:
            name_spans.update(zip(own, model.read(own), strict=True))
    return name_spans


def _filtered_spans(doc: "Doc", nlp: "Language", is_title: bool) -> list[NameSpan]:
    spans = ((_trimmed(it), _TYPES.get(it.label_)) for it in doc.ents)
    entries = {} if is_title else {token.i: it for it in _list_entries(doc) for token in it}
    name_spans = (
        _span_in_list(span, type, entries[span.start])
        if span.start in entries
        else _span_in_text(span, type, nlp, is_title)
        for span, type in spans
        if type and _is_name(span)
    )
    return [it for it in name_spans if it]


def _list_entries(doc: "Doc") -> Iterator["Span"]:
    for paragraph in _parts(doc[:], lambda it: "\n" in it.text):
        entries = list(_parts(paragraph, lambda it: it.text in (",", ";")))
        if _is_list(paragraph, entries):
            yield from entries


def _is_list(paragraph: "Span", entries: list["Span"]) -> bool:
    """Tell whether a paragraph is short parts between commas, with hardly a full stop."""
    stops = [it.i for it in paragraph if it.text in (".", "!", "?")]
    is_prose = len(stops) > _MAX_STOPS or paragraph.end - 1 in stops
    is_terse = len(entries) >= _MIN_ENTRIES and median(map(len, entries)) <= _USUAL_ENTRY
    return is_terse and not is_prose and paragraph.doc.has_annotation("POS")


def _parts(span: "Span", is_between: Callable[["Token"], bool]) -> Iterator["Span"]:
    ends = [span.start - 1, *(it.i for it in span if is_between(it)), span.end]
    return (span.doc[before + 1 : after] for before, after in pairwise(ends))


def _span_in_list(span: "Span", type: EntityType, entry: "Span") -> NameSpan | None:
    """Judge a name in a list, where only a person in a clause counts without an authority.

    In "Rechts geht Paris", Paris is not a town.
    """
    is_located = type == "LOC" and _word_before(span) in _LOCATIVES
    if type == "MISC" or (type == "LOC" and not is_located and len(entry) > len(span)):
        return None
    is_sure = type == "PER" and _has_verb(entry) and _has_proper_noun(span)
    return NameSpan(span.start_char, span.end_char, type, is_sure, is_located)


def _span_in_text(
    span: "Span", type: EntityType, nlp: "Language", is_title: bool
) -> NameSpan | None:
    """Judge a name in a title or in prose."""
    if is_title and type != "PER" and _is_epithet(span):
        return None
    if not is_title and (_is_in_sentence(span) or _has_telling_capital(span)):
        is_sure = _has_proper_noun(span) or len(span) > 1
    elif type in ("PER", "LOC"):
        has_company = len(span) > 1 or (type == "LOC" and _word_before(span) in _PREPOSITIONS)
        is_sure = has_company and _is_all_proper(span, nlp)
    elif subject := _subject_of(span, nlp):
        return NameSpan(subject.start_char, subject.end_char, None, False)
    else:
        is_sure = False
    is_located = type == "LOC" and _word_before(span) in _LOCATIVES
    is_hopeless = type == "MISC" and not is_sure
    return (
        None if is_hopeless else NameSpan(span.start_char, span.end_char, type, is_sure, is_located)
    )


def _is_epithet(span: "Span") -> bool:
    """Tell whether a name is only part of a person's, as in "Catherine of Alexandria"."""
    if span.start < 2 or _word_before(span) not in ("of", "von", "van"):
        return False
    return _TYPES.get(span.doc[span.start - 2].ent_type_) == "PER"


def _subject_of(span: "Span", nlp: "Language") -> "Span | None":
    """Return the name after a preposition. A model takes all of "Gezicht op Delft" for a work."""
    tails = (span[at:] for at in range(len(span)))
    tail = next((it for it in tails if _word_before(it) in _PREPOSITIONS), None)
    return tail if tail and _is_name(tail) and _is_all_proper(tail, nlp) else None


def _trimmed(span: "Span") -> "Span":
    start, end = span.start, span.end
    while start < end and _is_filler(span.doc[start]):
        start += 1
    while start < end and (_is_filler(last := span.doc[end - 1]) or _is_particle(last)):
        end -= 1
    return span.doc[start:end]


def _is_filler(token: "Token") -> bool:
    is_minor = token.is_lower and token.pos_ in _FUNCTION_WORDS
    return is_minor or not any(map(str.isalnum, token.text))


def _is_name(span: "Span") -> bool:
    words = [it.text.strip(".") for it in span if not it.is_lower]
    return len(span.text) <= MAX_NAME_LENGTH and any(
        sum(map(str.isalpha, word)) > 1 and not _is_abbreviation(word) for word in words
    )


def _is_abbreviation(word: str) -> bool:
    return all(part.strip("-").lower() in _ABBREVIATIONS for part in word.split("."))


def _word_before(span: "Span") -> str:
    return span.doc[span.start - 1].lower_ if span.start else ""


def _is_in_sentence(span: "Span") -> bool:
    around = span.doc[max(span.start - _VERB_DISTANCE, 0) : span.end + _VERB_DISTANCE]
    return _has_verb(around) or not span.doc.has_annotation("POS")


def _has_verb(span: "Span") -> bool:
    return any(it.is_lower and it.pos_ in ("VERB", "AUX") for it in span)


def _has_telling_capital(span: "Span") -> bool:
    """Tell whether a capital letter marks a name: not in German, nor at a sentence's start."""
    return span.doc.lang_ != "de" and _word_before(span) not in ("", ".", ":", ";", "\n")


def _has_proper_noun(span: "Span") -> bool:
    return any(it.pos_ == "PROPN" for it in span) or not span.doc.has_annotation("POS")


def _is_all_proper(span: "Span", nlp: "Language") -> bool:
    if not span.doc.has_annotation("POS"):
        return True
    if not all(it.pos_ == "PROPN" for it in span if it.is_alpha and not _is_particle(it)):
        return False
    # English and Dutch capitals mark a name, except in a title, so it must hold without them.
    return nlp.lang == "de" or _has_proper_noun(nlp(span.text.lower(), disable=["ner"])[:])


def _is_particle(token: "Token") -> bool:
    """Tell whether a token is like the "van" or "di" within a name."""
    return token.is_lower and len(token) <= 3
