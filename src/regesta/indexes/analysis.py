"""Text analysis: how text is folded, split into words and stemmed, alike on every engine.

Stemming is done on the query, where a word is expanded to all the forms that share its stem. So an
index holds words as they are written, indexing costs nothing more, and nobody needs to know which
language a value is in.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import tantivy

from regesta.model.schema import Schema

ANALYZER = "regesta"

_MAX_WORD_LENGTH = 256
_ACCENTS = re.compile(
    "[\u0300-\u036f\u1dc0-\u1dff\ufe00-\ufe0f\ufe20-\ufe2f"  # also the ties of transliterations
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0640"  # Hebrew and Arabic vowel points
    "\u02b9-\u02bf\u00ad\u200c-\u200f\u0098\u009c]+"  # ayn and soft signs; invisible marks
)
_UNSPACED = re.compile(  # Thai to Khmer, then Japanese, Chinese and Korean
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]+"
)
_HYPHENATED_NUMBER = re.compile(r"-(?<=\d-)[\d-]*[\dx]")
_NUMBER = re.compile(r"(?<![\d-])\d[\d-]{5,30}[\dx]")
_PUNCTUATION = re.compile(r"[\W_]+")

_LANGUAGES = {
    "de": ("german", "e em en ens er ern ers es s se sen ses st ste sten ster est este esten"),
    "en": ("english", "e es ed s ing ings y ly"),
    "nl": ("dutch", "e en ens s es je jes tje tjes d de den t te ten"),
}
_STEMMABLE = re.compile("[a-z]{3,40}")
_LAST_VOWEL = re.compile(r"([aeou])\1?(?=[^aeiou]$)")


def analyzer() -> tantivy.TextAnalyzer:
    """Return the tokenizer for folded text. It also folds letters that Unicode does not, like ø."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    builder = builder.filter(tantivy.Filter.remove_long(_MAX_WORD_LENGTH))
    return builder.filter(tantivy.Filter.ascii_fold()).build()


def fold(text: str) -> str:
    """Remove case and accents.

    In a script without spaces, each character and each pair of neighbours becomes a word, so that
    any run of characters is found as a phrase.
    """
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _UNSPACED.sub(_with_bigrams, unicodedata.normalize("NFC", bare))


def _with_bigrams(run: re.Match[str]) -> str:
    text = run[0]
    return "".join(f" {a} {a}{b}" for a, b in pairwise(text)) + f" {text[-1]} "


def indexed(text: str) -> list[str]:
    """Return the words under which a text is indexed."""
    return analyzer().analyze(fold(text))


def tokens(folded: str) -> list[str]:
    """Split a search term into words.

    In a script without spaces, the first and last character are left out: the pairs imply them.
    """
    found = analyzer().analyze(folded)
    if (
        len(found) > 2
        and _UNSPACED.fullmatch("".join(found))
        and len(found[1]) == len(found[-2]) == 2
    ):
        return found[1:-1]
    return found


def compact(folded: str) -> str:
    """Remove hyphens, spaces and other punctuation from an identifier."""
    return _PUNCTUATION.sub("", folded)


def hyphenated_numbers(folded: str) -> list[str]:
    """Return a text's hyphenated numbers, such as an ISBN in a note, without their hyphens."""
    if not _HYPHENATED_NUMBER.search(folded):  # far quicker, and mostly enough
        return []
    return [number.replace("-", "") for number in _NUMBER.findall(folded) if "-" in number]


def languages_of(schema: Schema) -> tuple[str, ...]:
    """Return the languages to stem in: those that the schema names, or else all known ones."""
    named = {code[:2].lower() for field in schema.fields for code in field.languages}
    return tuple(code for code in _LANGUAGES if code in named or not named)


@lru_cache(maxsize=4_096)
def stemmed_forms(word: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    """Return a folded word and the forms that share its stem. Most are not real words."""
    found = {word}
    if _STEMMABLE.fullmatch(word):
        for language in languages:
            found.update(_forms_in(word, *_LANGUAGES[language]))
    return tuple(sorted(found))


def _forms_in(word: str, language: str, endings: str) -> list[str]:
    """Guess a word's forms from common endings, and keep those with the same Snowball stem."""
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
