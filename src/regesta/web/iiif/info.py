"""An image's info.json."""

import math
from typing import Any

from regesta.images.copies import TILE
from regesta.images.rendering import Size
from regesta.web.iiif.parameters import MEDIA_TYPES, QUALITIES

_PROTOCOL = "http://iiif.io/api/image"


def context_of(version: int) -> str:
    return f"{_PROTOCOL}/{version}/context.json"


def profile_of(version: int, level: int = 2) -> str:
    return f"{_PROTOCOL}/{version}/level{level}.json"


def describe(version: int, id: str, whole: Size, largest_side: int) -> dict[str, Any]:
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
