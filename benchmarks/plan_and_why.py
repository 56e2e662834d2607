"""plan against convert, and why in a large store against a small one, with marc-finc."""

import json
import shutil
from pathlib import Path

from benchmarks.corpus import FINC_MAPPING, SLUB_RECORDS, filled_project, marcxml
from benchmarks.harness import Bench

_FEW = 1_000
_EDITS = {
    "some documents": "append.topic = '082$a'",
    "every document": "fields.note_str = 'value(\"new\") | first'",
}


def run(bench: Bench, records: int = SLUB_RECORDS) -> None:
    label = f"{records:,} records"
    small, large = filled_project(bench, "plan", _FEW), filled_project(bench, "plan", records)
    for what, identifier in (("a record", _first_id(small)), ("an unknown id", "no-such-id")):
        status = 1 if identifier == "no-such-id" else 0
        few, many = (
            bench.regesta("why", identifier, cwd=folder, rounds=3, status=status)
            for folder in (small, large)
        )
        bench.report(
            f"{label}: why for {what}, against {_FEW:,}", many.cpu / few.cpu, "x", at_most=2
        )
    source = marcxml(bench.folder, records)
    for what, edit in _EDITS.items():
        (large / "mapping.toml").write_text(FINC_MAPPING + edit)
        arguments = ("-m", large / "mapping.toml", "--param", "source_id=1", "-o", "out.jsonl")
        convert = bench.regesta("convert", source, *arguments)
        plan = bench.regesta("plan", cwd=large)
        bench.report(f"{label}: plan, {what}", plan.cpu, "CPU s")
        bench.report(
            f"{label}: plan, {what}, against convert", plan.cpu / convert.cpu, "x", at_most=2
        )
    tenth, whole = (
        bench.regesta("profile", marcxml(bench.folder, n)) for n in (records // 10, records)
    )
    bench.report(f"{label}: profile", whole.cpu, "CPU s")
    growth = whole.megabytes / tenth.megabytes
    bench.report(f"{label}: profile's memory against a tenth of them", growth, "x", at_most=1.5)
    for folder in (small, large):
        shutil.rmtree(folder)


def _first_id(folder: Path) -> str:
    with (folder / "out.jsonl").open() as file:
        return str(json.loads(file.readline())["id"])
