"""Nights after the first, with a test for each way in which Solr's DataImportHandler loses rows."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import regesta
from regesta.model.harvest import Page, next_event
from support.databases import UserDatabase, only_on, sql_project
from support.projects import counts

ITEMS = """
CREATE TABLE person (id INTEGER PRIMARY KEY, name VARCHAR(50), updated TIMESTAMP);
CREATE TABLE item (id INTEGER PRIMARY KEY, title VARCHAR(50), person_id INTEGER, updated TIMESTAMP);
CREATE TABLE tag (item_id INTEGER, word VARCHAR(50), updated TIMESTAMP);
INSERT INTO person VALUES (1, 'Ann', '2015-03-01 09:00:00'), (2, 'Bo', '2015-03-01 09:00:00');
INSERT INTO item VALUES (1, 'Weirs', 1, '2015-03-01 09:00:00'),
    (2, 'Locks', 2, '2015-03-01 09:00:00'), (3, 'Quays', NULL, '2015-03-01 09:00:00');
INSERT INTO tag VALUES (1, 'oak', '2015-03-01 09:00:00'), (2, 'elm', '2015-03-01 09:00:00')
"""
NOW = "CURRENT_TIMESTAMP"
RETITLE = f"UPDATE item SET title = 'Dams', updated = {NOW} WHERE id = 1"


@pytest.fixture
def harvested(database, tmp_path):
    def first_night(**settings):
        database.run(ITEMS)
        rows = {} if "query" in settings else {"table": "item"}
        library = sql_project(database, tmp_path, **{"changed": "updated", **rows, **settings})
        assert counts(library.run()) == {"written": 3}
        return library

    return first_night


def test_only_changed_rows_are_read(database, harvested):
    library = harvested()
    assert counts(library.run()) == {}
    database.run(f"{RETITLE}; UPDATE item SET title = 'unstamped' WHERE id = 2")
    assert counts(library.run()) == {"written": 1}
    assert library.titles() == {"1": "Dams", "2": "Locks", "3": "Quays"}


def test_a_row_leaves_when_it_is_deleted_or_the_query_drops_it(database, harvested):
    library = harvested(query="SELECT * FROM item WHERE title <> 'closed'")
    database.run("DELETE FROM item WHERE id = 1; UPDATE item SET title = 'closed' WHERE id = 2")
    assert counts(library.run()) == {"swept": 2}
    assert library.titles() == {"3": "Quays"}


def test_a_new_row_arrives_though_its_stamp_is_old_or_missing(database, harvested):
    library = harvested()
    database.run("INSERT INTO item VALUES (4, 'Piers', 1, '2001-01-01'), (5, 'Fords', 1, NULL)")
    assert counts(library.run()) == {"written": 2}


def test_a_deleted_query_replaces_the_sweep_and_keeps_a_row_that_is_back(database, harvested):
    database.run("CREATE TABLE erased (item_id INTEGER, at TIMESTAMP)")
    library = harvested(deleted="SELECT item_id FROM erased WHERE at > :since")
    database.run(f"DELETE FROM item WHERE id < 3; INSERT INTO erased VALUES (1, {NOW}), (3, {NOW})")
    assert counts(library.run()) == {"deleted": 1, "unchanged": 1}
    assert library.titles() == {"2": "Locks", "3": "Quays"}


def test_a_renamed_user_renews_the_items_joined_to_them(database, harvested):
    library = harvested(
        query="SELECT item.id, name AS title FROM item LEFT JOIN person ON person.id = person_id",
        changed="SELECT item.id FROM item JOIN person ON person.id = person_id"
        " WHERE person.updated >= :since",
    )
    database.run(f"UPDATE person SET name = 'Anna', updated = {NOW} WHERE id = 1")
    assert counts(library.run()) == {"written": 1}
    assert library.titles() == {"1": "Anna", "2": "Bo", "3": None}


@pytest.mark.parametrize(
    "change",
    ["UPDATE tag SET word = 'ash' WHERE item_id = 1", "DELETE FROM tag WHERE item_id = 1"],
)
def test_a_child_row_needs_no_stamp(database, harvested, change):
    library = harvested(children={"tags": {"table": "tag", "on": {"item_id": "id"}}})
    database.run(change)
    assert counts(library.run()) == {"written": 1}
    assert "oak" not in [tag["word"] for tag in library.documents()["1"]["tags"]]
    assert counts(library.run()) == {}


def test_a_stamped_grandchild_renews_its_root(database, harvested):
    tags = {"table": "tag", "on": {"item_id": "id"}, "changed": "updated"}
    twin = {"query": "SELECT id FROM item", "on": {"id": "id"}, "children": {"tags": tags}}
    library = harvested(children={"twin": twin}, deleted=False)
    database.run(f"UPDATE tag SET word = 'ash', updated = {NOW} WHERE item_id = 2")
    assert counts(library.run()) == {"written": 1}
    assert library.documents()["2"]["twin"][0]["tags"][0]["word"] == "ash"


def test_stamps_may_be_unix_seconds_and_keys_may_have_parts(database, tmp_path):
    database.run("""CREATE TABLE t (a INTEGER, b INTEGER, at BIGINT, PRIMARY KEY (a, b));
        INSERT INTO t VALUES (1, 1, 1400000000), (1, 2, 1400000000), (2, 2, 1400000000)""")
    library = sql_project(database, tmp_path, table="t", changed="at")
    library.run()
    database.run(f"UPDATE t SET at = {int(time.time())} WHERE a = b")
    assert counts(library.run()) == {"written": 2}


def test_editing_the_query_or_the_table_lists_everything(database, harvested):
    library = harvested(query="SELECT * FROM item")
    database.run("ALTER TABLE item ADD shelf INTEGER")
    assert counts(library.run()) == {"written": 3}
    library.sources["main"]["query"] = "SELECT id, upper(title) AS title, updated FROM item"
    library.run()
    assert library.titles() == {"1": "WEIRS", "2": "LOCKS", "3": "QUAYS"}


@only_on("sqlite")
def test_a_change_without_a_stamp_arrives_with_the_next_full_listing(database, harvested):
    library = harvested(full_every_days=1e-6)
    database.run("UPDATE item SET title = 'Dams' WHERE id = 1")
    time.sleep(1)
    assert counts(library.run()) == {"written": 1, "unchanged": 2}


@only_on("mysql", "postgresql")
@pytest.mark.parametrize("hours", [-10, 9])
def test_the_clock_and_zone_are_the_databases(database, harvested, hours):
    if database.kind == "mysql":
        zone = f"SET time_zone = '{hours:+03}:00'"
        database.url += f"?init_command={zone.replace('+', '%2B')}"
    else:
        zone = f"SET TIME ZONE {hours}"
        database.url += f"?options=-ctimezone%3DEtc/GMT{-hours:+}".replace("+", "%2B")
    library = harvested(overlap_hours=0)
    earlier = f"UPDATE item SET title = 'old', updated = {NOW} - INTERVAL '1' HOUR WHERE id = 2"
    database.run(f"{zone}; {RETITLE}; {earlier}")
    assert counts(library.run()) == {"written": 1}
    assert library.titles()["1"] == "Dams"


def test_a_row_stamped_in_the_second_of_the_last_run_arrives(database, harvested):
    library = harvested(changed="SELECT id FROM item WHERE updated > :since")
    database.run(RETITLE)
    library.run()
    database.run("UPDATE item SET title = 'Dykes' WHERE id = 1")  # and the stamp is the same
    library.run()
    assert library.titles()["1"] == "Dykes"


def test_a_row_committed_after_a_run_that_began_later_arrives(database, harvested):
    library = harvested()
    two_hours_ago = (
        "datetime('now', '-2 hours')" if database.kind == "sqlite" else f"{NOW} - INTERVAL '2' HOUR"
    )
    with database.uncommitted(RETITLE.replace(NOW, two_hours_ago)):
        assert counts(library.run()) == {}
    library.run()
    assert library.titles()["1"] == "Dams"


def test_one_source_does_not_move_the_stamp_of_another(database, harvested):
    library = harvested(overlap_hours=0)
    people = "SELECT id + 10 AS id, name AS title, updated FROM person"
    library.sources["people"] = library.sources["main"] | {"table": "", "query": people}
    library.run()
    database.run(f"UPDATE person SET name = 'Anna', updated = {NOW} WHERE id = 1")
    database.run("ALTER TABLE person RENAME TO away")
    time.sleep(1.1)
    assert library.run().sources["people"].failure
    database.run("ALTER TABLE away RENAME TO person")
    library.run()
    assert library.titles()["11"] == "Anna"


def test_a_rejected_row_is_kept_and_tried_again_with_the_next_mapping(database, harvested):
    library = harvested()
    rules = "format = 'sql'\n[fields]\nid = 'id'\nperson = { from = 'person_id', required = true }"
    library.map_with(rules)
    assert library.run().exit_status == 3
    library.run()
    assert [reject.key for reject in library.rejects()] == ["3"]
    library.map_with(rules.replace("'person_id'", "'person_id else value(0)'"))
    assert counts(library.run())["written"] == 1
    assert library.documents()["3"] == {"id": "3", "person": [0]}


def test_a_night_on_which_every_row_is_rejected_empties_nothing(database, harvested):
    library = harvested(changed=[])
    library.map_with(
        "format = 'sql'\n[fields]\nid = 'id'\ntitle = {from = 'title', required = true}"
    )
    library.run()
    database.run("UPDATE item SET title = NULL")
    assert counts(library.run()) == {"rejected": 3}
    assert library.titles() == {"1": ["Weirs"], "2": ["Locks"], "3": ["Quays"]}


def test_null_spoils_neither_a_template_nor_a_child_query(database, harvested):
    library = harvested(children={"person": {"table": "person", "on": {"id": "person_id"}}})
    library.map_with("""format = "sql"
        [fields]
        id = 'id'
        name = { from = 'person.name', hidden = true }
        credit = 'template("Given by {name}")'""")
    assert library.run().exit_status == 0
    assert library.documents()["1"] == {"id": "1", "credit": ["Given by Ann"]}
    assert library.documents()["3"] == {"id": "3"}


def test_a_rule_that_rewrites_the_id_garbles_no_update_or_deletion(database, tmp_path):
    database.run(ITEMS)
    library = sql_project(database, tmp_path, table="item", changed="updated")
    library.map_with("""format = "sql"
        [fields]
        id = 'title | prefix("item-")'""")
    library.run()
    database.run(f"{RETITLE}; DELETE FROM item WHERE id = 2")
    library.run()
    assert set(library.documents()) == {"item-Dams", "item-Quays"}


def test_a_skipped_row_costs_no_other(database, harvested):
    library = harvested()
    library.map_with("""format = "sql"
        skip.closed = 'title | is("Locks")'
        fields.id = 'id'""")
    library.run()
    assert set(library.documents()) == {"1", "3"}


def test_values_are_bound_and_never_pasted(database, tmp_path):
    odd = "O'Neil\\' OR '1'='1"
    written = odd.replace("'", "''").replace("\\", "\\\\" if database.kind == "mysql" else "\\")
    database.run(f"""CREATE TABLE t (id VARCHAR(50), at TIMESTAMP);
        INSERT INTO t VALUES ('{written}', {NOW}), ('other', {NOW})""")
    library = sql_project(
        database,
        tmp_path,
        query="SELECT * FROM t WHERE id = :name",
        values={"name": odd},
        changed="at",
        children={"twin": {"table": "t", "on": {"id": "id"}}},
    )
    library.run()
    assert counts(library.run()) == {"unchanged": 1}
    assert [[row["id"] for row in each["twin"]] for each in library.documents().values()] == [[odd]]


class Interrupted:
    """A source during whose first page something happens."""

    def __init__(self, source, happen):
        self._source, self._happen = source, [happen]

    def harvest(self, state):
        events, answer = self._source.harvest(state), None
        while event := next_event(events, answer):
            answer = yield event
            if isinstance(event, Page) and self._happen:
                self._happen.pop()()


def run_interrupted(library, happen):
    project = library.project
    source = replace(project.sources[0], source=Interrupted(project.sources[0].source, happen))
    return regesta.run(replace(project, sources=[source]), jobs=1)


def fill(database: UserDatabase, count):
    database.run("CREATE TABLE item (id INTEGER PRIMARY KEY, title VARCHAR(9))")
    database.run("INSERT INTO item VALUES " + ", ".join(f"({n}, 'old')" for n in range(count)))


def test_children_are_read_as_they_were_when_the_run_began(database, tmp_path):
    fill(database, 1_001)
    children = {"twin": {"table": "item", "on": {"id": "id"}}}
    library = sql_project(database, tmp_path, table="item", children=children)
    run_interrupted(library, lambda: database.run("UPDATE item SET title = 'new'"))
    assert library.documents()["1000"]["twin"] == [{"id": 1000, "title": "old"}]


def test_a_database_that_dies_midway_leaves_the_old_index_whole(database, tmp_path, request):
    fill(database, 2_100)
    children = {"twin": {"table": "item", "on": {"id": "id"}}}
    library = sql_project(database, tmp_path, table="item", children=children)
    if database.kind == "sqlite":  # there is no server, so a late row makes the query fail
        failing = "SELECT id, abs(-9223372036854775807 - (title = 'new')) AS n FROM item"
        library.sources["main"] = {"sql": database.url, "query": failing}
    library.run()
    before = library.lines("out.jsonl")
    if database.kind == "mysql":
        server = request.getfixturevalue("mariadb_server")
        report = run_interrupted(library, server.kill)
        server.start()
    elif database.kind == "postgresql":
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        end = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
        report = run_interrupted(library, lambda: database.run(end))
    else:
        database.run("UPDATE item SET title = 'new' WHERE id = 2050")
        report = library.run()
    assert report.exit_status == 1
    assert 0 < report.records.read < 2_100
    assert len(before) == 2_100
    assert library.lines("out.jsonl") == before


@only_on("sqlite")
def test_edits_arrive_after_a_clock_that_was_ahead_is_put_right(database, harvested, monkeypatch):
    with monkeypatch.context() as patch:
        ahead = datetime.now(UTC) + timedelta(days=3)
        patch.setattr("regesta.sql.snapshot.read_clock", lambda *_: ahead)
        library = harvested()
    database.run(
        f"UPDATE item SET title = 'Dams', updated = datetime({NOW}, '-2 days') WHERE id = 1"
    )

    assert counts(library.run()) == {"written": 1, "unchanged": 2}
