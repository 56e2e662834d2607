"""Years: as they stand in an imprint."""

import re
from functools import lru_cache
from itertools import pairwise

from regesta.mapping.step import step

_CORRECTED = re.compile(r"\d{4}\W{0,3}(?:i\. ?e\.?|that is|d\. ?h\.|d\. ?i\.|vielm\.|eigentl\.)")
_OTHER_CALENDAR = re.compile(r"(?<!\d)1[0-4]\d\d(?:[-/]\d{1,4})? ?[\[(](?=(?:18|19|20)\d\d)")
_YEAR = re.compile(
    r"""(?<!\d)(?:
        (1\d{3}|20\d\d)
        (?:(?:0[1-9]|1[0-2])[0-3]\d)?
        (?!\d|\ ?(?:pp?|S|Bl|Sp|ill|[cm]m|pages?|leaves|Seiten|Blätter|blz|copies)\b(?!\.\w))
      | (1\d\d|20\d)[-?_ux](?![\w])
    )""",
    re.VERBOSE | re.ASCII,
)
_ROMAN_YEAR = re.compile(r"(?i)(?<![\w.])m(?:[mdclxvi]|(?:\. ?| )(?=[dclxvi]+\b))+(?!\w)")
_ROMAN_DIGITS = re.compile(r"M{1,2}(CM|CD|D?C{0,4})(XC|XL|L?X{0,4})(IX|IV|V?I{0,4})")
_ROMAN_VALUES = {"M": 1000, "D": 500, "C": 100, "L": 50, "X": 10, "V": 5, "I": 1}


def roman_years_as_digits(text: str) -> str:
    """Rewrite years such as "MDCCLXXXIV" and "M. DC. XL"."""
    return _ROMAN_YEAR.sub(_as_digits, text)


def _as_digits(found: re.Match[str]) -> str:
    letters = found[0].upper().replace(".", "").replace(" ", "")
    is_abbreviation = len(letters) < 3 and found[0] != found.string.strip("[]. ")  # "mm", "Md."
    if is_abbreviation or not _ROMAN_DIGITS.fullmatch(letters):
        return found[0]
    values = [_ROMAN_VALUES[letter] for letter in letters]
    number = sum(-this if this < following else this for this, following in pairwise([*values, 0]))
    return str(number) if 1100 <= number < 2100 else found[0]  # "mix" is no year


@step
def years(value: str) -> list[str]:
    """Take every year from 1000 to 2099 out of a text.

    An uncertain decade gives its first year. A year that the cataloguer corrected or converted
    gives way to the right one, and a count of pages is no year.

    Example: ["c1998, [20]01", "[199-?]"] | years -> ["1998", "2001", "1990"]
    Example: ["1898 [i.e. 1989]", "1377 [1998]"] | years -> ["1989", "1998"]
    Example: ["M.DCC.LXXXIV."] | years -> ["1784"]
    Example: ["9999", "xii, 1024 p."] | years -> []
    """
    return list(_years(value))


@step
def year(value: str) -> str | None:
    """Take the first year out of each value, as `years` finds them.

    Example: ["um 1617-1620", "unknown"] | year -> ["1617"]
    """
    found = _years(value)
    return found[0] if found else None


def _years(text: str) -> tuple[str, ...]:
    return _find_cached(text) if len(text) < 40 else _find(text)


def _find(text: str) -> tuple[str, ...]:
    text = _OTHER_CALENDAR.sub(" ", _CORRECTED.sub(" ", text))
    text = re.sub(r"(?<=\d{4})[][]", " ", text).replace("[", "").replace("]", "")
    found = _YEAR.findall(text) or _YEAR.findall(roman_years_as_digits(text))
    return tuple(whole or decade + "0" for whole, decade in found)


_find_cached = lru_cache(maxsize=4096)(_find)
