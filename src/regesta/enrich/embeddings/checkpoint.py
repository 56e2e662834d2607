"""Checkpoints: finding and checking a published model, on a hub or in a folder."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from regesta.errors import ConfigError, UnreachableError

OPEN_CLIP_CONFIG, OPEN_CLIP_WEIGHTS = "open_clip_config.json", "open_clip_model.safetensors"
# The files of a checkpoint that has been converted to ONNX.
IMAGE_GRAPH, TEXT_GRAPH, TOKENIZER = "pictures.onnx", "text.onnx", "tokenizer.json"

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CONFIGS = ("config.json", "preprocessor_config.json", OPEN_CLIP_CONFIG)
_WANTED = ["*.json", "*.safetensors"]  # neither pickles nor code
_SAMPLES, _SAMPLE_BYTES = 256, 4096


@dataclass(frozen=True)
class Checkpoint:
    """A model as it was published: a folder of safetensors and JSON files."""

    folder: Path
    label: str

    @cached_property
    def name(self) -> str:
        """The label and a digest of the content, so that a copy has the same name.

        Samples of the weights are enough for the digest, since training changes all of them.
        """
        digest = xxh3_64(json.dumps([*map(self.json, _CONFIGS)], sort_keys=True).encode())
        for path in (*self.weights, self.folder / "tokenizer.json"):
            size = path.stat().st_size
            with path.open("rb") as file:
                for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                    file.seek(start)
                    digest.update(file.read(_SAMPLE_BYTES))
        return f"{self.label[:40]}-{digest.hexdigest()}"

    @property
    def weights(self) -> list[Path]:
        return sorted(self.folder.glob("*.safetensors"))

    @property
    def is_open_clip(self) -> bool:
        """Whether it is in OpenCLIP's own layout alone, and not in that of transformers too."""
        has_both = "model_type" in self.json("config.json")
        return (self.folder / OPEN_CLIP_WEIGHTS).is_file() and not has_both

    def json(self, name: str) -> dict[str, Any]:
        """Return the content of one of its JSON files, which is empty if the file is missing."""
        path = self.folder / name
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (ValueError, TypeError) as error:
            raise ConfigError(f"{path} is damaged: {error}. Fetch the model again.") from None

    def fault(self) -> str | None:
        """Return why the model cannot be used, as the end of a sentence, or None."""
        if not self.weights:
            return "has no weights as .safetensors, and other kinds could run code"
        if not (self.folder / "tokenizer.json").is_file():
            return "has no tokenizer.json"
        if self.is_open_clip:
            return None if self.json(OPEN_CLIP_CONFIG) else f"has no {OPEN_CLIP_CONFIG}"
        if (kind := self.json("config.json").get("model_type")) not in ("clip", "siglip"):
            return f'is of the kind "{kind}"' if kind else "has no config.json"
        needed = ("preprocessor_config.json", "tokenizer_config.json")
        return next((f"has no {name}" for name in needed if not self.json(name)), None)


def find_checkpoint(model: str, project_folder: Path) -> Checkpoint:
    """Find a model by its folder or its name on the hub. It is downloaded only if it is missing."""
    folder = project_folder / Path(model).expanduser()
    if folder.is_dir():
        found = Checkpoint(folder, "folder")
    elif _HUB_NAME.fullmatch(model):
        found = _downloaded_before(model) or _download(model)
    else:
        raise ConfigError(f'the model "{model}" is neither a folder nor a name like "owner/model".')
    if fault := found.fault():
        raise ConfigError(
            f'the model "{model}" {fault}. Choose one of the SigLIP, CLIP or OpenCLIP families.'
        )
    return found


def _downloaded_before(model: str) -> Checkpoint | None:
    """Return the model from the hub's cache, or None if it is missing or incomplete there."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model, "tokenizer.json")
    found = Checkpoint(Path(path).parent, Path(model).name) if isinstance(path, str) else None
    return found if found and not found.fault() else None


def _download(model: str) -> Checkpoint:
    from huggingface_hub import snapshot_download

    try:
        return Checkpoint(Path(snapshot_download(model, allow_patterns=_WANTED)), Path(model).name)
    except Exception as error:  # its HTTP client's errors differ from release to release
        raise UnreachableError(
            f'the model "{model}" is no folder, and cannot be downloaded ({type(error).__name__}).'
            ' Check the name and the network, or set "model" to a folder that holds it.'
        ) from None
