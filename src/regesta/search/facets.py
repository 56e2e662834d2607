"""Facets: which ones visitors may use, and the histogram of years. The engines do the counting."""

from collections import Counter
from collections.abc import Mapping
from itertools import count

from msgspec import Struct

from regesta.errors import ConfigError, Translatable, suggest
from regesta.model.query import Query
from regesta.model.schema import Schema


def public_facets(schema: Schema) -> list[str]:
    """Return the public facets that the schema lists by name, and not by a pattern."""
    named = (field.name for field in schema.with_role("facet") if not field.is_pattern)
    return [name for name in named if schema.is_public(name)]


def check_facets(query: Query, schema: Schema) -> None:
    """Refuse a query that counts or filters by anything but a public facet.

    A private facet gets the same message as an unknown one, so visitors cannot learn of it.
    """
    for name in (*query.facets, *query.filters):
        if not schema.is_public_facet(name):
            hint = suggest(name, public_facets(schema))
            raise ConfigError(
                Translatable('there is no facet "{name}".{hint}', name=name, hint=hint)
            )


class YearBar(Struct, frozen=True):
    """The number of documents whose earliest year lies from `first` to `last`."""

    first: int
    last: int
    documents: int


def histogram_bars(years: Mapping[int, int], bars: int = 40) -> list[YearBar]:
    """Group counts by year into at most `bars` bars, of one round width and with no gaps.

    A limit below two counts as two.
    """
    if not years:
        return []
    first, last = min(years), max(years)
    widths = (digit * 10**power for power in count() for digit in (1, 2, 5))
    width = next(it for it in widths if last // it - first // it < max(bars, 2))
    sums: Counter[int] = Counter()
    for year, documents in years.items():
        sums[year // width] += documents
    numbers = range(first // width, last // width + 1)
    return [YearBar(n * width, (n + 1) * width - 1, sums[n]) for n in numbers]
