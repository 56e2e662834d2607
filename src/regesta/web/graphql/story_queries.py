"""Reading stories and favourites."""

from collections.abc import Iterator
from contextlib import contextmanager

import strawberry

from regesta.model.query import Query
from regesta.store.transaction import Transaction
from regesta.stories import gathering, listing, objects, reading
from regesta.web.graphql.context import Context, Info
from regesta.web.graphql.errors import blaming_the_client
from regesta.web.graphql.limits import COMPARISON_COST, LOOKUP_COST, SEARCH_COST
from regesta.web.graphql.objects import MuseumObject
from regesta.web.graphql.paging import FIRST, PageInfo, page_info, paged
from regesta.web.graphql.stories import Story
from regesta.web.graphql.story_filters import StoryOrderByInput, StoryWhereInput
from regesta.web.graphql.texts import Language


@strawberry.input
class StoryUniqueInput:
    id: strawberry.ID
    language: Language | None = strawberry.field(
        default=None, description="In which its objects are worded; by default its own."
    )


@strawberry.input(description="Give one of your stories, or the title of one that you plan.")
class RelatedArtefactsInput:
    story_id: strawberry.ID | None = None
    story_title: str | None = None
    language: Language | None = None


@strawberry.type
class StoryEdge:
    node: Story | None
    cursor: str | None = strawberry.field(description="Give it as `skip` to go on after this node.")


@strawberry.type
class StoryConnection:
    edges: list[StoryEdge]
    page_info: PageInfo
    total_count: int


@strawberry.type
class StoryQueries:
    @strawberry.field(description="One that is published, or your own.")
    def story(self, info: Info, where: StoryUniqueInput) -> Story:
        with _reading(info.context, LOOKUP_COST) as transaction:
            found = reading.readable(transaction, info.context.visitor, where.id)
        info.context.budget.spend_on(found)
        return Story.of(found, where.language)

    @strawberry.field(description="The published ones; by default the best matches and the newest.")
    def stories(
        self,
        info: Info,
        where: StoryWhereInput,
        order_by: list[StoryOrderByInput] | None = None,
        first: int | None = FIRST,
        skip: int | None = 0,
        language: Language | None = None,
    ) -> StoryConnection:
        page = paged(Query(), first, skip)
        wish = _wish(page, where, order_by)
        with _reading(info.context, SEARCH_COST) as transaction, blaming_the_client():
            found = listing.published(transaction, info.context.visitor, wish, where.text or "")
        return _connection(found, page, language)

    @strawberry.field(description="Drafts too; by default the one last worked on first.")
    def my_stories(
        self,
        info: Info,
        order_by: list[StoryOrderByInput] | None = None,
        first: int | None = FIRST,
        skip: int | None = 0,
        language: Language | None = None,
    ) -> StoryConnection:
        user, page = info.context.user, paged(Query(), first, skip)
        with _reading(info.context, SEARCH_COST) as transaction:
            found = listing.mine(transaction, user, _wish(page, StoryWhereInput(), order_by))
        return _connection(found, page, language)

    @strawberry.field(description="The latest first, of those that are still in the collection.")
    def my_favourites(
        self,
        info: Info,
        first: int | None = FIRST,
        skip: int | None = 0,
        language: Language | None = None,
    ) -> list[MuseumObject]:
        user, page = info.context.user, paged(Query(), first, skip)
        with _reading(info.context, LOOKUP_COST) as transaction:
            ids = gathering.favourites_of(transaction, user)
        items = list(info.context.get(ids).values())[page.offset :][: page.limit]
        return [MuseumObject.of(item, language) for item in items]

    @strawberry.field
    def suggest_related_artefacts(
        self, info: Info, where: RelatedArtefactsInput, take: int | None = FIRST
    ) -> list[MuseumObject]:
        context, limit = info.context, paged(Query(), take, 0).limit
        user, catalogue = context.user, context.site.catalogue
        context.budget.spend(objects.MOST_SEARCHES * SEARCH_COST)
        if where.story_id is None:
            with blaming_the_client():
                title = Query(where.story_title or "").text
            items = objects.related(catalogue, title, limit)
        else:
            with _reading(context, LOOKUP_COST) as transaction:
                story = reading.own(reading.readable(transaction, user, where.story_id))
            if catalogue.picture_model:
                context.budget.spend(objects.MOST_MODELS * COMPARISON_COST)
            items = objects.suggestions(catalogue, story, limit)
        return [MuseumObject.of(item, where.language) for item in items]


@contextmanager
def _reading(context: Context, cost: int) -> Iterator[Transaction]:
    context.budget.spend(cost)
    with context.site.community.store.reading() as transaction:
        yield transaction


def _wish(
    page: Query, where: StoryWhereInput, order_by: list[StoryOrderByInput] | None
) -> listing.Wish:
    orders = [order for given in order_by or () for order in given.orders()]
    return listing.Wish(page.limit, page.offset, orders, where.conditions())


def _connection(found: listing.Listing, page: Query, language: Language | None) -> StoryConnection:
    numbered = enumerate(found.stories, page.offset + 1)
    return StoryConnection(
        edges=[StoryEdge(node=Story.of(it, language), cursor=str(n)) for n, it in numbered],
        page_info=page_info(page, len(found.stories), found.total),
        total_count=found.total,
    )
