"""Disk, memory and CPU time for 100,000 records and for 10,000 images, scaled from fewer."""

import json
import resource
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import tomlkit

from benchmarks.corpus import marcxml, repeat_xml, sample
from benchmarks.harness import HERE, SHARED, Bench

BOOKS, PAINTINGS, EMBEDDED = 40_000, 10_000, 24
IMAGES = SHARED / "data/images"
IMAGE_TABLES = ["image_links", "image_files", "enriched", "enrichments"]
SIZE_OF_TABLES = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"


def run(bench: Bench) -> None:
    sys.path.append(str(HERE.parent / "tests"))
    lido = sample("lido/nationalmuseum-sweden.xml.gz")
    paintings = bench.folder / "paintings.xml"
    repeat_xml(paintings, lido, b"lido:lido", rb"<lido:lidoRecID[^>]*>", PAINTINGS)
    _records(bench, "marc-finc", marcxml(bench.folder, BOOKS), BOOKS)
    _records(bench, "lido-museum", paintings, PAINTINGS)
    _images(bench)
    _vectors(bench)


def _records(bench: Bench, preset: str, file: Path, records: int) -> None:
    source = {"files": str(file), "mapping": preset, "params": {"source_id": "1"}}
    settings, scale = {"sources": {"main": source}}, 100_000 / records
    folder = _project(bench, preset, settings)
    cost = bench.regesta("run", "-j", 2, cwd=folder)
    figures = {
        "the XML": file.stat().st_size / 1e6,
        "SQLite": _megabytes(folder / ".regesta", "store.sqlite*"),
        "the embedded index": _megabytes(folder / ".regesta/index"),
    }
    sizes, seconds = _on_servers(bench, preset, settings)
    for name, megabytes in (figures | sizes).items():
        bench.report(f"{preset}, 100,000 records: {name}", megabytes * scale, "MB")
    for name, spent in seconds.items():
        bench.report(f"{preset}, 100,000 records: {name}", spent * scale, "CPU s")
    bench.report(f"{preset}: the largest process, with the embedded index", cost.megabytes, "MB")


def _on_servers(bench: Bench, preset: str, settings: dict) -> tuple[dict, dict]:
    """Megabytes and CPU seconds. A server's time is known once it has ended."""
    from support.postgres import running_postgres
    from support.solr import running_solr, schema_xml

    seconds = {}
    with ExitStack() as solr_running, ExitStack() as postgres_running:
        solr = solr_running.enter_context(running_solr(bench.folder / f"solr-{preset}"))
        store = postgres_running.enter_context(running_postgres()).new_database()
        core = solr.create(schema_xml(""), managed=True)
        servers = {"store": store, "sinks": {"index": {"solr": core.url}}}
        folder = _project(bench, f"{preset}-servers", settings | servers)
        bench.regesta("schema", "--apply", cwd=folder)
        cost = bench.regesta("run", "-j", 2, cwd=folder)
        sizes = {
            "PostgreSQL": _ask(store, SIZE_OF_TABLES) / 1e6,
            "Solr": _megabytes(core.folder / "data/index"),
        }
        seconds["regesta"] = cost.cpu
        for name, running in {"PostgreSQL": postgres_running, "Solr": solr_running}.items():
            before = _cpu_of_ended_children()
            running.close()
            seconds[f"{name}, its start included"] = _cpu_of_ended_children() - before
    bench.report(f"{preset}: the largest process, with Solr", cost.megabytes, "MB")
    return sizes, seconds


def _images(bench: Bench) -> None:
    from support.postgres import running_postgres

    with running_postgres() as postgres:
        store = postgres.new_database()
        folder = _museum(bench, "sizing-images", IMAGES / "objects.jsonl", "colours", store=store)
        cost = bench.regesta("run", "-j", 2, cwd=folder)
        ours = f" WHERE relname = ANY(ARRAY{IMAGE_TABLES})"
        stored = _ask(store, SIZE_OF_TABLES + ours)
        area = "(facts::json->>'width')::int * (facts::json->>'height')::int"
        megapixels = _ask(store, f"SELECT avg({area}) FROM image_files") / 1e6
        scale = 10_000 / _ask(store, "SELECT count(facts) FROM image_files")
    copies = _megabytes(folder / ".regesta/images") * scale
    bench.report(f"10,000 images of {megapixels:.2f} megapixels: copies", copies, "MB")
    bench.report("the same, for each megapixel", copies / megapixels, "MB")
    bench.report("10,000 images: PostgreSQL, with colours", stored * scale / 1e6, "MB")
    bench.report("preparing them, and finding colours: the largest process", cost.megabytes, "MB")


def _vectors(bench: Bench) -> None:
    import tracemalloc

    import regesta
    from regesta.search.vector_table import largest_table
    from regesta.store.enrichments import data_of

    lines = (IMAGES / "objects.jsonl").read_text(encoding="utf-8").splitlines()
    single = [line for line in lines if len(json.loads(line)["images"]) == 1][:EMBEDDED]
    (file := bench.folder / "few.jsonl").write_text("\n".join(single), encoding="utf-8")
    folder = _museum(bench, "sizing-vectors", file, "embeddings")
    bench.regesta("run", "-j", 2, cwd=folder)  # converts the model, once in its life
    (folder / ".regesta/store.sqlite").unlink()
    cost = bench.regesta("run", "-j", 2, cwd=folder)
    bench.report("embedding on the CPU: the largest process", cost.megabytes, "MB")

    with regesta.load_project(folder).open_store() as store, store.reading() as transaction:
        _, model, data = next(iter(data_of(transaction, "embeddings")))[0]
    tracemalloc.start()
    table = largest_table((f"object-{number:08}", model, data) for number in range(10_000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    bench.report("10,000 images: vectors", len(data) * len(table.views.ids) / 1e6, "MB")
    bench.report("10,000 images: a server's list of the vectors", held / 1e6, "MB")


def _museum(bench: Bench, name: str, file: Path, enricher: str, **more: str) -> Path:
    settings = {
        "sources": {"objects": {"files": str(file)}},
        "schema": {"fields": {"images.file": {"role": "image", "public": True}}},
        "images": {"folders": [str(IMAGES)]},
        "enrich": {enricher: {}},
    }
    return _project(bench, name, settings | more)


def _project(bench: Bench, name: str, settings: dict) -> Path:
    folder = bench.folder / name
    folder.mkdir()
    (folder / "regesta.toml").write_text(tomlkit.dumps(settings))
    return folder


def _megabytes(folder: Path, pattern: str = "**/*") -> float:
    return sum(file.stat().st_size for file in folder.glob(pattern) if file.is_file()) / 1e6


def _ask(store: str, query: str) -> float:
    with psycopg.connect(store) as connection:
        return float(connection.execute(query).fetchone()[0])


def _cpu_of_ended_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
