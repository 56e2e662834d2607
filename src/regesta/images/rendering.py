"""Cutting a view out of one of our copies."""

import math
from pathlib import Path

from msgspec import Struct

from regesta.images.facts import Facts
from regesta.images.vips import Image

Size = tuple[int, int]
Region = tuple[int, int, int, int]  # left, top, width, height

_WRITERS = {
    "jpg": ("jpegsave_buffer", {"Q": 85}),
    "png": ("pngsave_buffer", {"compression": 3}),
    "webp": ("webpsave_buffer", {"Q": 85, "effort": 2}),
}


class View(Struct, frozen=True):
    whole: Size  # of the image as visitors know it, which a cap makes smaller than the copy
    region: Region
    size: Size
    is_mirrored: bool = False
    degrees: int = 0
    quality: str = "default"
    format: str = "jpg"


def render(path: Path, facts: Facts, view: View) -> bytes:
    if view.whole == (facts.width, facts.height):
        image = _cut(path, facts, view.region, view.size)
    else:  # capped before it is cut, so that no choice of regions gives more detail
        capped = _cut(path, facts, (0, 0, facts.width, facts.height), view.whole)
        image = _scaled(capped.crop(*view.region), view.size)
    if view.is_mirrored:
        image = image.fliphor()
    if view.degrees:
        image = image.rot(f"d{view.degrees}")
    if view.quality in ("gray", "bitonal"):
        image = image.colourspace("b-w")
    if view.quality == "bitonal":
        image = image >= 128
    writer, options = _WRITERS[view.format]
    data: bytes = getattr(image, writer)(keep="none", **options)
    return data


def _cut(path: Path, facts: Facts, region: Region, size: Size) -> Image:
    """From the smallest level that has enough pixels. A viewer rounds a tile's size up."""
    left, top, width, height = region
    shrink = min(width / max(size[0] - 0.99, 0.5), height / max(size[1] - 0.99, 0.5))
    level = min(int(math.log2(shrink)), min(width, height).bit_length() - 1, facts.levels - 1)
    image = Image.tiffload(str(path), page=level)
    left, top = min(left >> level, image.width - 1), min(top >> level, image.height - 1)
    width = min(width >> level, image.width - left)
    height = min(height >> level, image.height - top)
    return _scaled(image.crop(left, top, width, height), size)


def _scaled(image: Image, size: Size) -> Image:
    if (image.width, image.height) == size:
        return image
    return image.resize(size[0] / image.width, vscale=size[1] / image.height)
