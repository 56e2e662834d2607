"""Decodes MARC-8. Only the tables are pymarc's, as its converter drops characters silently."""

import re
from functools import cache, lru_cache

UNKNOWN = "\ufffd"

# As in ISO 2022: bytes that say which half of the code is meant, then the name of a set.
ESCAPE = re.compile(rb"\x1b(?:([$(,)-][ -/]{0,2})([0-~])|([bgps]))")

_ASCII, _ANSEL, _EAST_ASIAN = b"BE1"
_ALWAYS = {0x88: "\x98", 0x89: "\x9c", 0x8D: "\u200d", 0x8E: "\u200c"} | {
    byte: chr(byte) for byte in (*range(0x21), 0x7F)
}
# Characters that MARC-8 lacks are written as references, and may carry diacritics too.
_REFERENCE = re.compile("&([\u0300-\u036f\ufe20-\ufe23]*)#x([0-9A-Fa-f]{4,6});")
_DIACRITIC = "\uffff"  # stands before each diacritic until it has been moved; no set has it
_DIACRITICS_THEN_LETTER = re.compile(f"({_DIACRITIC}.(?:{_DIACRITIC}.)*+)(.?)", re.DOTALL)


def decode(data: bytes) -> str:
    """Decode one subfield. A byte that stands for nothing becomes `UNKNOWN`."""
    halves = [_ASCII, _ANSEL]  # the sets in force for bytes below and above 0x80
    first, *rest = ESCAPE.split(data)
    text = _run(first, *halves)
    for index in range(0, len(rest), 4):
        where, name, shortcut, run = rest[index : index + 4]
        if shortcut:
            halves[0] = _ASCII if shortcut == b"s" else shortcut[0]
        else:
            halves[b")" in where or b"-" in where] = name[0]
        text += _run(run, *halves)
    if _DIACRITIC in text:
        text = _DIACRITICS_THEN_LETTER.sub(_letter_first, text)
    return _REFERENCE.sub(_referred, text) if "#x" in text else text


def _run(data: bytes, lower: int, upper: int) -> str:
    """Decode the bytes between two escapes."""
    singles = _singles(lower, upper)
    if _EAST_ASIAN not in (lower, upper):
        return data.decode("latin-1").translate(singles)
    characters = []
    position = 0
    while position < len(data):
        byte = data[position]
        if (upper if byte > 0x7F else lower) == _EAST_ASIAN and byte & 0x7F > 0x20:
            code = int.from_bytes(data[position : position + 3]) & 0x7F7F7F
            characters.append(_table(_EAST_ASIAN).get(code, UNKNOWN))
            position += 3
        else:
            characters.append(singles[byte])
            position += 1
    return "".join(characters)


@lru_cache(maxsize=64)
def _singles(lower: int, upper: int) -> list[str]:
    """Return the character for each byte while these two sets are in force."""
    return [
        _ALWAYS.get(byte) or _table(upper if byte > 0x7F else lower).get(byte & 0x7F, UNKNOWN)
        for byte in range(256)
    ]


@cache
def _table(name: int) -> dict[int, str]:
    """Return a set's characters by their low seven bits, as any set may be put in either half."""
    from pymarc.marc8_mapping import CODESETS, ODD_MAP

    table = {
        code & 0x7F7F7F: (_DIACRITIC if is_diacritic else "") + chr(point)
        for code, (point, is_diacritic) in CODESETS.get(name, {}).items()
        if code & 0x7F7F7F > 0x20
    }
    if name == _EAST_ASIAN:
        table |= {code: chr(point) for code, point in ODD_MAP.items()}
    return table


def _letter_first(found: re.Match[str]) -> str:
    """Move diacritics, which precede their letter in MARC-8, behind it as in Unicode."""
    return (found[2] or " ") + found[1].replace(_DIACRITIC, "")


def _referred(reference: re.Match[str]) -> str:
    point = int(reference[2], 16)
    is_character = 0x20 <= point < 0xD800 or 0xE000 <= point <= 0x10FFFF
    return chr(point) + reference[1] if is_character else reference[0]
