"""What a document becomes in tantivy, and how a `Query` finds it there."""

from collections.abc import Iterable
from typing import Any

import tantivy
from tantivy import Occur
from tantivy import Query as Clause
from xxhash import xxh3_64_hexdigest

from regesta.indexes.embedded import words
from regesta.model.document import Document, from_json, to_json
from regesta.model.projection import Projection
from regesta.model.query import WEIGHTS, Query
from regesta.model.schema import Role, Schema

_VERSION = 1  # raise it when a change here or in `words` calls for a rebuild
_BETWEEN_VALUES = "\x1e"

SHELVES = [f"{number:02x}" for number in range(256)]


def _tantivy_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("id", "mark"):
        builder.add_text_field(name, stored=True, tokenizer_name="raw", index_option="basic")
    for name in ("entry", "identifier"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("title", "text"):
        builder.add_text_field(name, tokenizer_name=words.ANALYZER)
    builder.add_boolean_field("is_mark", indexed=True)
    return builder.build()


FIELDS = _tantivy_schema()
THE_MARK = Clause.term_query(FIELDS, "is_mark", True)  # the one document that is not a user's


def fingerprint(schema: Schema) -> str:
    """Changes when the same documents would be indexed differently."""
    roles = sorted((field.name, field.roles) for field in schema.fields)
    return xxh3_64_hexdigest(to_json([_VERSION, schema.open, schema.key, roles]))


def entry(document: Document) -> str:
    """A term that tells a document's content and id. Its start lets ids be listed in parts."""
    return f"{xxh3_64_hexdigest(document.body)}{document.id}"


def id_in(entry: str) -> str:
    return entry[16:]


def to_tantivy(document: Document, projection: Projection) -> str:
    flat = projection.flatten(from_json(document.body))
    title, text, identifier = (
        _folded(flat[role].values()) for role in ("title", "text", "identifier")
    )
    identifiers = [words.fold(document.id or ""), *identifier.split(_BETWEEN_VALUES)]
    numbers = words.hyphenated_numbers(f"{title} {text} {identifier}")
    fields = {
        "id": document.id,
        "entry": entry(document),
        "title": title.split(_BETWEEN_VALUES),
        "text": text.split(_BETWEEN_VALUES),
        "identifier": {*map(words.compact, identifiers), *numbers} - {""},
    }
    return to_json(fields).decode()


def _folded(lists: Iterable[list[Any]]) -> str:
    """Values are folded in one go, and parted again so that no phrase runs across two."""
    distinct = {str(value): None for values in lists for value in values if type(value) is not bool}
    return words.fold(_BETWEEN_VALUES.join(distinct))


def to_clause(query: Query) -> Clause:
    terms = [words.fold(term) for term in query.terms()]
    if not query.text.strip():
        return Clause.boolean_query([(Occur.Must, Clause.all_query()), (Occur.MustNot, THE_MARK)])
    every_term = Clause.boolean_query(
        [(Occur.Must, _anywhere(term)) for term in terms if words.compact(term)]
    )
    return _any([every_term, _term("identifier", words.compact("".join(terms)))])


def _anywhere(term: str) -> Clause:
    tokens, compact = words.analyzer().analyze(term), words.compact(term)
    spellings = [tokens] if tokens else []
    if len(tokens) > 1 and any(map(str.isdigit, compact)):
        spellings.append([compact])
    clauses = [_phrase(role, spelling) for role in ("title", "text") for spelling in spellings]
    return _any([*clauses, _term("identifier", compact)])


def _phrase(role: Role, tokens: list[Any]) -> Clause:
    if len(tokens) == 1:
        return _term(role, tokens[0])
    return Clause.boost_query(Clause.phrase_query(FIELDS, role, tokens), WEIGHTS[role])


def _term(role: Role, token: str) -> Clause:
    return Clause.boost_query(Clause.term_query(FIELDS, role, token, "freq"), WEIGHTS[role])


def _any(clauses: list[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses])
