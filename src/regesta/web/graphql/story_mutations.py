"""Changing stories and favourites. A mutation that is refused changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import strawberry

from regesta.accounts.users import User
from regesta.store.transaction import Transaction
from regesta.stories import changes, favourites
from regesta.stories import story as told
from regesta.stories.changes import add_to_basket, remove_from_basket
from regesta.stories.story import TextEdit, normalize_text
from regesta.web.graphql.base_types import Language
from regesta.web.graphql.context import Info
from regesta.web.graphql.errors import client_error
from regesta.web.graphql.stories import Licence, Module, Story, StoryUniqueInput, modules_of

_VERSION = (
    "The story's version that you have read. If it has moved on, nothing is changed."
    " It is needed to replace or delete an introduction, a thought or a conclusion."
)


@strawberry.input
class _Texts:
    title: str | None = None
    byline: str | None = None
    introduction: str | None = None
    conclusion: str | None = None
    language: Language | None = None
    licence: Licence | None = strawberry.field(
        default=strawberry.UNSET, description="Null reserves all rights."
    )
    topics: list[str] | None = None

    def texts(self) -> dict[str, str]:
        """Those that were given."""
        names = ("title", "byline", "introduction", "conclusion")
        texts = {name: text for name in names if (text := getattr(self, name)) is not None}
        if self.language:
            texts["language"] = self.language.value
        if self.licence is not strawberry.UNSET:
            texts["licence"] = self.licence.value if self.licence else ""
        return texts


@strawberry.input
class CreateStory(_Texts):
    museum_object_ids: list[str] = strawberry.field(description="Each becomes a module.")


@strawberry.input(description="What is left out stays as it is.")
class UpdateStory(_Texts):
    story_id: strawberry.ID = strawberry.field(name="storyID")
    version: int | None = strawberry.field(default=None, description=_VERSION)


@strawberry.input
class StoryIntroductionInput:
    story_id: strawberry.ID
    introduction: str
    version: int | None = strawberry.field(default=None, description=_VERSION)


@strawberry.input
class StoryConclusionInput:
    story_id: strawberry.ID
    conclusion: str
    version: int | None = strawberry.field(default=None, description=_VERSION)


@strawberry.input
class DeleteStory:
    story_id: strawberry.ID


@strawberry.input
class RateStory:
    id: strawberry.ID
    rating: int = strawberry.field(description="From 1 to 5.")


@strawberry.input
class ConnectStory:
    story_id: str


@strawberry.input(description="What is left out stays as it is.")
class UpdateModule:
    story_id: strawberry.ID
    module_id: strawberry.ID
    thought: str | None = None
    artefact_ids: list[strawberry.ID] | None = None
    index: int | None = strawberry.field(default=None, description="Its new place, from 0.")
    version: int | None = strawberry.field(default=None, description=_VERSION)


@strawberry.input
class DeleteModule:
    story_id: strawberry.ID
    module_id: strawberry.ID
    version: int | None = strawberry.field(default=None, description=_VERSION)


@strawberry.input
class BasketInput:
    story_id: strawberry.ID
    artefact_id: strawberry.ID


@strawberry.input
class FavouriteInput:
    id: strawberry.ID


@strawberry.type
class StoryMutations:
    @strawberry.mutation(description="A draft, which only you can see.")
    def create_story(self, info: Info, create: CreateStory | None = None) -> Story:
        create = create or CreateStory(museum_object_ids=[])
        content = create.texts(), create.museum_object_ids, create.topics or ()
        with _acting(info) as (transaction, user):
            return Story.of(
                changes.create_story(transaction, user, info.context.site.catalogue, *content)
            )

    @strawberry.mutation
    def update_story(self, info: Info, update: UpdateStory) -> Story:
        with _acting(info) as acting:
            texts, topics = update.texts(), update.topics
            return Story.of(_revise(*acting, update.story_id, texts, update.version, topics))

    @strawberry.mutation
    def set_story_introduction(self, info: Info, where: StoryIntroductionInput) -> Story:
        with _acting(info) as acting:
            texts = {"introduction": where.introduction}
            return Story.of(_revise(*acting, where.story_id, texts, where.version))

    @strawberry.mutation
    def set_story_conclusion(self, info: Info, where: StoryConclusionInput) -> Story:
        with _acting(info) as acting:
            texts = {"conclusion": where.conclusion}
            return Story.of(_revise(*acting, where.story_id, texts, where.version))

    @strawberry.mutation(description="It needs a title and a module.")
    def publish_story(self, info: Info, where: StoryUniqueInput) -> Story:
        with _acting(info) as acting:
            return Story.of(changes.publish(*acting, where.id), where.language)

    @strawberry.mutation
    def unpublish_story(self, info: Info, where: StoryUniqueInput) -> Story:
        with _acting(info) as acting:
            return Story.of(changes.unpublish(*acting, where.id), where.language)

    @strawberry.mutation(description="For good, and with its ratings.")
    def delete_story(self, info: Info, delete: DeleteStory) -> bool:
        with _acting(info) as acting:
            changes.delete_story(*acting, delete.story_id)
        return True

    @strawberry.mutation(description="It takes the place of your earlier rating.")
    def rate_story(self, info: Info, where: RateStory) -> Story:
        with _acting(info) as acting:
            return Story.of(changes.rate(*acting, where.id, where.rating))

    @strawberry.mutation(description="At the story's end. `updateModule` can add two more objects.")
    def create_module(
        self,
        info: Info,
        museum_objects_id: str,
        connect: ConnectStory | None = None,
        thought: str | None = None,
    ) -> Module:
        with _acting(info) as acting:
            if connect is None:
                raise client_error("Name the story, as in `connect: {storyId: …}`.")
            chapter = [museum_objects_id], thought or ""
            story = changes.add_chapter(
                *acting, info.context.site.catalogue, connect.story_id, *chapter
            )
        return modules_of(info.context, story, Language(story.content.language))[-1]

    @strawberry.mutation
    def update_module(self, info: Info, update: UpdateModule) -> Story:
        ids, catalogue = (update.story_id, update.module_id), info.context.site.catalogue
        with _acting(info) as acting:
            story = changes.lock_for_change(*acting, update.story_id, update.version)
            changes.chapter_position(story, update.module_id)
            if update.thought is not None:
                texts = {str(update.module_id): update.thought}
                story = _revise(*acting, story.id, texts, update.version)
            if update.artefact_ids is not None:
                story = changes.set_chapter_objects(*acting, catalogue, *ids, update.artefact_ids)
            if update.index is not None:
                story = changes.move_chapter(*acting, *ids, update.index)
        return Story.of(story)

    @strawberry.mutation
    def delete_module(self, info: Info, delete: DeleteModule) -> Story:
        with _acting(info) as acting:
            _require_read(*acting, delete.story_id, {delete.module_id: ""}, delete.version)
            return Story.of(changes.remove_chapter(*acting, delete.story_id, delete.module_id))

    @strawberry.mutation
    def add_artefact_to_basket(self, info: Info, create: BasketInput) -> Story:
        with _acting(info) as acting:
            ids = create.story_id, create.artefact_id
            return Story.of(add_to_basket(*acting, info.context.site.catalogue, *ids))

    @strawberry.mutation
    def delete_artefact_from_basket(self, info: Info, delete: BasketInput) -> Story:
        with _acting(info) as acting:
            ids = delete.story_id, delete.artefact_id
            return Story.of(remove_from_basket(*acting, *ids))

    @strawberry.mutation
    def add_artefact_to_favourite(self, info: Info, create: FavouriteInput) -> bool:
        with _acting(info) as acting:
            favourites.add_favourite(*acting, info.context.site.catalogue, create.id)
        return True

    @strawberry.mutation
    def delete_artefact_from_favourite(self, info: Info, delete: FavouriteInput) -> bool:
        with _acting(info) as acting:
            favourites.remove_favourite(*acting, delete.id)
        return True


@contextmanager
def _acting(info: Info) -> Iterator[tuple[Transaction, User]]:
    user = info.context.user
    with info.context.site.accounts.store.writing() as transaction:
        yield transaction, user


def _require_read(
    transaction: Transaction, user: User, id: str, texts: Mapping[str, str], version: int | None
) -> None:
    """Without a version, the client may never have seen the prose that it would replace."""
    prose = changes.lock_for_change(transaction, user, id, version).content.long_texts
    if version is None and any(
        prose.get(it) and prose[it] != normalize_text(it, texts[it]) for it in texts
    ):
        raise client_error("To replace or delete a text, give the story's `version`.", "CONFLICT")


def _revise(
    transaction: Transaction,
    user: User,
    id: str,
    texts: Mapping[str, str],
    version: int | None,
    topics: Sequence[str] | None = None,
) -> told.Story:
    _require_read(transaction, user, id, texts, version)
    edits = {name: TextEdit(text) for name, text in texts.items()}
    story, refused = changes.revise(transaction, user, id, edits, topics)
    for reason in refused.values():
        raise reason
    return story
