import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from regesta.errors import ConfigError
from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import MappingSpec
from support.dswarm import function as f
from support.dswarm import load, mapped, mapping, project, source
from support.mappings import document, record

SUBFIELD = "field/sub/rdf:value"
FIELDS = """<r>
  <field tag="100"><sub code="a">Weir</sub><sub code="d">1901</sub></field>
  <field tag="700"><sub code="a">Lock</sub><sub code="a">Sluice</sub></field>
</r>"""
AUTHORS = """<r>
  <author><given>Ann</given><given>B.</given><family>Weir</family></author>
  <author><family>Lock</family></author>
  <author/>
</r>"""


def subfield(tag, code, ordinal=None):
    return source(SUBFIELD, {"field/tag": tag, "field/sub/code": code}, ordinal)


def test_values_stay_as_they_are_but_for_tabs_and_line_feeds(tmp_path):
    xml = "<r><t> o\u0308\n\tx </t><t>a<b/>a<b/> </t></r>"
    assert mapped(tmp_path, xml, mapping("t/rdf:value", "t")) == {"t": [" o\u0308 x ", "a", "a"]}


def test_members_of_one_name_are_read_together(tmp_path):
    xml = "<r><a>1</a><b>2</b><a>3</a></r>"
    both = (mapping("b/rdf:value", "n"), mapping("a/rdf:value", "n"))
    assert mapped(tmp_path, xml, *both) == {"n": ["1", "3", "2"]}


def test_a_name_in_another_namespace_is_another_name(tmp_path):
    xml = """<r xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ex="http://example.org/terms">
        <dc:title>Weirs</dc:title><ex:title>Locks</ex:title></r>"""
    each = (mapping("dc:title/rdf:value", "a"), mapping("ex:title/rdf:value", "b"))
    assert mapped(tmp_path, xml, *each) == {"a": ["Weirs"], "b": ["Locks"]}


def test_a_condition_is_not_met_by_the_same_name_in_another_namespace(tmp_path):
    xml = """<r xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ex="http://example.org/terms">
        <dc:title>Weirs</dc:title><dc:type>text</dc:type><ex:type>image</ex:type></r>"""
    each = (
        mapping(source("dc:title/rdf:value", {f"{prefix}:type/rdf:value": "image"}), prefix)
        for prefix in ("dc", "ex")
    )
    assert mapped(tmp_path, xml, *each) == {"ex": ["Weirs"]}


def test_attributes_and_types_are_values(tmp_path):
    xml = '<r xmlns="urn:x"><t type="main" xml:lang="de" n=""/></r>'
    paths = {"type": "t/type", "class": "t/rdf:type", "lang": "t/lang", "n": "t/n"}
    found = mapped(tmp_path, xml, *(mapping(path, name) for name, path in paths.items()))
    assert found == {"type": ["main"], "class": ["urn:x#tType"], "lang": ["de"]}


def test_a_path_to_an_element_gives_an_empty_string_for_each(tmp_path):
    assert mapped(tmp_path, AUTHORS, mapping("author", "n", f("count"))) == {"n": ["1", "2", "3"]}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"field/tag": "0", "field/sub/code": "d"}, ["1901"]),
        ({"field/tag": {"type": "NUMERIC", "expression": "> 100"}}, ["Lock", "Sluice"]),
        ({"field/ind": {"type": "NOTEQUALS", "expression": "1"}}, []),
        ({SUBFIELD: "^.[el]"}, ["Weir", "Sluice"]),
        ({SUBFIELD: "^.[el]", "field/tag": "700"}, ["Sl"]),
        ({"other/rdf:value": "."}, []),
    ],
)
def test_a_filter_tests_the_node_that_it_shares_with_the_value(tmp_path, conditions, expected):
    found = mapped(tmp_path, FIELDS, mapping(source(SUBFIELD, conditions), "out"))
    assert found.get("out", []) == expected


def test_a_condition_holds_if_any_value_in_the_shared_node_meets_it(tmp_path):
    tags = mapping(source("field/tag", {SUBFIELD: "Sluice"}), "tag")
    assert mapped(tmp_path, FIELDS, tags) == {"tag": ["700"]}


def test_filtered_values_wait_for_the_end_of_their_field(tmp_path):
    rules = (mapping(subfield("100", "d"), "n"), mapping(subfield("100", "a"), "n"))
    found = mapped(tmp_path, FIELDS, *rules, mapping(source(SUBFIELD, {SUBFIELD: "i"}), "n"))
    assert found == {"n": ["Weir", "1901", "Weir", "Sluice"]}


def test_an_ordinal_counts_in_each_record_and_warns_where_dswarm_ignored_it(tmp_path):
    loaded = load(tmp_path, project(mapping(source(SUBFIELD, ordinal=3), "n")))
    assert [document(loaded, record(FIELDS, "xml")) for _ in "ab"] == [{"n": ["Lock"]}] * 2
    (warning,) = loaded.take_remarks().warnings
    assert warning.startswith(f'{tmp_path}/project.json, mapping "to n": the ordinal applies')


def test_a_count_can_start_again_in_each_node(tmp_path):
    firsts = mapping(subfield(".", "a"), "n", f("occurrence", only="1", sameEntity="true"))
    assert mapped(tmp_path, FIELDS, firsts) == {"n": ["Weir", "Lock"]}
    once = mapping(subfield(".", "."), "n", f("constant", value="x"), f("unique", in_="entity"))
    assert mapped(tmp_path, FIELDS, once) == {"n": ["x", "x"]}


def test_collect_joins_by_field_unless_the_path_holds_all_content(tmp_path):
    joined = mapping(subfield(".", "a"), "n", f("collect", delimiter="+"))
    assert mapped(tmp_path, FIELDS, joined) == {"n": ["Weir", "Lock+Sluice"]}
    content = ("field/tag", SUBFIELD)
    assert mapped(tmp_path, FIELDS, joined, content=content) == {"n": ["Weir+Lock+Sluice"]}


def test_a_lone_step_is_its_own_scope_and_unrelated_paths_have_the_record(tmp_path):
    xml = "<r><a>1<i/>2</a><a>3</a><b>4</b></r>"
    collect = f("collect", delimiter="+")
    assert mapped(tmp_path, xml, mapping("a/rdf:value", "n", collect)) == {"n": ["1+2", "3"]}
    both = mapping(["b/rdf:value", "a/rdf:value"], "n", collect)
    assert mapped(tmp_path, xml, both) == {"n": ["1+2+3+4"]}


def test_one_input_can_feed_several_branches(tmp_path):
    branches = (f("case", to="upper"), f("collect", reads="in0,f0", delimiter="/"))
    found = mapped(tmp_path, AUTHORS, mapping("author/family/rdf:value", "n", *branches))
    assert found == {"n": ["Weir/WEIR", "Lock/LOCK"]}


def test_all_across_fields_repeats_the_shorter_list_and_leaves_a_missing_one_empty(tmp_path):
    def paired(tag):
        inputs = [subfield("100", "a"), subfield(tag, "a")]
        rule = mapping(inputs, "n", f("all", value="${in0}: ${in1}"))
        return mapped(tmp_path, FIELDS, rule, content=("field/tag", SUBFIELD))["n"]

    assert paired("700") == ["Weir: Lock", "Weir: Sluice"]
    assert paired("710") == ["Weir: "]


def test_nested_output_has_one_object_for_each_node_of_the_first_scope(tmp_path):
    rules = (
        mapping("author/family/rdf:value", "people/name/last"),
        mapping("author/given/rdf:value", "people/name/first", f("collect", delimiter=" ")),
        mapping("author/given/rdf:value", "people/initial", f("substring", end="1")),
    )
    assert mapped(tmp_path, AUTHORS, *rules)["people"] == [
        {"initial": ["A", "B"], "name": [{"last": ["Weir"], "first": ["Ann B."]}]},
        {"name": [{"last": ["Lock"]}]},
    ]


def test_nested_output_with_the_record_as_scope_is_written_once(tmp_path):
    rules = (mapping(subfield("100", "a"), "by/main"), mapping(subfield("700", "a"), "by/other"))
    found = mapped(tmp_path, FIELDS, *rules, content=("field/tag", SUBFIELD))
    assert found == {"by": [{"main": ["Weir"], "other": ["Lock", "Sluice"]}]}


def test_values_that_miss_their_object_are_reported(tmp_path):
    saved = project(mapping("a/rdf:value", "o/a"), mapping("b/rdf:value", "o/b"))
    loaded = load(tmp_path, saved)
    assert document(loaded, record("<r><a>1</a><b>2</b></r>", "xml")) == {"o": [{"a": ["1"]}]}
    assert 'values for "o" came after' in next(iter(loaded.take_remarks().warnings))


def test_the_skip_filter_keeps_what_meets_it(tmp_path):
    def fate(tag):
        saved = project(mapping("field/tag", "n"), keep={"field/tag": tag, "field/sub/code": "d"})
        return load(tmp_path, saved).apply(record(FIELDS, "xml")).skipped

    assert (fate("100"), fate("700")) == (None, "filter")


def test_json_scalars_keep_their_spelling(tmp_path):
    loaded = load(tmp_path, project(mapping("a/n", "n")))
    found = document(loaded, record('{"a": [{"n": [1.50, true, null, ""]}, {"n": [[7]]}]}'))
    assert found == {"n": ["1.50", "true", "7"]}


def test_the_trace_names_the_mapping_behind_each_value(tmp_path):
    rules = (mapping(subfield("100", "a"), "n", f("case", to="upper")), mapping("field/tag", "n"))
    (rule,) = load(tmp_path, project(*rules)).trace(record(FIELDS, "xml")).rules
    assert (rule.name, rule.values) == ("n", ["100", "WEIR", "700"])
    first, second = rule.chains
    assert str(first.origin).endswith('project.json, mapping "to n"')
    assert first.inputs[0].text == "field/sub/rdf:value [tag regexp 100, code regexp a]"
    assert [(step.text, step.values) for step in first.steps] == [('case(to="upper")', ["WEIR"])]
    assert (second.origin.line, second.values) == (2, ["100", "700"])


def test_a_packed_task_is_read_like_a_project(tmp_path):
    task = {"job": {"mappings": [mapping("field/tag", "n")]}, "input_data_model": None}
    (tmp_path / "task.json.gz").write_bytes(gzip.compress(json.dumps(task).encode()))
    loaded = load_mapping(MappingSpec(("task.json.gz",), {}, str(tmp_path)))
    assert document(loaded, record(FIELDS, "xml")) == {"n": ["100", "700"]}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"parameters": {}}, "Give a reader configuration with --reader"),
        ({"mappings": [{"name": []}]}, "is not as d:swarm saves it"),
        ([], "must hold one JSON object"),
        ({"mappings": [], "skip_filter": {"expression": "[{"}}, "the filter is not valid JSON"),
    ],
)
def test_a_file_that_is_no_project_is_refused(tmp_path, saved, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, saved)


SUBFIELDS = st.lists(
    st.tuples(st.sampled_from("abc"), st.sampled_from(["x", "y", " "])), max_size=3
)


@pytest.fixture(scope="module")
def filtered(tmp_path_factory):
    rules = [mapping(subfield(tag, code), "n") for tag in ("1", "[12]") for code in ("b", "a|c")]
    return load(tmp_path_factory.mktemp("filtered"), project(*rules))


@given(st.lists(st.tuples(st.sampled_from(["1", "2", "3", ""]), SUBFIELDS), max_size=5))
def test_the_shortcuts_give_what_testing_each_filter_would(filtered, fields):
    root = etree.Element("r")
    for tag, subfields in fields:
        field = etree.SubElement(root, "field", {"tag": tag})
        for code, text in subfields:
            etree.SubElement(field, "sub", code=code).text = text
    expected = [
        text
        for tag, subfields in fields
        for tags in (["1"], ["1", "2"])
        for codes in ("b", "ac")
        for code, text in subfields
        if tag in tags and code in codes and text != " "
    ]
    found = document(filtered, record(etree.tostring(root).decode(), "xml"))
    assert found.get("n", []) == expected
