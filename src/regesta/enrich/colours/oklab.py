"""The Oklab colour space, in which equal distances look about equally large.

It is scaled so that white has a lightness of 100.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_GLARE = 0.005  # no screen is quite black, so the darkest tones look alike
_LIGHT = (_LINEAR * (1 - _GLARE) + _GLARE).astype(np.float32)
_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ],
    np.float32,
)
_TO_LAB = 100 * np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ],
    np.float32,
)


def to_lab(srgb: ArrayLike) -> Floats:
    """Convert to Oklab from an array whose last axis holds red, green and blue, from 0 to 255."""
    lab: Floats = np.cbrt(_LIGHT[np.asarray(srgb)] @ _TO_CONES.T) @ _TO_LAB.T
    return lab


def length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def to_polar(srgb: ArrayLike) -> tuple[float, float, float]:
    """Return one colour's lightness, its chroma, and its hue in degrees."""
    lightness, a, b = to_lab(srgb)
    return float(lightness), float(np.hypot(a, b)), float(np.degrees(np.arctan2(b, a)) % 360)
