"""The GraphQL schema, assembled as a subgraph for Apollo Federation."""

from functools import cache
from typing import Any

import strawberry
from strawberry.extensions import AddValidationRules, MaxTokensLimiter, ParserCache, ValidationCache
from strawberry.federation.schema import FederationAny
from strawberry.schema.config import StrawberryConfig
from strawberry.tools import merge_types

from regesta.search.service import Item
from regesta.web.graphql.accounts import AccountMutations, AccountQueries
from regesta.web.graphql.base_types import SCALARS, NodeInterface, owner_of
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

_REFERENCE_TYPES = ("MuseumObject", "Image", "NamedEntity")
_CACHED_QUERIES = 32


@strawberry.type(name="_Service")
class _Service:
    sdl: str


@strawberry.type
class _ServiceQueries:
    @strawberry.field(name="_service")
    def service(self) -> _Service:
        """Return the cached schema text. Strawberry's own field prints it anew for each alias."""
        return _Service(sdl=_printed_schema())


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
        """Charge for all mutations before the first runs, so none is made if they cost too much."""
        self.context_value.budget.spend(2 * LOOKUP_COST * len(rest[0]))
        return super().execute_fields_serially(kind, root, path, *rest)


class _Subgraph(strawberry.federation.Schema):
    def entities_resolver(self, info: Info, representations: list[FederationAny]) -> list[Any]:
        return _resolve_references(info.context, representations)

    def process_errors(self, *_: Any, **__: Any) -> None:
        """Log nothing here. `format_errors` logs the server's errors, and not the client's."""


SCHEMA = _Subgraph(
    merge_types("Query", _QUERIES),
    merge_types("Mutation", _MUTATIONS),
    types=[MuseumObject, Image, NamedEntity, *SCALARS],  # type: ignore[list-item]
    extensions=[
        lambda: MaxTokensLimiter(MAX_TOKENS),
        lambda: AddValidationRules([DepthRule]),
        lambda: ParserCache(_CACHED_QUERIES),
        lambda: ValidationCache(_CACHED_QUERIES),
    ],
    execution_context_class=_Executor,
    config=StrawberryConfig(scalar_map=SCALARS),
    federation_version="2.3",
)


@cache
def _printed_schema() -> str:
    return str(SCHEMA)


def _resolve_references(
    context: GraphQLContext, representations: list[Any]
) -> list[NodeInterface | None]:
    """Answer a gateway's `_entities` query with one lookup. What is unknown or hidden is null."""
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
        case {"__typename": str(kind), "id": str() | int() as id} if kind in _REFERENCE_TYPES:
            return kind, str(id)
    raise client_error(
        f"A representation has an `id`, and a `__typename` of {', '.join(_REFERENCE_TYPES)}."
    )


def _node(context: GraphQLContext, kind: str, id: str, owner: Item) -> NodeInterface | None:
    if kind == "MuseumObject":
        return MuseumObject.of(owner)
    parts = images_of(context, owner) if kind == "Image" else entities_of(context, owner)
    context.budget.spend(len(parts))
    return next((part for part in parts if part.id == id), None)
