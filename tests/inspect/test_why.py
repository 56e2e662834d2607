import json

import pytest
from sqlalchemy import Engine, event

import regesta as api
from regesta.model.harvest import Page
from support.dswarm import function, mapping, project, save
from support.projects import MAPPING, OAI_MAPPING, books, oai_record

PREFIXED = """format = "json"
skip.hidden = 'hidden | is("yes")'
[fields]
id = 'id | prefix("x-")'
record_id = 'id | first'
names = { from = 'name else label', hidden = true }
title = { from = 'field("names") | upper | first', required = true }
kind = 'kind | lookup("kinds")'
[tables.kinds]
b = "Book"
"""


def history(library, name):
    return api.why(library.project, name)


def states(library, name):
    return [(each.fate, each.reason) for each in history(library, name).records]


def ran(library, records, rules=PREFIXED):
    library.write("data/a.jsonl", records)
    library.map_with(rules)
    library.run()
    return library


def test_either_id_leads_to_the_source_field_rule_and_line_of_each_value(library):
    ran(library, [{"id": "7", "label": "Weirs", "kind": "q"}])
    found = history(library, "7")
    (record,), (document,) = found.records, found.documents
    (title,) = (each for each in record.values[0] if each.field == "title")
    (rule,) = title.inputs
    (hidden,) = rule.inputs

    assert history(library, "x-7").records == found.records
    assert (record.fate, record.place) == ("published", "data/a.jsonl, record 1, line 1")
    assert (title.value, rule.steps, rule.line) == ("WEIRS", ["upper", "first"], 7)
    assert (hidden.selector, hidden.values, hidden.line) == ("label", ["Weirs"], 6)
    assert record.misses == [("kinds", "q")]
    assert (document.id, [(s.name, s.state) for s in document.sinks]) == (
        "x-7",
        [("index", "has it")],
    )


def test_a_skip_names_its_condition(plain_library):
    ran(plain_library, [{"id": "7", "name": "Weirs", "hidden": "yes"}])
    (record,) = history(plain_library, "7").records

    assert (record.fate, record.reason) == ("skipped", "hidden")
    assert [(c.selector, c.values, c.line) for c in record.conditions] == [("hidden", ["yes"], 2)]


def test_a_reject_is_found_even_by_an_id_that_could_not_be_read(library):
    ran(library, [{"id": "7"}, '{"id": "8", "name": "Weirs" oops}', {"id": "9", "name": "Locks"}])

    assert states(library, "x-7")[0][1].startswith('no value for the required field "title"')
    assert [fate for fate, _ in states(library, '"8"')] == ["rejected"]
    assert history(library, '"8"').is_by_content


def test_a_rejected_update_leaves_the_last_good_version(plain_library):
    ran(plain_library, [{"id": "7", "name": "Weirs"}])
    ran(plain_library, [{"id": "7"}])

    assert [fate for fate, _ in states(plain_library, "x-7")] == ["published", "rejected"]
    assert [fate for fate, _ in states(plain_library, "7")] == ["published", "rejected"]


def test_a_later_file_supersedes_an_earlier_one(library):
    library.write("data/b.jsonl", [{"id": "7", "name": "Locks"}])
    ran(library, [{"id": "7", "name": "Weirs"}])

    assert states(library, "7") == [
        ("published", ""),
        ("superseded", "by a later record with the same key: data/b.jsonl, record 1, line 1"),
    ]


def test_the_source_that_is_listed_first_wins(plain_library):
    plain_library.sources["other"] = {"files": "more"}
    plain_library.write("more/a.jsonl", books(1, year="1901"))
    ran(plain_library, books(1), MAPPING)

    assert states(plain_library, "b0")[1] == (
        "superseded",
        "by the source main, listed earlier: data/a.jsonl, record 1, line 1",
    )
    assert len(history(plain_library, "b0").documents[0].clash) == 2


def test_a_record_that_left_its_file_is_swept(library):
    ran(library, books(2), MAPPING)
    ran(library, books(1), MAPPING)
    (document,) = history(library, "b1").documents

    assert states(library, "b1") == [("swept", "its source no longer lists it")]
    assert (document.removal, document.changed.run) == ("swept", 2)
    assert document.sinks[0].state == "does not have it"


def test_a_deletion_is_found_by_the_oai_identifier(plain_library):
    plain_library.map_with(OAI_MAPPING)
    both = [oai_record("oai:x:1", "Weirs", "b1"), oai_record("oai:x:2", "Locks", "b2")]
    plain_library.play(Page("", both, {}))
    plain_library.play(Page("", [oai_record("oai:x:1")], {}))

    for name in ("oai:x:1", "b1"):
        assert [fate for fate, _ in states(plain_library, name)] == ["deleted", "superseded"]
        assert [(d.id, d.removal) for d in history(plain_library, name).documents] == [
            ("b1", "deleted")
        ]


def test_a_held_change_and_a_new_sink_show(plain_library):
    ran(plain_library, books(120, year="1901"), MAPPING + "year = 'year'")
    ran(plain_library, books(120, year="1901"), MAPPING)
    plain_library.settings["sinks"] = {"dump": {"file": "out.jsonl"}}
    found = history(plain_library, "b1")

    assert (found.records[0].fate, found.documents[0].is_held) == ("waiting", True)
    assert found.documents[0].sinks[0].state == "does not have it"


def test_a_sink_that_failed_is_behind(plain_library):
    plain_library.settings["sinks"] = {"dump": {"file": "blocked/out.jsonl"}}
    plain_library.write("blocked", "a file in the folder's place")
    ran(plain_library, books(1), MAPPING)

    assert history(plain_library, "b0").documents[0].sinks[0].state == "is behind"


def test_an_edit_since_the_run_is_pointed_out(plain_library):
    ran(plain_library, books(1), MAPPING)
    assert not history(plain_library, "b0").records[0].mapping_changed
    plain_library.map_with(MAPPING.replace("'hidden'", "'title'"))
    (record,) = history(plain_library, "b0").records

    assert (record.fate, record.mapping_changed, record.outcome) == (
        "published",
        True,
        "skipped: hidden",
    )


def test_a_record_that_passes_through_shows_its_values_and_repairs(plain_library):
    plain_library.write("data/a.jsonl", ['{"id": "b1", "size": NaN, "title": "Weirs"}'])
    plain_library.run()
    (record,) = history(plain_library, "b1").records

    assert len(record.repairs) == 1
    assert [(each.field, each.value, each.inputs) for each in record.values[0]][-1] == (
        "title",
        "Weirs",
        [],
    )


def test_a_dswarm_project_is_explained_in_its_own_terms(plain_library):
    saved = project(
        mapping("n/rdf:value", "id"), mapping("s/rdf:value", "topic", function("case", to="upper"))
    )
    plain_library.sources["main"] |= {
        "mapping": str(save(plain_library.folder / "p.json", saved)),
        "record": "r",
    }
    plain_library.write("data/a.xml", "<all><r><n>7</n><s>Rivers</s></r></all>")
    plain_library.run()
    topic = history(plain_library, "7").records[0].values[0][-1]

    assert (topic.value, topic.inputs[0].values) == (["RIVERS"], ["Rivers"])
    assert topic.inputs[0].origin.endswith('mapping "to topic"')


def test_one_id_on_very_many_records_gives_a_short_history(plain_library):
    ran(plain_library, [{"id": "7", "name": f"Weir {n}"} for n in range(200)])
    found = history(plain_library, "7")

    assert (len(found.records), found.has_more_records) == (10, True)
    assert found.records[0].place == "data/a.jsonl, record 200, line 200"
    assert {each.reason for each in found.records[1:]} == {
        "by a later record with the same key: data/a.jsonl, record 200, line 200"
    }


@pytest.mark.parametrize("name", ["b1", "unknown"])
def test_no_query_scans_a_table_that_grows_with_the_records(plain_library, name):
    ran(plain_library, books(3), MAPPING)
    steps = []

    def explain(connection, cursor, statement, parameters, context, many):
        if statement.startswith("SELECT"):
            rows = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            steps.extend(row[3] for row in rows)

    event.listen(Engine, "before_cursor_execute", explain)
    try:
        history(plain_library, name)
    finally:
        event.remove(Engine, "before_cursor_execute", explain)

    scanned = {step.split()[1] for step in steps if step.startswith("SCAN")}
    assert any("records_by_key" in step for step in steps)
    assert scanned <= {"sources", "sinks", "regesta_revision"}


def test_the_command_keeps_a_records_text_from_steering_the_terminal(plain_library, regesta):
    ran(plain_library, [{"id": "7", "name": "Weirs\x1b[2J\x9b"}])
    done = regesta("why", "7", "--field", "title")

    assert done.stdout.splitlines()[-3:] == [
        r'  title = "WEIRS\u001b[2J\x9b"',
        '      ← field("names") | upper | first  (main.toml, line 7)',
        r'        ← name "Weirs\u001b[2J\x9b"  (main.toml, line 6)',
    ]
    assert json.loads(regesta("why", "7", "--json").stdout)["records"][0]["fate"] == "published"


def test_an_unknown_id_is_a_failure(plain_library, regesta):
    ran(plain_library, books(1), MAPPING)
    done = regesta("why", "b2")

    assert (done.status, done.stdout) == (1, "")
    assert 'no document or record has the id "b2"' in done.stderr


def test_a_data_config_is_explained_and_planned_by_its_own_lines(site):
    site.full()
    (record,) = api.why(site.handler().project(), "2").records
    (title,) = (each for each in record.values[0] if each.field == "title")
    site.file.write_text(
        site.file.read_text().replace(
            "/></doc", '><field column="title" name="kind"/></entity></doc'
        )
    )

    assert [(each.selector, each.values, each.line) for each in title.inputs] == [
        ("item.title", ["Lock"], 4)
    ]
    assert api.plan(site.handler().project(), jobs=1).fields["kind"].gained.count == 3
