"""A query's text as matches on the shared search fields, which each engine puts in its own terms.

Only letters and digits get this far, so a visitor's words can never be syntax.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from regesta.indexes import analysis
from regesta.indexes.analysis import stemmed_forms
from regesta.indexes.entry import PRIVATE_PREFIX
from regesta.model.query import WEIGHTS, Query
from regesta.model.schema import Role

_OTHER_FORM_WEIGHT = 0.5  # of its field's weight, which is all that another form of a word scores
_MAX_STEMMED_TERMS = 16  # terms; a longer text is a quotation, and would be too many clauses


class Match(Struct, frozen=True):
    """A word or a phrase scores by BM25, times `weight`; any of several, or a prefix, just that."""

    kind: Literal["word", "phrase", "any", "prefix"]
    field: str
    words: Sequence[str]
    weight: float


MatchGroups = list[list[Match]]  # of each inner list, one must match


def text_alternatives(
    query: Query, languages: tuple[str, ...], is_visitor: bool
) -> list[MatchGroups] | None:
    """A document must fit one of them. None for a query without text."""
    if not query.text.strip():
        return None
    terms = [(analysis.fold(term), is_quoted) for term, is_quoted in query.terms().items()]
    terms = [(term, is_quoted) for term, is_quoted in terms if analysis.compact(term)]
    if not terms:
        return []
    if len(terms) > _MAX_STEMMED_TERMS:
        languages = ()
    if query.completing:
        found = [_prefix_groups(" ".join(term for term, _ in terms))]
    else:
        found = [
            [list(_term_matches(term, () if is_quoted else languages)) for term, is_quoted in terms]
        ]
        if len(terms) > 1:
            found.append([[_identifier("".join(term for term, _ in terms))]])
    return [
        [it if is_visitor else it + _on_private_fields(it) for it in groups]
        for groups in found
        if groups
    ]


def _prefix_groups(text: str) -> MatchGroups:
    tokens = analysis.analyzer().analyze(text)[-_MAX_STEMMED_TERMS:]
    groups = [[Match("word", "title", [token], 1)] for token in tokens]
    if groups:
        groups[-1].append(Match("prefix", "title", tokens[-1:], 1))
    return groups


def _term_matches(term: str, languages: tuple[str, ...]) -> Iterator[Match]:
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
                yield Match("any", role, inflected, weight * _OTHER_FORM_WEIGHT)
    yield _identifier(term)


def _identifier(folded: str) -> Match:
    return Match("word", "identifier", [analysis.compact(folded)], WEIGHTS["identifier"])


def _on_private_fields(matches: list[Match]) -> list[Match]:
    return [Match(it.kind, PRIVATE_PREFIX + it.field, it.words, it.weight) for it in matches]
