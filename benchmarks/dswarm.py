"""SLUB's two e-book projects through their TPU configuration, at the size of SLUB's own job."""

import re
import shutil
from collections.abc import Iterator
from itertools import cycle

from benchmarks.corpus import SLUB_RECORDS
from benchmarks.harness import SHARED, Bench

_CASE = SHARED / "conformance/dswarm/_tpu/two-projects"
_SLUB_RATE = 55  # records a second and core, with d:swarm on another machine
_RECORD = re.compile(rb"<record>.*?</metadata>\s*</record>", re.DOTALL)
_BEFORE_ID = re.compile(rb'<identifier>|tag="001"[^>]*>\s*<subfield[^>]*>')
_BARE_PARSE = """
import sys
from lxml import etree
for _, record in etree.iterparse(sys.argv[1], tag="{http://www.openarchives.org/OAI/2.0/}record"):
    record.clear()
    while record.getprevious() is not None:
        del record.getparent()[0]
"""


def run(bench: Bench, records: int = SLUB_RECORDS) -> None:
    folder = bench.folder / "two-projects"
    (folder / "source").mkdir(parents=True)
    for name in ("config.properties", "xml-configuration.json"):
        shutil.copyfile(_CASE / name, folder / name)
    source = folder / "source/all.xml"
    with source.open("wb") as file:
        file.writelines(_repeated(records))
    cost = bench.regesta("run", "config.properties", "--projects", _CASE / "projects", cwd=folder)
    peer = bench.python("-c", _BARE_PARSE, source)
    (export,) = (folder / "results").iterdir()
    with export.open("rb") as lines:
        written = sum(line.startswith(b"<ns1:RecordType>") for line in lines)
    bench.report("records in the export", written, at_least=records, at_most=records)
    bench.report("records per CPU second", records / cost.cpu, at_least=3000)
    bench.report(
        "against what SLUB reported, on another machine", records / cost.cpu / _SLUB_RATE, "x"
    )
    bench.report("CPU against a bare parse", cost.cpu / peer.cpu, "x")
    bench.report("memory of the largest process", cost.megabytes, "MB", at_most=150)
    shutil.rmtree(folder)


def _repeated(count: int) -> Iterator[bytes]:
    """An OAI record holds a MARC record, so only the end of the metadata tells where it ends."""
    texts = [path.read_bytes() for path in sorted((_CASE / "source").iterdir())]
    records = [record for text in texts for record in _RECORD.findall(text)]
    yield texts[0][: texts[0].index(b"<record>")]
    for number, record in zip(range(count), cycle(records)):
        yield _BEFORE_ID.sub(rb"\g<0>c%d-" % number, record) + b"\n"
    yield b"</ListRecords></OAI-PMH>\n"
