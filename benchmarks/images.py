"""An uncached tile of a 100-megapixel image, and preparing a collection's pictures."""

import json
import random
import time

import pyvips
from fastapi.testclient import TestClient

import regesta
from benchmarks.harness import SHARED, Bench
from regesta.web.app import create_app

SIDE = 10_000
TILE = 512
TILES = 150

PROJECT = """
[sources.objects]
files = {files}

[schema.fields]
"images.file" = {{ role = "image", public = true }}
"""


def run(bench: Bench) -> None:
    _tiles(bench)
    _collection(bench)


def _tiles(bench: Bench) -> None:
    folder = bench.folder / "tiles"
    folder.mkdir()
    vase = pyvips.Image.new_from_file(SHARED / "data/images/awkward/pyramid-tiled.tif")
    vase.copy_memory().replicate(7, 5).crop(0, 0, SIDE, SIDE).jpegsave(folder / "large.jpg")
    (folder / "objects.jsonl").write_text('{"id": "large", "images": [{"file": "large.jpg"}]}')
    (folder / "regesta.toml").write_text(PROJECT.format(files='"objects.jsonl"'))
    cost = bench.regesta("run", cwd=folder)
    bench.report("a run that prepares 100 megapixels", cost.cpu, "CPU s")
    bench.report("its peak memory", cost.megabytes, "MB")

    project = regesta.load_project(folder)
    with regesta.Catalogue(project) as catalogue:
        service = catalogue.pictures(catalogue.get(["large"]))["large"][0].service
    (pyramid,) = project.image_copies.glob("*/*.tif")
    ours = bare = 0.0
    with TestClient(create_app(project)) as client:
        client.get(f"{service}/full/100,/0/default.jpg").raise_for_status()
        for level, x, y in _places():
            region = ",".join(str(each << level) for each in (x, y, TILE, TILE))
            started = time.process_time()
            client.get(f"{service}/{region}/{TILE},{TILE}/0/default.jpg").raise_for_status()
            between = time.process_time()
            tile = pyvips.Image.tiffload(str(pyramid), page=level).crop(x, y, TILE, TILE)
            tile.jpegsave_buffer(Q=85)
            ours, bare = ours + between - started, bare + time.process_time() - between
    bench.report("a tile by bare pyvips, from the same pyramid", 1000 * bare / TILES, "CPU ms")
    bench.report("a tile from the application, the client included", 1000 * ours / TILES, "CPU ms")
    bench.report("against bare pyvips", ours / bare, "times", at_most=2)


def _places() -> list[tuple[int, int, int]]:
    """Of whole tiles on all levels, each once."""
    starts = {level: range(0, (SIDE >> level) - TILE, TILE) for level in range(5)}
    places = [(level, x, y) for level, each in starts.items() for x in each for y in each]
    return random.Random(1).sample(places, TILES)


def _collection(bench: Bench) -> None:
    folder = bench.folder / "collection"
    folder.mkdir()
    files = json.dumps(str(SHARED / "data/images/objects.jsonl"))
    (folder / "regesta.toml").write_text(PROJECT.format(files=files))
    first = bench.regesta("run", "--report", "report.json", cwd=folder)
    count = json.loads((folder / "report.json").read_text())["images"]["prepared"]
    bench.report(f"a first run with {count} photographs", first.cpu, "CPU s")
    bench.report("an unchanged night", bench.regesta("run", cwd=folder).cpu, "CPU s")
