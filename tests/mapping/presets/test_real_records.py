import json
import re
from functools import cache
from itertools import islice

import pytest

from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.mapping.loader import load_mapping
from regesta.mapping.native.examples import run_examples
from regesta.mapping.native.layers import PRESETS, preset_names, read_layers
from regesta.mapping.protocol import MappingSpec
from regesta.model.record import Record
from regesta.model.schema_loader import load_schema

SAMPLES = [
    *("oai/fotothek-dc-europeana.xml", "oai/erasmus-dc-deletions.xml", "oai/arkivportalen-ese.xml"),
    *("oai/degruyter-marcxml.xml", "oai/ebl-marcxml.xml", "oai/kenom-lido.xml.gz"),
    *("marc/real-bibs.xml.gz", "marc/hbz-alma.tar.gz", "marc/nonlatin-880.xml"),
    *("lido/ddb", "lido/german-mixed", "lido/v1.1-primavera.xml", "lido/romania-inp.xml.gz"),
    "other/bronbeek-edm.tar.gz",
]
PARAMS = {"source_id": "9", "institution": "DE-9", "mega_collection": "Tests"}
MINIMUM = {"id", "record_id", "title", "access_facet", "recordtype", "format", *PARAMS}
PARALLEL = {
    "author": "author_role",
    "author2": "author2_role",
    "hierarchy_parent_id": "hierarchy_parent_title",
    "hierarchy_top_id": "hierarchy_top_title",
    "long_lat_label": "long_lat",
}


@pytest.fixture(scope="module")
def documents(shared):
    mapping = load_mapping(MappingSpec((), params=PARAMS))

    @cache
    def convert(name, most=3000):
        pieces = read_inputs([str(shared / "data" / name)], ReadOptions())
        records = islice((piece for piece in pieces if isinstance(piece, Record)), most)
        mapped = map(mapping.apply, records)
        return [result.documents[0] for result in mapped if not result.deleted]

    return convert


@pytest.fixture(scope="module")
def formats(shared):
    return set(json.loads((shared / "data/schemas/finc-formats.json").read_bytes()))


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_passes_its_own_examples(name, tmp_path):
    results = list(run_examples(read_layers([name], tmp_path)))
    assert results
    assert [str(result) for result in results if result.faults] == []


@pytest.mark.parametrize("name", SAMPLES)
def test_real_records_fit_the_finc_schema(name, documents, formats, shared):
    file = shared / "data/schemas/finc-2019/schema.xml"
    schema = load_schema(str(file))
    copied = set(re.findall(r'dest="([^"]+)"', file.read_text(encoding="utf-8"))) - {"allfields"}
    assert documents(name)
    for document in documents(name):
        schema.check(document)
        assert set(document) >= MINIMUM
        assert not copied & set(document)
        assert re.fullmatch(r"finc-9-[A-Za-z0-9_-]+", document["id"])
        assert set(document["format"]) <= formats
        assert re.fullmatch(r"\d{4}", document.get("publishDateSort", "0000"))
        for one, other in PARALLEL.items():
            assert one not in document or len(document[one]) == len(document[other])


@pytest.mark.parametrize("table", ["carriers.csv", "online-forms.csv", "dc-types.csv"])
def test_the_tables_give_only_formats_that_finc_knows(table, formats):
    rows = (PRESETS / "finc" / table).read_text(encoding="utf-8").splitlines()
    assert {row.partition(",")[2] for row in rows} - formats <= {""}


def texts(documents):
    for document in documents:
        for name, value in document.items():
            if name != "fullrecord":
                yield from value if isinstance(value, list) else [value]


def test_fotothek_comes_out_clean(documents):
    pictures = documents("oai/fotothek-dc-europeana.xml")
    assert len({picture["id"] for picture in pictures}) == 31
    assert not [text for text in texts(pictures) if re.search(r"\n|  |unknown|XXX", text)]
    assert all(picture["language"] == ["German"] for picture in pictures)
    years = [year for picture in pictures for year in picture.get("publishDate", [])]
    assert {"1617", "1730"} <= set(years)
    assert all(re.fullmatch(r"\d{4}", year) for year in years)
    assert pictures[0]["author"] == ["DDZ", "Buchner, Paul <1531>"]
    assert pictures[0]["author_role"] == ["pht", ""]


def test_de_gruyter_comes_out_clean(documents):
    books = documents("oai/degruyter-marcxml.xml")
    assert not [text for text in texts(books) if re.search(r"(^| )\|\S", text)]
    assert all(book["format"] == ["eBook"] and book["isbn"] for book in books)
    assert books[0]["id"] == "finc-9-235533"
    assert books[0]["title"] == "The Household : Informal Order around the Hearth"


def test_nationalmuseum_gets_an_id_for_each_object(documents):
    paintings = documents("lido/nationalmuseum-sweden.xml.gz", None)
    assert {painting["record_id"] for painting in paintings} == {"/Museu:000000"}
    assert len({painting["id"] for painting in paintings}) == 5309
    assert all(painting["thumbnail"].startswith("http") for painting in paintings)


def test_a_former_attribution_is_no_author(documents):
    paintings = documents("lido/nationalmuseum-sweden.xml.gz", None)
    assert not [p for p in paintings if "tidigare attribution" in p.get("author_role", [])]
    assert [p for p in paintings if "tidigare attribution" in p.get("author2_role", [])]


def test_an_exhibition_does_not_date_an_object(documents):
    objects = {item["record_id"]: item for item in documents("lido/design-museum-gent.xml.gz")}
    assert objects["530004653"]["publishDate"] == ["1885"]


def test_a_deletion_has_the_id_that_its_record_had(regesta, tmp_path):
    header = "<identifier>oai:example.org:7</identifier></header>"
    title = '<title xmlns="http://purl.org/dc/elements/1.1/">Weirs</title>'
    dc = f'<dc xmlns="http://www.openarchives.org/OAI/2.0/oai_dc/">{title}</dc>'
    live = f"<header>{header}<metadata>{dc}</metadata>"
    (tmp_path / "page.xml").write_text(
        '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>'
        f'<record>{live}</record><record><header status="deleted">{header}</record>'
        "</ListRecords></OAI-PMH>"
    )
    written, deleted = regesta("convert", "page.xml", "--param", "source_id=9").documents
    assert deleted == {"id": written["id"], "record_id": "oai:example.org:7", "_deleted": True}
