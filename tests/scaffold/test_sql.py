import tomllib

import pytest

import regesta
from regesta.errors import ConfigError
from support.databases import only_on

ARCHIVE = """
CREATE TABLE account (id INTEGER PRIMARY KEY, display_name VARCHAR(20), password VARCHAR(20));
CREATE TABLE item (id INTEGER PRIMARY KEY, title VARCHAR(20), owner INTEGER, date_updated TIMESTAMP,
    FOREIGN KEY (owner) REFERENCES account (id));
CREATE TABLE tags (id INTEGER PRIMARY KEY, label VARCHAR(20));
CREATE TABLE tagging (item_id INTEGER, tag_id INTEGER);
CREATE TABLE schema_migrations (id INTEGER PRIMARY KEY, title VARCHAR(20));
INSERT INTO account VALUES (1, 'Ann', 'hunter2');
INSERT INTO item VALUES (7, 'Weirs', 1, '2015-03-01 09:00:00'), (8, 'Locks', NULL, NULL);
INSERT INTO tags VALUES (1, 'oak');
INSERT INTO tagging VALUES (7, 1);
INSERT INTO schema_migrations VALUES (1, 'first')
"""


def test_a_database_becomes_a_project_that_runs(database, tmp_path):
    database.run(ARCHIVE)
    regesta.init(database.url, tmp_path, jobs=1)
    sources = tomllib.loads((tmp_path / "regesta.toml").read_text())["sources"]
    assert [(s["table"], s["key"], s["changed"]) for s in sources.values()] == [
        ("item", "id", "date_updated")
    ]
    project = regesta.load_project(tmp_path)
    assert regesta.run(project, jobs=1).exit_status == 0
    (found,) = regesta.find(project, "weirs").documents
    assert found["id"] == "item-7"
    assert found["account"] == [{"id": 1, "display_name": "Ann"}]
    assert found["tagging"][0]["tags"] == [{"id": 1, "label": "oak"}]


@only_on("sqlite")
def test_php_arrays_are_unpacked(database, tmp_path):
    database.run("""CREATE TABLE item (id INTEGER PRIMARY KEY, title, tags);
        INSERT INTO item VALUES (1, 'Weirs', 'a:2:{i:0;s:3:"oak";i:1;s:3:"elm";}')""")
    regesta.init(database.url, tmp_path, jobs=1)
    regesta.run(project := regesta.load_project(tmp_path), jobs=1)
    assert [each["tags"] for each in regesta.published(project)] == [["oak", "elm"]]


def test_the_password_is_left_to_the_environment(mariadb, tmp_path, monkeypatch):
    mariadb.run(ARCHIVE.replace("TIMESTAMP", "DATETIME"))
    mariadb.run(f"GRANT SELECT ON {mariadb.name}.* TO bo@localhost IDENTIFIED BY 'open@sesame'")
    setup = regesta.init(mariadb.url.replace("root", "bo:open@sesame"), tmp_path, jobs=1)
    variable = f"{mariadb.name.upper()}_PASSWORD"
    assert setup.sources[0].settings["sql"] == mariadb.url.replace("root", f"bo:${{{variable}}}")
    monkeypatch.setenv(variable, "open@sesame")
    assert regesta.run(regesta.load_project(tmp_path), jobs=1).records.written == 2
    assert not any(b"sesame" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@only_on("sqlite")
def test_the_url_can_name_the_tables(database, tmp_path):
    database.run(ARCHIVE)
    with pytest.raises(ConfigError, match='Did you mean "tags"'):
        regesta.init(f"{database.url}#tag", tmp_path, jobs=1)
    setup = regesta.init(f"{database.url}#tags", tmp_path, jobs=1)
    assert [source.name for source in setup.sources] == ["tags"]
