"""MARC mappings give the same JSON on the scanner's path as in plain Python."""

from fuzz.agreement import agreed_outcome
from fuzz.records import some_record
from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import MappingSpec
from support import ROOT

FINC = load_mapping(MappingSpec(("marc-finc",), {"source_id": "1"}))
PLAIN = load_mapping(MappingSpec((str(ROOT / "benchmarks/marc.toml"),)))


def trials(rng):
    record = some_record(rng)
    yield agreed_outcome(FINC, record)
    yield agreed_outcome(PLAIN, record)
