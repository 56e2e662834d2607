import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import regesta as api
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.inspect import stats
from regesta.inspect.source_fields import content_of, kind_of
from regesta.inspect.stats import TopValues
from regesta.mapping.values import as_text
from regesta.model.record import Record
from regesta.project.toml_text import chain
from support.dswarm import mapping, project, save
from support.mappings import document, load

MARC = """=001  b1
=245  10$aWeirs & <locks>$cA. Weir
=583  0\\$aBound
=650  \\0$aRivers$aLocks
=700  1\\$aMoss$4ill$d1901-

=001  b2
=245  10$aFerries
=650  \\0$aRivers
"""


def profiled(tmp_path, name, content, rules=None, **options):
    (tmp_path / name).write_text(content)
    if rules:
        (tmp_path / "m.toml").write_text(rules)
        options["mapping"] = tmp_path / "m.toml"
    return api.profile(tmp_path / name, **options)


def fields(found):
    return {field.selector: field for part in found.formats for field in part.fields}


def unread(found):
    return {field.selector for part in found.formats for field in part.unread}


def test_each_field_has_its_fill_rate_and_commonest_values(tmp_path):
    found = fields(profiled(tmp_path, "a.mrk", MARC))
    topic = found["650$a"]

    assert (topic.fill_rate, topic.values, topic.most, topic.distinct) == (1, 3, 2, 2)
    assert [(each.value, each.count) for each in topic.commonest] == [("Rivers", 2), ("Locks", 1)]
    assert (found["245$c"].fill_rate, found["245$a"].commonest[0].value) == (0.5, "Weirs & <locks>")


def test_an_empty_column_is_listed(tmp_path):
    found = fields(profiled(tmp_path, "a.csv", "id,Height (cm),note\n1,12,\n2,,\n"))

    assert {name: each.fill_rate for name, each in found.items()} == {
        "id": 1,
        '"Height (cm)"': 0.5,
        "note": 0,
    }


def test_deletions_and_bad_records_are_counted_apart(tmp_path):
    lines = '{"id": 1}\n{"id": 2, "_deleted": true}\n{"id": oops}\n{"id": 4}\n'
    found = profiled(tmp_path, "a.jsonl", lines)

    assert (found.records, found.deleted, found.rejected) == (2, 1, 1)


@pytest.mark.parametrize(
    "name",
    [
        "marc/nonlatin-880.xml",
        "oai/fotothek-dc-europeana.xml",
        "oai/harvard-mods.xml.gz",
        "lido/v1.1-primavera.xml",
        "xcurator/tin-adlib.xml",
        "xcurator/expodb-record.json",
        "other/bronbeek-edm.tar.gz",
    ],
)
def test_each_name_is_a_selector_that_gives_those_values(shared, tmp_path, name):
    pieces = read_inputs([str(shared / "data" / name)], ReadOptions())
    record = next(piece for piece in pieces if isinstance(piece, Record))
    expected = [(name, values) for name, values in content_of(record).fields.items() if values]
    rules = [
        f"f{n} = {{ from = {chain(it)}, repeats = true }}" for n, (it, _) in enumerate(expected)
    ]
    text = "\n".join([f'format = "{kind_of(record.context.format)}"', "[fields]", *rules])
    found = document(load(tmp_path, text), record)

    assert len(expected) > 10
    assert [[*map(as_text, each)] for each in found.values()] == [values for _, values in expected]


def test_marc_fields_that_no_rule_reads(tmp_path):
    rules = """format = "marc"
        hide = ['583[ind1="0"]']
        fields.id = '001'
        fields.rest = '245$ab, 500-599, marcxml()'
        fields.people = { each = '700[$4="ill"]', fields.name = '$a' }
    """
    assert unread(profiled(tmp_path, "a.mrk", MARC, rules)) == {"245$c", "583$a", "650$a", "700$d"}


def test_xml_fields_that_no_rule_reads(tmp_path):
    xml = """<all><r id="1" lang="en"><t type="main">A</t><n>A</n><by role="x"><name>B</name>
        <born>1</born></by><d><e>C</e></d></r></all>"""
    rules = """format = "xml"
        fields.id = '@id'
        fields.title = 't[@type="main"], d, raw()'
        fields.people = { each = 'by', fields.name = 'name' }
    """
    found = profiled(tmp_path, "a.xml", xml, rules, reading=ReadOptions(record="r"))

    assert unread(found) == {"@lang", "n", "by/@role", "by/born"}


def test_json_fields_and_columns_that_no_rule_reads(tmp_path):
    record = {"id": 1, "same": 1, "by": [{"name": "B", "born": 1}], "box": {"a": 1, "b": [2]}}
    rules = "format = 'json'\nfields.id = 'id'\nfields.x = 'by[*].name, box, Object_Name'"

    assert unread(profiled(tmp_path, "a.json", json.dumps(record), rules)) == {"same", "by.born"}
    assert unread(profiled(tmp_path, "a.csv", "id,object name,x\n1,Jug,y\n", rules)) == {"x"}


def test_rules_that_never_fire_and_lookup_misses(tmp_path):
    rules = """format = "marc"
        skip.serial = 'LDR/7 | is("s")'
        skip.ferries = '245$a | is("Ferries")'
        fields.id = '001'
        fields.isbn = { each = '020', fields.number = '$a' }
        fields.topic = [
            '650$a | lookup("topics")',
            '689$a',
        ]
        tables.topics.Locks = "Lock"
    """
    found = profiled(tmp_path, "a.mrk", MARC, rules).mapping

    assert [(rule.name, rule.line) for rule in found.silent_rules] == [
        ("skip.serial", 2),
        ("isbn", 5),
        ("topic", 8),
    ]
    assert [(m.table, [(v.value, v.count) for v in m.commonest]) for m in found.lookup_misses] == [
        ("topics", [("Rivers", 1)])
    ]
    assert (found.skips, found.targets) == ({"ferries": 1}, {"id": 1, "topic": 1})


def test_a_dswarm_project_is_profiled_by_its_trace(tmp_path):
    saved = project(mapping("n/rdf:value", "id"), mapping("x/rdf:value", "topic"))
    options = {"mapping": save(tmp_path / "p.json", saved), "reading": ReadOptions(record="r")}
    found = profiled(tmp_path, "a.xml", "<all><r><n>7</n><s>Rivers</s></r></all>", **options)

    assert (unread(found), [rule.name for rule in found.mapping.silent_rules]) == ({"s"}, ["topic"])


def test_workers_give_what_one_process_gives(tmp_path):
    rows = "".join(f"{n},kind {n % 7},{'rare' * (n == 4321)}\n" for n in range(6000))
    rules = "format = 'csv'\nfields.id = 'id'\nfields.rare = 'rare'"
    one, two = (profiled(tmp_path, "a.csv", "id,kind,rare\n" + rows, rules, jobs=n) for n in (1, 2))

    assert one == two
    assert (fields(one)["kind"].commonest[0].count, one.mapping.silent_rules) == (858, [])
    assert (fields(one)["kind"].distinct, fields(one)["id"].distinct) == (7, None)


def test_values_used_as_keys_do_not_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(stats, "MAX_FIELDS", 20)
    lines = "".join(f'{{"id": {n}, "k{n}": 1}}\n' for n in range(100))
    (part,) = profiled(tmp_path, "a.jsonl", lines).formats

    assert (len(part.fields), part.has_more_fields) == (20, True)


@given(st.integers())
def test_a_common_value_survives_in_any_order_and_no_count_is_too_high(seed):
    stream = [f"run {n}" for n in range(60) for _ in range(5)]
    chance = random.Random(seed)
    for _ in range(80):
        stream.insert(chance.randrange(len(stream)), "common")
    commonest = TopValues()
    for start in range(0, len(stream), 10):
        commonest.add(Counter(stream[start : start + 10]), capacity=8)
        assert len(commonest.counts) <= 16

    assert commonest.counts.most_common(1)[0][0] == "common"
    for value, count in commonest.counts.items():
        assert count <= stream.count(value) <= count + commonest.undercounts.get(value, 0)


def test_on_the_page_a_records_text_stays_text_and_nothing_is_loaded(tmp_path, regesta):
    markup = '"><script>alert(1)</script><img src=x>'
    (tmp_path / "a.json").write_text(json.dumps({"id": markup, markup: markup}))
    (tmp_path / "m.toml").write_text(
        "format = 'json'\nfields.a = 'id | lookup(\"t\")'\ntables.t.x = 'y'"
    )
    done = regesta("profile", "a.json", "-m", "m.toml", "--html", "page.html")
    page = html.fromstring((tmp_path / "page.html").read_text())

    assert (done.status, done.stdout) == (0, "")
    assert (
        page.xpath("//script | //link | //*[@src] | //a[not(starts-with(@href, '#'))][@href]") == []
    )
    assert page.xpath("//td[@class='text']/text()") == [markup] * 3


def test_the_command_prints_a_table_or_json(tmp_path, regesta):
    (tmp_path / "a.csv").write_text("id,kind,note\n1,jug,\n2,jug,\n3,,\n")

    assert regesta("profile", "a.csv").stdout.splitlines()[:5] == [
        "CSV: 3 records",
        "selector  filled  distinct  commonest values",
        "id          100%         3  1 · 2 · 3",
        "kind         67%         1  jug (2)",
        "always empty: note",
    ]
    assert regesta("profile", "a.csv", "--json").documents[0]["records"] == 3
