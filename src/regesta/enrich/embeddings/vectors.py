"""The stored form of a document's vectors: by image key, with one byte for each dimension."""

from collections.abc import Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]  # one, or one in each row


def packed(views: Mapping[str, Vectors]) -> bytes:
    """Encode vectors for the store. Only their direction counts, so their length is not kept."""
    return msgspec.msgpack.encode({key: _as_bytes(vector) for key, vector in views.items()})


def unit(vector: Vectors) -> Vectors:
    return vector / np.float32(np.linalg.norm(vector) or 1)


def _as_bytes(vector: Vectors) -> bytes:
    return bytes(np.rint(vector * 127 / (np.abs(vector).max() or 1)).astype(np.int8))
