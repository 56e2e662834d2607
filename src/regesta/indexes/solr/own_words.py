"""A query's text on a core's own fields. The words only ever stand escaped and in quotes."""

import re
from collections.abc import Iterable

from msgspec import Struct

from regesta.indexes.solr.search_fields import PREFIX
from regesta.indexes.solr.syntax import NOTHING, escaped, quoted
from regesta.model.query import WEIGHTS, Query
from regesta.model.schema import Role, Schema

_MOST_CLAUSES = 500  # Solr allows 1,024 in all, and an analyser may make two of one
_MOST_TITLES = 8
_MOST_TYPED = 16
_LONGEST_IDENTIFIER = 80
_SEPARATORS = "[^a-zA-Z0-9]*"


class TextField(Struct, frozen=True):
    name: str
    role: Role
    is_verbatim: bool  # Solr does not analyse it


def text_fields(names: Iterable[str], schema: Schema, core: Schema) -> list[TextField]:
    """The core's fields to search, those that matter most first.

    The project's schema gives the roles. Where it is open and silent, the core's types do.
    """
    ranked = []
    for name in names:
        field = core.field(name)
        if field is None or field.type not in ("text", "string") or not _is_plain(name):
            continue
        roles = ("identifier",) if name == core.key else schema.roles_of(name)
        if schema.field(name) is None and roles == ("text",) and "title" in field.roles:
            roles = ("title",)
        if role := next((role for role in WEIGHTS if role in roles), None):
            is_verbatim = field.type == "string"
            rank = (-WEIGHTS[role], is_verbatim, field.stored, name)  # unstored: a catch-all
            ranked.append((rank, TextField(name, role, is_verbatim)))
    return [field for _, field in sorted(ranked, key=lambda pair: pair[0])]


def to_lucene(query: Query, fields: list[TextField]) -> str:
    terms = query.terms()
    if not terms:
        return NOTHING if query.text.strip() else "*:*"
    if query.completing:
        return _completing(query.text, [field for field in fields if field.role == "title"])
    share = _MOST_CLAUSES // len(terms)
    alternatives = (_clauses(term, fields, len(terms) == 1)[:share] for term in terms)
    words = " ".join(f"+({' '.join(clauses) or NOTHING})" for clauses in alternatives)
    identifiers = [field for field in fields if field.role == "identifier"]
    if len(terms) > 1 and (whole := _clauses(" ".join(terms), identifiers, False)):
        return f"({words}) OR ({' '.join(whole)})"
    return words


def _completing(text: str, titles: list[TextField]) -> str:
    names = [escaped(field.name) for field in titles[:_MOST_TITLES]]
    typed = re.findall(r"[^\W_]+", text)[-_MOST_TYPED:]
    alternatives = [[f"{name}:{quoted(word)}" for name in names] for word in typed]
    alternatives[-1] += [f"{name}:{typed[-1]}*" for name in names]
    return " ".join(f"+({' '.join(clauses) or NOTHING})" for clauses in alternatives)


def _clauses(term: str, fields: list[TextField], is_alone: bool) -> list[str]:
    compact = "".join(filter(str.isalnum, term))
    has_digit = any(map(str.isdigit, term))
    may_identify = has_digit or is_alone
    is_number = has_digit and re.fullmatch("[0-9]+[xX]?", compact)
    clauses = []
    for field in fields:
        if field.role == "identifier" and not (may_identify if field.is_verbatim else is_number):
            continue  # an ISBN's analyser would reduce any words to their digits and x's
        spellings = [quoted(term)]
        if field.is_verbatim and may_identify and (pattern := _any_spelling(compact)):
            spellings = [pattern]
        elif is_number and compact != term:
            spellings.append(quoted(compact))
        clauses += [f"{escaped(field.name)}:{it}^{WEIGHTS[field.role]}" for it in spellings]
    return clauses


def _any_spelling(compact: str) -> str | None:
    """A pattern for these letters and digits, in either case and with any punctuation."""
    if not compact.isascii() or len(compact) > _LONGEST_IDENTIFIER:
        return None
    letters = (f"[{letter.lower()}{letter.upper()}]" for letter in compact)
    return f"/{_SEPARATORS}{_SEPARATORS.join(letters)}{_SEPARATORS}/"


def _is_plain(name: str) -> bool:
    is_internal = name in ("_root_", "_nest_path_", "_nest_parent_") or name.startswith(PREFIX)
    return not is_internal and "*" not in name
