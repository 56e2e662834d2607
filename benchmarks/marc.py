"""MARC against pymarc on one core, and the whole marc-finc preset."""

from pathlib import Path

import pymarc

from benchmarks.corpus import REAL_BIBS, SLUB_RECORDS, marcxml
from benchmarks.harness import HERE, SHARED, Bench

COPIES = 20


def run(bench: Bench) -> None:
    once, often = marcxml(bench.folder, REAL_BIBS), marcxml(bench.folder, COPIES * REAL_BIBS)
    _against_pymarc(bench, "MARCXML", once, often, goal=15)
    often.unlink()
    _against_pymarc(bench, "ISO 2709", *_as_iso2709(once), goal=None)
    for records in (SLUB_RECORDS // 10, SLUB_RECORDS):
        source = marcxml(bench.folder, records)
        cost = bench.regesta("convert", source, "--param", "source_id=1", "-o", "out.jsonl")
        label = f"marc-finc, {records:,} records, all cores"
        bench.report(f"{label}: time", cost.wall, "s")
        bench.report(f"{label}: rate", records / cost.cpu, "/CPU s")
        bench.report(f"{label}: largest process", cost.megabytes, "MB", at_most=150)


def _against_pymarc(bench: Bench, name: str, once: Path, often: Path, goal: int | None) -> None:
    peer = bench.python(SHARED / "bench/pymarc_baseline.py", once, "peer.jsonl", rounds=2)
    mapping = HERE / "marc.toml"
    own = bench.regesta("convert", often, "-m", mapping, "-j", 1, "-o", "out.jsonl", rounds=2)
    bench.report(f"{name}, 20 fields: rate", COPIES * REAL_BIBS / own.cpu, "/CPU s")
    bench.report(f"{name}, 20 fields: against pymarc", COPIES * peer.cpu / own.cpu, "x", goal)


def _as_iso2709(source: Path) -> tuple[Path, Path]:
    """Once and many times over. A record that the format cannot hold is left out of both."""
    records: list[bytes] = []
    pymarc.map_xml(lambda record: records.append(record.as_marc()), str(source))
    content = b"".join(record for record in records if len(record) <= 99_999)
    once, often = source.with_name("once.mrc"), source.with_name("often.mrc")
    once.write_bytes(content)
    often.write_bytes(content * COPIES)
    return once, often
