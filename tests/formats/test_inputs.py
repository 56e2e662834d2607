import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from regesta.errors import ConfigError, InputError
from regesta.formats import inputs, limits
from regesta.formats.detection import detect
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_file, read_inputs, read_stream
from regesta.formats.paths import find_files
from regesta.model.record import Record, Reject
from support.xml_pages import collection, group_pieces, read, reply

A, B = collection("a").encode(), collection("b").encode()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


@pytest.fixture
def lay(tmp_path, monkeypatch):
    """Write files into the current folder."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, data in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)

    return write


def read_paths(*paths):
    return group_pieces(read_inputs(paths, ReadOptions()))


@pytest.mark.parametrize("paths", [["d"], ["d/**"], ["d/a.xml", "d/**/*.xml", "./d"]])
def test_files_are_found_in_order_and_once_without_clutter(lay, paths):
    clutter = ["d/.DS_Store", "d/~$a.xml", "d/a.xml~", "d/out.rejects.jsonl", "d/.git/x.xml"]
    lay(dict.fromkeys(["d/z.xml", "d/sub/b.xml", "d/a.xml", *clutter], A))
    assert list(map(str, find_files(paths))) == ["d/a.xml", "d/sub/b.xml", "d/z.xml"]


def test_a_link_that_leads_in_a_circle_is_followed_once(lay, tmp_path):
    lay({"d/a.xml": A})
    Path("d/loop").symlink_to(tmp_path / "d")
    assert find_files(["d"]) == [Path("d/a.xml")]


def test_a_name_with_brackets_is_no_pattern(lay, tmp_path):
    lay({"d/a[1].xml": A})
    assert find_files(["a[1].xml"], tmp_path / "d") == [tmp_path / "d/a[1].xml"]


@pytest.mark.parametrize(
    ("path", "message"), [("book.xml", 'Did you mean "books.xml"'), ("*.mrc", "no file matches")]
)
def test_a_path_that_leads_nowhere_is_the_callers_mistake(lay, path, message):
    lay({"books.xml": A})
    with pytest.raises(ConfigError, match=message):
        next(read_inputs(["books.xml", path], ReadOptions()))
    assert find_files([path], missing_ok=True) == []


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_by_content(compress):
    assert read(compress(A) + compress(B)).texts == ["a", "b"]


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(tarred(members))])
def test_members_come_in_stored_order_and_every_byte_is_counted(lay, pack):
    data = pack(
        {"z.xml": A, "__MACOSX/._z.xml": b"\0", "in.zip": zipped({"b.gz": gzip.compress(B)})}
    )
    lay({"all": data})
    counts = []
    outcome = group_pieces(read_file(Path("all"), ReadOptions(), on_read=counts.append))
    assert [record.place.origin for record in outcome.records] == ["all!z.xml", "all!in.zip!b.gz"]
    assert (outcome.rejects, outcome.notices, sum(counts)) == ([], [], len(data))
    assert read(data).texts == ["a", "b"]


def test_a_named_pipe_is_read(lay):
    os.mkfifo("pipe")
    writer = threading.Thread(target=Path("pipe").write_bytes, args=[zipped({"a.xml": A})])
    writer.start()
    assert read_paths("pipe").texts == ["a"]
    writer.join()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b"\n"), "is empty"),
        (gzip.compress(A)[:12], "cut off or damaged"),
        (zipped({"a.xml": A})[:-30], "zip file is cut off"),
        (zipped({"README": b"Hello"}), "none of its files has records"),
        (b"%PDF-1.7", "a PDF document"),
        ("id,title\n1,Weirs\n".encode("utf-16-le"), "give --encoding utf-16le"),
        (bytes(range(256)), "no records recognised"),
        (b"Dear colleague,\nthe export is late. Sorry about that!\n", "no records recognised"),
        (b"[]", "no records"),
    ],
)
def test_a_named_file_without_records_is_an_error(lay, data, message):
    lay({"file": data})
    with pytest.raises(InputError, match=message):
        read_paths("file")


@pytest.mark.parametrize("path", ["d", "d/*", "d.zip"])
def test_among_others_such_a_file_is_a_reject_and_a_companion_a_notice(lay, path):
    files = {"d/0.xml": b"", "d/README.txt": b"a,b\n1,2\n", "d/a.xml": A}
    lay({**files, "d.zip": zipped(files)})
    outcome = read_paths(path)
    assert (outcome.texts, len(outcome.notices)) == (["a"], 1)
    assert [(r.cause, r.place.number) for r in outcome.rejects] == [(inputs.EMPTY, 0)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[]", inputs.NO_RECORDS),
        ("<collection/>", inputs.NO_RECORDS),
        (reply('<error code="noRecordsMatch"/>'), inputs.NO_RECORDS),
        (reply('<error code="badArgument"/>'), inputs.UNREADABLE),
        (reply("<ListRecords><resumptionToken/></ListRecords>"), inputs.NO_RECORDS),
        (reply("<ListRecords><item>a</item></ListRecords>"), inputs.UNREADABLE),
        ("<collection>", inputs.UNREADABLE),
        ("<error>Try again later</error>", inputs.UNREADABLE),
        ("<html></html>", inputs.UNREADABLE),
    ],
)
def test_an_empty_list_is_told_from_a_file_that_cannot_be_read(lay, content, cause):
    lay({"d/a.xml": A, "d/b": content.encode()})
    assert read_paths("d").causes == [cause]


def test_a_folder_without_any_record_is_an_error(lay):
    lay({"d/login.xml": b"<html><body/></html>"})
    with pytest.raises(InputError, match=r"none of its files has records.*is an HTML page"):
        read_paths("d")


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, lambda data: tarred({"a": data}), lambda d: gzip.compress(tarred({"a": d}))],
)
def test_a_cut_archive_gives_its_whole_records_and_one_reject(pack):
    ids = [str(number) for number in range(3000)]
    data = pack(collection(*ids).encode())
    outcome = read(data[: len(data) // 2])
    assert len(outcome.texts) > 1300
    assert outcome.texts == ids[: len(outcome.texts)]
    assert [(reject.cause, reject.key) for reject in outcome.rejects] == [(inputs.DAMAGED, None)]


@pytest.mark.parametrize("data", [tarred({"a": A, "b": B})[:1024], gzip.compress(A)[:-4]])
def test_a_cut_after_a_whole_document_is_noticed(data):
    outcome = read(data)
    assert (outcome.texts, outcome.causes) == (["a"], [inputs.DAMAGED])


def test_the_last_row_before_a_cut_is_not_taken_for_whole():
    data = gzip.compress(b"id,title\n1,Mills\n2,Ferries\n3,Bridges\n", compresslevel=0)[:-12]
    pieces = list(read_stream(io.BytesIO(data), "input", ReadOptions()))
    assert [type(piece) for piece in pieces] == [Record, Record, Reject]


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a": data, "b": B})])
def test_expansion_is_limited(monkeypatch, pack):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 2**20)
    with pytest.raises(InputError, match="more than 500 times its size"):
        read(pack(A + b" " * 8 * 2**20))


def test_packing_is_limited_in_depth():
    data = A
    for _ in range(6):
        data = gzip.compress(data)
    assert read(data).texts == ["a"]
    with pytest.raises(InputError, match="more than 6 levels"):
        read(gzip.compress(data))


@pytest.mark.parametrize(
    ("head", "name", "format"),
    [
        (b"00044nam a2200037 i 4500001000600000\x1eid123\x1e\x1d", "a.xml", "marc"),
        (b'{"leader": "00000nam", "fields": [{"001": "a"}]}', "a", "marcjson"),
        (b'{"id": 1, "xml": "<?xml version=\\"1.0\\"?>"}', "a.csv", "json"),
        (b"=LDR  00000nam a2200000 i 4500\n=001  a\n", "a.txt", "marctext"),
        (b"\xef\xbb\xbf\n<collection>", "a.mrc", "xml"),
        (b"id;title\n1;Mills\n", "a.txt", "csv"),
        (b'id,xml\n1,"<?xml version=""1.0""?><a/>"\n', "a", "csv"),
        (b"title\nMills\n", "a.CSV.gz", "csv"),
    ],
)
def test_the_content_tells_the_format_and_the_name_only_breaks_a_tie(head, name, format):
    assert detect(head, name, ReadOptions()) == format


def test_splitting_marcxml_imports_no_parser():
    program = (
        "import sys; from regesta.formats import format, inputs;"
        "print(len(list(inputs.read_inputs('-', format.ReadOptions()))), 'lxml' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], input=A, capture_output=True, check=True)
    assert done.stdout == b"1 False\n"
