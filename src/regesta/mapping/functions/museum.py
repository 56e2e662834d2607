"""Museum objects: when and where they were made, and their pictures."""

import re
from functools import cache, lru_cache
from typing import Any

from regesta.mapping.functions.dates import fallback_range, widest, year_range
from regesta.mapping.step import step
from regesta.mapping.tables import Table
from regesta.model.museum import epoch_of

_STATED_YEAR = re.compile(r"(-?\d{1,7})(?:\.0+|-\d\d?(?:-\d\d?(?:[T ].*)?)?)?")
_COMPACT_DATE = re.compile(r"([12]\d{3})\.?[01]\d(?:\.?[0-3]\d)?")
_OPEN_ENDS = frozenset({-9999, 0, 1, 9999})  # what databases write for "unknown"
_LONGEST_AROUND_ONE = 500  # "1 to 100" is a real century, and "1 to 1959" is not
_CIDOC_CLASS = re.compile(r"e\d+_")
_WORD = re.compile(r"[^\W\d]{3}")
_COUNTRIES_IN = ("en", "de", "nl", "fr", "it", "es", "ro", "sv")
_NO_COUNTRIES = frozenset({"EU", "EZ", "UN", "QO", "XA", "XB", "ZZ"})
_IIIF_SUFFIX = re.compile(
    r"/(?:info\.json|(?:full|square|(?:pct:)?[\d.,]+)/[^/]+/!?[\d.]+"
    r"/(?:default|native|color|gray|bitonal)\.\w+)$"
)


@step
def dated(value: Any, table: Table | None = None, reach: int = 10) -> dict[str, int] | None:
    """Give the years of an object with the parts `earliest`, `latest` and `wording`.

    Two stated years count first. If one is missing or a placeholder, or they run backwards, the
    wording is read as by `year_range`. Failing that, one stated year is both ends. A wording
    that still gives no years is read and counted as by `earliest_year`.

    Example: [{"earliest": "-10.0", "latest": "14-08-19"}] | dated -> [{"earliest": -10, "latest": 14}]
    Example: [{"latest": 80, "wording": "1768-80"}] | dated -> [{"earliest": 1768, "latest": 1780}]
    Example: [{"earliest": 1937, "latest": 9999}] | dated -> [{"earliest": 1937, "latest": 1937}]
    """  # noqa: E501
    parts = value if isinstance(value, dict) else {"wording": value}
    earliest, latest = _stated(parts.get("earliest")), _stated(parts.get("latest"))
    wording = str(parts.get("wording") or "")
    worded = year_range(wording, reach=reach)
    if earliest is not None and latest is not None and earliest <= latest:
        if not {earliest, latest} & _OPEN_ENDS:
            return {"earliest": earliest, "latest": latest}
        if not worded and 1 < latest - earliest <= _LONGEST_AROUND_ONE:
            return {"earliest": earliest, "latest": latest}
    known = [year for year in (earliest, latest) if year is not None and year not in _OPEN_ENDS]
    if known and not worded:
        return {"earliest": known[0], "latest": known[0]}
    return worded or (fallback_range(wording, table) if wording else None)


def _stated(value: object) -> int | None:
    text = str(value).strip()
    found = _COMPACT_DATE.fullmatch(text) or _STATED_YEAR.fullmatch(text)
    return int(found[1]) if found else None


@step(whole=True, single=True)
def event_kind(values: list[str], table: Table) -> list[str]:
    """Translate the URIs and terms of one event's type by a table, the URIs first.

    The table's keys are in lower case: a term, a number such as `lido00007` or `e12`, a URI without
    its scheme, or the word that ends it. A type that the table lacks is counted once, by its term.

    Example: ["https://example.org/7", "Taufe"] | event_kind("types") -> []
    """
    keys, name = _event_keys(tuple(values))
    kinds = [kind for key in keys if isinstance(kind := table.entries.get(key), str)]
    if keys and not kinds:
        table.misses[table.name, name] += 1
    # A term may say more than the URI for "some event".
    return [kind for kind in kinds if kind != "unspecified"][:1] or kinds[:1]


@lru_cache(maxsize=256)
def _event_keys(values: tuple[str, ...]) -> tuple[list[str], str]:
    """Return the keys to look up, and the one to report as a miss."""
    terms = [" ".join(value.lower().split()) for value in values if "://" not in value]
    keys = [key for value in values if "://" in value for key in _keys_of(value)] + terms
    return keys, next(filter(_WORD.search, terms), "".join(keys[:1]))


def _keys_of(uri: str) -> tuple[str, str]:
    address = uri.lower().partition("://")[2].rstrip("/")
    last = re.split("[/#]", address)[-1]
    return address, last.partition("_")[0] if _CIDOC_CLASS.match(last) else last.replace("_", " ")


@step
def epoch(value: Any) -> str:
    """Name the [epoch](museum.md#epochs) of a year, or that in which a range of years begins.

    Example: ["1. Jh. v. Chr.", "1760-1780"] | year_range | epoch -> ["Antike", "Barock"]
    """
    return epoch_of(widest([value])[0]["earliest"]).name


@step
def country(value: str) -> str | None:
    """Give the part of a place's name that is a country of today, as it is written.

    It knows the names in English, German, Dutch, French, Italian, Spanish, Romanian and Swedish.

    Example: ["Delft, Nederland", "Italien (?)", "Delft"] | country -> ["Nederland", "Italien"]
    """
    parts = [part.strip() for part in re.split(r"[,;>/()?]", value)]
    return next((part for part in reversed(parts) if part.casefold() in _countries()), None)


@cache
def _countries() -> frozenset[str]:
    from babel import Locale

    return frozenset(
        name.casefold()
        for language in _COUNTRIES_IN
        for code, name in Locale(language).territories.items()
        if code.isalpha() and code not in _NO_COUNTRIES
    )


@step
def iiif_service(value: str) -> str | None:
    """Give the base address of a IIIF image, from one of its pictures or its `info.json`.

    Example: ["https://i.example/7/full/max/0/default.jpg"] | iiif_service -> ["https://i.example/7"]
    Example: ["https://i.example/7.jpg"] | iiif_service -> []
    """
    base, found = _IIIF_SUFFIX.subn("", value)
    return base if found else None
