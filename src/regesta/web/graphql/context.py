"""One request's way to the catalogue, which charges for each use."""

from collections.abc import Sequence
from typing import TypeAlias

import strawberry

from regesta.model.query import Query
from regesta.search.finding import title_of
from regesta.search.showcase import Item, Results
from regesta.web.graphql.limits import LOOKUP_COST, SEARCH_COST, Budget
from regesta.web.site import Site


class Context:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.budget = Budget()
        self._titles: dict[str, str] = {}

    def search(self, query: Query) -> Results:
        self.budget.spend(SEARCH_COST)
        return self.site.catalogue.search(query)

    def get(self, ids: Sequence[str]) -> dict[str, Item]:
        self.budget.spend(LOOKUP_COST + len(ids))
        return {item.id: item for item in self.site.catalogue.get(ids)}

    def title_of(self, item: Item) -> str:
        """Worked out once, however often it is selected: it takes far longer than other values."""
        if item.id not in self._titles:
            self._titles[item.id] = title_of(item.fields, self.site.catalogue.schema)
        return self._titles[item.id]

    def has_facet(self, name: str) -> bool:
        schema = self.site.catalogue.schema
        field = schema.listed(name)
        return bool(field and "facet" in field.roles) and schema.is_public(name)


Info: TypeAlias = strawberry.Info[Context, None]
