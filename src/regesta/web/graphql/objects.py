"""The GraphQL type `MuseumObject` and the types of its fields. Its images are in `images`."""

from enum import Enum
from typing import Self

import strawberry
from xxhash import xxh3_64_hexdigest

from regesta.enrich.entities import values
from regesta.enrich.entities.values import derived_place
from regesta.enrich.translation import translated
from regesta.model import museum
from regesta.model.document import Fields
from regesta.model.geography import points_in
from regesta.model.museum import epoch_of, localized_text
from regesta.search.service import Item
from regesta.web.enrichments import topics_in
from regesta.web.graphql.base_types import (
    URL,
    DateTime,
    LanguageEnum,
    NodeInterface,
    end_of,
    format_time,
    part_id,
    start_of,
    web_address,
)
from regesta.web.graphql.context import GraphQLContext, Info
from regesta.web.graphql.images import Image, images_of

KEYWORD_FIELDS = ("object_types", "keywords")


@strawberry.enum
class EntityType(Enum):
    """The kind of a named entity: organisation, other, person or location."""

    ORG = "ORG"
    MISC = "MISC"
    PER = "PER"
    LOC = "LOC"


@strawberry.federation.type(keys=["id"])
class NamedEntity(NodeInterface):
    """One mention of an entity in a title or a description."""

    literal: str
    type: EntityType
    start_position: int = strawberry.field(description="In code points of `content`, from 0.")
    end_position: int = strawberry.field(description="That of the first code point after it.")
    knowledge_base_id: str | None
    knowledge_base_url: str | None
    created_at: DateTime
    updated_at: DateTime
    made_by: str = strawberry.field(description="The model that found it.")
    confirmed: bool = strawberry.field(description="Whether a curator has checked it.")


@strawberry.type
class TextContent:
    """A title or a description in one language, with the entities that it names."""

    item: strawberry.Private[Item]
    name: strawberry.Private[str]
    content: str
    language: str | None = strawberry.field(description="The code of the language it is in.")
    made_by: str | None = strawberry.field(
        description="The service that translated it; null for the record's own words."
    )

    @strawberry.field
    def entities(self, info: Info) -> list[NamedEntity]:
        return _entities(info.context, self)

    @strawberry.field(description="The record's own words, if `content` is a translation.")
    def original(self, info: Info) -> "TextContent | None":
        return _text_content(info.context, self.item, self.name, None) if self.made_by else None


def entities_of(context: GraphQLContext, item: Item) -> list[NamedEntity]:
    """Return the entities in an object's title and description, in all languages."""
    texts = (
        _text_content(context, item, name, language)
        for name in ("title", "description")
        for language in (None, *LanguageEnum)
    )
    distinct = {(it.name, it.language): it for it in texts}
    return [entity for text in distinct.values() for entity in _entities(context, text)]


@strawberry.enum(name="DataSource")
class DataSourceEnum(Enum):
    """The three sources that xCurator knows."""

    TIN = "tin"
    EXPODB = "expodb"
    BEELDBANK = "beeldbank"


@strawberry.type(name="DateRange")
class DateRangeType:
    """When an object was made."""

    name: str
    start: DateTime | None
    end: DateTime | None
    epoch: str = strawberry.field(description="That of its start; empty if no year is known.")


@strawberry.type
class Location:
    """The place that an object is from."""

    name: str | None
    longitude: float | None
    latitude: float | None
    country_name: str | None
    made_by: str | None = strawberry.field(
        default=None, description="What derived it from a name; null for the record's own."
    )


@strawberry.type
class MuseumObjectTopic:
    """A topic to which the topic enricher has assigned an object."""

    id: strawberry.ID
    labels: list[str]
    weight: float
    made_by: str = strawberry.field(description="The model that found it.")


@strawberry.federation.type(keys=["id"])
class MuseumObject(NodeInterface):
    """A document of the museum schema. Its texts are given in `language` where possible."""

    item: strawberry.Private[Item]
    language: strawberry.Private[LanguageEnum | None] = None

    @classmethod
    def of(cls, item: Item, language: LanguageEnum | None = None) -> Self:
        return cls(id=strawberry.ID(item.id), item=item, language=language)

    @strawberry.field(description="The id that its source gave it.")
    def external_id(self) -> str:
        return museum.text(self.item.fields, "record_id") or self.id

    @strawberry.field
    def title(self, info: Info) -> TextContent:
        return _text_content(info.context, self.item, "title", self.language)

    @strawberry.field
    def description(self, info: Info) -> TextContent:
        return _text_content(info.context, self.item, "description", self.language)

    @strawberry.field(description="When it first came into this collection's store.")
    def created_at(self) -> DateTime:
        return format_time(self.item.created)

    @strawberry.field
    def updated_at(self) -> DateTime:
        return format_time(self.item.updated)

    @strawberry.field(description="Its kinds of object, and then its subjects.")
    def keywords(self) -> list[str]:
        words = (museum.texts(self.item.fields, name) for name in KEYWORD_FIELDS)
        return list(dict.fromkeys(word for some in words for word in some))

    @strawberry.field
    def materials(self) -> list[str]:
        return museum.texts(self.item.fields, "materials")

    @strawberry.field(
        description="Its first place that has coordinates, else a derived one, else its first."
    )
    def location(self) -> Location:
        places = [_location(place) for place in museum.parts(self.item.fields, "places")]
        places += _derived_location(self.item.fields)
        return min(places, key=lambda place: place.latitude is None, default=_location({}))

    @strawberry.field
    def techniques(self) -> list[str]:
        return museum.texts(self.item.fields, "techniques")

    @strawberry.field
    def images(self, info: Info) -> list[Image]:
        return images_of(info.context, self.item)

    @strawberry.field
    def date_range(self) -> DateRangeType | None:
        return _date_range(self.item.fields)

    @strawberry.field
    def topics(self) -> list[MuseumObjectTopic]:
        return [
            MuseumObjectTopic(
                id=strawberry.ID(it.id), labels=it.labels, weight=it.weight, made_by=it.made_by
            )
            for it in topics_in(self.item.fields)
        ]

    @strawberry.field(description="Whether a search found it by its picture, and not by its words.")
    def found_by_picture(self) -> bool:
        return self.item.by_picture

    @strawberry.field(description="Null unless its `source_id` is one of xCurator's three.")
    def data_source(self) -> DataSourceEnum | None:
        source_id = (museum.text(self.item.fields, "source_id") or "").lower()
        return next((source for source in DataSourceEnum if source.value == source_id), None)

    @strawberry.field
    def creators(self) -> list[str]:
        return museum.texts(self.item.fields, "creators")

    @strawberry.field(description="Who keeps it.")
    def institution(self) -> str | None:
        return museum.text(self.item.fields, "institution")

    @strawberry.field(description="Its page at the source.")
    def source_url(self) -> URL | None:
        return web_address(museum.text(self.item.fields, "url"))


def _text_content(
    context: GraphQLContext, item: Item, name: str, wanted: LanguageEnum | None
) -> TextContent:
    """Return the "title" or "description". The record's own text goes before a translation."""
    code = wanted.value if wanted else None
    content, language = localized_text(item.fields, name, code)
    made_by = None
    if language != code and (it := translated(item.fields, name, code)):
        content, language, made_by = it.text, it.language, it.made_by
    if name == "title" and not content:
        content = context.title_of(item)  # the schema may call its title field otherwise
    return TextContent(item=item, name=name, content=content, language=language, made_by=made_by)


def _entities(context: GraphQLContext, text: TextContent) -> list[NamedEntity]:
    fields = text.item.fields
    if values.FIELD not in fields:
        return []
    context.budget.spend_on([fields[values.FIELD], text.content])
    return [_entity(text, *pair) for pair in values.mentions_in(fields, text.name, text.content)]


def _entity(text: TextContent, mention: values.Mention, entity: values.Entity) -> NamedEntity:
    place = f"{text.name} {text.language} {mention.start} {entity.quote}"
    return NamedEntity(
        id=part_id(text.item.id, xxh3_64_hexdigest(place.encode())),
        literal=mention.text,
        type=EntityType(entity.type),
        start_position=mention.start,
        end_position=mention.end,
        knowledge_base_id=entity.id,
        knowledge_base_url=entity.url,
        created_at=format_time(text.item.created),
        updated_at=format_time(text.item.updated),
        made_by=entity.made_by,
        confirmed=entity.confirmed,
    )


def _location(place: Fields) -> Location:
    longitude, latitude = next(points_in(place.get("point")), (None, None))
    name, country = museum.text(place, "name"), museum.text(place, "country")
    return Location(name=name, longitude=longitude, latitude=latitude, country_name=country)


def _derived_location(fields: Fields) -> list[Location]:
    if (place := derived_place(fields)) is None:
        return []
    location = _location({"name": place.name, "point": place.point})
    location.made_by = place.made_by
    return [location]


def _date_range(fields: Fields) -> DateRangeType | None:
    name, epoch = museum.text(fields, "date"), museum.text(fields, "epoch")
    if (span := museum.year_span(fields)) is None:
        return DateRangeType(name=name, start=None, end=None, epoch=epoch or "") if name else None
    return DateRangeType(
        name=name or "–".join(map(str, dict.fromkeys(span))),
        start=start_of(span[0]),
        end=end_of(span[1]),
        epoch=epoch or epoch_of(span[0]).name,
    )
