import json
import os
import socket

import pytest

from regesta import ConfigError, backup, export
from support.projects import MAPPING, books


@pytest.mark.slow
def test_a_night_from_the_first_run_to_a_hold_and_its_undoing(plain_library, regesta, tmp_path):
    library = plain_library
    library.map_with(MAPPING)
    library.write("data/a.jsonl", [{"id": "w", "title": "Weirs and locks"}, {"id": "x"}, *books(1)])
    library.save()

    first = regesta("run", "--report", "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert first.status == 3
    assert "main: 3 records read: 2 written, 1 rejected." in first.stderr
    assert (report["read"], report["written"], report["rejected"], report["swept"]) == (3, 2, 1, 0)
    assert regesta("run").status == 0
    assert regesta("search", "locks").stdout == "w  Weirs and locks\n"
    assert regesta("search", "book", "--json").documents == books(1)
    assert "data/a.jsonl, record 2, line 2" in regesta("rejects").stdout
    assert [each["data"] for each in regesta("rejects", "--json").documents] == ['{"id":"x"}']
    assert regesta("verify").stdout == "index: equal to the store (2 documents compared)\n"

    library.remove("data/a.jsonl")
    held = regesta("run")
    assert held.status == 3
    assert "held: main: the source would be emptied; 2 documents would go (b0, w)" in held.stderr
    assert "regesta run --accept main" in regesta("status").stdout
    [status] = regesta("status", "--json").documents
    assert (status["healthy"], status["holds"][0]["count"]) == (False, 2)
    assert regesta("backup", "copies/monday").status == 0
    assert regesta("run", "--accept", "main").status == 0
    assert regesta("export").documents == []

    assert "It would hold main: the source would be emptied" in regesta("undo").stderr
    assert regesta("restore", "copies/monday", "--replace").status == 0
    assert [each["id"] for each in regesta("export").documents] == ["b0", "w"]


def test_paths_start_at_the_project_file(plain_library, regesta, tmp_path_factory):
    plain_library.write("data/a.jsonl", books(1))
    file, elsewhere = plain_library.save(), tmp_path_factory.mktemp("elsewhere")

    assert regesta("run", file, cwd=elsewhere).status == 0
    assert regesta("export", "-p", file, cwd=elsewhere).documents == books(1)
    assert list(elsewhere.iterdir()) == []


def test_without_a_project_file_the_call_is_wrong(regesta):
    done = regesta("status")

    assert done.status == 2
    assert "there is no project file regesta.toml" in done.stderr


def test_check_without_a_name_checks_the_mapping_of_each_source(plain_library, regesta):
    plain_library.map_with(MAPPING)
    plain_library.save()

    assert regesta("check").stderr == "main.toml: 2 fields, 0 examples passed.\n"


def test_a_secret_reaches_no_message_report_or_stored_byte(plain_library, regesta, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:${{KEY}}@127.0.0.1:{closed.getsockname()[1]}/${{KEY}}/core"
        plain_library.settings["sinks"] = {"core": {"solr": url}}
        plain_library.write("data/a.jsonl", books(1))
        plain_library.save()
        env = os.environ | {"KEY": "open-sesame"}
        done = [regesta("run", "--report", "report.json", env=env), regesta("status", env=env)]

    assert done[0].status == 1
    assert not any("sesame" in each.stdout + each.stderr for each in done)
    assert not any(b"sesame" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_reading_the_store_needs_no_secret_of_a_source_or_sink(plain_library, regesta, monkeypatch):
    library = plain_library
    library.sources["main"]["files"] = "${EXPORTS}"
    library.settings["sinks"] = {"index": {"index": "index"}, "copy": {"file": "${COPY}"}}
    library.write("data/a.jsonl", books(1))
    with monkeypatch.context() as night:
        night.setenv("EXPORTS", "data")
        night.setenv("COPY", "copy.jsonl")
        library.run()

    assert regesta("status", "--json").documents[0]["healthy"] is True
    assert regesta("search", "book").stdout == "b0  Book 0\n"
    assert "variable EXPORTS is not set" in regesta("run").stderr


@pytest.mark.parametrize("write", [export, backup])
@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("data/a.jsonl", 'among the files of the source "main"'),
        (".regesta/store.sqlite", "the store itself"),
        ("regesta.toml", "the project file"),
        ("main.toml", "the mapping"),
    ],
)
def test_no_output_overwrites_what_the_project_lives_on(plain_library, write, name, what):
    plain_library.map_with(MAPPING)

    with pytest.raises(ConfigError, match=f"is {what}"):
        write(plain_library.project, plain_library.folder / name)
