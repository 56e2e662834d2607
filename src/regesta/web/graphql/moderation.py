"""The GraphQL queries and mutations for moderation: reports, hidden stories and entity links.

xCurator calls a visitor's report a notification, and an object an artefact.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import Enum
from typing import Any

import strawberry

from regesta.accounts.errors import InvalidInput
from regesta.enrich.entities.values import Entity
from regesta.model.query import Query
from regesta.search.service import Item
from regesta.stories import moderation
from regesta.stories.moderation import ReportKind, set_hidden
from regesta.stories.objects import visible_object
from regesta.stories.queries import read_stories
from regesta.web.graphql.base_types import DateTime, LanguageEnum, format_time
from regesta.web.graphql.context import GraphQLContext, Info
from regesta.web.graphql.limits import LOOKUP_COST, MAX_PAGE_SIZE
from regesta.web.graphql.objects import MuseumObject
from regesta.web.graphql.paging import paged
from regesta.web.graphql.stories import StoryType


@strawberry.interface
class Notification:
    """The fields that all visitors' reports have."""

    id: strawberry.ID
    message: str
    is_read: bool
    created_at: DateTime
    reporter: str | None = strawberry.field(description="A user's name; null for a stranger.")


@strawberry.type
class ArtefactNotification(Notification):
    """A visitor's report on an object."""

    artefact_id: strawberry.ID
    artefact: MuseumObject | None = strawberry.field(description="Null if it is no longer shown.")


@strawberry.type
class StoryNotification(Notification):
    """A visitor's report on a story."""

    story_id: strawberry.ID
    story: StoryType | None = strawberry.field(description="Null if it is withdrawn or deleted.")


@strawberry.input
class ReportArtefactInput:
    """The input of `reportArtefact`."""

    artefact_id: strawberry.ID
    message: str


@strawberry.input
class ReportStoryInput:
    """The input of `reportStory`."""

    story_id: strawberry.ID
    message: str | None = None


@strawberry.input
class NotificationUniqueInput:
    """Names one report."""

    id: strawberry.ID


@strawberry.input
class NotificationUpdateInput:
    """Marks one report as read or unread."""

    id: strawberry.ID
    is_read: bool


@strawberry.type
class ReportQueries:
    """The fields of `Query` for visitors' reports."""

    @strawberry.field(description="For curators: the unread ones first, and then the newest.")
    def reported_artefacts(
        self,
        info: Info,
        language: LanguageEnum | None = None,
        first: int = MAX_PAGE_SIZE,
        skip: int = 0,
    ) -> list[ArtefactNotification]:
        return _object_notifications(
            info.context, _list_reports(info.context, "object", first, skip), language
        )

    @strawberry.field(description="For curators: the unread ones first, and then the newest.")
    def reported_stories(
        self,
        info: Info,
        language: LanguageEnum | None = None,
        first: int = MAX_PAGE_SIZE,
        skip: int = 0,
    ) -> list[StoryNotification]:
        return _story_notifications(
            info.context, _list_reports(info.context, "story", first, skip), language
        )

    @strawberry.field(description="For curators.")
    def reported_artefact(
        self, info: Info, where: NotificationUniqueInput, language: LanguageEnum | None = None
    ) -> ArtefactNotification:
        return _object_notifications(
            info.context, [_find_report(info.context, "object", where.id)], language
        )[0]

    @strawberry.field(description="For curators.")
    def reported_story(
        self, info: Info, where: NotificationUniqueInput, language: LanguageEnum | None = None
    ) -> StoryNotification:
        return _story_notifications(
            info.context, [_find_report(info.context, "story", where.id)], language
        )[0]


@strawberry.type
class ReportMutations:
    """The fields of `Mutation` for visitors' reports."""

    @strawberry.mutation(description="Anybody may, 20 times an hour.")
    def report_artefact(self, info: Info, create: ReportArtefactInput) -> bool:
        context, site = info.context, info.context.site
        item = visible_object(site.catalogue, create.artefact_id)
        moderation.report_object(
            site.accounts, context.visitor, context.address, item, create.message
        )
        return True

    @strawberry.mutation
    def report_story(self, info: Info, create: ReportStoryInput) -> bool:
        accounts, user = info.context.site.accounts, info.context.user
        moderation.report_story(accounts, user, create.story_id, create.message or "")
        return True

    @strawberry.mutation(description="For curators.")
    def update_artefact_notification(
        self, info: Info, update: NotificationUpdateInput
    ) -> ArtefactNotification:
        return _object_notifications(info.context, [_mark_report(info.context, "object", update)])[
            0
        ]

    @strawberry.mutation(description="For curators.")
    def update_story_notification(
        self, info: Info, update: NotificationUpdateInput
    ) -> StoryNotification:
        return _story_notifications(info.context, [_mark_report(info.context, "story", update)])[0]

    @strawberry.mutation(description="For curators.")
    def delete_artefact_notification(self, info: Info, delete: NotificationUniqueInput) -> bool:
        return _delete_report(info.context, "object", delete.id)

    @strawberry.mutation(description="For curators.")
    def delete_story_notification(self, info: Info, delete: NotificationUniqueInput) -> bool:
        return _delete_report(info.context, "story", delete.id)


@strawberry.enum
class ArtefactProperty(Enum):
    """The text in which an entity is named."""

    TITLE = "title"
    DESCRIPTION = "description"


@strawberry.input(description="Name the entity by `entityId`, or by its property and positions.")
class VerifyEntityInput:
    """A curator's decision on one entity link."""

    artefact_id: strawberry.ID
    is_correct: bool
    entity_id: str | None = strawberry.field(
        default=None, description="Its `knowledgeBaseId` or, if it has none, its name."
    )
    artefact_property: ArtefactProperty | None = None
    entity_start_position: int | None = None
    entity_end_position: int | None = None
    language: LanguageEnum | None = None

    def entity_in(self, item: Item) -> Entity:
        if self.entity_id is not None:
            return moderation.entity_by_quote(item, self.entity_id)
        start, end = self.entity_start_position, self.entity_end_position
        if self.artefact_property is None or start is None or end is None:
            raise InvalidInput("Give `entityId`, or `artefactProperty` and both positions.")
        language = self.language.value if self.language else None
        return moderation.entity_at(item, self.artefact_property.value, start, end, language)


@strawberry.input
class EntityVerdictInput:
    """Names the decision that `unverifyEntity` takes back."""

    artefact_id: strawberry.ID
    entity_id: str


@strawberry.input
class HideStoryInput:
    """The input of `hideStory`."""

    id: strawberry.ID
    hidden: bool = True


@strawberry.type
class CurationMutations:
    """The fields of `Mutation` for hiding stories and deciding on entity links."""

    @strawberry.mutation(description="For curators. It changes what is shown and what is found.")
    def verify_entity(self, info: Info, where: VerifyEntityInput) -> bool:
        user, site = info.context.curator, info.context.site
        item = visible_object(site.catalogue, where.artefact_id)
        with site.accounts.store.writing() as transaction:
            moderation.decide_link(transaction, user, item, where.entity_in(item), where.is_correct)
        site.reindexer.catch_up()
        return True

    @strawberry.mutation(description="For curators. It takes `verifyEntity` back.")
    def unverify_entity(self, info: Info, where: EntityVerdictInput) -> bool:
        user, accounts = info.context.curator, info.context.site.accounts
        with accounts.store.writing() as transaction:
            moderation.withdraw_decision(transaction, user, where.artefact_id, where.entity_id)
        info.context.site.reindexer.catch_up()
        return True

    @strawberry.mutation(description="For curators. Only its author and curators still see it.")
    def hide_story(self, info: Info, where: HideStoryInput) -> StoryType:
        user = info.context.curator
        with info.context.site.accounts.store.writing() as transaction:
            return StoryType.of(set_hidden(transaction, user, where.id, where.hidden))


def _list_reports(
    context: GraphQLContext, kind: ReportKind, first: int, skip: int
) -> list[moderation.VisitorReport]:
    user, page = context.curator, paged(Query(), first, skip)
    context.budget.spend(LOOKUP_COST)
    with context.site.accounts.store.reading() as transaction:
        return moderation.list_reports(transaction, user, kind, page.limit, page.offset)


def _find_report(context: GraphQLContext, kind: ReportKind, id: str) -> moderation.VisitorReport:
    user = context.curator
    context.budget.spend(LOOKUP_COST)
    with context.site.accounts.store.reading() as transaction:
        return moderation.find_report(transaction, user, kind, id)


def _mark_report(
    context: GraphQLContext, kind: ReportKind, update: NotificationUpdateInput
) -> moderation.VisitorReport:
    user = context.curator
    with context.site.accounts.store.writing() as transaction:
        return moderation.mark_report(transaction, user, kind, update.id, update.is_read)


def _delete_report(context: GraphQLContext, kind: ReportKind, id: str) -> bool:
    user = context.curator
    with context.site.accounts.store.writing() as transaction:
        moderation.delete_report(transaction, user, kind, id)
    return True


def _object_notifications(
    context: GraphQLContext,
    found: Sequence[moderation.VisitorReport],
    language: LanguageEnum | None = None,
) -> list[ArtefactNotification]:
    items = context.get([it.subject for it in found])
    shown = {id: MuseumObject.of(item, language) for id, item in items.items()}
    return [
        ArtefactNotification(
            artefact_id=strawberry.ID(it.subject),
            artefact=shown.get(it.subject),
            **_common_fields(it),
        )
        for it in found
    ]


def _story_notifications(
    context: GraphQLContext,
    found: Sequence[moderation.VisitorReport],
    language: LanguageEnum | None = None,
) -> list[StoryNotification]:
    with context.site.accounts.store.reading() as transaction:
        stories = read_stories(transaction, context.visitor, {it.subject for it in found})
    shown = {id: StoryType.of(story, language) for id, story in stories.items()}
    return [
        StoryNotification(
            story_id=strawberry.ID(it.subject), story=shown.get(it.subject), **_common_fields(it)
        )
        for it in found
    ]


def _common_fields(report: moderation.VisitorReport) -> dict[str, Any]:
    return {
        "id": report.id,
        "message": report.message,
        "is_read": report.is_read,
        "created_at": format_time(datetime.fromtimestamp(report.created, UTC)),
        "reporter": report.reporter,
    }
