"""The layout of an OpenSearch index: each document as it is, plus its entry under one more key."""

from collections.abc import Iterable
from typing import Any

from regesta.indexes.entry import IDENTIFIER_FIELDS, TEXT_FIELDS, EntryBuilder, tokenised
from regesta.model.document import Document, Fields, from_json
from regesta.model.geography import LEVELS, cell_numbers
from regesta.model.query import MAX_HITS

KEY = "regesta"

_CELLS = [f"cell_{level}" for level in LEVELS]


def field(name: str) -> str:
    """Return the path of one of the entry's fields."""
    return f"{KEY}.{name}"


def new_index() -> dict[str, Any]:
    """Return the settings and mappings of a new index.

    The documents' own fields are stored but not indexed, so that no two can clash in type.
    """
    settings = {"refresh_interval": -1, "max_result_window": MAX_HITS}  # a commit refreshes
    return {"settings": settings, "mappings": {"dynamic": False} | mapping(())}


def mapping(facet_keys: Iterable[str]) -> dict[str, Any]:
    """Return OpenSearch's field types for an entry with these facets."""
    keyword = {"type": "keyword"}
    properties = {
        **{it: {"type": "text", "analyzer": "whitespace"} for it in TEXT_FIELDS},
        **dict.fromkeys((*IDENTIFIER_FIELDS, "id", "layout", "audience", "sort_title"), keyword),
        **{it: {"type": "long"} for it in ("first_year", "last_year", "created", "updated")},
        **{it: {"type": "long", "index": False} for it in _CELLS},
        "point": {"type": "geo_point"},
        "facet": {"properties": dict.fromkeys(facet_keys, keyword)},
    }
    return {"properties": {KEY: {"properties": properties}}}


def to_source(document: Document, entry_builder: EntryBuilder, layout: str) -> Fields:
    """Return a document as it is sent. `layout` is the schema's fingerprint."""
    fields = from_json(document.body)
    entry = tokenised(entry_builder.make(document, fields))
    entry["id"], entry["layout"] = document.id, layout
    if points := entry.get("point"):
        entry |= zip(_CELLS, cell_numbers(points), strict=True)
    return fields | {KEY: entry}
