"""A server's own settings must not change what is read."""

from support.databases import only_on, sql_project


@only_on("mysql")
def test_mysqls_limits_cut_neither_a_value_nor_a_result(database, tmp_path):
    database.run("CREATE TABLE tag (id INT, word TEXT); INSERT INTO tag VALUES (1, 'weir')")
    database.run("INSERT INTO tag VALUES (1, 'weir'), (2, 'lock')")
    limits = "?init_command=SET+group_concat_max_len%3D4,sql_select_limit%3D1"
    query = "SELECT id, GROUP_CONCAT(word) AS title FROM tag GROUP BY id"
    library = sql_project(database, tmp_path, sql=database.url + limits, query=query)
    library.run()
    assert library.titles() == {"1": "weir,weir", "2": "lock"}


@only_on("postgresql")
def test_postgresqls_times_are_read_whatever_its_style(database, tmp_path):
    [(name,)] = database.run("SELECT current_database()")
    database.run(f"ALTER DATABASE {name} SET DateStyle = German")
    database.run(f"ALTER DATABASE {name} SET IntervalStyle = iso_8601")
    query = "SELECT 1 AS id, '2020-03-01 12:00Z'::timestamptz AS seen, '90 min'::interval AS took"
    library = sql_project(database, tmp_path, query=query)
    library.run()
    assert library.documents() == {
        "1": {"id": "1", "seen": "2020-03-01T12:00:00Z", "took": "01:30:00"}
    }
