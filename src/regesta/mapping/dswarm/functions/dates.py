"""Dates, by Java's patterns."""

import re
import time
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from babel import Locale, UnknownLocaleError
from babel.dates import format_date, format_datetime, get_timezone

from regesta.mapping.dswarm.functions.parameters import Function, Parameters

_TOKEN = re.compile(r"'((?:[^']|'')*)'|(([a-zA-Z])\3*)|(.)", re.DOTALL)
_NUMERIC = "yYMLdDFuwWHhKkmsS"
_OFFSET = re.compile(r"(?:GMT|UTC)([+-])([0-9]{1,2})(?::?([0-9]{2}))?")


def dateformat(parameters: Parameters) -> Function:
    style = parameters.choice("outputformat", "LONG", "FULL", "MEDIUM", "SHORT").lower()
    locale = _locale(parameters)
    months = {
        name.casefold().rstrip("."): number
        for known in (Locale("en"), locale)
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for number, name in known.months[context][width].items()
    }
    pattern = _reading(parameters.get("inputformat") or "dd.MM.yyyy")

    def convert(value: str) -> str:
        found = pattern.match(value)
        try:
            return format_date(_date(found.groupdict(), months), style, locale) if found else value
        except (KeyError, ValueError, OverflowError):
            return value

    return convert


def timestamp(parameters: Parameters) -> Function:
    pattern = parameters.get("format") or "timestamp"
    if pattern == "timestamp":
        return lambda _: str(int(time.time()))
    zone, locale = _zone(parameters.get("timezone") or "UTC"), _locale(parameters)
    _reading(pattern)  # refuses letters that Java does not know
    return lambda _: format_datetime(datetime.now(UTC), pattern, zone, locale)


def _locale(parameters: Parameters) -> Locale:
    language = parameters.get("language") or "en"
    try:
        return Locale.parse(language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f'no language "{language}". Give a code such as "de".') from None


def _zone(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    try:
        return get_timezone(name)
    except LookupError:
        raise ValueError(f'no time zone "{name}". Give one such as "Europe/Berlin".') from None


def _reading(pattern: str) -> re.Pattern[str]:
    """A number takes all digits that come, unless another number follows it directly."""
    tokens = list(_TOKEN.finditer(pattern))
    parts: list[str] = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        quoted, run, letter, other = token.groups()
        if not run:
            parts.append(re.escape(other or quoted.replace("''", "'") or "'"))
            continue
        if _is_number(token):
            is_abutting = following is not None and _is_number(following)
            part = f"[0-9]{{{len(run)}}}" if is_abutting else "[0-9]++"
        elif letter in "MLEGazZX":
            part = r"[\w+:-]+" if letter in "zZX" else r"[^\W\d]+\.?"
        else:
            raise ValueError(f'the date pattern "{pattern}" has the unknown letter "{letter}".')
        name = "yy" if run in ("y", "yy") else letter.replace("L", "M").replace("Y", "y")
        is_new = not any(f"<{name}>" in each for each in parts)
        parts.append(rf"[ \t]*(?P<{name}>{part})" if is_new else rf"[ \t]*{part}")
    return re.compile("".join(parts))


def _is_number(token: re.Match[str]) -> bool:
    letter = token[3] or " "
    return letter in _NUMERIC and not (letter in "ML" and len(token[2]) > 2)


def _date(parts: dict[str, str], months: dict[str, int]) -> date:
    """Java is lenient: the 32nd of January is the 1st of February."""
    year = int(parts.get("y") or parts.get("yy") or 1970)
    if len(parts.get("yy", "")) == 2:
        earliest = date.today().year - 80
        year = earliest + (year - earliest) % 100
    written = parts.get("M", "1")
    month = int(written) if written.isdecimal() else months[written.casefold().rstrip(".")]
    more_years, month = divmod(month - 1, 12)
    days = int(parts.get("d") or parts.get("D") or 1) - 1
    return date(year + more_years, month + 1, 1) + timedelta(days)
