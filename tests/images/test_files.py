import shutil
import zipfile

import pytest
from PIL import Image

import regesta
from regesta.images import copies, isolation
from regesta.images.folders import NO_LINK, NOT_FOUND, OUTSIDE
from regesta.images.isolation import CRASHED, KILLED, IsolatedPreparer
from regesta.processes import supervised
from regesta.store import images
from support.images import Museum, faults, picture

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
FAILING = """
import os, resource, time
from regesta.images.pyramid import Preparer
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
prepare = Preparer.prepare
Preparer.prepare = lambda self, path: {} if path.stem == "fatal" else prepare(self, path)
"""


@pytest.fixture
def museum(tmp_path):
    museum = Museum(tmp_path)
    museum.write("data/jug.png", picture())
    museum.hold(jug="jug.png")
    return museum


def test_a_file_is_prepared_once_and_again_when_it_changes(tmp_path, store_location, monkeypatch):
    museum = Museum(tmp_path, store_location)
    for name in ("jug", "twin"):
        museum.write(f"data/{name}.png", picture())
    museum.hold(jug="jug.png", twin="twin.png", again="jug.png", lost="lost.png")
    assert (museum.run().images.prepared, len(museum.copies())) == (2, 1)
    assert museum.kinds("jug", "twin", "again", "lost") == ["local"] * 3 + ["missing"]

    with monkeypatch.context() as patch:
        patch.delattr(IsolatedPreparer, "prepare")
        quiet = museum.run().images
    assert quiet == type(quiet)()

    for name in ("jug", "twin", "lost"):
        museum.write(f"data/{name}.png", picture(30, 50))
    assert (museum.run().images.prepared, len(museum.copies())) == (3, 1)
    assert [museum.pictures(id)[0].size for id in ("again", "lost")] == [(30, 50)] * 2


@pytest.mark.parametrize("link", ["Scans\\Krüg 1.PNG", "Scans/Kr%C3%BCg%201.png", "file://{}"])
def test_a_file_is_found_as_people_write_its_name(museum, link):
    path = museum.write("data/Scans/Krüg 1.png", picture())
    museum.hold(jug=link.format(path))
    assert museum.run().images.prepared == 1


def test_a_link_in_an_archive_starts_beside_the_archive(museum):
    with zipfile.ZipFile(museum.folder / "data/all!.zip", "w") as archive:
        archive.write(museum.folder / "data/objects.jsonl", "inner/objects.jsonl")
    museum.sources["main"]["files"] = "data/all!.zip"
    assert museum.run().images.prepared == 1


def test_no_link_leaves_the_sources_folders_unless_the_project_allows_it(museum):
    secret = museum.write("database/secret.png", picture())
    (museum.folder / "data/link.png").symlink_to(secret)
    (museum.folder / "data/door").symlink_to(secret.parent)
    ways = ["../database/secret.png", str(secret), secret.as_uri(), "link.png", "door/SECRET.png"]
    museum.hold(jug=[{"url": url} for url in [*ways, "%2e%2e/database/secret.png", "secret.png"]])
    assert faults(museum.run()) == {OUTSIDE: 6, NOT_FOUND: 1}
    assert museum.copies() == []

    museum.images["folders"] = ["database"]
    museum.run()
    assert museum.kinds("jug") == ["local"] * 7
    del museum.images["folders"]
    museum.run()
    assert museum.kinds("jug") == ["missing"] * 7


def test_a_bad_image_costs_only_itself_and_is_reported_once(museum):
    museum.images["megapixels"] = 1
    museum.write("data/huge.png", picture(1100, 1000))
    museum.write("data/drawing.png", SVG)
    museum.write("data/paper.png", "%PDF-1.4")
    museum.write("data/empty.png", "")
    names = ["huge.png", "drawing.png", "paper.png", "empty.png", "x" * 300, "a\0b", ".", "jug.png"]
    museum.hold(jug=[{"url": url} for url in [*names, "javascript:alert(1)", "ftp://a.example/b"]])
    report = museum.run()
    assert (report.exit_status, report.images.prepared) == (0, 1)
    assert faults(report) == {
        NO_LINK: 2,
        NOT_FOUND: 3,
        "it is not JPEG, PNG, TIFF, WebP or GIF": 3,
        "it has more pixels than [images] megapixels = 1": 1,
    }
    assert faults(museum.run()) == {}
    assert sum(map(len, regesta.image_status(museum.project).faults.values())) == 9

    museum.images["megapixels"] = 2
    assert museum.run().images.prepared == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mishap", "cause", "tried_again"),
    [
        ("os.abort()", CRASHED, 0),
        ("time.sleep(600)", CRASHED, 0),
        ("os.kill(os.getpid(), 9)", KILLED, 1),
    ],
)
def test_a_file_that_takes_libvips_down_costs_only_itself(
    museum, monkeypatch, mishap, cause, tried_again
):
    museum.write("data/fatal.png", picture())
    museum.write("data/vase.png", picture(30, 50))
    museum.hold(jug="jug.png", fatal="fatal.png", vase="vase.png")
    *python, program = supervised._COMMAND
    with monkeypatch.context() as patch:
        patch.setattr(supervised, "_COMMAND", [*python, FAILING.format(mishap) + program])
        patch.setattr(isolation, "_LONGEST_SECONDS", 4)
        report = museum.run()
    assert (report.exit_status, faults(report)) == (0, {cause: 1})
    assert museum.kinds("jug", "fatal", "vase") == ["local", "missing", "local"]
    assert museum.run().images.prepared == tried_again


def test_images_wait_while_libvips_does_not_start(museum, monkeypatch):
    monkeypatch.setattr(supervised, "_COMMAND", [*supervised._COMMAND[:-1], "raise ImportError"])
    report = museum.run()
    assert (report.images.waiting, faults(report)) == (1, {})
    assert "libvips does not start" in report.images.notes[0]


def test_the_status_counts_images_that_wait_or_are_at_fault(museum, regesta):
    museum.hold(jug="jug.png", lost="lost.png", far="https://museum.example/far.jpg")
    museum.images["minutes"] = 1e-9
    museum.run()
    line = "images: 0 shown, 1 only linked to, 1 waiting, 1 at fault (see `regesta images`)"
    assert line in regesta("status", "-p", museum.folder).stdout


def test_images_stay_while_the_loss_of_their_records_is_held(museum):
    museum.sources["main"]["files"] = "data/objects.jsonl"
    museum.run()
    museum.remove("data/objects.jsonl")
    assert museum.run().holds
    assert museum.kinds("jug") == ["local"]


def test_a_scan_in_one_large_strip_is_read(museum):
    strip = Image.new("RGB", (5000, 4000), "red")
    strip.save(museum.folder / "data/jug.png", "TIFF", compression="tiff_lzw", strip_size=2**30)
    assert (faults(museum.run()), museum.pictures("jug")[0].size) == ({}, (5000, 4000))


def test_lost_copies_are_made_again(museum):
    museum.run()
    shutil.rmtree(museum.folder / ".regesta/images")
    assert (museum.run().images.prepared, len(museum.copies())) == (1, 1)


def test_a_copy_outlasts_its_record_by_a_month(museum, monkeypatch):
    museum.run()
    museum.hold(jug={})
    museum.run()
    assert len(museum.copies()) == 1
    monkeypatch.setattr(images, "now", lambda now=images.now: now() + images.KEPT_SECONDS + 9)
    museum.run()
    assert museum.copies() == []


def test_records_are_indexed_while_another_process_has_the_images(museum):
    with museum.project.open_store(create=True) as store, store.locked("images"):
        report = museum.run()
    assert (report.exit_status, report.sinks["index"].written) == (0, 1)
    assert "another process is at work" in report.images.notes[0]
    assert museum.run().images.prepared == 1


def test_the_next_run_may_start_while_images_are_prepared(museum, monkeypatch):
    statuses, prepare = [], IsolatedPreparer.prepare

    def meanwhile(self, path):
        statuses.append(museum.run().exit_status)
        return prepare(self, path)

    monkeypatch.setattr(IsolatedPreparer, "prepare", meanwhile)
    museum.run()
    assert statuses == [0]


def test_what_finds_no_time_or_no_room_is_left_to_the_next_run(museum, monkeypatch):
    museum.images["minutes"] = 1e-9
    assert museum.run().images.waiting == 1
    del museum.images["minutes"]
    with monkeypatch.context() as patch:
        patch.setattr(copies, "_RESERVE", 2**70)
        report = museum.run()
    assert (report.images.waiting, faults(report)) == (1, {})
    assert report.images.notes[0].endswith("is nearly full.")
    assert museum.run().images.prepared == 1


def test_a_limit_that_fits_no_image_is_pointed_out(museum):
    museum.images["limits"] = {"In Copyrigth": 600}
    assert museum.run().images.notes == [
        'The limit for "In Copyrigth" applies to no image. Is it spelt as in the records?'
    ]


def test_a_limit_holds_at_once_while_an_edited_schema_waits_for_its_index(museum):
    museum.run()
    with regesta.Catalogue(museum.project) as catalogue:
        museum.fields["note"] = {"role": "facet", "public": True}
        museum.images["limits"] = {"*": "withheld"}
        museum.save()
        [jug] = catalogue.search(regesta.Query()).items
        assert "images" not in jug.fields
        assert [picture.kind for picture in catalogue.pictures([jug])["jug"]] == ["withheld"]
