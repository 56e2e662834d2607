from itertools import islice

import pytest

import regesta
from regesta.editor.collection import RecordQuery, draft_statistics, find_record, plan_of
from regesta.editor.draft import Draft, saved_text
from regesta.editor.edits import MapField
from regesta.editor.preview import preview
from regesta.editor.records import LAST
from regesta.editor.workspace import workspace_for_files, workspace_for_source
from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import MappingSpec
from support.projects import MAPPING, books, oai_xml

CSV = "no,name,kind,note\n1,Jug,pot,\n2,,tool,\n3,Weir lock,pot;tool,old\n,Lost,pot,\n"
SAVED = """format = "csv"
[fields]
id = 'no | prefix("o-")'
title = 'name | first'
"""
EDITED = SAVED.replace("name | first", 'name | replace(" lock") | first') + (
    "aside = { from = 'note', hidden = true }\n"
    """credit = 'kind | split(";") | lookup("kinds", keep=true)'\n[tables.kinds]\npot = 'Pot'\n"""
)
ALIKE = "<record><n>1</n><a><n>1</n></a><b><n>1</n></b></record>"
MARC = "=001  b17\n=245  10$aWeirs :$bb17 /$cby Ann.\n=650  \\0$aWeirs :\n"


def test_each_segment_has_the_values_after_it_even_where_chains_share_a_line(editing):
    text = (
        "format = 'csv'\nfields.a = { from = ['kind | split(\";\")', 'name | upper'], "
        "then = 'last', when = 'note' }"
    )
    block = editing("a.csv", CSV).preview(text, 3).rules[0].parts[0].block
    chains = (*block.sources, block.then, *block.when)
    assert [[segment.values for segment in chain.segments] for chain in chains] == [
        [["pot;tool"], ["pot", "tool"]],
        [["Weir lock"], ["WEIR LOCK"]],
        [["WEIR LOCK"]],
        [["old"]],
    ]


@pytest.mark.parametrize(
    ("name", "records", "text", "read"),
    [
        ("a.mrk", MARC, "format = 'marc'\nfields.t = '245$ab'", ["245$a", "245$b"]),
        ("a.mrk", MARC, "format = 'marc'\nfields.t = 'field(\"u\")'\nfields.u = '001'", ["001"]),
        ("a.xml", '<record n="1"><n>1</n><m>1</m></record>', "format='xml'\nfields.t='n'", ["n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = 'b/n'", ["b/n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = 'n'", ["n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = './/n'", ["n", "a/n", "b/n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = { each = 'a', fields.x = 'n' }", ["a/n"]),
        ("a.json", '[{"a": {"n": 1}, "b": {"n": 1}}]', "format='json'\nfields.t='b.n'", ["b.n"]),
        ("a.mrk", MARC, "format = 'marc'\nfields.t = { each = '650', fields.x = '$a' }", ["650$a"]),
    ],
)
def test_a_rule_highlights_the_nodes_that_it_read_and_no_others_with_their_value(
    editing, name, records, text, read
):
    shown = editing(name, records).preview(text)
    assert [
        shown.nodes[session].selector for it in shown.reads["t"] for session in it.nodes
    ] == read


def test_of_marc_fields_with_equal_values_only_those_that_gave_the_value_are_highlighted(editing):
    marc = "=650  \\0$aWeirs$zKent\n=650  \\0$aLocks$zKent\n=650  \\7$aLocks$zKent\n"
    text = "format = 'marc'\nfields.t = '650[ind2=0]$az'\nfields.u.each = '650[ind2=7]'\n"
    reads = editing("a.mrk", marc).preview(f"{text}fields.u.fields.x = '$z'").reads
    assert [(it.value, it.nodes) for it in reads["t"]] == [
        ("Weirs Kent", [4, 5]),
        ("Locks Kent", [7, 8]),
    ]
    assert [it.nodes for it in reads["u.x"]] == [[11]]


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("a.mrk", MARC),
        ("a.xml", oai_xml("oai:x:1", "Weirs", "b1")),
        ("a.xml", '<record xmlns:o="urn:o" o:a="1"><o:b c="2"><d.e>3</d.e></o:b><f/></record>'),
        ("a.json", '[{"a b": 1, "c": [{"d.e": "x"}, {"d.e": "y"}]}]'),
    ],
)
def test_pointing_at_any_value_gives_a_rule_that_finds_it(editing, name, records):
    session = editing(name, records)
    nodes = [node for node in session.preview().nodes if node.value]
    session.edit(*(MapField(f"f{number}", node.selector) for number, node in enumerate(nodes)))
    document = session.preview().document
    assert len(nodes) > 2
    assert [it for n, it in enumerate(nodes) if it.value not in map(str, document[f"f{n}"])] == []


@pytest.mark.parametrize(
    ("query", "after", "found"),
    [
        (RecordQuery("text", "WEIR"), 1, 3),
        (RecordQuery("id", "o-2"), 3, 2),
        (RecordQuery("id", "jug"), 3, 1),
        (RecordQuery("filled", "aside"), 1, 3),
        (RecordQuery("text", "sluice"), 1, None),
        (RecordQuery("source", "note"), 3, 3),
        (RecordQuery("changed", "title"), 1, 3),
        (RecordQuery("empty", "title"), 2, 2),
        (RecordQuery("rejected", "id"), 1, 4),
        (RecordQuery("rejected", "title"), 1, None),
        (RecordQuery("violation"), 1, 3),
    ],
)
def test_a_search_wraps_round_to_the_next_record_of_a_kind(editing, query, after, found):
    assert find_record(editing("a.csv", CSV, SAVED).workspace, Draft(EDITED), query, after) == found


def test_the_statistics_count_unread_fields_empty_targets_violations_and_misses(editing):
    failing = "[[example]]\nrecord.no = 1\nexpect.id = 'other'\n"
    draft = Draft(EDITED.replace("'note'", "'no'") + failing)
    found = draft_statistics(editing("a.csv", CSV, SAVED).workspace, draft, None)
    (misses,) = found.profile.mapping.lookup_misses
    assert [each.selector for each in found.profile.formats[0].unread] == ["note"]
    assert [found.filled[name] for name in ("id", "title", "images.url")] == [3, 2, 0]
    assert [(each.field, each.count) for each in found.violations] == [("credit", 1)]
    assert [(each.value, each.count) for each in misses.commonest] == [("tool", 2)]


def test_the_plan_for_a_file_compares_the_draft_with_the_saved_mapping(editing):
    plan = plan_of(editing("a.csv", CSV, SAVED).workspace, Draft(EDITED))
    (example,) = plan.fields["title"].changed.examples
    assert (plan.updated.count, plan.fields["credit"].gained.count, plan.rejects) == (3, 3, {})
    assert (example.id, example.old, example.new) == ("o-3", "Weir lock", "Weir")


def test_a_project_shows_its_stored_records_and_plans_against_what_is_published(library, tmp_path):
    library.sources["other"] = {"files": "more"}
    library.write("data/a.jsonl", books(3))
    library.write("more/b.jsonl", books(3, 5))
    library.map_with(MAPPING)
    library.map_with(MAPPING, "other")
    library.run()
    library.remove("more/b.jsonl")
    project, draft = library.project, Draft(MAPPING.replace("title | first", "title | upper"))
    workspace = workspace_for_source(project, project.sources[1], tmp_path / "scratch")
    assert [n for n, _ in islice(workspace.records.read_from(LAST, backwards=True), 9)] == [5, 4]
    assert preview(workspace, draft, 6).document == {"id": "b3", "title": ["BOOK 3"]}
    assert find_record(workspace, draft, RecordQuery("id", "b4"), 4) == 5
    assert plan_of(workspace, draft).fields["title"].changed.count == 2
    assert library.titles()["b3"] == "Book 3"


def test_a_source_with_only_a_preset_gets_a_layer_that_extends_it(plain_library, tmp_path):
    plain_library.write("data/a.mrk", MARC)
    project = plain_library.project
    workspace = workspace_for_source(project, project.sources[0], tmp_path / "scratch")
    assert saved_text(workspace).text == 'extends = "marc-finc"\n'
    assert workspace.notes[0].endswith('mapping = "mappings/main.toml"')
    assert preview(workspace, Draft(workspace.initial_text), 0).document["record_id"] == "b17"


def test_a_file_that_other_sources_use_too_is_said_to_be_so(library, tmp_path):
    library.sources["other"] = {"files": "more", "mapping": "other.toml"}
    library.sources["main"]["mapping"] = "house.toml"
    (library.folder / "house.toml").write_text(MAPPING)
    (library.folder / "other.toml").write_text('extends = "house.toml"')
    library.write("data/a.jsonl", books(1))
    library.write("more/a.jsonl", books(1))
    project = library.project
    main, other = (
        workspace_for_source(project, it, tmp_path / "x").notes for it in project.sources
    )
    assert "house.toml also applies to other" in main[0]
    assert other == []


def opened_on(folder, name, records, *layers):
    (folder / name).write_text(records)
    spec = MappingSpec(layers)
    return workspace_for_files([name], spec, ReadOptions(), None, folder / "scratch")


@pytest.mark.parametrize(
    ("layers", "target"),
    [
        ((), "topic"),
        (("lido-museum",), "epoch"),
        (("ours.toml",), "topic"),
        (("new.toml",), "epoch"),
    ],
)
def test_the_fields_on_offer_are_those_of_the_preset_in_use(tmp_path, monkeypatch, layers, target):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.toml").write_text('extends = "lido-finc"')
    lido = '<lido xmlns="http://www.lido-schema.org"><lidoRecID>1</lidoRecID></lido>'
    fields = opened_on(tmp_path, "a.xml", lido, *layers).schema.fields
    assert {"topic", "epoch"} & {it.name for it in fields} == {target}


def test_a_file_that_happens_to_be_there_does_not_replace_the_preset_asked_for(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mapping.toml").write_text("format = 'marc'\nfields.id = '001'")
    with pytest.raises(ConfigError, match=r"-m marc-finc -m NEW\.toml"):
        opened_on(tmp_path, "a.mrk", MARC, "marc-finc")
    (tmp_path / "mapping.toml").write_text("extends = 'marc-finc'")
    assert opened_on(tmp_path, "a.mrk", MARC, "marc-finc").file == tmp_path / "mapping.toml"


def test_a_run_tells_each_stage_and_the_records_that_it_maps_anew(plain_library):
    plain_library.write("data/a.jsonl", books(3))
    plain_library.map_with(MAPPING)
    plain_library.run()
    plain_library.map_with(MAPPING.replace("title | first", "title | upper"))
    stages = []
    regesta.run(plain_library.project, jobs=1, on_stage=stages.append)
    assert [(it.number, it.of, it.records) for it in stages] == [
        (1, 5, 0),
        (2, 5, 0),
        (2, 5, 3),
        (3, 5, 0),
        (4, 5, 0),
        (5, 5, 0),
    ]
