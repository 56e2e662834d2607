"""Picking the words of a text that can say what it is about: no stop words or abbreviations."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tantivy

_LANGUAGES = ("english", "german", "dutch", "french")
_CATALOGUE_WORDS = """
    kat inv abb taf bzw vgl usw etc chr jhd jhdt jahrh jhs bce ehem sog evtl vermutl wohl dat
    sign bez inkl ggf geb gest hrsg cat fig vol fol ill acc approx attr circa nos recto verso
    afb bijv blz enz zgn ong env ibid mrs mme mlle untitled unbekannt unknown onbekend inconnu
    titel zonder sans titre probably possibly called formerly born died
"""
_IGNORED = frozenset(_CATALOGUE_WORDS.split())
_WORD = re.compile(r"(?<!\w)([^\W\d_]+)(?!\w)(\.\s*(?=([^\W\d]|[,/])))?")
_NO_WORDS = re.compile(r"https?://\S+|</?\w[^<>]{0,200}>|&\w+;")
_ROMAN_NUMBER = re.compile(r"[IVXLC]+")
_ENDING = re.compile(r"(?<=\w{4})(e[mnr]?)?s?$")


def words_of(text: str) -> Iterator[str]:
    """Yield those words as they are spelt in the text."""
    found = list(_WORD.finditer(_NO_WORDS.sub(" ", unicodedata.normalize("NFC", text))))
    stopping = [_stop_word_languages(it[1].lower()) for it in found]
    language = max(_LANGUAGES, key=lambda it: sum(it in each for each in stopping))
    may_be_german = language == "german" or not any(stopping)
    for number, (match, languages) in enumerate(zip(found, stopping, strict=True)):
        word = match[1]
        # "Portrait of a Man" keeps its man, who is a stop word in German.
        is_noun = number > 0 and word.istitle() and language not in languages
        if (
            len(word) > 2
            and (is_noun or not languages)
            and not _is_abbreviation(match, may_be_german)
        ):
            yield word


@lru_cache(maxsize=100_000)
def term_of(word: str) -> str:
    """Reduce a word to a rough stem, in any language, so that "Saints" and "saint" count as one."""
    return _ENDING.sub("", word.casefold(), count=1)


def _is_abbreviation(match: re.Match[str], may_be_german: bool) -> bool:
    """Tell whether a word is an abbreviation, cataloguers' jargon or a Roman numeral.

    In German, a lower-case word before a full stop is abbreviated, or at any rate is no noun.
    """
    word, stop, following = match.groups()
    is_cut = stop and (not following.isupper() or (may_be_german and word.islower()))
    return bool(is_cut or word.lower() in _IGNORED or _ROMAN_NUMBER.fullmatch(word))


@lru_cache(maxsize=100_000)
def _stop_word_languages(word: str) -> frozenset[str]:
    """Return the languages in which a word is a stop word."""
    return frozenset(it for it in _LANGUAGES if not _stop_word_filter(it).analyze(word))


@cache
def _stop_word_filter(language: str) -> "tantivy.TextAnalyzer":
    """Return a filter of stop words. tantivy has the lists, but its English one is very short."""
    import tantivy

    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    if language == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        subjects = {"still", "fire", "mill", "well", "bill", "side", "back", "front"}
        stop_words = sorted(ENGLISH_STOP_WORDS - subjects)
        return builder.filter(tantivy.Filter.custom_stopword(stop_words)).build()
    return builder.filter(tantivy.Filter.stopword(language)).build()
