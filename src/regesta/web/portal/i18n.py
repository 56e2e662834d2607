"""The interface's words, numbers and years in one language."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from babel.numbers import get_group_symbol

from regesta.web.portal.settings import Language

_FOUR_DIGITS = 1000
_WISH = re.compile(r"([a-z]{2,8})[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?")


class Translator:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.say: dict[str, str] = {
            key: entry[language]
            for file in sorted(Path(__file__).parent.glob("words*.toml"))
            for key, entry in tomllib.loads(file.read_text("utf-8")).items()
        }
        self._thousands = get_group_symbol(language)

    def number(self, number: int) -> str:
        if number < _FOUR_DIGITS:
            return str(number)
        return f"{number:,}".replace(",", self._thousands)

    def counted(self, key: str, count: int) -> str:
        return self.say[key].split("|")[count != 1].format(count=self.number(count))

    def year(self, year: int) -> str:
        """A number of few digits would not be known for a year."""
        if year >= _FOUR_DIGITS or year == 0:
            return str(year)
        return self.say["bce" if year < 0 else "ce"].format(year=abs(year))

    def span(self, first: int | None, last: int | None) -> str:
        if first is None:
            return "" if last is None else self.say["until"].format(year=self.year(last))
        if last is None:
            return self.say["since"].format(year=self.year(first))
        if first == last:
            return self.year(first)
        if first < 0 <= last:
            return f"{self.year(first)} – {self.say['ce'].format(year=last)}"
        return f"{abs(first)}–{self.year(last)}"


@cache
def translator_for(language: Language) -> Translator:
    return Translator(language)


def negotiate_language(accept_language: str, offered: Sequence[Language]) -> Language:
    """The one that the browser likes best, or else the first."""
    liking: dict[str, float] = {}
    for code, weight in _WISH.findall(accept_language[:200].lower()):
        liking.setdefault(code, float(weight or 1) - len(liking) * 1e-6)
    return max(offered, key=lambda code: max(liking.get(code, 0), 0))
