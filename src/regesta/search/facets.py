"""Counts by year, as the bars of a histogram."""

from collections import Counter
from collections.abc import Mapping
from itertools import count

from msgspec import Struct


class HistogramBar(Struct, frozen=True):
    first: int  # year
    last: int
    documents: int


def histogram_bars(years: Mapping[int, int], bars: int = 40) -> list[HistogramBar]:
    """At most so many bars, and at least two, of one round width and with no gaps."""
    if not years:
        return []
    first, last = min(years), max(years)
    widths = (digit * 10**power for power in count() for digit in (1, 2, 5))
    width = next(it for it in widths if last // it - first // it < max(bars, 2))
    sums: Counter[int] = Counter()
    for year, documents in years.items():
        sums[year // width] += documents
    numbers = range(first // width, last // width + 1)
    return [HistogramBar(n * width, (n + 1) * width - 1, sums[n]) for n in numbers]
