"""What a mapping makes of a record, for counting and comparing."""

from typing import Any

from regesta.errors import BadRecord
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.values import spread
from regesta.model.document import Fields, Mapped
from regesta.model.record import Record


def outcome(mapping: NativeMapping | None, record: Record) -> Mapped | BadRecord:
    try:
        return mapping.apply(record) if mapping else Mapped([])
    except BadRecord as bad:
        return bad


def document_in(result: Mapped | BadRecord) -> Fields | None:
    if isinstance(result, BadRecord) or result.skipped or result.deleted:
        return None
    return result.documents[0] if result.documents else None


def values_at(document: Fields, path: str) -> list[Any]:
    if path in document or "." not in path:
        return spread(document.get(path))
    name, _, rest = path.partition(".")
    objects = (each for each in spread(document.get(name)) if isinstance(each, dict))
    return [value for each in objects for value in values_at(each, rest)]
