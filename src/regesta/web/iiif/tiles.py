"""Views of our copies, of which the latest are kept in memory."""

from contextlib import nullcontext
from threading import Lock, Semaphore

from cachetools import LRUCache

from regesta.images.copies import Copies
from regesta.images.facts import Facts
from regesta.images.rendering import View, render

_OVERHEAD = 1024  # bytes that an entry takes besides its image, at the most
_LARGE = 2**21  # pixels
_LARGE_AT_ONCE = 2  # each takes over 100 MB at the largest size


class Tiles:
    """It knows nothing of who may see what: that is asked first, for each request."""

    def __init__(self, megabytes: int) -> None:
        self._lock = Lock()
        self._large = Semaphore(_LARGE_AT_ONCE)
        self._kept: LRUCache[tuple[str, View], bytes] = LRUCache(megabytes * 10**6, _weight)

    def get(self, copies: Copies, facts: Facts, view: View) -> bytes:
        assert facts.digest
        key = facts.digest, view
        with self._lock:
            data = self._kept.get(key)
        if data is None:
            turn = self._large if view.size[0] * view.size[1] > _LARGE else nullcontext()
            with turn, copies.opened([facts.digest]) as paths:
                data = render(paths[facts.digest], facts, view)
            if _weight(data) <= self._kept.maxsize / 4:  # one large view must not push out all
                with self._lock:
                    self._kept[key] = data
        return data


def _weight(data: bytes) -> int:
    return len(data) + _OVERHEAD
