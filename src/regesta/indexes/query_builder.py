"""The query builder: turns a query's text into matches on the fields of an index entry.

Each engine translates the matches into its own query language. They hold only letters and digits,
so a visitor's words can never be read as syntax.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from regesta.indexes import analysis
from regesta.indexes.analysis import stemmed_forms
from regesta.indexes.entry import PRIVATE_PREFIX
from regesta.model.query import WEIGHTS, Query
from regesta.model.schema import Role

_OTHER_FORM_WEIGHT = 0.5  # times the field's weight, for another form of the word
_MAX_STEMMED_TERMS = 16  # a longer text is a quotation, and would be too many clauses


class Match(Struct, frozen=True):
    """One way for a search term to match a field.

    A "word" or a "phrase" scores by BM25, times `weight`. A "prefix", or "any" of several words,
    scores just `weight`.
    """

    kind: Literal["word", "phrase", "any", "prefix"]
    field: str
    words: Sequence[str]
    weight: float


MatchGroups = list[list[Match]]  # a document needs one match from each group


def text_alternatives(
    query: Query, languages: tuple[str, ...], is_visitor: bool
) -> list[MatchGroups] | None:
    """Return the ways to read a query's text, of which a document must match one.

    One is word by word, and another is as a single identifier. A query without text gives None.
    """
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
    """Match the words in titles, where the last word may be unfinished."""
    tokens = analysis.analyzer().analyze(text)[-_MAX_STEMMED_TERMS:]
    groups = [[Match("word", "title", [token], 1)] for token in tokens]
    if groups:
        groups[-1].append(Match("prefix", "title", tokens[-1:], 1))
    return groups


def _term_matches(term: str, languages: tuple[str, ...]) -> Iterator[Match]:
    """Yield the ways in which one term can match a title, a text or an identifier."""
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
