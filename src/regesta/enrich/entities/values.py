"""The values of the field `entities`, and how to read them."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from regesta.model.document import Fields
from regesta.model.geography import Point, points_in
from regesta.model.museum import parts
from regesta.store.documents import Decision

FIELD = "entities"
ITEM_ID = re.compile(r"Q[1-9][0-9]{0,11}")

EntityType = Literal["PER", "LOC", "ORG", "MISC"]


class Mention(Struct, frozen=True, omit_defaults=True):
    """Offsets count code points: in a title or description as `wording` gives it, or in a name."""

    field: str
    text: str
    start: int
    end: int
    language: str | None = None


class Entity(Struct, frozen=True, omit_defaults=True):
    """All that a document owes to one entity, so that one decision takes all of it away."""

    quote: str  # the id or, without one, the name
    type: EntityType
    name: str
    made_by: str
    mentions: tuple[Mention, ...] = ()
    id: str | None = None
    labels: tuple[str, ...] = ()  # its name in other languages
    point: str | None = None  # only for a document that has none of its own
    confirmed: bool = False

    @property
    def url(self) -> str | None:
        is_linked = self.id and ITEM_ID.fullmatch(self.id)
        return f"https://www.wikidata.org/wiki/{self.id}" if is_linked else None

    @property
    def coordinates(self) -> Point | None:
        return next(points_in(self.point), None)


def entities_in(fields: Fields) -> list[Entity]:
    """A value of another shape, which a mapping may have put there, is left out."""
    entities = []
    for value in parts(fields, FIELD):
        try:
            entities.append(msgspec.convert(value, Entity))
        except msgspec.ValidationError:
            continue
    return entities


def derived_place(fields: Fields) -> Entity | None:
    return next((it for it in entities_in(fields) if it.coordinates), None)


def mentions_in(fields: Fields, field: str, text: str) -> list[tuple[Mention, Entity]]:
    """The entities in a "title" or "description" as it is shown: in order, and none overlapping.

    No model has read a translation, so there the names are looked for as they are written.
    """
    entities = entities_in(fields)
    stored = [
        (mention, entity)
        for entity in entities
        for mention in entity.mentions
        if mention.field == field and text[mention.start : mention.end] == mention.text
    ]
    found = [
        (mention, entity)
        for entity in entities
        for mention in _search_mentions(entity, field, text)
    ]
    kept: list[tuple[Mention, Entity]] = []
    placed = {entity.quote for _, entity in stored}
    every = stored + [pair for pair in found if pair[1].quote not in placed]
    for mention, entity in sorted(every, key=lambda pair: (pair[0].start, -pair[0].end)):
        if not kept or kept[-1][0].end <= mention.start:
            kept.append((mention, entity))
    return kept


def _search_mentions(entity: Entity, field: str, text: str) -> Iterator[Mention]:
    if written := [it.text for it in entity.mentions if it.field == field]:
        for name in filter(None, dict.fromkeys([*written, entity.name, *entity.labels])):
            for it in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text):
                yield Mention(field, name, it.start(), it.end())


def as_point(longitude: float, latitude: float) -> str | None:
    """None for what is not on the globe."""
    point = f"POINT({round(longitude, 5):.10g} {round(latitude, 5):.10g})"
    return point if any(points_in(point)) else None


def decisions_for(
    document: str, entity: Entity, is_right: bool, curator: str = ""
) -> list[Decision]:
    """They go by the entity's id, so they hold wherever a later model finds it in the document.

    A rejection also covers the bare name, which a later model might find without the link.
    """
    if is_right:
        return [Decision(document, FIELD, entity.quote, {"confirmed": True}, curator)]
    quotes = dict.fromkeys([entity.quote, *(it.text for it in entity.mentions)])
    return [Decision(document, FIELD, quote, None, curator) for quote in quotes]
