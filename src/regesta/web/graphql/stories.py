"""The contract's types for visitors' stories."""

import strawberry

from regesta.web.graphql.objects import MuseumObject


@strawberry.type
class Module:
    id: strawberry.ID
    museum_object: MuseumObject


@strawberry.type
class Story:
    id: strawberry.ID
    modules: list[Module]
    topics: list[str]
