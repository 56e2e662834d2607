"""The parts of a `Query` as tantivy's clauses."""

from collections.abc import Iterable, Iterator, Sequence

from tantivy import FieldType, Occur, Searcher
from tantivy import Query as Clause

from regesta.indexes.embedded import places
from regesta.indexes.embedded.layout import FIELDS, TEXT
from regesta.indexes.entry import OPERATOR, VISITOR, facet_key, facet_value
from regesta.indexes.wording import Match, Reading
from regesta.model.query import Query, VisitorScope


class Clauses:
    """Ranking and counting find the same documents, but counting can do with fewer terms."""

    def __init__(
        self,
        query: Query,
        visit: VisitorScope | None,
        readings: list[Reading] | None,
        searcher: Searcher,
    ) -> None:
        self._conditions = list(_conditions(query, visit, searcher))
        self._filters = {
            name: _among(facet_field(name), [TEXT + facet_value(it) for it in values])
            for name, values in query.active_filters().items()
        }
        self._query = query
        self._audience = _term("audience", VISITOR if visit else OPERATOR)
        if readings is None:
            self._readings = None
            self._text = self._audience
        else:  # a visitor's text is matched on fields that no hidden document has
            self._readings = [[list(_present(it, searcher)) for it in each] for each in readings]
            self._text = _any(_all(map(_unscored, reading)) for reading in self._readings)

    def ranking(self) -> Clause:
        text = Clause.const_score_query(self._text, 0)
        if self._readings is not None:
            text = _any(_all(_any(map(_scored, it)) for it in each) for each in self._readings)
        if favoured := self._query.ids_by_bonus():
            scored = (Clause.const_score_query(_among("id", favoured[it]), it) for it in favoured)
            text = _any([text, self._visible(_any(scored))])
        others = (*self._filters.values(), *self._conditions)
        return _all([text, *(Clause.const_score_query(it, 0) for it in others)])

    def counting(self, but: str | None = None) -> Clause:
        """`but` names a facet whose filter is left out."""
        filters = (clause for name, clause in self._filters.items() if name != but)
        text = self._text
        if self._query.bonus:
            text = _any([text, self._visible(_among("id", list(self._query.bonus)))])
        return _all([text, *filters, *self._conditions])

    def _visible(self, clause: Clause) -> Clause:
        return _all([clause, Clause.const_score_query(self._audience, 0)])


def facet_field(name: str) -> str:
    return f"facet.{facet_key(name)}"


def _present(matches: list[Match], searcher: Searcher) -> Iterator[Match]:
    """Without the words that the index lacks, as it does most forms: each slows a union."""
    for match in matches:
        if match.kind in ("phrase", "prefix"):
            yield match
        elif words := [it for it in match.words if searcher.doc_freq(match.field, it)]:
            yield Match(match.kind, match.field, words, match.weight)


def _unscored(matches: list[Match]) -> Clause:
    inflected = {it.field for it in matches if it.kind == "any"}  # the word is among its forms
    return _any(_plain(it) for it in matches if it.kind != "word" or it.field not in inflected)


def _scored(match: Match) -> Clause:
    if match.kind == "word":
        return Clause.boost_query(
            Clause.term_query(FIELDS, match.field, match.words[0], "freq"), match.weight
        )
    weigh = Clause.boost_query if match.kind == "phrase" else Clause.const_score_query
    return weigh(_plain(match), match.weight)


def _plain(match: Match) -> Clause:
    if match.kind == "prefix":
        return Clause.regex_query(FIELDS, match.field, f"{match.words[0]}.*")
    if match.kind == "phrase":
        return Clause.phrase_query(FIELDS, match.field, list(match.words))
    return _among(match.field, match.words)


def _conditions(query: Query, visit: VisitorScope | None, searcher: Searcher) -> Iterator[Clause]:
    if visit and visit.withheld:
        yield Clause.all_query().and_must_not_match(_among("id", list(visit.withheld)))
    if query.ids is not None:
        yield _among("id", query.ids)
    earliest, latest = query.years or (None, None)
    for name, least, most in (("last_year", earliest, None), ("first_year", None, latest)):
        if (least, most) != (None, None):
            yield _years(name, least, most)
    if query.box:
        yield places.within(FIELDS, query.box, searcher)


def _years(name: str, least: int | None, most: int | None) -> Clause:
    """There are few different years, so their lists are quicker than a scan of the column."""
    return Clause.range_query(FIELDS, name, FieldType.Integer, least, most, use_inverted_index=True)


def _term(field: str, value: str) -> Clause:
    return Clause.term_query(FIELDS, field, value, "basic")


def _among(field: str, values: Sequence[str]) -> Clause:
    if len(values) == 1:
        return _term(field, values[0])
    return Clause.term_set_query(FIELDS, field, list(values))


def _all(clauses: Iterable[Clause]) -> Clause:
    return _joined(Occur.Must, list(clauses))


def _any(clauses: Iterable[Clause]) -> Clause:
    return _joined(Occur.Should, list(clauses))


def _joined(occur: Occur, clauses: list[Clause]) -> Clause:
    return (
        clauses[0] if len(clauses) == 1 else Clause.boolean_query([(occur, it) for it in clauses])
    )
