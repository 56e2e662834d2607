import os

import pytest

import regesta
from regesta.errors import ConfigError
from regesta.sources import files
from support.projects import books, counts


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
    monkeypatch.setattr(files, "_FILE_TIME_RESOLUTION", 0)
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
def test_a_day_without_updates_is_no_error(updates, name, content):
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


TABLE = "id,title,year\nb0,Weirs,1901\nb1,Locks,1902\nb2,Mills,1903\n"


@pytest.mark.parametrize("name", ["a.csv", "b.csv"], ids=["same", "renamed"])
@pytest.mark.parametrize("end", ["id,ti", "b1,Lo", "Locks,19"])
def test_a_table_that_is_cut_within_a_line_changes_nothing(library, name, end):
    library.write("data/a.csv", TABLE)
    library.run()
    before = library.documents()
    library.remove("data/a.csv")
    library.write(f"data/{name}", TABLE[: TABLE.index(end) + len(end)])

    assert (library.run().exit_status, library.documents()) == (3, before)
    library.write(f"data/{name}", TABLE.removesuffix("b2,Mills,1903\n"))
    assert (library.run().exit_status, list(library.documents())) == (0, ["b0", "b1"])


def test_a_table_that_never_ends_with_a_line_break_may_shrink(library):
    library.write("data/a.csv", TABLE.strip())
    library.run()
    library.write("data/a.csv", TABLE.removesuffix("\nb2,Mills,1903\n"))

    assert (library.run().exit_status, list(library.documents())) == (0, ["b0", "b1"])


def test_an_export_that_fails_in_the_same_way_is_reported_every_night(library):
    library.write("data/a.jsonl", books(2))
    library.run()
    for night in (1, 2):
        os.utime(library.write("data/a.jsonl", ""), (night, night))
        assert library.run().exit_status == 3

    assert (library.run().exit_status, library.status().is_healthy) == (3, False)
    library.write("data/a.jsonl", books(2))
    assert (library.run().exit_status, library.status().is_healthy) == (0, True)


@pytest.mark.parametrize("pattern", ["mounted", "mounted/**/*.jsonl", "mounted/b.jsonl"])
def test_one_of_several_patterns_that_finds_nothing_deletes_nothing(library, pattern):
    library.sources["main"]["files"] = ["data", pattern]
    library.write("data/a.jsonl", books(1))
    library.write("mounted/b.jsonl", books(1, 2))
    library.run()
    library.remove("mounted/b.jsonl")

    assert [library.run().exit_status for _ in range(2)] == [3, 3]
    assert list(library.documents()) == ["b0", "b1"]
    library.sources["main"]["files"] = ["data"]
    assert (library.run().exit_status, list(library.documents())) == (0, ["b0"])


def test_a_linked_folder_that_is_out_of_reach_deletes_nothing(library):
    library.sources["main"]["files"] = "data/*/*.jsonl"
    library.write("data/a/1.jsonl", books(1))
    disk = library.write("disk/1.jsonl", books(1, 2)).parent
    (library.folder / "data/b").symlink_to(disk)
    library.run()
    disk.rename(disk.with_name("unmounted"))

    assert (library.run().exit_status, list(library.documents())) == (3, ["b0", "b1"])


def test_plan_foresees_no_removal_while_a_file_cannot_be_read(library):
    library.write("data/a.jsonl", books(1))
    library.write("data/b.jsonl", books(1, 2))
    library.run()
    library.remove("data/b.jsonl")
    (library.folder / "data/c.jsonl").symlink_to("unmounted")
    library.run()

    assert regesta.plan(library.project, jobs=1).removed.count == library.run().records.swept == 0


@pytest.mark.parametrize("pattern", ["data", "data/*.jsonl", "data/dump.jsonl"])
def test_a_folder_of_updates_may_be_empty_but_not_missing(updates, pattern):
    updates.sources["main"]["files"] = pattern
    updates.remove("data/dump.jsonl")
    assert updates.run().exit_status == 0
    (updates.folder / "data").rmdir()

    assert (updates.run().exit_status, len(updates.documents())) == (3, 3)


def test_an_update_that_is_rotated_away_is_not_applied_again(updates):
    daily = updates.write("data/daily.jsonl", edit("Monday"))
    updates.run()
    daily.rename(daily.with_name("daily-2026-01-05.jsonl"))
    updates.write("data/daily.jsonl", edit("Tuesday"))
    updates.run()

    assert updates.titles()["b0"] == "Tuesday"


def test_an_update_that_is_fetched_again_does_not_undo_later_ones(updates):
    updates.write("data/2026-01-05.jsonl", [*edit("Monday"), '{"id": "b1", "tit'])
    updates.run()
    updates.write("data/2026-01-06.jsonl", [*edit("Tuesday"), {"id": "b1", "_deleted": True}])
    updates.run()
    updates.write("data/2026-01-05.jsonl", [*edit("Monday"), *books(1, 4)])
    updates.run()

    assert updates.titles() == {"b0": "Tuesday", "b2": "Book 2", "b3": "Book 3"}
    assert counts(updates.run()) == {}


def test_binary_marc_that_is_cut_within_a_record_is_incomplete(library):
    whole = b"".join(b"00041nam a2200037   4500001000300000\x1eb%d\x1e\x1d" % n for n in range(3))
    library.write("data/a.mrc", whole)
    library.run()
    library.write("data/a.mrc", whole[:71])

    assert library.run().sources["main"].incomplete == [
        "data/a.mrc breaks off or cannot be read to its end"
    ]
    library.run("main")
    assert (len(library.documents()), library.status().is_healthy) == (3, False)
