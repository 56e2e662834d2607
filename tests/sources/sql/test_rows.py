"""Rows, their children and their values, on each kind of database."""

import pytest
from sqlalchemy import Engine, event

from regesta.errors import ConfigError
from support.databases import only_on, sql_project
from support.projects import counts

FONDS = """
CREATE TABLE fonds (id INTEGER PRIMARY KEY, title VARCHAR(50), office VARCHAR(9));
CREATE TABLE office (code VARCHAR(9), name VARCHAR(50));
CREATE TABLE folder (id INTEGER, fonds_id INTEGER, place INTEGER);
CREATE TABLE scan (folder_id INTEGER, file VARCHAR(20));
INSERT INTO fonds VALUES (1, 'Weirs', 'CITY'), (2, 'Locks', NULL);
INSERT INTO office VALUES ('CITY', 'Town hall'), (NULL, 'Nowhere');
INSERT INTO folder VALUES (11, 1, 2), (12, 1, 1), (91, 9, 1);
INSERT INTO scan VALUES (11, 'b.tif'), (11, 'a.tif')
"""


def many_rows(database, count):
    rows = ", ".join(f"({n}, 'Item {n}')" for n in range(count))
    database.run("CREATE TABLE item (id INTEGER PRIMARY KEY, title VARCHAR(50))")
    database.run(f"INSERT INTO item VALUES {rows}")


@pytest.fixture
def queries():
    sent = []

    def note(connection, cursor, statement, *_):
        sent.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    yield sent
    event.remove(Engine, "before_cursor_execute", note)


def test_a_table_needs_no_other_setting_and_an_unchanged_row_costs_nothing(database, tmp_path):
    database.run("CREATE TABLE map (sheet VARCHAR(9), part INTEGER, PRIMARY KEY (sheet, part))")
    database.run("INSERT INTO map VALUES ('a/b', 1), ('a', 2)")
    library = sql_project(database, tmp_path, table="map")
    assert counts(library.run()) == {"written": 2}
    assert library.documents()["a%2Fb/1"] == {"id": "a%2Fb/1", "sheet": "a/b", "part": 1}
    assert counts(library.run()) == {"unchanged": 2}


def test_children_come_nested_and_in_their_order(database, tmp_path):
    database.run(FONDS)
    scans = {"query": "SELECT * FROM scan ORDER BY file;", "on": {"folder_id": "id"}}
    folders = {
        "query": "SELECT id, fonds_id FROM folder ORDER BY place -- not selected",
        "on": {"fonds_id": "ID"},
        "children": {"scans": scans},
    }
    children = {"folders": folders, "keeper": {"table": "office", "on": {"code": "office"}}}
    library = sql_project(database, tmp_path, table="fonds", children=children)
    library.map_with("""format = "sql"
        [fields]
        id = 'meta("id")'
        keeper = 'keeper.name'
        folder = 'folders.id'
        file = 'folders.scans.file'""")
    assert library.run().exit_status == 0
    assert library.documents() == {
        "1": {"id": "1", "keeper": ["Town hall"], "folder": [12, 11], "file": ["a.tif", "b.tif"]},
        "2": {"id": "2"},
    }


def test_a_child_query_runs_once_a_batch(database, tmp_path, queries):
    many_rows(database, 2_500)
    twin = {"query": "SELECT id, title AS twin_title FROM item", "on": {"id": "id"}}
    library = sql_project(database, tmp_path, table="item", children={"twin": twin})
    assert counts(library.run()) == {"written": 2_500}
    assert library.documents()["2499"]["twin"] == [{"id": 2499, "twin_title": "Item 2499"}]
    assert 3 <= sum("twin_title" in query for query in queries) <= 5


@only_on("mysql")
@pytest.mark.parametrize(("collation", "found"), [("general_ci", 1), ("nopad_bin", 0)])
def test_children_are_linked_as_the_database_compares(database, tmp_path, collation, found):
    database.run(f"""CREATE TABLE a (id INTEGER, code VARCHAR(9) COLLATE utf8mb4_{collation});
        CREATE TABLE b (code VARCHAR(9) COLLATE utf8mb4_{collation});
        INSERT INTO a VALUES (1, 'CITE '), (2, 'cité'); INSERT INTO b VALUES ('cité')""")
    children = {"b": {"table": "b", "on": {"code": "code"}}}
    library = sql_project(database, tmp_path, table="a", children=children)
    library.run()
    assert [len(library.documents()[id]["b"]) for id in "12"] == [found, 1]


@only_on("mysql", "postgresql")
def test_values_become_json(database, tmp_path):
    blob = "BLOB" if database.kind == "mysql" else "BYTEA"
    database.run(f"""CREATE TABLE t (id INTEGER, price DECIMAL(5, 2), huge DECIMAL(30, 1),
        shown BOOLEAN, day DATE, taken TIMESTAMP, opens TIME, note {blob});
        INSERT INTO t VALUES (1, 1.50, 12345678901234567890123.5, TRUE, '1931-04-02',
        '2011-03-11 14:46:00', '09:30:00', '石巻🙏')""")
    library = sql_project(database, tmp_path, table="t", time_zone="Asia/Tokyo")
    library.run()
    assert library.documents()["1"] == {
        "id": "1",
        "price": 1.5,
        "huge": "12345678901234567890123.5",
        "shown": True,
        "day": "1931-04-02",
        "taken": "2011-03-11T05:46:00Z",
        "opens": "09:30:00",
        "note": "55+z5be78J+Zjw==",
    }


def test_a_binary_column_is_base64_whatever_its_bytes_are(database, tmp_path):
    is_postgresql = database.kind == "postgresql"
    database.run(f"CREATE TABLE t (id INTEGER, title {'BYTEA' if is_postgresql else 'BLOB'})")
    for id, digits in enumerate(["2f773d3d", "ff"]):
        value = f"'\\x{digits}'" if is_postgresql else f"x'{digits}'"
        database.run(f"INSERT INTO t VALUES ({id}, {value})")
    library = sql_project(database, tmp_path, table="t")
    library.run()
    assert library.titles() == {"0": "L3c9PQ==", "1": "/w=="}


@pytest.mark.parametrize(
    ("database", "written", "read"),
    [("mysql", "0000-00-00 00:00:00", None), ("postgresql", "infinity", "infinity")],
    indirect=["database"],
)
def test_a_time_that_python_lacks_costs_no_row(database, tmp_path, written, read):
    database.run(
        f"CREATE TABLE t (id INTEGER, at TIMESTAMP); INSERT INTO t VALUES (1, '{written}')"
    )
    library = sql_project(database, tmp_path, table="t")
    library.run()
    assert library.documents() == {"1": {"id": "1", "at": read}}


@only_on("sqlite")
def test_a_row_without_a_key_or_with_broken_text_is_rejected_alone(database, tmp_path):
    database.run("""CREATE TABLE t (id, title);
        INSERT INTO t VALUES (1, 'Weirs'), (NULL, 'Locks'), (3, CAST(x'e9' AS TEXT))""")
    library = sql_project(database, tmp_path, table="t")
    assert counts(library.run()) == {"written": 1, "rejected": 2}
    assert {(reject.cause, reject.key) for reject in library.rejects()} == {
        ("the row's key, id, is empty", None),
        ("the row holds text that is not UTF-8", "3"),
    }


@pytest.mark.parametrize(("setting", "status"), [("report", 3), ("last", 0)])
@only_on("sqlite")
def test_a_join_that_repeats_a_key_is_reported(database, tmp_path, setting, status):
    database.run(FONDS)
    query = "SELECT fonds_id AS id, id AS title FROM folder ORDER BY 2"
    library = sql_project(database, tmp_path, query=query, repeated_keys=setting)
    assert library.run().exit_status == status
    assert library.titles() == {"1": 12, "9": 91}


def test_colons_and_per_cent_signs_in_a_query_stay_text(database, tmp_path):
    many_rows(database, 2)
    query = "SELECT id, ' :a 5% ::b; -- c' AS title /* :d */ FROM item WHERE title LIKE '%1'"
    library = sql_project(database, tmp_path, query=query)
    library.run()
    assert library.titles() == {"1": ":a 5% ::b; -- c"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"table": "fonds", "key": "idd"},
            'no column "idd", which "key" needs. Did you mean "id"?',
        ),
        ({"query": "SELECT id, id FROM fonds"}, "id"),
        ({"table": "fond"}, "the query failed on"),
        ({"table": "fonds", "changed": "SELECT id FROM gone"}, '"changed" failed on'),
        ({"table": "fonds", "changed": "SELECT * FROM fonds"}, "must give only the values of id"),
        ({"table": "fonds", "changed": "title"}, "needs times or Unix seconds"),
    ],
)
def test_a_mistake_is_named_before_a_row_is_stored(database, tmp_path, settings, words):
    database.run(FONDS)
    library = sql_project(database, tmp_path, **settings)
    assert words in library.run().sources["main"].failure.message
    assert library.documents() == {}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "give either query"),
        ({"query": "DELETE FROM t"}, "must be a SELECT"),
        ({"query": "SELECT 1; SELECT 2"}, "must be one statement"),
        ({"query": "SELECT * FROM t WHERE site = :site"}, "no value for :site"),
        ({"table": "t", "children": {"c": {"table": "c"}}}, "children.c: say how its rows belong"),
        ({"table": "t", "time_zone": "Tokio"}, 'no time zone "Tokio"'),
        ({"table": "t", "sql": "jdbc:mysql://host/name"}, 'without "jdbc:"'),
    ],
)
@only_on("sqlite")
def test_wrong_settings_are_named_without_connecting(database, tmp_path, settings, words):
    with pytest.raises(ConfigError, match=words):
        sql_project(database, tmp_path, **settings).run()
