import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regesta
from regesta.compat.dswarm.migration import migrate
from regesta.compat.dswarm.tpu import read_configuration
from regesta.errors import ConfigError
from regesta.mapping.protocol import MappingSpec
from support.dswarm import function as f
from support.dswarm import mapping, project, save, source

CSV = {"storage_type": "csv"}
SUBFIELD = "field/sub/rdf:value"
XML = """<all><r><field tag="700"><sub code="a"> Lock </sub></field>
<field tag="100"><sub code="a">Weir</sub><sub code="d">1901</sub></field>
<t xml:lang="de">x</t></r></all>"""


def migrated(folder, text, *mappings, **settings):
    (folder / "in").write_text(text, encoding="utf-8")
    saved = save(folder / "project.json", project(*mappings, **settings))
    return migrate(MappingSpec((str(saved),)), [str(folder / "in")], folder / "new", jobs=1)


def tagged(tag):
    return source(SUBFIELD, {"field/tag": tag})


@pytest.mark.parametrize(
    ("name", "native", "mappings"),
    [("fotothek", 21, 21), ("two-projects", 59, 63), ("ieee-csv-solr", 12, 14)],
)
def test_real_projects_give_equal_output(shared, tmp_path, name, native, mappings):
    configuration = read_configuration(
        shared / "conformance/dswarm/_tpu" / name / "config.properties"
    )
    inputs, spec = [str(path) for path in configuration.inputs()], configuration.mapping
    result = migrate(spec, inputs, tmp_path, jobs=1)
    assert (result.native, result.mappings) == (native, mappings)
    before = list(regesta.documents(inputs, mapping=spec.layers, dswarm=spec.dswarm))
    assert list(regesta.documents(inputs, mapping=result.file)) == before != []


def test_what_has_no_translation_stays_as_a_layer(tmp_path):
    rules = (
        mapping(tagged("^100$"), "people"),
        mapping(tagged("^(700|710)$"), "people"),
        mapping(tagged("^100$"), "twice"),
        mapping(tagged("^(100|110)$"), "twice"),
        mapping("t/lang", "language", f("lookup", lookupString='{"de": "German"}')),
        mapping("t/rdf:value", "hash", f("base64")),
        mapping("absent/rdf:value", "rare"),
    )
    result = migrated(tmp_path, XML, *rules)
    assert (result.native, result.untried) == (4, ["rare"])
    assert result.kept == {
        "twice": "several mappings whose values come in the record's order",
        "hash": "the function base64",
    }
    assert list(regesta.documents(tmp_path / "in", mapping=result.file)) == [
        {
            "people": [" Lock ", "Weir", "1901"],
            "twice": ["Weir", "1901", "Weir", "1901"],
            "language": ["German"],
            "hash": ["eA=="],
        }
    ]


def test_a_rule_that_differs_on_the_records_goes_back_to_dswarm(tmp_path):
    reader = {"storage_type": "json", "record_tag": "items"}
    rules = (mapping("price", "price"), mapping("n", "n"), mapping("n", "now", f("timestamp")))
    result = migrated(tmp_path, '{"items": [{"n": 1, "price": 1.50}]}', *rules, reader=reader)
    assert result.native == 1
    assert result.kept["price"].startswith("its native rule differed on")


def test_a_migrated_field_keeps_its_namespace_in_the_export(tmp_path):
    result = migrated(tmp_path, XML, mapping("t/rdf:value", "ex:title"))
    regesta.convert(tmp_path / "in", tmp_path / "out", mapping=result.file, to="application/xml")
    assert result.native == 1
    assert 'title xmlns:ns2="http://example.org/terms">x<' in (tmp_path / "out").read_text()


def test_an_earlier_migration_is_not_overwritten(tmp_path):
    migrated(tmp_path, XML, mapping("t/rdf:value", "t"))
    with pytest.raises(ConfigError, match="exists"):
        migrated(tmp_path, XML, mapping("t/rdf:value", "t"))


def test_the_command_states_the_share_and_needs_records(tmp_path, regesta):
    save(tmp_path / "p.json", project(mapping("a", "a"), mapping("a", "b", f("count")), reader=CSV))
    (tmp_path / "in.csv").write_text("a\n1\n")
    assert regesta("migrate", "p.json").status == 2
    assert regesta("migrate", "p.json", "--records", "in.csv").stderr.splitlines() == [
        "1 of 2 mappings became native (50%).",
        "  stays with d:swarm, b: the function count",
        "migrated/mapping.toml gives the same output for 1 record.",
    ]


FUNCTIONS = [
    *(f("trim"), f("case", to="upper"), f("normalize-utf8"), f("unique"), f("head"), f("tail")),
    *(f("constant", value=" 'c\" "), f("compose", prefix=" "), f("substring", start="1")),
    *(f("replace", pattern="(a)|^", with_="\\\\$1"), f("split", delimiter="\\,")),
    *(f("regexp", match="(a)?b*"), f("regexp", match="b*", format="x"), f("htmlanchor")),
    *(
        f("equals", string="a"),
        f("not-equals", string="a"),
        f("whitelist", lookupString='["", "b"]'),
    ),
    *(f("lookup", lookupString='{"a": "", "": "e"}'), f("lookup", lookupString="{}", default="d")),
    *(f("occurrence", only="2"), f("occurrence", only="moreThan 1"), f("any"), f("none")),
    *(f("choose"), f("concat", delimiter="-"), f("multi-collect", delimiter="+", prefix="(")),
]
CELLS = ["", "a", " a ", "b,,a,", "ab, b", ",", "o\u0308", "a,a"]
TABLE = "a;b\n" + "".join(f'"{one}";"{other}"\n' for one in CELLS for other in CELLS)
ELEMENTS = "<all>{}</all>".format(
    "".join(f"<r><a>{x}</a><a>{y}</a><b>{y}</b></r>" for x in CELLS for y in CELLS)
)


@pytest.mark.parametrize("is_table", [True, False])
def test_nearly_each_function_alone_becomes_a_native_rule(tmp_path, is_table):
    path, text, reader = ("a", TABLE, CSV) if is_table else ("a/rdf:value", ELEMENTS, None)
    rules = [mapping(path, f"n{number}", each) for number, each in enumerate(FUNCTIONS)]

    result = migrated(tmp_path, text, *rules, reader=reader)

    reasons = ["a pattern that may match nothing", "the function multi-collect"]
    reasons += [] if is_table else ["the function concat"]  # an element may repeat
    assert sorted(result.kept.values()) == sorted(reasons)
    assert result.native == len(FUNCTIONS) - len(reasons)


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.sampled_from(FUNCTIONS), max_size=4), min_size=8, max_size=8),
    st.booleans(),
)
def test_a_rule_that_counts_as_an_exact_translation_never_differs(
    tmp_path_factory, chains, is_table
):
    inputs = ["a", "b"] if is_table else ["a/rdf:value", "b/rdf:value"]
    rules = [mapping(inputs[: 1 + n % 2], f"n{n}", *chain) for n, chain in enumerate(chains)]
    text, reader = (TABLE, CSV) if is_table else (ELEMENTS, None)
    result = migrated(tmp_path_factory.mktemp("any"), text, *rules, reader=reader)
    assert [reason for reason in result.kept.values() if "differed" in reason] == []
