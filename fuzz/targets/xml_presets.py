"""The presets for Dublin Core and LIDO give the same JSON from the compiled tree as from lxml."""

from fuzz.agreement import agreed_outcome
from fuzz.mutation import mutated
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.formats.xml.namespaces import ALIASES, PREFIXES
from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import MappingSpec
from regesta.model.record import Record
from support import ROOT, SHARED
from support.xml_samples import DAMAGE, SECTIONS, TEXTS

FILES = [
    ROOT / "examples/library/data/photos.xml",
    *SHARED.glob("data/lido/ddb/m*.xml"),
    *SHARED.glob("data/oai/*-ese.xml"),
    *SHARED.glob("data/oai/*-dc-europeana.xml"),
]
RECORDS = [
    [it for it in read_inputs([str(file)], ReadOptions()) if type(it) is Record]
    for file in sorted(FILES)
]
PIECES = [*DAMAGE, *(text.encode() for text in TEXTS + SECTIONS * 5)]
DUBLIN_CORE, *LIDO = (
    load_mapping(MappingSpec((name,), {})) for name in ("dc-finc", "lido-finc", "lido-museum")
)


def trials(rng):
    record = rng.choice(rng.choice(RECORDS))
    data = record.data
    for prefix in rng.sample(sorted(ALIASES), 4):
        alias = rng.choice(ALIASES[prefix])
        data = data.replace(f'"{PREFIXES[prefix]}"'.encode(), f'"{alias}"'.encode())
    mapping = rng.choice(LIDO) if record.context.format == "lido" else DUBLIN_CORE
    changed = Record(mutated(rng, data, PIECES), record.context, record.place)
    yield agreed_outcome(mapping, changed)
