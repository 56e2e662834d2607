import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions, parse
from regesta.formats.inputs import read_stream
from regesta.formats.text import as_utf8, read_text, undecodable
from regesta.model.record import Record, Reject
from regesta.sources.files import ends_a_line, ends_in_mid_line
from support.reading import ShortReads

marked = pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])

FILES = {
    "csv": "id\ttitle\r\n1\tMłyn 𠮷\r\n2\tWeir\r\n",
    "json": '{"id": "1", "title": "Młyn 𠮷"}\r\n',
    "marcjson": '{"leader": null, "fields": [{"001": "Młyn 𠮷"}]}',
    "marctext": "=001  1\r\n=245  10$aMłyn 𠮷\r\n",
    "marcxml": '<?xml version="1.0" encoding="UTF-8"?>'
    '<record><controlfield tag="001">Młyn 𠮷</controlfield></record>',
}


def pieces(data, **options):
    return list(read_stream(io.BytesIO(data), "export", ReadOptions(**options)))


@marked
@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize("named", [None, "cp1252"])
def test_a_byte_order_mark_decides_in_every_format(format, encoding, named):
    data = gzip.compress(f"\ufeff{FILES[format]}".encode(encoding))
    record = next(it for it in pieces(data, encoding=named) if type(it) is Record)
    assert record.context.format == format
    assert "Młyn 𠮷" in str(parse(record).body)


@pytest.mark.parametrize("format", FILES)
def test_a_format_is_recognised_in_the_named_encoding(format):
    found = pieces(FILES[format].encode("utf-16-be"), encoding="utf-16be")
    assert "Młyn 𠮷" in str(parse(next(it for it in found if type(it) is Record)).body)


def test_damaged_utf16_costs_only_its_record():
    text = "\ufeffid,title\n1,A\n2,\ud800B\n3,C\n"
    found = pieces(text.encode("utf-16-le", "surrogatepass"))
    assert [type(piece) for piece in found] == [Record, Reject, Record]


@marked
@given(st.text(), st.integers(1, 3), st.integers(1, 9))
def test_text_is_the_same_however_the_stream_is_cut(encoding, text, chunk, size):
    stream = as_utf8(ShortReads(f"\ufeff.{text}".encode(encoding), chunk))
    assert b"".join(iter(lambda: stream.read(size), b"")).decode("utf-8-sig") == f".{text}"


def test_a_byte_that_the_named_encoding_lacks_is_named():
    text = as_utf8(io.BytesIO(b"\xfc\x81"), "cp1252").read().decode(errors="surrogateescape")
    assert (text[0], "0x81" in undecodable(text)) == ("ü", True)


@marked
def test_a_users_file_is_read_as_notepad_saves_it(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes("\ufeffa = 'ä'\r\nb = 2\r\n".encode(encoding))
    assert read_text(tmp_path / "a.toml") == "a = 'ä'\nb = 2\n"


def test_a_users_file_in_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "a.toml").write_bytes("a = 1\r\nb = 'ä'".encode("cp1252"))
    with pytest.raises(ConfigError, match="line 2: not UTF-8"):
        read_text(tmp_path / "a.toml")


@marked
@pytest.mark.parametrize("rows", [1, 100])
def test_a_cut_in_mid_line_is_seen_in_any_encoding(tmp_path, encoding, rows):
    path, data = tmp_path / "a.txt", ("\ufeff" + "1\tMühle\r\n" * rows).encode(encoding)
    path.write_bytes(data)
    assert (ends_a_line(path), ends_in_mid_line(path)) == (True, False)
    path.write_bytes(data[:-5])
    assert (ends_a_line(path), ends_in_mid_line(path)) == (False, True)


def test_a_project_with_its_mapping_and_table_may_be_in_utf16(regesta, tmp_path):
    files = {
        "regesta.toml": '[sources.a]\nfiles = "a.txt"\nmapping = "m.toml"\n'
        '[sinks.out]\nfile = "out.jsonl"\n',
        "m.toml": "format = 'csv'\n[fields]\nid = 'id'\nkind = 'kind | lookup(\"t.txt\")'\n",
        "t.txt": "Mühle\tmłyn\n",
        "a.txt": "id\tkind\n1\tMühle\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-16", newline="\r\n")
    assert regesta("run").status == 0
    assert (tmp_path / "out.jsonl").read_text("utf-8") == '{"id":"1","kind":["młyn"]}\n'
