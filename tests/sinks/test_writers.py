import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from regesta.errors import ConfigError, OutputError
from regesta.model.document import Document
from regesta.sinks.writers import open_file_writer, to_solr_xml
from support.solr import schema_xml

LINE = Document("1", b'{"id":"1"}')


def write(path, *batches, format=None):
    writer = open_file_writer(path, format)
    try:
        for batch in batches:
            writer.write([Document(it["id"], writer.encode(it), "_deleted" in it) for it in batch])
        writer.commit()
    finally:
        writer.close()


def python(code, **options):
    prelude = "from pathlib import Path; from regesta.sinks.atomic_file import AtomicFile\n"
    return subprocess.run([sys.executable, "-c", prelude + code], check=False, **options)


def test_json_lines_are_the_default_and_may_be_gzipped(tmp_path):
    write(tmp_path / "new/out.txt.GZ", [{"id": "1", "t": "Öl"}], [], [{"id": "2"}])
    lines = gzip.decompress((tmp_path / "new/out.txt.GZ").read_bytes()).decode()
    assert lines == '{"id":"1","t":"Öl"}\n{"id":"2"}\n'


@pytest.mark.parametrize("batches", [[], [[], [{"id": "1"}, {"id": "2"}], [{"id": "3"}]]])
def test_a_json_file_is_one_array(tmp_path, batches):
    write(tmp_path / "out.json", *batches)
    assert json.loads((tmp_path / "out.json").read_text()) == [it for b in batches for it in b]


def test_an_unknown_format_gets_a_suggestion():
    with pytest.raises(ConfigError, match='Did you mean "solr-xml"'):
        open_file_writer(None, "solrxml")


def test_the_old_file_stays_until_the_commit(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    writer = open_file_writer(path)
    writer.write([LINE] * 10_000)
    assert path.read_text() == "old"
    writer.close()
    assert [it.name for it in tmp_path.iterdir()] == ["out.jsonl"]
    assert path.read_text() == "old"


def test_the_temporary_file_of_a_killed_process_is_cleared_but_a_living_one_is_not(tmp_path):
    python("import os; it = AtomicFile(Path('out.jsonl')); os.kill(os.getpid(), 9)", cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    living = open_file_writer(tmp_path / "out.jsonl")
    write(tmp_path / "out.jsonl", [{"id": "2"}])
    living.write([LINE])
    living.commit()
    living.close()
    assert {it.name: it.read_text() for it in tmp_path.iterdir()} == {"out.jsonl": '{"id":"1"}\n'}


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", [{"id": "1"}])
    assert (tmp_path / "real").read_text() == '{"id":"1"}\n'
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_new_file_has_the_usual_mode(tmp_path):
    write(tmp_path / "ours")
    (tmp_path / "usual").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path / "pipe", [{"id": "1"}])
    assert os.read(reader, 100) == b'{"id":"1"}\n'
    os.close(reader)


@pytest.mark.parametrize("path", ["None", "Path('/dev/stdout')"])
def test_standard_output_is_appended_to_where_the_shell_says_so(tmp_path, path):
    (tmp_path / "log").write_text("old ")
    with (tmp_path / "log").open("ab") as log:
        python(f"it = AtomicFile({path}); it.write(b'new'); it.commit(); it.close()", stdout=log)
    assert (tmp_path / "log").read_text() == "old new"


def test_a_full_disk_is_named():
    with pytest.raises(OutputError, match="cannot write /dev/full: the disk is full"):
        write(Path("/dev/full"), [{"id": "1"}])


def test_a_folder_is_no_output(tmp_path):
    with pytest.raises(OutputError, match="it is a folder"):
        open_file_writer(tmp_path)


@given(st.text())
def test_solr_xml_is_well_formed_and_keeps_what_xml_can_carry(text):
    value = etree.fromstring(to_solr_xml({"t": text}))[0].text or ""
    if all(c in "\t\n\r" or (c >= " " and c not in "\ufffe\uffff") for c in text):
        assert value == text


def test_characters_that_xml_lacks_leave_a_trace():
    assert b">a#31;b\xef\xbf\xbdc d<" in to_solr_xml({"t": "a\x1fb\x00c\x0cd"})


def test_solr_takes_the_xml_with_its_deletions_in_order(tmp_path, solr_core):
    core = solr_core(schema_xml('<dynamicField name="*" type="string" multiValued="true"/>'))
    gone = {"_deleted": True}
    kept = {"id": "b&", "t": ["<x>", 2, True, None], "o": {"k": "v"}}
    write(
        tmp_path / "out.xml",
        [{"id": "a"}, {"id": "b&"}, {"id": "a"} | gone, {"id": "b&"} | gone],
        [kept],
    )
    core.server.http.post(
        f"{core.url}/update?commit=true",
        content=(tmp_path / "out.xml").read_bytes(),
        headers={"Content-Type": "text/xml"},
    ).raise_for_status()
    assert core.documents(fl="id,t,o") == [
        {"id": "b&", "t": ["<x>", "2", "true"], "o": ['{"k":"v"}']}
    ]


@pytest.mark.parametrize("name", ["x.marcxml", "x.mrk", "X.TTL", "x.jsonld.gz", "x.ris", "x.yaml"])
def test_a_name_that_promises_a_format_that_is_not_written_is_refused(tmp_path, name):
    with pytest.raises(ConfigError, match=r"regesta does not write .* Name a \.jsonl"):
        write(tmp_path / name, [{"id": "1"}])
    assert not list(tmp_path.iterdir())
    write(tmp_path / name, [{"id": "1"}], format="jsonl")
    assert (tmp_path / name).exists()
