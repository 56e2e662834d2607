"""A document's value as its column takes it."""

from collections.abc import Callable
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import Column, types

from regesta.errors import BadRecord
from regesta.formats.times import read_time
from regesta.model.document import to_json
from regesta.sql.clock import MysqlZone

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LONGEST_NUMBER = 1_000  # in digits


class Cell:
    """Converts for one column. `zone` is that of times which the column holds without one.

    `session` is given for a MySQL TIMESTAMP, which is written in the session's zone.
    """

    def __init__(
        self, column: Column[Any], kind: str, zone: tzinfo, unwraps: bool, session: MysqlZone | None
    ) -> None:
        self._session = session
        self._name, self._type, self._zone = column.name, column.type, zone
        self._is_sqlite = kind == "sqlite"
        self._takes_lists = isinstance(column.type, types.JSON | types.ARRAY)
        self._unwraps = unwraps and not self._takes_lists
        self._needs, self._convert = self._choose()

    def __call__(self, value: Any) -> Any:
        if self._unwraps and type(value) is list:
            if len(value) > 1:
                cure = "end its chain with first, join or to_php_list"
                raise BadRecord(f'"{self._name}" has several values: {cure}', _shown(value))
            value = value[0] if value else None
        if value is None or (value == "" and self._needs != "text"):
            return None
        try:
            value = self._convert(value)
        except (ValueError, TypeError, KeyError, ArithmeticError):
            cause = f'the column "{self._name}" needs {self._needs}'
            raise BadRecord(cause, _shown(value)) from None
        return str(value) if self._is_sqlite and isinstance(value, date | Decimal) else value

    def _choose(self) -> tuple[str, Callable[[Any], Any]]:
        choices: list[tuple[Any, str, Callable[[Any], Any]]] = [
            (types.JSON, "JSON", _json),
            (types.ARRAY, "a list", lambda value: value if type(value) is list else [value]),
            (types.Boolean, "true or false", lambda value: _TRUTH[_text(value).lower()]),
            (types.Integer, "a whole number", _whole),
            (types.Float, "a number", lambda value: float(_number(value))),
            (types.Numeric, "a number", _number),
            (types.DateTime, "a date, with or without a time", self._time),
            (types.Date, "a date", _day),
            (types.Uuid, "a UUID", lambda value: str(UUID(_text(value)))),
        ]
        for kind, needs, convert in choices:
            if isinstance(self._type, kind):
                return needs, convert
        return "text", _as_it_is if isinstance(self._type, types.NullType) else _text

    def _time(self, value: Any) -> datetime:
        if (moment := read_time(value)) is None:
            raise ValueError(value)
        if self._session or getattr(self._type, "timezone", False):
            moment = moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
            return self._session.local(moment) if self._session else moment
        return moment.astimezone(self._zone).replace(tzinfo=None) if moment.tzinfo else moment


def _text(value: Any) -> str:
    return value if type(value) is str else _json(value)


def _json(value: Any) -> str:
    return to_json(value).decode()


def _as_it_is(value: Any) -> Any:
    return _json(value) if isinstance(value, dict | list) else value


def _number(value: Any) -> Decimal:
    number = Decimal(_text(value))
    if not number.is_finite() or abs(number.adjusted()) > _LONGEST_NUMBER:
        raise ValueError(value)
    return number


def _whole(value: Any) -> int:
    """MySQL's truth values are numbers too."""
    if (word := _text(value).lower()) in _TRUTH:
        return int(_TRUTH[word])
    if (number := _number(value)) != int(number):
        raise ValueError(value)
    return int(number)


def _day(value: Any) -> date:
    if (moment := read_time(value)) is None:
        raise ValueError(value)
    return moment.date()


def _shown(value: Any) -> str:
    return _json(value)[:100]
