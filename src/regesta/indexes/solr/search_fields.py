"""The search fields that `regesta schema --apply` adds to a core, to hold the index entry.

With them, a core answers as the other engines do. None is stored, so a document comes back from
Solr just as its mapping made it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from regesta.indexes.analysis import languages_of
from regesta.indexes.entry import (
    IDENTIFIER_FIELDS,
    OPERATOR,
    SORT_FIELDS,
    TEXT_FIELDS,
    VISITOR,
    EntryBuilder,
    facet_key,
    facet_value,
    fingerprint,
    tokenised,
)
from regesta.indexes.query_builder import Match, text_alternatives
from regesta.indexes.solr.syntax import SolrParams, any_of
from regesta.model.document import Document, from_json, to_json
from regesta.model.query import Query
from regesta.model.schema import Schema

PREFIX = "regesta_"
LAYOUT = PREFIX + "layout"  # the fingerprint of the schema that the others were filled under


def declarations() -> Iterator[dict[str, Any]]:
    """Yield the search fields as the Schema API takes them."""
    several, no_doc_values = {"multiValued": True}, {"docValues": False}
    groups: list[tuple[Sequence[str], str, dict[str, bool]]] = [
        (TEXT_FIELDS, "words", several),
        ((*IDENTIFIER_FIELDS, "audience"), "string", several | no_doc_values),
        (("facet_*",), "string", several),
        (("layout", "sort_title"), "string", {}),
        (("first_year", "last_year", "created", "updated"), "integer", {}),
        (("point",), "point", several),
    ]
    for names, type, more in groups:
        not_stored = {"stored": False, "useDocValuesAsStored": False}
        yield from (
            {"name": PREFIX + it, "type": PREFIX + type} | not_stored | more for it in names
        )


def are_in(core: Schema) -> bool:
    """Tell whether a core's schema has the search fields."""
    return any(field.name == LAYOUT for field in core.fields)


def added_to(document: Document, entry_builder: EntryBuilder, layout: str) -> Document:
    """Return a document with its search fields. `layout` is the schema's fingerprint."""
    if document.deleted:
        return document
    fields = from_json(document.body)
    entry = tokenised(entry_builder.make(document, fields))
    fields |= {_facet_field(key): values for key, values in entry.pop("facet").items()}
    if "point" in entry:
        entry["point"] = [f"POINT({x} {y})" for x, y in entry["point"]]
    fields |= {PREFIX + name: value for name, value in entry.items()}
    return Document(document.id, to_json(fields | {LAYOUT: layout}))


class SearchFields:
    """Builds the parts of a query on the search fields."""

    def __init__(self, schema: Schema, is_visitor: bool) -> None:
        self._languages = languages_of(schema)
        self._is_visitor = is_visitor
        audience = VISITOR if is_visitor else OPERATOR
        self.scope = [f"+{LAYOUT}:{fingerprint(schema)} +{PREFIX}audience:{audience}"]
        self.points = [PREFIX + "point"]
        self.first_year: str | None = PREFIX + "first_year"

    def text(self, query: Query) -> str:
        found = text_alternatives(query, self._languages, self._is_visitor)
        if found is None:
            return "*:*"
        every = (" ".join(f"+{any_of(map(_clause, it))}" for it in groups) for groups in found)
        return any_of(f"({it})" for it in every)

    def facet(self, name: str) -> str | None:
        return _facet_field(facet_key(name))

    def filter_clause(self, name: str, values: Sequence[str], request: SolrParams) -> str:
        return request.among(_facet_field(facet_key(name)), [*map(facet_value, values)])

    def until(self, year: int) -> str:
        return f"{PREFIX}first_year:[* TO {year}]"

    def since(self, year: int) -> str:
        return f"{PREFIX}last_year:[{year} TO *]"

    def order(self, key: str, direction: str, request: SolrParams) -> str:
        return f"{PREFIX}{SORT_FIELDS[key]} {direction}"


def _facet_field(key: str) -> str:
    return f"{PREFIX}facet_{key}_"  # the last "_" avoids a copyField rule such as *_i


def _clause(match: Match) -> str:
    field = PREFIX + match.field
    if match.kind == "any":
        return f"({{!terms f={field} v='{','.join(match.words)}'}})^={match.weight}"
    if match.kind == "prefix":
        return f"({field}:{match.words[0]}*)^={match.weight}"
    return f'{field}:"{" ".join(match.words)}"^{match.weight}'
