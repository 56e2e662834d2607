"""A project's first run, quiet night and remap against a plain conversion, with marc-finc."""

import shutil
from pathlib import Path

from benchmarks.corpus import FINC_MAPPING, SLUB_RECORDS, marcxml, write_project
from benchmarks.harness import Bench, Cost


def run(bench: Bench) -> None:
    folder = bench.folder / "project"
    tenth = _first_run(bench, folder, SLUB_RECORDS // 10, FINC_MAPPING)
    source = marcxml(bench.folder, SLUB_RECORDS)
    convert = bench.regesta("convert", source, "--param", "source_id=1", "-o", "out.jsonl")
    first = _first_run(bench, folder, SLUB_RECORDS, FINC_MAPPING)
    quiet = bench.regesta("run", cwd=folder, rounds=2)
    label = f"{SLUB_RECORDS:,} records"
    bench.report(f"{label}: first run", first.cpu, "CPU s")
    bench.report(f"{label}: first run against convert", first.cpu / convert.cpu, "x", at_most=2.2)
    bench.report(
        f"{label}: quiet night against first run", quiet.cpu / first.cpu, "x", at_most=0.05
    )
    bench.report(f"{label}: largest process", first.megabytes, "MB")
    growth = first.megabytes / tenth.megabytes
    bench.report(f"{label}: memory against a tenth of them", growth, "x", at_most=1)
    bench.report(f"{label}: store against MARCXML", _share(folder, source), "x")
    (folder / "mapping.toml").write_text(
        FINC_MAPPING + "fields.note_str = 'value(\"new\") | first'"
    )
    remap = bench.regesta("run", cwd=folder)
    bench.report(f"{label}: remap against convert", remap.cpu / convert.cpu, "x")
    _first_run(bench, folder, SLUB_RECORDS, FINC_MAPPING + 'drop = ["fullrecord"]')
    bench.report(f"{label}: store without fullrecord", _share(folder, source), "x", at_most=0.5)
    shutil.rmtree(folder)


def _first_run(bench: Bench, folder: Path, records: int, mapping: str) -> Cost:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    write_project(folder, marcxml(bench.folder, records), mapping)
    return bench.regesta("run", cwd=folder)


def _share(folder: Path, source: Path) -> float:
    stored = sum(file.stat().st_size for file in (folder / ".regesta").iterdir())
    return stored / source.stat().st_size
