"""Changing stories and favourites. A mutation that is refused changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import strawberry

from regesta.accounts.users import User
from regesta.store.transaction import Transaction
from regesta.stories import chapters, gathering, rating, writing
from regesta.stories import story as told
from regesta.stories.texts import Edit, tidy
from regesta.web.graphql import story_inputs as given
from regesta.web.graphql.context import Info
from regesta.web.graphql.errors import refusal
from regesta.web.graphql.stories import Module, Story, modules_of
from regesta.web.graphql.story_queries import StoryUniqueInput
from regesta.web.graphql.texts import Language


@strawberry.type
class StoryMutations:
    @strawberry.mutation(description="A draft, which only you can see.")
    def create_story(self, info: Info, create: given.CreateStory | None = None) -> Story:
        create = create or given.CreateStory(museum_object_ids=[])
        content = create.texts(), create.museum_object_ids, create.topics or ()
        with _acting(info) as (transaction, user):
            return Story.of(
                writing.create(transaction, user, info.context.site.catalogue, *content)
            )

    @strawberry.mutation
    def update_story(self, info: Info, update: given.UpdateStory) -> Story:
        with _acting(info) as acting:
            texts, topics = update.texts(), update.topics
            return Story.of(_revise(*acting, update.story_id, texts, update.version, topics))

    @strawberry.mutation
    def set_story_introduction(self, info: Info, where: given.StoryIntroductionInput) -> Story:
        with _acting(info) as acting:
            texts = {"introduction": where.introduction}
            return Story.of(_revise(*acting, where.story_id, texts, where.version))

    @strawberry.mutation
    def set_story_conclusion(self, info: Info, where: given.StoryConclusionInput) -> Story:
        with _acting(info) as acting:
            texts = {"conclusion": where.conclusion}
            return Story.of(_revise(*acting, where.story_id, texts, where.version))

    @strawberry.mutation(description="It needs a title and a module.")
    def publish_story(self, info: Info, where: StoryUniqueInput) -> Story:
        with _acting(info) as acting:
            return Story.of(writing.publish(*acting, where.id), where.language)

    @strawberry.mutation
    def unpublish_story(self, info: Info, where: StoryUniqueInput) -> Story:
        with _acting(info) as acting:
            return Story.of(writing.withdraw(*acting, where.id), where.language)

    @strawberry.mutation(description="For good, and with its ratings.")
    def delete_story(self, info: Info, delete: given.DeleteStory) -> bool:
        with _acting(info) as acting:
            writing.delete(*acting, delete.story_id)
        return True

    @strawberry.mutation(description="It takes the place of your earlier rating.")
    def rate_story(self, info: Info, where: given.RateStory) -> Story:
        with _acting(info) as acting:
            return Story.of(rating.rate(*acting, where.id, where.rating))

    @strawberry.mutation(description="At the story's end. `updateModule` can add two more objects.")
    def create_module(
        self,
        info: Info,
        museum_objects_id: str,
        connect: given.ConnectStory | None = None,
        thought: str | None = None,
    ) -> Module:
        with _acting(info) as acting:
            if connect is None:
                raise refusal("Name the story, as in `connect: {storyId: …}`.")
            chapter = [museum_objects_id], thought or ""
            story = chapters.add(*acting, info.context.site.catalogue, connect.story_id, *chapter)
        return modules_of(info.context, story, Language(story.content.language))[-1]

    @strawberry.mutation
    def update_module(self, info: Info, update: given.UpdateModule) -> Story:
        ids, catalogue = (update.story_id, update.module_id), info.context.site.catalogue
        with _acting(info) as acting:
            story = writing.for_change(*acting, update.story_id, update.version)
            chapters.position_of(story, update.module_id)
            if update.thought is not None:
                texts = {str(update.module_id): update.thought}
                story = _revise(*acting, story.id, texts, update.version)
            if update.artefact_ids is not None:
                story = chapters.set_objects(*acting, catalogue, *ids, update.artefact_ids)
            if update.index is not None:
                story = chapters.move(*acting, *ids, update.index)
        return Story.of(story)

    @strawberry.mutation
    def delete_module(self, info: Info, delete: given.DeleteModule) -> Story:
        with _acting(info) as acting:
            _require_read(*acting, delete.story_id, {delete.module_id: ""}, delete.version)
            return Story.of(chapters.remove(*acting, delete.story_id, delete.module_id))

    @strawberry.mutation
    def add_artefact_to_basket(self, info: Info, create: given.BasketInput) -> Story:
        with _acting(info) as acting:
            ids = create.story_id, create.artefact_id
            return Story.of(gathering.put_in_basket(*acting, info.context.site.catalogue, *ids))

    @strawberry.mutation
    def delete_artefact_from_basket(self, info: Info, delete: given.BasketInput) -> Story:
        with _acting(info) as acting:
            ids = delete.story_id, delete.artefact_id
            return Story.of(gathering.take_from_basket(*acting, *ids))

    @strawberry.mutation
    def add_artefact_to_favourite(self, info: Info, create: given.FavouriteInput) -> bool:
        with _acting(info) as acting:
            gathering.add_favourite(*acting, info.context.site.catalogue, create.id)
        return True

    @strawberry.mutation
    def delete_artefact_from_favourite(self, info: Info, delete: given.FavouriteInput) -> bool:
        with _acting(info) as acting:
            gathering.remove_favourite(*acting, delete.id)
        return True


@contextmanager
def _acting(info: Info) -> Iterator[tuple[Transaction, User]]:
    user = info.context.user
    with info.context.site.community.store.writing() as transaction:
        yield transaction, user


def _require_read(
    transaction: Transaction, user: User, id: str, texts: Mapping[str, str], version: int | None
) -> None:
    """Without a version, the client may never have seen the prose that it would replace."""
    prose = writing.for_change(transaction, user, id, version).content.long_texts
    if version is None and any(prose.get(it) and prose[it] != tidy(it, texts[it]) for it in texts):
        raise refusal("To replace or delete a text, give the story's `version`.", "CONFLICT")


def _revise(
    transaction: Transaction,
    user: User,
    id: str,
    texts: Mapping[str, str],
    version: int | None,
    topics: Sequence[str] | None = None,
) -> told.Story:
    _require_read(transaction, user, id, texts, version)
    edits = {name: Edit(text) for name, text in texts.items()}
    story, refused = writing.revise(transaction, user, id, edits, topics)
    for reason in refused.values():
        raise reason
    return story
