"""Cataloguing: the punctuation and filing habits of catalogue records."""

import re
from functools import lru_cache
from string import punctuation

from regesta.mapping.functions.text import fold
from regesta.mapping.functions.years import years
from regesta.mapping.step import step

_SEPARATORS = " /:;,=\t\r\n\u00a0\u3000،؛，．：；／\u200e\u200f\u202a\u202b\u202c"
_CLOSING = {"[": "]", "(": ")"}
_ABBREVIATION_LIST = """
    abb abt al amp anm approx assn aufl ausg bd bde bearb bl bros ca calif cent chr co col comp corp
    dept diagr diagrs dipl div dr ed eds enl erw esq etc facsim facsims fig figs fl geb gest govt
    hg hrg hrsg ill illus inc ing inst introd jahrg jahrh jg jh jhd jr kt ltd mass mfg mr mrs ms
    nachdr natl neuaufl neuausg neubearb neudr no nos nr off pl pp pr print prof pt pts pub publ
    repr rev sen ser soc sonderausg sr st str suppl taf tr trans univ usw verb verl verm vol vols
    wash westf überarb übers
"""
_ABBREVIATIONS = frozenset(_ABBREVIATION_LIST.split())
# These are also plain words, and abbreviations only after a capitalised name: "Boston, Mass."
_ALSO_WORDS = frozenset({"cent", "fig", "figs", "mass", "off", "print", "pub", "wash"})
# States, provinces and countries, as they follow a town and a comma: "Atlanta, Ga."
_PLACE_LIST = """
    Ala Alta Ariz Ark Berks Br Bucks Cal Colo Conn Ct Del Eng Fla Ga Hants Herts Ind Ire Kan Kans
    Ky La Man Md Me Mex Mich Middx Minn Miss Mo Mont Neb Nebr Nev Nfld Obb Ofr Okla Ont Opf Or Ore
    Oreg Oxon Pa Penn Qld Que Sask Scot Tas Tenn Tex Thür Va Vt Wis Wisc Württ Wyo
"""
_PLACES = frozenset(_PLACE_LIST.split())
_LONGEST_WORD = 12
_LAST_WORD = re.compile(r"(?<![\w'’])[^\W\d_]+\Z")
_NOT_FILED = re.compile("\x98[^\x98\x9c]*\x9c|<<[^<>]*>>|^¬[^¬]*¬")
_WIDE_APOSTROPHES = re.compile("[’ʼʻʹʺ]")
_WIDE_PUNCTUATION = re.compile("[\x80-¿\u200e-\u205e\u3001-\u3003\u3008-\u3011]")
_SPACES = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_COPYRIGHT = re.compile(r"(?i)(?:[©℗]|\b[cp]|\bcop(?:yright|yr)?\.?|\(c\)) ?\[?\d{4}")
_CONVERTED = re.compile(r"[\[(=]\D{0,6}(\d{4})")
# What to add to a year of the Islamic or Persian calendar, and to one of the Saka or Vikram era.
_HIJRI_OFFSETS = range(555, 626)
_INDIAN_OFFSETS = (78, 79, -56, -57)
_NUMBERING = re.compile(r"(\d+)([a-z]\b)?")
_ROMAN = re.compile(r"\b(?=[IVXL])(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})\b")
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_ARTICLES = {
    "de": r"(?:der|die|das|ein|eine) ",
    "en": r"(?:the|an?) ",
    "fr": r"(?:les?|la|une?) |l['’]",
    "nl": r"(?:de|het|een|['’]t) ",
}


@step
@lru_cache(maxsize=2048)  # names, places and subjects repeat, even within one record
def trim_punctuation(value: str) -> str:
    """Remove the punctuation that only separates one part of a description from the next.

    An initial, an abbreviation and an ellipsis keep their dots. A bracket without its partner
    goes, and so do square brackets around the whole value.

    Example: ["Weirs and locks /", "Rivers."] | trim_punctuation -> ["Weirs and locks", "Rivers"]
    Example: ["Moss, Ada B.,", "2nd ed."] | trim_punctuation -> ["Moss, Ada B.", "2nd ed."]
    Example: ["[Leipzig :", "Reclam],"] | trim_punctuation -> ["Leipzig", "Reclam"]
    """
    value = value.rstrip(_SEPARATORS).lstrip("\u200e\u200f")
    if value[-2:] == ',"':  # American usage puts the comma inside the quotation marks
        value = value[:-2] + '"'
    if value[-1:] == "-" and _ends_in_dash(value):
        value = value.rstrip(_SEPARATORS + "-")
    if "[" in value or "]" in value or "(" in value or ")" in value:
        value = _without_stray_brackets(_without_full_stop(value)).rstrip(_SEPARATORS)
    return _without_full_stop(value) if value[-1:] == "." else value


def _ends_in_dash(value: str) -> bool:
    """Tell whether a value ends in a dash that is a separator, and not the end of an open date."""
    return value.endswith((" -", " --")) and not value.rstrip(" -")[-1:].isdigit()


def _without_full_stop(value: str) -> str:
    if value[-1:] != "." or _needs_dot(value[:-1]):
        return value
    return value[:-1].rstrip(_SEPARATORS)


def _needs_dot(text: str) -> bool:
    before, _, word = text.rpartition(" ")
    if not word.isalpha():
        if not (found := _LAST_WORD.search(word[-_LONGEST_WORD:])):
            return word.endswith("..")
        word = found[0]
    if len(word) == 1:
        return word.isupper() or word.islower()  # scripts without case have no initials
    if word in _PLACES:
        return before.endswith((",", ".")) or "." in text[-len(word) - 1 :]
    if word.lower() not in _ABBREVIATIONS:
        return False
    if word.lower() in _ALSO_WORDS:
        is_century = word == "cent" and before[-3:-2].isdigit()  # "17th cent."
        return is_century or (word.istitle() and before.endswith((",", ".")))
    return not word.isupper()


def _without_stray_brackets(value: str) -> str:
    for opening, closing in _CLOSING.items():
        surplus = value.count(opening) - value.count(closing)
        if surplus > 0:
            value = value[1:] if value[0] == opening else _closed(value, opening, closing)
        elif surplus < 0 and value[-1] == closing:
            value = value[:-1]
    if value[:1] == "[" and value.find("]") == len(value) - 1:
        return value[1:-1].strip()
    return value.strip()


def _closed(value: str, opening: str, closing: str) -> str:
    """Close a bracket whose partner stood in a part of the field that was not selected."""
    if value[-1] == opening:
        return value[:-1]
    return value + closing if value.rfind(opening) > value.rfind(closing) else value


@step(whole=True, single=True)
def join_parts(values: list[str], separator: str) -> list[str]:
    """Join the parts of a description, adding the separator only where a record has none.

    Example: ["Weirs", "a history"] | join_parts(" : ") -> ["Weirs : a history"]
    Example: ["Weirs =", "Wehre /"] | join_parts(" : ") -> ["Weirs = Wehre"]
    """
    if len(values) == 1:
        return [whole] if (whole := trim_punctuation(values[0])) else []
    parts = [
        part + " "
        if part.endswith((":", ";", "=", ",", "/"))
        else _without_full_stop(part) + separator
        for part in values[:-1]
    ]
    whole = trim_punctuation("".join(parts + values[-1:]))
    return [whole] if whole else []


@step(whole=True)
def publication_years(values: list[str]) -> list[str]:
    """Give the years of publication, from a coded date and the dates in an imprint.

    The first value is the coded date, as 008/07-10 has it. It comes first if the imprint names
    it, and stands in if the imprint has no year. A year of another calendar is left out, and a
    copyright year counts only if there is no other.

    Example: ["1984", "1984, c1983."] | publication_years -> ["1984"]
    Example: ["1998", "1377"] | publication_years -> ["1998"]
    Example: ["uuuu", "1422 H. = 2001"] | publication_years -> ["2001"]
    Example: ["1880", "1880-1898."] | publication_years -> ["1880", "1898"]
    """
    return list(_publication_years(values[0], " ; ".join(values[1:])))


@lru_cache(maxsize=2048)
def _publication_years(code: str, imprint: str) -> list[str]:
    coded = years(code)
    stated = years(_COPYRIGHT.sub(" ", imprint))
    if stated and (imprint.startswith("-") or f"{code}-" in imprint):  # the start of a range
        stated = [*dict.fromkeys(coded + stated)]
    common = [year for year in coded + _CONVERTED.findall(imprint) if year >= "1500"]
    if stated and common and int(common[0]) - int(stated[0]) in _INDIAN_OFFSETS:
        stated = stated[stated.index(common[0]) :] if common[0] in stated else []
    stated = [
        year
        for year in stated
        if year in coded or not any(int(it) - int(year) in _HIJRI_OFFSETS for it in common + stated)
    ]
    return sorted(stated, key=lambda year: year not in coded) or coded or years(imprint)


@step
def sequence_key(value: str) -> str:
    """Make a key that sorts volumes and issues by their numbers, each padded to six digits.

    Captions are left out. A text without a number gives its `sort_key`.

    Example: ["Bd. 9", "no. 12a", "IV"] | sequence_key -> ["000009", "000012a", "000004"]
    Example: ["Jg. 3, H. 10", "Index"] | sequence_key -> ["000003.000010", "index"]
    """
    numbers = _NUMBERING.findall(_ROMAN.sub(_as_arabic, value))
    return ".".join(number.zfill(6) + letter for number, letter in numbers) or sort_key(value)


def _as_arabic(numeral: re.Match[str]) -> str:
    digits = [_ROMAN_DIGITS[letter] for letter in numeral[0]]
    pairs = zip(digits, [*digits[1:], 0], strict=False)
    return str(sum(-digit if digit < following else digit for digit, following in pairs) or "")


def _known_languages(*languages: str) -> None:
    if unknown := set(languages) - set(_ARTICLES):
        raise ValueError(f'no articles are known for "{min(unknown)}": use {", ".join(_ARTICLES)}')


@step(check=_known_languages)
def without_article(value: str, *languages: str) -> str:
    """Remove a leading article of these languages: `de`, `en`, `fr` or `nl` (English if none).

    Example: ["The weir", "Die Schleuse"] | without_article("en", "de") -> ["weir", "Schleuse"]
    Example: ["Die casting"] | without_article -> ["Die casting"]
    """
    article = _articles(languages or ("en",)).match(value)
    return (article and value[article.end() :]) or value


@lru_cache
def _articles(languages: tuple[str, ...]) -> re.Pattern[str]:
    words = "|".join(_ARTICLES[language] for language in languages)
    return re.compile(f"""^["„“'\\[]?(?:{words})""", re.IGNORECASE)


@step
def sort_key(value: str) -> str:
    """Make a key to sort by: lower case, without accents, punctuation and words marked non-filing.

    Example: ["<<Die>> Mühle: [ein Roman]"] | sort_key -> ["muhle ein roman"]
    """
    if "<<" in value or not value.isascii():
        is_marked = "<<" in value or "\x98" in value or value.startswith("¬")
        value = fold(_NOT_FILED.sub("", value) if is_marked else value)
    if not value.isascii():
        value = _WIDE_PUNCTUATION.sub(" ", _WIDE_APOSTROPHES.sub("", value))
    return b" ".join(value.lower().encode().translate(_SPACES, b"'[]").split()).decode()
