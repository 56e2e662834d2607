import pytest

from regesta.errors import InputError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.formats.xml.oai import read_reply
from regesta.formats.xml.parser import parse_xml
from regesta.model.record import Notice

FILES = {
    "oai/fotothek-dc-europeana.xml": ("dc", 31),
    "oai/degruyter-marcxml.xml": ("marcxml", 10),
    "oai/ebl-marcxml.xml": ("marcxml", 3),
    "oai/slub-libero-mab.xml.gz": ("xml", 5),
    "oai/alma-marcxml.xml.gz": ("marcxml", 100),
    "oai/erasmus-dc-deletions.xml": ("dc", 81),
    "oai/erasmus-getrecord-deleted.xml": ("dc", 1),
    "oai/kenom-lido.xml.gz": ("lido", 20),
    "oai/arkivportalen-ese.xml": ("ese", 42),
    "oai/harvard-mods.xml.gz": ("xml", 10),
    "oai/bnf-prefixed.xml": ("dc", 1),
    "oai/zenodo/ListRecords-??.xml*": ("dc", 209),
    "marc/real-bibs.xml.gz": ("marcxml", 11769),
    "marc/k10plus.xml.gz": ("marcxml", 719),
    "marc/dnb-comics.xml.gz": ("marcxml", 253),
    "marc/zdb-sru.xml.gz": ("marcxml", 53),
    "marc/b3kat-prefixed.xml": ("marcxml", 11),
    "marc/hbz-alma.tar.gz": ("marcxml", 232),
    "marc/gpo-covid.xml.gz": ("marcxml", 181),
    "marc/nonlatin-880.xml": ("marcxml", 30),
    "lido/nationalmuseum-sweden.xml.gz": ("lido", 5309),
    "lido/nationalmuseum-sweden-later.tar.gz": ("lido", 3247),
    "lido/romania-inp.xml.gz": ("lido", 486),
    "lido/marburg-herrenhausen.xml.gz": ("lido", 218),
    "lido/marburg-bamberg.xml.gz": ("lido", 70),
    "lido/design-museum-gent.xml.gz": ("lido", 271),
    "lido/kiel-medical.xml": ("lido", 10),
    "lido/v1.1-primavera.xml": ("lido", 1),
    "lido/v1.1-fontana-del-moro.xml": ("lido", 3),
    "lido/ddb": ("lido", 23),
    "lido/german-mixed": ("lido", 43),
    "lido/finland-*.xml": ("lido", 2),
    "xcurator/tin-adlib.xml": ("xml", 329),
    "other/bronbeek-edm.tar.gz": ("edm", 507),
    "other/ead-nationaal-archief.xml.gz": ("xml", 370, "c[0-9]*"),
    "other/ead-koch.xml.gz": ("xml", 403, "c"),
    "other/mets-mods-slub.xml.gz": ("xml", 49, "mods"),
    "other/mods-dpla-*.xml": ("xml", 2),
}


@pytest.mark.parametrize("name", FILES)
def test_a_real_file_gives_its_count_without_repairs(shared, name):
    format, count, *element = FILES[name]
    options = ReadOptions(record=element[0] if element else None)
    pieces = read_inputs([str(shared / "data" / name)], options)
    found = [(p.context.format, parse_xml(p).repairs) for p in pieces if type(p) is not Notice]
    assert found == [(format, ())] * count


@pytest.mark.parametrize(
    ("name", "message"),
    [("bepress-error.xml", "idDoesNotExist"), ("harvard-listsets.xml.gz", "ListSets reply")],
)
def test_a_real_reply_without_records_is_an_error(shared, name, message):
    with pytest.raises(InputError, match=message):
        list(read_inputs([str(shared / "data/oai" / name)], ReadOptions()))


def test_a_real_chain_of_pages_ends_without_a_token(shared):
    pages = [shared / f"data/oai/zenodo/ListRecords-{number}.xml" for number in ("05", "09", "08")]
    replies = [read_reply(page.read_bytes()) for page in pages]
    assert [(r.whole, bool(r.token)) for r in replies] == [
        (True, True),
        (True, True),
        (True, False),
    ]
