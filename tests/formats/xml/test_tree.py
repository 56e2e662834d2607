"""The compiled tree against lxml: it answers the same, or not at all."""

import gzip
from io import BytesIO
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.errors import BadRecord, InputError
from regesta.formats.format import ReadOptions
from regesta.formats.xml.compiled.xpath import parse_xpath
from regesta.formats.xml.parser import parse_xml
from regesta.formats.xml.splitter import split
from regesta.mapping.native.selectors.xpath import FAST
from regesta.model.record import Context, Header, Place, Record
from support import unavailable
from support.xml_samples import BRANCHING, EVERYTHING, agrees, damaged, some_record, some_xpath

rngs = st.integers().map(Random)


@pytest.fixture(scope="module")
def reader():
    if not FAST:
        unavailable("the package was installed without a C compiler")
    from regesta.formats.xml.compiled.tree import TreeReader

    return TreeReader({})


def record(text, envelope=""):
    return Record(text.encode(), Context("xml", envelope), Place("in"))


def is_well_formed(made):
    try:
        return not parse_xml(made).repairs
    except BadRecord:
        return False


@given(rngs)
def test_markup_is_read_and_written_as_by_lxml(reader, rng):
    made = some_record(rng)
    assert agrees(reader, made, *EVERYTHING) or not is_well_formed(made)


def test_a_damaged_record_is_read_as_by_lxml_or_declined(reader):
    rng = Random(1)
    records = [damaged(some_record(rng), rng) for _ in range(2000)]
    taken = [agrees(reader, each, *EVERYTHING) for each in records]
    assert 100 < sum(taken) < 1000


@given(rngs)
@settings(max_examples=300)
def test_xpath_is_answered_as_by_lxml(reader, rng):
    assert agrees(reader, BRANCHING, some_xpath(rng))


@pytest.mark.parametrize(
    "text",
    [
        "<a>" * 300 + "</a>" * 300,
        f"<{'a' * 60_000}/>",
        '<a xmlns:p="urn:p" xmlns:q="urn:p" p:k="" q:k=""/>',
        '<a xmlns="not a URI"/>',
        "<a/><a/>",
    ],
    ids=["deep", "long name", "one attribute twice", "bad namespace", "two roots"],
)
def test_what_lxml_may_refuse_is_left_to_it(reader, text):
    assert reader.read(record(text)) is None


@pytest.mark.parametrize(
    "text", ["a[. = 1]", "a[1.5]", "a[last() - 1]", "name()", "following::a", "a[/b]", "comment()"]
)
def test_rare_xpath_is_left_to_lxml(text):
    assert parse_xpath(text, {}) is None


def test_the_header_and_the_payload_are_found_in_an_envelope(reader):
    data = (
        "<record><header><identifier> a&amp;b </identifier><setSpec>s</setSpec></header>"
        "<metadata><collection><a>x</a></collection></metadata><about/></record>"
    )
    parsed = reader.read(record(data, "oai"))
    assert (parsed.header, parsed.body.to_xml()) == (Header("a&b", "", ("s",)), "<a>x</a>")
    deleted = data.replace("<header>", '<header status="deleted">')
    assert reader.read(record(deleted, "oai")) is None


def test_real_records_are_read_as_by_lxml(reader, shared):
    agreed = []
    for path in (*shared.glob("data/lido/**/*.xml*"), *shared.glob("data/oai/**/*.xml*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        try:
            pieces = [*split(BytesIO(content), path.name, ReadOptions())]
        except InputError:
            continue
        records = [it for it in pieces if type(it) is Record and b"etadata" in it.data][:20]
        agreed += [agrees(reader, it, ".") for it in records if b'"deleted"' not in it.data]
    assert all(agreed)
    assert len(agreed) > 300
