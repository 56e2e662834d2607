"""The GraphQL `search`, with facets, years and heatmaps. It works with any collection's schema."""

from enum import Enum
from functools import cached_property
from typing import Any

import strawberry
from msgspec.structs import replace
from strawberry.scalars import JSON

from regesta.errors import suggest
from regesta.model import geography
from regesta.model.geography import Box
from regesta.model.query import MAX_FACETS, Query
from regesta.search.facets import histogram_bars
from regesta.search.service import MAX_SUGGESTIONS, Item, Results
from regesta.web.enrichments import as_hex
from regesta.web.graphql.base_types import RGB, DateTime, Latitude, Longitude, format_time
from regesta.web.graphql.context import GraphQLContext, Info
from regesta.web.graphql.errors import as_client_error, client_error
from regesta.web.graphql.limits import LOOKUP_COST, SEARCH_COST
from regesta.web.graphql.paging import (
    DEFAULT_PAGE_SIZE,
    PageInfo,
    SearchResultEdge,
    edges,
    page_info,
    paged,
)

_MAX_CELLS = 10_000
_MAX_BARS = 500


@strawberry.enum
class SearchOrder(Enum):
    """The order of the hits. The values are those of `Query.sort`."""

    RELEVANCE = "relevance"
    TITLE_ASC = "title"
    TITLE_DESC = "-title"
    YEAR_ASC = "year"
    YEAR_DESC = "-year"
    CREATED_ASC = "created"
    CREATED_DESC = "-created"
    UPDATED_ASC = "updated"
    UPDATED_DESC = "-updated"


@strawberry.input(description="In degrees. With west above east, it crosses the antimeridian.")
class BoxInput:
    """A rectangle on the map."""

    west: float
    south: float
    east: float
    north: float

    def checked(self) -> Box:
        with as_client_error():
            return Box(self.west, self.south, self.east, self.north)


@strawberry.input(description="A document must have one of the values.")
class FacetFilterInput:
    """A filter on one facet."""

    name: str
    values: list[str]


@strawberry.input(description="Everything that is given must hold.")
class SearchWhereInput:
    """The words and filters of a search."""

    text: str | None = strawberry.field(default=None, description='Words and "quoted phrases".')
    filters: list[FacetFilterInput] | None = None
    year_from: int | None = strawberry.field(default=None, description="Years BCE are negative.")
    year_to: int | None = None
    box: BoxInput | None = None
    similar_to: strawberry.ID | None = strawberry.field(
        default=None, description="A document whose pictures the hits must look like."
    )
    color: RGB | None = strawberry.field(default=None, description="One that the hits must have.")

    def query(self, context: GraphQLContext, order: SearchOrder | None) -> Query:
        if len(self.filters or ()) > MAX_FACETS:
            raise client_error(f"A search can have at most {MAX_FACETS} filters.")
        filters: dict[str, list[str]] = {}
        for each in self.filters or ():
            filters.setdefault(each.name, []).extend(each.values)
        years = (self.year_from, self.year_to)
        with as_client_error():
            query = Query(
                self.text or "",
                sort=(order or SearchOrder.RELEVANCE).value,
                filters=filters,
                years=None if years == (None, None) else years,
                box=self.box.checked() if self.box else None,
                similar_to=self.similar_to,
                colour=None if self.color is None else as_hex(str(self.color)),
            )
        _require_facets(context, list(filters))
        return query


@strawberry.type(name="Document", description="The public part of a record, under any schema.")
class DocumentType:
    """A document, with its public fields as JSON."""

    item: strawberry.Private[Item]

    @strawberry.field
    def id(self) -> strawberry.ID:
        return strawberry.ID(self.item.id)

    @strawberry.field
    def title(self, info: Info) -> str:
        return info.context.title_of(self.item)

    @strawberry.field(description="All its public fields, or those that are named.")
    def fields(self, info: Info, names: list[str] | None = None) -> JSON:
        info.context.budget.spend(len(names or ()))
        fields = self.item.fields
        chosen = fields if names is None else {it: fields[it] for it in names if it in fields}
        info.context.budget.spend_on(chosen)
        return JSON(chosen)

    @strawberry.field(description="Whether a search found it by its picture, and not by its words.")
    def found_by_picture(self) -> bool:
        return self.item.by_picture

    @strawberry.field
    def created_at(self) -> DateTime:
        return format_time(self.item.created)

    @strawberry.field
    def updated_at(self) -> DateTime:
        return format_time(self.item.updated)


@strawberry.type
class FacetValue:
    """One value of a facet, and the number of hits that have it."""

    value: str
    count: int


@strawberry.type(name="Facet")
class FacetType:
    """A facet with its most frequent values."""

    name: str
    values: list[FacetValue]


@strawberry.type(
    name="YearBar", description="The hits whose earliest year lies from `first` to `last`."
)
class YearBarType:
    """One bar of the histogram of years."""

    first: int
    last: int
    count: int


@strawberry.type(name="HeatmapCell", description="It is placed by its centre.")
class HeatmapCellType:
    """One cell of a heatmap, and the number of hits in it."""

    longitude: Longitude
    latitude: Latitude
    count: int


@strawberry.type(name="Heatmap")
class HeatmapType:
    """The hits counted on a grid over the map."""

    cell_width: float = strawberry.field(description="In degrees.")
    cell_height: float
    cells: list[HeatmapCellType] = strawberry.field(description="Those that are not empty.")


@strawberry.type(description="Only what is selected is worked out.")
class SearchConnection:
    """The result of a search. Each part runs its own search, if the client selects it."""

    context: strawberry.Private[GraphQLContext]
    query: strawberry.Private[Query]

    @strawberry.field
    def total_count(self) -> int:
        return self._page.total

    @strawberry.field
    def edges(self) -> list[SearchResultEdge[DocumentType]]:
        return edges((DocumentType(item=item) for item in self._page.items), self.query)

    @strawberry.field
    def page_info(self) -> PageInfo:
        return page_info(self.query, len(self._page.items), self._page.total)

    @strawberry.field(description="All, or those named. Each is counted without its own filter.")
    def facets(
        self, names: list[str] | None = None, first: int = DEFAULT_PAGE_SIZE
    ) -> list[FacetType]:
        names = self.context.site.catalogue.facets[:MAX_FACETS] if names is None else names
        _require_facets(self.context, names)
        found = self._count(facets=list(dict.fromkeys(names)), facet_limit=first).facets
        return [
            FacetType(
                name=name, values=[FacetValue(value=it.value, count=it.documents) for it in some]
            )
            for name, some in found.items()
        ]

    @strawberry.field(description="A histogram with at most so many bars, of one round width.")
    def years(self, bars: int = 40) -> list[YearBarType]:
        _require_between("bars", bars, 2, _MAX_BARS)
        found = histogram_bars(self._count(count_years=True).years, bars)
        return [YearBarType(first=bar.first, last=bar.last, count=bar.documents) for bar in found]

    @strawberry.field(description="The finest grid of at most so many cells that covers `view`.")
    def heatmap(self, view: BoxInput | None = None, cells: int = 4_096) -> HeatmapType:
        _require_between("cells", cells, 32, _MAX_CELLS)
        box = view.checked() if view else geography.Box()
        found = self._count(heatmap=geography.MapView(box, cells)).heatmap
        assert found
        return HeatmapType(
            cell_width=360 / found.grid.across,
            cell_height=180 / found.grid.down,
            cells=[_cell(found.grid, cell) for cell in found.cells],
        )

    @cached_property
    def _page(self) -> Results:
        return self.context.search(self.query)

    def _count(self, **what: Any) -> Results:
        with as_client_error():
            query = replace(self.query, limit=0, offset=0, count_total=False, **what)
        return self.context.search(query)


@strawberry.type
class SearchQueries:
    """The fields of `Query` that work with any schema."""

    @strawberry.field(description="Searches any collection, with facets, years and a heatmap.")
    def search(
        self,
        info: Info,
        where: SearchWhereInput | None = None,
        order_by: SearchOrder | None = None,
        first: int | None = DEFAULT_PAGE_SIZE,
        skip: int | None = 0,
    ) -> SearchConnection:
        info.context.budget.spend(LOOKUP_COST)
        query = (where or SearchWhereInput()).query(info.context, order_by)
        return SearchConnection(context=info.context, query=paged(query, first, skip))

    @strawberry.field
    def document(self, info: Info, id: strawberry.ID) -> DocumentType | None:
        return next((DocumentType(item=item) for item in info.context.get([id]).values()), None)

    @strawberry.field(description="Titles for the words typed so far.")
    def suggestions(self, info: Info, text: str, first: int = DEFAULT_PAGE_SIZE) -> list[str]:
        _require_between("first", first, 1, MAX_SUGGESTIONS)
        with as_client_error():
            Query(text)
        info.context.budget.spend(SEARCH_COST)
        return info.context.site.catalogue.suggest(text, first)


def _require_facets(context: GraphQLContext, names: list[str]) -> None:
    for name in names:
        if not context.has_facet(name):
            hint = suggest(name[:100], context.site.catalogue.facets)
            raise client_error(f'There is no facet "{name[:100]}".{hint}')


def _cell(grid: geography.Grid, cell: geography.HeatmapCell) -> HeatmapCellType:
    box = grid.box_of(cell.column, cell.row)
    return HeatmapCellType(
        longitude=Longitude((box.west + box.east) / 2),
        latitude=Latitude((box.south + box.north) / 2),
        count=cell.documents,
    )


def _require_between(name: str, number: int, low: int, high: int) -> None:
    if not low <= number <= high:
        raise client_error(f"`{name}` must be from {low} to {high:,}.")
