"""Java: steps that give the same results as Java's classes, for mappings that were migrated."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from regesta.errors import BadRecord
from regesta.mapping.java.dates import date_pattern, find_zone
from regesta.mapping.java.locales import NumberPattern
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.text import encode_url, strip_html
from regesta.mapping.java.values import Typed, as_instant, as_text, from_python
from regesta.mapping.step import step

_pattern = lru_cache(maxsize=256)(JavaPattern)
_number_pattern = lru_cache(maxsize=256)(NumberPattern)


@lru_cache(maxsize=256)
def _replacer(pattern: str, replacement: str) -> Callable[[str], str]:
    return _pattern(pattern).replacer(replacement)


def _check_pattern(pattern: str, group: int = 0) -> None:
    if not 0 <= group <= _pattern(pattern).groups:
        raise ValueError(f"the pattern has no group {group}.")


def _check_replacement(pattern: str, replacement: str) -> None:
    _replacer(pattern, replacement)


def _check_date(pattern: str, locale: str, zone: str) -> None:
    date_pattern(pattern, locale)
    find_zone(zone)


def _check_number(style: str, locale: str) -> None:
    _number_pattern(style, locale)


@step(check=_check_pattern)
def java_split(value: str, pattern: str) -> list[str]:
    r"""Cut at a Java regular expression.

    Example: ["Tides;Coasts"] | java_split("\p{Punct}") -> ["Tides", "Coasts"]
    """
    return _pattern(pattern).split(value)


@step(check=_check_replacement)
def java_replace(value: str, pattern: str, replacement: str) -> str:
    r"""Replace each match of a Java regular expression. `$1` is its first group.

    Example: ["The Tides"] | java_replace("^The (.*)", "$1") -> ["Tides"]
    """
    return _replacer(pattern, replacement)(value)


@step(check=_check_pattern)
def java_find(value: str, pattern: str, group: int = 0) -> list[str]:
    r"""Give the groups of the first match of a Java regular expression, or the one with a number.

    Example: ["340 p. ; 24 cm"] | java_find("(\d+) p\D+(\d+)") -> ["340", "24"]
    Example: ["Marsh, Ida"] | java_find("(.+), (.+)", group=2) -> ["Ida"]
    """
    groups = found.groups() if (found := _pattern(pattern).search(value)) else ()
    return [it for it in (groups[group - 1 : group] if group else groups) if it is not None]


@step(check=_check_date)
def java_date(value: str, pattern: str, locale: str = "en", zone: str = "UTC") -> str | None:
    """Read a time by a pattern of Java's SimpleDateFormat. Text that does not fit stays.

    Example: ["5/11/1987"] | java_date("dd/MM/yyyy") -> ["1987-11-05T00:00:00Z"]
    """
    try:
        moment = date_pattern(pattern, locale).parse(value.strip())
    except ValueError:
        return value if value.strip() else None
    return as_instant(Typed("time", moment.isoformat()), find_zone(zone))


@step(check=_check_number)
def java_number(value: str, style: str = "number", locale: str = "en") -> int | float | None:
    """Read a `number`, `integer`, `percent` or `currency` as a locale writes it, or reject.

    Example: ["1.234,50"] | java_number(locale="de-DE") -> [1234.5]
    """
    try:
        return _number_pattern(style, locale).parse(value.strip()) if value.strip() else None
    except ValueError as error:
        raise BadRecord("a number cannot be read", str(error)) from None


@step
def java_text(value: Any, decimals: int | None = None) -> str:
    """Write a number as Java does, or with so many decimals.

    Example: [0.0001] | java_text -> ["1.0E-4"]
    Example: [1.5] | java_text(decimals=2) -> ["1.50"]
    """
    if decimals is None or isinstance(value, bool) or not isinstance(value, int | float):
        return as_text(from_python(value))
    return f"{Decimal(repr(value)):.{decimals}f}"


@step
def java_time(value: str, parsed: bool = False, zone: str = "UTC") -> str:
    """Write a time as Java writes a database's timestamp, or one that it has `parsed`.

    Example: ["2015-03-01T09:00:00Z"] | java_time -> ["2015-03-01 09:00:00.0"]
    Example: ["2015-03-01T09:00:00Z"] | java_time(parsed=true) -> ["Sun Mar 01 09:00:00 UTC 2015"]
    """
    local = datetime.fromisoformat(value).astimezone(find_zone(zone)).replace(tzinfo=None)
    return as_text(Typed("time", local.isoformat(), parsed))


@step
def java_url(value: str) -> str:
    """Encode text for the query of a URL.

    Example: ["salt & bread"] | java_url -> ["salt+%26+bread"]
    """
    return encode_url(value)


@step
def strip_tags(value: str) -> str:
    r"""Remove HTML as Solr does: block tags become line ends, and white space stays.

    Example: ["Salt<br>&amp; <b>bread</b>"] | strip_tags -> ["Salt\n& bread"]
    """
    return strip_html(value)


@step(whole=True, single=True)
def fill_in(values: list[str], template: str) -> list[str]:
    """Put the values, in order, in place of each `{}`. It gives nothing if one is missing.

    Example: ["141.3", "38.4"] | fill_in("POINT({} {})") -> ["POINT(141.3 38.4)"]
    Example: ["141.3"] | fill_in("POINT({} {})") -> []
    """
    first, *rest = template.split("{}")
    if len(values) != len(rest):
        return []
    return [first + "".join(value + text for value, text in zip(values, rest, strict=True))]


@step(whole=True, single=True)
def named_fields(values: list[Any], one: str = "", several: str = "") -> list[dict[str, Any]]:
    """Make one object of objects with a `name` and a `value`, for the rule `"*"`.

    `one` and `several` list the names, or patterns, that take the first value or all of them. Any
    other name is dropped.

    Example: [{"name": "ink_s", "value": "gall"}] | named_fields(one="*_s") -> [{"ink_s": "gall"}]
    """
    fields: dict[str, Any] = {}
    choices = [(it, False) for it in one.split()] + [(it, True) for it in several.split()]
    choices.sort(key=lambda choice: ("*" in choice[0], -len(choice[0])))
    for each in (it for it in values if isinstance(it, dict) and {"name", "value"} <= it.keys()):
        name, items = str(each["name"]), each["value"]
        items = items if isinstance(items, list) else [items]
        match next((is_list for it, is_list in choices if fnmatchcase(name, it)), None):
            case True:
                fields.setdefault(name, []).extend(items)
            case False:
                fields.setdefault(name, items[0])
    return [fields] if fields else []
