"""Encoding our copies of images as vectors, on the CPU or the GPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from regesta.enrich.embeddings.checkpoint import Checkpoint
from regesta.enrich.embeddings.onnx_model import CpuImageEncoder, ensure_converted
from regesta.enrich.embeddings.preprocessing import Pixels, preprocessor_for
from regesta.enrich.embeddings.vectors import Vectors
from regesta.errors import ConfigError, InputError
from regesta.images import vips

_BATCH_SIZE = 64  # pictures; an album may have a thousand


class ImageEncoder:
    """Reads image files and runs a model on them, on the chosen device."""

    def __init__(self, checkpoint: Checkpoint, device: str, cores: int) -> None:
        self.device = _choose_device(device)
        self._preprocessor, self._cores = preprocessor_for(checkpoint), cores
        self._network: Callable[[Sequence[Pixels]], Vectors]
        if self.device == "cuda":
            from regesta.enrich.embeddings.torch_model import GpuImageEncoder

            self._network = GpuImageEncoder(checkpoint)
        else:
            ensure_converted(checkpoint)
            self._network = CpuImageEncoder(checkpoint.name, cores)

    def vectors(self, copies: Sequence[Path]) -> dict[Path, Vectors]:
        """Return each copy's vector. Damaged copies are left out."""
        found: dict[Path, Vectors] = {}
        waiting = iter(dict.fromkeys(copies))
        with ThreadPoolExecutor(self._cores) as pool:
            while some := list(islice(waiting, _BATCH_SIZE)):
                read = zip(some, pool.map(self._pixels, some), strict=True)
                if sound := {copy: pixels for copy, pixels in read if pixels is not None}:
                    found.update(zip(sound, self._network(list(sound.values())), strict=True))
        return found

    def _pixels(self, copy: Path) -> Pixels | None:
        if not copy.is_file():
            raise InputError(f'the copy {copy} is missing. "regesta run" makes it again.')
        try:
            return self._preprocessor.pixels(copy)
        except vips.Error:
            return None


def _choose_device(device: str) -> str:
    if device == "cpu":
        return device
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise ConfigError(
            'PyTorch finds no CUDA device. Install its CUDA build, or set device = "auto".'
        )
    return "cpu"
