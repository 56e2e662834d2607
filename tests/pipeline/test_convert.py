import base64
import json
import os
import pty
import subprocess
import sys

import pytest

import regesta as api
from regesta.errors import ConfigError

MAPPING = """format = "json"
fields.id = 'n'
fields.kind = 'kind | lookup("kinds") | first'
skip.lost = 'lost'
tables.kinds.b = "Book"
"""


@pytest.fixture
def mapping(tmp_path):
    (tmp_path / "m.toml").write_text(MAPPING)
    return tmp_path / "m.toml"


def write_lines(path, objects):
    path.write_text("".join(json.dumps(item) + "\n" for item in objects))
    return path


def test_every_record_is_counted_once_and_a_reject_is_kept(tmp_path, regesta, mapping):
    (tmp_path / "in.jsonl").write_bytes(
        b'{"n": 1, "kind": "b"}\n{"n": 2, "lost": true}\n{"kind": "b"}\n'
        b'{"n": 4, "_deleted": true}\n{"n": "\xff"}\n{"n": 6, "kind": "map"}\n'
    )
    done = regesta("convert", "in.jsonl", "-m", mapping, "-o", "out.jsonl", "--report", "r.json")
    assert done.status == 3
    assert (tmp_path / "out.jsonl").read_text().splitlines() == [
        '{"id":"1","kind":"Book"}',
        '{"id":"4","_deleted":true}',
        '{"id":"6"}',
    ]
    report = json.loads((tmp_path / "r.json").read_text())
    counts = [report[name] for name in ("read", "written", "deleted", "skipped", "rejected")]
    assert counts == [6, 2, 1, 1, 2]
    assert report["lookup_misses"] == {"kinds": {"count": 1, "values": {"map": 1}}}
    for words in ("skipped, 1: lost", '"map" (1)', "kept in out.jsonl.rejects.jsonl"):
        assert words in done.stderr
    no_id, no_text = map(
        json.loads, (tmp_path / "out.jsonl.rejects.jsonl").read_text().splitlines()
    )
    assert (no_id["file"], no_id["record"], json.loads(no_id["data"])) == (
        "in.jsonl",
        3,
        {"kind": "b"},
    )
    assert no_id["cause"] == 'no value for the required field "id"'
    assert b"\xff" in base64.b64decode(no_text["data_base64"])


def test_a_clean_run_removes_the_rejects_of_the_one_before(tmp_path, mapping):
    for content, rejected in (({"kind": "b"}, True), ({"n": 1}, False)):
        source = write_lines(tmp_path / "in.jsonl", [content])
        api.convert(source, tmp_path / "out.jsonl", mapping=mapping)
        assert (tmp_path / "out.jsonl.rejects.jsonl").exists() == rejected


def test_several_processes_keep_the_order_within_one_file(tmp_path, mapping):
    source = write_lines(tmp_path / "in.jsonl", ({"n": n, "kind": "x"} for n in range(12_000)))
    report = api.convert(source, tmp_path / "out.jsonl", mapping=mapping, jobs=3)
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert lines == [f'{{"id":"{n}"}}' for n in range(12_000)]
    assert report.misses["kinds"].count == 12_000


def test_a_worker_that_dies_fails_the_run_and_leaves_the_old_output(tmp_path, regesta):
    write_lines(tmp_path / "in.jsonl", ({"n": n} for n in range(6000)))
    (tmp_path / "s.py").write_text(
        "import os, regesta\n@regesta.step\ndef die(n):\n    return os._exit(9) if n == 5000 else n"
    )
    (tmp_path / "m.toml").write_text("format = 'json'\npython = 's.py'\nfields.id = 'n | die'")
    (tmp_path / "out.jsonl").write_text("last night")
    done = regesta("convert", "in.jsonl", "-m", "m.toml", "-j", 2, "-o", "out.jsonl")
    assert done.status == 1
    assert "a worker process died" in done.stderr
    assert [path.read_text() for path in tmp_path.glob("*out*")] == ["last night"]


def test_only_different_records_of_one_file_are_an_id_conflict(tmp_path, mapping):
    filler = [{"n": n} for n in range(45_000)]  # enough to spill to disk between the two
    first = [{"n": "a"}, {"n": "same"}, *filler, {"n": "same"}, {"n": "a", "kind": "b"}]
    write_lines(tmp_path / "1.jsonl", first)
    write_lines(tmp_path / "2.jsonl", [{"n": "same", "kind": "b"}])
    report = api.convert(tmp_path / "?.jsonl", tmp_path / "out.jsonl", mapping=mapping, jobs=1)
    assert report.clashes.samples == [f'"a" in {tmp_path}/1.jsonl, records 1 and 45004']
    assert (report.written, report.exit_status) == (45_005, 3)


def test_data_without_a_preset_passes_through_with_tidy_text(regesta):
    done = regesta("convert", "-", stdin=b'{"id": 7, "a": [" e\\u0301 ", null, {"b": 1.5}]}')
    assert done.documents == [{"id": "7", "a": ["é", None, {"b": 1.5}]}]


def test_a_schema_rejects_unknown_fields_and_second_values(tmp_path, regesta):
    content = [
        {"id": "1", "title": "a"},
        {"id": "2", "titel": "a"},
        {"id": "3", "title": ["a", "b"]},
    ]
    write_lines(tmp_path / "in.jsonl", content)
    done = regesta("convert", "in.jsonl", "--schema", "finc")
    assert (done.status, done.documents) == (3, content[:1])
    assert '"titel"' in done.stderr


def test_solr_is_refused_without_a_source_id(regesta, finc_core):
    done = regesta("convert", "-", "-o", finc_core.url, stdin=b"=001  b1\n=245  10$aWeirs\n")
    assert done.status == 2
    assert "--param source_id=" in done.stderr
    assert not finc_core.ids("*:*")


def test_a_skipped_record_leaves_solr_and_a_refused_one_is_kept(tmp_path, mapping, finc_core):
    mapping.write_text(MAPPING.replace("fields.kind", "fields.last_indexed"))
    finc_core.update([{"id": "2"}])
    content = [{"n": 1}, {"n": 2, "lost": True}, {"n": 3, "kind": "b"}, {"n": 4}]
    source = write_lines(tmp_path / "in.jsonl", content)
    report = api.convert(source, finc_core.url, mapping=mapping, rejects=tmp_path / "bad")
    assert (report.written, report.skipped, report.rejected) == (2, 1, 1)
    assert sorted(finc_core.ids("*:*")) == ["1", "4"]
    assert json.loads((tmp_path / "bad").read_text())["record"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.jsonl", "-o", "./in.jsonl"], "both input and output"),
        (["missing.xml"], "missing.xml"),
        (["in.jsonl", "--param", "sourceid=1"], 'Did you mean "source_id"?'),
        (["in.jsonl", "--param", "source_id"], "write NAME=VALUE"),
        (["in.jsonl", "--to", "jsnol"], 'Did you mean "json'),
        (["in.jsonl", "--from", "marcxlm"], 'Did you mean "marcxml"?'),
    ],
)
def test_a_wrong_call_has_status_2(tmp_path, regesta, arguments, message):
    write_lines(tmp_path / "in.jsonl", [{"n": 1}])
    done = regesta("convert", *arguments)
    assert (done.status, done.stdout) == (2, "")
    assert message in done.stderr


def test_text_from_a_record_cannot_steer_the_terminal(regesta, mapping):
    done = regesta("convert", "-", "-m", mapping, stdin=b'{"n": 1, "kind": "a\\u001b[2J"}')
    assert '"a\\x1b[2J" (1)' in done.stderr


def test_a_terminal_gets_a_progress_bar(tmp_path):
    write_lines(tmp_path / "in.jsonl", [{"n": 1}])
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "regesta", "convert", "in.jsonl", "-o", "out.jsonl"]
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    subprocess.run(command, cwd=tmp_path, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    shown = b""
    while b"written" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    assert "━" in shown.decode()


def test_documents_gives_a_program_documents_and_rejects(tmp_path, mapping):
    source = write_lines(tmp_path / "in.jsonl", [{"n": 1}, {"n": 2, "lost": 1}, {"kind": "b"}])
    first, reject = api.documents(source, mapping=mapping)
    assert (first, reject.place.number) == ({"id": "1"}, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in/a.jsonl", "--rejects", "in/a.jsonl"], "both input and rejects file"),
        (["in", "-o", "in/a.jsonl"], "both input and output"),
        (["in/*", "--report", "in/a.jsonl"], "both input and report"),
        (["in", "-o", "out.json", "--report", "out.json"], "both output and report"),
        (["in", "-o", "out.xlsx"], "cannot write .xlsx"),
    ],
)
def test_a_destination_that_would_do_harm_is_refused(tmp_path, regesta, arguments, message):
    (tmp_path / "in").mkdir()
    source = write_lines(tmp_path / "in/a.jsonl", [{"id": "a"}])
    done = regesta("convert", *arguments)
    assert (done.status, source.read_text()) == (2, '{"id": "a"}\n')
    assert message in done.stderr


def test_grouping_is_refused_where_it_would_do_nothing(regesta):
    done = regesta("convert", "-", "--group-by", "id", stdin=b"<mods><note>a</note></mods>")
    assert (done.status, "Leave out --group-by" in done.stderr) == (1, True)


def test_a_python_step_that_exits_rejects_only_its_record(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", [{"n": 1}, {"n": 2}])
    (tmp_path / "s.py").write_text(
        "import sys, regesta\n@regesta.step\ndef stop(n):\n    return sys.exit(0) if n == 1 else n"
    )
    (tmp_path / "m.toml").write_text("format = 'json'\npython = 's.py'\nfields.id = 'n | stop'")
    report = api.convert(source, tmp_path / "out.jsonl", mapping=tmp_path / "m.toml")
    assert (report.written, report.rejected) == (1, 1)


@pytest.mark.parametrize("title", [" Tar", "Tar ", "Tar\n", "Tar\xa0"])
def test_json_that_passes_through_is_trimmed_at_any_depth(tmp_path, title):
    (tmp_path / "in.json").write_text(json.dumps({"a": {"b": [title]}}, ensure_ascii=False))
    assert list(api.documents(tmp_path / "in.json")) == [{"a": {"b": ["Tar"]}}]


@pytest.mark.parametrize("purpose", ["output", "rejects"])
def test_a_program_cannot_write_over_its_mapping(tmp_path, mapping, purpose):
    (tmp_path / "in.json").write_text('{"n": "1"}')
    with pytest.raises(ConfigError, match="is both input and"):
        api.convert(tmp_path / "in.json", mapping=mapping, to="jsonl", **{purpose: mapping})
    assert mapping.read_text() == MAPPING
