"""Schema violations: every field of a document that does not fit, where a run names the first."""

from collections.abc import Iterator

from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.model.document import DELETED, Fields
from regesta.model.schema import Schema


class ViolationFinder:
    """Checks documents against a schema, field by field."""

    def __init__(self, schema: Schema) -> None:
        self._required = [it.name for it in schema.fields if it.required and not it.is_pattern]
        self._required += [schema.key] * (schema.key not in self._required)
        optional = tuple(replace(field, required=False) for field in schema.fields)
        self._schema = Schema(optional, schema.open, schema.key)

    def of(self, document: Fields) -> Iterator[tuple[str, str]]:
        """Yield the name and the cause of each field that is missing or does not fit."""
        if DELETED in document:
            return
        for name in self._required:
            if name not in document:
                yield name, f'the required field "{name}" is missing'
        for name, value in document.items():
            try:
                self._schema.check({name: value})
            except BadRecord as bad:
                yield name, bad.cause
