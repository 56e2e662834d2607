"""Index entries: the search fields that every engine indexes for a document."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_hexdigest

from regesta.indexes import analysis
from regesta.model.document import CHILDREN, DatedDocument, Document, Fields, to_json
from regesta.model.flat_document import FlatDocument, Flattener
from regesta.model.geography import points_in
from regesta.model.query import WEIGHTS
from regesta.model.schema import Role, Schema
from regesta.model.visibility import VisibilityFilter

PRIVATE_PREFIX = "private_"  # before a role's name, for the field that only the operator searches
TEXT_FIELDS = ("title", "text", "private_title", "private_text")
IDENTIFIER_FIELDS = ("identifier", "private_identifier")
SORT_FIELDS = {
    "title": "sort_title",
    "year": "first_year",
    "created": "created",
    "updated": "updated",
}
VISITOR, OPERATOR = "visitor", "operator"

VERSION = 1  # raise it when a change here, in `analysis` or in an engine's layout needs a rebuild
_BETWEEN_VALUES = "\x1e"
_MAX_VALUE_LENGTH = 1_000  # of a facet or an identifier
_SORTED_CHARACTERS = 64
_LEADING_PUNCTUATION = re.compile(r"^[\W_]+")

_Values = dict[Role, list[Any]]


def fingerprint(schema: Schema) -> str:
    """Return a digest that changes whenever the same documents would be indexed differently."""
    fields = sorted((field.name, field.roles, field.public) for field in schema.fields)
    return f"{VERSION:02x}{xxh3_64_hexdigest(to_json([schema.open, schema.key, fields]))[:14]}"


@lru_cache(maxsize=10_000)
def facet_key(path: str) -> str:
    """Return a facet's path as a field name that every engine accepts."""
    plain = re.sub("[^a-zA-Z0-9_]", "_", path)
    return path if plain == path else f"{plain}_{xxh3_64_hexdigest(path.encode())[:8]}"


def facet_value(value: object) -> str:
    """Return a facet's value as the text under which it is indexed."""
    return str(value).lower() if type(value) is bool else str(value).strip()[:_MAX_VALUE_LENGTH]


class EntryBuilder:
    """Makes the index entries of one schema's documents. An entry has only fields with values."""

    def __init__(self, schema: Schema) -> None:
        self._flatten = Flattener(schema).flatten
        self._visibility = VisibilityFilter(schema)
        self._is_public = self._visibility.is_public
        single: tuple[Role, ...] = ("years", "point")
        self._shown = {role for role in single if schema.shows(role)}
        self._sorted_title = "title" if schema.shows("title") else PRIVATE_PREFIX + "title"

    def make(self, document: Document, fields: Fields) -> Fields:
        is_visible = self._visibility.is_visible(fields)
        fields, hidden = self._without_hidden_children(fields)
        flat = self._flatten(fields)
        entry = self._text_fields(document.id or "", flat, hidden, is_visible)
        entry["audience"] = [OPERATOR, VISITOR] if is_visible else [OPERATOR]
        entry["facet"] = {
            facet_key(path): [it for it in {*map(facet_value, values)} if it]
            for path, values in flat["facet"].items()
        }
        if titles := entry.get(self._sorted_title):
            entry["sort_title"] = _LEADING_PUNCTUATION.sub("", titles[0][:_SORTED_CHARACTERS])
        if years := self._values(flat, "years"):
            entry["first_year"], entry["last_year"] = min(years), max(years)
        if points := [it for value in self._values(flat, "point") for it in points_in(value)]:
            entry["point"] = list(dict.fromkeys(points))
        if isinstance(document, DatedDocument):
            entry["created"], entry["updated"] = document.created, document.updated
        return entry

    def _values(self, flat: FlatDocument, role: Role) -> list[Any]:
        """Return the values for "years" or "point", which have no separate private field.

        Private values are used only if no public field has the role.
        """
        found = []
        for path, values in flat[role].items():
            if role not in self._shown or self._is_public(path):
                found += values
        return found

    def _without_hidden_children(self, fields: Fields) -> tuple[Fields, list[Fields]]:
        """Return the document without its hidden children, at any depth, and those children."""
        if CHILDREN not in fields:
            return fields, []
        children = fields[CHILDREN]
        shown, hidden = [], []
        for child in children if type(children) is list else [children]:
            if type(child) is dict and self._visibility.is_visible(child):
                child, below = self._without_hidden_children(child)
                shown.append(child)
                hidden += below
            else:
                hidden.append(child)
        return fields | {CHILDREN: shown}, hidden

    def _text_fields(
        self, id: str, flat: FlatDocument, hidden: list[Fields], is_visible: bool
    ) -> Fields:
        """Return the public and private fields for titles, texts and identifiers.

        All of a hidden document is private, so that its words do not even affect the ranking.
        """
        public: _Values = {"title": [], "text": [], "identifier": []}
        private: _Values = {"title": [], "text": [], "identifier": []}
        (public if is_visible else private)["identifier"].append(id)
        is_public = self._is_public
        for role in WEIGHTS:
            for path, values in flat[role].items():
                (public if is_visible and is_public(path) else private)[role] += values
        for role, by_path in self._flatten({CHILDREN: hidden}).items() if hidden else ():
            if role in private:
                private[role] += (value for values in by_path.values() for value in values)
        entry = _role_fields(public, "")
        if private["text"]:  # a catch-all field mostly repeats what the operator finds anyway
            repeated = {*public["title"], *public["text"]}
            private["text"] = [value for value in private["text"] if value not in repeated]
        return entry | _role_fields(private, PRIVATE_PREFIX) if any(private.values()) else entry


def tokenised(entry: Fields) -> Fields:
    """Return an entry with its texts already split into words, for a search server.

    The server need only split at spaces to get the same words as the embedded index.
    """
    analyze = analysis.analyzer().analyze
    return entry | {
        name: [" ".join(analyze(value)) for value in entry[name]]
        for name in TEXT_FIELDS
        if name in entry
    }


def _role_fields(values: _Values, prefix: str) -> Fields:
    entry: Fields = {}
    identifiers = set()
    for role, given in values.items():
        if given and (folded := _folded(given)):
            identifiers.update(analysis.hyphenated_numbers(folded))
            if role == "identifier":
                parts = folded.split(_BETWEEN_VALUES)
                identifiers.update([analysis.compact(it)[:_MAX_VALUE_LENGTH] for it in parts])
            else:
                entry[prefix + role] = folded.split(_BETWEEN_VALUES)
    identifiers.discard("")
    if identifiers:
        entry[prefix + "identifier"] = list(identifiers)
    return entry


def _folded(values: Iterable[Any]) -> str:
    """Fold distinct values in one call, with a separator between them.

    The caller splits them again, so that no phrase runs across two values.
    """
    distinct = {str(value): None for value in values if type(value) is not bool}
    return analysis.fold(_BETWEEN_VALUES.join(distinct))
