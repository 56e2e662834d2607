import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regesta
from regesta.editor.edits import (
    AddCondition,
    AddEntry,
    AddSkip,
    AddStep,
    MapField,
    MoveStep,
    RemoveRule,
    RevertRule,
    SetFlag,
    SetSegment,
)
from regesta.editor.examples import KeepExample, RenewExamples
from regesta.editor.toml_writer import set_value
from regesta.errors import ConfigError
from support import dswarm
from support.projects import oai_xml

CSV = "no,name,kind,maker,role\n1,Jug,pot,Weir,potter\n2,Lock,tool,,\n"
XML = """<list><record><no>1</no><by>Weir</by><by>Moss</by><as>potter</as><as>painter</as>
<photo><file>a.jpg</file><note>front</note></photo><photo><file>b.jpg</file></photo></record>
<record><no>2</no></record></list>"""
MARC = "=LDR  00000nam a2200000   4500\n=001  b17\n=100  1\\$aWeir, Ann,$4aut\n=245  10$aWeirs {dollar}5 /\n"  # noqa: E501
OAI_MARC = """<record xmlns="http://www.openarchives.org/OAI/2.0/">
<header><identifier>oai:x:1</identifier></header><metadata>
<record xmlns="http://www.loc.gov/MARC21/slim"><leader>00000nam a2200000   4500</leader>
<controlfield tag="001">b17</controlfield></record></metadata></record>"""
FIRST = ["base", "from", 0]
COMMENTED = """\
# Our objects.
format = "csv"

[fields]
id    = 'no | first'  # never the row number
# What visitors see
title = 'name | first'  # as on the label
kind.from = [
    'kind',   # the keeper's word
    'value("object")',
]
kind.then = 'first'

[skip]
lent = 'kind | is("loan")'
"""


def test_pointing_gives_each_field_the_shape_that_the_schema_asks_for(editing):
    text = editing("a.csv", CSV).edit(
        MapField("id", "no"),
        MapField("title", "name"),
        MapField("title", "kind"),
        MapField("keywords", "kind"),
        MapField("keywords", "role"),
        MapField("years", "no"),
    )
    assert text.endswith(
        "[fields]\nid = 'no | first'\ntitle = 'name else kind | first'\nkeywords = 'kind, role'\n"
        "years = 'no | year_range | widest'\n"
    )


def test_pointing_at_parts_makes_objects_from_groups_and_from_parallel_lists(editing):
    session = editing("a.xml", XML)
    session.edit(
        MapField("images.url", "photo/file"),
        MapField("images.caption", "photo/note"),
        MapField("images.owner", "no"),
        MapField("people.name", "by"),
        MapField("people.role", "as"),
        MapField("creators", 'field("people") | pluck("name")'),
        MapField("creators", "no"),
    )
    assert session.preview().document["images"] == [
        {"url": "a.jpg", "caption": "front", "owner": "1"},
        {"url": "b.jpg", "owner": "1"},
    ]
    assert session.preview().document["people"] == [
        {"name": "Weir", "role": "potter"},
        {"name": "Moss", "role": "painter"},
    ]
    assert session.preview().document["creators"] == ["Weir", "Moss", "1"]


def test_a_marc_field_becomes_an_object_and_another_tag_is_refused_with_the_cure(editing):
    session = editing("a.mrk", MARC)
    session.edit(MapField("people.name", "100$a"), MapField("people.role", "100$4"))
    assert session.preview().document == {"people": [{"name": "Weir, Ann,", "role": "aut"}]}
    with pytest.raises(ConfigError, match="Map it to a field of its own"):
        session.edit(MapField("people.ids", "245$a"))


def test_edits_keep_comments_order_and_alignment(editing):
    text = editing("a.csv", CSV, COMMENTED).edit(
        AddStep("id", FIRST, "prefix", {"text": 'o"'}),
        AddCondition("title", FIRST, "kind", "is", "pot"),
        AddStep("kind", FIRST, "lookup", {"table": "kinds", "keep": "true"}),
        SetFlag("kind", "required", True),
        AddEntry("kinds", "pot", "Potter's work"),
        MapField("credit", "maker"),
    )
    assert (
        text
        == """\
# Our objects.
format = "csv"

[fields]
id    = 'no | prefix("o\"\"") | first'  # never the row number
# What visitors see
title = { from = 'name | first', when = 'kind | is("pot")' }  # as on the label
kind.from = [
    'kind | lookup("kinds", keep=true)',   # the keeper's word
    'value("object")',
]
kind.required = true
kind.then = 'first'
credit = 'maker | first'

[skip]
lent = 'kind | is("loan")'

[tables.kinds]
pot = '''Potter's work'''
"""
    )


HEAD = "format = 'csv'\n[fields]\nid = 'no'\n"


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        (
            "k = [\n 'kind', # one\n # two\n 'name',\n]\n",
            SetFlag("k", "required", True),
            "# one\n# two\nk = { from = ['kind', 'name'], required = true }\n",
        ),
        (
            "k.from = 'kind'\nk.when = 'no' # why\n",
            MapField("k", "name"),
            "# why\nk.from = [{ from = 'kind', when = 'no' }, 'name']\n",
        ),
        (
            "\n# Left out\n[skip] # all\na = 'role'\n",
            MapField("k", "name"),
            "k = 'name'\n\n# Left out\n[skip] # all\na = 'role'\n",
        ),
        (
            "\n[fields.k]\nfrom = 'kind' # gone\n\n# Names\n[fields.n]\nfrom = 'name'\n",
            RemoveRule("k"),
            "\n# Names\n[fields.n]\nfrom = 'name'\n",
        ),
        (
            "k = '''\nkind\n  | lower'''\n",
            AddStep("k", FIRST, "first"),
            "k = '''\nkind\n  | lower\n  | first'''\n",
        ),
    ],
)
def test_comments_and_line_breaks_stay_with_what_they_belong_to(editing, before, edit, after):
    assert editing("a.csv", CSV, HEAD + before).edit(edit) == HEAD + after


def test_a_file_with_only_a_comment_can_be_pointed_into(editing):
    session = editing("a.csv", CSV, "# Our objects")
    assert session.edit(MapField("id", "no")).startswith('# Our objects\nformat = "csv"\n')
    assert session.preview().document == {"id": "1"}


def test_an_override_keeps_the_table_file_of_a_layer_in_another_folder(editing, tmp_path):
    (tmp_path / "house").mkdir()
    (tmp_path / "house/kinds.csv").write_text("pot,Pot\n")
    (tmp_path / "house/base.toml").write_text(f"{HEAD}k = 'kind | lookup(\"kinds.csv\")'")
    session = editing("a.csv", CSV, below=["house/base.toml"])
    assert 'lookup("house/kinds.csv") | upper' in session.edit(AddStep("k", FIRST, "upper"))
    assert session.preview().document["k"] == ["POT"]


def test_steps_are_moved_retyped_and_removed_and_a_rule_goes_with_its_selector(editing):
    session = editing(
        "a.csv", CSV, "format = 'csv'\nfields.id = 'no'\nfields.a = 'name | lower | upper'\n"
    )
    assert "'name | upper | lower'" in session.edit(MoveStep("a", FIRST, 2))
    assert "'kind | lower'" in session.edit(
        SetSegment("a", FIRST, 1, ""), SetSegment("a", FIRST, 0, "kind")
    )
    assert session.edit(SetSegment("a", FIRST, 0, "")) == "format = 'csv'\nfields.id = 'no'\n"


@pytest.mark.parametrize(
    ("test", "value", "holds"),
    [("is", "Weir", [1]), ("is_not", "Weir", [2]), ("exists", "", [1]), ("none", "", [2])],
)
def test_a_condition_and_a_skip_hold_for_the_same_records(editing, test, value, holds):
    session = editing("a.csv", CSV, COMMENTED)
    session.edit(AddCondition("title", FIRST, "maker", test, value))
    assert [n for n in (1, 2) if "title" in session.preview(number=n).document] == holds
    session.edit(AddSkip("ours", "maker", test, value))
    assert [n for n in (1, 2) if session.preview(number=n).status == "skipped"] == holds


def test_a_presets_rule_is_overridden_added_to_dropped_and_brought_back(editing):
    session = editing("a.mrk", MARC, below=["marc-finc"], schema="finc")
    before = session.preview().document
    rule = next(each for each in session.preview().rules if each.name == "title_short")
    assert (rule.parts[0].section, rule.parts[0].layers) == ("inherited", ["marc-finc"])
    text = session.edit(
        AddStep("title_short", FIRST, "upper"), MapField("topic", "100$4"), RemoveRule("fullrecord")
    )
    assert {key: list(value) for key, value in tomllib.loads(text).items()} == {
        "drop": ["fullrecord"],
        "replace": ["title_short"],
        "append": ["topic"],
    }
    after = session.preview().document
    assert (after["title_short"], after["topic"]) == ("WEIRS $5", ["aut"])
    assert "fullrecord" not in after
    session.edit(RevertRule("title_short"), RevertRule("topic"), RevertRule("fullrecord"))
    assert session.preview().document == before


@pytest.mark.parametrize(
    ("preset", "name", "records"),
    [("marc-finc", "a.mrk", MARC), ("dc-finc", "a.xml", oai_xml("oai:x:1", "Weirs", "b1"))],
)
def test_overriding_a_presets_rules_without_a_change_gives_the_same_document(
    editing, preset, name, records
):
    session = editing(name, records, below=[preset], schema="finc", source_id="3")
    before = session.preview()
    long_ones = [it for it in before.rules if len(it.parts[0].block.sources) != 1][:8]
    session.edit(
        *(SetFlag(it.name, "required", False) for it in long_ones if "skip" not in it.name)
    )
    assert len(tomllib.loads(session.draft.text)["replace"]) >= 3
    assert (session.preview().problems, session.preview().document) == ([], before.document)


def test_a_dswarm_projects_rule_is_overridden_in_the_own_layer(editing, tmp_path):
    saved = dswarm.project(dswarm.mapping("by/rdf:value", "maker"))
    written = dswarm.save(tmp_path / "project.json", saved).read_bytes()
    session = editing(
        "a.xml", "<r><no>1</no><by>Weir</by><by>Weir</by></r>", below=["project.json"]
    )
    assert [each.values for each in session.preview().inherited["maker"]] == [["Weir", "Weir"]]
    assert session.edit(AddStep("maker", FIRST, "upper")).strip() == (
        "[replace]\nmaker.from = 'dswarm(\"maker\") | upper'\nmaker.repeats = true"
    )
    session.save()
    assert session.preview().document["maker"] == ["WEIR", "WEIR"]
    assert (tmp_path / "project.json").read_bytes() == written


@pytest.mark.parametrize(
    ("name", "records", "mapping"),
    [
        ("a.csv", CSV, COMMENTED),
        ("a.mrk", MARC, 'extends = "marc-finc"\n'),
        ("a.xml", XML, "format = 'xml'\nfields.id = 'no'\nfields.by = 'by'\n"),
        ("a.xml", OAI_MARC, 'extends = "marc-finc"\n'),
        ("a.xml", oai_xml("oai:x:1", "Weirs &amp; '''locks", "b1"), 'extends = "dc-finc"\n'),
    ],
    ids=["table", "marc", "xml", "oai-marc", "oai"],
)
def test_a_kept_record_is_an_example_that_passes(editing, name, records, mapping):
    session = editing(name, records, mapping)
    (example,) = tomllib.loads(session.edit(KeepExample(1)))["example"]
    assert example["expect"]["id"] == session.preview().document["id"]
    session.save()
    assert regesta.check(session.file).failures == []
    with pytest.raises(ConfigError, match="an example already"):
        session.edit(KeepExample(1))


def test_an_edit_that_breaks_an_example_is_saved_only_once_that_is_renewed(editing):
    session = editing("a.csv", CSV, COMMENTED)
    session.edit(KeepExample(1), KeepExample(2), AddStep("title", FIRST, "upper"))
    assert [each.kind for each in session.preview().problems] == ["example", "example"]
    with pytest.raises(ConfigError, match='title is "JUG", not "Jug"'):
        session.save()
    assert "expect.title = 'JUG'" in session.edit(RenewExamples())
    assert session.save().text == session.draft.text


_TEXTS = st.text(st.sampled_from("a '\"\\\n\t\r#.=é\x7f\x00"), max_size=6)
_VALUES = _TEXTS | st.lists(_TEXTS, max_size=3) | st.fixed_dictionaries({"from": _TEXTS})
_PATHS = st.tuples(
    st.sampled_from(["fields", "replace", "skip"]), st.sampled_from(["id", "new", "a.b", "ü"])
) | st.tuples(st.just("fields"), st.just("kind"), st.sampled_from(["when", "then", "fields"]))
_LAYOUTS = [
    COMMENTED,
    "# Dotted\nfields.id = 'no' # one\nformat = 'csv'\nfields.kind.from = 'kind' # two\n",
    "[fields.kind] # long\nfrom = 'kind'\n\n# Then\n[[example]]\nrecord = 'x'\n",
    "[fields]\nid = [\n'no', # a\n# b\n'x']\n\n# c\n"
    "[fields.kind] # d\nfrom = 'k'\nwhen = ['a', # e\n]\n",
    "fields = { id = 'no', kind = { from = 'kind' } } # inline",
]


@settings(max_examples=80)
@given(st.sampled_from(_LAYOUTS), st.lists(st.tuples(_PATHS, _VALUES), min_size=1, max_size=3))
def test_any_value_can_be_written_into_any_layout_and_no_comment_is_lost(layout, changes):
    text = layout
    for path, value in changes:
        text = set_value(text, path, value)
        found = tomllib.loads(text)
        for key in path:
            found = found[key]
        assert found == value
    assert [each for each in re.findall("#.*", layout) if each not in text] == []
