"""A results page, from the request to the compressed reply, against the search behind it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from statistics import median

from starlette.datastructures import QueryParams
from starlette.types import Message

import regesta
from benchmarks.harness import SHARED, Bench
from regesta.web.app import create_app
from regesta.web.portal.parameters import SearchParameters
from regesta.web.portal.results import page_query

ROUNDS = 40
COLLECTIONS = {  # each with the front page, words, a facet and a later page
    "312 pictures": ("images/objects.jsonl", "q=oil", "f.object_type=Painting"),
    "719 books": ("marc/k10plus.xml.gz", "q=geschichte", "f.format=Book"),
    "74,142 coins": ("other/coins-geo.jsonl.gz", "q=silver", "f.provider=finds.org.uk"),
}


def run(bench: Bench) -> None:
    for number, (name, (file, *searches)) in enumerate(COLLECTIONS.items()):
        folder = bench.folder / f"portal-{number}"
        folder.mkdir()
        bench.regesta("init", SHARED / "data" / file, cwd=folder)
        bench.regesta("run", cwd=folder)
        report(bench, name, regesta.load_project(folder / "regesta.toml"), searches)


def report(bench: Bench, name: str, project: regesta.Project, searches: list[str]) -> None:
    app = create_app(project)
    with app.state.site.catalogue:
        times = [asyncio.run(_compare(app, it)) for it in ("", *searches, "sort=year&page=5")]
    page, search = (sum(each) / len(times) for each in zip(*times, strict=True))
    bench.report(f"{name}: a results page", 1000 * page, "ms CPU")
    bench.report(f"{name}: against its search", page / search, "times", at_most=2)


async def _compare(app, parameters: str) -> tuple[float, float]:
    """The search is the very call that the page makes: its hits, facets and years."""
    site = app.state.site
    wanted = SearchParameters.parse(QueryParams(parameters).multi_items(), None)
    query = page_query(wanted, site.collection.formatter().field_labels)
    headers = [(b"host", b"localhost"), (b"accept-encoding", b"gzip")]
    scope = {"type": "http", "method": "GET", "path": "/", "headers": headers}

    async def receive() -> Message:
        return {"type": "http.request"}

    async def send(message: Message) -> None:
        assert message.get("status", 200) == 200, parameters

    async def page() -> None:
        await app(scope | {"query_string": parameters.encode()}, receive, send)

    async def search() -> None:
        assert site.catalogue.search(query).items, parameters

    rounds = [(await _seconds(page), await _seconds(search)) for _ in range(ROUNDS)]
    return median(it[0] for it in rounds), median(it[1] for it in rounds)


async def _seconds(work: Callable[[], Awaitable[None]]) -> float:
    started = time.process_time()
    await work()
    return time.process_time() - started
