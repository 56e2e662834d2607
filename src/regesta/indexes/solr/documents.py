"""Documents in Solr's form: how they are encoded, and compared with what Solr has stored."""

import struct
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from regesta.model.document import CHILDREN, Fields, to_json
from regesta.model.schema import Field, Schema

_NESTED = frozenset({dict, list})

_SOLR_FIELDS = {"_version_", "_root_", "_nest_path_", "_nest_parent_", CHILDREN}


class SolrEncoder(Struct, frozen=True):
    """Encodes documents as JSON for a core whose unique key is `key`."""

    key: str = "id"
    has_id_field: bool = True

    def __call__(self, document: Fields) -> bytes:
        return to_json(self.prepare(document))

    def prepare(self, document: Fields) -> Fields:
        """Return a document as it is sent.

        Objects become JSON text, since Solr would read them as atomic updates of a field.
        """
        prepared = dict(document)
        for name, value in document.items():
            if type(value) is dict or (
                type(value) is list and not _NESTED.isdisjoint(map(type, value))
            ):
                prepared[name] = self._children(value) if name == CHILDREN else _as_text(value)
        prepared.pop("_version_", None)  # left by an export, it would make the update conditional
        if self.key != "id" and "id" in prepared:
            prepared.setdefault(self.key, prepared["id"])
            if not self.has_id_field:
                del prepared["id"]
        return prepared

    def _children(self, value: Any) -> list[Fields]:
        children = value if type(value) is list else [value]
        return [self.prepare(child) if type(child) is dict else child for child in children]


def _as_text(value: Any) -> Any:
    if type(value) is dict:
        return to_json(value).decode()
    return [to_json(item).decode() if type(item) in _NESTED else item for item in value]


def with_descendants(document: Fields) -> Iterator[Fields]:
    """Yield a document and its descendants, which Solr stores one by one."""
    yield document
    for child in document.get(CHILDREN) or ():
        if isinstance(child, dict):
            yield from with_descendants(child)


def is_same(sent: Fields, stored: Fields, schema: Schema, ignored: set[str]) -> bool:
    """Tell whether Solr has stored what it was sent.

    Fields that are not stored cannot be compared, and those that Solr derives may hold more.
    """
    for name in (sent.keys() | stored.keys()) - _SOLR_FIELDS - ignored:
        if sent.get(name) == stored.get(name):
            continue
        field = schema.field(name) or Field(name)
        ours, theirs = (
            values_as_read(sent.get(name), field),
            values_as_read(stored.get(name), field),
        )
        if field.stored and not ({*ours} <= {*theirs} if field.derived else ours == theirs):
            return False
    return True


def values_as_read(value: Any, field: Field) -> list[object]:
    """Return a field's values in a form in which the spellings that Solr equates are equal."""
    values = value if isinstance(value, list) else [value]
    return [_as_solr_reads(item, field) for item in values if item not in (None, "")]


def _as_solr_reads(value: Any, field: Field) -> object:
    text = value if isinstance(value, str) else to_json(value).decode()
    try:
        match field.type:
            case "integer":
                return int(value)
            case "number":
                return struct.pack("f", float(text))  # the field may have single precision
            case "boolean":
                return text[0] in "1tT"
            case "date":
                seconds, _, fraction = text.removesuffix("Z").partition(".")
                return seconds, fraction[:3].rstrip("0")
    except (ValueError, TypeError, OverflowError):
        pass
    return text
