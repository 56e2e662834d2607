"""Text: cutting, extending and respelling each value."""

import re
from base64 import b64decode
from unicodedata import normalize

from regesta.errors import BadRecord
from regesta.mapping.step import step

# Only the accents of Latin, Greek and Cyrillic: in other scripts a mark makes another letter.
_ACCENTS = "\u0300-\u036f\ufe20-\ufe2f"
_RESPELT = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "Th"}
_RESPELT.update(zip("øØłŁđĐðÐħĦı", "oOlLdDdDhHi", strict=True))
_FOLDED = re.compile(f"[{_ACCENTS}{''.join(_RESPELT)}]")


def _some_separator(*separators: str) -> None:
    if not separators or not all(separators):
        raise ValueError('give the text to split at, as in split(";")')


def _something_to_replace(old: str, new: str = "") -> None:
    if not old:
        raise ValueError("the text to replace is empty")


@step(inline="{0}.rstrip({1})")
def trim_end(value: str, characters: str) -> str:
    """Remove any of these characters from the end.

    Example: ["Weirs /"] | trim_end(" /") -> ["Weirs"]
    """
    return value.rstrip(characters)


@step(inline="{0}.lstrip({1})")
def trim_start(value: str, characters: str) -> str:
    """Remove any of these characters from the start.

    Example: ["000417"] | trim_start("0") -> ["417"]
    """
    return value.lstrip(characters)


@step
def prefix(value: str, text: str) -> str:
    """Put text before each value.

    Example: ["b17"] | prefix("gbv-") -> ["gbv-b17"]
    """
    return normalize("NFC", text + value)


@step
def suffix(value: str, text: str) -> str:
    """Put text after each value.

    Example: ["b17"] | suffix(".jpg") -> ["b17.jpg"]
    """
    return normalize("NFC", value + text)


@step(check=_some_separator)
def split(value: str, *separators: str) -> list[str]:
    """Cut each value into several, at any of the separators.

    Example: ["Weirs; Locks;"] | split(";") -> ["Weirs", "Locks"]
    Example: ["oak, ash / elm"] | split(",", "/") -> ["oak", "ash", "elm"]
    """
    for other in separators[1:]:
        value = value.replace(other, separators[0])
    return value.split(separators[0])


@step(check=_something_to_replace)
def replace_text(value: str, old: str, new: str = "") -> str:
    """Replace text exactly as it is written, wherever it stands.

    Example: ["St. Mary (ruin)"] | replace_text("St.", "Saint") -> ["Saint Mary (ruin)"]
    """
    return normalize("NFC", value.replace(old, new)) if old in value else value


@step
def substring(value: str, start: int, end: int | None = None) -> str:
    """Keep the characters from `start` up to, but without, `end`.

    The first character is number 0, and a negative number counts from the end.

    Example: ["19980412"] | substring(0, 4) -> ["1998"]
    Example: ["19980412"] | substring(-2) -> ["12"]
    """
    return value[start:end]


@step
def lower(value: str) -> str:
    """Write in lower case.

    Example: ["ÖL auf Holz"] | lower -> ["öl auf holz"]
    """
    return normalize("NFC", value.lower())


@step
def upper(value: str) -> str:
    """Write in capitals.

    Example: ["de-14"] | upper -> ["DE-14"]
    """
    return normalize("NFC", value.upper())


@step
def capitalize(value: str) -> str:
    """Make the first letter a capital, and leave the others alone.

    Example: ["maps of the USA"] | capitalize -> ["Maps of the USA"]
    """
    return normalize("NFC", value[:1].title() + value[1:])


@step(inline='{0} if {0}.isprintable() and "  " not in {0} else " ".join({0}.split())')
def squish(value: str) -> str:
    r"""Turn each run of spaces, tabs and line ends into one space.

    Example: ["Weirs\n   and  locks"] | squish -> ["Weirs and locks"]
    """
    return " ".join(value.split())


@step
def fold(value: str) -> str:
    """Remove accents, and spell out letters such as ß and æ.

    Example: ["Łódź, Straße"] | fold -> ["Lodz, Strasse"]
    """
    if value.isascii():
        return value
    plain = _FOLDED.sub(lambda found: _RESPELT.get(found[0], ""), normalize("NFKD", value))
    return normalize("NFC", plain)


@step
def from_base64(value: str) -> str:
    """Read Base64 as UTF-8 text, as for a database that keeps text in a binary column.

    Anything else rejects the record.

    Example: ["S8O2bG4="] | from_base64 -> ["Köln"]
    """
    try:
        return b64decode(value, validate=True).decode()
    except ValueError:
        raise BadRecord("a value is not UTF-8 text in Base64", value[:100]) from None
