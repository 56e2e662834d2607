import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import ConfigError
from regesta.mapping.origin import key_lines
from support.mappings import load

FINE = 'format = "{}"\n[fields]\nid = \'value("1")\'\n'


@pytest.mark.parametrize(
    ("record_format", "rule", "message"),
    [
        ("marc", "x = '245$a | trimm_end'", 'no function "trimm_end". Did you mean "trim_end"?'),
        ("marc", "x = '245a'", '"245a" is not a MARC selector. Write it like 245$ab'),
        ("marc", "x = '6XX$a'", "write 6.. for"),
        ("marc", "x = '001$a'", "001 has no subfields"),
        ("marc", "x = '245/3'", '"245/3" selects no characters'),
        ("marc", "x = '245[ind3=\"1\"]'", '[ind3="1"] is not a test'),
        ("marc", "x = '245[ind2=\"14\"]'", "an indicator is one character"),
        ("marc", "x = 'raw()'", "raw() would show hidden fields"),
        ("marc", "x = '245$a |'", "a step is missing"),
        ("marc", "x = '245$a,'", "a selector is missing"),
        ("marc", "x = '245$a | match(\"a)'", "a quotation mark is not closed"),
        ("marc", "x = '245$a | match(\"(\")'", 'the pattern "(" is wrong'),
        ("marc", "x = '245$a | match'", "match: missing a required argument: 'pattern'"),
        ("marc", "x = '245$a | prefix(gbv)'", 'text needs quotation marks: write "gbv"'),
        ("marc", "x = '245$a | take(\"all\")'", 'of take must be a whole number, not "all"'),
        ("marc", "x = '001 | lookup(\"a.csv\")'", 'no table or file "a.csv"'),
        ("marc", 'x = \'001 | lookup("a", defualt="")\'', 'Did you mean "default"?'),
        ("marc", "x = 'field(\"idd\")'", 'no field "idd". Did you mean "id"?'),
        ("marc", "x = 'field(\"x\")'", "these fields need each other: x → x"),
        ("marc", "x = 'param(\"p\")'", 'no parameter "p"'),
        ("marc", "x = 'meta(\"sets\")'", 'Did you mean "set"?'),
        ("marc", "x.form = '001'", 'no setting "form" in "fields.x". Did you mean "from"?'),
        ("marc", "x.when = '001'", 'needs either "from", or "each" with "fields"'),
        ("marc", "x = 1", '"fields.x" must be text in quotes'),
        ("marc", 'x = "245$a | match("a")"', "not valid TOML"),
        ("marc", "id = '001'", "Each name may stand only once"),
        ("dc", "x = 'dcterm:created'", 'prefix "dcterm". Did you mean "dcterms"?'),
        ("dc", "x = 'title[contain(., \"a\")]'", 'Did you mean "contains"?'),
        ("dc", "x = 'title/'", "title/ is not valid XPath"),
        ("dc", "x = '//title'", "write .//title"),
        ("lido", "x = '$titles'", 'no path "titles"'),
        ("json", "x = 'a[b]'", "a[b] is not a path"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, record_format, rule, message):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, FINE.format(record_format) + rule)
    assert "1.toml, line 4: " in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ("fields.id = '001'", "Write replace.id or append.id"),
        ("replace.idd = '001'", 'no field "idd" to replace. Did you mean "id"?'),
        ("drop = ['skip.x']", 'no field "skip.x" to drop'),
        ("extends = 'marc-fink'", 'Did you mean "marc-finc"?'),
        ("extends = '2.toml'", "extends this file in turn"),
        ("format = 'lido'", 'this layer reads "lido"'),
        ("feilds.x = '001'", 'Did you mean "fields"?'),
        ("python = 'none.py'", "no file"),
        ("example = [{record = '=001  a', expect.id = '2'}]", 'id is "1", not "2"'),
        ("example = [{record = '=001  a', expect.idd = []}]", 'there is no field "idd"'),
        ("example = [{record = '=001  a', skipped = 'x'}]", 'is kept, not skipped as "x"'),
        ("example = [{record = '=001  a', rejected = true}]", "is not rejected"),
    ],
)
def test_a_mistake_in_a_layer_is_named_with_that_layer(tmp_path, layer, message):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, FINE.format("marc"), f"# extra\n{layer}")
    assert "2.toml, line 2: " in str(caught.value)
    assert message in str(caught.value)


def test_an_unknown_parameter_is_refused(tmp_path):
    with pytest.raises(ConfigError, match='Did you mean "source_id"'):
        load(tmp_path, "params.source_id = ''\n" + FINE.format("marc"), params={"source-id": "1"})


def test_a_broken_python_file_is_named_with_its_line(tmp_path):
    (tmp_path / "local.py").write_text("\nimport no_such_module\n")
    with pytest.raises(ConfigError, match=r"local\.py, line 2: ModuleNotFoundError"):
        load(tmp_path, "python = 'local.py'\n" + FINE.format("marc"))


def test_lines_are_found_through_strings_arrays_and_tables():
    text = """a = '''
b = 1
''' # c = 1
[t."u.v"]
list = [
  1.5, "]",
  {from = 'x', when = [
    'y']},
]
[[example]]
[[example]]
expect.id = 1
"""
    assert tomllib.loads(text)
    lines = key_lines(text)
    assert ("b",) not in lines
    assert lines["t", "u.v", "list", 1] == 6
    assert lines["t", "u.v", "list", 2, "when", 0] == 8
    assert lines["example", 1] == 11
    assert lines["example", 1, "expect", "id"] == 12


PIECES = ["245", "$a", "title", "@x", "[", "]", "(", ")", '"', "'", "|", ",", " else ", "/", "."]
PIECES += ["first", "match", "field", "value", "pair", "template", "param", "{id}", "=", "1", " "]


@given(st.sampled_from(["marc", "lido", "json"]), st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_chain_either_loads_or_is_a_named_mistake(tmp_path, record_format, pieces):
    rule = '"' + "".join(pieces).replace('"', '\\"') + '"'
    try:
        mapping = load(tmp_path, FINE.format(record_format) + f"x = {rule}")
    except ConfigError as error:
        outcome = str(error)
    else:
        outcome = str(mapping.program.fields[1].origin)
    assert "1.toml, line 4" in outcome


def test_dropping_a_field_that_another_needs_is_reported_at_the_drop(tmp_path):
    base = "format = 'json'\nfields.a = 'a'\nfields.b = 'field(\"a\")'"
    with pytest.raises(ConfigError, match=r'2\.toml, line 1: "b" needs "a"'):
        load(tmp_path, base, "drop = ['a']")
