"""Telling whether a list is getting anywhere, in memory that does not grow with its records."""

from collections.abc import Hashable, Sequence

_GENERATION = 100_000


class Novelty:
    """Remembers the latest records singly, and all earlier pages as wholes."""

    def __init__(self) -> None:
        self._pages: set[int] = set()
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def of(self, page: Sequence[Hashable]) -> list[bool]:
        """For each record of the page, whether no earlier page had it."""
        hashes = tuple(map(hash, page))
        if hash(hashes) in self._pages:
            return [False] * len(hashes)
        self._pages.add(hash(hashes))
        new = [each not in self._recent and each not in self._older for each in hashes]
        if len(self._recent) > _GENERATION:
            self._older, self._recent = self._recent, set()
        self._recent.update(hashes)
        return new
