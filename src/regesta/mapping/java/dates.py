"""Dates and times as in Java: the patterns of SimpleDateFormat, and the names of time zones."""

import re
from calendar import monthrange
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from regesta.mapping.java.locales import find_locale

_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?")
_ZONE_HOURS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
# As the name of a zone, and not after a time, these include their summer time.
_PLACES = {
    "CET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "CST": "America/Chicago",
    "PST": "America/Los_Angeles",
}

_PART = re.compile(r"([a-zA-Z])\1*|'((?:[^']|'')*)'|[^a-zA-Z']+|'")
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "y": lambda moment: moment.year,
    "Y": lambda moment: moment.year,
    "M": lambda moment: moment.month,
    "L": lambda moment: moment.month,
    "d": lambda moment: moment.day,
    "D": lambda moment: moment.timetuple().tm_yday,
    "u": lambda moment: moment.isoweekday(),
    "H": lambda moment: moment.hour,
    "k": lambda moment: moment.hour or 24,
    "K": lambda moment: moment.hour % 12,
    "h": lambda moment: moment.hour % 12 or 12,
    "m": lambda moment: moment.minute,
    "s": lambda moment: moment.second,
    "S": lambda moment: moment.microsecond // 1000,
}
_YEARS_BACK = 80  # how far a year of two digits may lie in the past

_Part = str | tuple[str, int]  # text, or a letter and how often it is repeated


class DatePattern:
    """A pattern of SimpleDateFormat, such as "dd.MM.yyyy", for reading and writing times."""

    def __init__(self, pattern: str, locale: str = "en") -> None:
        self._locale = locale
        self._parts = [_part(found, pattern) for found in _PART.finditer(pattern)]
        self._fields = [part for part in self._parts if not isinstance(part, str)]
        following = [*self._parts[1:], ""]
        expression = "".join(map(self._expression, self._parts, following))
        self._match = re.compile(expression, re.IGNORECASE).match

    def parse(self, text: str) -> datetime:
        """Read a time, or raise `ValueError`. As in Java, 31 April is 1 May and more text is
        ignored.
        """
        if not (found := self._match(text)):
            raise ValueError(f'"{text}" does not fit the date format')
        numbers, zone = {"y": 1970, "M": 1, "d": 1}, None
        for (letter, width), written in zip(self._fields, found.groups(), strict=True):
            if letter in "zZX":
                zone = _fixed_zone(written.upper())
            elif _is_number(letter, width):
                is_short_year = letter == "y" and width <= 2 == len(written)
                numbers[letter] = _full_year(int(written)) if is_short_year else int(written)
            else:
                numbers[letter] = _numbers_by_name(letter, self._locale)[written.lower()]
        try:
            return _assemble(numbers).replace(tzinfo=zone)
        except OverflowError:
            raise ValueError(f'"{text}" is out of range') from None

    def format(self, moment: datetime) -> str:
        return "".join(p if isinstance(p, str) else self._write(*p, moment) for p in self._parts)

    def _expression(self, part: _Part, following: _Part) -> str:
        if isinstance(part, str):
            return f"(?-i:{re.escape(part)})"
        letter, width = part
        if letter in "zZX":
            zones = "|".join(_ZONE_HOURS)
            return rf"[ \t]*((?:GMT|UTC)?[+-]\d\d?:?(?:\d\d)?|{zones})"
        if not _is_number(letter, width):
            names = sorted(_numbers_by_name(letter, self._locale), key=len, reverse=True)
            return rf"[ \t]*({'|'.join(map(re.escape, names))})"
        abuts = not isinstance(following, str) and _is_number(*following)
        return rf"[ \t]*(\d{{1,{width if abuts else 9}}}+)"

    def _write(self, letter: str, width: int, moment: datetime) -> str:
        if _is_number(letter, width):
            number = _NUMBERS[letter](moment)
            return f"{number % 100 if (letter, width) == ('y', 2) else number:0{width}}"
        if letter == "z":
            return moment.tzname() or "UTC"
        if letter in "ZX":
            offset = moment.strftime("%z") or "+0000"
            spellings = (offset[:3], offset, f"{offset[:3]}:{offset[3:]}")
            is_zero = offset == "+0000"
            return offset if letter == "Z" else "Z" if is_zero else spellings[min(width, 3) - 1]
        number = {"M": moment.month, "E": moment.weekday(), "a": moment.hour // 12, "G": 1}[letter]
        return _names(letter, self._locale, "wide" if width > 3 else "abbreviated")[number]


date_pattern = lru_cache(maxsize=256)(DatePattern)


def find_zone(name: str) -> tzinfo:
    """Return the time zone that Java knows by this name, or raise `ValueError`."""
    place = _PLACES.get(name.upper(), name)
    try:
        return _fixed_zone(place) or ZoneInfo(place)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'there is no time zone "{name}". Write it like "Asia/Tokyo".') from None


def add_months(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def _fixed_zone(written: str) -> tzinfo | None:
    """Return the zone for an offset or an abbreviation that stands after a time."""
    if offset := _OFFSET.fullmatch(written):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    if (known := _ZONE_HOURS.get(written.upper())) is not None:
        return timezone(timedelta(hours=known)) if known else UTC
    return None


def _part(found: re.Match[str], pattern: str) -> _Part:
    letter, quoted = found.groups()
    if found[0] == "'" or (letter and letter not in _NUMBERS and letter not in "GEazZX"):
        raise ValueError(f'the date format "{pattern}" cannot be used because of its {found[0]}.')
    if letter:
        return {"L": "M", "Y": "y"}.get(letter, letter), len(found[0])
    return found[0] if quoted is None else quoted.replace("''", "'") or "'"


def _is_number(letter: str, width: int) -> bool:
    return letter in _NUMBERS and not (letter == "M" and width > 2)


def _names(letter: str, locale: str, width: str) -> Mapping[int, str]:
    known = find_locale(locale)
    if letter == "a":
        periods = known.day_periods["format"]["abbreviated"]
        return {0: periods["am"], 1: periods["pm"]}
    if letter == "G":
        return {1: known.eras[width][1]}
    names: Mapping[int, str] = (known.months if letter == "M" else known.days)["format"][width]
    return names


@cache
def _numbers_by_name(letter: str, locale: str) -> dict[str, int]:
    named = [pair for w in ("wide", "abbreviated") for pair in _names(letter, locale, w).items()]
    if letter == "M":  # in many languages a month is spelt otherwise where it stands alone
        alone = find_locale(locale).months["stand-alone"]
        named += [*alone["wide"].items(), *alone["abbreviated"].items()]
    return {it.lower(): number for number, name in named for it in (name, name.rstrip("."))}


def _full_year(digits: int) -> int:
    earliest = datetime.now(UTC).year - _YEARS_BACK
    return earliest + (digits - earliest) % 100


def _assemble(numbers: Mapping[str, int]) -> datetime:
    get = numbers.get
    clock = 0 if get("h") == 12 else get("h", get("K", 0))
    hours = get("H", get("k", clock + 12 * get("a", 0)) % 24)
    month = add_months(datetime(numbers["y"], 1, 1), numbers["M"] - 1)
    days = get("D", numbers["d"]) - 1
    return month + timedelta(days, get("s", 0), 0, get("S", 0), get("m", 0), hours)
