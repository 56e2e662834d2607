"""A search with facets, years and heatmaps, which goes by the roles of any schema."""

from functools import cached_property
from typing import Any

import strawberry
from msgspec.structs import replace
from strawberry.scalars import JSON

from regesta.model import geography
from regesta.model.query import MAX_FACETS, Query
from regesta.search.bars import as_bars
from regesta.search.showcase import Item, Results
from regesta.search.suggesting import MOST_SUGGESTIONS
from regesta.web.graphql.context import Context, Info
from regesta.web.graphql.errors import blaming_the_client, refusal
from regesta.web.graphql.limits import LOOKUP_COST, SEARCH_COST
from regesta.web.graphql.paging import FIRST, PageInfo, SearchResultEdge, edges, page_info, paged
from regesta.web.graphql.scalars import DateTime, Latitude, Longitude, moment
from regesta.web.graphql.search_input import BoxInput, SearchOrder, SearchWhereInput, require_facets

_MOST_CELLS = 10_000
_MOST_BARS = 500


@strawberry.type(description="The public part of a record, under any schema.")
class Document:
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
        return moment(self.item.created)

    @strawberry.field
    def updated_at(self) -> DateTime:
        return moment(self.item.updated)


@strawberry.type
class FacetValue:
    value: str
    count: int


@strawberry.type
class Facet:
    name: str
    values: list[FacetValue]


@strawberry.type(description="The hits whose earliest year lies from `first` to `last`.")
class YearBar:
    first: int
    last: int
    count: int


@strawberry.type(description="It is placed by its centre.")
class HeatmapCell:
    longitude: Longitude
    latitude: Latitude
    count: int


@strawberry.type
class Heatmap:
    cell_width: float = strawberry.field(description="In degrees.")
    cell_height: float
    cells: list[HeatmapCell] = strawberry.field(description="Those that are not empty.")


@strawberry.type(description="Only what is selected is worked out.")
class SearchConnection:
    context: strawberry.Private[Context]
    query: strawberry.Private[Query]

    @strawberry.field
    def total_count(self) -> int:
        return self._page.total

    @strawberry.field
    def edges(self) -> list[SearchResultEdge[Document]]:
        return edges((Document(item=item) for item in self._page.items), self.query)

    @strawberry.field
    def page_info(self) -> PageInfo:
        return page_info(self.query, len(self._page.items), self._page.total)

    @strawberry.field(description="All, or those named. Each is counted without its own filter.")
    def facets(self, names: list[str] | None = None, first: int = FIRST) -> list[Facet]:
        names = self.context.site.catalogue.facets[:MAX_FACETS] if names is None else names
        require_facets(self.context, names)
        found = self._count(facets=list(dict.fromkeys(names)), facet_limit=first).facets
        return [
            Facet(name=name, values=[FacetValue(value=it.value, count=it.documents) for it in some])
            for name, some in found.items()
        ]

    @strawberry.field(description="A histogram with at most so many bars, of one round width.")
    def years(self, bars: int = 40) -> list[YearBar]:
        _require_between("bars", bars, 2, _MOST_BARS)
        found = as_bars(self._count(count_years=True).years, bars)
        return [YearBar(first=bar.first, last=bar.last, count=bar.documents) for bar in found]

    @strawberry.field(description="The finest grid of at most so many cells that covers `view`.")
    def heatmap(self, view: BoxInput | None = None, cells: int = 4_096) -> Heatmap:
        _require_between("cells", cells, 32, _MOST_CELLS)
        box = view.checked() if view else geography.Box()
        found = self._count(heatmap=geography.MapView(box, cells)).heatmap
        assert found
        return Heatmap(
            cell_width=360 / found.grid.across,
            cell_height=180 / found.grid.down,
            cells=[_cell(found.grid, cell) for cell in found.cells],
        )

    @cached_property
    def _page(self) -> Results:
        return self.context.search(self.query)

    def _count(self, **what: Any) -> Results:
        with blaming_the_client():
            query = replace(self.query, limit=0, offset=0, count_total=False, **what)
        return self.context.search(query)


@strawberry.type
class SearchQueries:
    @strawberry.field(description="Searches any collection, with facets, years and a heatmap.")
    def search(
        self,
        info: Info,
        where: SearchWhereInput | None = None,
        order_by: SearchOrder | None = None,
        first: int | None = FIRST,
        skip: int | None = 0,
    ) -> SearchConnection:
        info.context.budget.spend(LOOKUP_COST)
        query = (where or SearchWhereInput()).query(info.context, order_by)
        return SearchConnection(context=info.context, query=paged(query, first, skip))

    @strawberry.field
    def document(self, info: Info, id: strawberry.ID) -> Document | None:
        return next((Document(item=item) for item in info.context.get([id]).values()), None)

    @strawberry.field(description="Titles for the words typed so far.")
    def suggestions(self, info: Info, text: str, first: int = FIRST) -> list[str]:
        _require_between("first", first, 1, MOST_SUGGESTIONS)
        with blaming_the_client():
            Query(text)
        info.context.budget.spend(SEARCH_COST)
        return info.context.site.catalogue.suggest(text, first)


def _cell(grid: geography.Grid, cell: geography.HeatmapCell) -> HeatmapCell:
    box = grid.box_of(cell.column, cell.row)
    return HeatmapCell(
        longitude=Longitude((box.west + box.east) / 2),
        latitude=Latitude((box.south + box.north) / 2),
        count=cell.documents,
    )


def _require_between(name: str, number: int, least: int, most: int) -> None:
    if not least <= number <= most:
        raise refusal(f"`{name}` must be from {least} to {most:,}.")
