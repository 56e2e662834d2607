"""MARC-8 to Unicode. Only the tables are pymarc's: its converter drops characters unannounced."""

import re
from functools import cache

UNKNOWN = "\ufffd"

# As in ISO 2022: bytes that say which half of the code is meant, then the name of a set.
ESCAPE = re.compile(rb"\x1b(?:([$(,)-][ -/]*)([0-~])|([bgps]))")

_ASCII, _ANSEL, _EAST_ASIAN = b"BE1"
_ALWAYS = {0x88: "\x98", 0x89: "\x9c", 0x8D: "\u200d", 0x8E: "\u200c"} | {
    byte: chr(byte) for byte in (*range(0x21), 0x7F)
}
_REFERENCE = re.compile("&([\u0300-\u036f\ufe20-\ufe23]*)#x([0-9A-Fa-f]{4,6});")

_Character = tuple[str, bool]  # and whether it is a diacritic


def decode(data: bytes) -> str:
    """Decode one subfield. A byte that stands for nothing becomes `UNKNOWN`."""
    if data.isascii() and b"\x1b" not in data:
        return _resolve_references(data.decode())
    text: list[str] = []
    diacritics: list[str] = []  # they come before their letter in MARC-8, and after it in Unicode
    for character, is_diacritic in _characters(data):
        if is_diacritic:
            diacritics.append(character)
        else:
            text += (character, *diacritics)
            diacritics.clear()
    if diacritics:
        text += (" ", *diacritics)
    return _resolve_references("".join(text))


def _characters(data: bytes) -> list[_Character]:
    halves = [_ASCII, _ANSEL]  # the sets in force for bytes below and above 0x80
    characters = []
    position = 0
    while position < len(data):
        byte = data[position]
        if byte == 0x1B and (escape := ESCAPE.match(data, position)):
            where, name, shortcut = escape.groups()
            if shortcut:
                halves[0] = _ASCII if shortcut == b"s" else shortcut[0]
            else:
                halves[b")" in where or b"-" in where] = name[0]
            position = escape.end()
        elif halves[byte >> 7] == _EAST_ASIAN and byte & 0x7F > 0x20:
            code = int.from_bytes(data[position : position + 3]) & 0x7F7F7F
            characters.append(_table(_EAST_ASIAN).get(code, (UNKNOWN, False)))
            position += 3
        else:
            characters.append(_single(byte, halves[byte >> 7]))
            position += 1
    return characters


@cache
def _single(byte: int, name: int) -> _Character:
    if byte in _ALWAYS:
        return _ALWAYS[byte], False
    return _table(name).get(byte & 0x7F, (UNKNOWN, False))


@cache
def _table(name: int) -> dict[int, _Character]:
    """A set's characters by their low seven bits, since any set may be put in either half."""
    from pymarc.marc8_mapping import CODESETS, ODD_MAP

    table = {
        code & 0x7F7F7F: (chr(point), bool(is_diacritic))
        for code, (point, is_diacritic) in CODESETS.get(name, {}).items()
        if code & 0x7F7F7F > 0x20
    }
    if name == _EAST_ASIAN:
        table |= {code: (chr(point), False) for code, point in ODD_MAP.items()}
    return table


def _resolve_references(text: str) -> str:
    """Characters that MARC-8 lacks are written as `&#xXXXX;`, and may carry diacritics."""
    return _REFERENCE.sub(_referred, text) if "#x" in text else text


def _referred(reference: re.Match[str]) -> str:
    point = int(reference[2], 16)
    is_character = 0x20 <= point < 0xD800 or 0xE000 <= point <= 0x10FFFF
    return chr(point) + reference[1] if is_character else reference[0]
