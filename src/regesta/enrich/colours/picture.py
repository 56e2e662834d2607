"""The colours of one of our copies."""

import math
from pathlib import Path

import numpy as np
from msgspec import Struct
from scipy import ndimage

from regesta.enrich.colours.backdrop import backdrop_of, cut_away
from regesta.enrich.colours.palette import Colour, palette_of, shiny_among
from regesta.enrich.colours.space import Bytes, Mask, to_lab
from regesta.images.facts import GRID
from regesta.images.vips import Image

_BACKGROUND_SIZE = 2
_SIDE = 180  # the most pixels that are sampled along one


class PictureColours(Struct, frozen=True):
    palette: list[Colour]
    background: list[Colour]
    shiny: list[Colour]


def colours_of(copy: Path, transparency: str | bool, palette_size: int) -> PictureColours:
    pixels = sample(copy)
    shown, backdrop = parts_of(pixels, transparency)
    palette = palette_of(pixels[shown], palette_size)
    background = palette_of(pixels[backdrop], _BACKGROUND_SIZE)
    return PictureColours(palette, background, shiny_among(palette))


def parts_of(pixels: Bytes, transparency: str | bool) -> tuple[Mask, Mask]:
    """The object and its backdrop. What was transparent belongs to neither.

    `transparency` is that of `Facts`, or just True if a cut-out's facts lack it.
    """
    lab = to_lab(pixels)
    if transparency:
        gone = cut_away(lab, _where(transparency, *pixels.shape[:2]))
        return _inside(gone), np.zeros(pixels.shape[:2], bool)
    backdrop = backdrop_of(lab)
    return _inside(backdrop), backdrop


def _where(transparency: str | bool, height: int, width: int) -> Mask:
    """The pixels that may have been transparent."""
    if isinstance(transparency, bool):
        return np.ones((height, width), bool)
    cells = np.unpackbits(np.frombuffer(bytes.fromhex(transparency), np.uint8)).reshape(GRID, GRID)
    rows, columns = (np.arange(side) * GRID // side for side in (height, width))
    mask: Mask = cells[np.ix_(rows, columns)] > 0
    return mask


def _inside(around: Mask) -> Mask:
    """Without the outline, whose pixels mix both sides, unless the object is little else."""
    inside: Mask = ~ndimage.binary_dilation(around)
    return inside if 2 * inside.sum() > (~around).sum() else ~around


def sample(copy: Path) -> Bytes:
    """Single pixels of the smallest level, as their means would be colours that are not there."""
    smallest = Image.tiffload(str(copy)).get("n-pages") - 1
    image = Image.tiffload(str(copy), page=smallest)
    pixels: Bytes = image.numpy().reshape(image.height, image.width, 3)
    pixels = pixels[: max(1, image.height - 1), : max(1, image.width - 1)]  # tinted by the padding
    step = math.ceil(max(pixels.shape[:2]) / _SIDE)
    top, left = ((side - 1) % step // 2 for side in pixels.shape[:2])
    return pixels[top::step, left::step]
