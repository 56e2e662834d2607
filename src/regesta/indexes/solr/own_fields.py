"""Searching a core by its own fields, with the roles that the project's schema gives them.

This serves a core without our search fields. A query's words are only ever sent escaped and in
quotes, so they cannot be read as syntax.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, product

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.indexes.entry import facet_value
from regesta.indexes.solr.core import SolrCore
from regesta.indexes.solr.search_fields import PREFIX
from regesta.indexes.solr.syntax import NOTHING, SolrParams, any_of, escaped, quoted
from regesta.model.query import WEIGHTS, NotReady, Query
from regesta.model.schema import Field, Role, Schema, Type
from regesta.model.visibility import YES

_MAX_CLAUSES = 500  # Solr allows 1,024 in all, and an analyser may make two of one
_MAX_TITLE_FIELDS = 8
_MAX_TYPED_WORDS = 16
_MAX_IDENTIFIER_LENGTH = 80
_SEPARATORS = "[^a-zA-Z0-9]*"

_VALID: dict[Type, re.Pattern[str]] = {  # anything else would be an error to Solr
    "integer": re.compile(r"-?[0-9]{1,9}"),
    "number": re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?"),
    "boolean": re.compile("true|false"),
    "date": re.compile(r"[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]T[0-9:.]{8,12}Z"),
}
_YES_SPELLINGS = sorted(
    {"".join(it) for word in YES for it in product(*zip(word, word.upper(), strict=True))}
)
_CURE = '"regesta schema --apply" and then "regesta run" give it search fields'


def can_serve(schema: Schema) -> bool:
    """Tell whether a core's own fields are enough to search this schema.

    Solr holds a nested object as one text, so it cannot tell the paths in it apart.
    """
    return not any("." in field.name and {*field.roles} - {"image"} for field in schema.fields)


class _TextField(Struct, frozen=True):
    """A field of the core in which words are searched."""

    name: str
    role: Role
    is_verbatim: bool  # Solr does not analyse it


class OwnFields:
    """Builds the parts of a query on a core's own fields. It has the methods of `SearchFields`."""

    def __init__(self, core: SolrCore, schema: Schema, owns: str | None, is_visitor: bool) -> None:
        if not can_serve(schema):
            raise NotReady(f"{core.address} cannot search nested fields as it is. {_CURE}.")
        self._core, self._schema, self._is_visitor = core, schema, is_visitor
        in_use, is_complete = core.fields_in_use()
        names = sorted(
            in_use if in_use and is_complete else in_use | _declared(core.schema, schema)
        )
        self._names = [it for it in names if self._may_use(it) and not it.startswith(PREFIX)]
        self._text = _text_fields(self._names, schema, core.schema)
        self._years = [it for it in self._with_role("years") if it.type != "point"]
        self.points = [it.name for it in self._with_role("point") if it.type == "point"]
        self.first_year = self._years[0].name if self._years else None
        self.scope = [core.roots]
        if is_visitor:
            self.scope += [self._yes_clause(it.name) for it in schema.with_role("visible")]
            self.scope += [owns] if owns else []

    def text(self, query: Query) -> str:
        return _to_lucene(query, self._text)

    def facet(self, name: str) -> str | None:
        """Return the field to count. For a text, a schemaless core keeps a whole copy as `_str`."""
        if name not in self._names:
            return None
        return f"{name}_str" if name in self._copied_from(f"{name}_str") else name

    def filter_clause(self, name: str, values: Sequence[str], request: SolrParams) -> str:
        if (
            field := self._core.schema.field(target := self.facet(name) or "")
        ) is None or not target:
            return NOTHING
        valid = _VALID.get(field.type)
        wanted = [it for it in map(facet_value, values) if not valid or valid.fullmatch(it)]
        is_indexed = field.type != "string" or self._core.type_of(target).get("indexed", True)
        return request.among(target, wanted, is_indexed)

    def until(self, year: int) -> str:
        return any_of(_range(field, year, is_start=False) for field in self._years)

    def since(self, year: int) -> str:
        return any_of(_range(field, year, is_start=True) for field in self._years)

    def order(self, key: str, direction: str, request: SolrParams) -> str:
        whole_titles = (it.name for it in self._text if it.role == "title" and it.is_verbatim)
        title = "title_sort" if "title_sort" in self._names else next(whole_titles, None)
        if not (name := {"title": title, "year": self.first_year}.get(key)):
            raise ConfigError(f"{self._core.address} has no field to sort by {key}.")
        has_one = request.refer(f"{escaped(name)}:[* TO *]")
        return f"exists(query({has_one})) desc,{name} {direction}"

    def _with_role(self, role: Role) -> list[Field]:
        """Return the fields with a role. Private ones count only if none is public."""
        found = []
        for name in self._names:
            own = self._core.schema.field(name)
            listed = self._schema.field(name) or (own if self._schema.open else None)
            if own and listed and role in listed.roles:
                found.append(Field(name, own.type))
        public = [field for field in found if self._schema.is_public(field.name)]
        return public if self._schema.shows(role) else found

    def _may_use(self, name: str) -> bool:
        """Tell whether a field may be searched.

        For a visitor, all that it holds must be public, copied and nested values included.
        """
        if not self._is_visitor:
            return True
        nested = (it.name for it in self._schema.fields if it.name.startswith(f"{name}."))
        parts = (name, *nested, *self._copied_from(name))
        return all("*" not in part and self._schema.is_public(part) for part in parts)

    def _copied_from(self, name: str) -> list[str]:
        rules = self._core.description.get("copyFields", ())
        return [rule["source"] for rule in rules if fnmatchcase(name, rule["dest"])]

    def _yes_clause(self, name: str) -> str:
        """Match the documents in which the field has a yes, and no other value."""
        field, flag = self._core.schema.field(name), escaped(name)
        if field is None or "*" in name:
            return NOTHING
        if field.type == "boolean":
            return f"+{flag}:true -{flag}:false"
        if field.type in ("integer", "number"):
            return f"+{flag}:1 -{flag}:{{* TO 1}} -{flag}:{{1 TO *}}"
        # Other values lie in the ranges between the yeses. Lucene 10's regular expressions have
        # no complement, and an analyser may drop the "^" of a character class.
        others = (
            f"-{flag}:{{{low} TO {high}}}" for low, high in pairwise(["*", *_YES_SPELLINGS, "*"])
        )
        return f"+{flag}:({' '.join(_YES_SPELLINGS)}) {' '.join(others)}"


def _declared(core: Schema, project: Schema) -> set[str]:
    """Return the core's fields that either schema names, even if dynamic in the core."""
    names = {field.name for field in (*core.fields, *project.fields) if not field.is_pattern}
    return {name for name in names if core.field(name)}


def _range(field: Field, year: int, is_start: bool) -> str:
    """Match the values from a year on, or up to it.

    A text field works too: four-digit years, and dates that begin with one, sort as numbers do.
    """
    if field.type in ("integer", "number"):
        end = str(year)
    elif field.type in ("date", "object"):  # the latter is a range of dates
        year = max(min(year, 9999), -9999)
        day = "01-01T00:00:00Z" if is_start else "12-31T23:59:59.999Z"
        end = f'"{year:0{4 + (year < 0)}}-{day}"'
    elif not is_start and year < 0:
        return NOTHING
    else:
        digits = f"{max(min(year, 9999), 0):04}"
        return f"{escaped(field.name)}:" + (
            f"[{digits} TO 9999z]" if is_start else f"[0 TO {digits}z]"
        )
    return f"{escaped(field.name)}:" + (f"[{end} TO *]" if is_start else f"[* TO {end}]")


def _text_fields(names: Iterable[str], schema: Schema, core: Schema) -> list[_TextField]:
    """Return the core's fields to search, the most important first.

    The project's schema gives the roles. If it is open and lacks a field, the core's types do.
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
            ranked.append((rank, _TextField(name, role, is_verbatim)))
    return [field for _, field in sorted(ranked, key=lambda pair: pair[0])]


def _to_lucene(query: Query, fields: list[_TextField]) -> str:
    terms = query.terms()
    if not terms:
        return NOTHING if query.text.strip() else "*:*"
    if query.completing:
        return _completing(query.text, [field for field in fields if field.role == "title"])
    share = _MAX_CLAUSES // len(terms)
    alternatives = (_clauses(term, fields, len(terms) == 1)[:share] for term in terms)
    words = " ".join(f"+({' '.join(clauses) or NOTHING})" for clauses in alternatives)
    identifiers = [field for field in fields if field.role == "identifier"]
    if len(terms) > 1 and (whole := _clauses(" ".join(terms), identifiers, False)):
        return f"({words}) OR ({' '.join(whole)})"
    return words


def _completing(text: str, titles: list[_TextField]) -> str:
    names = [escaped(field.name) for field in titles[:_MAX_TITLE_FIELDS]]
    typed = re.findall(r"[^\W_]+", text)[-_MAX_TYPED_WORDS:]
    alternatives = [[f"{name}:{quoted(word)}" for name in names] for word in typed]
    alternatives[-1] += [f"{name}:{typed[-1]}*" for name in names]
    return " ".join(f"+({' '.join(clauses) or NOTHING})" for clauses in alternatives)


def _clauses(term: str, fields: list[_TextField], is_alone: bool) -> list[str]:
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
    """Return a pattern for these letters and digits, in either case and with any punctuation."""
    if not compact.isascii() or len(compact) > _MAX_IDENTIFIER_LENGTH:
        return None
    letters = (f"[{letter.lower()}{letter.upper()}]" for letter in compact)
    return f"/{_SEPARATORS}{_SEPARATORS.join(letters)}{_SEPARATORS}/"


def _is_plain(name: str) -> bool:
    is_internal = name in ("_root_", "_nest_path_", "_nest_parent_") or name.startswith(PREFIX)
    return not is_internal and "*" not in name
