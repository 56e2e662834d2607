"""A museum object, and the types of its fields."""

from enum import Enum

import strawberry

from regesta.model import museum
from regesta.model.document import Fields
from regesta.model.epochs import epoch_of
from regesta.model.geography import points_in
from regesta.search.showcase import Item
from regesta.web.graphql.context import Info
from regesta.web.graphql.images import Image, images_of
from regesta.web.graphql.node import Node
from regesta.web.graphql.scalars import URL, DateTime, end_of, moment, start_of, web_address


@strawberry.enum
class Language(Enum):
    DE = "de"
    NL = "nl"
    EN = "en"


@strawberry.enum
class DataSource(Enum):
    TIN = "tin"
    EXPODB = "expodb"
    BEELDBANK = "beeldbank"


@strawberry.enum
class EntityType(Enum):
    ORG = "ORG"
    MISC = "MISC"
    PER = "PER"
    LOC = "LOC"


@strawberry.federation.type(keys=["id"])
class NamedEntity(Node):
    literal: str
    type: EntityType
    start_position: int
    end_position: int
    knowledge_base_id: str | None
    knowledge_base_url: str | None
    created_at: DateTime
    updated_at: DateTime


@strawberry.type
class TextContent:
    content: str
    entities: list[NamedEntity]
    language: str | None = strawberry.field(description="The code of the language it is in.")


@strawberry.type
class DateRange:
    name: str
    start: DateTime | None
    end: DateTime | None
    epoch: str = strawberry.field(description="That of its start; empty if no year is known.")


@strawberry.type
class Location:
    name: str | None
    longitude: float | None
    latitude: float | None
    country_name: str | None


@strawberry.type
class MuseumObjectTopic:
    id: strawberry.ID
    labels: list[str]
    weight: float


@strawberry.federation.type(keys=["id"])
class MuseumObject(Node):
    item: strawberry.Private[Item]
    language: strawberry.Private[Language | None] = None

    @classmethod
    def of(cls, item: Item, language: Language | None = None) -> "MuseumObject":
        return cls(id=strawberry.ID(item.id), item=item, language=language)

    @strawberry.field(description="The id that its source gave it.")
    def external_id(self) -> str:
        return museum.text(self.item.fields, "record_id") or self.id

    @strawberry.field
    def title(self, info: Info) -> TextContent:
        title = self._content("title")
        title.content = title.content or info.context.title_of(self.item)  # by another name
        return title

    @strawberry.field
    def description(self) -> TextContent:
        return self._content("description")

    @strawberry.field(description="When it first came into this collection's store.")
    def created_at(self) -> DateTime:
        return moment(self.item.created)

    @strawberry.field
    def updated_at(self) -> DateTime:
        return moment(self.item.updated)

    @strawberry.field(description="Its kinds of object, and then its subjects.")
    def keywords(self) -> list[str]:
        words = (museum.texts(self.item.fields, name) for name in KEYWORD_FIELDS)
        return list(dict.fromkeys(word for some in words for word in some))

    @strawberry.field
    def materials(self) -> list[str]:
        return museum.texts(self.item.fields, "materials")

    @strawberry.field(description="Its first place that has coordinates, else its first.")
    def location(self) -> Location:
        places = [_location(place) for place in museum.parts(self.item.fields, "places")]
        return min(places, key=lambda place: place.latitude is None, default=_location({}))

    @strawberry.field
    def techniques(self) -> list[str]:
        return museum.texts(self.item.fields, "techniques")

    @strawberry.field
    def images(self, info: Info) -> list[Image]:
        return images_of(info.context, self.item)

    @strawberry.field
    def date_range(self) -> DateRange | None:
        return _date_range(self.item.fields)

    @strawberry.field
    def topics(self) -> list[MuseumObjectTopic]:
        return []

    @strawberry.field(description="Null unless its `source_id` is one of xCurator's three.")
    def data_source(self) -> DataSource | None:
        source_id = (museum.text(self.item.fields, "source_id") or "").lower()
        return next((source for source in DataSource if source.value == source_id), None)

    @strawberry.field
    def creators(self) -> list[str]:
        return museum.texts(self.item.fields, "creators")

    @strawberry.field(description="Who keeps it.")
    def institution(self) -> str | None:
        return museum.text(self.item.fields, "institution")

    @strawberry.field(description="Its page at the source.")
    def source_url(self) -> URL | None:
        return web_address(museum.text(self.item.fields, "url"))

    def _content(self, name: str) -> TextContent:
        wanted = self.language.value if self.language else None
        content, language = museum.wording(self.item.fields, name, wanted)
        return TextContent(content=content, entities=[], language=language)


KEYWORD_FIELDS = ("object_types", "keywords")


def _location(place: Fields) -> Location:
    longitude, latitude = next(points_in(place.get("point")), (None, None))
    name, country = museum.text(place, "name"), museum.text(place, "country")
    return Location(name=name, longitude=longitude, latitude=latitude, country_name=country)


def _date_range(fields: Fields) -> DateRange | None:
    name, epoch = museum.text(fields, "date"), museum.text(fields, "epoch")
    if (span := museum.year_span(fields)) is None:
        return DateRange(name=name, start=None, end=None, epoch=epoch or "") if name else None
    return DateRange(
        name=name or "–".join(map(str, dict.fromkeys(span))),
        start=start_of(span[0]),
        end=end_of(span[1]),
        epoch=epoch or epoch_of(span[0]).name,
    )
