"""Languages: their codes and names, and values by their `xml:lang`."""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec.json import decode

from regesta.mapping.functions.text import fold
from regesta.mapping.step import step

_NO_LANGUAGE = frozenset({"und", "zxx", "mis"})
_PLACEHOLDERS = frozenset({"other", "unknown", "none"})  # not worth loading the tables of names
_WITHDRAWN = {"scc": "srp", "scr": "hrv", "mol": "ron", "iw": "heb", "in": "ind", "ji": "yid"}
_PLAIN_NAMES = {"ell": "Greek", "arc": "Aramaic", "sgn": "Sign languages", "him": "Western Pahari"}
# Beside those with a two-letter code, the languages that old records run together in one subfield.
_OFTEN_CATALOGUED = frozenset(
    {"grc", "gmh", "goh", "ang", "enm", "fro", "frm", "dum", "nds", "gsw", "hsb", "dsb", "wen"}
    | {"arc", "syr", "cop", "akk", "egy", "ota", "lad", "mul", "und", "zxx"}
)
_NAMES_IN = ("de", "nl", "fr", "it", "es", "ro")
_OTHER_NAMES = {
    "griechisch": "el",
    "grieks": "el",
    "castellano": "es",
    "latina": "la",
    "bahasa indonesia": "id",
    "bokmål": "nb",
    "nynorsk": "nn",
}
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{1,8})*")
_URI = re.compile(r"https?://\S*/([a-z]{2,3})(?:\.html)?")


class _IsoLanguage(NamedTuple):
    """A language, with its English name and its codes."""

    name: str
    short: str  # ISO 639-1, or "" if it has none
    marc: str  # ISO 639-2/B
    long: str  # ISO 639-3


@step
def language_name(value: str) -> list[str]:
    """Give the English name for a language code, tag or name.

    It reads MARC and ISO 639 codes, also run together, a language's own name, and its names in
    English, German, Dutch, French, Italian, Spanish and Romanian. An unknown code gives nothing,
    and so do `und` and `zxx`.

    Example: ["ger", "en_US", "gre", "und"] | language_name -> ["German", "English", "Greek"]
    Example: ["latita", "Französisch"] | language_name -> ["Latin", "Italian", "French"]
    Example: ["Español", "русский"] | language_name -> ["Spanish", "Russian"]
    """
    return [language.name for language in _languages(value)]


@step
def language_code(value: str, standard: Literal["639-1", "marc", "639-3"] = "639-1") -> list[str]:
    """Give the code for whatever `language_name` reads.

    A language without a two-letter code keeps its three letters, as in `xml:lang`.

    Example: ["ger", "de-AT", "Dutch", "grc"] | language_code | unique -> ["de", "nl", "grc"]
    Example: ["de", "fra"] | language_code("marc") -> ["ger", "fre"]
    """
    found = _languages(value)
    if standard == "639-1":
        return [language.short or language.long for language in found]
    return [language.marc if standard == "marc" else language.long for language in found]


@step(whole=True, single=True, languages=True)
def by_language(values: list[Any]) -> list[dict[str, list[Any]]]:
    """Make one object that lists the values under their `xml:lang`, or under `und`.

    `de`, `de-DE` and `ger` are all `de`. In this example and the next, `@de` stands for `xml:lang`.

    Example: ["Wehr@de-DE", "Weir"] | by_language -> [{"de": ["Wehr"], "und": ["Weir"]}]
    """
    groups = _grouped(values)
    return [groups] if groups else []


def _some_language(*languages: str) -> None:
    if not languages:
        raise ValueError('name a language, as in in_language("de")')
    for language in languages:
        if language not in ("*", "und") and not _languages(language):
            raise ValueError(f'"{language}" is not a language code')


@step(whole=True, languages=True, check=_some_language)
def in_language(values: list[Any], *languages: str) -> list[Any]:
    """Keep the values in the first of these languages that has any.

    `und` stands for values without `xml:lang`, and `*` for the language of the first value.

    Example: ["Weir@en", "Wehr@de"] | in_language("nl", "de", "en") -> ["Wehr"]
    Example: ["Weir@en", "Wehr@de"] | in_language("nl", "*") -> ["Weir"]
    """
    groups = _grouped(values)
    for language in languages:
        if found := groups.get(next(iter(groups), "") if language == "*" else _key(language)):
            return found
    return []


def _grouped(values: list[Any]) -> dict[str, list[Any]]:
    groups: dict[str, dict[str, None]] = {}
    for value in values:
        groups.setdefault(_key(getattr(value, "language", None) or ""), {})[str(value)] = None
    return {language: list(texts) for language, texts in groups.items()}


@lru_cache(maxsize=1024)
def _key(tag: str) -> str:
    primary = tag.strip().lower().replace("_", "-").partition("-")[0]
    if len(primary) > 2 and (found := _languages(primary)):
        return found[0].short or found[0].long
    return primary or "und"


@lru_cache(maxsize=1024)
def _languages(text: str) -> tuple[_IsoLanguage, ...]:
    text = text.lower().strip(" .")
    found = _one(text) or _several(text) or _translated(text)
    return tuple(language for language in found if language.long not in _NO_LANGUAGE)


def _one(text: str) -> list[_IsoLanguage]:
    coded = _TAG.fullmatch(text) or _URI.fullmatch(text)
    language = (coded and _by_code().get(coded[1])) or (len(text) > 2 and _by_name().get(text))
    return [language] if language else []


def _several(text: str) -> list[_IsoLanguage]:
    if len(parts := re.split(r"[,;/+|]", text)) > 1 and len(text) < 100:
        each = [_one(part.strip()) or _translated(part.strip()) for part in parts if part.strip()]
        return [found[0] for found in each] if all(each) else []
    text, known = text.replace(" ", ""), _by_code()
    codes = [text[start : start + 3] for start in range(0, len(text), 3)]
    if len(text) % 3 or not all(code in known for code in codes):
        return []
    found = [known[code] for code in codes]
    return found if all(one.short or one.long in _OFTEN_CATALOGUED for one in found) else []


def _translated(text: str) -> list[_IsoLanguage]:
    if not text[:1].isalpha() or (len(text) <= 3 and text.isascii()) or text in _PLACEHOLDERS:
        return []
    name = _plain(text).removeprefix("limba ")
    language = _by_foreign_name().get(name) or _by_own_name().get(name)
    return [language] if language else []


def _plain(name: str) -> str:
    return fold(name.partition(" (")[0].lower())


@cache
def _by_code() -> dict[str, _IsoLanguage]:
    table = {"him": _IsoLanguage(_PLAIN_NAMES["him"], "", "him", "him")}
    for facts in (*_iso_table("639-5"), *_iso_table("639-3")):
        code = facts["alpha_3"]
        name = _PLAIN_NAMES.get(code) or facts["name"].partition(" (")[0]
        language = _IsoLanguage(
            name, facts.get("alpha_2", ""), facts.get("bibliographic", code), code
        )
        table[language.short or code] = table[language.marc] = table[code] = language
    return table | {old: table[new] for old, new in _WITHDRAWN.items()}


def _iso_table(standard: str) -> list[dict[str, str]]:
    """Read pycountry's own file, as importing and asking it would take a third of a short run."""
    package = find_spec("pycountry")
    assert package
    file = Path(str(package.origin)).with_name("databases") / f"iso{standard}.json"
    return decode(file.read_bytes(), type=dict[str, list[dict[str, str]]])[standard]


@cache
def _by_name() -> dict[str, _IsoLanguage]:
    well_known_last = sorted(_by_code().values(), key=lambda language: bool(language.short))
    table = {language.name.lower(): language for language in well_known_last}
    return table | {name: _by_code()[code] for name, code in _OTHER_NAMES.items()}


@cache
def _by_foreign_name() -> dict[str, _IsoLanguage]:
    from gettext import translation

    import pycountry

    well_known = [one for one in _by_code().values() if one.short or one.long in _OFTEN_CATALOGUED]
    table: dict[str, _IsoLanguage] = {}
    for locale in _NAMES_IN:
        translate = translation("iso639-3", pycountry.LOCALES_DIR, [locale]).gettext
        for language in well_known:
            if entry := pycountry.languages.get(alpha_3=language.long):
                table.setdefault(_plain(translate(entry.name)), language)
    return table


@cache
def _by_own_name() -> dict[str, _IsoLanguage]:
    import pickle

    from babel import localedata

    table = {}
    for code, language in _by_code().items():
        is_well_known = len(code) == 2 or code in _OFTEN_CATALOGUED
        if is_well_known and localedata.exists(code):
            # Babel's own loader would keep all these locales in memory, which takes 120 MB.
            locale = pickle.loads(Path(localedata.resolve_locale_filename(code)).read_bytes())
            table[_plain(locale["languages"].get(code, ""))] = language
    return table
