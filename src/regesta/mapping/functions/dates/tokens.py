"""Cuts the text of a date into tokens."""

import re
from collections.abc import Callable
from functools import cache

from regesta.mapping.functions.dates import words
from regesta.mapping.functions.dates.words import Token
from regesta.mapping.functions.text import fold
from regesta.mapping.functions.years import roman_years_as_digits

Replacement = str | Callable[[re.Match[str]], str]

_DAY, _MONTH = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])"
_CHRIST = r"(?:chr(?:istus|isti|\.? ?geb)?|c|u\.? ?z|d\.? ?z|kr)\b\.?"
_ORDINAL_END = r"(?:st|nd|rd|th|ste|de|e)"
_JESUS = r"(?:j\.?[ –-]?c|jesus.christ|(?:de )?c(?:risto)?|c?hr(?:istos)?|n\.? ?e|notre ere)\b\.?"
_CENTURY_FIRST = r"(?:sec(?:c|ol[oi]?|olul(?:ui)?|olel(?:e|or))?|saec|siglos?|ss?(?=\.? ?[ivx]))"
_COUNT = r"(?:al )?([ivx]+|\d\d?)(?:th)?\b"
_AFTER_ROMAN = "(?:jh|jahrh|jahrt|cent|eeuw|siecle|sec|siglo|mill?en|meta|mitad|quart)"
_PARTS = {"2": "half", "3": "drittel", "4": "quarter"}  # Romanian "1/4 sec. XX"

# Phrases and numeric dates are first respelt as words that the tables have.
_RESPELLINGS: tuple[tuple[str, Replacement], ...] = (
    (r"[\[\]]", ""),
    (r"[\u2010-\u2015\u2212]", "–"),
    (rf"(?<![a-z])(?:(?:v|vor|voor|f)\.? ?{_CHRIST}|b\. ?c\b\.?(?: ?e\b\.?)?)|(?<=\d)ante", " bc "),
    (rf"(?<![a-z])(?:(?:n|nach|na)\.? ?{_CHRIST}|a\. ?d\b\.?|c\. ?e\b\.?)", " ad "),
    (rf"(?<![a-z])(?:av(?:anti?)?[. ] ?|antes |[ai]\. ?|a(?=c\b)){_JESUS}", " bc "),
    (r"(?<![a-z])(?:a de c|i\. ?e\. ?n)\b\.?", " bc "),
    (rf"(?<![a-z])(?:(?:ap(?:r|res)?|dopo|despues|dupa)[. ] ?|[dp]\. ?){_JESUS}", " ad "),
    (r"(?<![a-z])(?:dc|e\. ?n)\b\.?", " ad "),
    (r"(?<![a-z])(?:a\. ?h|b\. ?p|d\. ?h)\b\.?", " ah "),
    (r"\b(?:not|nicht|niet) (?:before|earlier than|vor|voor)\b", "after"),
    (r"\b(?:not?|nicht|niet) (?:after|later than|nach|na)\b", "before"),
    (r"\b(?:or|oder|of) (?:later|after|spater|danach)\b", "orlater"),
    (r"\b(?:or|oder|of) (?:earlier|before|fruher|eerder|vroeger)\b", "orearlier"),
    (r"\bt/m\b|\btot en met\b|\.\.|(?<=\d) al? (?=\d{3})", "–"),
    (r"\bprima d(?:i|el)\b", "before"),
    (r"\bdix.(?=septieme|huitieme|neuvieme)", "dix"),
    (r"\b[1i](?:er|re|ere)\b", "1st"),
    (r"\b(\d\d?|[ivx]+)(?:(?:[ao]|i?eme|nde|[ -]?lea|[ -]a(?= jum))\b|°)", r"\1th"),
    # "sec. XVIII" and "siglos XVIII-XIX" name the century before its number.
    (rf"\b{_CENTURY_FIRST}\.? ?{_COUNT} ?(?:[-–/]|[ey] |si ) ?{_COUNT}", r"\1th–\2th siecle"),
    (rf"\b{_CENTURY_FIRST}\.? ?{_COUNT}", r"\1th siecle"),
    (rf"\b(?:mileniul|milenio) {_COUNT}", r"\1th milenio"),
    (r"\b([ivx]+\.?|[ivx]+e|\d\d?e|\w+th) s\b", r"\1 siecle"),
    (r"\b(x[ivx]*)(?:e|th)$", r"\1th siecle"),
    (r"^[1-4]/[2-4] sec\.?$", ""),  # a part of no century
    (r"(?<![\d/.])([1-4])/([2-4]) (?=\w+ siecle)", lambda it: f"{it[1]} {_PARTS[it[2]]} "),
    (r"\btwenty.first", "twentyfirst"),
    (r"(?<![\d.,])(\d{1,3})[.,](\d00)\b(?=.*\bbc\b)", r"\1\2"),
    (r"^-(\d{4})-\d\d-\d\d(?:t[\d:.+z-]+)?$", r"\1 bc"),
    (r"(^|[/–-] ?|\b(?:to|bis|tot) )[-–](0\d{3}|\d{1,3})(?![\d.]| [a-z]{3,} \d{4})", r"\1\2 bc"),
    (rf"(?<!\d)(\d{{4}})([-./]){_MONTH}\2{_DAY}(?!\d)(?:[t ]\d\d:[\d:.+z-]+)?", r" jan \1 "),
    (rf"(?<![\d.])(\d{{4}})\.{_MONTH}(?![\d.])", r" jan \1 "),
    (r"(?<!\d)(1\d{3}|20\d\d)(?:0\d|1[0-2])(?:[0-2]\d|3[01])(?!\d)", r" jan \1 "),
    (rf"(?<!\d){_DAY}([-./]) ?{_DAY}\1 ?(\d{{4}})(?!\d)", r" jan \2 "),
    (rf"(?<![\d.])(?<!\d{{4}}[-–/]){_MONTH}[./](\d{{4}})(?!\d)", r" jan \1 "),
    (rf"(?<![\d.]){_DAY}\.{_MONTH}\.(?= ?(?:[-–/]|bis))", " jan "),
    (r"(?<!\d)(1\d|20)(?:--|\?\?|uu|xx|__)(?!\w)", r"\g<1>00-talet"),
    (r"(?<![\d–-])(1\d\d|20\d)[-?ux_](?! ?\w)", r"\g<1>0er"),
    (r"\b(?:jaren|annees|anni|anos|anii|decada del?) ['’]?(\d{1,3}0)\b", r"\1er"),
    (rf"(\d{_ORDINAL_END})[ -]?c\b", r"\1 century"),
)
_TOKEN = rf"""
    (?P<digits>[0-9]+)
    (?: (?P<plural>['’]?s|-?tal(?:ets?)?)\b | (?P<decade>-?er)\b | (?P<ordinal>{_ORDINAL_END})\b )?
  | (?P<roman>\b[ivx]+)
    (?: (?:th|e)\b
      | (?:\.|{_ORDINAL_END})?
        (?=[ ]?(?:(?:[-–/]|[ey][ ])[ ]?(?:[a-z]+[ ])?[ivx]+\S*[ ])?{_AFTER_ROMAN}) )
  | (?P<word>[^\W0-9_]+)
  | (?P<sign>[-–/,;&~±<>(])
"""
_SIGNS = {"~": words.CIRCA, "±": words.CIRCA, "<": words.BEFORE, ">": words.AFTER}
_SIGNS |= dict.fromkeys(",;&(", words.AND)
HYPHEN = Token(words.TO, 1)  # unlike a dash or a slash, it may stand before a month


@cache
def _patterns() -> tuple[list[tuple[re.Pattern[str], Replacement]], re.Pattern[str]]:
    return [(re.compile(old), new) for old, new in _RESPELLINGS], re.compile(_TOKEN, re.VERBOSE)


def tokenise(text: str) -> list[Token]:
    respellings, token = _patterns()
    text = " ".join(roman_years_as_digits(fold(text)).lower().split())
    for pattern, replacement in respellings:
        text = pattern.sub(replacement, text)
    tokens = [_token(found) for found in token.finditer(text) if found[0] not in words.FILLERS]
    # A half that is not counted is the middle, as in "metà del XVIII secolo".
    for place, each in enumerate(tokens):
        is_counted = place and tokens[place - 1].kind in (words.SMALL, words.ORDINAL)
        if each == words.WORDS["half"] and not is_counted:
            tokens[place] = words.WORDS["middle"]
    return tokens


def _token(found: re.Match[str]) -> Token:
    if found["digits"]:
        return _number(found)
    if found["roman"] in words.ROMAN:
        return Token(words.ORDINAL, words.ROMAN[found["roman"]])
    if sign := found["sign"]:
        return HYPHEN if sign == "-" else Token(_SIGNS.get(sign, words.TO))
    # Another script may well mean another calendar.
    return words.WORDS.get(found[0], Token(words.OTHER if found[0].isascii() else words.CALENDAR))


def _number(found: re.Match[str]) -> Token:
    number, digits = int(found["digits"]), len(found["digits"])
    if found["plural"] and number % 100 == 0 and 0 < number < 2000:
        kind = words.HUNDRED
    elif found["plural"] or found["decade"]:
        kind = words.DECADE
    elif found["ordinal"] and digits < 3:
        kind = words.ORDINAL
    else:
        kind = words.YEAR if digits > 2 else words.SMALL if 0 < number < 32 else words.SHORT
    return Token(kind, number, digits)
