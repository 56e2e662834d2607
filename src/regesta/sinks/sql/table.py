"""A target table: its columns, the conversion of values for them, and its SQL statements."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

import sqlalchemy as sql
from sqlalchemy import Column, Connection, types
from sqlalchemy.exc import NoSuchTableError

from regesta.errors import BadRecord, ConfigError, suggest
from regesta.formats.times import read_time
from regesta.model.document import to_json
from regesta.sql.clock import MysqlZone
from regesta.sql.values import Values, chunks, comparison_key, in_values, untyped

Row = dict[str, Any]  # by column
RowKey = tuple[str | None, ...]  # of a row: what `alike` makes of its key

DEFAULT = object()  # as a value: whatever the column has when none is given

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MAX_DIGITS = 1_000  # in digits

_VARYING_DEFAULT = re.compile(r"\(\d*\)|current_|localtime|next ?val|'now'", re.IGNORECASE)


class TargetTable:
    """A table as the database describes it, with the statements that read and change its rows."""

    def __init__(
        self, connection: Connection, name: str, kind: str, zone: tzinfo, unwraps: bool
    ) -> None:
        self.name, self._connection, self._kind = name, connection, kind
        self.reflected = reflected = _reflect(connection, name)
        writable = [column for column in reflected.columns if column.computed is None]
        timestamps = {c.name for c in writable if isinstance(c.type, sql.TIMESTAMP)}
        session = MysqlZone(connection) if timestamps and kind == "mysql" else None
        self.converters = {
            c.name: _ColumnConverter(
                c, kind, zone, unwraps, session if c.name in timestamps else None
            )
            for c in writable
        }
        self.primary_key = [column.name for column in reflected.primary_key]
        self.defaults = {c.name: _default(c) for c in writable if c.server_default is not None}
        self._by_normalised_name = {
            _normalised_name(name): name for name in reversed(self.converters)
        }
        columns: Iterable[Any] = (sql.column(column.name) for column in reflected.columns)
        self._table = sql.table(reflected.name, *columns, schema=reflected.schema)

    def find(self, field: str) -> str | None:
        """Find the column for a field, ignoring letter case, spaces, hyphens and underscores."""
        return (
            field
            if field in self.converters
            else self._by_normalised_name.get(_normalised_name(field))
        )

    def column(self, name: str, option: str) -> str:
        if found := self.find(name):
            return found
        raise ConfigError(
            f'{option}: {self.name} has no column "{name}".{suggest(name, self.converters)}'
        )

    def key_of(self, row: Row, columns: Sequence[str]) -> RowKey:
        return comparison_key(self._unpadded(column, row.get(column)) for column in columns)

    def select(
        self, columns: Iterable[str], by: Sequence[str], rows: Iterable[Row]
    ) -> dict[RowKey, list[Row]]:
        """Fetch the stored rows that agree with one of `rows` in the columns `by`."""
        names = list(dict.fromkeys([*by, *columns]))
        query = sql.select(*(self._table.c[name] for name in names))
        wanted = {self.key_of(row, by): tuple(row[name] for name in by) for row in rows}
        found = defaultdict(list)
        for chunk in map(set, chunks(wanted)):
            condition = in_values([self._table.c[name] for name in by], [wanted[n] for n in chunk])
            for values in self._connection.execute(query.where(condition)):
                row = dict(zip(names, values, strict=True))
                if (name := self.key_of(row, by)) in chunk:
                    found[name].append(row)
        return dict(found)

    def insert(self, rows: Sequence[Row]) -> None:
        given = [{n: v for n, v in row.items() if v is not DEFAULT} for row in self._numbered(rows)]
        shapes = defaultdict(list)
        for row in given:
            shapes[frozenset(row)].append(row)
        for same in shapes.values():
            self._connection.execute(sql.insert(self._table), same)

    def update(self, changes: Iterable[tuple[Row, Row]]) -> None:
        """Update rows. Each change is a pair: the values that find a row, and its new values."""
        shapes: dict[Any, list[Values]] = defaultdict(list)
        for where, new in changes:
            values = [value for value in new.values() if value is not DEFAULT]
            reset = tuple(name for name, value in new.items() if value is DEFAULT)
            names = tuple(name for name in new if name not in reset)
            shapes[tuple(where), names, reset].append((*where.values(), *values))
        for (by, names, reset), rows in shapes.items():
            settings: Row = {n: untyped(f"v{i}", None) for i, n in enumerate(names, len(by))}
            settings |= {name: self.defaults[name] for name in reset}
            self._run(sql.update(self._table).where(*self._equal(by)).values(settings), rows)

    def delete(self, by: Sequence[str], rows: Iterable[Row]) -> None:
        statement = sql.delete(self._table).where(*self._equal(by))
        self._run(statement, [tuple(row[name] for name in by) for row in rows])

    def _equal(self, names: Sequence[str]) -> list[Any]:
        return [self._table.c[name] == untyped(f"v{i}", None) for i, name in enumerate(names)]

    def _run(self, statement: sql.Executable, rows: Sequence[Values]) -> None:
        if rows:
            self._connection.execute(
                statement, [{f"v{i}": v for i, v in enumerate(r)} for r in rows]
            )

    def _unpadded(self, column: str, value: Any) -> Any:
        is_padded = type(value) is str and isinstance(self.reflected.c[column].type, types.CHAR)
        return value.rstrip(" ") if is_padded else value

    def _numbered(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Number new rows on from the highest id, where the database does not number them."""
        if len(self.primary_key) != 1 or self._is_auto_increment(name := self.primary_key[0]):
            return rows
        given = [row[name] for row in rows if row.get(name) is not None]
        if len(given) == len(rows):
            return rows
        highest = self._connection.scalar(sql.select(sql.func.max(self._table.c[name])))
        numbered = enumerate(rows, max([highest or 0, *given]) + 1)
        return [row | {name: n} if row.get(name) is None else row for n, row in numbered]

    def _is_auto_increment(self, name: str) -> bool:
        column = self.reflected.c[name]
        if not isinstance(column.type, types.Integer) or column.foreign_keys:
            return True
        if self._kind == "sqlite":
            return type(column.type) is types.INTEGER
        return column.autoincrement is True or column.server_default is not None


class _ColumnConverter:
    """Converts a document's value to what one column takes.

    `zone` is the zone of times that the column holds without one. `session` is given for a MySQL
    TIMESTAMP, which is written in the session's zone.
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
                raise BadRecord(f'"{self._name}" has several values: {cure}', _excerpt(value))
            value = value[0] if value else None
        if value is None or (value == "" and self._needs != "text"):
            return None
        try:
            value = self._convert(value)
        except (ValueError, TypeError, KeyError, ArithmeticError):
            cause = f'the column "{self._name}" needs {self._needs}'
            raise BadRecord(cause, _excerpt(value)) from None
        return str(value) if self._is_sqlite and isinstance(value, date | Decimal) else value

    def _choose(self) -> tuple[str, Callable[[Any], Any]]:
        choices: list[tuple[Any, str, Callable[[Any], Any]]] = [
            (types.JSON, "JSON", _json),
            (types.ARRAY, "a list", lambda value: value if type(value) is list else [value]),
            (types.Boolean, "true or false", lambda value: _BOOLEANS[_text(value).lower()]),
            (types.Integer, "a whole number", _integer),
            (types.Float, "a number", lambda value: float(_number(value))),
            (types.Numeric, "a number", _number),
            (types.DateTime, "a date, with or without a time", self._time),
            (types.Date, "a date", _date),
            (types.Uuid, "a UUID", lambda value: str(UUID(_text(value)))),
        ]
        for kind, needs, convert in choices:
            if isinstance(self._type, kind):
                return needs, convert
        return "text", _untyped_value if isinstance(self._type, types.NullType) else _text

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


def _untyped_value(value: Any) -> Any:
    return _json(value) if isinstance(value, dict | list) else value


def _number(value: Any) -> Decimal:
    number = Decimal(_text(value))
    if not number.is_finite() or abs(number.adjusted()) > _MAX_DIGITS:
        raise ValueError(value)
    return number


def _integer(value: Any) -> int:
    """Convert to a whole number. True and false count too, as MySQL's booleans are numbers."""
    if (word := _text(value).lower()) in _BOOLEANS:
        return int(_BOOLEANS[word])
    if (number := _number(value)) != int(number):
        raise ValueError(value)
    return int(number)


def _date(value: Any) -> date:
    if (moment := read_time(value)) is None:
        raise ValueError(value)
    return moment.date()


def _excerpt(value: Any) -> str:
    return _json(value)[:100]


def _reflect(connection: Connection, name: str) -> sql.Table:
    schema, _, table = name.rpartition(".")
    try:
        return sql.Table(
            table,
            sql.MetaData(),
            schema=schema or None,
            autoload_with=connection,
            resolve_fks=False,
        )
    except NoSuchTableError:
        known = sql.inspect(connection).get_table_names(schema or None)
        raise ConfigError(
            f'the database has no table "{name}", and load makes none.{suggest(table, known)}'
        ) from None


def _default(column: Column[Any]) -> Any:
    """Return a column's default as SQL, or None if it differs from row to row."""
    written = getattr(column.server_default, "arg", None)
    return None if written is None or _VARYING_DEFAULT.search(str(written)) else written


def _normalised_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())
