"""Normalises MARC text for mappings, and removes the non-filing part of titles."""

import re
from unicodedata import normalize

# The indicator that counts a title's non-filing characters.
NONFILING_INDICATOR = {
    **dict.fromkeys(("130", "630", "730", "740"), 1),
    **dict.fromkeys(("222", "240", "242", "243", "245", "440", "830"), 2),
}

# The other C1 codes stay: they are mostly quotation marks that an earlier conversion has garbled.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x88\x89\x98\x9c\ufeff\ufffe\uffff]")
_LINE_BREAKS = re.compile(r"(?<!\s)\s*?[\t\n\r\x85\u2028\u2029]\s*")
_BRACKETED = re.compile("<<([^<>]*)>>")
_NON_SORTING = re.compile("(?:\x98[^\x98\x9c]*\x9c|<<[^<>]*>>) ?")
_LATIN_WORD = re.compile("[A-Za-z\u0300-\u036f]+")


def tidy(text: str) -> str:
    """Return trimmed NFC on one line, without control characters and non-sorting marks."""
    if not text.isprintable():
        text = _LINE_BREAKS.sub(" ", _CONTROLS.sub("", text))
    if "<<" in text:
        text = _BRACKETED.sub(r"\1", text)
    return normalize("NFC", text).strip()


def filing_form(text: str, nonfiling: int) -> str:
    """Return tidy text without marked non-sorting words, or else the `nonfiling` characters."""
    unmarked, marks = _NON_SORTING.subn("", text)
    if not marks and nonfiling:
        unmarked = _without_article(normalize("NFD", tidy(text)), nonfiling)
    return tidy(unmarked) or tidy(text)


def _without_article(text: str, count: int) -> str:
    # A count that ends inside a word is a slip, or is left from an article that has been removed.
    for word in _LATIN_WORD.finditer(text, 0, count + 1):
        if word.end() > count:
            return text[word.start() :]
    return text[count:]
