"""Accessors for documents of the museum schema, and the epochs that their years fall into.

A project's own mapping may give one value for a list, or a number for a text. The accessors accept
both.
"""

from typing import Any, NamedTuple

from regesta.model.document import Fields
from regesta.model.flat_document import years_in

_BY_LANGUAGE = {"title": "titles", "description": "descriptions"}


def texts(fields: Fields, name: str) -> list[str]:
    """Return a field's plain values as text."""
    return [str(it) for it in _listed(fields.get(name)) if isinstance(it, str | int | float)]


def text(fields: Fields, name: str) -> str | None:
    return next(iter(texts(fields, name)), None)


def parts(fields: Fields, name: str) -> list[Fields]:
    """Return the objects in a field."""
    return [it for it in _listed(fields.get(name)) if isinstance(it, dict)]


def localized_text(
    fields: Fields, name: str, language: str | None = None
) -> tuple[str, str | None]:
    """Return the "title" or "description" in `language`, else the original, and its language."""
    original = texts(fields, name), text(fields, f"{name}_language")
    versions = next(iter(parts(fields, _BY_LANGUAGE[name])), {})
    choices = [original, *((texts(versions, code), code) for code in versions)]
    given = [choice for choice in choices if choice[0]] or [([""], None)]
    values, found = next((it for it in given if language and it[1] == language), given[0])
    return values[0] if name == "title" else "\n".join(values), None if found == "und" else found


def year_span(fields: Fields) -> tuple[int, int] | None:
    ends = [end for it in parts(fields, "years") for name in it for end in texts(it, name)]
    years = [year for end in ends + texts(fields, "years") for year in years_in(end)]
    return (min(years), max(years)) if years else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


# Epochs


class Epoch(NamedTuple):
    """One of the epochs into which xCurator divides history, under the name that its API uses."""

    name: str
    start: int | None  # its first year
    end: int | None  # the first year after it


EPOCHS = (
    Epoch("Ur - und Frühgeschichte", None, -3000),
    Epoch("Antike", -3000, 565),
    Epoch("Frühes Mittelalter", 565, 950),
    Epoch("Romanik", 950, 1200),
    Epoch("Gotik", 1200, 1400),
    Epoch("Renaissance", 1400, 1575),
    Epoch("Barock", 1575, 1770),
    Epoch("Romantik", 1770, 1855),
    Epoch("Moderne", 1855, 1945),
    Epoch("Postmoderne", 1945, None),
)


def epoch_of(year: int) -> Epoch:
    return next(epoch for epoch in EPOCHS if epoch.end is None or year < epoch.end)
