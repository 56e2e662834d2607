"""Image search with the default model, which is downloaded if need be."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import regesta
from benchmarks import museum
from benchmarks.harness import Bench
from regesta.enrich.embeddings.checkpoint import Checkpoint
from regesta.processes.pool import available_cores
from regesta.search.vectors import VectorSearch

SUBSET = 16  # pictures that both we and PyTorch embed

_VISITOR = """
import regesta
from fastapi.testclient import TestClient
from regesta.web.app import create_app
with TestClient(create_app(regesta.load_project("."))) as client:
    assert "/object/" in client.get("/?q=pottery").text
"""


def run(bench: Bench) -> None:
    folder, costs = museum.enriched(bench.folder)
    pictures = museum.pictures()
    bench.report(
        f"embedding {pictures} photographs", pictures / costs["embeddings"].wall, "a second"
    )
    project, checkpoint = regesta.load_project(folder), museum.default_model()
    served = bench.python("-c", _VISITOR, cwd=folder).megabytes
    bench.report("the portal's peak memory, with the text half", served, "MB", at_most=1000)
    _recall(bench, project)
    _exact_titles(bench, project)
    copies = sorted(project.image_copies.glob("*/*.tif"))[:SUBSET]
    ours, plain = (museum.apart(it, checkpoint, copies) for it in (_our_seconds, _plain_seconds))
    bench.report("plain PyTorch", len(copies) / plain, "a CPU s")
    bench.report("ours", len(copies) / ours, "a CPU s")
    bench.report("against plain PyTorch", plain / ours, "times", at_least=2)


def _recall(bench: Bench, project: regesta.Project) -> None:
    """By pictures alone, after the cut-off. Any object with the wanted title is a hit."""
    titles = {it["id"]: it["title"] for it in regesta.published(project)}
    translated = museum.lines("queries.jsonl")
    sets = {
        "the titles": ([(it, it) for it in titles.values()], 0.8),
        "German queries": ([(it["de"], it["en"]) for it in translated], 0.75),
        "Dutch queries": ([(it["nl"], it["en"]) for it in translated], 0.75),
    }
    with project.open_store() as store, ThreadPoolExecutor(available_cores()) as pool:
        likeness = VectorSearch(project, lambda: store)
        for name, (queries, goal) in sets.items():
            found = pool.map(likeness.by_text, [text for text, _ in queries])
            recall = statistics.mean(
                wanted in [titles[it.id] for it in ranking][:10]
                for ranking, (_, wanted) in zip(found, queries, strict=True)
            )
            bench.report(f"recall@10 of {name}, by picture alone", recall, at_least=goal)


def _exact_titles(bench: Bench, project: regesta.Project) -> None:
    titles = {it["title"] for it in regesta.published(project)}
    started = time.process_time()
    with regesta.Catalogue(project) as catalogue, ThreadPoolExecutor(available_cores()) as pool:
        results = zip(titles, pool.map(catalogue.search, map(regesta.Query, titles)), strict=True)
        first = {asked: it.items[0].fields["title"] for asked, it in results}
    bench.report("a blended search", 1000 * (time.process_time() - started) / len(titles), "CPU ms")
    share = statistics.mean(found.lower() == asked.lower() for asked, found in first.items())
    bench.report("share of exact titles that it ranks first", share, at_least=1)


def _our_seconds(checkpoint: Checkpoint, copies: list[Path]) -> float:
    from regesta.enrich.embeddings.encoder import ImageEncoder

    return _cpu_seconds(ImageEncoder(checkpoint, "cpu", available_cores()).vectors, copies)


def _plain_seconds(checkpoint: Checkpoint, copies: list[Path]) -> float:
    """On one thread, since threads that wait for each other would count against it."""
    import numpy as np
    import torch

    from regesta.enrich.embeddings import torch_model
    from regesta.enrich.embeddings.preprocessing import preprocessor_for

    torch.set_num_threads(1)
    model, framing = torch_model.load(checkpoint), preprocessor_for(checkpoint)

    @torch.inference_mode()
    def embed(paths: list[Path]) -> None:
        model.get_image_features(torch.from_numpy(np.stack([*map(framing.pixels, paths)])))

    return _cpu_seconds(embed, copies)


def _cpu_seconds(embed, copies: list[Path]) -> float:
    embed(copies[:1])
    started = time.process_time()
    embed(copies)
    return time.process_time() - started
