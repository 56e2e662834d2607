"""Locales as in Java: their names, and numbers as each of them writes them."""

import re
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale


_STYLES = ("number", "integer", "percent", "currency")


@cache
def find_locale(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(name.strip().replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f'there is no locale "{name}". Write it like "de-DE".') from None


class NumberPattern:
    """Java's NumberFormat, which reads a number, an integer, a percentage or an amount of money."""

    def __init__(self, style: str, locale: str = "en") -> None:
        from babel import numbers

        if (style := style.lower()) not in _STYLES:
            raise ValueError(f'formatStyle is "{style}". Choose from: {", ".join(_STYLES)}.')
        known = find_locale(locale)
        self._style = style
        self._group, self._point = (
            numbers.get_group_symbol(known),
            numbers.get_decimal_symbol(known),
        )
        group = r"\s" if self._group.isspace() else re.escape(self._group)
        fraction = "" if style == "integer" else rf"(?:{re.escape(self._point)}(\d*))?"
        digits = rf"((?:[{group}]*\d)*){fraction or '()'}(E-?\d{{1,3}})?"
        unit = {"percent": r"\s?%", "currency": r"\s?[^\d\s.,+-]+\s?"}.get(style)
        around = rf"(?=.*{unit})(?:{unit})?{digits}(?:{unit})?" if unit else digits
        self._match = re.compile(rf"([-−])?{around}").fullmatch

    def parse(self, text: str) -> int | float:
        """Read a number, or raise `ValueError`. A whole number is an integer, however written."""
        found = self._match(text)
        if not found or not (found[2] or found[3]):
            raise ValueError(f'"{text}" is not in the format "{self._style}"')
        sign, whole, fraction, exponent = found.groups("")
        whole = re.sub(r"\D", "", whole)
        number = Decimal(f"{sign and '-'}{whole or 0}.{fraction or 0}{exponent}")
        if self._style == "percent":
            number /= 100
        return int(number) if number == int(number) and abs(number) < 2**63 else float(number)
