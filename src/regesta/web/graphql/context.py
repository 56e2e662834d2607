"""The context of one GraphQL request, through which resolvers reach the collection."""

from collections.abc import Sequence
from typing import TypeAlias

import strawberry
from starlette.requests import Request

from regesta.model.query import Query
from regesta.search.operator_search import title_of
from regesta.search.pictures import Picture
from regesta.search.service import Item, Results
from regesta.search.vectors import searches_pictures
from regesta.web.auth import VisitorMixin
from regesta.web.graphql.limits import (
    COMPARISON_COST,
    LOOKUP_COST,
    SEARCH_COST,
    SKIPPED_HITS_PER_UNIT,
    Budget,
)
from regesta.web.site import Site


class GraphQLContext(VisitorMixin):
    """The visitor, the site and the budget of one request.

    Its searches and lookups are charged to the budget. Pictures and titles are cached.
    """

    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.request = request
        self.origin = site.origin(request)
        self.budget = Budget()
        self._compared: set[str] = set()
        self._titles: dict[str, str] = {}
        self._needing_pictures: list[Item] = []
        self._pictures: dict[str, list[Picture]] = {}

    def search(self, query: Query) -> Results:
        self.budget.spend(SEARCH_COST + query.offset // SKIPPED_HITS_PER_UNIT)
        self.budget.spend(COMPARISON_COST * self._new_comparisons(query))
        results = self.site.catalogue.search(query)
        self._needing_pictures += results.items
        return results

    def get(self, ids: Sequence[str]) -> dict[str, Item]:
        self.budget.spend(LOOKUP_COST + len(ids))
        items = self.site.catalogue.get(ids)
        self._needing_pictures += items
        return {item.id: item for item in items}

    def pictures_of(self, item: Item) -> list[Picture]:
        """Return an item's pictures. One lookup serves all the items that were found so far."""
        if item.id not in self._pictures:
            self._pictures |= self.site.catalogue.pictures([item, *self._needing_pictures])
            self._needing_pictures.clear()
        return self._pictures[item.id]

    def title_of(self, item: Item) -> str:
        """Return an item's title. It is cached, as it takes far longer than other values."""
        if item.id not in self._titles:
            self._titles[item.id] = title_of(item.fields, self.site.catalogue.schema)
        return self._titles[item.id]

    def has_facet(self, name: str) -> bool:
        return self.site.catalogue.schema.is_public_facet(name)

    def _new_comparisons(self, query: Query) -> int:
        """Count the picture comparisons that this request has not paid for yet.

        The hits, facets and years of one search share a comparison.
        """
        by_picture = searches_pictures(query) and self.site.catalogue.picture_model
        text = query.text if by_picture else None
        new = {it for it in (text, query.similar_to, query.colour) if it} - self._compared
        self._compared |= new
        return len(new)


Info: TypeAlias = strawberry.Info[GraphQLContext, None]
