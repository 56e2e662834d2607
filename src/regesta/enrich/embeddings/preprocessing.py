"""Preprocessing: scaling and normalising an image as a model expects it."""

from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from regesta.enrich.embeddings.checkpoint import OPEN_CLIP_CONFIG, Checkpoint
from regesta.images.vips import Image

Pixels = NDArray[np.float32]  # by band, row and column

_CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
_CLIP_DEVIATION = (0.26862954, 0.26130258, 0.27577711)


class Preprocessor(Struct, frozen=True):
    """Turns an image file into the square of normalised pixels that one model takes."""

    side: int
    is_cropped: bool  # to its middle; else it is squeezed into the square
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    def pixels(self, copy: Path) -> Pixels:
        fit = {"crop": "centre"} if self.is_cropped else {"size": "force"}
        image = Image.thumbnail(str(copy), self.side, height=self.side, fail_on="error", **fit)
        values = (image.colourspace("srgb").numpy() / 255 - self.mean) / self.deviation
        return np.ascontiguousarray(values.transpose(2, 0, 1), dtype=np.float32)


def preprocessor_for(checkpoint: Checkpoint) -> Preprocessor:
    if checkpoint.is_open_clip:
        config = checkpoint.json(OPEN_CLIP_CONFIG)
        given = config.get("preprocess_cfg", {})
        side = config["model_cfg"]["vision_cfg"].get("image_size", 224)
        return _preprocessor(side, given.get("resize_mode") != "squash", given, prefix="")
    config, given = checkpoint.json("config.json"), checkpoint.json("preprocessor_config.json")
    side = config.get("vision_config", {}).get("image_size", 224)
    is_cropped = given.get("do_center_crop", config["model_type"] == "clip")
    return _preprocessor(side, is_cropped, given, prefix="image_")


def _preprocessor(side: int, is_cropped: bool, given: dict[str, Any], prefix: str) -> Preprocessor:
    mean, deviation = given.get(f"{prefix}mean"), given.get(f"{prefix}std")
    return Preprocessor(
        side, is_cropped, tuple(mean or _CLIP_MEAN), tuple(deviation or _CLIP_DEVIATION)
    )
