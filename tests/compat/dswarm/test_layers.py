import pytest

from regesta.errors import BadRecord, ConfigError
from support.dswarm import function as f
from support.dswarm import load, mapping, project, save
from support.mappings import document, record
from support.mappings import load as load_native

BOOK = record("<r><n>7</n><t> Weirs </t><t> Weirs </t><s>Rivers</s></r>", "xml")
BASE = project(
    *(mapping(f"{n}/rdf:value", to) for n, to in [("n", "id"), ("t", "title"), ("s", "topic")])
)


def test_a_layer_drops_replaces_appends_and_adds(tmp_path):
    layer = """
        drop = ["topic"]
        append.title = 's | upper'
        fields.sort = 'field("title") | first | lower'
        fields.subject = 'dswarm("topic") | suffix("!")'
        [[example]]
        record = "<r><n>1</n></r>"
        expect.id = "1"
    """
    assert document(load(tmp_path, BASE, layer), BOOK) == {
        "id": "7",
        "title": [" Weirs ", " Weirs ", "RIVERS"],
        "sort": ["weirs"],
        "subject": ["Rivers!"],
    }


def test_records_need_an_id_only_once_a_native_layer_defines_it(tmp_path):
    empty = record("<r/>", "xml")
    lenient = load(tmp_path, BASE, "drop = ['topic']")
    assert (document(lenient, empty), lenient.unique_ids) == ({}, False)
    strict = load(tmp_path, BASE, """replace.id = 'dswarm("id") | prefix("x-")'""")
    assert (document(strict, BOOK)["id"], strict.unique_ids) == ("x-7", True)
    with pytest.raises(BadRecord, match='required field "id"'):
        strict.apply(empty)


def test_the_skip_filter_stays_in_force_until_it_is_dropped(tmp_path):
    saved = project(mapping("n/rdf:value", "id"), keep={"s/rdf:value": "Seas"})
    assert load(tmp_path, saved, "fields.x = 't'").apply(BOOK).skipped == "filter"
    assert document(load(tmp_path, saved, "drop = ['skip.filter']"), BOOK) == {"id": "7"}


def test_a_marc_layer_can_extend_a_project_for_marcxml(tmp_path):
    xml = """<record xmlns="http://www.loc.gov/MARC21/slim">
        <controlfield tag="001">b1</controlfield>
        <datafield tag="245" ind1="0" ind2="0">
        <subfield code="a">Weirs /</subfield></datafield></record>"""
    layer = "format = 'marc'\nfields.title = '245$a | trim_punctuation | first'"
    loaded = load(tmp_path, project(mapping("controlfield/rdf:value", "id")), layer)
    assert document(loaded, record(xml, "marcxml")) == {"id": "b1", "title": "Weirs"}


def test_redefining_a_field_names_the_mapping_that_has_it(tmp_path):
    with pytest.raises(ConfigError, match=r'already defined in .*json, mapping "to title"'):
        load(tmp_path, BASE, "fields.title = 't'")


def test_the_trace_shows_dswarm_mappings_beside_native_rules(tmp_path):
    saved = project(mapping("s/rdf:value", "topic", f("case", to="upper")))
    (rule,) = load(tmp_path, saved, "append.topic = 'n'").trace(BOOK).rules
    origins = [(str(chain.origin).rpartition("/")[2], chain.values) for chain in rule.chains]
    assert origins == [('project.json, mapping "to topic"', ["RIVERS"]), ("1.toml, line 1", ["7"])]


def test_a_verbatim_file_neither_trims_nor_normalises_nor_drops_repeats(tmp_path):
    layer = """
        format = "xml"
        verbatim = true
        fields.kept = 't | suffix(" ")'
        fields.clean = 't | trim | nfc | first'
        fields.third = 'list | split(",") | rest(2) | take(1)'
        fields.parts = 'list | split(",")'
    """
    xml = "<r><t> o\u0308</t><t> o\u0308</t><list>a,,\n\tb</list></r>"
    assert document(load_native(tmp_path, layer), record(xml, "xml")) == {
        "kept": [" o\u0308 ", " o\u0308 "],
        "clean": "ö",
        "third": [" b"],
        "parts": ["a", " b"],
    }


OAI = """<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>
<record><header><identifier>a</identifier></header><metadata><b><t>Weirs</t></b></metadata></record>
<record><header {}><identifier>b</identifier></header>
<metadata><b><t>Locks</t></b></metadata></record>
</ListRecords></OAI-PMH>"""


@pytest.fixture
def nightly(tmp_path, regesta):
    rules = (
        mapping("header/identifier/rdf:value", "id"),
        mapping("metadata/b/t/rdf:value", "title"),
    )
    save(tmp_path / "project.json", project(*rules))
    save(tmp_path / "reader.json", {"parameters": {"storage_type": "xml", "record_tag": "record"}})
    (tmp_path / "in.xml").write_text(OAI.format(""))
    settings = '[sources.a]\nfiles = "in.xml"\nmapping = "project.json"\nreader = "reader.json"'
    (tmp_path / "regesta.toml").write_text(settings)
    assert regesta("run").status == 0
    return tmp_path


def test_an_index_loses_a_record_that_its_source_deletes(nightly, regesta):
    assert [hit["id"] for hit in regesta("search", "locks", "--json").documents] == ["b"]
    (nightly / "in.xml").write_text(OAI.format('status="deleted"'))
    assert regesta("run").status == 0
    assert regesta("export").documents == [{"id": "a", "title": ["Weirs"]}]


def test_why_and_plan_work_with_a_dswarm_project(nightly, regesta):
    assert 'mapping "to title"' in regesta("why", "a").stdout
    (nightly / "more.toml").write_text("extends = 'project.json'\nappend.title = 'value(\"New\")'")
    settings = nightly / "regesta.toml"
    settings.write_text(settings.read_text().replace("project.json", "more.toml"))
    planned = regesta("plan")
    assert (planned.status, "New" in planned.stdout) == (0, True)
