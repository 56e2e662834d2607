"""Stemming, done on the query: a word is looked for in all the forms that share its stem.

So an index holds words as they are written, indexing pays nothing, and nobody need know which
language a value is in. Endings are guessed here, and Snowball's stemmers judge the guesses.
"""

import re
from functools import lru_cache

import tantivy

from regesta.model.schema import Schema

_LANGUAGES = {
    "de": ("german", "e em en ens er ern ers es s se sen ses st ste sten ster est este esten"),
    "en": ("english", "e es ed s ing ings y ly"),
    "nl": ("dutch", "e en ens s es je jes tje tjes d de den t te ten"),
}
_WORD = re.compile("[a-z]{3,40}")
_LAST_VOWEL = re.compile(r"([aeou])\1?(?=[^aeiou]$)")


def languages_of(schema: Schema) -> tuple[str, ...]:
    """Those that the schema names; where it names none, all that are known here."""
    named = {code[:2].lower() for field in schema.fields for code in field.languages}
    return tuple(code for code in _LANGUAGES if code in named or not named)


@lru_cache(maxsize=4_096)
def forms(word: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    """Of a folded word, which is among them. Most are no real words, and so find nothing."""
    found = {word}
    if _WORD.fullmatch(word):
        for language in languages:
            found.update(_forms(word, *_LANGUAGES[language]))
    return tuple(sorted(found))


def _forms(word: str, language: str, endings: str) -> list[str]:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    stems_of = builder.filter(tantivy.Filter.stemmer(language)).build().analyze
    [stem] = stems_of(word)
    bases = {
        word,
        stem,
        stem[:-1],  # citi-es, city
        stem + stem[-1],  # kan, kann-en
        _LAST_VOWEL.sub(r"\1", stem),  # boom, bom-en
        _LAST_VOWEL.sub(r"\1\1", stem),
    }
    bases |= {it[:-1] + {"s": "z", "f": "v"}.get(it[-1], it[-1]) for it in bases if it}  # vaz-en
    guesses = [base + ending for base in bases if base for ending in ("", *endings.split())]
    return [it for it, its in zip(guesses, stems_of(" ".join(guesses)), strict=True) if its == stem]
