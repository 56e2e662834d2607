"""What a search of any collection can ask."""

from enum import Enum

import strawberry

from regesta.errors import suggest
from regesta.model.geography import Box
from regesta.model.query import MAX_FACETS, Query
from regesta.web.graphql.context import Context
from regesta.web.graphql.errors import blaming_the_client, refusal
from regesta.web.graphql.scalars import RGB
from regesta.web.made import as_hex


@strawberry.enum
class SearchOrder(Enum):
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
    west: float
    south: float
    east: float
    north: float

    def checked(self) -> Box:
        with blaming_the_client():
            return Box(self.west, self.south, self.east, self.north)


@strawberry.input(description="A document must have one of the values.")
class FacetFilterInput:
    name: str
    values: list[str]


@strawberry.input(description="Everything that is given must hold.")
class SearchWhereInput:
    text: str | None = strawberry.field(default=None, description='Words and "quoted phrases".')
    filters: list[FacetFilterInput] | None = None
    year_from: int | None = strawberry.field(default=None, description="Years BCE are negative.")
    year_to: int | None = None
    box: BoxInput | None = None
    similar_to: strawberry.ID | None = strawberry.field(
        default=None, description="A document whose pictures the hits must look like."
    )
    color: RGB | None = strawberry.field(default=None, description="One that the hits must have.")

    def query(self, context: Context, order: SearchOrder | None) -> Query:
        if len(self.filters or ()) > MAX_FACETS:
            raise refusal(f"A search can have at most {MAX_FACETS} filters.")
        filters: dict[str, list[str]] = {}
        for each in self.filters or ():
            filters.setdefault(each.name, []).extend(each.values)
        years = (self.year_from, self.year_to)
        with blaming_the_client():
            query = Query(
                self.text or "",
                sort=(order or SearchOrder.RELEVANCE).value,
                filters=filters,
                years=None if years == (None, None) else years,
                box=self.box.checked() if self.box else None,
                similar_to=self.similar_to,
                colour=None if self.color is None else as_hex(str(self.color)),
            )
        require_facets(context, list(filters))
        return query


def require_facets(context: Context, names: list[str]) -> None:
    for name in names:
        if not context.has_facet(name):
            hint = suggest(name[:100], context.site.catalogue.facets)
            raise refusal(f'There is no facet "{name[:100]}".{hint}')
