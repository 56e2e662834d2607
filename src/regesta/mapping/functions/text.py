"""Text: cutting, extending and changing each value, also by Python's regular expressions."""

import re
from base64 import b64decode
from unicodedata import normalize

from regesta.errors import BadRecord
from regesta.mapping.step import step

# Only the accents of Latin, Greek and Cyrillic: in other scripts a mark makes another letter.
_ACCENTS = "\u0300-\u036f\ufe20-\ufe2f"
_REPLACED_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "Th"}
_REPLACED_LETTERS.update(zip("øØłŁđĐðÐħĦı", "oOlLdDdDhHi", strict=True))
_FOLDED = re.compile(f"[{_ACCENTS}{''.join(_REPLACED_LETTERS)}]")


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
    plain = _FOLDED.sub(lambda found: _REPLACED_LETTERS.get(found[0], ""), normalize("NFKD", value))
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


def _valid_replacement(pattern: re.Pattern[str], replacement: str = "") -> None:
    if (dollar := re.search(r"\$([1-9])", replacement)) and int(dollar[1]) <= pattern.groups:
        raise ValueError(rf"write \{dollar[1]} for a group, not {dollar[0]}")
    try:
        pattern.sub(replacement, "")
    except (re.error, IndexError) as error:
        raise ValueError(f"the replacement is wrong: {error}") from None


def _captured(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()), "")


@step
def match(value: str, pattern: re.Pattern[str]) -> str | None:
    r"""Keep the first match in each value, or its group if the pattern has one.

    Of several groups, the first that matched something counts.

    Example: ["c1998, 2001", "n.d."] | match("\d{4}") -> ["1998"]
    Example: ["(OCoLC)4711"] | match("\(OCoLC\)(\d+)") -> ["4711"]
    """
    if found := pattern.search(value):
        return _captured(found) if pattern.groups else found[0]
    return None


@step
def match_all(value: str, pattern: re.Pattern[str]) -> list[str]:
    r"""Keep every match in each value, or its group if the pattern has one.

    Example: ["c1998, 2001"] | match_all("\d{4}") -> ["1998", "2001"]
    """
    if pattern.groups < 2:
        return pattern.findall(value)
    return [_captured(found) for found in pattern.finditer(value)]


@step(check=_valid_replacement)
def replace(value: str, pattern: re.Pattern[str], replacement: str = "") -> str:
    r"""Replace every match. In the replacement, `\1` is the first group.

    Example: ["Weirs [microform]"] | replace("\[.*?\]") -> ["Weirs"]
    Example: ["12.04.1998"] | replace("(\d+)\.(\d+)\.(\d+)", "\3-\2-\1") -> ["1998-04-12"]
    """
    replaced = pattern.sub(replacement, value)
    return value if replaced is value else normalize("NFC", replaced)


@step(inline="{0} if {1}.search({0}) else None")
def keep(value: str, pattern: re.Pattern[str]) -> str | None:
    """Keep the values in which the pattern is found.

    Example: ["https://example.org/1", "shelf 4"] | keep("^https?:") -> ["https://example.org/1"]
    """
    return value if pattern.search(value) else None


@step(inline="None if {1}.search({0}) else {0}")
def drop(value: str, pattern: re.Pattern[str]) -> str | None:
    """Drop the values in which the pattern is found. `(?i)` ignores case.

    Example: ["Unknown", "1730"] | drop("(?i)^unknown$") -> ["1730"]
    """
    return None if pattern.search(value) else value
