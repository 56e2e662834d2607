"""The parser for dates in free text, such as "2. Hälfte 18. Jh.", behind the step `year_range`.

The text is cut into tokens, the tokens are read as terms (a year, a decade or a century), and the
terms are joined into one span of years.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from regesta.mapping.functions.text import fold
from regesta.mapping.functions.years import roman_years_as_digits


class _DateToken(NamedTuple):
    """A word, number or sign in a date. `digits` is how many the number was written with."""

    kind: str
    number: int = 0
    digits: int = 0


# The kinds of token. Each is one character, so that the grammar can be regular expressions.
_SMALL = "d"  # a number that may be a day or a century
_SHORT = "s"  # any other of one or two digits
_YEAR = "y"
_ORDINAL = "o"  # -1 is the last
_DECADE = "D"  # 1850s
_HUNDRED = "H"  # 1800s
_MONTH = "M"
_PERIOD = "C"  # a century or millennium, by its length
_PERIOD_FROM_ONE = "G"  # the same, counted from the year 1, as in German and French
_FRACTION = "F"  # by how many make the whole
_THIRD = "P"  # early, middle or late
_BCE, _CE = "B", "A"
_CIRCA, _BEFORE, _AFTER, _OR_EARLIER, _OR_LATER = "~", "<", ">", "{", "}"
_TO, _UNTIL, _AND = "-", "u", ","
_UNIT = "U"  # makes the number before it a measure
_LABEL = "L"  # makes the number after it something else than a year
_CALENDAR = "X"
_OTHER = "w"

# Words are in lower case and without accents. A few Swedish ones are here because museums there
# leave them in their English records.
_KINDS = {
    _DateToken(_MONTH): """
        jan januar janner january januari feb febr februar february februari mar marz maerz mrz
        march maart mrt apr april mai may mei jun juni june jul juli july aug august augustus sep
        sept september okt oct oktober october nov november dez dec dezember december
        janvier janv fevrier fevr mars avril avr juin juillet juil aout septembre octobre novembre
        decembre gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre
        dicembre enero febrero abril mayo junio julio septiembre octubre noviembre diciembre
        ianuarie februarie martie aprilie iunie iulie septembrie octombrie noiembrie decembrie""",
    _DateToken(_PERIOD, 100): "century centuries cent eeuw eeuwen eeuws eeuwse",
    _DateToken(_PERIOD, 1000): "millennium millennia mill",
    _DateToken(_PERIOD_FROM_ONE, 100): """
        jahrhundert jahrhunderts jahrhunderte jh jhs jhd jhds jhdt jhdts jht jahrh
        siecle siecles secolo secoli sec secc siglo siglos secol secolul secolului""",
    _DateToken(_PERIOD_FROM_ONE, 1000): """
        jahrtausend jahrtausends jt jtsd millenaire millennio milenio mileniul""",
    _DateToken(
        _FRACTION, 2
    ): "half halfte haelfte helft halften h moitie meta mitad jumatate jumatatea",
    _DateToken(_FRACTION, 3): "drittel dr tiers tercio treime",
    _DateToken(_FRACTION, 4): "quarter viertel kwart viert quart quarto cuarto sfert",
    _DateToken(_FRACTION, 10): "decade jahrzehnt decennium decennie decennio decada deceniu",
    _DateToken(_THIRD, 1): """
        early beginning start anfang anf beginn fruh fruhe fruhen fruhes begin vroeg vroege
        borjan debut inizio inizi principio principios comienzos inicios inceput inceputul inc""",
    _DateToken(_THIRD, 2): """
        mid middle mitte mittleres midden medio mitten milieu mi mediados mijloc mijlocul mijl""",
    _DateToken(_THIRD, 3): """
        late end ende spat spate spaten spates ausgehendes eind einde laat slutet
        fin fine fines finales sfarsit sfarsitul sfirsitul sf""",
    _DateToken(_ORDINAL, -1): """
        last final letzte letzten letzter letztes laatste sista dernier derniere ultimo ultima
        ultimul""",
    _DateToken(_BCE): "bc bce",
    _DateToken(_CE): "ad ce",
    _DateToken(_CIRCA): """
        c ca circa cca approx approximately about around um etwa gegen zirka rond omstreeks
        ongeveer omkring vers environ env verso intorno hacia aprox aproximativ""",
    _DateToken(_BEFORE): "before pre ante vor spatestens voor uiterlijk fore avant antes inainte",
    _DateToken(_AFTER): """
        after post since nach ab seit fruhestens na vanaf sinds efter apres depuis dopo despues
        desde dupa""",
    _DateToken(_OR_EARLIER): "orearlier",
    _DateToken(_OR_LATER): "orlater onwards ff",
    _DateToken(_TO): "to through",
    _DateToken(_UNTIL): "until till bis tot hasta",
    _DateToken(_AND): "and or und oder bzw en och eller et ou e o y si sau",
    _DateToken(_UNIT): """
        years jahre jahren jaar mm cm m km g kg pp pages seiten blz stuck stuks pieces copies
        exemplare eur euro dm ans ani""",
    _DateToken(_LABEL): "no nr inv number nummer cat kat not nicht niet",
    _DateToken(_CALENDAR): "ah hijri hidschra bp vs mya",
}
_ORDINALS = (
    """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth twentyfirst""",
    """eerste tweede derde vierde vijfde zesde zevende achtste negende tiende elfde twaalfde
    dertiende veertiende vijftiende zestiende zeventiende achttiende negentiende twintigste
    eenentwintigste""",
    "forsta andra",
    """premier deuxieme troisieme quatrieme cinquieme sixieme septieme huitieme neuvieme dixieme
    onzieme douzieme treizieme quatorzieme quinzieme seizieme dixseptieme dixhuitieme dixneuvieme
    vingtieme""",
    "premiere seconde",
    "primo secondo terzo",
    "prima seconda terza",
    "primer segundo tercer",
    "primera segunda tercera",
    "primul doilea treilea patrulea",
    "intaia doua treia",
)
_GERMAN_ORDINALS = """
    erst zweit dritt viert funft sechst siebt acht neunt zehnt elft zwolft dreizehnt vierzehnt
    funfzehnt sechzehnt siebzehnt achtzehnt neunzehnt zwanzigst einundzwanzigst"""
_ROMAN_NUMERALS = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi"
_ITALIAN_HUNDREDS = """
    duecento trecento quattrocento cinquecento seicento settecento ottocento novecento"""
_FILLERS = """
    the of in des der dem den das die im zum van de het av probably wohl vermutlich
    du le la l au il del dell della di el a al ale"""

FILLERS = frozenset(_FILLERS.split())
_ROMAN = {word: number for number, word in enumerate(_ROMAN_NUMERALS.split(), 1)}
WORDS = {word: token for token, words in _KINDS.items() for word in words.split()}
WORDS |= {
    word: _DateToken(_ORDINAL, number)
    for words in _ORDINALS
    for number, word in enumerate(words.split(), 1)
}
WORDS |= {
    stem + ending: _DateToken(_ORDINAL, number)
    for number, stem in enumerate(_GERMAN_ORDINALS.split(), 1)
    for ending in ("e", "en", "er", "es")
}
WORDS |= {
    word: _DateToken(_HUNDRED, 100 * number, 4)
    for number, word in enumerate(_ITALIAN_HUNDREDS.split(), 12)
}

_Replacement = str | Callable[[re.Match[str]], str]

_DD, _MM = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])"
_CHRIST = r"(?:chr(?:istus|isti|\.? ?geb)?|c|u\.? ?z|d\.? ?z|kr)\b\.?"
_ORDINAL_END = r"(?:st|nd|rd|th|ste|de|e)"
_JESUS = r"(?:j\.?[ –-]?c|jesus.christ|(?:de )?c(?:risto)?|c?hr(?:istos)?|n\.? ?e|notre ere)\b\.?"
_CENTURY_FIRST = r"(?:sec(?:c|ol[oi]?|olul(?:ui)?|olel(?:e|or))?|saec|siglos?|ss?(?=\.? ?[ivx]))"
_COUNT = r"(?:al )?([ivx]+|\d\d?)(?:th)?\b"
_AFTER_ROMAN = "(?:jh|jahrh|jahrt|cent|eeuw|siecle|sec|siglo|mill?en|meta|mitad|quart)"
_PARTS = {"2": "half", "3": "drittel", "4": "quarter"}  # Romanian "1/4 sec. XX"

# Phrases and numeric dates are first rewritten as words that the tables have.
_REWRITES: tuple[tuple[str, _Replacement], ...] = (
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
    (rf"(?<!\d)(\d{{4}})([-./]){_MM}\2{_DD}(?!\d)(?:[t ]\d\d:[\d:.+z-]+)?", r" jan \1 "),
    (rf"(?<![\d.])(\d{{4}})\.{_MM}(?![\d.])", r" jan \1 "),
    (r"(?<!\d)(1\d{3}|20\d\d)(?:0\d|1[0-2])(?:[0-2]\d|3[01])(?!\d)", r" jan \1 "),
    (rf"(?<!\d){_DD}([-./]) ?{_DD}\1 ?(\d{{4}})(?!\d)", r" jan \2 "),
    (rf"(?<![\d.])(?<!\d{{4}}[-–/]){_MM}[./](\d{{4}})(?!\d)", r" jan \1 "),
    (rf"(?<![\d.]){_DD}\.{_MM}\.(?= ?(?:[-–/]|bis))", " jan "),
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
_SIGNS = {"~": _CIRCA, "±": _CIRCA, "<": _BEFORE, ">": _AFTER}
_SIGNS |= dict.fromkeys(",;&(", _AND)
_HYPHEN = _DateToken(_TO, 1)  # unlike a dash or a slash, it may stand before a month

Span = tuple[int, int]

# The grammar. Its patterns match the tokens' kinds, one character a token.
_LAST_YEAR = 2100
_DAYS = re.compile(r"(?:(?<!y-)[do][-u,]){0,3}[do]?M(?:[do](?:[-u][do])?(?![CGBAF]))?(?:,(?=y))?")
_DOUBTFUL = re.compile(r"X|L[dsy]|[dsy]U")
_NUMBER = re.compile(r"[dsyDHCG]")
_PART = r"(?:P(?:[-u,]?P)?|[do](?:[-u,][do])?F|oo(?=o))"
_TERM = re.compile(
    rf"""
    (?P<before>[~<>uA]{{0,4}})
    (?:(?P<part>{_PART})[-~]?|(?P<decade>D)U?(?=[do][CG]))?
    (?: (?P<period>[do]-?[CG]) | (?P<number>[dsyDH]|o(?=[-u,]~?{_PART}?-?[do]-?[CG])) )
    (?P<era>[AB](?![dsy]))?
    (?:,?(?P<late_part>{_PART})(?![-~]?[dosyDH]))?
    (?P<after>[{{}}]|-$)?
    (?P<link>(?:-+|u|,)(?=[~<>A]*[PdosyDH]))?
    """,
    re.VERBOSE,
)


class _AmbiguousDate(Exception):
    """The text may be a date, but the grammar cannot tell for certain which."""


@dataclass
class _DateTerm:
    """One year, decade or century, with what is said about it."""

    core: _DateToken
    marks: str  # circa, before, after
    part: list[_DateToken]
    period: _DateToken | None
    era: str
    link: _DateToken | None  # what joins it to the next term


@lru_cache(maxsize=8192)
def read_span(text: str, circa: int, reach: int) -> Span | None:
    """Return the earliest and the latest year of a date, or None. `year_range` has the rules."""
    try:
        terms = _terms(_without_days(_tokenise(text)))
        _inherit_from_later_terms(terms)
        spans = _spans(terms, circa)
    except _AmbiguousDate:
        return None
    earliest, latest = min(span[0] for span in spans), max(span[1] for span in spans)
    if set(terms[0].marks) & {_BEFORE, _UNTIL, _OR_EARLIER}:
        earliest -= reach
    if set(terms[-1].marks) & {_AFTER, _OR_LATER, _TO}:
        latest += reach
    return earliest, latest


def _tokenise(text: str) -> list[_DateToken]:
    rewrites, token = _patterns()
    text = " ".join(roman_years_as_digits(fold(text)).lower().split())
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    tokens = [_token(found) for found in token.finditer(text) if found[0] not in FILLERS]
    # A half that is not counted is the middle, as in "metà del XVIII secolo".
    for place, each in enumerate(tokens):
        is_counted = place and tokens[place - 1].kind in (_SMALL, _ORDINAL)
        if each == WORDS["half"] and not is_counted:
            tokens[place] = WORDS["middle"]
    return tokens


@cache
def _patterns() -> tuple[list[tuple[re.Pattern[str], _Replacement]], re.Pattern[str]]:
    return [(re.compile(old), new) for old, new in _REWRITES], re.compile(_TOKEN, re.VERBOSE)


def _token(found: re.Match[str]) -> _DateToken:
    if found["digits"]:
        return _number(found)
    if found["roman"] in _ROMAN:
        return _DateToken(_ORDINAL, _ROMAN[found["roman"]])
    if sign := found["sign"]:
        return _HYPHEN if sign == "-" else _DateToken(_SIGNS.get(sign, _TO))
    # Another script may well mean another calendar.
    return WORDS.get(found[0], _DateToken(_OTHER if found[0].isascii() else _CALENDAR))


def _number(found: re.Match[str]) -> _DateToken:
    number, digits = int(found["digits"]), len(found["digits"])
    if found["plural"] and number % 100 == 0 and 0 < number < 2000:
        kind = _HUNDRED
    elif found["plural"] or found["decade"]:
        kind = _DECADE
    elif found["ordinal"] and digits < 3:
        kind = _ORDINAL
    else:
        kind = _YEAR if digits > 2 else _SMALL if 0 < number < 32 else _SHORT
    return _DateToken(kind, number, digits)


def _kinds(tokens: list[_DateToken]) -> str:
    return "".join(token.kind for token in tokens)


def _without_days(tokens: list[_DateToken]) -> list[_DateToken]:
    if _kinds(tokens[:2]) == _TO + _YEAR:
        raise _AmbiguousDate  # "-1200" is BCE to some and "until 1200" to others
    if _kinds(tokens[:1]) == _TO:
        tokens[0] = _DateToken(_UNTIL)
    for days in reversed(list(_DAYS.finditer(_kinds(tokens)))):
        # What is left of "May - 3 June 1901" or "1901 May - June" is no open range.
        start, end = days.span()
        lone = _kinds(tokens[end : end + 1]) != _YEAR
        if lone and _kinds(tokens[end : end + 1]) in (_TO, _UNTIL):
            end += not start or tokens[start - 1].kind != _YEAR
        elif lone and start and tokens[start - 1].kind in (_TO, _UNTIL):
            start -= 1
        del tokens[start:end]
    return tokens


def _terms(tokens: list[_DateToken]) -> list[_DateTerm]:
    kinds = _kinds(tokens)
    found = list(_TERM.finditer(kinds))
    if not found or _DOUBTFUL.search(kinds) or _NUMBER.search(_TERM.sub("", kinds)):
        raise _AmbiguousDate
    terms = [_term(match, tokens) for match in found]
    if _OTHER in kinds and any(map(_may_be_a_count, terms)):
        raise _AmbiguousDate
    return terms


def _may_be_a_count(term: _DateTerm) -> bool:
    """Tell whether a term is three digits alone, which in "Lot 350" and the like is no year."""
    starts_range = term.link is not None and term.link.kind != _AND
    return term.core.digits == 3 and not (term.era or starts_range)


def _term(match: re.Match[str], tokens: list[_DateToken]) -> _DateTerm:
    def group(name: str) -> list[_DateToken]:
        return tokens[slice(*match.span(name))] if match[name] else []

    core, *period = group("period") or group("number")
    return _DateTerm(
        core=core,
        marks=match["before"] + (match["after"] or ""),
        part=group("part") or group("decade") or group("late_part"),
        period=period[-1] if period else None,
        era=match["era"] or (_CE if _CE in match["before"] else ""),
        link=next(iter(group("link")), None),
    )


def _inherit_from_later_terms(terms: list[_DateTerm]) -> None:
    """Give a term the era and period of the next, as "5th-4th century BC" needs."""
    for later, term in pairwise(reversed(terms)):
        if term.link:
            term.era = term.era or later.era
            if term.core.kind in (_SMALL, _ORDINAL):
                term.period = term.period or later.period


def _spans(terms: list[_DateTerm], circa: int) -> list[Span]:
    spans: list[Span] = []
    widened: list[Span] = []
    for before, term in zip([None, *terms], terms, strict=False):
        ranged = before and before.link and before.link.kind != _AND
        if before and before.link and _is_abbreviated(term, before):
            term.core = _completed(term.core, before.core, before.link)
        if before and before.link and before.era == _CE:
            term.era = term.era or _CE
        span = _period(term, term.period) if term.period else _years(term)
        if ranged and span[1] < spans[-1][0]:
            raise _AmbiguousDate
        spans.append(span)
        is_year = not term.period and term.core.kind not in (_DECADE, _HUNDRED)
        about = _CIRCA in term.marks or (before and ranged and _CIRCA in before.marks)
        widened.append((span[0] - circa, span[1] + circa) if about and is_year else span)
    return widened


def _is_abbreviated(term: _DateTerm, before: _DateTerm) -> bool:
    if term.period or before.period or _BCE in (term.era, before.era):
        return False
    return term.core.digits < min(3, before.core.digits)


def _completed(short: _DateToken, full: _DateToken, link: _DateToken) -> _DateToken:
    """Complete the abbreviated end of "1806-7", "1999/00" or "1920s-30s"."""
    unit = 10**short.digits
    number = full.number - full.number % unit + short.number
    if number < full.number and link == _HYPHEN and short.number <= 12:
        return full  # a month, as in "1880-02"
    if number < full.number:
        number += unit
        if number - full.number > unit // 2:
            raise _AmbiguousDate
    return _DateToken(_DECADE if short.kind == _DECADE else _YEAR, number, full.digits)


def _years(term: _DateTerm) -> Span:
    kind, number, digits = term.core
    length = {_DECADE: 10, _HUNDRED: 100}.get(kind, 1)
    if not number or number % length or kind == _ORDINAL or (digits < 3 and not term.era):
        raise _AmbiguousDate
    if term.era == _BCE:
        return _part_of(1 - number - length, length, term.part)
    if number > _LAST_YEAR:
        raise _AmbiguousDate
    return _part_of(number, length, term.part)


def _period(term: _DateTerm, period: _DateToken) -> Span:
    count, length = term.core.number, period.number
    start = -count * length if term.era == _BCE else (count - 1) * length
    if count < 1 or start >= _LAST_YEAR:
        raise _AmbiguousDate
    if _kinds(term.part) == _DECADE:  # "20er Jahre des 19. Jahrhunderts"
        if start < 0 or term.part[0].number >= length:
            raise _AmbiguousDate
        return start + term.part[0].number, start + term.part[0].number + 9
    from_one = period.kind == _PERIOD_FROM_ONE and start >= 0
    earliest, latest = _part_of(start + from_one, length, term.part)
    return earliest or 1, latest


def _part_of(start: int, length: int, part: list[_DateToken]) -> Span:
    if not part or length == 1:
        return start, start + length - 1
    # Without a fraction it is "early", or "first third", whose second word reads as an ordinal.
    pieces = 3 if part[-1].kind == _THIRD else part[-1].number
    counted = part if part[-1].kind == _THIRD else part[:-1]
    places = [pieces if t.number < 0 else t.number for t in counted if t.kind not in "-u,"]
    if pieces < 2 or max(places) > pieces:
        raise _AmbiguousDate
    return start + length * (min(places) - 1) // pieces, start + length * max(places) // pieces - 1
