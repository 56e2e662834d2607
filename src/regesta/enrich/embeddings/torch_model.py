"""A model in PyTorch: loading it, running it on a GPU, and converting it to ONNX."""

import logging
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from regesta.enrich.embeddings.checkpoint import (
    IMAGE_GRAPH,
    OPEN_CLIP_CONFIG,
    OPEN_CLIP_WEIGHTS,
    TEXT_GRAPH,
    TOKENIZER,
    Checkpoint,
)
from regesta.enrich.embeddings.preprocessing import Pixels, preprocessor_for
from regesta.enrich.embeddings.vectors import Vectors
from regesta.errors import ConfigError, RegestaError

_SHARED_OPTIONS = {"width", "layers", "mlp_ratio"}
_OPEN_CLIP_OPTIONS = {
    "vision_cfg": _SHARED_OPTIONS | {"head_width", "image_size", "patch_size", "patch_dropout"},
    "text_cfg": _SHARED_OPTIONS | {"heads", "context_length", "vocab_size"},
}
_RENAMED_PREFIXES = {
    "visual.class_embedding": "vision_model.embeddings.class_embedding",
    "visual.positional_embedding": "vision_model.embeddings.position_embedding.weight",
    "visual.conv1.": "vision_model.embeddings.patch_embedding.",
    "visual.ln_pre.": "vision_model.pre_layrnorm.",
    "visual.ln_post.": "vision_model.post_layernorm.",
    "visual.transformer.resblocks.": "vision_model.encoder.layers.",
    "visual.proj": "visual_projection.weight",
    "token_embedding.": "text_model.embeddings.token_embedding.",
    "positional_embedding": "text_model.embeddings.position_embedding.weight",
    "transformer.resblocks.": "text_model.encoder.layers.",
    "ln_final.": "text_model.final_layer_norm.",
    "text_projection": "text_projection.weight",
}
_RENAMED_PARTS = {"ln_1": "layer_norm1", "ln_2": "layer_norm2", "attn": "self_attn"}
_RENAMED_PARTS |= {"c_fc": "fc1", "c_proj": "fc2"}
_HIGHEST_TOKEN_ENDS = 2  # as `eos_token_id`, this makes transformers pool as OpenCLIP does


def load(checkpoint: Checkpoint) -> Any:
    """Load a checkpoint as a model of the transformers library."""
    try:
        return _load_open_clip(checkpoint) if checkpoint.is_open_clip else _pretrained(checkpoint)
    except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise ConfigError(
            f"the model in {checkpoint.folder} cannot be read ({cause}). Fetch it again."
        ) from None


def _pretrained(checkpoint: Checkpoint) -> Any:
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    model, report = library.AutoModel.from_pretrained(
        checkpoint.folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if missing := report["missing_keys"]:  # they would be filled with noise
        raise ValueError(f"it lacks {min(missing)}")
    return model


def _load_open_clip(checkpoint: Checkpoint) -> Any:
    """Load a vision transformer in OpenCLIP's own layout as the same model in transformers."""
    given = checkpoint.json(OPEN_CLIP_CONFIG)["model_cfg"]
    if odd := [
        name for part, plain in _OPEN_CLIP_OPTIONS.items() for name in given[part].keys() - plain
    ]:
        raise ConfigError(
            f'the OpenCLIP model in {checkpoint.folder} has "{min(odd)}", and only plain vision'
            " transformers are read. Choose its edition for transformers, if it has one."
        )
    library: Any = transformers
    model = library.CLIPModel(library.CLIPConfig(**_open_clip_config(given)))
    model.load_state_dict(dict(_renamed_weights(load_file(checkpoint.folder / OPEN_CLIP_WEIGHTS))))
    return model.eval()


def _open_clip_config(given: Mapping[str, Any]) -> dict[str, Any]:
    def tower(part: Mapping[str, Any], heads: int) -> dict[str, Any]:
        return {
            "hidden_size": part["width"],
            "intermediate_size": int(part["width"] * part.get("mlp_ratio", 4)),
            "num_hidden_layers": part["layers"],
            "num_attention_heads": heads,
            "hidden_act": "quick_gelu" if given.get("quick_gelu") else "gelu",
        }

    vision, text = given["vision_cfg"], given["text_cfg"]
    return {
        "projection_dim": given["embed_dim"],
        "vision_config": tower(vision, vision["width"] // vision.get("head_width", 64))
        | {"image_size": vision.get("image_size", 224), "patch_size": vision["patch_size"]},
        "text_config": tower(text, text["heads"])
        | {"max_position_embeddings": text["context_length"], "vocab_size": text["vocab_size"]}
        | {"bos_token_id": 0, "eos_token_id": _HIGHEST_TOKEN_ENDS},
    }


def _renamed_weights(weights: Mapping[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in weights.items():
        if start := next(filter(name.startswith, _RENAMED_PREFIXES), None):
            rest = (_RENAMED_PARTS.get(it, it) for it in name.removeprefix(start).split("."))
            name = _RENAMED_PREFIXES[start] + ".".join(rest)
        if "in_proj_" in name:
            for letter, third in zip("qkv", tensor.chunk(3), strict=True):
                yield name.replace("in_proj_", f"{letter}_proj."), third
        else:
            yield name, tensor.T if name.endswith("_projection.weight") else tensor


class Tower(torch.nn.Module):
    """The image or the text side of a model, which turns pixels or tokens into a vector."""

    def __init__(self, tower: torch.nn.Module, projection: torch.nn.Module | None) -> None:
        super().__init__()
        self.tower = tower
        self.projection = projection or torch.nn.Identity()  # SigLIP's is inside the tower

    def forward(self, given: torch.Tensor) -> Any:
        return self.projection(self.tower(given).pooler_output)


class GpuImageEncoder:
    """Encodes a batch of pictures on the GPU."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tower = image_tower(load(checkpoint))

    def __call__(self, pictures: Sequence[Pixels]) -> Vectors:
        try:
            with torch.inference_mode():
                given = torch.from_numpy(np.stack(pictures)).cuda()
                return np.asarray(self._tower.cuda()(given).cpu())
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise RegestaError(f'the GPU failed: {cause} Set device = "cpu".') from None


def image_tower(model: Any) -> Tower:
    return Tower(model.vision_model, getattr(model, "visual_projection", None)).eval()


def _text_tower(model: Any) -> Tower:
    return Tower(model.text_model, getattr(model, "text_projection", None)).eval()


def convert(checkpoint: Checkpoint, folder: Path) -> None:
    """Write a checkpoint as two ONNX graphs with 8-bit weights, and its tokenizer."""
    model = load(checkpoint)
    side, length = (
        preprocessor_for(checkpoint).side,
        model.config.text_config.max_position_embeddings,
    )
    _export(image_tower(model), torch.zeros(1, 3, side, side), folder / IMAGE_GRAPH)
    model.text_model.embeddings.token_embedding.half()  # most of a multilingual model's size
    _export(_text_tower(model), torch.zeros(1, length, dtype=torch.int64), folder / TEXT_GRAPH)
    _export_tokenizer(checkpoint, length).save(str(folder / TOKENIZER), pretty=False)


def _export(tower: Tower, example: torch.Tensor, path: Path) -> None:
    """Write one tower as a graph, with its weights in a file that is read only as it is used.

    The weights are scaled in blocks: with one scale for a whole matrix, half the matches are lost.
    """
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            tower, (example,), input_names=["given"], opset_version=21, dynamo=True, verbose=False
        )
    assert program
    quantizer = _quantizer_class()(
        program.model_proto, bits=8, block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)
    shutil.copymode(path, f"{path}.data")  # it is made for its owner alone


def _quantizer_class() -> Any:
    """Import the quantizer, which would set up the program's logging if there were no handler."""
    logging.root.addHandler(handler := logging.NullHandler())
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    logging.root.removeHandler(handler)
    return MatMulNBitsQuantizer


def _export_tokenizer(checkpoint: Checkpoint, length: int) -> Any:
    """Return the tokenizer, padding as in training: SigLIP reads its vector from the last token."""
    tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
    named = checkpoint.json("tokenizer_config.json").get("pad_token") or ""
    token = named if isinstance(named, str) else named["content"]
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(token) or 0)
    return tokenizer
