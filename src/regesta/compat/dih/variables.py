"""Variables such as ${item.id}, and evaluators such as ${dih.functions.encodeUrl(item.title)}."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any

from msgspec import Struct

from regesta.mapping.java.dates import add_months, date_pattern, find_zone
from regesta.mapping.java.text import encode_url
from regesta.mapping.java.values import Row, Typed, Value, as_text, from_python, to_python

DELTA = "dih.delta"  # the changed key, which counts as the row of an entity
NOW = "dih.now"  # the database's clock at the start of the import
EVALUATORS = ("escapeSql", "encodeUrl", "escapeQueryChars", "formatDate")
VARIABLE = re.compile(r"\$\{(.*?)\}")

_DATE_MATH = re.compile(
    r"(?:/|([+-]\d+))(YEAR|MONTH|DAY|DATE|HOUR|MINUTE|SECOND|MILLI(?:SECOND)?)S?"
)
_DATE_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MILLI")

_CALL = re.compile(r"dih\.functions\.(\w+)\((.*)\)")
_ARGUMENT = re.compile(r"\s*(?:'((?:\\'|[^'])*)'|((?:[^,'()]|\([^()]*\))+?))\s*(?:,|$)")
_SPECIAL_TO_SOLR = re.compile(r'[\\+\-!():^\[\]"{}~*?|&;/\s]')


class VariableScope(Struct, gc=False):
    """The values that variables refer to at one place in the tree of entities."""

    values: Mapping[str, Value]  # the variables of the whole import, by their full names
    functions: Mapping[str, Callable[..., Any]]  # the user's evaluators
    rows: Mapping[str, Row] = {}  # the current row of each entity, outermost first

    def within(self, entity: str, row: Row) -> "VariableScope":
        return VariableScope(self.values, self.functions, {**self.rows, entity: row})


class VariableName(Struct, frozen=True):
    """A plain variable, such as ${item.id}."""

    full: str
    entity: str  # empty if it has no prefix
    column: str

    def value(self, scope: VariableScope) -> Value:
        if (row := scope.rows.get(self.entity)) is not None:
            return row.get(self.column)
        if not self.entity:
            for row in reversed(list(scope.rows.values())):
                if self.column in row:
                    return row[self.column]
        return scope.values.get(self.full)

    def names(self) -> Iterator["VariableName"]:
        yield self


class EvaluatorCall(Struct, frozen=True):
    """A variable that calls an evaluator, such as ${dih.functions.escapeSql(item.title)}."""

    function: str
    arguments: tuple["str | VariableName | EvaluatorCall", ...]

    def value(self, scope: VariableScope) -> Value:
        """Call the evaluator. Raises ValueError for arguments that it cannot use."""
        given = [it if isinstance(it, str) else it.value(scope) for it in self.arguments]
        if self.function not in EVALUATORS:
            return from_python(scope.functions[self.function](*map(to_python, given)))
        if given[0] is None:
            return None
        if self.function == "formatDate":
            is_math = isinstance(self.arguments[0], str)
            now = to_python(scope.values[NOW]) if is_math else None
            return _format_date(now, given[0], *map(as_text, given[1:]))
        return _escape(self.function, as_text(given[0]))

    def names(self) -> Iterator[VariableName]:
        if self.function == "formatDate" and isinstance(self.arguments[0], str):
            yield _parse_name(NOW)
        for argument in self.arguments:
            if not isinstance(argument, str):
                yield from argument.names()


Variable = VariableName | EvaluatorCall


class TextTemplate(Struct, frozen=True):
    """An attribute's value, split into literal text and variables."""

    parts: tuple[str | VariableName | EvaluatorCall, ...]

    @property
    def variables(self) -> list[Variable]:
        return [part for part in self.parts if not isinstance(part, str)]

    def names(self) -> Iterator[VariableName]:
        for variable in self.variables:
            yield from variable.names()

    def fill(self, scope: VariableScope) -> str:
        return "".join([p if isinstance(p, str) else as_text(p.value(scope)) for p in self.parts])


@lru_cache(maxsize=4096)
def parse_template(text: str) -> TextTemplate:
    """Parse an attribute's value. Raises ValueError if an evaluator's arguments are wrong."""
    pieces = enumerate(VARIABLE.split(text))
    return TextTemplate(tuple(parse_variable(it) if odd % 2 else it for odd, it in pieces if it))


def parse_variable(written: str) -> Variable:
    """Parse the text between "${" and "}"."""
    written = re.sub(r"^dataimporter\.", "dih.", written.strip())
    if not (call := _CALL.fullmatch(written)):
        return _parse_name(written)
    function, listed = call.groups()
    found = list(_ARGUMENT.finditer(listed))
    counts = range(2, 5) if function == "formatDate" else [1] if function in EVALUATORS else None
    if "".join(it[0] for it in found) != listed or (counts and len(found) not in counts):
        raise ValueError(f"the arguments of ${{{written}}} are wrong.")
    arguments = (parse_variable(it[2]) if it[2] else it[1].replace("\\'", "'") for it in found)
    return EvaluatorCall(function, tuple(arguments))


def _parse_name(full: str) -> VariableName:
    if full.startswith(f"{DELTA}."):
        return VariableName(full, DELTA, full.removeprefix(f"{DELTA}."))
    entity, dot, column = full.partition(".")
    return VariableName(full, entity, column) if dot else VariableName(full, "", full)


def _escape(evaluator: str, text: str) -> str:
    if evaluator == "escapeSql":
        return re.sub(r"""['"\\]""", r"\g<0>\g<0>", text)
    if evaluator == "encodeUrl":
        return encode_url(text)
    return _SPECIAL_TO_SOLR.sub(r"\\\g<0>", text)


def _format_date(
    now: datetime | None, value: Value, pattern: str, locale: str = "en", zone: str = ""
) -> str:
    if now:
        moment = date_math(as_text(value), now.astimezone(find_zone(zone)) if zone else now)
    elif isinstance(value, Typed) and value.type in ("time", "date"):
        moment = to_python(value)
        moment = moment if value.type == "time" else datetime.combine(moment, time())
    else:
        moment = date_pattern("yyyy-MM-dd HH:mm:ss").parse(as_text(value))
    if zone and isinstance(value, Typed):
        moment = moment.replace(tzinfo=moment.tzinfo or find_zone("UTC"))
        moment = moment.astimezone(find_zone(zone))
    return date_pattern(pattern, locale).format(moment)


def date_math(expression: str, now: datetime) -> datetime:
    """Evaluate an expression in Solr's date math, such as "NOW-3DAYS/DAY"."""
    steps = expression.replace("NOW", "").strip().upper()
    if _DATE_MATH.sub("", steps):
        raise ValueError(f"'{expression}' is no date math such as 'NOW-3DAYS'.")
    for amount, name in _DATE_MATH.findall(steps):
        unit = "DAY" if name == "DATE" else "MILLI" if name.startswith("MILLI") else name
        now = _add_units(now, int(amount), unit) if amount else _round_down(now, unit)
    return now


def _add_units(moment: datetime, amount: int, unit: str) -> datetime:
    if unit in ("YEAR", "MONTH"):
        return add_months(moment, amount * (12 if unit == "YEAR" else 1))
    return moment + timedelta(**{"milliseconds" if unit == "MILLI" else f"{unit.lower()}s": amount})


def _round_down(moment: datetime, unit: str) -> datetime:
    starts = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
    return moment.replace(**dict(list(starts.items())[_DATE_UNITS.index(unit) :]))  # type: ignore[arg-type]
