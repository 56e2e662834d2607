import pytest

import regesta as api
from regesta.formats.format import ReadOptions
from regesta.model.record import Reject
from regesta.pipeline.convert import UNKNOWN_ID
from support.xml_pages import collection, deleted, live, marc, page

GONE = deleted("oai:x:9")
LIDO = "<lido><lidoRecID>DE-1/a</lidoRecID></lido>"


@pytest.fixture
def convert(tmp_path):
    def run(content, layer=None, **options):
        (tmp_path / "in.xml").write_text(content)
        if layer:
            (tmp_path / "m.toml").write_text(layer)
            options["mapping"] = tmp_path / "m.toml"
        found = api.documents(tmp_path / "in.xml", **options)
        return [each.cause if isinstance(each, Reject) else each for each in found]

    return run


def test_a_guessed_id_is_trusted_if_live_records_confirm_it(convert):
    deletion, _ = convert(page(GONE, live("oai:x:1", marc("1"))))
    assert deletion == {"id": "9", "record_id": "9", "_deleted": True}


@pytest.mark.parametrize(
    "others",
    [
        [],
        [live("oai:x:1", marc("9"))],
        [live("oai:x:1", marc("1")), live("oai:x:2", marc("b2"))],
        [live("oai:x:1", LIDO)],
    ],
)
def test_a_deletion_that_might_miss_or_hit_another_record_is_rejected(convert, others):
    assert convert(page(GONE, *others, request='metadataPrefix="marc21"'))[0] == UNKNOWN_ID


def test_the_command_names_the_cure_and_ends_with_status_3(tmp_path, regesta):
    (tmp_path / "in.xml").write_text(page(live("oai:x:1", marc("9")), GONE))
    done = regesta("convert", "in.xml")
    assert (done.status, [document["id"] for document in done.documents]) == (3, ["9"])
    assert "regesta run" in done.stderr


def test_an_id_that_always_comes_from_the_header_needs_no_live_record_to_confirm_it(convert):
    assert convert(page(GONE))[0]["record_id"] == "oai:x:9"
    layer = """extends = "marc-finc"\nreplace.record_id = 'meta("local_id") | first'"""
    assert convert(page(GONE), layer)[0]["id"] == "9"


def test_a_record_that_its_own_leader_deletes_is_no_guess(convert):
    (deletion,) = convert(page(live("oai:x:1", marc("b2").replace("00000n", "00000d"))))
    assert deletion == {"id": "b2", "record_id": "b2", "_deleted": True}


def test_the_records_of_one_payload_share_its_header(convert):
    record = live("x", collection("a", "b")).replace("</header>", "<setSpec>s</setSpec></header>")
    layer = (
        """format = "marc"\nfields.id = '001'\nfields.from_header = 'meta("parent"), meta("set")'"""
    )
    assert convert(page(record), layer) == [{"id": id, "from_header": ["x", "s"]} for id in "ab"]


def test_a_nested_record_passes_through_with_its_parent(convert):
    documents = convert('<ead><c id="a"><c id="b"/></c></ead>', reading=ReadOptions(record="c"))
    assert documents == [{"@id": "a"}, {"@id": "b", "_parent": "a"}]


def test_a_project_needs_no_guess(tmp_path, regesta):
    (tmp_path / "in").mkdir()
    project = "[sources.a]\nfiles = 'in'\nmode = 'updates'\nparams.source_id = '3'"
    (tmp_path / "regesta.toml").write_text(project)
    records = (
        live("oai:x:1", marc("9")),
        live("oai:x:9", marc("b")),
        live("y", collection("c", "d")),
    )
    for name, content in (("1.xml", page(*records)), ("2.xml", page(live("z", marc("e")), GONE))):
        (tmp_path / "in" / name).write_text(content)
        assert regesta("run").status == 0
    assert sorted(each["record_id"] for each in regesta("export").documents) == ["9", "c", "d", "e"]
