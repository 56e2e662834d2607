from unicodedata import normalize

import pytest

from regesta.formats.format import parse
from regesta.formats.marc.selection import MarcSelection
from support.marc import lines, real_records, select

COUNTS = {
    "marc/real-bibs.xml.gz": 11769,
    "marc/k10plus.xml.gz": 719,
    "marc/k10plus-krimdok-utf8.mrc.gz": 269,
    "marc/dnb-comics.xml.gz": 253,
    "marc/dnb-utf8.mrc.gz": 499,
    "marc/zdb-sru.xml.gz": 53,
    "marc/b3kat-prefixed.xml": 11,
    "marc/hbz-alma.tar.gz": 232,
    "marc/gpo-covid-marc8.mrc": 181,
    "marc/gpo-covid-utf8.mrc": 181,
    "marc/gpo-covid.xml.gz": 181,
    "marc/nist-monograph-marc8.mrc.gz": 183,
    "marc/nist-monograph-utf8.mrc.gz": 183,
    "marc/nonlatin-880.xml": 30,
    "marc/nonlatin-880-utf8.mrc": 30,
    "marc/nonlatin-880.jsonl": 30,
    "marc/marc-in-json-array.json": 2,
    "oai/alma-marcxml.xml.gz": 100,
    "oai/degruyter-marcxml.xml": 10,
    "oai/ebl-marcxml.xml": 3,
}


def values(path, selector):
    selection = MarcSelection([selector])
    return [selection.read(record).values[0] for record in real_records(path)]


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_every_record_is_read_and_has_an_id(shared, name, count):
    ids = values(shared / "data" / name, select("joined", "001"))
    assert [len(found) for found in ids] == [1] * count


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("gpo-covid-utf8.mrc", "gpo-covid.xml.gz"),
        ("nist-monograph-utf8.mrc.gz", "nist-monograph-marc8.mrc.gz"),
        ("nonlatin-880-utf8.mrc", "nonlatin-880.xml"),
        ("nonlatin-880-utf8.mrc", "nonlatin-880.jsonl"),
    ],
)
def test_twins_give_the_same_record(shared, one, other):
    ones, others = (values(shared / "data/marc" / name, select("marcxml")) for name in (one, other))
    assert ones == others


def test_marc8_twins_differ_only_in_the_order_of_vietnamese_accents(shared):
    names = ("gpo-covid-utf8.mrc", "gpo-covid-marc8.mrc")
    ones, others = (values(shared / "data/marc" / name, select("marcxml")) for name in names)
    differing = [(a, b) for [a], [b] in zip(ones, others, strict=True) if a != b]
    assert len(differing) == 2
    for one, other in differing:
        assert sorted(normalize("NFD", one)) == sorted(normalize("NFD", other))


def test_de_gruyter_comes_out_as_standard_marc(shared):
    found = [lines(parse(r)) for r in real_records(shared / "data/oai/degruyter-marcxml.xml")]
    assert found[0][:3] == ["SYS235533", "001235533", "003DE-14"]
    assert "041  $aeng" in found[0]
    assert not [line for record in found for line in record if line[7:8] == "|"]
