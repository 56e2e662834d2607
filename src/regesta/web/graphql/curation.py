"""A curator's word on a story or an entity link."""

from enum import Enum

import strawberry

from regesta.accounts.refusals import Invalid
from regesta.enrich.entities.values import Entity
from regesta.search.showcase import Item
from regesta.stories import reports, verdicts
from regesta.stories.moderation import set_hidden
from regesta.web.graphql.context import Info
from regesta.web.graphql.stories import Story
from regesta.web.graphql.texts import Language


@strawberry.enum
class ArtefactProperty(Enum):
    TITLE = "title"
    DESCRIPTION = "description"


@strawberry.input(description="Name the entity by `entityId`, or by its property and positions.")
class VerifyEntityInput:
    artefact_id: strawberry.ID
    is_correct: bool
    entity_id: str | None = strawberry.field(
        default=None, description="Its `knowledgeBaseId` or, if it has none, its name."
    )
    artefact_property: ArtefactProperty | None = None
    entity_start_position: int | None = None
    entity_end_position: int | None = None
    language: Language | None = None

    def entity_in(self, item: Item) -> Entity:
        if self.entity_id is not None:
            return verdicts.entity_called(item, self.entity_id)
        start, end = self.entity_start_position, self.entity_end_position
        if self.artefact_property is None or start is None or end is None:
            raise Invalid("Give `entityId`, or `artefactProperty` and both positions.")
        language = self.language.value if self.language else None
        return verdicts.entity_at(item, self.artefact_property.value, start, end, language)


@strawberry.input
class EntityVerdictInput:
    artefact_id: strawberry.ID
    entity_id: str


@strawberry.input
class HideStoryInput:
    id: strawberry.ID
    hidden: bool = True


@strawberry.type
class CurationMutations:
    @strawberry.mutation(description="For curators. It changes what is shown and what is found.")
    def verify_entity(self, info: Info, where: VerifyEntityInput) -> bool:
        user, site = info.context.curator, info.context.site
        item = reports.visible_object(site.catalogue, where.artefact_id)
        with site.community.store.writing() as transaction:
            verdicts.decide(transaction, user, item, where.entity_in(item), where.is_correct)
        site.community.reindexer.catch_up()
        return True

    @strawberry.mutation(description="For curators. It takes `verifyEntity` back.")
    def unverify_entity(self, info: Info, where: EntityVerdictInput) -> bool:
        user, community = info.context.curator, info.context.site.community
        with community.store.writing() as transaction:
            verdicts.withdraw(transaction, user, where.artefact_id, where.entity_id)
        community.reindexer.catch_up()
        return True

    @strawberry.mutation(description="For curators. Only its author and curators still see it.")
    def hide_story(self, info: Info, where: HideStoryInput) -> Story:
        user = info.context.curator
        with info.context.site.community.store.writing() as transaction:
            return Story.of(set_hidden(transaction, user, where.id, where.hidden))
