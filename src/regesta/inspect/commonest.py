"""The commonest values of a stream, in bounded memory."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct, field


class Commonest(Struct):
    """Counts values, and forgets the rare ones when there are too many ("lossy counting").

    A value that comes back after others were forgotten gets the benefit of the doubt in the
    ranking. So one that makes up more than about 1/`room` of the stream is never lost, in whatever
    order the stream comes. A count is never too high.
    """

    counts: Counter[str] = field(default_factory=Counter)
    doubts: dict[str, int] = {}  # how often a value may have come before its count began
    forgotten: int = 0  # the most that a value without a count can have come

    @property
    def is_complete(self) -> bool:
        return not self.forgotten

    def add(self, counts: Mapping[str, int], room: int) -> None:
        if self.forgotten:
            self.doubts |= {value: self.forgotten for value in counts if value not in self.counts}
        self.counts.update(counts)
        if len(self.counts) > 2 * room:
            self._forget_all_but(room)

    def _forget_all_but(self, room: int) -> None:
        counts, doubts = self.counts, self.doubts
        at_most = {value: count + doubts.get(value, 0) for value, count in counts.items()}
        ranked = sorted(at_most, key=at_most.__getitem__, reverse=True)
        self.forgotten = max(self.forgotten, at_most[ranked[room]])
        self.counts = Counter({value: counts[value] for value in ranked[:room]})
        self.doubts = {value: doubts[value] for value in ranked[:room] if value in doubts}
