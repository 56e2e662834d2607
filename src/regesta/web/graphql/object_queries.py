"""Finding museum objects, as xCurator's clients ask for them."""

from collections import Counter
from enum import Enum
from typing import Self, cast

import strawberry
from msgspec.structs import replace

from regesta.model.query import MAX_FACET_VALUES, Query, Sort
from regesta.search.showcase import Item
from regesta.web.graphql.context import Context, Info
from regesta.web.graphql.errors import blaming_the_client, refusal
from regesta.web.graphql.objects import KEYWORD_FIELDS, MuseumObject
from regesta.web.graphql.paging import FIRST, PageInfo, SearchResultEdge, edges, page_info, paged
from regesta.web.graphql.texts import Language

_MOST_KEYWORDS = 20


@strawberry.enum
class SortDirection(Enum):
    ASC = ""
    DESC = "-"


@strawberry.enum
class ExceptionalReason(Enum):
    MATERIAL = "MATERIAL"


@strawberry.input
class MuseumObjectUniqueInput:
    id: strawberry.ID


@strawberry.input(description="Each list that is given must hold.")
class MuseumObjectSearchWhereInput:
    keywords: list[str] | None = strawberry.field(
        default=None, description='Words and "phrases" to search for, all of which must match.'
    )
    materials: list[str] | None = strawberry.field(default=None, description="Any of these.")
    countries: list[str] | None = strawberry.field(default=None, description="Any of these.")
    epochs: list[str] | None = strawberry.field(default=None, description="Any of these.")


@strawberry.input(description="The first that is given decides. Without one, the best come first.")
class MuseumObjectSearchOrderByInput:
    updated_at: SortDirection | None = None
    created_at: SortDirection | None = None


OrderBy = list[MuseumObjectSearchOrderByInput | None]


@strawberry.type
class Connection:
    total_count: int
    page_info: PageInfo
    query: strawberry.Private[Query]

    @strawberry.field(description="The most frequent among all the hits.")
    def keywords(self, info: Info) -> list[str]:
        names = list(filter(info.context.has_facet, KEYWORD_FIELDS))
        query = replace(self.query, limit=0, offset=0, facets=names, facet_limit=_MOST_KEYWORDS)
        counts: Counter[str] = Counter()
        for values in info.context.search(query).facets.values():
            counts |= Counter({each.value: each.documents for each in values})
        return [word for word, _ in counts.most_common(_MOST_KEYWORDS)]


@strawberry.type
class MuseumObjectResultConnection(Connection):
    edges: list[SearchResultEdge[MuseumObject]]

    @classmethod
    def of(cls, context: Context, query: Query, language: Language | None) -> Self:
        found = context.search(query)
        return cls(
            edges=edges((MuseumObject.of(it, language) for it in found.items), query),
            total_count=found.total,
            page_info=page_info(query, len(found.items), found.total),
            query=query,
        )


@strawberry.type
class ExceptionalMuseumObject:
    museum_object: MuseumObject
    reason: list[ExceptionalReason]


@strawberry.type
class ExceptionalMuseumObjectResultConnection(Connection):
    edges: list[SearchResultEdge[ExceptionalMuseumObject]]


@strawberry.type
class ObjectQueries:
    @strawberry.field
    def museum_object(
        self, info: Info, where: MuseumObjectUniqueInput, preferred_language: Language | None = None
    ) -> MuseumObject:
        for item in info.context.get([where.id]).values():
            return MuseumObject.of(item, preferred_language)
        raise refusal("There is no object with that id.", "NOT_FOUND")

    @strawberry.field
    def museum_objects(
        self,
        info: Info,
        where: MuseumObjectSearchWhereInput | None = None,
        order_by: OrderBy | None = None,
        first: int | None = FIRST,
        skip: int | None = 0,
        preferred_language: Language | None = None,
    ) -> MuseumObjectResultConnection:
        query = paged(_query(info.context, where, order_by), first, skip)
        return MuseumObjectResultConnection.of(info.context, query, preferred_language)

    @strawberry.field(description="The hits that are made of the rarest material among them.")
    def exceptional_museum_objects(
        self,
        info: Info,
        where: MuseumObjectSearchWhereInput | None = None,
        order_by: OrderBy | None = None,
        first: int | None = FIRST,
        skip: int | None = 0,
    ) -> ExceptionalMuseumObjectResultConnection:
        query = paged(_query(info.context, where, order_by), first, skip)
        query = _of_rarest_material(info.context, query)
        found = info.context.search(query)
        return ExceptionalMuseumObjectResultConnection(
            edges=edges(map(_exceptional, found.items), query),
            total_count=found.total,
            page_info=page_info(query, len(found.items), found.total),
            query=query,
        )


def _query(
    context: Context, where: MuseumObjectSearchWhereInput | None, order_by: OrderBy | None
) -> Query:
    where = where or MuseumObjectSearchWhereInput()
    given = {"materials": where.materials, "places.country": where.countries, "epoch": where.epochs}
    filters = {name: values for name, values in given.items() if values}
    if not all(map(context.has_facet, filters)):  # under another schema, nothing has such a value
        return Query(ids=())
    with blaming_the_client():
        return Query(" ".join(where.keywords or ()), sort=_sort(order_by or []), filters=filters)


def _sort(order_by: OrderBy) -> Sort:
    for order in filter(None, order_by):
        for name, direction in (("updated", order.updated_at), ("created", order.created_at)):
            if direction:
                return cast(Sort, direction.value + name)
    return "relevance"


def _of_rarest_material(context: Context, query: Query) -> Query:
    """Where materials are asked for, it is the rarest of those."""
    if not context.has_facet("materials"):
        return replace(query, ids=())
    counting = replace(query, limit=0, facets=["materials"], facet_limit=MAX_FACET_VALUES)
    wanted = query.filters.get("materials")
    counts = context.search(counting).facets["materials"]
    counts = [each for each in counts if not wanted or each.value in wanted]
    if not counts:
        return replace(query, ids=())
    rarest = min(counts, key=lambda each: each.documents)
    with blaming_the_client():
        return replace(query, filters={**query.filters, "materials": [rarest.value]})


def _exceptional(item: Item) -> ExceptionalMuseumObject:
    return ExceptionalMuseumObject(
        museum_object=MuseumObject.of(item), reason=[ExceptionalReason.MATERIAL]
    )
