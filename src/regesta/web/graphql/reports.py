"""Visitors' reports on objects and stories, and what curators do with them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import strawberry

from regesta.model.query import Query
from regesta.stories import reports
from regesta.stories.reading import readable_among
from regesta.stories.reports import Kind
from regesta.web.graphql.context import Context, Info
from regesta.web.graphql.limits import LONGEST_PAGE, LOOKUP_COST
from regesta.web.graphql.objects import MuseumObject
from regesta.web.graphql.paging import paged
from regesta.web.graphql.scalars import DateTime, moment
from regesta.web.graphql.stories import Story
from regesta.web.graphql.texts import Language


@strawberry.interface
class Notification:
    id: strawberry.ID
    message: str
    is_read: bool
    created_at: DateTime
    reporter: str | None = strawberry.field(description="A user's name; null for a stranger.")


@strawberry.type
class ArtefactNotification(Notification):
    artefact_id: strawberry.ID
    artefact: MuseumObject | None = strawberry.field(description="Null if it is no longer shown.")


@strawberry.type
class StoryNotification(Notification):
    story_id: strawberry.ID
    story: Story | None = strawberry.field(description="Null if it is withdrawn or deleted.")


@strawberry.input
class ReportArtefactInput:
    artefact_id: strawberry.ID
    message: str


@strawberry.input
class ReportStoryInput:
    story_id: strawberry.ID
    message: str | None = None


@strawberry.input
class NotificationUniqueInput:
    id: strawberry.ID


@strawberry.input
class NotificationUpdateInput:
    id: strawberry.ID
    is_read: bool


@strawberry.type
class ReportQueries:
    @strawberry.field(description="For curators: the unread ones first, and then the newest.")
    def reported_artefacts(
        self,
        info: Info,
        language: Language | None = None,
        first: int = LONGEST_PAGE,
        skip: int = 0,
    ) -> list[ArtefactNotification]:
        return _on_objects(info.context, _listed(info.context, "object", first, skip), language)

    @strawberry.field(description="For curators: the unread ones first, and then the newest.")
    def reported_stories(
        self,
        info: Info,
        language: Language | None = None,
        first: int = LONGEST_PAGE,
        skip: int = 0,
    ) -> list[StoryNotification]:
        return _on_stories(info.context, _listed(info.context, "story", first, skip), language)

    @strawberry.field(description="For curators.")
    def reported_artefact(
        self, info: Info, where: NotificationUniqueInput, language: Language | None = None
    ) -> ArtefactNotification:
        return _on_objects(info.context, [_one(info.context, "object", where.id)], language)[0]

    @strawberry.field(description="For curators.")
    def reported_story(
        self, info: Info, where: NotificationUniqueInput, language: Language | None = None
    ) -> StoryNotification:
        return _on_stories(info.context, [_one(info.context, "story", where.id)], language)[0]


@strawberry.type
class ReportMutations:
    @strawberry.mutation(description="Anybody may, 20 times an hour.")
    def report_artefact(self, info: Info, create: ReportArtefactInput) -> bool:
        context, site = info.context, info.context.site
        item = reports.visible_object(site.catalogue, create.artefact_id)
        reports.report_object(
            site.community, context.visitor, context.address, item, create.message
        )
        return True

    @strawberry.mutation
    def report_story(self, info: Info, create: ReportStoryInput) -> bool:
        community, user = info.context.site.community, info.context.user
        reports.report_story(community, user, create.story_id, create.message or "")
        return True

    @strawberry.mutation(description="For curators.")
    def update_artefact_notification(
        self, info: Info, update: NotificationUpdateInput
    ) -> ArtefactNotification:
        return _on_objects(info.context, [_marked(info.context, "object", update)])[0]

    @strawberry.mutation(description="For curators.")
    def update_story_notification(
        self, info: Info, update: NotificationUpdateInput
    ) -> StoryNotification:
        return _on_stories(info.context, [_marked(info.context, "story", update)])[0]

    @strawberry.mutation(description="For curators.")
    def delete_artefact_notification(self, info: Info, delete: NotificationUniqueInput) -> bool:
        return _removed(info.context, "object", delete.id)

    @strawberry.mutation(description="For curators.")
    def delete_story_notification(self, info: Info, delete: NotificationUniqueInput) -> bool:
        return _removed(info.context, "story", delete.id)


def _listed(context: Context, kind: Kind, first: int, skip: int) -> list[reports.Report]:
    user, page = context.curator, paged(Query(), first, skip)
    context.budget.spend(LOOKUP_COST)
    with context.site.community.store.reading() as transaction:
        return reports.listed(transaction, user, kind, page.limit, page.offset)


def _one(context: Context, kind: Kind, id: str) -> reports.Report:
    user = context.curator
    context.budget.spend(LOOKUP_COST)
    with context.site.community.store.reading() as transaction:
        return reports.find(transaction, user, kind, id)


def _marked(context: Context, kind: Kind, update: NotificationUpdateInput) -> reports.Report:
    user = context.curator
    with context.site.community.store.writing() as transaction:
        return reports.mark(transaction, user, kind, update.id, update.is_read)


def _removed(context: Context, kind: Kind, id: str) -> bool:
    user = context.curator
    with context.site.community.store.writing() as transaction:
        reports.remove(transaction, user, kind, id)
    return True


def _on_objects(
    context: Context, found: Sequence[reports.Report], language: Language | None = None
) -> list[ArtefactNotification]:
    items = context.get([it.subject for it in found])
    shown = {id: MuseumObject.of(item, language) for id, item in items.items()}
    return [
        ArtefactNotification(
            artefact_id=strawberry.ID(it.subject), artefact=shown.get(it.subject), **_common(it)
        )
        for it in found
    ]


def _on_stories(
    context: Context, found: Sequence[reports.Report], language: Language | None = None
) -> list[StoryNotification]:
    with context.site.community.store.reading() as transaction:
        stories = readable_among(transaction, context.visitor, {it.subject for it in found})
    shown = {id: Story.of(story, language) for id, story in stories.items()}
    return [
        StoryNotification(
            story_id=strawberry.ID(it.subject), story=shown.get(it.subject), **_common(it)
        )
        for it in found
    ]


def _common(report: reports.Report) -> dict[str, Any]:
    return {
        "id": report.id,
        "message": report.message,
        "is_read": report.is_read,
        "created_at": moment(datetime.fromtimestamp(report.created, UTC)),
        "reporter": report.reporter,
    }
