"""One request's way to the catalogue, which charges for each use."""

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
    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.request = request
        self.origin = site.origin(request)
        self.budget = Budget()
        self._compared: set[str] = set()
        self._titles: dict[str, str] = {}
        self._unpictured: list[Item] = []
        self._pictures: dict[str, list[Picture]] = {}

    def search(self, query: Query) -> Results:
        self.budget.spend(SEARCH_COST + query.offset // SKIPPED_HITS_PER_UNIT)
        self.budget.spend(COMPARISON_COST * self._new_comparisons(query))
        results = self.site.catalogue.search(query)
        self._unpictured += results.items
        return results

    def get(self, ids: Sequence[str]) -> dict[str, Item]:
        self.budget.spend(LOOKUP_COST + len(ids))
        items = self.site.catalogue.get(ids)
        self._unpictured += items
        return {item.id: item for item in items}

    def pictures_of(self, item: Item) -> list[Picture]:
        """Those of all the items that were found so far are looked up together."""
        if item.id not in self._pictures:
            self._pictures |= self.site.catalogue.pictures([item, *self._unpictured])
            self._unpictured.clear()
        return self._pictures[item.id]

    def title_of(self, item: Item) -> str:
        """Worked out once, however often it is selected: it takes far longer than other values."""
        if item.id not in self._titles:
            self._titles[item.id] = title_of(item.fields, self.site.catalogue.schema)
        return self._titles[item.id]

    def has_facet(self, name: str) -> bool:
        return self.site.catalogue.schema.is_public_facet(name)

    def _new_comparisons(self, query: Query) -> int:
        """The hits, facets and years of one search share theirs."""
        text = (
            query.text if searches_pictures(query) and self.site.catalogue.picture_model else None
        )
        new = {it for it in (text, query.similar_to, query.colour) if it} - self._compared
        self._compared |= new
        return len(new)


Info: TypeAlias = strawberry.Info[GraphQLContext, None]
