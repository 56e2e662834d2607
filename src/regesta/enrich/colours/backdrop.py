"""Backdrop detection: telling an object from the backdrop on which it was photographed.

A backdrop runs along the frame, has one tint and no texture, and changes its lightness only
gradually, in its shadows too. It ends at the object's outline. The ground of a painting is uneven,
or runs into its figures, so a painting that fills the frame has no backdrop.

Colour distances are in the units of `oklab`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from regesta.enrich.colours.oklab import Floats, Mask, length, to_lab

_Patches = NDArray[np.int32]  # connected areas, numbered from 1

_DARK = 30  # below this lightness, a backdrop is easily taken for an object's own shadows
_NEUTRAL = 3  # the most chroma of white, grey and black
_ALIKE = 6
_DEEPEST_SHADE = 25
_PURE_WHITE = 98.5
_FRINGE = 3  # pixels along an outline, where the gradients tell nothing
_MIN_OBJECT_SHARE = 0.002  # of the picture


def backdrop_of(lab: Floats) -> Mask:
    """Return the backdrop's pixels. The mask is empty if the picture has no backdrop."""
    nothing = np.zeros(lab.shape[:2], bool)
    if min(nothing.shape) < 4 * _FRINGE:
        return nothing
    gradients = _gradients(lab)
    rim = _rim(lab)[_rim(gradients) <= np.median(_rim(gradients))]
    tone = np.median(rim, axis=0)
    patches = _even_patches(lab, gradients, tone)
    if not (outer := _at_the_frame(lab, patches, tone)).any():
        return nothing
    backdrop = _completed(lab, outer, patches if tone[0] > _DARK else None)
    if backdrop.mean() > 1 - _MIN_OBJECT_SHARE:
        return nothing
    return backdrop if _is_backdrop(lab, tone, outer, backdrop) else nothing


def transparent_area(lab: Floats, where: Mask) -> Mask:
    """Return the pixels that were transparent, which are pure white in the copy, within `where`.

    A picture that is all white shows a white object.
    """
    white = (lab[..., 0] > _PURE_WHITE) & where
    gone: Mask = ndimage.binary_dilation(white, mask=length(lab - to_lab([255] * 3)) < _ALIKE)
    return gone if gone.mean() <= 1 - _MIN_OBJECT_SHARE else np.zeros_like(gone)


def _gradients(lab: Floats) -> Floats:
    """Return how much each pixel differs from its neighbours, ignoring grain."""
    down, across = np.gradient(ndimage.gaussian_filter(lab, (0.6, 0.6, 0)), axis=(0, 1))
    gradients: Floats = np.hypot(length(down), length(across))
    return gradients


def _even_patches(lab: Floats, gradients: Floats, tone: Floats) -> _Patches:
    """Number the smooth areas with the backdrop's tint.

    On a light backdrop, shadows have steeper edges and take on the object's colour.
    """
    steepest, tint = (2.4, 3.5) if tone[0] > _DARK else (1.2, 1.2)
    is_tinted_alike = length(lab[..., 1:] - tone[1:]) < tint + 0.4 * length(tone[1:])
    patches: _Patches = ndimage.label((gradients < steepest) & is_tinted_alike)[0]
    return patches


def _completed(lab: Floats, outer: Mask, patches: _Patches | None) -> Mask:
    """Extend a backdrop to the outline, and to patches that show through a gap, as in a handle."""
    nearest = ndimage.distance_transform_edt(~outer, return_distances=False, return_indices=True)
    is_alike = length(lab - lab[tuple(nearest)]) < _ALIKE
    if patches is not None:
        alike = np.bincount(patches.ravel(), is_alike.ravel())
        is_gap = alike > 0.7 * np.bincount(patches.ravel())
        outer = outer | (is_gap[patches] & (patches > 0))
    whole: Mask = ndimage.binary_dilation(outer, np.ones((3, 3)), _FRINGE, mask=is_alike)
    return whole


def _is_backdrop(lab: Floats, tone: Floats, outer: Mask, backdrop: Mask) -> bool:
    """Judge a candidate. The less of the frame it covers, the more studio-like it must be."""
    share = _rim(backdrop).mean()
    outline, grain = _outline(lab, backdrop), _grain(lab, outer)
    if share >= 0.9:
        return outline > max(10, 80 * grain)
    least = 0.4 if length(tone[1:]) < _NEUTRAL else 0.7
    return bool(share >= least) and outline > max(22, 200 * grain) and not _is_stripes(backdrop)


def _outline(lab: Floats, backdrop: Mask) -> float:
    """Return the contrast that three quarters of the outline reach."""
    spread = ndimage.maximum_filter(lab, (5, 5, 1)) - ndimage.minimum_filter(lab, (5, 5, 1))
    return float(np.percentile(length(spread[ndimage.binary_dilation(backdrop) & ~backdrop]), 25))


def _grain(lab: Floats, area: Mask) -> float:
    inner = ndimage.binary_erosion(area, iterations=2, border_value=1)
    unevenness = np.abs(lab[..., 0] - ndimage.uniform_filter(lab[..., 0], 5))
    return float(np.median(unevenness[inner if inner.any() else area]))


def _is_stripes(area: Mask) -> bool:
    """Tell whether an area is made of upright rectangles, as a design is and a backdrop is not."""
    pieces, _ = ndimage.label(area)
    return bool(area.sum() > 0.95 * sum(area[box].size for box in ndimage.find_objects(pieces)))


def _at_the_frame(lab: Floats, patches: _Patches, tone: Floats) -> Mask:
    """Return the patches at the frame that are about as light as `tone`.

    The lightness matters because a black object on white may touch the frame too.
    """
    numbers = np.setdiff1d(_rim(patches), [0])
    lightness = ndimage.mean(lab[..., 0], patches, numbers)
    return np.isin(patches, numbers[np.abs(lightness - tone[0]) < _DEEPEST_SHADE])


def _rim(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
