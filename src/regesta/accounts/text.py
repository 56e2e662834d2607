"""What visitors type, made fit to keep."""

import re
from unicodedata import combining, normalize

from regesta.accounts.errors import InvalidInput

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SIGNS = re.compile(r"([^\w\s]{30})([^\w\s]+)")  # accents are among them


def clean_text(text: str, what: str, longest: int) -> str:
    """Trimmed and composed, with plain line breaks and no other control characters."""
    text = _UNPRINTABLE.sub("", re.sub(r"\r\n?", "\n", text))
    text = normalize("NFC", _SIGNS.sub(_without_heaps, text)).strip()
    if len(text) > longest:
        raise InvalidInput(f"The {what} is longer than {longest:,} characters.")
    return text


def _without_heaps(signs: re.Match[str]) -> str:
    """No script has over 30 accents on a letter, and a million would take minutes to compose."""
    return signs[1] + "".join(it for it in signs[2] if not combining(normalize("NFD", it)[0]))
