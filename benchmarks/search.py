"""the embedded index against the same queries sent straight to a warm Solr"""

import json
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from statistics import quantiles
from typing import Any
from urllib.parse import urlencode

import msgspec

import regesta
from benchmarks.corpus import sample
from benchmarks.harness import HERE, Bench
from regesta import Box, Catalogue, MapView, Query
from regesta.model.query import VisitorScope

SIZES = [int(it) for it in os.environ.get("BENCH_OBJECTS", "43000 430000").split()]
QUERIES = 400  # timed; twice as many others come first, to warm both sides
FACETS = ["provider", "material", "century", "keywords"]

PROJECT = """
[sources.coins]
files = "coins.jsonl"

[sinks.embedded]
index = "index"

[sinks.solr]
solr = "{solr}"

[schema.fields]
title = {{ role = "title", public = true }}
provider = {{ role = "facet", public = true }}
material = {{ role = "facet", public = true }}
century = {{ role = "facet", public = true }}
keywords = {{ role = "facet", public = true }}
years = {{ role = "years", public = true }}
place = {{ role = "point", public = true }}
images = {{ role = "image", public = true }}
"""


def run(bench: Bench) -> None:
    sys.path.append(str(HERE.parent / "tests"))
    from support.solr import default_configset, running_solr

    with running_solr(bench.folder / "search-solr", is_brief=False) as solr:
        for size in SIZES:
            core = solr.create(default_configset())
            folder = _project(bench.folder / f"search-{size}", size, core.url)
            bench.regesta("schema", "--apply", cwd=folder)
            bench.regesta("run", cwd=folder)
            print(f" {size:,} objects", flush=True)
            _compare(bench, folder, solr.http, core.url)
            core.unload()


def _compare(bench: Bench, folder: Path, http: Any, url: str) -> None:
    """Both give the documents too. Solr's requests are made ready outside its time."""
    project = regesta.load_project(folder)
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    def ask_solr(request: str) -> int:
        reply = http.post(f"{url}/select", content=request, headers=form)
        return msgspec.json.decode(reply.content)["response"]["numFound"]

    with Catalogue(project) as ours, closing(project.sink("solr").sink.reader()) as theirs:
        for name, make, goal in (("faceted search", _search, 1), ("heatmap", _heatmap, 0.5)):
            times: tuple[list[float], list[float]] = [], []
            for query in islice(_queries(make), 3 * QUERIES):
                request = urlencode(
                    theirs.parameters(query, VisitorScope()) | {"fl": "*"}, doseq=True
                )
                _timed(times[0], ours.search, query)
                total = ours.search(msgspec.structs.replace(query, count_total=True)).total
                if total != (solrs := _timed(times[1], ask_solr, request)):
                    sys.exit(f"{query} has {total} hits, but {solrs} in Solr")
            embedded, solr = (quantiles(it[-QUERIES:], n=20)[-1] for it in times)
            bench.report(f"{name}, 95th percentile, embedded", embedded, "ms")
            bench.report(f"{name}, 95th percentile, Solr", solr, "ms")
            bench.report(f"{name}, against Solr", embedded / solr, "times", at_most=goal)


def _timed(times: list[float], ask: Callable[[Any], Any], question: object) -> Any:
    started = time.perf_counter()
    answer = ask(question)
    times.append(1000 * (time.perf_counter() - started))
    return answer


def _queries(make: Callable[[random.Random], Query]) -> Iterator[Query]:
    chance = random.Random(8)
    while True:
        yield make(chance)


def _search(chance: random.Random) -> Query:
    """Words are as likely as they are frequent, and one search in five has none."""
    coin = chance.choice(_coins())
    words = chance.sample(
        coin["keywords"], min(len(coin["keywords"]), chance.choice([0, 1, 1, 1, 2]))
    )
    filters = {it: coin[it] for it in chance.sample(FACETS[:3], chance.choice([0, 0, 1, 2]))}
    first = chance.randrange(-500, 300)
    years = (first, first + 300) if chance.random() < 0.2 else None
    return Query(" ".join(words), 20, filters=filters, years=years, facets=FACETS)


def _heatmap(chance: random.Random) -> Query:
    """Of a search, in a view that is anything from a county to a continent."""
    x, y = chance.choice(_coins())["place"]["lon"], chance.choice(_coins())["place"]["lat"]
    reach = chance.choice([0.5, 2, 8, 30])
    box = Box(
        max(x - reach, -180), max(y - reach / 2, -90), min(x + reach, 180), min(y + reach / 2, 90)
    )
    bare = msgspec.structs.replace(_search(chance), limit=0, facets=(), count_total=False)
    return msgspec.structs.replace(bare, heatmap=MapView(box))


def _project(folder: Path, size: int, solr: str) -> Path:
    folder.mkdir()
    (folder / "regesta.toml").write_text(PROJECT.format(solr=solr))
    with (folder / "coins.jsonl").open("w") as file:
        for number, coin in enumerate(islice(cycle(_coins()), size)):
            place = "POINT({lon} {lat})".format(**coin["place"])
            print(json.dumps(coin | {"id": f"coin-{number}", "place": place}), file=file)
    return folder


@cache
def _coins() -> list[dict[str, Any]]:
    coins = [_coin(json.loads(line)) for line in sample("other/coins-geo.jsonl.gz").splitlines()]
    random.Random(8).shuffle(coins)
    return coins


def _coin(found: dict[str, Any]) -> dict[str, Any]:
    box, years = found["geo_bounds"], sorted(found.get("temporal_bounds", {}).values())
    title = found.get("title", "")
    return {
        "title": title,
        "provider": [found["provider"]],
        "material": re.findall("gold|silver|bronze|copper|billon|electrum", title.lower()),
        "century": [str(year // 100) for year in years[:1]],
        "keywords": re.findall(r"\b[A-Z][a-z]{3,}", title),
        "years": years,
        "place": {"lon": box["min_lon"], "lat": box["min_lat"]},
        "images": found.get("image_urls", []),
    }
