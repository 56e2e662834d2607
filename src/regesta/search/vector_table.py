"""Tables of all images' vectors and palettes, which are scored row by row with NumPy.

So no search engine needs to support vectors. NumPy is optional, and `vectors` imports this module
only when there is something to search.
"""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from regesta.enrich.colours.enricher import PALETTE_SIZE
from regesta.enrich.colours.names import RGB
from regesta.enrich.colours.oklab import Floats, length, to_lab
from regesta.enrich.embeddings.vectors import Vectors, unit
from regesta.search.post_filter import Neighbour

Rows = Iterable[tuple[str, str, bytes]]  # an enricher's stored results: document id, model and data

# Decodes the data of one result, which holds a vector or a palette for each image key.
decode_by_image = msgspec.msgpack.Decoder(dict[str, bytes]).decode

_ROWS_AT_ONCE = 512  # few enough to stay in the processor's cache

_MAX_COLOUR_DISTANCE = 13  # a colour that is further away counts for nothing


class ImageRows:
    """The document id and the image key of each row of a table."""

    def __init__(self) -> None:
        self.ids: list[str] = []  # by row; a document's main view comes first
        self.keys: list[str] = []

    def add(self, id: str, data: bytes) -> Iterable[bytes]:
        """Add a row for each image of a document, and return the rows' data."""
        views = decode_by_image(data)
        self.ids += [id] * len(views)
        self.keys += views
        return views.values()

    def ranking(self, scores: NDArray[np.float32], min_score: float) -> Iterator[Neighbour]:
        """Yield the documents that reach `min_score`, the best first, each by its best image."""
        rows = np.flatnonzero(scores >= min_score)
        seen = set()
        for row in rows[np.argsort(-scores[rows], kind="stable")]:
            if (id := self.ids[row]) not in seen:
                seen.add(id)
                yield Neighbour(id, float(scores[row]), self.keys[row])


class VectorTable:
    """The vectors of one model.

    They lie in a temporary file, which the system keeps in memory while it has room.
    """

    def __init__(self, model: str) -> None:
        self.model = model
        self.views = ImageRows()
        self._dimensions = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lengths: Vectors = np.zeros(0, np.float32)
        weakref.finalize(self, self._file.close)

    def add(self, id: str, data: bytes) -> None:
        for vector in self.views.add(id, data):
            self._dimensions = self._file.write(vector)

    def finish(self) -> None:
        """Make the table ready for searching, after the last `add`."""
        self._file.flush()
        lengths = [np.linalg.norm(block, axis=1) for block in self._blocks()]
        self._lengths = np.maximum(np.concatenate(lengths), 1)

    def find(self, id_or_key: str) -> tuple[Neighbour, Vectors] | None:
        """Return the image with this key, or this document's first image, and its unit vector."""
        ids, keys = self.views.ids, self.views.keys
        for names in (keys, ids):
            if id_or_key in names:
                row = names.index(id_or_key)
                return Neighbour(ids[row], 1, keys[row]), unit(self._read(row, 1)[0])
        return None

    def scores(self, vector: Vectors) -> Vectors:
        """Return the vector's dot product with each row, the rows being scaled to length 1.

        It uses `einsum` because `@` would start threads.
        """
        products = [np.einsum("rd,d->r", block, vector) for block in self._blocks()]
        return np.asarray(np.concatenate(products) / self._lengths)

    def _blocks(self) -> Iterator[Vectors]:
        firsts = range(0, len(self.views.ids), _ROWS_AT_ONCE)
        return (self._read(row, _ROWS_AT_ONCE) for row in firsts)

    def _read(self, first: int, rows: int) -> Vectors:
        data = os.pread(self._file.fileno(), rows * self._dimensions, first * self._dimensions)
        return np.frombuffer(data, np.int8).reshape(-1, self._dimensions).astype(np.float32)


def largest_table(rows: Rows) -> VectorTable | None:
    """Return the table of the model with most vectors. While the model changes, there are two."""
    tables: dict[str, VectorTable] = {}
    for id, model, data in rows:
        if model not in tables:
            tables[model] = VectorTable(model)
        tables[model].add(id, data)
    if table := max(tables.values(), key=lambda it: len(it.views.ids), default=None):
        table.finish()
    return table


class Palettes:
    """The colour palettes of all images."""

    def __init__(self, packed: bytes) -> None:
        """Read palettes that follow each other, each as the colours enricher packs it."""
        rows = np.frombuffer(packed, np.uint8).reshape(-1, PALETTE_SIZE, 4)
        self._coordinates = _colour_coordinates(rows[..., :3])
        self._shares = rows[..., 3] / np.float32(255)

    def scores(self, colour: RGB) -> Floats:
        """Score each palette from 0 to 1. A colour adds its share, reduced by its distance."""
        distances = length(self._coordinates - _colour_coordinates(colour))
        closeness = np.maximum(0, 1 - distances / _MAX_COLOUR_DISTANCE)
        return np.asarray(np.minimum(1, (self._shares * closeness**2).sum(axis=1)))


def _colour_coordinates(srgb: ArrayLike) -> Floats:
    """Place colours in a space in which hue counts most.

    Someone who picks a screen's pure blue wants blue objects, which are all duller than that.
    """
    lab = to_lab(srgb)
    lab[..., 0] *= 0.4
    lab[..., 1:] *= 30 / (length(lab[..., 1:])[..., None] + 5)
    return lab
