"""Solr's date math."""

import re
from datetime import datetime, timedelta

from regesta.mapping.java.dates import add_months

_MATH = re.compile(r"(?:/|([+-]\d+))(YEAR|MONTH|DAY|DATE|HOUR|MINUTE|SECOND|MILLI(?:SECOND)?)S?")
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MILLI")


def date_math(expression: str, now: datetime) -> datetime:
    """Such as "NOW-3DAYS/DAY"."""
    steps = expression.replace("NOW", "").strip().upper()
    if _MATH.sub("", steps):
        raise ValueError(f"'{expression}' is no date math such as 'NOW-3DAYS'.")
    for amount, name in _MATH.findall(steps):
        unit = "DAY" if name == "DATE" else "MILLI" if name.startswith("MILLI") else name
        now = _add(now, int(amount), unit) if amount else _round_down(now, unit)
    return now


def _add(moment: datetime, amount: int, unit: str) -> datetime:
    if unit in ("YEAR", "MONTH"):
        return add_months(moment, amount * (12 if unit == "YEAR" else 1))
    return moment + timedelta(**{"milliseconds" if unit == "MILLI" else f"{unit.lower()}s": amount})


def _round_down(moment: datetime, unit: str) -> datetime:
    starts = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
    return moment.replace(**dict(list(starts.items())[_UNITS.index(unit) :]))  # type: ignore[arg-type]
