"""Cleaning the text that visitors type, before it is stored."""

import re
from unicodedata import combining, normalize

from regesta.accounts.errors import InvalidInput
from regesta.errors import Translatable

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SYMBOL_RUN = re.compile(r"([^\w\s]{30})([^\w\s]+)")  # combining accents count as symbols


def clean_text(text: str, what: str, max_length: int) -> str:
    """Trim and compose a text, normalize its line breaks and drop other control characters.

    Raise `InvalidInput` if it is too long. `what` names the text in that message.
    """
    text = _UNPRINTABLE.sub("", re.sub(r"\r\n?", "\n", text))
    text = normalize("NFC", _SYMBOL_RUN.sub(_drop_excess_accents, text)).strip()
    if len(text) > max_length:
        raise InvalidInput(
            Translatable(
                "The {what} is longer than {limit} characters.", what=what, limit=max_length
            )
        )
    return text


def _drop_excess_accents(run: re.Match[str]) -> str:
    """Drop the accents after the first 30. No script has more, and a million take minutes to
    compose.
    """
    return run[1] + "".join(it for it in run[2] if not combining(normalize("NFD", it)[0]))
