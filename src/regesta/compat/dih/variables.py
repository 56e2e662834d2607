"""Variables such as ${item.id}, and evaluators such as ${dih.functions.encodeUrl(item.title)}."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, time
from functools import lru_cache
from typing import Any

from msgspec import Struct

from regesta.compat.dih.date_math import date_math
from regesta.compat.dih.values import Row, Typed, Value, as_text, from_python, to_python
from regesta.mapping.java.dates import date_pattern
from regesta.mapping.java.urls import encode_url
from regesta.mapping.java.zones import find_zone

DELTA = "dih.delta"  # the changed key, which counts as the row of an entity
NOW = "dih.now"  # the database's clock at the start of the import
EVALUATORS = ("escapeSql", "encodeUrl", "escapeQueryChars", "formatDate")
VARIABLE = re.compile(r"\$\{(.*?)\}")

_CALL = re.compile(r"dih\.functions\.(\w+)\((.*)\)")
_ARGUMENT = re.compile(r"\s*(?:'((?:\\'|[^'])*)'|((?:[^,'()]|\([^()]*\))+?))\s*(?:,|$)")
_SPECIAL_TO_SOLR = re.compile(r'[\\+\-!():^\[\]"{}~*?|&;/\s]')


class Scope(Struct, gc=False):
    """What variables refer to at one place in the tree of entities."""

    values: Mapping[str, Value]  # of the import as a whole
    functions: Mapping[str, Callable[..., Any]]  # the user's own
    rows: Mapping[str, Row] = {}  # by entity, from the outermost

    def within(self, entity: str, row: Row) -> "Scope":
        return Scope(self.values, self.functions, {**self.rows, entity: row})


class Name(Struct, frozen=True):
    full: str
    entity: str  # empty if it has no prefix
    column: str

    def value(self, scope: Scope) -> Value:
        if (row := scope.rows.get(self.entity)) is not None:
            return row.get(self.column)
        if not self.entity:
            for row in reversed(list(scope.rows.values())):
                if self.column in row:
                    return row[self.column]
        return scope.values.get(self.full)

    def names(self) -> Iterator["Name"]:
        yield self


class Call(Struct, frozen=True):
    function: str
    arguments: tuple["str | Name | Call", ...]

    def value(self, scope: Scope) -> Value:
        """Raises ValueError."""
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

    def names(self) -> Iterator[Name]:
        if self.function == "formatDate" and isinstance(self.arguments[0], str):
            yield _name(NOW)
        for argument in self.arguments:
            if not isinstance(argument, str):
                yield from argument.names()


Variable = Name | Call


class Text(Struct, frozen=True):
    """An attribute's value."""

    parts: tuple[str | Name | Call, ...]

    @property
    def variables(self) -> list[Variable]:
        return [part for part in self.parts if not isinstance(part, str)]

    def names(self) -> Iterator[Name]:
        for variable in self.variables:
            yield from variable.names()

    def fill(self, scope: Scope) -> str:
        return "".join([p if isinstance(p, str) else as_text(p.value(scope)) for p in self.parts])


@lru_cache(maxsize=4096)
def parse_text(text: str) -> Text:
    """Raises ValueError."""
    pieces = enumerate(VARIABLE.split(text))
    return Text(tuple(parse_variable(it) if odd % 2 else it for odd, it in pieces if it))


def parse_variable(written: str) -> Variable:
    written = re.sub(r"^dataimporter\.", "dih.", written.strip())
    if not (call := _CALL.fullmatch(written)):
        return _name(written)
    function, listed = call.groups()
    found = list(_ARGUMENT.finditer(listed))
    counts = range(2, 5) if function == "formatDate" else [1] if function in EVALUATORS else None
    if "".join(it[0] for it in found) != listed or (counts and len(found) not in counts):
        raise ValueError(f"the arguments of ${{{written}}} are wrong.")
    arguments = (parse_variable(it[2]) if it[2] else it[1].replace("\\'", "'") for it in found)
    return Call(function, tuple(arguments))


def _name(full: str) -> Name:
    if full.startswith(f"{DELTA}."):
        return Name(full, DELTA, full.removeprefix(f"{DELTA}."))
    entity, dot, column = full.partition(".")
    return Name(full, entity, column) if dot else Name(full, "", full)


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
