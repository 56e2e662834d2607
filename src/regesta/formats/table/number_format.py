"""Formats a number as a spreadsheet's format code shows it: 42 under `00000` is 00042.

The codes are those of ECMA-376, 18.8.31. The decimal sign is always a point.
"""

import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from math import isfinite

from msgspec import Struct

_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]?|[\\_*].?|(?i:general)|[Ee][+-]|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "<>": operator.ne,
}  # fmt: skip
_DIGITS = ("0", "#", "?")
_GENERAL = ("general", "@")
_NOT_DECIMAL = ("e+", "e-", "y", "m", "d", "h", "s")
_MAX_CODE_LENGTH = 255  # as in Excel
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


class _Section(Struct, frozen=True):
    """The part of a code, between semicolons, for one range of numbers."""

    tokens: list[str]
    condition: re.Match[str] | None


def in_full(number: float) -> str:
    if number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    return format(Decimal(f"{number:.15g}"), "f")  # a spreadsheet shows 15 digits


def formatted(number: float, code: str) -> str:
    """Format a number. It is given in full if the code is a fraction, is scientific or hides it."""
    section, has_own_sign = _section_for(number, _sections(code))
    tokens = section.tokens if section else []
    is_fraction = "/" in tokens and "?" in tokens
    if is_fraction or not isfinite(number) or any(it.lower() in _NOT_DECIMAL for it in tokens):
        return in_full(number)
    text = _filled(tokens, in_full(abs(number))).strip()
    if number and not any(map(str.isalnum, text)):
        return in_full(number)
    sign = "-" if number < 0 and not has_own_sign and re.search("[1-9]", text) else ""
    return sign + text or in_full(number)


def has_effect(code: str) -> bool:
    """Whether the code may change a cell's text. That of a full date does not."""
    return code.lower() not in ("", *_GENERAL) and _letters(code).isdisjoint("dhs")


def date_length(code: str) -> int | None:
    """Return how much of an ISO date the code shows, if only the year, or the year and month."""
    letters = _letters(code)
    if "y" not in letters or not has_effect(code):
        return None
    return len("2020-01") if "m" in letters else len("2020")


def _letters(code: str) -> set[str]:
    return {token.lower() for token in _sections(code)[0].tokens}


@lru_cache(maxsize=256)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code if len(code) <= _MAX_CODE_LENGTH else ""):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    if len(parts) > 1 and "@" in parts[-1]:
        parts.pop()  # it is for text
    return [_Section(it, next(filter(None, map(_CONDITION.match, it)), None)) for it in parts]


def _section_for(number: float, sections: list[_Section]) -> tuple[_Section | None, bool]:
    """Return the section for a number, and whether it marks a negative number by itself."""
    if not any(section.condition for section in sections):
        index = 1 if number < 0 else 2 if number == 0 else 0
        section = sections[index if index < len(sections) else 0]
        # A section that differs from the first only in its colour needs a sign.
        return section, _literals(section).strip() != _literals(sections[0]).strip()
    for section in sections:
        test = section.condition
        if test is None or _COMPARISONS[test[1]](number, float(test[2])):
            return section, "-" in _literals(section)[:1]
    return None, False


def _literals(section: _Section) -> str:
    return "".join(map(_literal, section.tokens))


def _filled(tokens: list[str], digits: str) -> str:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(digits if it.lower() in _GENERAL else _literal(it) for it in tokens)
    point = tokens.index(".") if "." in tokens else len(tokens)
    # A comma between digits groups them. Each one after the last digit divides by 1,000.
    commas = [index for index, token in enumerate(tokens) if token == ","]
    is_grouped = any(places[0] < index < min(point, places[-1]) for index in commas)
    thousands = sum({*tokens[places[-1] + 1 : it + 1]} == {","} for it in commas)
    number = Decimal(digits).scaleb(2 * tokens.count("%") - 3 * thousands, _ROUNDING)
    decimals = sum(index > point for index in places)
    rounded = number.quantize(Decimal(1).scaleb(-decimals), context=_ROUNDING)
    whole, _, fraction = f"{rounded:f}".partition(".")
    before = _whole_part(tokens[:point], whole.lstrip("0"), is_grouped)
    after, has_digits = _decimal_part(tokens[point + 1 :], fraction.rstrip("0"))
    return before + ("." if has_digits or (point < len(tokens) and not decimals) else "") + after


def _whole_part(tokens: list[str], digits: str, is_grouped: bool) -> str:
    """Fill the digit places from the right. The first takes all the digits that are left."""
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    zeros = [index for index in places if tokens[index] == "0"]
    left = list(digits.zfill(sum(index >= zeros[0] for index in places) if zeros else 0))
    if is_grouped:
        left = [it + ("," if n and n % 3 == 0 else "") for n, it in enumerate(left[::-1])][::-1]
    parts = ["" if token in _DIGITS else _literal(token) for token in tokens]
    for index in reversed(places[1:]):
        parts[index] = left.pop() if left else ""
    parts.insert(places[0] if places else len(parts), "".join(left))
    return "".join(parts)


def _decimal_part(tokens: list[str], digits: str) -> tuple[str, bool]:
    places = [token for token in tokens if token in _DIGITS]
    digits = digits.ljust("".join(places).rfind("0") + 1, "0")
    left = iter(digits)
    return "".join(next(left, "") if it in _DIGITS else _literal(it) for it in tokens), bool(digits)


def _literal(token: str) -> str:
    """Return what a token shows: nothing for colours, conditions and padding, € for `[$€-407]`."""
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if token[0] in '"\\':
        return token[1:] if token[0] == "\\" else token.strip('"')
    return "" if token[0] in "_*," else token
