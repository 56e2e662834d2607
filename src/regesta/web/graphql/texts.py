"""A title or a description, and the entities that it names."""

from enum import Enum

import strawberry
from xxhash import xxh3_64_hexdigest

from regesta.enrich.entities import values
from regesta.enrich.translation.values import translated
from regesta.model.museum import localized_text
from regesta.search.showcase import Item
from regesta.web.graphql.context import Context, Info
from regesta.web.graphql.node import Node, part_id
from regesta.web.graphql.scalars import DateTime, moment


@strawberry.enum
class Language(Enum):
    DE = "de"
    NL = "nl"
    EN = "en"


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
        return text_content(info.context, self.item, self.name, None) if self.made_by else None


def text_content(context: Context, item: Item, name: str, wanted: Language | None) -> TextContent:
    """The "title" or "description". A record's own version goes before a machine's."""
    code = wanted.value if wanted else None
    content, language = localized_text(item.fields, name, code)
    made_by = None
    if language != code and (it := translated(item.fields, name, code)):
        content, language, made_by = it.text, it.language, it.made_by
    if name == "title" and not content:
        content = context.title_of(item)  # by another name
    return TextContent(item=item, name=name, content=content, language=language, made_by=made_by)


def entities_of(context: Context, item: Item) -> list[NamedEntity]:
    """Those of each text, in each language."""
    texts = (
        text_content(context, item, name, language)
        for name in ("title", "description")
        for language in (None, *Language)
    )
    distinct = {(it.name, it.language): it for it in texts}
    return [entity for text in distinct.values() for entity in _entities(context, text)]


def _entities(context: Context, text: TextContent) -> list[NamedEntity]:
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
        created_at=moment(text.item.created),
        updated_at=moment(text.item.updated),
        made_by=entity.made_by,
        confirmed=entity.confirmed,
    )
