import pytest

from regesta.errors import BadRecord, ConfigError
from support.mappings import document, load, record

JSON = 'format = "json"\n'


def fields(tmp_path, text, content, *layers, **params):
    return document(load(tmp_path, JSON + text, *layers, params=params), record(content))


def test_shape_follows_the_last_step_and_never_the_data(tmp_path):
    text = "[fields]\nid = 'n'\nlist = 'a'\none = 'b | first'\nnone = 'c'"
    found = fields(tmp_path, text, {"n": [7, 8], "a": "x", "b": ["y", "z"], "c": " "})
    assert found == {"id": "7", "list": ["x"], "one": "y"}


def test_repeats_go_at_the_end_unless_they_are_asked_for(tmp_path):
    text = "[fields]\na = 'v'\nb = {from = 'v', repeats = true}\nc = 'v | join(\"\")'"
    found = fields(tmp_path, text, {"v": ["1", 1, True, "1"]})
    assert found == {"a": ["1", 1, True], "b": ["1", 1, True, "1"], "c": "11true1"}


def test_a_field_may_read_a_hidden_one_that_stands_later(tmp_path):
    text = """[fields]
    label = 'template("{name} ({place})") else value("unknown")'
    name = {from = 'n', hidden = true}
    place = 'p | first'"""
    assert fields(tmp_path, text, {"n": "Jug", "p": 3}) == {"label": ["Jug (3)"], "place": 3}
    assert fields(tmp_path, text, {"n": "Jug"}) == {"label": ["unknown"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"a": 1, "b": 0}, "both"),
        ({"a": 1, "b": 1, "c": 1}, "other"),
        ({"a": False, "b": 1}, "other"),
    ],
)
def test_all_of_when_and_none_of_unless_must_hold(tmp_path, content, expected):
    text = """[fields.x]
    from = [{from = 'value("both")', when = ['a', 'b'], unless = 'c'}, 'value("other")']
    then = 'first'"""
    assert fields(tmp_path, text, content) == {"x": expected}


def test_nested_objects_see_their_neighbours_and_the_fields_further_out(tmp_path):
    text = """[fields]
    id = 'id'
    place.fields.town = 'town | first'
    parts.each = 'parts'
    parts.fields.n = {from = 'n', hidden = true}
    parts.fields.id = 'template("{id}-{n}") | first'"""
    found = fields(tmp_path, text, {"id": "a", "town": "Orm", "parts": [{"n": 1}, {}, {"n": 2}]})
    assert found == {"id": "a", "place": {"town": "Orm"}, "parts": [{"id": "a-1"}, {"id": "a-2"}]}


@pytest.mark.parametrize(
    ("content", "field", "key"), [({"t": "x"}, "id", None), ({"n": 1}, "t", "1")]
)
def test_a_missing_id_or_required_field_rejects_the_record(tmp_path, content, field, key):
    mapping = load(tmp_path, JSON + "fields.id = 'n'\nfields.t = {from = 't', required = true}")
    with pytest.raises(BadRecord, match=f'required field "{field}"') as caught:
        mapping.apply(record(content))
    assert caught.value.key == key


def test_a_missing_id_names_the_parts_of_the_record_that_it_is_made_from(tmp_path):
    text = """fields.id = 'template("m-{key}")'
    fields.key = { from = 'number else old.number else meta("id")', hidden = true }"""
    with pytest.raises(BadRecord) as caught:
        load(tmp_path, JSON + text).apply(record({"t": "x"}))
    assert caught.value.detail == "the record has no usable number, old.number or OAI identifier"


def test_the_step_reject_gives_its_cause_only_if_there_is_a_value(tmp_path):
    text = """fields.id = 'n'
    fields.old = { from = 'version | is("1") | reject("the export is too old")', hidden = true }"""
    mapping = load(tmp_path, JSON + text)
    assert mapping.apply(record({"n": "a", "version": "2"})).documents == [{"id": "a"}]
    with pytest.raises(BadRecord) as caught:
        mapping.apply(record({"n": "b", "version": "1"}))
    reject = caught.value
    assert (reject.cause, reject.detail, reject.key) == ("the export is too old", "1", "b")


def test_a_skip_comes_before_required_fields_and_implies_a_deletion(tmp_path):
    text = "fields.id = 'n'\nfields.t = {from = 't', required = true}\nskip.lost = 'lost'"
    mapped = load(tmp_path, JSON + text).apply(record({"n": "a", "lost": True}))
    assert (mapped.skipped, mapped.documents) == ("lost", [{"id": "a", "_deleted": True}])


def test_layers_add_replace_append_and_drop(tmp_path):
    base = """tables.t = {a = "A", b = "B"}
    skip.all = 'a'
    [fields]
    kept = 'a, b | lookup("t")'
    gone = 'a'
    swapped = 'a'
    many = 'a'
    one = 'missing | first'
    other = 'a | first'"""
    extra = """drop = ["gone", "skip.all"]
    tables.t.b = "Bee"
    fields.new = 'b'
    replace.swapped = 'b'
    append = {many = 'b', one = 'b, a', other = 'b'}"""
    assert fields(tmp_path, base, {"a": "a", "b": "b"}, extra) == {
        "kept": ["A", "Bee"],
        "swapped": ["b"],
        "many": ["a", "b"],
        "one": "b",
        "other": "a",
        "new": ["b"],
    }


def test_a_base_that_is_both_named_and_extended_applies_once(tmp_path):
    extra = "extends = '1.toml'\nappend.a = 'b'"
    assert fields(tmp_path, "fields.a = 'a'", {"a": 1, "b": 2}, extra) == {"a": [1, 2]}


def test_parameters_are_selectors_and_arguments(tmp_path):
    text = """params = {isil = "", mark = "x-"}
    fields.isil = 'param("isil")'
    fields.a = 'a | prefix(param("mark"))'"""
    found = fields(tmp_path, text, {"a": "1"}, isil=["DE-1", "DE-2"])
    assert found == {"isil": ["DE-1", "DE-2"], "a": ["x-1"]}


@pytest.mark.parametrize(
    "table",
    [
        'a,"Book, old"\nb,B\nb,C\n',
        "\ufeffa;Book, old\r\n\r\nb;B\r\n;\r\nb;C",
        "a\tBook, old\t\nb \t B\nb\tC",
    ],
)
def test_a_lookup_file_may_be_saved_in_any_usual_way_and_misses_are_counted(tmp_path, table):
    (tmp_path / "t.csv").write_bytes(table.encode())
    mapping = load(tmp_path, JSON + """fields.x = 'v | lookup("t.csv")'""")
    assert mapping.apply(record({"v": ["a", "z", "b", "z"]})).documents == [
        {"x": ["Book, old", "B", "C"]}
    ]
    assert mapping.take_remarks().misses == {("t.csv", "z"): 2}
    assert not mapping.take_remarks().misses


PLACES = "code;name;URI\nL;Leipzig;u:1\nD;Dresden;\n"


@pytest.mark.parametrize(
    ("table", "arguments", "values"),
    [
        (PLACES, "", ["Leipzig", "Dresden", "name"]),
        (PLACES, ', column="uri", default="?"', ["u:1", "?"]),
        (PLACES.replace("Dresden;", "Dresden"), ', column="URI"', ["u:1"]),
        (f"Places in Saxony\n;;Links\n{PLACES}", ', column="uri"', ["u:1"]),
        (f"sep=;\n{PLACES}", ", column=3", ["u:1", "URI"]),
    ],
)
def test_a_lookup_file_may_have_more_columns(tmp_path, table, arguments, values):
    (tmp_path / "t.csv").write_text(table)
    mapping = load(tmp_path, JSON + f"""fields.x = 'v | lookup("t.csv"{arguments})'""")
    assert mapping.apply(record({"v": ["L", "D", "code"]})).documents == [{"x": values}]


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (PLACES, ', column="nmae"', 'no column "nmae". Did you mean "name"'),
        (PLACES, ", column=4", 'no column "4"'),
        (PLACES + "W;Wurzen; Saxony;u:3", ', column="uri"', "line 4 has 4 cells, not 3"),
        ("a,Weir, Ann\nb,Lind", "", "line 1 has 3 cells, not a key and a value"),
        ("a,Weir, Ann\nb,Lind, Bo", "", "line 1 has 3 cells, not a key and a value"),
        ("Places\na,b,c", "", "line 1 has one cell"),
        ('a,A\nb,"Weirs\nc,C\n', "", "line 2 has a quotation mark that is never closed"),
        pytest.param('a,"A' + "\nb,B" * 50_000, "", "line 1 has a quotation mark", id="long"),
    ],
)
def test_a_missing_column_or_a_cut_value_is_refused(tmp_path, table, arguments, message):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, JSON + f"""fields.x = 'v | lookup("t.csv"{arguments})'""")


STEPS = """
import regesta

@regesta.step
def pad(value: str, width: int = 3):
    return [f" {int(value):0{width}} ", "", "e\\u0301"]

@regesta.step(whole=True, single=True)
def size(records):
    return [len(records[0])]
"""


def test_python_steps_get_arguments_and_their_results_are_tidied(tmp_path):
    (tmp_path / "local.py").write_text(STEPS)
    text = "python = 'local.py'\nfields.x = 'v | pad(width=4)'\nfields.n = 'record() | size'"
    assert fields(tmp_path, text, {"v": 7, "w": 1}) == {"x": ["0007", "é"], "n": 2}


def test_an_exception_in_a_step_rejects_the_record_and_names_the_rule(tmp_path):
    (tmp_path / "local.py").write_text(STEPS)
    mapping = load(tmp_path, JSON + "python = 'local.py'\nfields.x = 'v | pad'")
    with pytest.raises(
        BadRecord, match=r"1\.toml, line 3: pad failed: ValueError: invalid literal"
    ):
        mapping.apply(record({"v": "seven"}))


def test_the_fingerprint_follows_layers_tables_steps_and_parameters(tmp_path):
    text = JSON + """python = 'local.py'\nparams.p = ''\nfields.x = 'v | lookup("t.csv")'"""

    def fingerprint(table="a,A", steps="", more="", **params):
        (tmp_path / "t.csv").write_text(table)
        (tmp_path / "local.py").write_text(steps)
        return load(tmp_path, text + more, params=params).fingerprint

    edits = [{}, {"table": "a,B"}, {"steps": "x = 1"}, {"more": "\nfields.y = 'v'"}, {"p": "1"}]
    assert len({fingerprint(**edit) for edit in edits}) == 5
    assert fingerprint() == fingerprint()


@pytest.mark.parametrize(
    ("rule", "pattern", "expected"),
    [
        ("fields.title = 't'", "thumbnail", False),
        ("fields.thumbnail = 't'", "thumbnail", True),
        ("fields.front_img = 't'", "*_img", True),
        ("fields._childDocuments_ = 't'", "thumbnail", True),
        ("fields.'*' = 't'", "thumbnail", True),
    ],
)
def test_a_mapping_tells_which_fields_it_can_never_give(tmp_path, rule, pattern, expected):
    assert load(tmp_path, JSON + rule).may_give(pattern) == expected


def test_arguments_saved_with_loose_accents_are_composed_unless_the_file_is_verbatim(tmp_path):
    rules = """format = "json"
fields.equal = 't | is("Mu\u0308hle")'
fields.found = 't | keep("u\u0308")'
fields.other = 't | lookup("none", default="a\u0308")'
tables.none = { a = "b" }
"""
    mill = record({"t": "Mühle"})
    composed = {"equal": ["Mühle"], "found": ["Mühle"], "other": ["ä"]}
    assert document(load(tmp_path, rules), mill) == composed
    assert document(load(tmp_path, f"verbatim = true\n{rules}"), mill) == {"other": ["a\u0308"]}
