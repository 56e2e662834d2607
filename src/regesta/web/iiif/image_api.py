"""The IIIF Image API: a request's parameters, an image's info.json, and the cache of tiles."""

import math
import re
from contextlib import nullcontext
from threading import Lock, Semaphore
from typing import Any

from cachetools import LRUCache

from regesta.images.copies import TILE, Copies
from regesta.images.facts import ImageFacts, fitted
from regesta.images.pyramid import ImageView, Region, Size, render

MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png", "webp": "image/webp"}
QUALITIES = ("default", "color", "gray", "bitonal")

_INTEGER = "([0-9]{1,10})"
_REAL = r"([0-9]{1,10}(?:\.[0-9]{1,20})?)"
_PIXELS = re.compile(",".join([_INTEGER] * 4))
_PERCENTAGES = re.compile("pct:" + ",".join([_REAL] * 4))
_SIDES = re.compile(f"{_INTEGER}?,{_INTEGER}?")
_BOX = re.compile(f"!{_INTEGER},{_INTEGER}")
_SCALE = re.compile(f"pct:{_REAL}")
_ROTATION = re.compile(f"(!?){_REAL}")

_PROTOCOL = "http://iiif.io/api/image"

_OVERHEAD = 1024  # bytes that an entry takes besides its image, at the most
_LARGE = 2**21  # pixels
_LARGE_AT_ONCE = 2  # each takes over 100 MB at the largest size


class IiifError(Exception):
    """A request that is answered with an error status. The message never repeats the request."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def read_view(version: int, parameters: str, whole: Size, largest_side: int) -> ImageView:
    """Parse "region/size/rotation/quality.format" for an image of the size `whole`."""
    try:
        region_text, size_text, rotation, name = parameters.split("/")
    except ValueError:
        raise IiifError("There is no such image.", 404) from None
    quality, _, format = name.partition(".")
    if quality not in QUALITIES or format not in MEDIA_TYPES:
        raise IiifError(f"Qualities are {', '.join(QUALITIES)}; formats {', '.join(MEDIA_TYPES)}.")
    region = _region(region_text, whole)
    size = _size(version, size_text, region[2:], largest_side)
    return ImageView(whole, region, size, *_rotation(rotation), quality, format)


def image_info(version: int, id: str, whole: Size, largest_side: int) -> dict[str, Any]:
    """Build an image's info.json."""
    width, height = whole
    factors = [2**level for level in range(((max(whole) - 1) // TILE).bit_length() + 1)]
    sizes = [(math.ceil(width / factor), math.ceil(height / factor)) for factor in factors]
    shared = {
        "protocol": _PROTOCOL,
        "width": width,
        "height": height,
        "sizes": [{"width": w, "height": h} for w, h in sizes[::-1] if max(w, h) <= largest_side],
        "tiles": [{"width": TILE, "height": TILE, "scaleFactors": factors}],
    }
    bounds = {"maxWidth": largest_side, "maxHeight": largest_side}
    if version == 2:
        features = ["mirroring", "regionSquare", "profileLinkHeader"]
        extras = {"formats": list(MEDIA_TYPES), "qualities": QUALITIES, "supports": features}
        profile = [profile_of(2), extras | bounds]
        return {"@context": context_of(2), "@id": id, **shared, "profile": profile}
    return {
        "@context": context_of(3),
        "id": id,
        "type": "ImageService3",
        "profile": "level2",
        **shared,
        **bounds,
        "extraFormats": ["webp"],
        "extraQualities": QUALITIES[1:],
        "extraFeatures": ["mirroring", "profileLinkHeader"],
    }


def context_of(version: int) -> str:
    return f"{_PROTOCOL}/{version}/context.json"


def profile_of(version: int, level: int = 2) -> str:
    return f"{_PROTOCOL}/{version}/level{level}.json"


class TileCache:
    """Renders views of copies, and keeps the latest in memory.

    It does not check visibility. The route does that first, for each request.
    """

    def __init__(self, megabytes: int) -> None:
        self._lock = Lock()
        self._large = Semaphore(_LARGE_AT_ONCE)
        self._cache: LRUCache[tuple[str, ImageView], bytes] = LRUCache(
            megabytes * 10**6, _entry_size
        )

    def get(self, copies: Copies, facts: ImageFacts, view: ImageView) -> bytes:
        assert facts.digest
        key = facts.digest, view
        with self._lock:
            data = self._cache.get(key)
        if data is None:
            limiter = self._large if view.size[0] * view.size[1] > _LARGE else nullcontext()
            with limiter, copies.opened([facts.digest]) as paths:
                data = render(paths[facts.digest], facts, view)
            if _entry_size(data) <= self._cache.maxsize / 4:  # one large view must not push out all
                with self._lock:
                    self._cache[key] = data
        return data


def _region(text: str, whole: Size) -> Region:
    width, height = whole
    if text == "full":
        return 0, 0, width, height
    if text == "square":
        side = min(whole)
        return (width - side) // 2, (height - side) // 2, side, side
    if found := _PIXELS.fullmatch(text):
        x, y, w, h = map(int, found.groups())
    elif found := _PERCENTAGES.fullmatch(text):
        shares = zip(found.groups(), whole * 2, strict=True)
        x, y, w, h = (round(float(share) * side / 100) for share, side in shares)
    else:
        raise IiifError("A region is full, square, x,y,w,h or pct:x,y,w,h.")
    if not (w and h and x < width and y < height):
        raise IiifError("The region is empty, or lies outside the image.")
    return x, y, min(w, width - x), min(h, height - y)


def _size(version: int, text: str, region: Size, largest_side: int) -> Size:
    may_enlarge = version == 3 and text.startswith("^")
    size = _asked_size(version, text[may_enlarge:], region, largest_side, may_enlarge)
    if not all(size):
        raise IiifError("The size is less than one pixel.")
    if size[0] > region[0] or size[1] > region[1]:
        raise IiifError("Images are not enlarged.", 501 if may_enlarge else 400)
    if max(size) > largest_side:
        message = f"No side may be longer than {largest_side} pixels."
        raise IiifError(message, 404 if version == 2 else 400)
    return size


def _asked_size(
    version: int, text: str, region: Size, largest_side: int, may_enlarge: bool
) -> Size:
    width, height = region
    if text == "max":
        return fitted(width, height, largest_side)
    if text == "full" and version == 2:
        return region
    if found := _SCALE.fullmatch(text):
        return _times(region, float(found[1]) / 100)
    if found := _BOX.fullmatch(text):
        scale = min(int(found[1]) / width, int(found[2]) / height)
        if scale <= 1 or not may_enlarge:
            scale = min(scale, 1, largest_side / max(region))
        return _times(region, scale)
    if (found := _SIDES.fullmatch(text)) and any(found.groups()):
        w, h = found.groups()
        if w and h:
            return int(w), int(h)
        return _times(region, int(w) / width if w else int(h) / height)
    raise IiifError('A size is "max", "w,", ",h", "w,h", "!w,h" or "pct:n".')


def _times(size: Size, scale: float) -> Size:
    """Scale a size. A thin strip at the edge keeps one pixel."""
    width, height = (round(side * scale) for side in size)
    return (max(width, 1), max(height, 1)) if width or height else (0, 0)


def _rotation(text: str) -> tuple[bool, int]:
    found = _ROTATION.fullmatch(text)
    if not found or float(found[2]) not in (0, 90, 180, 270, 360):
        raise IiifError('A rotation is 0, 90, 180 or 270, after "!" to mirror the image.')
    return bool(found[1]), int(float(found[2])) % 360


def _entry_size(data: bytes) -> int:
    return len(data) + _OVERHEAD
