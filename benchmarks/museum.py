"""The 312 objects as a project, in which each enricher works once for all benchmarks."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import tomlkit

from benchmarks.harness import SHARED, Bench, Cost
from regesta.enrich.embeddings.checkpoint import Checkpoint, find_checkpoint
from regesta.enrich.embeddings.enricher import EmbeddingSettings

IMAGES = SHARED / "data/images"
ENRICHERS = {
    "topics": {},
    "colours": {},
    "embeddings": {"device": "cpu"},
    "entities": {"tables": [str(SHARED / "data/entities/wikidata/labels.tsv")]},
}
MAPPING = """format = "json"
[fields]
id = 'id | url_safe | first'
title = 'title | first'
title_language = 'language | first'
description = 'description | first'
description_language = 'language | first'
people = { each = 'creator', fields.name = '. | first' }
images = { each = 'images', fields.url = 'file | first' }
"""


def lines(name: str) -> list[dict]:
    return [json.loads(line) for line in (IMAGES / name).read_text("utf-8").splitlines()]


def pictures() -> int:
    return sum(len(it["images"]) for it in lines("objects.jsonl"))


def default_model() -> Checkpoint:
    """Downloaded and converted, which is done once in its life."""
    from regesta.enrich.embeddings.onnx_model import ensure_converted

    checkpoint = find_checkpoint(EmbeddingSettings().model, Path())
    apart(ensure_converted, checkpoint)
    return checkpoint


def apart(function, *arguments):
    """So that the model's gigabytes are given back."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@cache
def enriched(within: Path) -> tuple[Path, dict[str, Cost]]:
    """Each enricher's cost includes starting, loading its model, and indexing its results."""
    bench = Bench(within / "museum")
    bench.folder.mkdir()
    objects = "".join(f"{json.dumps(it)}\n" for it in lines("objects.jsonl"))
    (bench.folder / "objects.jsonl").write_text(objects)
    (bench.folder / "objects.toml").write_text(MAPPING)
    settings = {
        "schema": "museum",
        "sources": {"objects": {"files": "objects.jsonl", "mapping": "objects.toml"}},
        "images": {"folders": [str(IMAGES)]},
    }
    (bench.folder / "regesta.toml").write_text(tomlkit.dumps(settings))
    bench.regesta("run")
    (bench.folder / "regesta.toml").write_text(tomlkit.dumps(settings | {"enrich": ENRICHERS}))
    default_model()
    return bench.folder, {name: bench.regesta("enrich", name, "--jobs", 2) for name in ENRICHERS}
