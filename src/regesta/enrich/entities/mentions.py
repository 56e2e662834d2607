"""Where a document names something. The record's own names come before a model's finds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regesta.enrich.entities.authority import folded
from regesta.enrich.entities.inputs import Clues, Name, Text
from regesta.enrich.entities.linking import Link, Question
from regesta.enrich.entities.recognition import Find
from regesta.enrich.entities.values import Entity, Mention


class Sighting(Struct, frozen=True):
    mention: Mention
    question: Question
    is_catalogued: bool = False  # the record has the name in a field of its own


def sightings(clues: Clues, finds: Mapping[Text, Sequence[Find]], language: str) -> list[Sighting]:
    """The record's names first, then those in its texts."""
    questions = {name: _about(name, clues, language) for name in clues.names}
    seen = [
        Sighting(Mention(name.field, name.text, 0, len(name.text)), question, True)
        for name, question in questions.items()
    ]
    for text in clues.texts:
        found = finds.get(text, ())
        known = list(_catalogued(text, questions, found))
        new = [it for it in found if not any(_overlap(it, each.mention) for each in known)]
        guessed = (_guessed(text, it, clues) for it in new)
        known += (it for it in guessed if folded(it.mention.text) not in clues.terms)
        seen += sorted(known, key=lambda it: it.mention.start)
    return [_completed(it, seen) for it in seen]


def _about(name: Name, clues: Clues, language: str) -> Question:
    return Question(
        name.spoken,
        language,
        name.type,
        is_typed=True,
        id=name.id,
        country=name.country,
        alive_by=clues.latest_year,
    )


def _catalogued(
    text: Text, questions: Mapping[Name, Question], finds: Sequence[Find]
) -> Iterator[Sighting]:
    """Not where the name is part of a longer one, as York is of New York."""
    by_name = {name.spoken: question for name, question in questions.items()}
    if not by_name:
        return
    names = "|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
    for it in re.finditer(rf"(?<![\w-])(?:{names})(?![\w-])", text.content):
        mention, question = Mention(text.field, it[0], *it.span(), text.language), by_name[it[0]]
        is_part = " " not in it[0] and any(
            find.is_sure
            and find.type == question.type
            and _overlap(find, mention)
            and find.end - find.start > len(it[0])
            for find in finds
        )
        if not is_part:
            yield Sighting(mention, question, True)


def _overlap(find: Find, mention: Mention) -> bool:
    return find.start < mention.end and mention.start < find.end


def _guessed(text: Text, find: Find, clues: Clues) -> Sighting:
    """A description may cite later scholars, but a title names nobody who was yet unborn."""
    name = text.content[find.start : find.end]
    alive_by = clues.latest_year if text.field == "title" else None
    question = Question(
        name, text.language or "", find.type, find.is_sure, find.is_located, alive_by=alive_by
    )
    return Sighting(Mention(text.field, name, find.start, find.end, text.language), question)


def _completed(sighting: Sighting, every: Sequence[Sighting]) -> Sighting:
    """A bare surname is the one person of that name whom the document names in full."""
    name = sighting.mention.text
    if sighting.is_catalogued or sighting.question.type != "PER" or " " in name:
        return sighting
    bearers = {
        it.question.name: it
        for it in reversed(every)
        if it.question.type == "PER"
        and it.question.is_sure
        and it.question.name.endswith(f" {name}")
    }
    if len(bearers) != 1:
        return sighting
    (bearer,) = bearers.values()
    return Sighting(sighting.mention, bearer.question, bearer.is_catalogued)


_TEXTS = ("title", "description")


def gathered(
    clues: Clues,
    seen: Sequence[Sighting],
    links: Mapping[Question, Link],
    language: str,
    models: Mapping[str, str],
) -> list[Entity]:
    """`models` has their names by language."""
    by_quote = defaultdict(list)
    for it in seen:
        if link := links.get(it.question):
            by_quote[link.item.id].append(it)
        elif it.question.is_sure and it.mention.field in _TEXTS:
            by_quote[it.question.name].append(it)
    entities = [
        _entity(quote, own, links.get(own[0].question), language, models)
        for quote, own in by_quote.items()
    ]
    place = None if clues.has_point else _place(entities, clues)
    return [it if it is place else replace(it, point=None) for it in entities]


def _entity(
    quote: str, seen: list[Sighting], link: Link | None, language: str, models: Mapping[str, str]
) -> Entity:
    first = seen[0]
    name = first.question.name
    type = first.question.type or (link and link.item.type) or "MISC"
    finder = "record" if first.is_catalogued else models[first.question.language]
    mentions = tuple(it.mention for it in seen)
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


def _place(entities: Sequence[Entity], clues: Clues) -> Entity | None:
    """The first. Where the record names places, one that a text merely mentions will not do."""
    places = [it for it in entities if it.point]
    if any(it.type == "LOC" for it in clues.names):
        places = [it for it in places if it.mentions[0].field == "places"]
    return next(iter(places), None)
