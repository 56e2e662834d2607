"""The visibility filter: which documents, and which of their fields, visitors may see."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from regesta.model.document import CHILDREN, Fields
from regesta.model.schema import Schema

YES = ("true", "1", "yes")  # in any letter case; every other value hides
NO = ("false", "0", "no")

# How a mapping treats XML with audience="internal".
INTERNAL_NOTES = "internal_notes"  # the field for the elements that are so marked
INTERNAL_SKIP = 'audience="internal"'  # the reason to skip a record that no flag can hide

_PLAIN = (str, int, float, bool)


class VisibilityFilter:
    """Applies a schema's public fields and visibility flags to documents.

    A flag is a field with the role `visible`.
    """

    def __init__(self, schema: Schema) -> None:
        self.flags = [field.name for field in schema.with_role("visible")]
        self.is_public = lru_cache(maxsize=10_000)(schema.is_public)

    def is_visible(self, document: Fields) -> bool:
        """Whether every flag is there, and each of its values means yes."""
        return all(_is_set(document, path) for path in self.flags)

    def public_part(self, document: Fields) -> Fields | None:
        """Return the document's public fields, or None if it is hidden."""
        return self._fields(document, "") if self.is_visible(document) else None

    def shows_change(self, name: str, old: Any, new: Any) -> bool:
        """Whether visitors can tell that this top-level field has changed from `old` to `new`."""
        if self.flags and self._flag_states({name: old}) != self._flag_states({name: new}):
            return True
        return bool(self._part(old, name) != self._part(new, name))

    def hides(self, old: Fields, new: Fields) -> bool:
        """Whether the new version hides a document, or a child of it, that the old one shows."""
        return not set(self._hidden(new)) <= set(self._hidden(old))

    def unclear_flag(self, document: Fields) -> tuple[str, str | None] | None:
        """Return a hidden document's flag that means neither yes nor no, with its value if any.

        The result is None if some flag means no.
        """
        found = [(flag, value) for flag in self.flags for value in _flag_values(document, flag)]
        if any(str(value).lower() in NO for _, value in found):
            return None
        unclear = ((flag, value) for flag, value in found if str(value).lower() not in YES)
        return next(((flag, None if it in (None, "") else str(it)) for flag, it in unclear), None)

    def _hidden(self, document: Fields, place: str = "") -> Iterator[str]:
        if not self.is_visible(document):
            yield place
            return
        children = document.get(CHILDREN)
        for number, child in enumerate(children if type(children) is list else [children]):
            if type(child) is dict:
                yield from self._hidden(child, f"{place}/{child.get('id', number)}")

    def _flag_states(self, fields: Fields) -> list[bool]:
        return [_is_set(fields, flag) for flag in self.flags]

    def _fields(self, fields: Fields, prefix: str) -> Fields:
        kept = {}
        for name, value in fields.items():
            path = prefix + name
            if type(value) in _PLAIN:
                if self.is_public(path):
                    kept[name] = value
            elif (part := self._part(value, path)) is not None:
                kept[name] = part
        return kept

    def _part(self, value: Any, path: str) -> Any:
        """Return a value's public part, or None, so that no count of private values shows."""
        if type(value) is dict:
            return (
                self.public_part(value) if path == CHILDREN else self._fields(value, f"{path}.")
            ) or None
        if type(value) is list:
            return [it for item in value if (it := self._part(item, path)) is not None] or None
        return value if self.is_public(path) else None


def hides_more(new: Schema, old: Schema) -> bool:
    """Whether something that `old` shows may be private or hidden under `new`."""
    old_flags = {field.name for field in old.with_role("visible")}
    if any(field.name not in old_flags for field in new.with_role("visible")):
        return True
    return any(
        not new.is_public(field.name)
        and (old.is_public(field.name) or (field.is_pattern and field not in old.fields))
        for field in (*old.fields, *new.fields)
    )


def _is_set(document: Fields, path: str) -> bool:
    return all(str(value).lower() in YES for value in _flag_values(document, path))


def _flag_values(value: Any, path: str) -> list[Any]:
    """Return the values at a path, with None for each that is missing."""
    if type(value) is list:
        return [each for item in value for each in _flag_values(item, path)] or [None]
    if not path:
        return [value]
    if type(value) is not dict:
        return [None]
    name, _, rest = (path, "", "") if path in value else path.partition(".")
    return _flag_values(value.get(name), rest)
