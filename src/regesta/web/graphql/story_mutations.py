"""The GraphQL mutations for stories and favourites, with their inputs.

Each mutation is one transaction, so one that is refused changes nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import strawberry

from regesta.accounts.users import User
from regesta.store.transaction import Transaction
from regesta.stories import changes, favourites
from regesta.stories.changes import add_to_basket, remove_from_basket
from regesta.stories.story import Story, TextEdit, normalize_text
from regesta.web.graphql.base_types import LanguageEnum
from regesta.web.graphql.context import Info
from regesta.web.graphql.errors import client_error
from regesta.web.graphql.stories import LicenceEnum, Module, StoryType, StoryUniqueInput, modules_of

_VERSION_DESCRIPTION = (
    "The story's version that you have read. If it has moved on, nothing is changed."
    " It is needed to replace or delete an introduction, a thought or a conclusion."
)


@strawberry.input
class _Texts:
    """The fields that the inputs for creating and updating a story share."""

    title: str | None = None
    byline: str | None = None
    introduction: str | None = None
    conclusion: str | None = None
    language: LanguageEnum | None = None
    licence: LicenceEnum | None = strawberry.field(
        default=strawberry.UNSET, description="Null reserves all rights."
    )
    topics: list[str] | None = None

    def texts(self) -> dict[str, str]:
        """Return the texts that the client has given, by their names in a story."""
        names = ("title", "byline", "introduction", "conclusion")
        texts = {name: text for name in names if (text := getattr(self, name)) is not None}
        if self.language:
            texts["language"] = self.language.value
        if self.licence is not strawberry.UNSET:
            texts["licence"] = self.licence.value if self.licence else ""
        return texts


@strawberry.input
class CreateStory(_Texts):
    """The input of `createStory`."""

    museum_object_ids: list[str] = strawberry.field(description="Each becomes a module.")


@strawberry.input(description="What is left out stays as it is.")
class UpdateStory(_Texts):
    """The input of `updateStory`."""

    story_id: strawberry.ID = strawberry.field(name="storyID")
    version: int | None = strawberry.field(default=None, description=_VERSION_DESCRIPTION)


@strawberry.input
class StoryIntroductionInput:
    """The input of `setStoryIntroduction`."""

    story_id: strawberry.ID
    introduction: str
    version: int | None = strawberry.field(default=None, description=_VERSION_DESCRIPTION)


@strawberry.input
class StoryConclusionInput:
    """The input of `setStoryConclusion`."""

    story_id: strawberry.ID
    conclusion: str
    version: int | None = strawberry.field(default=None, description=_VERSION_DESCRIPTION)


@strawberry.input
class DeleteStory:
    """The input of `deleteStory`."""

    story_id: strawberry.ID


@strawberry.input
class RateStory:
    """The input of `rateStory`."""

    id: strawberry.ID
    rating: int = strawberry.field(description="From 1 to 5.")


@strawberry.input
class ConnectStory:
    """Names the story to which `createModule` adds a chapter."""

    story_id: str


@strawberry.input(description="What is left out stays as it is.")
class UpdateModule:
    """The input of `updateModule`."""

    story_id: strawberry.ID
    module_id: strawberry.ID
    thought: str | None = None
    artefact_ids: list[strawberry.ID] | None = None
    index: int | None = strawberry.field(default=None, description="Its new place, from 0.")
    version: int | None = strawberry.field(default=None, description=_VERSION_DESCRIPTION)


@strawberry.input
class DeleteModule:
    """The input of `deleteModule`."""

    story_id: strawberry.ID
    module_id: strawberry.ID
    version: int | None = strawberry.field(default=None, description=_VERSION_DESCRIPTION)


@strawberry.input
class BasketInput:
    """Names a story, and an object for its basket."""

    story_id: strawberry.ID
    artefact_id: strawberry.ID


@strawberry.input
class FavouriteInput:
    """Names an object for the user's favourites."""

    id: strawberry.ID


@strawberry.type
class StoryMutations:
    """The fields of `Mutation` for stories and favourites."""

    @strawberry.mutation(description="A draft, which only you can see.")
    def create_story(self, info: Info, create: CreateStory | None = None) -> StoryType:
        create = create or CreateStory(museum_object_ids=[])
        content = create.texts(), create.museum_object_ids, create.topics or ()
        with _as_user(info) as (transaction, user):
            return StoryType.of(
                changes.create_story(transaction, user, info.context.site.catalogue, *content)
            )

    @strawberry.mutation
    def update_story(self, info: Info, update: UpdateStory) -> StoryType:
        with _as_user(info) as actor:
            texts, topics = update.texts(), update.topics
            return StoryType.of(_revise(*actor, update.story_id, texts, update.version, topics))

    @strawberry.mutation
    def set_story_introduction(self, info: Info, where: StoryIntroductionInput) -> StoryType:
        with _as_user(info) as actor:
            texts = {"introduction": where.introduction}
            return StoryType.of(_revise(*actor, where.story_id, texts, where.version))

    @strawberry.mutation
    def set_story_conclusion(self, info: Info, where: StoryConclusionInput) -> StoryType:
        with _as_user(info) as actor:
            texts = {"conclusion": where.conclusion}
            return StoryType.of(_revise(*actor, where.story_id, texts, where.version))

    @strawberry.mutation(description="It needs a title and a module.")
    def publish_story(self, info: Info, where: StoryUniqueInput) -> StoryType:
        with _as_user(info) as actor:
            return StoryType.of(changes.publish(*actor, where.id), where.language)

    @strawberry.mutation
    def unpublish_story(self, info: Info, where: StoryUniqueInput) -> StoryType:
        with _as_user(info) as actor:
            return StoryType.of(changes.unpublish(*actor, where.id), where.language)

    @strawberry.mutation(description="For good, and with its ratings.")
    def delete_story(self, info: Info, delete: DeleteStory) -> bool:
        with _as_user(info) as actor:
            changes.delete_story(*actor, delete.story_id)
        return True

    @strawberry.mutation(description="It takes the place of your earlier rating.")
    def rate_story(self, info: Info, where: RateStory) -> StoryType:
        with _as_user(info) as actor:
            return StoryType.of(changes.rate(*actor, where.id, where.rating))

    @strawberry.mutation(description="At the story's end. `updateModule` can add two more objects.")
    def create_module(
        self,
        info: Info,
        museum_objects_id: str,
        connect: ConnectStory | None = None,
        thought: str | None = None,
    ) -> Module:
        with _as_user(info) as actor:
            if connect is None:
                raise client_error("Name the story, as in `connect: {storyId: …}`.")
            chapter = [museum_objects_id], thought or ""
            story = changes.add_chapter(
                *actor, info.context.site.catalogue, connect.story_id, *chapter
            )
        return modules_of(info.context, story, LanguageEnum(story.content.language))[-1]

    @strawberry.mutation
    def update_module(self, info: Info, update: UpdateModule) -> StoryType:
        ids, catalogue = (update.story_id, update.module_id), info.context.site.catalogue
        with _as_user(info) as actor:
            story = changes.lock_for_change(*actor, update.story_id, update.version)
            changes.chapter_position(story, update.module_id)
            if update.thought is not None:
                texts = {str(update.module_id): update.thought}
                story = _revise(*actor, story.id, texts, update.version)
            if update.artefact_ids is not None:
                story = changes.set_chapter_objects(*actor, catalogue, *ids, update.artefact_ids)
            if update.index is not None:
                story = changes.move_chapter(*actor, *ids, update.index)
        return StoryType.of(story)

    @strawberry.mutation
    def delete_module(self, info: Info, delete: DeleteModule) -> StoryType:
        with _as_user(info) as actor:
            _require_version(*actor, delete.story_id, {delete.module_id: ""}, delete.version)
            return StoryType.of(changes.remove_chapter(*actor, delete.story_id, delete.module_id))

    @strawberry.mutation
    def add_artefact_to_basket(self, info: Info, create: BasketInput) -> StoryType:
        with _as_user(info) as actor:
            ids = create.story_id, create.artefact_id
            return StoryType.of(add_to_basket(*actor, info.context.site.catalogue, *ids))

    @strawberry.mutation
    def delete_artefact_from_basket(self, info: Info, delete: BasketInput) -> StoryType:
        with _as_user(info) as actor:
            ids = delete.story_id, delete.artefact_id
            return StoryType.of(remove_from_basket(*actor, *ids))

    @strawberry.mutation
    def add_artefact_to_favourite(self, info: Info, create: FavouriteInput) -> bool:
        with _as_user(info) as actor:
            favourites.add_favourite(*actor, info.context.site.catalogue, create.id)
        return True

    @strawberry.mutation
    def delete_artefact_from_favourite(self, info: Info, delete: FavouriteInput) -> bool:
        with _as_user(info) as actor:
            favourites.remove_favourite(*actor, delete.id)
        return True


@contextmanager
def _as_user(info: Info) -> Iterator[tuple[Transaction, User]]:
    """Require a user and open a transaction. These are the first two arguments of each change."""
    user = info.context.user
    with info.context.site.accounts.store.writing() as transaction:
        yield transaction, user


def _require_version(
    transaction: Transaction, user: User, id: str, texts: Mapping[str, str], version: int | None
) -> None:
    """Refuse to replace a long text without a version: the client may never have seen it."""
    stored = changes.lock_for_change(transaction, user, id, version).content.long_texts
    if version is None and any(
        stored.get(it) and stored[it] != normalize_text(it, texts[it]) for it in texts
    ):
        raise client_error("To replace or delete a text, give the story's `version`.", "CONFLICT")


def _revise(
    transaction: Transaction,
    user: User,
    id: str,
    texts: Mapping[str, str],
    version: int | None,
    topics: Sequence[str] | None = None,
) -> Story:
    """Save all the texts, or raise the first error."""
    _require_version(transaction, user, id, texts, version)
    edits = {name: TextEdit(text) for name, text in texts.items()}
    story, errors = changes.revise(transaction, user, id, edits, topics)
    for error in errors.values():
        raise error
    return story
