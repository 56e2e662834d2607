"""A visitor's story, and its chapters, which the contract calls modules."""

from enum import Enum

import strawberry

from regesta.search.showcase import Item
from regesta.stories import story as told
from regesta.web.graphql.context import Context, Info
from regesta.web.graphql.objects import MuseumObject
from regesta.web.graphql.scalars import DateTime, moment
from regesta.web.graphql.texts import Language
from regesta.web.portal.i18n import translator_for


@strawberry.enum(name="LicenceType")
class Licence(Enum):
    CC0 = "CC0"
    CC_BY = "CC_BY"
    CC_BY_SA = "CC_BY_SA"
    CC_BY_ND = "CC_BY_ND"
    CC_BY_NC = "CC_BY_NC"
    CC_BY_NC_SA = "CC_BY_NC_SA"
    CC_BY_NC_ND = "CC_BY_NC_ND"


@strawberry.type
class Module:
    id: strawberry.ID
    museum_object: MuseumObject = strawberry.field(
        description="Its first object. If all have left the collection, a stand-in that says so."
    )
    museum_objects: list[MuseumObject] = strawberry.field(description="Those that are still there.")
    missing_objects: int = strawberry.field(description="How many have left the collection.")
    thought: str = strawberry.field(description="The author's text.")
    index: int = strawberry.field(description="Its place in the story, from 0.")


@strawberry.type
class Story:
    id: strawberry.ID
    topics: list[str]
    title: str
    byline: str = strawberry.field(description="The name under which it is published.")
    introduction: str
    conclusion: str
    language: Language
    licence: Licence | None = strawberry.field(description="Null if all rights are reserved.")
    version: int = strawberry.field(description="Rises with each change.")
    created_at: DateTime
    updated_at: DateTime
    published_at: DateTime | None
    is_published: bool
    is_hidden: bool = strawberry.field(description="By a curator.")
    is_mine: bool
    rating: float | None = strawberry.field(description="The mean, from 1 to 5.")
    rating_count: int
    my_rating: int | None
    story: strawberry.Private[told.Story]
    wording: strawberry.Private[Language]

    @classmethod
    def of(cls, story: told.Story, wording: Language | None = None) -> "Story":
        """Its objects are worded in its own language, unless another is wished for."""
        content = story.content
        return cls(
            id=strawberry.ID(story.id),
            topics=list(content.topics),
            title=content.title,
            byline=content.byline,
            introduction=content.introduction,
            conclusion=content.conclusion,
            language=Language(content.language),
            licence=Licence(content.licence) if content.licence else None,
            version=story.version,
            created_at=moment(told.time_of(story.created)),
            updated_at=moment(told.time_of(story.updated)),
            published_at=moment(told.time_of(story.published)) if story.published else None,
            is_published=story.published is not None,
            is_hidden=story.is_hidden,
            is_mine=story.is_mine,
            rating=story.rating,
            rating_count=story.ratings,
            my_rating=story.my_rating,
            story=story,
            wording=wording or Language(content.language),
        )

    @strawberry.field
    def modules(self, info: Info) -> list[Module]:
        return modules_of(info.context, self.story, self.wording)

    @strawberry.field(description="The objects gathered for it. Empty to all but its author.")
    def basket(self, info: Info) -> list[MuseumObject]:
        items = info.context.get(self.story.basket)
        return [MuseumObject.of(item, self.wording) for item in items.values()]


def modules_of(context: Context, story: told.Story, wording: Language) -> list[Module]:
    items, modules = context.get(story.content.objects), []
    for index, chapter in enumerate(story.content.chapters):
        shown = [MuseumObject.of(items[id], wording) for id in chapter.objects if id in items]
        modules.append(
            Module(
                id=strawberry.ID(chapter.id),
                museum_object=shown[0] if shown else _stand_in(story, chapter, wording),
                museum_objects=shown,
                missing_objects=len(chapter.objects) - len(shown),
                thought=chapter.text,
                index=index,
            )
        )
    return modules


def _stand_in(story: told.Story, chapter: told.Chapter, wording: Language) -> MuseumObject:
    """Made of the story alone: not even the id of a hidden object is given away."""
    title = translator_for(wording.value).say["story_object_gone"]
    fields, time = {"title": title, "title_language": wording.value}, told.time_of(story.created)
    return MuseumObject.of(Item(f"gone-{chapter.id}", fields, time, time), wording)
