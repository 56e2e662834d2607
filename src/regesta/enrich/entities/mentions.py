"""Mentions: where a document names something, and the entities that those mentions add up to.

A name that the record has catalogued takes precedence over what a model recognises.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regesta.enrich.entities.authority import folded
from regesta.enrich.entities.inputs import CataloguedName, EntityInput, InputText
from regesta.enrich.entities.linking import EntityLink, LinkQuery
from regesta.enrich.entities.recognition import NameSpan
from regesta.enrich.entities.values import Entity, Mention

_TEXTS = ("title", "description")


class NameOccurrence(Struct, frozen=True):
    """One mention of a name, and the query by which it is to be linked."""

    mention: Mention
    query: LinkQuery
    is_catalogued: bool = False  # the record has the name in a field of its own


def find_occurrences(
    given: EntityInput, name_spans: Mapping[InputText, Sequence[NameSpan]], language: str
) -> list[NameOccurrence]:
    """Return the record's catalogued names, and then the names in its texts."""
    queries = {name: _query_for(name, given, language) for name in given.names}
    occurrences = [
        NameOccurrence(Mention(name.field, name.text, 0, len(name.text)), query, True)
        for name, query in queries.items()
    ]
    for text in given.texts:
        found = name_spans.get(text, ())
        known = list(_catalogued(text, queries, found))
        new = [it for it in found if not any(_overlap(it, each.mention) for each in known)]
        guessed = (_recognised(text, it, given) for it in new)
        known += (it for it in guessed if folded(it.mention.text) not in given.terms)
        occurrences += sorted(known, key=lambda it: it.mention.start)
    return [_with_full_name(it, occurrences) for it in occurrences]


def _query_for(name: CataloguedName, given: EntityInput, language: str) -> LinkQuery:
    return LinkQuery(
        name.in_natural_order,
        language,
        name.type,
        is_typed=True,
        id=name.id,
        country=name.country,
        alive_by=given.latest_year,
    )


def _catalogued(
    text: InputText, queries: Mapping[CataloguedName, LinkQuery], name_spans: Sequence[NameSpan]
) -> Iterator[NameOccurrence]:
    """Find the catalogued names in a text, but not within a longer one, as York is in New York."""
    by_name = {name.in_natural_order: query for name, query in queries.items()}
    if not by_name:
        return
    names = "|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
    for it in re.finditer(rf"(?<![\w-])(?:{names})(?![\w-])", text.content):
        mention, query = Mention(text.field, it[0], *it.span(), text.language), by_name[it[0]]
        is_part = " " not in it[0] and any(
            span.is_sure
            and span.type == query.type
            and _overlap(span, mention)
            and span.end - span.start > len(it[0])
            for span in name_spans
        )
        if not is_part:
            yield NameOccurrence(mention, query, True)


def _overlap(span: NameSpan, mention: Mention) -> bool:
    return span.start < mention.end and mention.start < span.end


def _recognised(text: InputText, span: NameSpan, given: EntityInput) -> NameOccurrence:
    """Return the occurrence of a name that a model has found.

    A description may cite later scholars, but a title names nobody who was not born yet.
    """
    name = text.content[span.start : span.end]
    alive_by = given.latest_year if text.field == "title" else None
    query = LinkQuery(
        name, text.language or "", span.type, span.is_sure, span.is_located, alive_by=alive_by
    )
    return NameOccurrence(Mention(text.field, name, span.start, span.end, text.language), query)


def _with_full_name(occurrence: NameOccurrence, every: Sequence[NameOccurrence]) -> NameOccurrence:
    """Resolve a bare surname to the one person of that name whom the document names in full."""
    name = occurrence.mention.text
    if occurrence.is_catalogued or occurrence.query.type != "PER" or " " in name:
        return occurrence
    bearers = {
        it.query.name: it
        for it in reversed(every)
        if it.query.type == "PER" and it.query.is_sure and it.query.name.endswith(f" {name}")
    }
    if len(bearers) != 1:
        return occurrence
    (bearer,) = bearers.values()
    return NameOccurrence(occurrence.mention, bearer.query, bearer.is_catalogued)


def to_entities(
    given: EntityInput,
    occurrences: Sequence[NameOccurrence],
    links: Mapping[LinkQuery, EntityLink],
    language: str,
    models: Mapping[str, str],
) -> list[Entity]:
    """Group a document's occurrences into entities. `models` has the models' names by language."""
    by_quote = defaultdict(list)
    for it in occurrences:
        if link := links.get(it.query):
            by_quote[link.item.id].append(it)
        elif it.query.is_sure and it.mention.field in _TEXTS:
            by_quote[it.query.name].append(it)
    entities = [
        _entity(quote, own, links.get(own[0].query), language, models)
        for quote, own in by_quote.items()
    ]
    place = None if given.has_point else _place(entities, given)
    return [it if it is place else replace(it, point=None) for it in entities]


def _entity(
    quote: str,
    occurrences: list[NameOccurrence],
    link: EntityLink | None,
    language: str,
    models: Mapping[str, str],
) -> Entity:
    first = occurrences[0]
    name = first.query.name
    type = first.query.type or (link and link.item.type) or "MISC"
    finder = "record" if first.is_catalogued else models[first.query.language]
    mentions = tuple(it.mention for it in occurrences)
    if link is None:
        return Entity(quote, type, name, finder, mentions)
    item = link.item
    name = item.label([language]) or name
    return Entity(
        quote,
        "ORG" if item.type == "ORG" else type,
        name,
        " + ".join(dict.fromkeys([finder, link.source])),
        mentions,
        id=item.id,
        labels=tuple(sorted({*item.labels.values()} - {name})),
        point=item.point if type == "LOC" else None,
    )


def _place(entities: Sequence[Entity], given: EntityInput) -> Entity | None:
    """Return the first place with a point. If the record lists places, it must be one of those."""
    places = [it for it in entities if it.point]
    if any(it.type == "LOC" for it in given.names):
        places = [it for it in places if it.mentions[0].field == "places"]
    return next(iter(places), None)
