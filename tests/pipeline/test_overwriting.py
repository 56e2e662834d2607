"""No output takes the place of a file that is needed, and no empty result that of a good one."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import regesta as api
from regesta.errors import RegestaError
from support.projects import MAPPING, books

WITH_TABLE = MAPPING + """kind = 'title | lookup("kinds.csv")'\n"""


@pytest.fixture
def library(plain_library):
    plain_library.write("data/a.jsonl", books(3))
    plain_library.write("kinds.csv", "Book 0,atlas\n")
    plain_library.map_with(WITH_TABLE)
    plain_library.save()
    return plain_library


def lose_store_and_records(library):
    shutil.rmtree(library.folder / ".regesta")
    library.write("data/a.jsonl", [{"id": "b0"}])
    library.run()


@pytest.mark.parametrize("name", ["main.toml", "kinds.csv", "regesta.toml", "link.csv"])
def test_a_sink_does_not_overwrite_what_the_project_reads(library, regesta, name):
    (library.folder / "link.csv").symlink_to("kinds.csv")
    library.settings["sinks"] = {"dump": {"file": name, "format": "jsonl"}}
    library.save()
    before = (library.folder / name).read_bytes()

    assert regesta("run", "-j1").status == 2
    assert (library.folder / name).read_bytes() == before


@pytest.mark.parametrize("name", ["schema.xml", "ca.pem", "imprint.md"])
def test_no_output_overwrites_a_file_that_a_setting_names(library, regesta, name, monkeypatch):
    library.run()
    library.write("schema.xml", '<schema><field name="id" type="string"/></schema>')
    library.write("ca.pem", "a certificate")
    library.write("imprint.md", "Our address")
    monkeypatch.setenv("CA", "ca.pem")
    library.settings |= {"schema": "schema.xml", "web": {"portal": {"imprint": "imprint.md"}}}
    library.sources["far"] = {"oai": "https://127.0.0.1:1/oai", "ca_file": "${CA}"}
    library.settings["sinks"] = {"dump": {"file": name, "format": "jsonl"}}
    library.save()
    before = (library.folder / name).read_bytes()

    for command in (["export", "-o", name], ["verify", "--repair"]):
        assert "a file that the project's settings name" in regesta(*command).stderr
    assert (library.folder / name).read_bytes() == before


@pytest.mark.parametrize("name", [".regesta/store.sqlite", ".regesta/store.sqlite-wal"])
def test_a_sink_does_not_overwrite_the_store(library, regesta, name):
    library.run()
    library.settings["sinks"] = {"dump": {"file": name, "format": "jsonl"}}
    library.save()

    assert [regesta(*words).status for words in (["run"], ["verify", "--repair"])] == [2, 2]
    assert len(library.documents()) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "convert data -m main.toml -o",
        "convert data -m main.toml --rejects",
        "convert data -m main.toml --report",
        "profile data -m main.toml --html",
        "export -o",
        "run --report",
        "backup",
    ],
)
def test_no_option_overwrites_a_lookup_table_or_a_database(library, regesta, command):
    library.run()
    with closing(sqlite3.connect(library.folder / "objects.data")) as database:
        database.execute("CREATE TABLE object (id)")
    for name in ("kinds.csv", "objects.data", "regesta.toml"):
        before = (library.folder / name).read_bytes()
        assert regesta(*command.split(), name).status == 2
        assert (library.folder / name).read_bytes() == before


def test_the_table_of_a_mapping_with_a_mistake_is_not_overwritten(library, regesta):
    library.run()
    library.write("main.toml", WITH_TABLE + "a mistake")
    assert regesta("export", "-o", "kinds.csv").status == 2
    assert (library.folder / "kinds.csv").read_text() == "Book 0,atlas\n"


def test_a_dswarm_project_that_a_layer_extends_is_not_overwritten(library, regesta):
    library.write("project.json", "{}")
    library.write("top.toml", 'extends = ["project.json"]')
    done = regesta("convert", "data", "-m", "top.toml", "-o", "project.json")
    assert "project.json is both input and output" in done.stderr


def test_a_conversion_that_rejects_everything_keeps_the_earlier_output(library):
    output, mapping = library.folder / "out.jsonl", library.folder / "main.toml"
    api.convert(library.folder / "data", output, mapping=mapping, jobs=1)
    library.write("data/a.jsonl", [{"id": "b0"}])
    report = api.convert(library.folder / "data", output, mapping=mapping, jobs=1)

    assert (report.exit_status, len(library.lines("out.jsonl"))) == (3, 3)
    assert report.warnings == {f"nothing could be written, so {output} stays as it was"}


@pytest.mark.parametrize("name", ["all.jsonl", "all.json", "all.xml", "all.csv", "all.tsv.gz"])
def test_a_lost_store_does_not_empty_a_file_sink(library, name):
    library.settings["sinks"] = {"dump": {"file": name}}
    library.run()
    before = (library.folder / name).read_bytes()
    lose_store_and_records(library)

    assert (library.folder / name).read_bytes() == before
    assert [(hold.name, hold.count) for hold in library.run().holds] == [("dump", 3)]
    library.write("data/a.jsonl", books(4))
    assert (library.run().exit_status, api.verify(library.project).exit_status) == (0, 0)


def test_a_lost_store_does_not_replace_an_export_or_a_backup(library):
    library.run()
    api.export(library.project, library.folder / "all.jsonl")
    api.backup(library.project, backup := library.folder / "backup.sqlite")
    lose_store_and_records(library)

    with pytest.raises(RegestaError, match="stays as it is"):
        api.export(library.project, library.folder / "all.jsonl")
    with pytest.raises(RegestaError, match="holds documents, and the store has none"):
        api.backup(library.project, backup)
    api.restore(library.project, backup, replace=True)
    assert (len(library.documents()), len(library.lines("all.jsonl"))) == (3, 3)


def test_a_store_that_was_begun_anew_does_not_replace_a_backup_with_accounts(library, regesta):
    library.run()
    assert regesta("user", "add", "ann", "--password-stdin", stdin=b"a long password 7").status == 0
    api.backup(library.project, backup := library.folder / "backup.sqlite")
    api.backup(library.project, backup)
    shutil.rmtree(library.folder / ".regesta")
    library.run()

    with pytest.raises(RegestaError, match="holds users, and the store has none"):
        api.backup(library.project, backup)


@pytest.mark.parametrize("damage", ["cut", "zeroed", "text"])
def test_restoring_a_damaged_backup_blames_the_backup(library, damage):
    library.write("data/a.jsonl", books(500))
    library.run()
    api.backup(library.project, backup := library.folder / "backup.sqlite")
    data = backup.read_bytes()
    kept = len(data) - 3 * 8192
    backup.write_bytes(
        {"cut": data[:kept], "zeroed": data[:kept].ljust(len(data), b"\0"), "text": b"Oh" * 99}[
            damage
        ]
    )

    with pytest.raises(RegestaError, match=r"^the backup .*backup.sqlite cannot be read") as error:
        api.restore(library.project, backup, replace=True)
    assert "store.sqlite" not in str(error.value)
    assert len(library.documents()) == 500


def alter_last_byte(database, table, column):
    """As a bad disk does: SQLite's own check sees nothing of it."""
    with closing(sqlite3.connect(database)) as connection, connection:
        (value,) = connection.execute(f"SELECT {column} FROM {table} WHERE id = 2").fetchone()
        altered = value[:-1] + bytes([value[-1] ^ 1])
        connection.execute(f"UPDATE {table} SET {column} = ? WHERE id = 2", [altered])


@pytest.mark.parametrize("place", [("records", "data"), ("versions", "body")])
def test_an_altered_byte_passes_neither_into_the_store_nor_into_a_backup(library, place):
    library.run()
    api.backup(library.project, bad := library.folder / "bad.sqlite")
    api.backup(library.project, good := library.folder / "good.sqlite")
    alter_last_byte(bad, *place)
    with pytest.raises(RegestaError, match=r"bad.sqlite cannot be read: its \w+ 2 is damaged"):
        api.restore(library.project, bad, replace=True)
    assert len(library.documents()) == 3

    alter_last_byte(library.project.store, *place)
    with pytest.raises(RegestaError, match=r"store.sqlite cannot be copied: its \w+ 2 is damaged"):
        api.backup(library.project, good)
    api.restore(library.project, good, replace=True)
    assert len(library.documents()) == 3


@pytest.fixture(params=["jsonl", "solr-xml"])
def change_files(library, request):
    """The files of two runs: three documents, and then an edit and a deletion."""
    library.settings["sinks"] = {"feed": {"changes": "out", "format": request.param}}
    library.run()
    library.write("data/a.jsonl", [*books(1), {"id": "b1", "title": "Weirs & <locks>"}])
    library.run()
    assert compared(library) == (0, 2, 0, [], [])
    return sorted((library.folder / "out").iterdir())


def compared(library, repair=False):
    found = api.verify(library.project, repair).sinks["feed"]
    ids = found.differing.samples, found.undeleted.samples
    return found.exit_status, found.compared, found.not_compared, *ids


def test_verify_finds_and_repairs_an_edited_change_file(library, change_files):
    change_files[0].write_text(change_files[0].read_text().replace("Book 0", "Nook 0"))
    assert compared(library) == (3, 2, 0, ["b0"], [])
    assert compared(library, repair=True) == (0, 2, 0, [], [])


def test_verify_finds_and_repairs_a_change_file_that_went_out_of_turn(library, change_files):
    change_files[1].unlink()
    assert compared(library) == (3, 2, 0, ["b1"], ["b2"])
    assert compared(library, repair=True) == (0, 2, 0, [], [])


def test_verify_says_what_it_cannot_compare_in_a_changes_folder(library, change_files, regesta):
    change_files[0].unlink()
    assert compared(library) == (0, 1, 1, [], [])
    change_files[1].unlink()
    assert regesta("verify").stdout.splitlines() == [
        "feed: nothing left to compare (0 documents compared)",
        "  not compared, as their files have been removed: 2",
    ]
