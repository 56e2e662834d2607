"""Whether the native project makes the same documents of the rows that there are now."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from xxhash import xxh3_64_intdigest

from regesta.errors import BadRecord
from regesta.indexes.solr.documents import values_as_read
from regesta.mapping.protocol import Mapping
from regesta.model.document import CHILDREN, DELETED, Fields
from regesta.model.harvest import Page, Source
from regesta.model.record import Record
from regesta.model.schema import Field, Schema


def digests(feeds: Iterable[tuple[Source, Mapping]], schema: Schema) -> dict[str, int]:
    """Of each document, by its id. A later one replaces an earlier."""
    found: dict[str, int] = {}
    for source, mapping in feeds:
        for document in _documents(source, mapping):
            if DELETED not in document:
                digest = xxh3_64_intdigest(ascii(_comparable(document, schema)).encode())
                found[schema.id_of(document) or ""] = digest
            else:
                found.pop(document.get("id", ""), None)
    return found


def _documents(source: Source, mapping: Mapping) -> Iterator[Fields]:
    for event in source.harvest({}):
        for piece in event.pieces if isinstance(event, Page) else ():
            with suppress(BadRecord):  # then the other side has one document more
                yield from mapping.apply(piece).documents if isinstance(piece, Record) else ()


def _comparable(document: Fields, schema: Schema) -> list[Any]:
    own = {}
    for name in document.keys() - {CHILDREN}:
        field = schema.field(name)
        values = document[name] if isinstance(document[name], list) else [document[name]]
        read = values_as_read(values, field or Field(name)), values.count("")
        own[schema.key if name == "id" and not field else name] = read
    children = [_comparable(child, schema) for child in document.get(CHILDREN, ())]
    return [sorted(own.items()), children]
