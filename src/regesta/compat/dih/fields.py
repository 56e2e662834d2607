"""Target fields: which Solr field a column goes to, and how its values are converted."""

from collections.abc import Callable, Iterable
from datetime import tzinfo
from decimal import Decimal
from functools import lru_cache, reduce
from math import isfinite
from struct import iter_unpack
from typing import Any

from regesta.compat.dih.config import EntityConfig
from regesta.compat.dih.variables import parse_template
from regesta.mapping.java.values import Scalar, Typed, as_instant, as_text
from regesta.model.schema import Field, Schema, Type


class TargetFields:
    """The fields of the core's schema, looked up by name as the DataImportHandler did."""

    def __init__(self, schema: Schema, zone: tzinfo) -> None:
        self.schema, self.zone = schema, zone
        self._by_lower_case = {it.name.lower(): it for it in schema.fields if not it.is_pattern}
        self.find = lru_cache(maxsize=10_000)(self._find)

    def _find(self, name: str) -> tuple[str, Field] | None:
        """Find the field or dynamic field of that name, or else one that differs only in case."""
        if name.startswith("$") or name.lower() == "_version_":  # it would make updates conditional
            return None
        if field := self.schema.field(name):
            return name, field
        field = self._by_lower_case.get(name.lower())
        return (field.name, field) if field else None

    def takes_any_text(self, entity: EntityConfig, column: str) -> bool:
        """Tell whether the column goes only to fields that accept any text."""
        names = [
            name for name in field_names_for(entity, column) if not parse_template(name).variables
        ]
        found = filter(None, map(self.find, names))
        return all(field.type in ("string", "text") for _, field in found)

    def converter(self, type: Type) -> Callable[[Scalar], Any]:
        """Return a converter of non-text values, which does as Solr would for this type."""
        converters = {"integer": _integer, "number": _number, "boolean": _boolean, "object": _other}
        return self._date if type == "date" else converters.get(type, as_text)

    def _date(self, value: Scalar) -> str:
        if isinstance(value, Typed) and value.type in ("time", "date"):
            return as_instant(value, self.zone)
        return as_text(value)


def field_names_for(entity: EntityConfig, column: str) -> list[str]:
    """Return the names of the fields that a column goes to. By default that is its own name."""
    return [field.name for field in entity.fields if field.column == column] or [column]


def in_hash_map_order(columns: Iterable[str]) -> list[str]:
    """Sort columns as Java's HashMap iterates over them.

    A row was a HashMap, and its order decided between two columns that go to one field.
    """
    columns, buckets = list(columns), 16
    while len(columns) > buckets * 3 // 4:
        buckets *= 2

    def bucket(column: str) -> int:
        units = iter_unpack(">H", column.encode("utf-16-be"))
        code: int = reduce(lambda code, unit: (31 * code + unit[0]) % 2**32, units, 0)
        return (code ^ code >> 16) % buckets

    return sorted(columns, key=bucket)


def _number(value: Scalar) -> Any:
    if type(value) is int:
        return value
    if isinstance(value, bool):
        return int(value)
    return value if type(value) is float and isfinite(value) else as_text(value)


def _integer(value: Scalar) -> Any:
    if type(value) is int:
        return value
    if isinstance(value, Typed) and value.type == "decimal":
        exact = Decimal(value.text)
        return int(exact) if exact.is_finite() and exact == int(exact) else value.text
    return int(value) if isinstance(value, float) and isfinite(value) else _number(value)


def _boolean(value: Scalar) -> Any:
    return bool(value) if isinstance(value, int) else as_text(value)


def _other(value: Scalar) -> Any:
    if isinstance(value, Typed) and value.type == "time":
        return f"{value.text[:19]}Z"
    return value.text if isinstance(value, Typed) else as_text(value)
