"""Names: of persons, as headings and as they are spoken."""

import re

from regesta.mapping.functions.cataloguing import trim_punctuation
from regesta.mapping.functions.lookup import lookup
from regesta.mapping.step import step
from regesta.mapping.tables import Table

_ROLE_LIST = """
    author editor ed eds illustrator ill translator tr trans compiler comp composer photographer
    artist painter engraver printer publisher contributor creator performer joint_author
    verfasser verfasserin verf herausgeber herausgeberin hrsg hg übersetzer übersetzerin übers
    bearbeiter bearbeiterin bearb mitwirkender mitwirkende mitarb fotograf fotografin maler malerin
    zeichner zeichnerin stecher komponist komponistin künstler künstlerin hersteller architekt
    bildhauer bildhauerin autor autorin verleger drucker auteur kunstenaar uitgever drukker
    redacteur red vertaler vert fotograaf schilder tekenaar vervaardiger afgebeelde_persoon
"""
_ROLES = frozenset(word.replace("_", " ") for word in _ROLE_LIST.split())
_PARTICLES = frozenset({"von", "vom", "van", "zu", "zum", "zur", "de", "der", "den", "ten", "ter"})
_SUFFIXES = frozenset({"jr", "sr", "jun", "sen", "ii", "iii", "iv"})
_BRACKETED = re.compile(r"[(\[<]([^()\[\]<>]*)[)\]>]")  # quicker to search for without the space
_SPACED_BRACKETS = re.compile(f" ?{_BRACKETED.pattern}")
_DATED = re.compile(r"\d{3}|\d(?:st|nd|rd|th|\.) ?(?:cent|J)|\d ?(?:B\.? ?C|A\.? ?D|v\. ?Chr)")
_WRITTEN_TWICE = re.compile(r"^(\S{1,50} .{1,100}) \1$")  # a name, then its display form
_TRAILING_YEARS = re.compile(r" (?:ca\. |[*†-])?\d{3,4}\??(?: ?[-–] ?(?:\d{3,4}\??)?)?$")


@step
def plain_name(value: str) -> str:
    """Remove dates and roles from a name.

    Example: ["Moss, Ada B., 1871-1940, editor."] | plain_name -> ["Moss, Ada B."]
    Example: ["Ried, Jan (1602-1660) [Maler]"] | plain_name -> ["Ried, Jan"]
    """
    value = _SPACED_BRACKETS.sub(
        lambda bracketed: "" if _is_addition(bracketed[1]) else bracketed[0], value
    )
    name, *others = (_without_years(part.strip()) for part in value.split(","))
    # "Moss, Ed" has a forename, and "Moss, ed." a role.
    kept = [part for part in others if part and (part == "Ed" or not _is_addition(part))]
    return trim_punctuation(", ".join([name, *kept]))


def _without_years(part: str) -> str:
    """Remove the years from "Jan 1602-1660", but not from "born 1602", which is all a date."""
    return _TRAILING_YEARS.sub("", part) if part[:1].isupper() else part


@step
def role(value: str) -> str | None:
    """Give the role that follows a name in brackets, in lower case.

    Example: ["Ried, Jan (Maler)", "Moss, A. (Ada)"] | role -> ["maler"]
    """
    for bracketed in _BRACKETED.findall(value):
        if (word := _as_role(bracketed)) in _ROLES:
            return word
    return None


@step
def without_role(value: str) -> str:
    """Remove the role that `role` finds, and nothing else. This is safe for the names of bodies.

    Example: ["Studio 2000 (Fotograf)"] | without_role -> ["Studio 2000"]
    """
    return _SPACED_BRACKETS.sub(_unless_role, value) if _BRACKETED.search(value) else value


@step
def name_and_role(value: str, table: Table) -> dict[str, str]:
    """Make an object of the `name` without its role, and the `role` as the table translates it.

    Example: ["Ried, Jan (Maler)"] | name_and_role("types") -> [{"name": "Ried, Jan", "role": "maler"}]
    """  # noqa: E501
    if not (word := role(value)):
        return {"name": value}
    code = lookup(word, table, keep=True) or ""
    name = _WRITTEN_TWICE.sub(r"\1", without_role(value))
    return {"name": name, "role": code if isinstance(code, str) else "".join(code[:1])}


def _unless_role(bracketed: re.Match[str]) -> str:
    return "" if _as_role(bracketed[1]) in _ROLES else bracketed[0]


def _as_role(text: str) -> str:
    return text.lower().strip(" .")


@step
def forename_first(value: str) -> str:
    """Turn a heading into the name as it is spoken, without dates and roles.

    Example: ["Moss, Ada B., 1871-1940"] | forename_first -> ["Ada B. Moss"]
    Example: ["Reed, Tom, Jr.", "Homer"] | forename_first -> ["Tom Reed, Jr.", "Homer"]
    """
    surname, *others = plain_name(value).split(", ")
    if not others or _is_suffix(others[0]):
        return ", ".join([surname, *others])
    return ", ".join([f"{others[0]} {surname}", *others[1:]])


@step
def surname_first(value: str) -> str:
    """Turn a spoken name into a heading. One that is a heading already stays.

    The last word counts as the surname, so do not use this on the names of bodies.

    Example: ["Jan van der Ried"] | surname_first -> ["Ried, Jan van der"]
    Example: ["Tom Reed Jr.", "Moss, Ada"] | surname_first -> ["Reed, Tom, Jr.", "Moss, Ada"]
    """
    name = plain_name(value)
    words = name.split()
    suffix = [words.pop()] if len(words) > 2 and _is_suffix(words[-1]) else []
    words = " ".join(words).rstrip(",").split()
    if len(words) < 2 or any("," in word for word in words):
        return name
    start = len(words) - 1
    while start > 1 and words[start - 1].istitle() and words[start - 1].lower() in _PARTICLES:
        start -= 1  # a capital makes the particle part of the surname: "Van Dyke, Ann"
    return ", ".join([" ".join(words[start:]), " ".join(words[:start]), *suffix])


def _is_addition(text: str) -> bool:
    return _as_role(text) in _ROLES or bool(_DATED.search(text))


def _is_suffix(word: str) -> bool:
    return word.lower().rstrip(".") in _SUFFIXES
