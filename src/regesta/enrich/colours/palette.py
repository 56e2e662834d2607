"""Palettes: reducing a picture's pixels to a few colours, by k-means without random choices."""

import math
from colorsys import rgb_to_hsv
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import ndimage

from regesta.enrich.colours.backdrop import backdrop_of, transparent_area
from regesta.enrich.colours.names import name_of, parse_colour
from regesta.enrich.colours.oklab import Bytes, Floats, Mask, length, to_lab, to_polar
from regesta.images.facts import GRID
from regesta.images.vips import Image

_ROUNDS = 8
_AXIS_WEIGHTS = np.array([1, 2, 2], np.float32)  # hues matter more than shades
_ALIKE = 7  # colours that are closer than this are one
_MIN_SHARE = 0.01
_SHINY_SATURATION = 0.2

_BACKGROUND_SIZE = 2
_SIDE = 180  # the most pixels that are sampled along one


class PaletteColour(Struct, frozen=True):
    """One colour of a palette, and how much of the picture has it."""

    name: str
    hex: str
    pixels: int
    ratio: float  # in percent


class PictureColours(Struct, frozen=True):
    """The colours of a picture's object, of its backdrop, and the object's saturated ones."""

    palette: list[PaletteColour]
    background: list[PaletteColour]
    shiny: list[PaletteColour]


def colours_of(copy: Path, transparency: str | bool, palette_size: int) -> PictureColours:
    """Return the colours of one of our image copies."""
    pixels = sample(copy)
    shown, backdrop = parts_of(pixels, transparency)
    palette = _palette_of(pixels[shown], palette_size)
    background = _palette_of(pixels[backdrop], _BACKGROUND_SIZE)
    return PictureColours(palette, background, _shiny_among(palette))


def sample(copy: Path) -> Bytes:
    """Return single pixels of the copy's smallest level. Averages would invent colours."""
    smallest = Image.tiffload(str(copy)).get("n-pages") - 1
    image = Image.tiffload(str(copy), page=smallest)
    pixels: Bytes = image.numpy().reshape(image.height, image.width, 3)
    pixels = pixels[: max(1, image.height - 1), : max(1, image.width - 1)]  # tinted by the padding
    step = math.ceil(max(pixels.shape[:2]) / _SIDE)
    top, left = ((side - 1) % step // 2 for side in pixels.shape[:2])
    return pixels[top::step, left::step]


def parts_of(pixels: Bytes, transparency: str | bool) -> tuple[Mask, Mask]:
    """Return the masks of the object and of its backdrop. What was transparent is in neither.

    `transparency` is that of `ImageFacts`, or just True if a cut-out's facts lack it.
    """
    lab = to_lab(pixels)
    if transparency:
        gone = transparent_area(lab, _maybe_transparent(transparency, *pixels.shape[:2]))
        return _inside(gone), np.zeros(pixels.shape[:2], bool)
    backdrop = backdrop_of(lab)
    return _inside(backdrop), backdrop


def _maybe_transparent(transparency: str | bool, height: int, width: int) -> Mask:
    """Return the pixels that may have been transparent."""
    if isinstance(transparency, bool):
        return np.ones((height, width), bool)
    cells = np.unpackbits(np.frombuffer(bytes.fromhex(transparency), np.uint8)).reshape(GRID, GRID)
    rows, columns = (np.arange(side) * GRID // side for side in (height, width))
    mask: Mask = cells[np.ix_(rows, columns)] > 0
    return mask


def _inside(around: Mask) -> Mask:
    """Return the object without its outline, whose pixels are mixed, unless little else is left."""
    inside: Mask = ~ndimage.binary_dilation(around)
    return inside if 2 * inside.sum() > (~around).sum() else ~around


def _palette_of(pixels: Bytes, most: int) -> list[PaletteColour]:
    """Cluster rows of red, green and blue into a palette, the largest share first."""
    if not len(pixels):
        return []
    tones, counts = _tones(pixels)
    groups = _clusters(to_lab(tones.round().astype(int)) * _AXIS_WEIGHTS, counts, most)
    colours = [_colour(tones[it], counts[it], len(pixels)) for it in _members(groups)]
    return sorted(colours, key=lambda it: (-it.pixels, it.hex))


def _shiny_among(palette: list[PaletteColour]) -> list[PaletteColour]:
    """Return the saturated colours, the most saturated first. Black never looks saturated."""
    shiny = (it for it in palette if _saturation(it) > _SHINY_SATURATION and it.name != "black")
    return sorted(shiny, key=_saturation, reverse=True)


def _saturation(colour: PaletteColour) -> float:
    return rgb_to_hsv(*parse_colour(colour.hex))[1]


def _colour(tones: Floats, counts: Floats, total: int) -> PaletteColour:
    mean = np.average(tones, axis=0, weights=counts).round().astype(np.uint8)
    pixels = int(counts.sum())
    name = name_of(*to_polar(mean))
    return PaletteColour(name, f"#{mean.tobytes().hex()}", pixels, round(100 * pixels / total, 2))


def _tones(pixels: Bytes) -> tuple[Floats, Floats]:
    """Return the mean and number of the pixels in each of 32³ boxes, so as to cluster fewer."""
    boxes = (pixels >> 3).astype(np.intp) @ [1024, 32, 1]
    counts = np.bincount(boxes)
    filled = counts.nonzero()[0]
    sums = np.stack([np.bincount(boxes, band)[filled] for band in pixels.T], axis=1)
    return (sums / counts[filled, None]).astype(np.float32), counts[filled].astype(np.float32)


def _clusters(points: Floats, counts: Floats, most: int) -> NDArray[np.intp]:
    """Return the cluster of each point."""
    centres = _seeds(points, counts, most)
    for _ in range(_ROUNDS):
        centres, sizes = _means(points, counts, _nearest(points, centres))
    while (spare := _redundant_cluster(centres, sizes)) is not None:
        centres, sizes = _means(points, counts, _nearest(points, np.delete(centres, spare, 0)))
    return _nearest(points, centres)


def _seeds(points: Floats, counts: Floats, most: int) -> Floats:
    """Choose the first centres. Each one is frequent, and far from those before it."""
    seeds, gaps = [], np.full(len(points), 1000, np.float32)
    for _ in range(min(most, len(points))):
        seeds.append(points[np.argmax(np.sqrt(counts) * gaps**2)])
        gaps = np.minimum(gaps, length(points - seeds[-1]))
    return np.array(seeds)


def _redundant_cluster(centres: Floats, sizes: Floats) -> int | None:
    """Return the smallest cluster that is tiny, or that looks like another.

    Compression tints the fringe of each large area, so large clusters absorb more.
    """
    reach = _ALIKE * np.clip(np.sqrt(sizes / sizes[:, None]) * 0.6, 1, 4)
    is_twin = (length(centres[:, None] - centres) < reach).sum(axis=1) > 1
    spare = np.flatnonzero(is_twin | (sizes < _MIN_SHARE * sizes.sum()))
    return int(spare[sizes[spare].argmin()]) if len(spare) else None


def _nearest(points: Floats, centres: Floats) -> NDArray[np.intp]:
    nearest: NDArray[np.intp] = length(points[:, None] - centres).argmin(axis=1)
    return nearest


def _means(points: Floats, counts: Floats, groups: NDArray[np.intp]) -> tuple[Floats, Floats]:
    weights = _members(groups) * counts
    sizes = weights.sum(axis=1)
    return weights @ points / sizes[:, None], sizes


def _members(groups: NDArray[np.intp]) -> NDArray[np.bool_]:
    members: NDArray[np.bool_] = np.unique(groups)[:, None] == groups
    return members
