"""MARC records to start from: invented ones, and real ones if the sample data is there."""

from functools import cache

from fuzz.mutation import mutated
from regesta.model.record import Record
from support import SHARED
from support.marc import real_records
from support.marc_samples import DAMAGE, some_binary, some_xml

_SAMPLES = (
    *("b3kat-prefixed.xml", "nonlatin-880.xml", "dnb-utf8.mrc.gz", "gpo-covid-marc8.mrc"),
    *("k10plus-krimdok-utf8.mrc.gz", "nist-monograph-marc8.mrc.gz", "nonlatin-880-utf8.mrc"),
)


@cache
def real(format=None):
    paths = [SHARED / "data/marc" / name for name in _SAMPLES]
    found = [record for path in paths if path.exists() for record in real_records(path)]
    return [record for record in found if format in (None, record.context.format)]


def some_record(rng):
    """Return a random record, which is more often damaged than not."""
    if rng.random() < 0.2 and real():
        record = rng.choice(real())
    else:
        record = rng.choice([some_binary, some_xml])(rng)
    if rng.random() < 0.3:
        return record
    return Record(mutated(rng, record.data, DAMAGE), record.context, record.place)
