"""A preview in a large project against one in a small project, with marc-finc and an edit."""

import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import httpx

from benchmarks.corpus import FINC_MAPPING, SLUB_RECORDS, filled_project
from benchmarks.harness import Bench

_FEW = 1_000
_PREVIEWS = 60
_IMMEDIATE = 100  # milliseconds


def run(bench: Bench, records: int = SLUB_RECORDS) -> None:
    """Each preview has a text that is new, as after a keystroke, and another record."""
    times: dict[int, list[float]] = {_FEW: [], records: []}
    with ExitStack() as stack:
        previews = {size: stack.enter_context(_workbench(bench, size)) for size in times}
        for turn in range(_PREVIEWS):  # in turns, so that both meet the same machine
            text = f"{FINC_MAPPING}append.topic = '082$a | prefix(\"{turn}\")'\n"
            for size, preview in previews.items():
                times[size].append(preview(text, 1 + size * turn // _PREVIEWS))
    few, many = (statistics.median(times[size]) for size in (_FEW, records))
    label = f"{records:,} records: a preview"
    bench.report(f"{label}, against {_FEW:,}", many / few, "x", at_most=2)
    bench.report(f"{label} over HTTP, median", many, "ms", at_most=_IMMEDIATE)
    slow = statistics.quantiles(times[records], n=10)[-1]
    bench.report(f"{label} over HTTP, 9 in 10 within", slow, "ms")


@contextmanager
def _workbench(bench: Bench, records: int) -> Iterator[Callable[[str, int], float]]:
    """Gives a function that asks for a preview, and tells the milliseconds that it took."""
    folder = filled_project(bench, "workbench", records)
    command = [sys.executable, "-m", "regesta", "workbench", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            address, token = re.findall(r"(http://\S+)#token=(\S+)", server.stderr.readline())[0]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=address, headers=headers, timeout=120, trust_env=False
            ) as it:
                assert it.post("api/open", json={}).json()["answer"]["records"] == records
                _preview(it, FINC_MAPPING, 1)  # starts the worker
                yield lambda text, number: _preview(it, text, number)
        finally:
            server.terminate()
    shutil.rmtree(folder)


def _preview(client: httpx.Client, text: str, number: int) -> float:
    question = {"source": "main", "draft": {"text": text}, "number": number}
    started = time.perf_counter()
    shown = client.post("api/preview", json=question).json()["answer"]
    elapsed = time.perf_counter() - started
    assert (shown["number"], shown["problems"], bool(shown["status"])) == (number, [], True)
    return elapsed * 1000
