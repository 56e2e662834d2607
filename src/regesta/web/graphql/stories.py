"""The GraphQL types, filters and queries for stories and favourites.

xCurator calls a chapter a module, and its text a thought.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import Enum
from functools import partial
from typing import Any, Self

import strawberry
from sqlalchemy import ColumnElement, ColumnOperators, and_, false, true

from regesta.model.query import Query
from regesta.search.service import Item
from regesta.store.tables import stories
from regesta.store.transaction import Transaction
from regesta.stories import favourites, objects, queries
from regesta.stories.queries import StoryOrder
from regesta.stories.story import Chapter, Story, time_of
from regesta.stories.word_index import fold_title
from regesta.web.graphql.base_types import DateTime, LanguageEnum, SortDirection, format_time
from regesta.web.graphql.context import GraphQLContext, Info
from regesta.web.graphql.errors import as_client_error, client_error
from regesta.web.graphql.limits import COMPARISON_COST, LOOKUP_COST, MAX_REFERENCES, SEARCH_COST
from regesta.web.graphql.objects import MuseumObject
from regesta.web.graphql.paging import DEFAULT_PAGE_SIZE, PageInfo, page_info, paged
from regesta.web.portal.i18n import translator_for

_MAX_FILTER_LENGTH = 1_000  # characters
_OPERATORS: dict[str, Callable[..., Any]] = {
    "equals": ColumnOperators.__eq__,
    "in_": ColumnOperators.in_,
    "not_in": ColumnOperators.not_in,
    "lt": ColumnOperators.__lt__,
    "lte": ColumnOperators.__le__,
    "gt": ColumnOperators.__gt__,
    "gte": ColumnOperators.__ge__,
    "contains": partial(ColumnOperators.contains, autoescape=True),
    "starts_with": partial(ColumnOperators.startswith, autoescape=True),
    "ends_with": partial(ColumnOperators.endswith, autoescape=True),
}


@strawberry.enum(name="LicenceType")
class LicenceEnum(Enum):
    """The Creative Commons licences that an author can choose."""

    CC0 = "CC0"
    CC_BY = "CC_BY"
    CC_BY_SA = "CC_BY_SA"
    CC_BY_ND = "CC_BY_ND"
    CC_BY_NC = "CC_BY_NC"
    CC_BY_NC_SA = "CC_BY_NC_SA"
    CC_BY_NC_ND = "CC_BY_NC_ND"


@strawberry.type
class Module:
    """A chapter of a story."""

    id: strawberry.ID
    museum_object: MuseumObject = strawberry.field(
        description="Its first object. If all have left the collection, a stand-in that says so."
    )
    museum_objects: list[MuseumObject] = strawberry.field(description="Those that are still there.")
    missing_objects: int = strawberry.field(description="How many have left the collection.")
    thought: str = strawberry.field(description="The author's text.")
    index: int = strawberry.field(description="Its place in the story, from 0.")


@strawberry.type(name="Story")
class StoryType:
    """A story as the visitor may see it."""

    id: strawberry.ID
    topics: list[str]
    title: str
    byline: str = strawberry.field(description="The name under which it is published.")
    introduction: str
    conclusion: str
    language: LanguageEnum
    licence: LicenceEnum | None = strawberry.field(description="Null if all rights are reserved.")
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
    story: strawberry.Private[Story]
    object_language: strawberry.Private[LanguageEnum]

    @classmethod
    def of(cls, story: Story, object_language: LanguageEnum | None = None) -> Self:
        """Convert a story. By default, its objects are shown in the story's own language."""
        content = story.content
        return cls(
            id=strawberry.ID(story.id),
            topics=list(content.topics),
            title=content.title,
            byline=content.byline,
            introduction=content.introduction,
            conclusion=content.conclusion,
            language=LanguageEnum(content.language),
            licence=LicenceEnum(content.licence) if content.licence else None,
            version=story.version,
            created_at=format_time(time_of(story.created)),
            updated_at=format_time(time_of(story.updated)),
            published_at=format_time(time_of(story.published)) if story.published else None,
            is_published=story.published is not None,
            is_hidden=story.is_hidden,
            is_mine=story.is_mine,
            rating=story.rating,
            rating_count=story.ratings,
            my_rating=story.my_rating,
            story=story,
            object_language=object_language or LanguageEnum(content.language),
        )

    @strawberry.field
    def modules(self, info: Info) -> list[Module]:
        return modules_of(info.context, self.story, self.object_language)

    @strawberry.field(description="The objects gathered for it. Empty to all but its author.")
    def basket(self, info: Info) -> list[MuseumObject]:
        items = info.context.get(self.story.basket)
        return [MuseumObject.of(item, self.object_language) for item in items.values()]


def modules_of(
    context: GraphQLContext, story: Story, object_language: LanguageEnum
) -> list[Module]:
    items, modules = context.get(story.content.objects), []
    for index, chapter in enumerate(story.content.chapters):
        shown = [
            MuseumObject.of(items[id], object_language) for id in chapter.objects if id in items
        ]
        modules.append(
            Module(
                id=strawberry.ID(chapter.id),
                museum_object=shown[0] if shown else _placeholder(story, chapter, object_language),
                museum_objects=shown,
                missing_objects=len(chapter.objects) - len(shown),
                thought=chapter.text,
                index=index,
            )
        )
    return modules


@strawberry.input
class NestedStringFilter:
    """Comparisons with a text, all of which must hold."""

    equals: str | None = None
    in_: list[str] | None = strawberry.field(name="in", default=None)
    not_in: list[str] | None = None
    lt: str | None = None
    lte: str | None = None
    gt: str | None = None
    gte: str | None = None
    contains: str | None = None
    starts_with: str | None = None
    ends_with: str | None = None


@strawberry.input(description="Case and accents do not count.")
class StringFilter(NestedStringFilter):
    """A filter on a text, which can also negate."""

    not_: NestedStringFilter | None = strawberry.field(name="not", default=None)


@strawberry.input
class NestedDateTimeFilter:
    """Comparisons with a time, all of which must hold."""

    equals: DateTime | None = None
    in_: list[DateTime] | None = strawberry.field(name="in", default=None)
    not_in: list[DateTime] | None = None
    lt: DateTime | None = None
    lte: DateTime | None = None
    gt: DateTime | None = None
    gte: DateTime | None = None


@strawberry.input
class DateTimeFilter(NestedDateTimeFilter):
    """A filter on a time, which can also negate."""

    not_: NestedDateTimeFilter | None = strawberry.field(name="not", default=None)


@strawberry.input(description="All that is given must hold.")
class StoryWhereInput:
    """The words and filters of a list of stories."""

    text: str | None = strawberry.field(default=None, description="Words to search for.")
    title: StringFilter | None = None
    garbage: bool | None = strawberry.field(
        default=None, description="True finds nothing, as a deleted story is not kept."
    )
    updated_at: DateTimeFilter | None = None
    created_at: DateTimeFilter | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        return [
            false() if self.garbage else true(),
            *_conditions(stories.c.folded_title, self.title, _text),
            *_conditions(stories.c.updated // 1000, self.updated_at, _seconds),
            *_conditions(stories.c.created // 1000, self.created_at, _seconds),
        ]


@strawberry.input
class StoryOrderByInput:
    """The order of a list of stories."""

    updated_at: SortDirection | None = None
    created_at: SortDirection | None = None
    rating: SortDirection | None = None

    def orders(self) -> Iterator[StoryOrder]:
        if self.updated_at:
            yield "updated", self.updated_at.value
        if self.created_at:
            yield "created", self.created_at.value
        if self.rating:
            yield "rating", self.rating.value


@strawberry.input
class StoryUniqueInput:
    """Names one story."""

    id: strawberry.ID
    language: LanguageEnum | None = strawberry.field(
        default=None, description="In which its objects are worded; by default its own."
    )


@strawberry.input(description="Give one of your stories, or the title of one that you plan.")
class RelatedArtefactsInput:
    """Names the story for which objects are suggested."""

    story_id: strawberry.ID | None = None
    story_title: str | None = None
    language: LanguageEnum | None = None


@strawberry.type
class StoryEdge:
    """One story in a list, with its cursor."""

    node: StoryType | None
    cursor: str | None = strawberry.field(description="Give it as `skip` to go on after this node.")


@strawberry.type
class StoryConnection:
    """A page of stories."""

    edges: list[StoryEdge]
    page_info: PageInfo
    total_count: int


@strawberry.type
class StoryQueries:
    """The fields of `Query` for stories and favourites."""

    @strawberry.field(description="One that is published, or your own.")
    def story(self, info: Info, where: StoryUniqueInput) -> StoryType:
        with _read_transaction(info.context, LOOKUP_COST) as transaction:
            found = queries.read_story(transaction, info.context.visitor, where.id)
        info.context.budget.spend_on(found)
        return StoryType.of(found, where.language)

    @strawberry.field(description="The published ones; by default the best matches and the newest.")
    def stories(
        self,
        info: Info,
        where: StoryWhereInput,
        order_by: list[StoryOrderByInput] | None = None,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
        language: LanguageEnum | None = None,
    ) -> StoryConnection:
        page = paged(Query(), first, skip)
        query = _story_query(page, where, order_by)
        with _read_transaction(info.context, SEARCH_COST) as transaction, as_client_error():
            found = queries.list_published(
                transaction, info.context.visitor, query, where.text or ""
            )
        return _connection(found, page, language)

    @strawberry.field(description="Drafts too; by default the one last worked on first.")
    def my_stories(
        self,
        info: Info,
        order_by: list[StoryOrderByInput] | None = None,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
        language: LanguageEnum | None = None,
    ) -> StoryConnection:
        user, page = info.context.user, paged(Query(), first, skip)
        with _read_transaction(info.context, SEARCH_COST) as transaction:
            found = queries.list_own(
                transaction, user, _story_query(page, StoryWhereInput(), order_by)
            )
        return _connection(found, page, language)

    @strawberry.field(description="The latest first, of those that are still in the collection.")
    def my_favourites(
        self,
        info: Info,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
        language: LanguageEnum | None = None,
    ) -> list[MuseumObject]:
        user, page = info.context.user, paged(Query(), first, skip)
        with _read_transaction(info.context, LOOKUP_COST) as transaction:
            ids = favourites.favourites_of(transaction, user)
        items = list(info.context.get(ids).values())[page.offset :][: page.limit]
        return [MuseumObject.of(item, language) for item in items]

    @strawberry.field
    def suggest_related_artefacts(
        self, info: Info, where: RelatedArtefactsInput, take: int | None = DEFAULT_PAGE_SIZE
    ) -> list[MuseumObject]:
        context, limit = info.context, paged(Query(), take, 0).limit
        user, catalogue = context.user, context.site.catalogue
        context.budget.spend(objects.MAX_SEARCHES * SEARCH_COST)
        if where.story_id is None:
            with as_client_error():
                title = Query(where.story_title or "").text
            items = objects.related(catalogue, title, limit)
        else:
            with _read_transaction(context, LOOKUP_COST) as transaction:
                story = queries.require_author(
                    queries.read_story(transaction, user, where.story_id)
                )
            if catalogue.picture_model:
                context.budget.spend(objects.MAX_SEED_OBJECTS * COMPARISON_COST)
            items = objects.suggestions(catalogue, story, limit)
        return [MuseumObject.of(item, where.language) for item in items]


def _placeholder(story: Story, chapter: Chapter, object_language: LanguageEnum) -> MuseumObject:
    """Make an object to show for a chapter whose objects are all gone.

    It is made from the story alone, so not even the id of a hidden object is given away.
    """
    title = translator_for(object_language.value).gettext(
        "This object is no longer in the online collection."
    )
    fields, time = {"title": title, "title_language": object_language.value}, time_of(story.created)
    return MuseumObject.of(Item(f"gone-{chapter.id}", fields, time, time), object_language)


def _conditions(
    column: ColumnElement[Any], given: object, read: Callable[[Any], object]
) -> Iterator[ColumnElement[bool]]:
    """Translate a string or time filter to SQL. `read` converts each of the client's values."""
    for name, operator in _OPERATORS.items():
        if (value := getattr(given, name, None)) is None:
            continue
        if isinstance(value, list) and name in ("in_", "not_in"):
            if len(value) > MAX_REFERENCES:
                raise client_error(f"A filter can list at most {MAX_REFERENCES:,} values.")
            yield operator(column, [*map(read, value)])
        else:
            yield operator(column, read(value))
    if negated := getattr(given, "not_", None):
        yield ~and_(true(), *_conditions(column, negated, read))


def _text(value: str) -> str:
    if len(value) > _MAX_FILTER_LENGTH:
        raise client_error(f"A filter's text can have at most {_MAX_FILTER_LENGTH:,} characters.")
    return fold_title(value)


def _seconds(value: Any) -> int:
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise client_error('Write a DateTime like "2024-05-01T12:00:00Z".') from None
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


@contextmanager
def _read_transaction(context: GraphQLContext, cost: int) -> Iterator[Transaction]:
    context.budget.spend(cost)
    with context.site.accounts.store.reading() as transaction:
        yield transaction


def _story_query(
    page: Query, where: StoryWhereInput, order_by: list[StoryOrderByInput] | None
) -> queries.StoryQuery:
    orders = [order for given in order_by or () for order in given.orders()]
    return queries.StoryQuery(page.limit, page.offset, orders, where.conditions())


def _connection(
    found: queries.StoryPage, page: Query, language: LanguageEnum | None
) -> StoryConnection:
    numbered = enumerate(found.stories, page.offset + 1)
    return StoryConnection(
        edges=[StoryEdge(node=StoryType.of(it, language), cursor=str(n)) for n, it in numbered],
        page_info=page_info(page, len(found.stories), found.total),
        total_count=found.total,
    )
