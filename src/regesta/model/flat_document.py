"""Flattens a document for indexing: its values by role, and then by the path of their field."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from regesta.model.document import CHILDREN, Fields
from regesta.model.schema import Role, Schema

FlatDocument = dict[
    Role, dict[str, list[Any]]
]  # the values by role, and then by their field's path

_PLAIN = frozenset({str, int, float, bool})
_YEAR = re.compile(r"(?:(?<![\w-])-)?(?<!\d)\d{3,4}(?!\d)")
_YEAR_ALONE = re.compile(r"\s*(-?\d{1,7})(?:\.0*)?\s*")
_COMPACT_DATE = re.compile(r"\s*([12]\d{3})[01]\d[0-3]\d\s*")


class Flattener:
    """Flattens the documents of one schema. Years become integers; other values stay as they are.

    A role holds for all that is nested in its field, unless the schema lists a deeper path.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._roles_at = lru_cache(maxsize=10_000)(self._find_roles)
        self._gathered = [
            (name, facet.name)
            for facet in schema.with_role("facet")
            for name in filter(schema.is_public, facet.gathers)
        ]

    def flatten(self, document: Fields) -> FlatDocument:
        flat: FlatDocument = defaultdict(dict)
        self._add_fields(document, "", flat)
        for name, facet in self._gathered:
            if values := flat["text"].get(name):
                flat["facet"].setdefault(facet, []).extend(values)
        for path, values in flat.get("years", {}).items():
            flat["years"][path] = [year for value in values for year in years_in(value)]
        return flat

    def _add_fields(self, fields: Fields, prefix: str, flat: FlatDocument) -> None:
        for name, value in fields.items():
            path = prefix + name
            roles, may_nest = self._roles_at(path)
            if not (roles or may_nest):
                continue
            if "point" in roles:  # its coordinates belong together, whatever their shape
                flat["point"].setdefault(path, []).append(value)
                continue
            if type(value) is str:
                leaves = [value]
            elif type(value) is list and _PLAIN.issuperset(map(type, value)):
                leaves = value
            else:
                leaves = self._leaves(value, path, flat)
            for role in roles if leaves else ():
                flat[role].setdefault(path, []).extend(leaves)

    def _leaves(self, value: Any, path: str, flat: FlatDocument) -> list[Any]:
        """Return the plain values in `value`, and add the objects in it under their own paths."""
        leaves = []
        for item in value if type(value) is list else (value,):
            if type(item) is dict:
                self._add_fields(item, "" if path == CHILDREN else f"{path}.", flat)
            elif type(item) is list:
                leaves += self._leaves(item, path, flat)
            elif item is not None:
                leaves.append(item)
        return leaves

    def _find_roles(self, path: str) -> tuple[tuple[Role, ...], bool]:
        """Return the roles at a path, and whether there may be others below it."""
        listed = self._schema.listed(path)
        below = f"{path}."
        may_nest = path == CHILDREN or any(
            it.name.startswith(below) or (it.is_pattern and "." in it.name)
            for it in self._schema.fields
        )
        return self._schema.roles_of(listed.name if listed else path), may_nest


def years_in(value: object) -> Iterator[int]:
    """Yield the years that a number, a date or a text mentions."""
    if type(value) is int and abs(value) < 10**7:
        return iter([value])
    text = str(value)
    if alone := _YEAR_ALONE.fullmatch(text) or _COMPACT_DATE.fullmatch(text):
        return iter([int(alone[1])])
    return map(int, _YEAR.findall(text))
