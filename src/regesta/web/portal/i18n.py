"""Translation of the portal's messages with gettext, and numbers and years in each language.

The messages are written in English, in the code and the templates. Each other language is one
`.po` file, in `locales/` beside this module or in the project's folder. `make messages` updates
those beside this module.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from string import Formatter

from babel import Locale, localedata
from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po
from babel.numbers import get_group_symbol

from regesta.errors import ConfigError, Translatable

SOURCE_LANGUAGE = "en"
LOCALES = Path(__file__).parent / "locales"
TEMPLATE = LOCALES / "portal.pot"  # all messages, untranslated

_FOUR_DIGITS = 1000
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}")
_ACCEPTED_LANGUAGE = re.compile(r"([a-z]{2,8})[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?")


class Translator:
    """The messages and formats of one language. A message that no file translates stays English.

    Where two of `files` translate a message, the earlier one wins.
    """

    def __init__(self, language: str, files: Iterable[Path]) -> None:
        self.language = language
        self.language_name = (Locale(language).display_name or language).capitalize()
        self._translations = NullTranslations()
        for file in files:
            self._translations.add_fallback(_compile(file))
        self._thousands = get_group_symbol(language)

    def gettext(self, message: str) -> str:
        return self._translations.gettext(message)

    def pgettext(self, context: str, message: str) -> str:
        """Translate a message that is spelt like another in English, but means something else."""
        return self._translations.pgettext(context, message)

    def ngettext(self, singular: str, plural: str, count: int) -> str:
        """Choose the form that the language uses for `count`, and fill in its `{count}`."""
        form = self._translations.ngettext(singular, plural, count)
        return form.format(count=self.number(count))

    def translate(self, value: object) -> str:
        """Translate an error's message, with the numbers and further messages in it."""
        if isinstance(value, Translatable):
            values = {name: self.translate(it) for name, it in value.values.items()}
            return self.gettext(value.template).format(**values)
        return self.number(value) if isinstance(value, int) else str(value)

    def number(self, number: int) -> str:
        # Babel's format_decimal is too slow for the hundreds of counts on a page.
        if number < _FOUR_DIGITS:
            return str(number)
        return f"{number:,}".replace(",", self._thousands)

    def year(self, year: int) -> str:
        """Write a year. One below 1000 gets its era, so that readers see that it is a year."""
        if year >= _FOUR_DIGITS or year == 0:
            return str(year)
        form = self.gettext("{year} BCE") if year < 0 else self.gettext("{year} CE")
        return form.format(year=abs(year))

    def year_range(self, first: int | None, last: int | None) -> str:
        """Write a range of years, of which either end may be open."""
        if first is None:
            return "" if last is None else self.gettext("until {year}").format(year=self.year(last))
        if last is None:
            return self.gettext("from {year}").format(year=self.year(first))
        if first == last:
            return self.year(first)
        if first < 0 <= last:
            return f"{self.year(first)} – " + self.gettext("{year} CE").format(year=last)
        return f"{abs(first)}–{self.year(last)}"


@cache
def translator_for(language: str) -> Translator:
    """Return the translator for a language that comes with regesta."""
    return Translator(language, LOCALES.glob(f"{language}.po"))


def load_translators(project_folder: Path) -> dict[str, Translator]:
    """Return a translator for English and for each `.po` file, by language code.

    A project's own file adds a language, or rewords messages in one that comes with regesta.
    """
    built_in = [SOURCE_LANGUAGE, *sorted(file.stem for file in LOCALES.glob("*.po"))]
    translators = {language: translator_for(language) for language in built_in}
    for file in sorted((project_folder / "locales").glob("*.po")):
        language = file.stem
        if not (_LANGUAGE_CODE.fullmatch(language) and localedata.exists(language)):
            raise ConfigError(f"{file} must be named by its language's code, such as fr.po.")
        translators[language] = Translator(language, [file, *LOCALES.glob(file.name)])
    return translators


def negotiate_language(accept_language: str, offered: Sequence[str]) -> str:
    """Choose the offered language that an Accept-Language header prefers, or else the first."""
    weights: dict[str, float] = {}
    for code, weight in _ACCEPTED_LANGUAGE.findall(accept_language[:200].lower()):
        weights.setdefault(code, float(weight or 1) - len(weights) * 1e-6)  # earlier ones win ties
    return max(offered, key=lambda code: max(weights.get(code, 0), 0))


def _compile(file: Path) -> GNUTranslations:
    """Compile a `.po` file in memory, so that a translator needs no build step."""
    compiled = BytesIO()
    try:
        with file.open("rb") as stream:
            catalog: Catalog = read_po(stream, file.stem, abort_invalid=True)
        catalog.locale = file.stem  # which gives the plural rule, unless the file states one
        for message in catalog:
            _check_placeholders(message)
        write_mo(compiled, catalog)
        return GNUTranslations(BytesIO(compiled.getvalue()))
    except (OSError, PoFileError, ValueError) as error:
        raise ConfigError(f"{file} cannot be used: {error}") from None


def _check_placeholders(message: Message) -> None:
    """Refuse a translation that could not be filled in, before a visitor meets it."""
    if not message.id or message.fuzzy:
        return
    english = message.id if isinstance(message.id, str) else message.id[-1]
    forms = [message.string] if isinstance(message.string, str) else message.string or ()
    for form in forms:
        try:
            is_usable = _placeholders(form) <= _placeholders(english)
        except ValueError:  # a brace without its partner
            is_usable = False
        if not is_usable:
            raise ValueError(f'line {message.lineno}: keep the braces as they are in "{english}".')


def _placeholders(text: str) -> set[tuple[str | None, ...]]:
    return {part[1:] for part in Formatter().parse(text) if part[1] is not None}
