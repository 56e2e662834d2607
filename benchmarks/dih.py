"""100,000 items of an archive, from MariaDB to Solr by a data-config.xml."""

import os
import runpy
import shutil
import subprocess
import sys
import time
import urllib.request
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.harness import SHARED, Bench, Cost

CASES = SHARED / "conformance/dih"
ITEMS = 100_000
ROUNDS = 2


def run(bench: Bench) -> None:
    os.environ["PATH"] += f"{os.pathsep}/usr/sbin"
    os.environ.setdefault("SOLR_BIN", shutil.which("solr") or "solr")
    folder = bench.folder / "dih"
    folder.mkdir()
    # The suite's Solr has Java's usual settings. That of the tests is tuned to start quickly.
    with runpy.run_path(str(SHARED / "accept.py"))["Servers"](folder).running() as servers:
        scripts = [(CASES / "jda" / name).read_text("utf-8") for name in ("setup.sql", "bench.sql")]
        servers.sql("create database jda character set utf8mb4; use jda;" + "\n".join(scripts))
        shutil.copyfile(CASES / "jda-original/data-config.xml", folder / "flat.xml")
        shutil.copyfile(CASES / "jda/bench-child-query.xml", folder / "child.xml")
        _measure(bench, servers, folder)


def _measure(bench: Bench, servers: Any, folder: Path) -> None:
    flat, child, posting, queries = [], [], [], 0
    for number in range(ROUNDS):
        flat.append(_import(bench, servers, folder / "flat.xml", f"flat{number}"))
        if not number:
            export = [sys.executable, "-m", "regesta", "export", "-p", folder / "flat.xml"]
            with (folder / "ready.jsonl").open("wb") as file:
                subprocess.run(export, stdout=file, check=True)
        posting.append(_post(servers, folder / "ready.jsonl", f"posted{number}"))
        before = _selects(servers)
        child.append(_import(bench, servers, folder / "child.xml", f"child{number}"))
        queries = _selects(servers) - before
    best_flat, best_child = (min(costs, key=lambda cost: cost.wall) for costs in (flat, child))
    bench.report("posting ready-made JSON", min(posting), "s")
    bench.report("the flat import", best_flat.wall, "s")
    bench.report("  of regesta's own CPU time", best_flat.cpu, "s")
    bench.report("  against posting", best_flat.wall / min(posting), "times", at_most=1.3)
    ratio = best_child.wall / best_flat.wall
    bench.report("with a child query, against the flat import", ratio, "times", at_most=1.5)
    bench.report("  in regesta's own CPU time", best_child.cpu / best_flat.cpu, "times")
    bench.report("  queries that reach the database", queries, at_most=999)
    bench.report("memory", max(cost.megabytes for cost in flat + child), "MB", at_most=200)


def _import(bench: Bench, servers: Any, file: Path, core: str) -> Cost:
    database = f"mysql://root@127.0.0.1:{servers.sql_port}/jda"
    cost = bench.regesta("run", file, "--solr", _new_core(servers, core), "--database", database)
    _check_and_drop(servers, core)
    return cost


def _post(servers: Any, documents: Path, core: str) -> float:
    """In batches of 1,000 over one connection at a time, with one commit."""
    url, started = f"{_new_core(servers, core)}/update", time.monotonic()
    with documents.open("rb") as lines:
        while batch := list(islice(lines, 1_000)):
            _send(url, b"[%s]" % b",".join(batch))
    _send(url, b'{"commit":{}}')
    seconds = time.monotonic() - started
    _check_and_drop(servers, core)
    return seconds


def _send(url: str, body: bytes) -> None:
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    urllib.request.urlopen(request, timeout=600).close()


def _new_core(servers: Any, name: str) -> str:
    servers.create(name, CASES / "jda/schema.xml")
    url = f"{servers.solr_url}/{name}"
    _send(f"{url}/update", b'{"delete":{"query":"*:*"},"commit":{}}')
    return url


def _check_and_drop(servers: Any, core: str) -> None:
    if (found := servers.solr(f"{core}/select", q="*:*", rows=0)["response"]["numFound"]) != ITEMS:
        sys.exit(f"{core} holds {found:,} documents, not {ITEMS:,}.")
    servers.solr("admin/cores", action="UNLOAD", core=core, deleteInstanceDir="true")


def _selects(servers: Any) -> int:
    import pymysql

    connection = pymysql.connect(host="127.0.0.1", port=servers.sql_port, user="root")
    with connection, connection.cursor() as cursor:
        cursor.execute("SHOW GLOBAL STATUS LIKE 'Com_select'")
        return int(cursor.fetchall()[0][1])
