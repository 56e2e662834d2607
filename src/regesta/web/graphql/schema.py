"""The schema, as an Apollo Federation subgraph."""

from functools import cache
from typing import Any

import strawberry
from strawberry.extensions import AddValidationRules, MaxTokensLimiter, ParserCache, ValidationCache
from strawberry.federation.schema import FederationAny
from strawberry.schema.config import StrawberryConfig
from strawberry.tools import merge_types

from regesta.search.service import Item
from regesta.web.graphql.accounts import AccountMutations, AccountQueries
from regesta.web.graphql.base_types import SCALARS, Node, owner_of
from regesta.web.graphql.context import GraphQLContext, Info
from regesta.web.graphql.errors import client_error
from regesta.web.graphql.images import Image, images_of
from regesta.web.graphql.limits import (
    LOOKUP_COST,
    MAX_REFERENCES,
    MAX_TOKENS,
    CountingExecutor,
    DepthRule,
)
from regesta.web.graphql.moderation import CurationMutations, ReportMutations, ReportQueries
from regesta.web.graphql.object_queries import DistributionQueries, EnrichmentQueries, ObjectQueries
from regesta.web.graphql.objects import MuseumObject, NamedEntity, entities_of
from regesta.web.graphql.search import SearchQueries
from regesta.web.graphql.stories import StoryQueries
from regesta.web.graphql.story_mutations import StoryMutations

_TYPES = ("MuseumObject", "Image", "NamedEntity")


def _resolve_references(context: GraphQLContext, representations: list[Any]) -> list[Node | None]:
    """With one lookup for all. What is unknown or hidden is null."""
    if len(representations) > MAX_REFERENCES:
        raise client_error(f"Ask for at most {MAX_REFERENCES:,} entities at once.")
    references = list(map(_reference, representations))
    owners = [id if kind == "MuseumObject" else owner_of(id) for kind, id in references]
    items = context.get(owners)
    return [
        _node(context, kind, id, items[owner]) if owner in items else None
        for (kind, id), owner in zip(references, owners, strict=True)
    ]


def _reference(given: object) -> tuple[str, str]:
    match given:
        case {"__typename": str(kind), "id": str() | int() as id} if kind in _TYPES:
            return kind, str(id)
    raise client_error(f"A representation has an `id`, and a `__typename` of {', '.join(_TYPES)}.")


def _node(context: GraphQLContext, kind: str, id: str, owner: Item) -> Node | None:
    if kind == "MuseumObject":
        return MuseumObject.of(owner)
    parts = images_of(context, owner) if kind == "Image" else entities_of(context, owner)
    context.budget.spend(len(parts))
    return next((part for part in parts if part.id == id), None)


_QUERIES_REMEMBERED = 32


@strawberry.type(name="_Service")
class _Service:
    sdl: str


@strawberry.type
class _ServiceQueries:
    @strawberry.field(name="_service")
    def service(self) -> _Service:
        """Strawberry's own would print the schema anew for each alias."""
        return _Service(sdl=_printed())


@cache
def _printed() -> str:
    return str(SCHEMA)


_QUERIES = (
    _ServiceQueries,
    AccountQueries,
    DistributionQueries,
    EnrichmentQueries,
    ObjectQueries,
    ReportQueries,
    SearchQueries,
    StoryQueries,
)
_MUTATIONS = (CurationMutations, ReportMutations, AccountMutations, StoryMutations)


class _Executor(CountingExecutor):
    def execute_fields_serially(self, kind: Any, root: Any, path: Any, *rest: Any) -> Any:
        """Mutations are paid for before the first is made."""
        self.context_value.budget.spend(2 * LOOKUP_COST * len(rest[0]))
        return super().execute_fields_serially(kind, root, path, *rest)


class _Subgraph(strawberry.federation.Schema):
    def entities_resolver(self, info: Info, representations: list[FederationAny]) -> list[Any]:
        return _resolve_references(info.context, representations)

    def process_errors(self, *_: Any, **__: Any) -> None:
        """A client's mistakes are not logged, and the server's are when they are masked."""


SCHEMA = _Subgraph(
    merge_types("Query", _QUERIES),
    merge_types("Mutation", _MUTATIONS),
    types=[MuseumObject, Image, NamedEntity, *SCALARS],  # type: ignore[list-item]
    extensions=[
        lambda: MaxTokensLimiter(MAX_TOKENS),
        lambda: AddValidationRules([DepthRule]),
        lambda: ParserCache(_QUERIES_REMEMBERED),
        lambda: ValidationCache(_QUERIES_REMEMBERED),
    ],
    execution_context_class=_Executor,
    config=StrawberryConfig(scalar_map=SCALARS),
    federation_version="2.3",
)
