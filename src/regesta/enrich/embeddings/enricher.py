"""The embeddings enricher, which stores a vector for each image of a document."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from regesta.enrich.embeddings.checkpoint import Checkpoint, find_checkpoint
from regesta.enrich.protocol import Failed, Input, Made, Subject, Workplace
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings

if TYPE_CHECKING:
    from regesta.enrich.embeddings.encoder import ImageEncoder

NAME = "embeddings"


class EmbeddingSettings(Struct, frozen=True):
    """The enricher's table in the project file."""

    model: str = "google/siglip2-base-patch16-224"  # on the hub, or a folder
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threshold: Annotated[float, Meta(ge=-2, le=2)] | None = None  # a match's least score


class EmbeddingEnricher:
    """Computes images' vectors. They are stored beside the documents, and add no field."""

    batch_size = 32

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        self.settings = read_settings(table, EmbeddingSettings)
        self._folder = folder
        self._encoder: ImageEncoder | None = None

    def fields(self) -> Sequence[Field]:
        return ()

    def model(self, workplace: Workplace) -> str:
        """Also convert the model: searches need its text encoder even if no image is pending."""
        from regesta.enrich.embeddings.onnx_model import ensure_converted

        ensure_converted(self._checkpoint)
        return self._checkpoint.name

    def input_of(self, subject: Subject) -> Input | None:
        return [[key, it.digest] for key, it in subject.images.items() if it.digest] or None

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made | Failed]:
        from regesta.enrich.embeddings.encoder import ImageEncoder
        from regesta.enrich.embeddings.vectors import packed

        if self._encoder is None:
            self._encoder = ImageEncoder(self._checkpoint, self.settings.device, workplace.cores)
        with workplace.copies.opened(digest for it in inputs for _, digest in it) as paths:
            found = self._encoder.vectors(list(paths.values()))
        copies = [{key: paths[digest] for key, digest in it} for it in inputs]
        views = ({key: found[it] for key, it in each.items() if it in found} for each in copies)
        return [Made(data=packed(it)) if it else Failed("damaged copy of an image") for it in views]

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.settings.model, self._folder)
