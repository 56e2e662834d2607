"""Running a model on the CPU with ONNX Runtime, from its converted copy in the user's cache."""

import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from platformdirs import user_cache_path
from tokenizers import Tokenizer

from regesta.enrich.embeddings.checkpoint import IMAGE_GRAPH, TEXT_GRAPH, TOKENIZER, Checkpoint
from regesta.enrich.embeddings.preprocessing import Pixels
from regesta.enrich.embeddings.vectors import Vectors, unit
from regesta.errors import ConfigError, OutputError

_log = logging.getLogger(__name__)


class CpuImageEncoder:
    """Encodes one picture on each core, which scales better than all cores on one picture."""

    def __init__(self, model: str, cores: int) -> None:
        self._session, self._cores = _session(_model_folder(model) / IMAGE_GRAPH), cores

    def __call__(self, pictures: Sequence[Pixels]) -> Vectors:
        with ThreadPoolExecutor(self._cores) as pool:
            return np.stack(list(pool.map(self._vector, pictures)))

    def _vector(self, pixels: Pixels) -> Vectors:
        return np.asarray(self._session.run(None, {"given": pixels[None]})[0][0])


class TextEncoder:
    """Encodes search texts as vectors that can be compared with those of images."""

    def __init__(self, model: str) -> None:
        folder = _model_folder(model)
        if not folder.is_dir():
            raise ConfigError(f'there is no model in {folder}. "regesta enrich" puts it there.')
        self._session = _session(folder / TEXT_GRAPH)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._blank = self.vector("")

    def direction(self, text: str) -> Vectors:
        """Return the text's vector minus that of an empty text.

        Its product with an image tells how much better the text fits than no text at all. That
        evens out the images that fit any text a little, and the scales of different models.
        """
        return self.vector(text) - self._blank

    def vector(self, text: str) -> Vectors:
        """Return the unit vector of the text in lower case, on which these models were trained."""
        tokens = np.array([self._tokenizer.encode(text.lower()).ids], dtype=np.int64)
        return unit(self._session.run(None, {"given": tokens})[0][0])


def _model_folder(model: str) -> Path:
    return user_cache_path("regesta") / "models" / model


def ensure_converted(checkpoint: Checkpoint) -> None:
    """Convert a checkpoint to ONNX unless the cache has it.

    The folder appears whole or not at all. A second process waits for the first.
    """
    folder = _model_folder(checkpoint.name)
    if folder.is_dir():
        return
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _convert(checkpoint, folder)
    except OSError as error:
        raise OutputError(
            f"the model cannot be kept in {folder.parent}: {error.strerror}."
            " XDG_CACHE_HOME can name another place."
        ) from None


def _convert(checkpoint: Checkpoint, folder: Path) -> None:
    from regesta.enrich.embeddings.torch_model import convert

    _log.info("converting the model, once, into %s", folder)
    draft = Path(f"{folder}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    convert(checkpoint, draft)
    draft.rename(folder)


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # we report errors ourselves
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception:  # the runtime's errors have no other base class
        raise ConfigError(
            f'the model in {path.parent} is damaged. Delete that folder and run "regesta enrich".'
        ) from None
