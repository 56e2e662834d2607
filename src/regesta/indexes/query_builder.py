"""A query's text as matches on the shared search fields, which each engine puts in its own terms.

Only letters and digits get this far, so a visitor's words can never be syntax.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from regesta.indexes import analysis
from regesta.indexes.analysis import stemmed_forms
from regesta.indexes.entry import PRIVATE
from regesta.model.query import WEIGHTS, Query
from regesta.model.schema import Role

_FORM_SHARE = 0.5  # of its field's weight, which is all that another form of a word scores
_MOST_INFLECTED = 16  # terms; a longer text is a quotation, and would be too many clauses


class Match(Struct, frozen=True):
    """A word or a phrase scores by BM25, times `weight`; any of several, or a prefix, just that."""

    kind: Literal["word", "phrase", "any", "prefix"]
    field: str
    words: Sequence[str]
    weight: float


Reading = list[list[Match]]  # of each inner list, one must match


def readings(query: Query, languages: tuple[str, ...], is_visitor: bool) -> list[Reading] | None:
    """A document must fit one of them. None for a query without text."""
    if not query.text.strip():
        return None
    terms = [(analysis.fold(term), is_quoted) for term, is_quoted in query.terms().items()]
    terms = [(term, is_quoted) for term, is_quoted in terms if analysis.compact(term)]
    if not terms:
        return []
    if len(terms) > _MOST_INFLECTED:
        languages = ()
    if query.completing:
        found = [_completing(" ".join(term for term, _ in terms))]
    else:
        found = [
            [list(_anywhere(term, () if is_quoted else languages)) for term, is_quoted in terms]
        ]
        if len(terms) > 1:
            found.append([[_identifier("".join(term for term, _ in terms))]])
    return [
        [it if is_visitor else it + _twins(it) for it in reading] for reading in found if reading
    ]


def _completing(text: str) -> Reading:
    tokens = analysis.analyzer().analyze(text)[-_MOST_INFLECTED:]
    reading = [[Match("word", "title", [token], 1)] for token in tokens]
    if reading:
        reading[-1].append(Match("prefix", "title", tokens[-1:], 1))
    return reading


def _anywhere(term: str, languages: tuple[str, ...]) -> Iterator[Match]:
    tokens, compact = analysis.tokens(term), analysis.compact(term)
    roles: tuple[Role, ...] = ("title", "text") if tokens else ()
    for role in roles:
        weight = WEIGHTS[role]
        if len(tokens) > 1:
            yield Match("phrase", role, tokens, weight)
            if any(map(str.isdigit, compact)):
                yield Match("word", role, [compact], weight)
        else:
            yield Match("word", role, tokens, weight)
            if len(inflected := stemmed_forms(tokens[0], languages)) > 1:
                yield Match("any", role, inflected, weight * _FORM_SHARE)
    yield _identifier(term)


def _identifier(folded: str) -> Match:
    return Match("word", "identifier", [analysis.compact(folded)], WEIGHTS["identifier"])


def _twins(matches: list[Match]) -> list[Match]:
    return [Match(it.kind, PRIVATE + it.field, it.words, it.weight) for it in matches]
