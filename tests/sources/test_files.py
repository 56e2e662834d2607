import os

import pytest
from support.projects import books, counts

from regesta.errors import ConfigError
from regesta.sources import files


@pytest.fixture
def library(plain_library):
    return plain_library


@pytest.fixture
def updates(library):
    library.sources["main"]["mode"] = "updates"
    library.write("data/dump.jsonl", books(3))
    library.run()
    return library


def edit(title):
    return [{"id": "b0", "title": title}]


def test_an_untouched_file_is_not_even_opened(library, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_TICK", 0)
    library.write("data/a.jsonl", books(1))
    library.run()
    monkeypatch.delattr(files, "_digest")

    assert library.run().exit_status == 0


def test_an_edit_that_keeps_size_and_time_is_noticed(library):
    before = library.write("data/a.jsonl", edit("Weirs")).stat()
    library.run()
    os.utime(library.write("data/a.jsonl", edit("Locks")), ns=(0, before.st_mtime_ns))
    library.run()

    assert library.titles() == {"b0": "Locks"}


def test_a_file_that_grows_while_it_is_read_deletes_nothing(library, monkeypatch):
    library.write("data/a.jsonl", books(4))
    library.run()
    library.write("data/a.jsonl", books(2))
    read = files.read_found_file

    def read_then_grow(*arguments):
        yield from read(*arguments)
        library.write("data/a.jsonl", books(4))

    with monkeypatch.context() as patch:
        patch.setattr(files, "read_found_file", read_then_grow)
        report = library.run()

    assert report.sources["main"].incomplete == ["data/a.jsonl was still being written"]
    assert (len(library.documents()), library.run().exit_status) == (4, 0)


def test_a_file_that_cannot_be_opened_deletes_nothing_and_is_tried_again(library):
    library.write("data/a.jsonl", books(1))
    path = library.write("data/b.jsonl", books(1, 2))
    library.run()
    path.unlink()
    path.symlink_to("unmounted")

    assert [library.run().exit_status for _ in range(2)] == [3, 3]
    assert len(library.documents()) == 2


def test_other_reading_options_read_the_files_again(library):
    library.write("data/a.json", '{"books": [{"id": "b0"}], "maps": [{"id": "m0"}]}')
    library.sources["main"]["record"] = "books"
    library.run()
    library.sources["main"]["record"] = "maps"
    library.run()

    assert list(library.documents()) == ["m0"]


def test_a_project_folder_may_move(library, tmp_path_factory):
    library.write("data/a.jsonl", books(2))
    library.run()
    library.folder = library.folder.rename(tmp_path_factory.mktemp("new") / "home")
    report = library.run()

    assert (counts(report), report.sinks["index"].written) == ({}, 0)


def test_a_name_that_is_not_utf8_is_stored(library):
    library.write(os.fsdecode(b"data/b\xfccher.jsonl"), books(1))

    assert counts(library.run()) == {"written": 1}
    assert counts(library.run()) == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"files": []}, '"files" is empty'),
        ({"mode": "update"}, "mode"),
        ({"format": "marxml"}, 'Did you mean "marcxml"'),
        ({"delimeter": ";"}, 'Did you mean "delimiter"'),
    ],
)
def test_a_wrong_setting_is_named(library, settings, message):
    library.sources["main"] |= settings

    with pytest.raises(ConfigError, match=rf"\[sources.main\]: .*{message}"):
        library.run()


def test_updates_change_and_delete_but_removing_their_files_does_not(updates):
    updates.write("data/daily.jsonl", [*edit("Weirs"), {"id": "b1", "_deleted": True}])
    report = updates.run()
    assert (counts(report), report.exit_status) == ({"written": 1, "deleted": 1}, 0)
    updates.remove("data/daily.jsonl")
    updates.remove("data/dump.jsonl")
    report = updates.run()

    assert (counts(report), report.exit_status) == ({}, 0)
    assert updates.titles() == {"b0": "Weirs", "b2": "Book 2"}


def test_updates_may_come_under_one_name_every_day(updates):
    for title in ("Monday", "Tuesday", "Monday"):
        updates.write("data/daily.jsonl", edit(title))
        assert updates.run().exit_status == 0
        assert updates.titles() == {"b0": title, "b1": "Book 1", "b2": "Book 2"}


def test_updates_of_several_nights_apply_by_the_dates_in_their_names(updates):
    updates.write("data/update-2026-01-07.jsonl", edit("Older"))
    updates.write("data/full-20260108.jsonl", edit("Newer"))
    updates.run()

    assert updates.titles()["b0"] == "Newer"


def test_a_processed_file_that_is_moved_aside_is_not_applied_again(updates):
    updates.write("data/daily.jsonl", edit("Weirs"))
    updates.run()
    (updates.folder / "data/done").mkdir()
    (updates.folder / "data/dump.jsonl").rename(updates.folder / "data/done/dump.jsonl")

    assert (counts(updates.run()), updates.titles()["b0"]) == ({}, "Weirs")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("daily.jsonl", ""),
        ("daily.json", "[]"),
        ("daily.xml", '<collection xmlns="http://www.loc.gov/MARC21/slim"/>'),
    ],
)
def test_a_day_without_updates_is_a_quiet_night(updates, name, content):
    updates.write(f"data/{name}", content)

    assert (updates.run().exit_status, updates.rejects()) == (0, [])


def test_an_error_page_in_the_place_of_an_update_is_reported(updates):
    updates.write("data/daily.xml", "<html><body>Bad gateway</body></html>")

    assert updates.run().exit_status == 3


def test_a_cut_update_that_is_completed_leaves_no_reject(updates):
    updates.write("data/daily.jsonl", [*edit("Weirs"), '{"id": "b1", "tit'])
    assert updates.run().exit_status == 3
    updates.write("data/daily.jsonl", [*edit("Weirs"), {"id": "b1", "title": "Locks"}])
    updates.run()

    assert (updates.titles()["b1"], updates.rejects()) == ("Locks", [])


def test_a_source_may_change_its_mode_either_way(updates):
    updates.write("data/dump.jsonl", books(2))
    updates.sources["main"]["mode"] = "snapshot"
    updates.run()
    assert list(updates.documents()) == ["b0", "b1"]
    updates.sources["main"]["mode"] = "updates"
    updates.write("data/more.jsonl", edit("Weirs"))
    updates.run()
    assert updates.titles() == {"b0": "Weirs", "b1": "Book 1"}
