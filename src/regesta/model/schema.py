"""Schemas: the fields that documents may have, what each is for, and whether it is public."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from msgspec import Struct

from regesta.errors import BadRecord, suggest
from regesta.model.document import CHILDREN, DELETED, Fields

Type = Literal["text", "string", "integer", "number", "boolean", "date", "point", "object"]
Role = Literal["title", "text", "identifier", "facet", "years", "point", "image", "visible"]

_NEVER_PUBLIC = "fullrecord"  # it holds the private fields too
_MAX_CACHED_NAMES = 10_000  # data may use its own values as field names
_MAX_HINTS = 50  # finding a similar name is slow


class Field(Struct, frozen=True, omit_defaults=True):
    """A field of a schema."""

    name: str  # or a path into nested objects, "images.url", or a pattern, "*_str" or "facet_*"
    type: Type = "text"
    multiple: bool = False
    required: bool = False
    public: bool = False
    roles: tuple[Role, ...] = ()
    languages: tuple[str, ...] = ()
    stored: bool = True  # whether an index can give the values back
    derived: bool = False  # the index adds values of its own: a default, or copies of other fields
    gathers: tuple[str, ...] = ()  # a facet also counts the values of these fields, if public
    enriched: bool = False  # an enricher fills it, and no mapping

    @property
    def is_pattern(self) -> bool:
        return self.name.startswith("*") or self.name.endswith("*")

    def covers(self, name: str) -> bool:
        """Whether this pattern stands for the field `name`."""
        start, _, end = self.name.partition("*")
        return name.startswith(start) and name.endswith(end)


class Schema(Struct, frozen=True, dict=True):
    """The fields that documents may have."""

    fields: tuple[Field, ...] = ()
    open: bool = False  # any other field is allowed too; it is private, and searched as text
    key: str = "id"  # the field that tells documents apart

    def field(self, name: str) -> Field | None:
        """Return the field of that name, else the longest pattern that covers it."""
        return self._named.get(name) or next(
            (pattern for pattern in self._patterns if pattern.covers(name)), None
        )

    def roles_of(self, name: str) -> tuple[Role, ...]:
        """Return a field's roles. In an open schema, facets and years also count as text."""
        field = self.field(name)
        if field is None:
            return ("identifier",) if name == self.key else ("text",) if self.open else ()
        roles = {*field.roles}
        if self.open and roles & {"facet", "years"} and not roles & {"title", "text"}:
            return (*field.roles, "text")
        return field.roles

    def listed(self, path: str) -> Field | None:
        """Return the field that governs a path: its own, else the nearest that it is nested in."""
        while "." in path:
            patterns = (it for it in self._patterns if "." in it.name and it.covers(path))
            if field := self._named.get(path) or next(patterns, None):
                return field
            path = path.rpartition(".")[0]
        return self.field(path)

    def is_public(self, path: str) -> bool:
        """Whether a path is listed as public, or is the id, by which visitors ask for documents."""
        if path in ("id", self.key):
            return True
        field = self.listed(path)
        return bool(field and field.public) and _NEVER_PUBLIC not in path.split(".")

    def is_public_facet(self, path: str) -> bool:
        field = self.listed(path)
        return bool(field and "facet" in field.roles) and self.is_public(path)

    def enriched_names(self) -> set[str]:
        """The top-level fields that enrichers fill."""
        return {it.name.partition(".")[0] for it in self.fields if it.enriched}

    def with_role(self, role: Role) -> list[Field]:
        return [field for field in self.fields if role in field.roles]

    def shows(self, role: Role) -> bool:
        """Whether a public field has this role."""
        return any(self.is_public(field.name) for field in self.with_role(role))

    def extended(self, fields: Iterable[Field]) -> "Schema":
        """Return this schema with more fields, each of which replaces any other of its name."""
        by_name = {field.name: field for field in (*self.fields, *fields)}
        return Schema(tuple(by_name.values()), self.open, self.key)

    def id_of(self, document: Fields) -> str | None:
        """Return the document's id in an index: its key field, or else its `id`."""
        value = document.get(self.key, document.get("id"))
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        return None if value in (None, "") or isinstance(value, list | dict) else str(value)

    def check(self, document: Fields) -> None:
        """Raise `BadRecord` for an unknown or missing field, or several values in a single one."""
        if DELETED in document:
            return
        for name in self._required:
            if document.get(name) in (None, []):
                raise BadRecord(f'the required field "{name}" is missing')
        self._check_values(document)

    def _check_values(self, document: Fields) -> None:
        takes_several = self._takes_several
        for name, value in document.items():
            several = takes_several.get(name)
            if several is None:
                if name == CHILDREN:
                    for child in value if isinstance(value, list) else [value]:
                        self._check_values(child if isinstance(child, dict) else {})
                    continue
                several = self._look_up(name)
            if not several and type(value) is list and len(value) > 1:
                raise BadRecord(
                    f'several values in the single-valued field "{name}"',
                    f"{len(value)} values, the first being {str(value[0])[:60]!r}",
                )

    def _look_up(self, name: str) -> bool:
        """Find out and cache whether a field that is not listed by name takes several values."""
        field = self.field(name)
        if field is None and not self.open and name != "id":
            raise BadRecord(f'the schema has no field "{name}"', self._hint(name))
        several = field.multiple if field else name != "id"
        if len(self._takes_several) < _MAX_CACHED_NAMES:
            self._takes_several[name] = several
        return several

    def _hint(self, name: str) -> str:
        if name not in self._hints and len(self._hints) < _MAX_HINTS:
            self._hints[name] = suggest(name, self._named).strip()
        return self._hints.get(name, "")

    @cached_property
    def _named(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields if not field.is_pattern}

    @cached_property
    def _patterns(self) -> list[Field]:
        patterns = (field for field in self.fields if field.is_pattern)
        return sorted(patterns, key=lambda field: -len(field.name))

    @cached_property
    def _required(self) -> list[str]:
        return [name for name, field in self._named.items() if field.required and name != self.key]

    @cached_property
    def _takes_several(self) -> dict[str, bool]:
        parents = {name.partition(".")[0]: True for name in self._named if "." in name}
        return parents | {name: field.multiple for name, field in self._named.items()}

    @cached_property
    def _hints(self) -> dict[str, str]:
        return {}


OPEN = Schema(open=True)
