"""The values of the field `entities`: their types, how to read them, and curators' decisions."""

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
    """The position of a name in a field.

    Offsets count code points: in a title or description as `localized_text` gives it, or in a name.
    """

    field: str
    text: str
    start: int
    end: int
    language: str | None = None


class Entity(Struct, frozen=True, omit_defaults=True):
    """One entity of a document with all that it adds, so that one decision can remove it all."""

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
    """Return a document's entities, without any value of another shape that a mapping put there."""
    entities = []
    for value in parts(fields, FIELD):
        try:
            entities.append(msgspec.convert(value, Entity))
        except msgspec.ValidationError:
            continue
    return entities


def derived_place(fields: Fields) -> Entity | None:
    """Return the entity that gives a document its point on the map, if any does."""
    return next((it for it in entities_in(fields) if it.coordinates), None)


def mentions_in(fields: Fields, field: str, text: str) -> list[tuple[Mention, Entity]]:
    """Return the entities in a "title" or "description" as it is shown, in order, none overlapping.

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
    """Return a point as WKT, or None if it is not on the globe."""
    point = f"POINT({round(longitude, 5):.10g} {round(latitude, 5):.10g})"
    return point if any(points_in(point)) else None


def decisions_for(
    document: str, entity: Entity, is_right: bool, curator: str = ""
) -> list[Decision]:
    """Turn a curator's confirmation or rejection of an entity into decisions for the store.

    They name the entity's id, so they hold wherever a later model finds it in the document. A
    rejection also covers the bare name, which a later model might find without the link.
    """
    if is_right:
        return [Decision(document, FIELD, entity.quote, {"confirmed": True}, curator)]
    quotes = dict.fromkeys([entity.quote, *(it.text for it in entity.mentions)])
    return [Decision(document, FIELD, quote, None, curator) for quote in quotes]
