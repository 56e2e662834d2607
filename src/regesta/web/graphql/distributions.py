"""How the collection divides into materials, countries and epochs."""

import strawberry

from regesta.model.museum import EPOCHS
from regesta.model.query import MAX_FACET_VALUES, Query
from regesta.web.graphql.context import Context, Info


@strawberry.type
class _Group:
    name: str
    count: int
    ratio: int = strawberry.field(description="Of all objects, in whole percent.")


@strawberry.type
class MaterialGroup(_Group): ...


@strawberry.type
class CountryGroup(_Group): ...


@strawberry.type
class EpochGroup(_Group):
    start: int | None = strawberry.field(description="Its first year.")
    end: int | None = strawberry.field(description="The first year after it.")


@strawberry.type
class DistributionQueries:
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


def _shares(context: Context, facet: str) -> list[_Group]:
    if not context.has_facet(facet):
        return []
    found = context.search(Query(limit=0, facets=[facet], facet_limit=MAX_FACET_VALUES))
    return [
        _Group(name=it.value, count=it.documents, ratio=round(100 * it.documents / found.total))
        for it in found.facets[facet]
    ]
