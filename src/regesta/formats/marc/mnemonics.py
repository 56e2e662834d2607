"""The names in braces by which mnemonic MARC text spells special characters."""

import re

_CHARACTERS = {
    "dollar": "$", "bsol": "\\", "lcub": "{", "rcub": "}",
    "Lstrok": "Ł", "Ostrok": "Ø", "Dstrok": "Đ", "THORN": "Þ", "AElig": "Æ", "OElig": "Œ",
    "lstrok": "ł", "ostrok": "ø", "dstrok": "đ", "thorn": "þ", "aelig": "æ", "oelig": "œ",
    "Ohorn": "Ơ", "Uhorn": "Ư", "ohorn": "ơ", "uhorn": "ư", "inodot": "ı", "eth": "ð",
    "softsign": "ʹ", "hardsign": "ʺ", "mlrhring": "ʼ", "mllhring": "ʻ", "szlig": "ß",
    "middot": "·", "flat": "♭", "sharp": "♯", "reg": "®", "phono": "℗", "copy": "©",
    "plusmn": "±", "pound": "£", "euro": "€", "deg": "°", "scriptl": "ℓ",
    "iquest": "¿", "iexcl": "¡", "joiner": "\u200d", "nonjoin": "\u200c",
}  # fmt: skip
_DIACRITICS = {
    "grave": "\u0300", "acute": "\u0301", "circ": "\u0302", "tilde": "\u0303",
    "macr": "\u0304", "breve": "\u0306", "dot": "\u0307", "uml": "\u0308",
    "hooka": "\u0309", "ring": "\u030a", "dblac": "\u030b", "caron": "\u030c",
    "candra": "\u0310", "commaa": "\u0313", "rcommaa": "\u0315", "rcedil": "\u031c",
    "dotb": "\u0323", "dbldotb": "\u0324", "ringb": "\u0325", "commab": "\u0326",
    "cedil": "\u0327", "ogon": "\u0328", "breveb": "\u032e", "under": "\u0332",
    "dblunder": "\u0333", "llig": "\ufe20", "rlig": "\ufe21",
    "ldbltil": "\ufe22", "rdbltil": "\ufe23",
}  # fmt: skip
_NAME = re.compile(r"\{(\w+)\}")
_DIACRITIC = r"\{(?:" + "|".join(_DIACRITICS) + r")\}"
_DIACRITICS_THEN_LETTER = re.compile(rf"((?:{_DIACRITIC}){{1,4}})(\{{\w+\}}|[^\x1f])")


def expand(text: str) -> str:
    """Replace the known names. As in MARC-8, a diacritic is written before its letter."""
    if "{" not in text:
        return text
    return _NAME.sub(_character, _DIACRITICS_THEN_LETTER.sub(r"\2\1", text))


def _character(name: re.Match[str]) -> str:
    return _CHARACTERS.get(name[1]) or _DIACRITICS.get(name[1], name[0])
