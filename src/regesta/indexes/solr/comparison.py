"""Whether what Solr has stored is what it was sent."""

import struct
from collections.abc import Iterator
from typing import Any

from regesta.model.document import CHILDREN, Fields, to_json
from regesta.model.schema import Field, Schema

_SOLRS_OWN = {"_version_", "_root_", "_nest_path_", "_nest_parent_", CHILDREN}


def family(document: Fields) -> Iterator[Fields]:
    """A document and its descendants, which Solr stores one by one."""
    yield document
    for child in document.get(CHILDREN) or ():
        if isinstance(child, dict):
            yield from family(child)


def is_same(sent: Fields, stored: Fields, schema: Schema, ignored: set[str]) -> bool:
    """Fields that are not stored cannot be compared, and derived ones may hold more."""
    for name in (sent.keys() | stored.keys()) - _SOLRS_OWN - ignored:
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
