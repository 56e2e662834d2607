"""Languages: reading the codes that records state, and detecting the language of a text."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from babel.core import get_global

_SURE = 0.9


def short_code(language: str | None) -> str | None:
    """Return "de" for "ger", "deu" or "de-AT", and None if no single language is meant."""
    code = re.split("[-_]", (language or "").strip().lower())[0]
    code = re.split("_", get_global("language_aliases").get(code, code))[0]
    return code if re.fullmatch("[a-z]{2,3}", code) and code not in ("und", "mul") else None


def likeliest_language(text: str, known: Collection[str]) -> str | None:
    """Return the likeliest of the `known` languages, or None if the text is clearly in another.

    A model would take a text in another language for a row of names.
    """
    ranking: list[tuple[str, float]] = _identifier().rank(text)
    best, chance = ranking[0]
    if best not in known and chance > _SURE:
        return None
    return next((code for code, _ in ranking if code in known), None)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
