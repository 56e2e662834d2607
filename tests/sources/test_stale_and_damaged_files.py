"""Copies beside an export, and exports with a stretch of NUL bytes."""

import io
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.paths import find_files
from regesta.formats.streams import NulDetector, PeekableStream
from regesta.model.record import Record
from support.marc import iso2709
from support.projects import books


@pytest.fixture
def library(plain_library):
    return plain_library


def edit(title, **more):
    return [{"id": "b0", "title": title, **more}]


@pytest.mark.parametrize("files", ["data", "data/*", "data/export*"])
def test_copies_beside_an_export_do_not_freeze_it(library, files):
    library.sources["main"]["files"] = files
    for end in ("bak", "OLD", "part", "tmp", "orig", "crdownload", "bak.1", "bak-20260108"):
        library.write(f"data/export.jsonl.{end}", edit("Stale"))
    for name in ("export.jsonl~", "export.jsonl_old", "export.old"):
        library.write(f"data/{name}", edit("Stale"))
    library.write("data/export.jsonl", edit("Fresh"))

    assert (library.run().exit_status, library.titles()) == (0, {"b0": "Fresh"})


def test_a_copy_that_sorts_first_does_not_keep_a_removed_record(library):
    for mark in (" - Copy", " - Kopie (2)", " copy 2", " (copy)", ".bak", "_backup", ".old"):
        library.write(f"data/export{mark}.jsonl", books(3))
    library.write("data/export.jsonl", books(2))

    assert (library.run().exit_status, list(library.titles())) == (0, ["b0", "b1"])


def test_files_that_only_look_like_copies_or_are_asked_for_are_read(library):
    names = ["1999.old", "dump.xml.part1", "fair copy.csv", "maps.csv", "maps_old", "maps_old.csv"]
    for name in [*names, "maps.csv.bak"]:
        library.write(f"data/{name}", "")

    assert [path.name for path in find_files(["data"], library.folder)] == names
    for asked in ("data/*.bak", "data/maps.csv.bak"):
        assert [path.name for path in find_files([asked], library.folder)] == ["maps.csv.bak"]


@pytest.mark.parametrize("copied_on_the_same_day", [False, True])
def test_each_change_that_loses_to_an_unchanged_file_is_reported(library, copied_on_the_same_day):
    library.write("data/export.jsonl", edit("First"))
    library.run()
    library.write("data/export_kept.jsonl", edit("First"))
    assert copied_on_the_same_day or library.run().exit_status == 0
    statuses = []
    for title in ("Second", "Second", "Third"):
        library.write("data/export.jsonl", edit(title))
        statuses.append((report := library.run()).exit_status)

    assert statuses == [3, 0, 3]
    assert "export_kept.jsonl, record 1, line 1 wins over" in report.records.clashes.samples[0]
    library.remove("data/export_kept.jsonl")
    assert (library.run().exit_status, library.titles()) == (0, {"b0": "Third"})
    assert library.status().clashes == 0


def test_a_deletion_that_loses_to_an_unchanged_file_is_reported(library):
    library.write("data/z.jsonl", edit("First"))
    library.run()
    library.write("data/a.jsonl", edit("First", _deleted=True))

    assert library.run().exit_status == 3


def test_later_files_may_change_a_record_and_change_it_back(library):
    for day, title in enumerate(["First", "Second", "First"]):
        library.write(f"data/day{day}.jsonl", edit(title))
        assert (library.run().exit_status, library.titles()) == (0, {"b0": title})


LINES = {
    "jsonl": [b'{"id": "b%d", "title": "Book %d"}\n' % (n, n) for n in range(40)],
    "csv": [b"id,title\n", *(b"b%d,%s\n" % (n, b"Book " * 400) for n in range(40))],
    "mrc": [iso2709(b"001b%d" % n, b"24510$aBook") for n in range(40)],
    "mrk": [
        b"=LDR  00000nam a2200000 i 4500\n=001  b%d\n=245  10$aBook\n\n" % n for n in range(40)
    ],
    "xml": [
        b'<collection xmlns="http://www.loc.gov/MARC21/slim">\n',
        *(
            b'<record><leader>00000nam a2200000 i 4500</leader><controlfield tag="001">b%d'
            b'</controlfield><datafield tag="245" ind1="1" ind2="0"><subfield code="a">Book'
            b"</subfield></datafield></record>\n" % n
            for n in range(40)
        ),
        b"</collection>\n",
    ],
}


@pytest.mark.parametrize("kind", LINES)
@pytest.mark.parametrize(("last", "shift"), [(None, 0), (38, 0), (38, 21)])
def test_a_stretch_of_nul_bytes_deletes_and_garbles_nothing(library, kind, last, shift):
    lines = LINES[kind]
    data = b"".join(lines)
    start, end = (len(b"".join(lines[:count])) + shift for count in (35, last))
    library.write(f"data/a.{kind}", data)
    library.run()
    before = library.documents()
    library.write(f"data/a.{kind}", data[:start] + bytes(end - start) + data[end:])

    assert (library.run().exit_status, len(before)) == (3, 40)
    assert library.documents() == before
    assert f"{end - start:,} NUL bytes from byte {start}" in str(library.rejects())


def test_marc_may_be_padded_to_the_end_of_a_block():
    data = b"".join(record.ljust(2048, b"\0") for record in LINES["mrc"])
    assert [*map(type, read_stream(io.BytesIO(data), "a", ReadOptions()))] == [Record] * 40


def test_nul_bytes_in_the_place_of_a_tar_member_are_not_its_end(library):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for n in range(4):
            archive.add(library.write(f"{n}.jsonl", books(n, n + 1)), f"{n}.jsonl")
    data = packed.getvalue()
    library.write("data/a.tar", data)
    library.run()
    library.write("data/a.tar", data[:2048] + bytes(1024) + data[3072:])

    assert (library.run().exit_status, len(library.documents())) == (3, 4)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"a", b"\n", b"\0", bytes(7)]), max_size=30), st.integers(1, 40))
def test_a_stretch_is_found_however_the_stream_is_cut(parts, size):
    data = b"".join(parts)
    watch = NulDetector(PeekableStream(io.BytesIO(data).readinto), "json")

    assert b"".join(iter(lambda: watch.read(size), b"")) == data
    start = data.find(bytes(16))
    assert f"from byte {start}." in watch.damage if start >= 0 else not watch.damage
