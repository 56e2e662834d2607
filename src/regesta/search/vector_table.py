"""All vectors of one model, compared one by one, so that no engine needs to know of them."""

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
from regesta.search.post_filter import Neighbour, Rows

decode_by_image = msgspec.msgpack.Decoder(
    dict[str, bytes]
).decode  # an enricher's data, by image key


class ImageRows:
    def __init__(self) -> None:
        self.ids: list[str] = []  # by row; a document's main view comes first
        self.keys: list[str] = []

    def add(self, id: str, data: bytes) -> Iterable[bytes]:
        """Gives the content of the new rows."""
        views = decode_by_image(data)
        self.ids += [id] * len(views)
        self.keys += views
        return views.values()

    def ranking(self, scores: NDArray[np.float32], least: float) -> Iterator[Neighbour]:
        """Each document once, by its best view."""
        rows = np.flatnonzero(scores >= least)
        seen = set()
        for row in rows[np.argsort(-scores[rows], kind="stable")]:
            if (id := self.ids[row]) not in seen:
                seen.add(id)
                yield Neighbour(id, float(scores[row]), self.keys[row])


_ROWS_AT_ONCE = 512  # they stay in the processor's cache


class VectorTable:
    """The vectors lie in a nameless file, which the system keeps in memory while it has room."""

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
        self._file.flush()
        lengths = [np.linalg.norm(block, axis=1) for block in self._blocks()]
        self._lengths = np.maximum(np.concatenate(lengths), 1)

    def find(self, id_or_key: str) -> tuple[Neighbour, Vectors] | None:
        """An image, or a document's main view."""
        ids, keys = self.views.ids, self.views.keys
        for names in (keys, ids):
            if id_or_key in names:
                row = names.index(id_or_key)
                return Neighbour(ids[row], 1, keys[row]), unit(self._read(row, 1)[0])
        return None

    def scores(self, vector: Vectors) -> Vectors:
        """The product with each row, at length 1. `einsum` starts no threads, as `@` would."""
        products = [np.einsum("rd,d->r", block, vector) for block in self._blocks()]
        return np.asarray(np.concatenate(products) / self._lengths)

    def _blocks(self) -> Iterator[Vectors]:
        firsts = range(0, len(self.views.ids), _ROWS_AT_ONCE)
        return (self._read(row, _ROWS_AT_ONCE) for row in firsts)

    def _read(self, first: int, rows: int) -> Vectors:
        data = os.pread(self._file.fileno(), rows * self._dimensions, first * self._dimensions)
        return np.frombuffer(data, np.int8).reshape(-1, self._dimensions).astype(np.float32)


def largest_table(rows: Rows) -> VectorTable | None:
    """While the model changes, the store may hold two."""
    tables: dict[str, VectorTable] = {}
    for id, model, data in rows:
        if model not in tables:
            tables[model] = VectorTable(model)
        tables[model].add(id, data)
    if table := max(tables.values(), key=lambda it: len(it.views.ids), default=None):
        table.finish()
    return table


_MAX_COLOUR_DISTANCE = 13  # a colour that is further away counts for nothing


class Palettes:
    def __init__(self, packed: bytes) -> None:
        """One after the other, as the enricher packs them."""
        rows = np.frombuffer(packed, np.uint8).reshape(-1, PALETTE_SIZE, 4)
        self._coordinates = _colour_coordinates(rows[..., :3])
        self._shares = rows[..., 3] / np.float32(255)

    def scores(self, colour: RGB) -> Floats:
        """Each of a palette's colours adds its share, less for its distance."""
        closeness = np.maximum(
            0, 1 - length(self._coordinates - _colour_coordinates(colour)) / _MAX_COLOUR_DISTANCE
        )
        return np.asarray(np.minimum(1, (self._shares * closeness**2).sum(axis=1)))


def _colour_coordinates(srgb: ArrayLike) -> Floats:
    """Hue counts most. Whoever picks a screen's blue wants blue things, which are all duller."""
    lab = to_lab(srgb)
    lab[..., 0] *= 0.4
    lab[..., 1:] *= 30 / (length(lab[..., 1:])[..., None] + 5)
    return lab
