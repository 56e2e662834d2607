"""d:swarm's filters: conditions on the values at attribute paths."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from regesta.compat.dswarm.tree import AttributePath, parse_path
from regesta.errors import suggest
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.values import as_text

Test = Callable[[str], bool]

_ENTITY = re.compile(r"&(?:(quot|apos|lt|gt|amp)|#([0-9]{1,6})|#[xX]([0-9a-fA-F]{1,5}));")
_ENTITIES = {"quot": '"', "apos": "'", "lt": "<", "gt": ">", "amp": "&"}
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_JAVA_NUMBER = re.compile(rf"[\0- ]*({_NUMBER})[dDfF]?[\0- ]*")
_COMPARISON = re.compile(rf"\s*([<>]=?|==)\s*({_NUMBER})\s*")
_OPERATORS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}


class FilterCondition(Struct, frozen=True):
    """One condition of a filter: a path, and the test that a value there must pass."""

    path: AttributePath
    kind: str
    expression: str
    holds: Test


def parse_filter(expression: str) -> tuple[FilterCondition, ...]:
    """Read a filter's expression, which is JSON and may be escaped for XML."""
    try:
        entries = json.loads(xml_unescaped(expression).strip() or "[]", strict=False)
    except ValueError as error:
        raise ValueError(f"the filter is not valid JSON: {error}.") from None
    entries = entries if isinstance(entries, list) else [entries]
    if not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("a filter must be a list of objects, each with a path and its condition.")
    return tuple(_condition(*member) for entry in entries for member in entry.items())


def xml_unescaped(text: str) -> str:
    def character(entity: re.Match[str]) -> str:
        name, decimal, hexadecimal = entity.groups()
        return _ENTITIES[name] if name else chr(int(decimal or hexadecimal, 10 if decimal else 16))

    return _ENTITY.sub(character, text)


def numeric_test(expression: str) -> Test:
    comparison = _COMPARISON.fullmatch(expression)
    if not comparison:
        raise ValueError(f'"{expression}" is no comparison. Write it like ">= 7.5".')
    compare, bound = _OPERATORS[comparison[1]], float(comparison[2])

    def holds(value: str) -> bool:
        number = _JAVA_NUMBER.fullmatch(value)
        return bool(number and compare(float(number[1]), bound))

    return holds


def matched_parts(expression: str) -> Callable[[str], list[str]]:
    """Return a function that gives the matches of a Java pattern in a value, without empty ones."""
    pattern = JavaPattern(expression)

    def parts(value: str) -> list[str]:
        if not pattern.search(value):  # the usual case, and far quicker
            return []
        return [found[0] for found in pattern.finditer(value) if found[0]]

    return parts


def _condition(key: str, written: Any) -> FilterCondition:
    typed = written if isinstance(written, dict) else {"expression": written}
    kind = str(typed.get("type") or "REGEXP").upper()
    if kind not in _TESTS:
        raise ValueError(f'a filter has no type "{kind}".{suggest(kind, _TESTS)}')
    expression = as_text(typed.get("expression", ""))
    return FilterCondition(
        parse_path(xml_unescaped(key)), kind, expression, _TESTS[kind](expression)
    )


def _pattern_test(expression: str) -> Test:
    parts = matched_parts(expression)
    return lambda value: bool(parts(value))


_TESTS: dict[str, Callable[[str], Test]] = {
    "REGEXP": _pattern_test,
    "EQUALS": lambda expression: expression.__eq__,
    "NOTEQUALS": lambda expression: expression.__ne__,
    "NUMERIC": numeric_test,
}
