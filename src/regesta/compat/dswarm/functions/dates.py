"""Dates, by Java's patterns."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from babel.dates import format_date, format_datetime

from regesta.compat.dswarm.functions.parameters import Function, Parameters
from regesta.mapping.java.dates import date_pattern
from regesta.mapping.java.locales import find_locale
from regesta.mapping.java.zones import find_zone


def dateformat(parameters: Parameters) -> Function:
    """d:swarm read the names of months in its server's language, which may have been either."""
    style = parameters.choice("outputformat", "LONG", "FULL", "MEDIUM", "SHORT").lower()
    language = parameters.get("language") or "en"
    locale, written = find_locale(language), parameters.get("inputformat") or "dd.MM.yyyy"
    patterns = [date_pattern(written, each) for each in (language, "en")]

    def convert(value: str) -> str:
        for pattern in patterns:
            with suppress(ValueError):
                return format_date(pattern.parse(value).date(), style, locale)
        return value

    return convert


def timestamp(parameters: Parameters) -> Function:
    pattern = parameters.get("format") or "timestamp"
    if pattern == "timestamp":
        return lambda _: str(int(time.time()))
    zone = find_zone(parameters.get("timezone") or "UTC")
    locale = find_locale(parameters.get("language") or "en")
    return lambda _: format_datetime(datetime.now(UTC), pattern, zone, locale)
