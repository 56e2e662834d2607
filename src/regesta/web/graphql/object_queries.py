"""xCurator's queries for museum objects: search, distributions, and those that need enrichers."""

from collections import Counter
from enum import Enum
from typing import Self, cast

import strawberry
from msgspec.structs import replace

from regesta.model.museum import EPOCHS
from regesta.model.query import MAX_FACET_VALUES, Query, Sort
from regesta.search.entity_cards import MAX_CARDS, EntityCard
from regesta.search.service import Item
from regesta.search.topics import smart_keywords
from regesta.web.enrichments import as_hex
from regesta.web.graphql.base_types import (
    RGB,
    URL,
    LanguageEnum,
    SortDirection,
    owner_of,
    web_address,
)
from regesta.web.graphql.context import GraphQLContext, Info
from regesta.web.graphql.errors import as_client_error, client_error
from regesta.web.graphql.images import image_id
from regesta.web.graphql.limits import LOOKUP_COST, SEARCH_COST
from regesta.web.graphql.objects import KEYWORD_FIELDS, MuseumObject
from regesta.web.graphql.paging import (
    DEFAULT_PAGE_SIZE,
    PageInfo,
    SearchResultEdge,
    edges,
    page_info,
    paged,
)

_MAX_KEYWORDS = 20


@strawberry.enum
class ExceptionalReason(Enum):
    """Why an object counts as exceptional."""

    MATERIAL = "MATERIAL"


@strawberry.input
class MuseumObjectUniqueInput:
    """Names one object."""

    id: strawberry.ID


@strawberry.input(description="Each list that is given must hold.")
class MuseumObjectSearchWhereInput:
    """The words and filters of a search for objects."""

    keywords: list[str] | None = strawberry.field(
        default=None, description='Words and "phrases" to search for, all of which must match.'
    )
    materials: list[str] | None = strawberry.field(default=None, description="Any of these.")
    countries: list[str] | None = strawberry.field(default=None, description="Any of these.")
    epochs: list[str] | None = strawberry.field(default=None, description="Any of these.")


@strawberry.input(description="The first that is given decides. Without one, the best come first.")
class MuseumObjectSearchOrderByInput:
    """The order of a search for objects."""

    updated_at: SortDirection | None = None
    created_at: SortDirection | None = None


OrderBy = list[MuseumObjectSearchOrderByInput | None]


@strawberry.type
class _ObjectConnection:
    """The fields that all pages of objects have."""

    total_count: int
    page_info: PageInfo
    query: strawberry.Private[Query]

    @strawberry.field(description="The most frequent among all the hits.")
    def keywords(self, info: Info) -> list[str]:
        names = list(filter(info.context.has_facet, KEYWORD_FIELDS))
        query = replace(self.query, limit=0, offset=0, facets=names, facet_limit=_MAX_KEYWORDS)
        counts: Counter[str] = Counter()
        for values in info.context.search(query).facets.values():
            counts |= Counter({each.value: each.documents for each in values})
        return [word for word, _ in counts.most_common(_MAX_KEYWORDS)]


@strawberry.type
class MuseumObjectResultConnection(_ObjectConnection):
    """A page of objects."""

    edges: list[SearchResultEdge[MuseumObject]]

    @classmethod
    def of(cls, context: GraphQLContext, query: Query, language: LanguageEnum | None) -> Self:
        found = context.search(query)
        return cls(
            edges=edges((MuseumObject.of(it, language) for it in found.items), query),
            total_count=found.total,
            page_info=page_info(query, len(found.items), found.total),
            query=query,
        )


@strawberry.type
class ExceptionalMuseumObject:
    """An object that stands out among the hits, with the reason."""

    museum_object: MuseumObject
    reason: list[ExceptionalReason]


@strawberry.type
class ExceptionalMuseumObjectResultConnection(_ObjectConnection):
    """A page of exceptional objects."""

    edges: list[SearchResultEdge[ExceptionalMuseumObject]]


@strawberry.type
class ObjectQueries:
    """The fields of `Query` that get and search objects."""

    @strawberry.field
    def museum_object(
        self,
        info: Info,
        where: MuseumObjectUniqueInput,
        preferred_language: LanguageEnum | None = None,
    ) -> MuseumObject:
        for item in info.context.get([where.id]).values():
            return MuseumObject.of(item, preferred_language)
        raise client_error("There is no object with that id.", "NOT_FOUND")

    @strawberry.field
    def museum_objects(
        self,
        info: Info,
        where: MuseumObjectSearchWhereInput | None = None,
        order_by: OrderBy | None = None,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
        preferred_language: LanguageEnum | None = None,
    ) -> MuseumObjectResultConnection:
        query = paged(_query(info.context, where, order_by), first, skip)
        return MuseumObjectResultConnection.of(info.context, query, preferred_language)

    @strawberry.field(description="The hits that are made of the rarest material among them.")
    def exceptional_museum_objects(
        self,
        info: Info,
        where: MuseumObjectSearchWhereInput | None = None,
        order_by: OrderBy | None = None,
        first: int | None = DEFAULT_PAGE_SIZE,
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


@strawberry.type
class _Share:
    """One value of a facet, and its share of the collection."""

    name: str
    count: int
    ratio: int = strawberry.field(description="Of all objects, in whole percent.")


@strawberry.type
class MaterialGroup(_Share):
    """A material's share of the collection."""


@strawberry.type
class CountryGroup(_Share):
    """A country's share of the collection."""


@strawberry.type
class EpochGroup(_Share):
    """An epoch's share of the collection."""

    start: int | None = strawberry.field(description="Its first year.")
    end: int | None = strawberry.field(description="The first year after it.")


@strawberry.type
class DistributionQueries:
    """The fields of `Query` that count the collection by material, country and epoch."""

    @strawberry.field(description="The most frequent first.")
    def material_distribution(self, info: Info) -> list[MaterialGroup]:
        return [MaterialGroup(**vars(it)) for it in _shares(info.context, "materials")]

    @strawberry.field(description="The most frequent first.")
    def country_distribution(self, info: Info) -> list[CountryGroup]:
        return [CountryGroup(**vars(it)) for it in _shares(info.context, "places.country")]

    @strawberry.field(description="The epochs that have objects, the earliest first.")
    def epoch_distribution(self, info: Info) -> list[EpochGroup]:
        shares = {share.name: share for share in _shares(info.context, "epoch")}
        bounds = {epoch.name: (epoch.start, epoch.end) for epoch in EPOCHS if epoch.name in shares}
        bounds |= {name: (None, None) for name in shares if name not in bounds}
        return [
            EpochGroup(**vars(shares[name]), start=start, end=end)
            for name, (start, end) in bounds.items()
        ]


@strawberry.input
class ImageMuseumObjectSearchWhereInput:
    """Names the image for which similar objects are sought."""

    project_id: strawberry.ID = strawberry.field(description="Not used: there is one project.")
    image_id: strawberry.ID


@strawberry.input
class MuseumObjectColorSearchWhereInput:
    """Names the colour of a search by colour."""

    color: RGB = strawberry.field(description="As #rrggbb, as rgb(r, g, b) or by its name.")


@strawberry.type
class MuseumObjectColor:
    """A hit of a search by colour."""

    museum_object: MuseumObject


@strawberry.type
class MuseumObjectColorResultConnection(_ObjectConnection):
    """A page of a search by colour."""

    edges: list[SearchResultEdge[MuseumObjectColor]]


@strawberry.input
class WikiDataEntitiesInput:
    """Names entities by their ids in Wikidata."""

    ids: list[str]
    language: LanguageEnum


@strawberry.input
class WikiPediaEntitiesInput:
    """Names entities by the titles of their articles in Wikipedia."""

    titles: list[str]
    language: LanguageEnum


@strawberry.type
class WikiDataEntity:
    """The name, description and links of an entity."""

    id: str
    name: str
    description: str
    image_url: URL | None
    article_url: URL | None


@strawberry.type
class WikiPediaEntity:
    """An entity that has an article in Wikipedia."""

    id: str = strawberry.field(description="Its id in Wikidata.")
    name: str
    description: str
    image_url: URL | None
    article_url: URL


@strawberry.type
class EnrichmentQueries:
    """The fields of `Query` that need an enricher. Without it they find nothing."""

    @strawberry.field(description="The other objects that look like this image, the nearest first.")
    def similar_museum_objects(
        self,
        info: Info,
        where: ImageMuseumObjectSearchWhereInput,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
        preferred_language: LanguageEnum | None = None,
    ) -> MuseumObjectResultConnection:
        key = _picture_key(info.context, where.image_id)
        query = paged(Query(similar_to=key) if key else Query(ids=()), first, skip)
        return MuseumObjectResultConnection.of(info.context, query, preferred_language)

    @strawberry.field(description="The objects that have this colour, the nearest first.")
    def museum_objects_by_color(
        self,
        info: Info,
        where: MuseumObjectColorSearchWhereInput,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
        preferred_language: LanguageEnum | None = None,
    ) -> MuseumObjectColorResultConnection:
        with as_client_error():
            colour = as_hex(str(where.color))
        query = paged(Query(colour=colour), first, skip)
        found = info.context.search(query)
        objects = (MuseumObject.of(item, preferred_language) for item in found.items)
        return MuseumObjectColorResultConnection(
            edges=edges((MuseumObjectColor(museum_object=it) for it in objects), query),
            total_count=found.total,
            page_info=page_info(query, len(found.items), found.total),
            query=query,
        )

    @strawberry.field(description="The words of the topics, and then the catalogue's keywords.")
    def smart_keywords(
        self, info: Info, first: int | None = DEFAULT_PAGE_SIZE, skip: int | None = 0
    ) -> list[str]:
        page = paged(Query(), first, skip)
        info.context.budget.spend(SEARCH_COST)
        return smart_keywords(info.context.site.catalogue, page.limit, page.offset)

    @strawberry.field(description="Those that an object links to. The others are left out.")
    def wikidata_entities(
        self, info: Info, where: WikiDataEntitiesInput
    ) -> list[WikiDataEntity | None]:
        _charge_for_cards(info.context, where.ids)
        cards = info.context.site.catalogue.entity_cards(where.ids, where.language.value)
        return [_wikidata_entity(card) for card in cards]

    @strawberry.field(description="As `wikidataEntities`, by the titles of their articles.")
    def wikipedia_entities(
        self, info: Info, where: WikiPediaEntitiesInput
    ) -> list[WikiPediaEntity | None]:
        _charge_for_cards(info.context, where.titles)
        catalogue, language = info.context.site.catalogue, where.language.value
        cards = catalogue.entity_cards(catalogue.entity_ids(where.titles, language), language)
        return [WikiPediaEntity(**vars(_wikidata_entity(it))) for it in cards if it.article_url]


def _query(
    context: GraphQLContext, where: MuseumObjectSearchWhereInput | None, order_by: OrderBy | None
) -> Query:
    where = where or MuseumObjectSearchWhereInput()
    given = {"materials": where.materials, "places.country": where.countries, "epoch": where.epochs}
    filters = {name: values for name, values in given.items() if values}
    if not all(map(context.has_facet, filters)):  # under another schema, nothing has such a value
        return Query(ids=())
    with as_client_error():
        return Query(" ".join(where.keywords or ()), sort=_sort(order_by or []), filters=filters)


def _sort(order_by: OrderBy) -> Sort:
    for order in filter(None, order_by):
        for name, direction in (("updated", order.updated_at), ("created", order.created_at)):
            if direction:
                return cast(Sort, direction.value + name)
    return "relevance"


def _of_rarest_material(context: GraphQLContext, query: Query) -> Query:
    """Narrow a query to the rarest material of its hits or, if it names materials, of those."""
    if not context.has_facet("materials"):
        return replace(query, ids=())
    counting = replace(query, limit=0, facets=["materials"], facet_limit=MAX_FACET_VALUES)
    wanted = query.filters.get("materials")
    counts = context.search(counting).facets["materials"]
    counts = [each for each in counts if not wanted or each.value in wanted]
    if not counts:
        return replace(query, ids=())
    rarest = min(counts, key=lambda each: each.documents)
    with as_client_error():
        return replace(query, filters={**query.filters, "materials": [rarest.value]})


def _exceptional(item: Item) -> ExceptionalMuseumObject:
    return ExceptionalMuseumObject(
        museum_object=MuseumObject.of(item), reason=[ExceptionalReason.MATERIAL]
    )


def _shares(context: GraphQLContext, facet: str) -> list[_Share]:
    if not context.has_facet(facet):
        return []
    found = context.search(Query(limit=0, facets=[facet], facet_limit=MAX_FACET_VALUES))
    return [
        _Share(name=it.value, count=it.documents, ratio=round(100 * it.documents / found.total))
        for it in found.facets[facet]
    ]


def _picture_key(context: GraphQLContext, id: str) -> str | None:
    for item in context.get([owner_of(id)]).values():
        return next((link.key for link in item.links if image_id(item, link) == id), None)
    return None


def _charge_for_cards(context: GraphQLContext, names: list[str]) -> None:
    if len(names) > MAX_CARDS:
        raise client_error(f"Ask for at most {MAX_CARDS} entities at once.")
    context.budget.spend(SEARCH_COST + LOOKUP_COST * len(names))


def _wikidata_entity(card: EntityCard) -> WikiDataEntity:
    return WikiDataEntity(
        id=card.id,
        name=card.name,
        description=card.description or "",
        image_url=web_address(card.image_url),
        article_url=web_address(card.article_url),
    )
