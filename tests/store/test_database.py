import threading

import pytest
from sqlalchemy import update

import regesta
from regesta.errors import ConfigError, RegestaError
from regesta.model.harvest import Page
from regesta.store import cleanup, tables
from regesta.store.database import NoStore, Store, StoreError
from support.projects import OAI_MAPPING, Library, books, oai_record


def test_a_store_of_a_newer_release_is_refused(store_location):
    with Store(store_location, create=True) as store, store.writing() as transaction:
        transaction.execute(update(tables.revision).values(version_num="9999"))

    with pytest.raises(ConfigError, match="newer release"):
        Store(store_location, create=True)


def test_commands_that_only_read_make_no_store(library):
    assert library.status().last_run is None
    with pytest.raises(NoStore):
        library.documents()
    with pytest.raises(NoStore):
        regesta.undo(library.project)
    assert not (library.folder / ".regesta").exists()


def test_a_second_run_is_refused_while_readers_and_a_backup_go_on(library, tmp_path):
    library.map_with(OAI_MAPPING)
    library.play(Page("", [oai_record("oai:1", "Weirs", "b1")], {}))
    is_midway, may_go_on = threading.Event(), threading.Event()

    def harvest(state):
        yield Page("", [oai_record("oai:2", "Locks", "b2")], {"token": "2"})
        is_midway.set()
        may_go_on.wait(60)
        yield Page("", [oai_record("oai:3", "Mills", "b3")], {"token": "3"})

    library.scripted.harvest = harvest
    project = library.project
    first = threading.Thread(target=regesta.run, args=(project, (), 1))
    first.start()
    try:
        assert is_midway.wait(60)
        with pytest.raises(RegestaError, match="another run is at work"):
            library.run()
        assert (library.titles(), library.status().last_run.finished) == ({"b1": "Weirs"}, None)
        regesta.backup(project, tmp_path / "copy")
    finally:
        may_go_on.set()
        first.join()

    regesta.restore(project, tmp_path / "copy", replace=True)
    library.play()
    assert library.scripted.states == [{"token": "2"}]
    assert library.titles() == {"b1": "Weirs", "b2": "Locks"}


def test_a_backup_moves_a_project_to_either_database(library, tmp_path):
    original = Library(tmp_path / "original")
    original.write("data/a.jsonl", books(1500))
    original.run()
    regesta.backup(original.project, tmp_path / "copy")
    regesta.restore(library.project, tmp_path / "copy")

    assert library.documents() == original.documents()
    with pytest.raises(ConfigError, match="--replace"):
        regesta.restore(library.project, tmp_path / "copy")


def test_a_file_that_is_no_store_is_named(tmp_path):
    (tmp_path / "notes").write_text("Not a database at all, but long enough to be taken for one.")

    with pytest.raises(StoreError, match="notes cannot be used: file is not a database"):
        Store(tmp_path / "notes", create=True)


def test_a_database_with_other_tables_of_our_names_is_left_alone(postgres):
    url = postgres.new_database()
    postgres.execute("CREATE TABLE records (title text)", url.rpartition("/")[2])

    with pytest.raises(ConfigError, match='has a table "records" already'):
        Store(url, create=True)


def database_in(postgres, encoding):
    name = postgres.new_database().rpartition("/")[2] + "_other"
    postgres.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    return postgres.url(name)


def test_a_database_in_another_encoding_keeps_the_text_or_says_why_not(postgres, tmp_path):
    library = Library(tmp_path, database_in(postgres, "SQL_ASCII"))
    library.write("data/a.jsonl", [{"id": "Łódź"}])
    library.run()
    assert list(library.documents()) == ["Łódź"]

    library.settings["store"] = database_in(postgres, "LATIN1")
    with pytest.raises(StoreError, match='has no equivalent in encoding "LATIN1"'):
        library.run()


def test_a_database_that_fails_is_named_without_its_password(postgres):
    url = postgres.url("missing").replace("postgres@", "postgres:hunter2@")
    with pytest.raises(StoreError) as caught:
        Store(url)

    assert 'database "missing" does not exist' in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_old_deletions_are_forgotten_only_once_every_sink_has_them(library, monkeypatch):
    def kept():
        with library.project.open_store() as store, store.reading() as transaction:
            return transaction.count(tables.documents, tables.documents.c.version.is_(None))

    def age():
        with library.project.open_store() as store, store.writing() as transaction:
            transaction.execute(update(tables.runs).values(started=1))

    monkeypatch.setattr(cleanup, "UNDOABLE_RUNS", 1)
    sinks = library.settings["sinks"] = {"one": {"changes": "one"}, "two": {"changes": "two"}}
    library.write("data/a.jsonl", books(2))
    library.run()
    two = sinks.pop("two")
    for edition in range(2):
        library.write("data/a.jsonl", books(1, edition=edition))
        library.run()
    age()
    library.run()
    assert kept() == 1

    sinks["two"] = two
    library.run()
    assert kept() == 0
    assert {"id": "b1", "_deleted": True} in library.lines("two/00000002.jsonl")


def test_of_rows_with_one_key_the_last_counts_in_either_database(store_location):
    with Store(store_location, create=True) as store:
        with store.writing() as transaction:
            transaction.insert(tables.stamps, [(1, f"file\t{n}\\", "old") for n in range(1_500)])
        with store.writing() as transaction:
            transaction.upsert(tables.stamps, [(2, "a", "first"), (2, "a", "last")])
            transaction.update(tables.stamps, "stamp", [(it, 1, "file\t0\\") for it in "xy"])
            found = transaction.rows(tables.stamps.select().where(tables.stamps.c.stamp != "old"))

    assert sorted(found) == [(1, "file\t0\\", "y"), (2, "a", "last")]


def test_restoring_over_a_damaged_store_names_the_cure(plain_library):
    library, copy = plain_library, plain_library.folder / "copy.sqlite"
    library.write("data/a.jsonl", books(1))
    library.run()
    regesta.backup(library.project, copy)
    store = library.write(".regesta/store.sqlite", "garbled " * 200)

    with pytest.raises(StoreError, match="move it aside"):
        regesta.restore(library.project, copy, replace=True)
    store.unlink()
    regesta.restore(library.project, copy)
    assert list(library.documents()) == ["b0"]
