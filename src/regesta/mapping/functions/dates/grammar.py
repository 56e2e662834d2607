"""Reads the tokens of a date as terms, and the terms as one span of years.

The patterns here match the tokens' kinds, one character a token, as `words` names them.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from regesta.mapping.functions.dates import words
from regesta.mapping.functions.dates.tokens import HYPHEN, tokenise
from regesta.mapping.functions.dates.words import Token

Span = tuple[int, int]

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


class _Unsure(Exception):
    """The text may be a date, but not one that this grammar can vouch for."""


@dataclass
class _Term:
    """One year, decade or century, with what is said about it."""

    core: Token
    marks: str  # circa, before, after
    part: list[Token]
    period: Token | None
    era: str
    link: Token | None  # what joins it to the next term


@lru_cache(maxsize=8192)
def read_span(text: str, circa: int, reach: int) -> Span | None:
    try:
        terms = _terms(_without_days(tokenise(text)))
        _share_backwards(terms)
        spans = _spans(terms, circa)
    except _Unsure:
        return None
    earliest, latest = min(span[0] for span in spans), max(span[1] for span in spans)
    if set(terms[0].marks) & {words.BEFORE, words.UNTIL, words.OR_EARLIER}:
        earliest -= reach
    if set(terms[-1].marks) & {words.AFTER, words.OR_LATER, words.TO}:
        latest += reach
    return earliest, latest


def _kinds(tokens: list[Token]) -> str:
    return "".join(token.kind for token in tokens)


def _without_days(tokens: list[Token]) -> list[Token]:
    if _kinds(tokens[:2]) == words.TO + words.YEAR:
        raise _Unsure  # "-1200" is BCE to some and "until 1200" to others
    if _kinds(tokens[:1]) == words.TO:
        tokens[0] = Token(words.UNTIL)
    for days in reversed(list(_DAYS.finditer(_kinds(tokens)))):
        # What is left of "May - 3 June 1901" or "1901 May - June" is no open range.
        start, end = days.span()
        lone = _kinds(tokens[end : end + 1]) != words.YEAR
        if lone and _kinds(tokens[end : end + 1]) in (words.TO, words.UNTIL):
            end += not start or tokens[start - 1].kind != words.YEAR
        elif lone and start and tokens[start - 1].kind in (words.TO, words.UNTIL):
            start -= 1
        del tokens[start:end]
    return tokens


def _terms(tokens: list[Token]) -> list[_Term]:
    kinds = _kinds(tokens)
    found = list(_TERM.finditer(kinds))
    if not found or _DOUBTFUL.search(kinds) or _NUMBER.search(_TERM.sub("", kinds)):
        raise _Unsure
    terms = [_term(match, tokens) for match in found]
    if words.OTHER in kinds and any(map(_may_be_a_count, terms)):
        raise _Unsure
    return terms


def _may_be_a_count(term: _Term) -> bool:
    """Among unknown words, as in "Lot 350", three digits alone are no year."""
    starts_range = term.link is not None and term.link.kind != words.AND
    return term.core.digits == 3 and not (term.era or starts_range)


def _term(match: re.Match[str], tokens: list[Token]) -> _Term:
    def group(name: str) -> list[Token]:
        return tokens[slice(*match.span(name))] if match[name] else []

    core, *period = group("period") or group("number")
    return _Term(
        core=core,
        marks=match["before"] + (match["after"] or ""),
        part=group("part") or group("decade") or group("late_part"),
        period=period[-1] if period else None,
        era=match["era"] or (words.CE if words.CE in match["before"] else ""),
        link=next(iter(group("link")), None),
    )


def _share_backwards(terms: list[_Term]) -> None:
    """In "5th-4th century BC", the last term speaks for the one before it."""
    for later, term in pairwise(reversed(terms)):
        if term.link:
            term.era = term.era or later.era
            if term.core.kind in (words.SMALL, words.ORDINAL):
                term.period = term.period or later.period


def _spans(terms: list[_Term], circa: int) -> list[Span]:
    spans: list[Span] = []
    widened: list[Span] = []
    for before, term in zip([None, *terms], terms, strict=False):
        ranged = before and before.link and before.link.kind != words.AND
        if before and before.link and _is_abbreviated(term, before):
            term.core = _completed(term.core, before.core, before.link)
        if before and before.link and before.era == words.CE:
            term.era = term.era or words.CE
        span = _period(term, term.period) if term.period else _years(term)
        if ranged and span[1] < spans[-1][0]:
            raise _Unsure
        spans.append(span)
        is_year = not term.period and term.core.kind not in (words.DECADE, words.HUNDRED)
        about = words.CIRCA in term.marks or (before and ranged and words.CIRCA in before.marks)
        widened.append((span[0] - circa, span[1] + circa) if about and is_year else span)
    return widened


def _is_abbreviated(term: _Term, before: _Term) -> bool:
    if term.period or before.period or words.BCE in (term.era, before.era):
        return False
    return term.core.digits < min(3, before.core.digits)


def _completed(short: Token, full: Token, link: Token) -> Token:
    """The end of "1806-7", "1999/00" or "1920s-30s"."""
    unit = 10**short.digits
    number = full.number - full.number % unit + short.number
    if number < full.number and link == HYPHEN and short.number <= 12:
        return full  # a month, as in "1880-02"
    if number < full.number:
        number += unit
        if number - full.number > unit // 2:
            raise _Unsure
    return Token(words.DECADE if short.kind == words.DECADE else words.YEAR, number, full.digits)


def _years(term: _Term) -> Span:
    kind, number, digits = term.core
    length = {words.DECADE: 10, words.HUNDRED: 100}.get(kind, 1)
    if not number or number % length or kind == words.ORDINAL or (digits < 3 and not term.era):
        raise _Unsure
    if term.era == words.BCE:
        return _part_of(1 - number - length, length, term.part)
    if number > _LAST_YEAR:
        raise _Unsure
    return _part_of(number, length, term.part)


def _period(term: _Term, period: Token) -> Span:
    count, length = term.core.number, period.number
    start = -count * length if term.era == words.BCE else (count - 1) * length
    if count < 1 or start >= _LAST_YEAR:
        raise _Unsure
    if _kinds(term.part) == words.DECADE:  # "20er Jahre des 19. Jahrhunderts"
        if start < 0 or term.part[0].number >= length:
            raise _Unsure
        return start + term.part[0].number, start + term.part[0].number + 9
    from_one = period.kind == words.PERIOD_FROM_ONE and start >= 0
    earliest, latest = _part_of(start + from_one, length, term.part)
    return earliest or 1, latest


def _part_of(start: int, length: int, part: list[Token]) -> Span:
    if not part or length == 1:
        return start, start + length - 1
    # Without a fraction it is "early", or "first third", whose second word reads as an ordinal.
    pieces = 3 if part[-1].kind == words.THIRD else part[-1].number
    counted = part if part[-1].kind == words.THIRD else part[:-1]
    places = [pieces if t.number < 0 else t.number for t in counted if t.kind not in "-u,"]
    if pieces < 2 or max(places) > pieces:
        raise _Unsure
    return start + length * (min(places) - 1) // pieces, start + length * max(places) // pieces - 1
