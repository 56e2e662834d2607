"""Models of each family, their conversion, and the vectors that a run stores."""

import json
import shutil
import subprocess
import sys
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import pyvips

torch = pytest.importorskip("torch", reason="the extra ai is not installed: make install")

# ruff: noqa: E402
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import CLIPConfig, CLIPModel

import regesta
from regesta import Catalogue, ConfigError, Query
from regesta.enrich.embeddings import torch_model
from regesta.enrich.embeddings.checkpoint import find_checkpoint
from regesta.enrich.embeddings.encoder import ImageEncoder
from regesta.enrich.embeddings.onnx_model import TextEncoder, ensure_converted
from regesta.enrich.embeddings.preprocessing import Preprocessor, preprocessor_for
from regesta.enrich.embeddings.vectors import unit
from regesta.errors import UnreachableError
from regesta.search.vector_table import decode_by_image
from regesta.store.enrichments import data_of
from support import models
from support.engines import ids
from support.pictured import BLUE, RED, Pictured

pytestmark = pytest.mark.ai

WIDTH = 64
OPEN_CLIP = {
    "embed_dim": 640,
    "vision_cfg": {"image_size": 32, "layers": 1, "width": WIDTH, "patch_size": 16},
    "text_cfg": {"context_length": 8, "vocab_size": 6, "width": WIDTH, "heads": 1, "layers": 1},
}


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attn = nn.MultiheadAttention(WIDTH, 1)
        wide, narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mlp = nn.Sequential(OrderedDict(c_fc=wide, gelu=nn.GELU(), c_proj=narrow))

    def forward(self, x, mask=None):
        x = x + self.attn(*[self.ln_1(x)] * 3, attn_mask=mask)[0]
        return x + self.mlp(self.ln_2(x))


class OpenClip(nn.Module):
    """The architecture under OpenCLIP's names, to check our reading of them against."""

    def __init__(self):
        super().__init__()
        visual = self.visual = nn.Module()
        for part, places in ((visual, 5), (self, 8)):
            part.positional_embedding = nn.Parameter(torch.randn(places, WIDTH))
            part.transformer = nn.ModuleDict({"resblocks": nn.ModuleList([Block()])})
        visual.conv1 = nn.Conv2d(3, WIDTH, 16, 16, bias=False)
        visual.class_embedding = nn.Parameter(torch.randn(WIDTH))
        visual.ln_pre, visual.ln_post, self.ln_final = (nn.LayerNorm(WIDTH) for _ in range(3))
        visual.proj, self.text_projection = map(nn.Parameter, torch.randn(2, WIDTH, 640))
        self.token_embedding = nn.Embedding(6, WIDTH)
        self.logit_scale = nn.Parameter(torch.tensor(4.6))

    def picture(self, pixels):
        visual = self.visual
        x = torch.cat([visual.class_embedding[None], visual.conv1(pixels).flatten(1).T])
        x = visual.transformer.resblocks[0](visual.ln_pre(x + visual.positional_embedding))
        return visual.ln_post(x[0]) @ visual.proj

    def text(self, tokens):
        x = self.token_embedding(tokens) + self.positional_embedding
        x = self.transformer.resblocks[0](x, nn.Transformer.generate_square_subsequent_mask(8))
        return self.ln_final(x[tokens.argmax()]) @ self.text_projection


@pytest.fixture(scope="module")
def open_clip(model_cache, tmp_path_factory):
    torch.manual_seed(2)
    model, folder = OpenClip(), tmp_path_factory.mktemp("open_clip")
    weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    save_file(weights, folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": OPEN_CLIP}))
    models.save_tokenizer(folder)
    return model, folder


@pytest.fixture
def museum(tmp_path, tiny_siglip):
    museum = Pictured(tmp_path / "museum", tiny_siglip)
    museum.hold(jug=museum.thing("Jug", RED, BLUE), cup=museum.thing("Cup", BLUE), bare={})
    return museum


@pytest.fixture
def copied(tiny_siglip, tmp_path):
    return shutil.copytree(tiny_siglip, tmp_path / "copied")


def stored_sizes(museum):
    with museum.project.open_store() as store, store.reading() as transaction:
        rows = [row for page in data_of(transaction, "embeddings") for row in page]
    return {id: [len(vector) for vector in decode_by_image(data).values()] for id, _, data in rows}


def found(museum, text):
    with Catalogue(museum.project) as catalogue:
        return sorted(ids(catalogue.search(Query(text))))


def noise(path):
    values = np.random.default_rng(1).integers(0, 256, (32, 32, 3), dtype=np.uint8)
    pyvips.Image.new_from_array(values, interpretation="srgb").tiffsave(path)
    return path


def cosine(ours, theirs):
    return unit(ours) @ unit(theirs.detach().numpy())


def test_each_view_gets_a_vector_of_the_models_size(museum):
    assert museum.run().exit_status == 0
    assert stored_sizes(museum) == {"cup": [32], "jug": [32, 32]}


def test_a_second_run_and_a_search_load_no_pytorch(museum):
    museum.run()
    script = (
        "import sys, regesta; project = regesta.load_project('.');"
        "print(regesta.update_enrichments(project).computed, regesta.run(project).exit_status);"
        "print([it['id'] for it in regesta.find(project, 'red').documents]);"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=museum.folder, text=True)
    assert said.splitlines() == ["{'embeddings': 0} 0", "['jug']", "set()"]


def test_another_model_embeds_everything_again(museum, open_clip):
    museum.run()
    museum.embeddings["model"] = str(open_clip[1])
    with Catalogue(museum.project) as catalogue:
        assert ids(catalogue.search(Query("red"))) == ["jug"]
        museum.run()
        assert stored_sizes(museum) == {"cup": [640], "jug": [640, 640]}
        (alike,) = catalogue.similar("cup").items
        assert (alike.id, alike.score) == ("jug", pytest.approx(1))


def test_a_converted_open_clip_model_agrees_with_the_original(open_clip, tmp_path):
    model, folder = open_clip
    checkpoint, copy = find_checkpoint(str(folder), tmp_path), noise(tmp_path / "noise.tif")
    pixels = torch.from_numpy(preprocessor_for(checkpoint).pixels(copy))
    assert (
        cosine(ImageEncoder(checkpoint, "cpu", 1).vectors([copy])[copy], model.picture(pixels))
        > 0.999
    )
    tokens = torch.tensor(models.tokens("red blue"))
    assert cosine(TextEncoder(checkpoint.name).vector("RED Blue"), model.text(tokens)) > 0.999


def test_clip_is_read_in_the_layout_of_transformers_too(tmp_path):
    config = CLIPConfig(text_config=models.TEXT, vision_config=models.VISION, projection_dim=640)
    model, pixels = CLIPModel(config).eval(), torch.randn(1, 3, 32, 32)
    models.save(model, tmp_path / "clip")
    checkpoint = find_checkpoint("clip", tmp_path)
    vector = torch_model.image_tower(torch_model.load(checkpoint))(pixels)
    assert torch.allclose(vector, model.get_image_features(pixels).pooler_output, atol=1e-5)
    assert (vector.shape, preprocessor_for(checkpoint).is_cropped) == ((1, 640), True)


@pytest.mark.parametrize(("is_cropped", "corner"), [(True, [1, 1, 1]), (False, [-1, -1, -1])])
def test_a_wide_picture_is_cropped_or_squeezed(tmp_path, is_cropped, corner):
    white_middle = (pyvips.Image.black(128, 64) + 255).cast("uchar").embed(128, 0, 384, 64)
    white_middle.tiffsave(tmp_path / "wide.tif")
    pixels = Preprocessor(32, is_cropped, (0.5,) * 3, (0.5,) * 3).pixels(tmp_path / "wide.tif")
    assert (pixels.shape, list(pixels[:, 0, 0])) == ((3, 32, 32), corner)


def test_a_damaged_copy_costs_its_own_vector_only(tiny_siglip, tmp_path):
    sound, damaged = noise(tmp_path / "sound.tif"), tmp_path / "damaged.tif"
    damaged.write_bytes(sound.read_bytes()[:200])
    encoder = ImageEncoder(find_checkpoint(str(tiny_siglip), tmp_path), "cpu", 2)
    assert list(encoder.vectors([damaged, sound])) == [sound]


def test_a_model_is_known_by_its_content(tiny_siglip, copied, tmp_path):
    name = find_checkpoint(str(tiny_siglip), tmp_path).name
    assert find_checkpoint("copied", tmp_path).name == name
    weights = load_file(copied / "model.safetensors")
    save_file({key: it + 0.01 for key, it in weights.items()}, copied / "model.safetensors")
    assert find_checkpoint("copied", tmp_path).name != name


def test_a_model_is_converted_once_and_never_left_half_done(copied, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    checkpoint, calls = find_checkpoint("copied", tmp_path), []

    def convert(_, folder):
        calls.append(folder)
        (folder / f"attempt {len(calls)}").touch()
        if len(calls) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(torch_model, "convert", convert)
    with pytest.raises(KeyboardInterrupt):
        ensure_converted(checkpoint)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ensure_converted, [checkpoint] * 4))
    assert [it.name for it in tmp_path.glob("regesta/models/*/*")] == ["attempt 2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", None, "has no weights as .safetensors"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("config.json", '{"model_type": "bert"}', 'is of the kind "bert"'),
        ("config.json", "{", "config.json is damaged"),
        ("model.safetensors", "cut short", "cannot be read"),
    ],
)
def test_an_unfit_model_is_refused_with_the_cause(copied, tmp_path, name, content, message):
    (copied / name).rename(copied / "pytorch_model.bin")
    if content:
        (copied / name).write_text(content)
    with pytest.raises(ConfigError, match=message):
        ensure_converted(find_checkpoint("copied", tmp_path))


def test_missing_weights_are_not_made_up(copied, tmp_path):
    weights = load_file(copied / "model.safetensors")
    del weights["text_model.head.weight"]
    save_file(weights, copied / "model.safetensors")
    with pytest.raises(ConfigError, match=r"it lacks text_model\.head\.weight"):
        ensure_converted(find_checkpoint("copied", tmp_path))


def test_the_hub_is_asked_only_for_a_model_that_is_not_here(tiny_siglip, monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(UnreachableError, match="cannot be downloaded"):
        find_checkpoint("museum/tiny", tmp_path)
    shutil.copytree(tiny_siglip, tmp_path / "models--museum--tiny/snapshots/abc")
    (tmp_path / "models--museum--tiny/refs").mkdir()
    (tmp_path / "models--museum--tiny/refs/main").write_text("abc")
    assert find_checkpoint("museum/tiny", tmp_path).name.startswith("tiny-")


def test_auto_takes_a_gpu_only_where_there_is_one(tiny_siglip, monkeypatch, tmp_path):
    checkpoint = find_checkpoint(str(tiny_siglip), tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [ImageEncoder(checkpoint, it, 1).device for it in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert ImageEncoder(checkpoint, "auto", 1).device == "cpu"
    with pytest.raises(ConfigError, match="no CUDA device"):
        ImageEncoder(checkpoint, "cuda", 1)


def test_a_misspelt_device_is_refused(museum):
    museum.embeddings["device"] = "gpu"
    with pytest.raises(ConfigError, match="device"):
        regesta.load_project(museum.save())


def test_records_are_found_by_words_while_the_model_is_missing(museum):
    museum.embeddings["model"] = "nowhere"
    museum.run()
    assert (found(museum, "jug"), found(museum, "red")) == (["jug"], [])
