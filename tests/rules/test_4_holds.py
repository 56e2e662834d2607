import time

import pytest

import regesta
from regesta.errors import ConfigError
from regesta.store.holds import SourceLimits
from support.projects import MAPPING, books, counts, holds

FLAGGED = {"fields": {"shown": {"role": "visible"}, "title": {"role": "title", "public": True}}}


@pytest.mark.parametrize(
    ("count", "total", "if_vanished", "if_deleted"),
    [
        (10, 21, False, False),
        (11, 220, True, False),
        (11, 221, False, False),
        (6, 11, True, True),
        (9, 10, False, False),
        (100, 201, True, False),
        (101, 505, True, True),
        (101, 506, True, False),
        (10_000, 10**6, False, False),
        (10_001, 10**8, True, True),
    ],
)
def test_the_limits_on_removals(count, total, if_vanished, if_deleted):
    assert SourceLimits().too_many_vanish(count, total) is if_vanished
    assert SourceLimits().too_many_are_deleted(count, total) is if_deleted


def night(library, records, *accept):
    library.write("data/a.jsonl", records)
    return library.run(*accept)


def days_later(monkeypatch, days):
    later = time.time() + days * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)


@pytest.mark.parametrize(("before", "after"), [(400, 340), (101, 1), (12, 6)])
def test_a_short_dump_is_held(plain_library, before, after):
    night(plain_library, books(before))
    report = night(plain_library, books(after))

    assert (holds(report), report.exit_status) == (
        [("main", "removals", before - after, before)],
        3,
    )
    assert len(plain_library.documents()) == before


def test_what_vanishes_is_summed_over_a_week_and_waiting_ends_no_hold(library, monkeypatch):
    assert [night(library, books(size)).exit_status for size in (400, 392, 384)] == [0, 0, 0]
    (hold,) = night(library, books(376)).holds
    assert "8 of 384 documents would be removed, after 16 that vanished" in str(hold)
    assert library.status().holds == [hold]

    days_later(monkeypatch, 30)
    assert library.run().holds == [hold]
    assert (library.run("main").exit_status, len(library.documents())) == (0, 376)
    assert night(library, books(368)).exit_status == 0


def test_what_vanished_over_a_week_ago_does_not_count(plain_library, monkeypatch):
    night(plain_library, books(400))
    night(plain_library, books(384))
    days_later(monkeypatch, 8)
    assert night(plain_library, books(368)).exit_status == 0


def test_what_came_back_does_not_count(plain_library):
    nights = (books(400), books(384), books(400), books(16, 400))
    assert [night(plain_library, records).exit_status for records in nights] == [0, 0, 0, 0]


def test_what_the_source_deletes_goes_while_what_vanished_waits(library):
    night(library, books(200))
    report = night(library, [*books(30, _deleted=True), *books(30, 180)])

    assert holds(report) == [("main", "removals", 20, 200)]
    assert ("b0" in library.documents(), len(library.documents())) == (False, 170)


def test_a_new_skip_rule_is_held_but_records_that_the_source_marks_are_not(plain_library):
    plain_library.map_with(MAPPING)
    night(plain_library, [*books(20, old=True), *books(20, 200)])
    marked = [*books(20, old=True), *books(20, 40, hidden=True), *books(40, 200)]
    assert holds(night(plain_library, marked)) == []
    plain_library.map_with(MAPPING.replace("[fields]", "old = 'old'\n[fields]"))
    assert holds(plain_library.run()) == [("main", "removals", 20, 180)]


def test_the_limits_are_settings_of_a_source(plain_library):
    night(plain_library, books(200))
    assert night(plain_library, books(170)).exit_status == 3
    plain_library.sources["main"]["limits"] = {"vanished_percent": 20}
    assert (plain_library.run().exit_status, len(plain_library.documents())) == (0, 170)

    plain_library.sources["main"]["limits"] = {"vanished": 20}
    with pytest.raises(ConfigError, match='Did you mean "vanished_percent"'):
        plain_library.run()


def test_an_empty_folder_is_held_until_accepted(library):
    library.write("data/a.jsonl", books(2))
    library.run()
    library.remove("data/a.jsonl")
    report = library.run()

    assert (holds(report), report.exit_status) == ([("main", "emptied", 2, 2)], 3)
    assert (library.run().exit_status, len(library.documents())) == (3, 2)
    report = library.run("main")
    assert (counts(report), report.exit_status, library.documents()) == ({"swept": 2}, 0, {})
    assert library.run().exit_status == 0


def test_a_hold_clears_itself_when_the_records_come_back(library):
    library.write("data/a.jsonl", books(150))
    library.run()
    library.remove("data/a.jsonl")
    library.run()
    library.write("data/a.jsonl", books(148))
    report = library.run()

    assert (counts(report), holds(report)) == ({"unchanged": 148, "swept": 2}, [])
    assert report.sinks["index"].written == 0


def test_additions_and_edits_go_on_and_never_dilute_a_hold(library):
    library.write("data/a.jsonl", books(500))
    library.run()
    library.write("data/a.jsonl", [*books(120, 499), *books(499, 900, year="1901")])

    assert holds(library.run()) == [("main", "removals", 120, 500)]
    assert len(library.documents()) == 900
    assert library.documents()["b499"]["year"] == "1901"
    assert holds(library.run()) == holds(library.status()) == [("main", "removals", 120, 500)]


@pytest.mark.parametrize(
    ("records", "mapping"),
    [
        (books(150, _deleted=True), None),
        (books(150, hidden=True), MAPPING),
        (books(150), MAPPING.replace("'id | first'", "'title | first'")),
    ],
    ids=["marked by the source", "skipped", "given other ids"],
)
def test_mass_removals_are_held_however_they_come(library, records, mapping):
    library.write("data/a.jsonl", books(200))
    library.run()
    library.write("data/a.jsonl", [*records, *books(150, 200)])
    if mapping:
        library.map_with(mapping)

    assert [hold.kind for hold in library.run().holds] == ["removals"]
    assert "b0" in library.documents()
    library.run("main")
    assert "b0" not in library.documents()


def test_accepting_releases_only_what_was_held_and_shown(library):
    library.write("data/a.jsonl", books(400))
    library.run()
    library.write("data/a.jsonl", books(250))
    report = library.run("main")
    assert holds(report) == [("main", "removals", 150, 400)]
    assert report.notes == ['Nothing of "main" was held, so nothing was accepted.']
    library.write("data/a.jsonl", books(120))

    assert [hold.count for hold in library.run("main").holds] == [130]
    assert len(library.documents()) == 250


def test_accepting_one_source_leaves_the_hold_of_another(library):
    library.sources["other"] = {"files": "more"}
    files = [library.write("data/a.jsonl", books(1)), library.write("more/a.jsonl", books(1, 2))]
    library.run()
    for file in files:
        file.unlink()
    library.run()

    assert holds(library.run("main")) == [("other", "emptied", 1, 1)]
    with pytest.raises(ConfigError, match='Did you mean "other"'):
        library.run("othre")


@pytest.mark.parametrize(("losing", "having", "is_held"), [(11, 55, 1), (11, 56, 0), (10, 10, 0)])
def test_a_vanishing_field_is_held(library, losing, having, is_held):
    library.write("data/a.jsonl", [*books(having, year="1901"), *books(having, 600)])
    library.run()
    library.write(
        "data/a.jsonl", [*books(losing), *books(losing, having, year="1902"), *books(having, 600)]
    )
    report = library.run()

    assert holds(report) == [("main", "field", losing, having)] * is_held
    assert ("year" in library.documents()["b0"]) == is_held
    library.run("main")
    assert "year" not in library.documents()["b0"]


@pytest.mark.parametrize(
    ("before", "after", "field"),
    [
        ({"name": "Ada", "role": "potter"}, {"role": "potter"}, "maker.name"),
        ([{"name": "Ada", "role": "potter"}], [{"name": "", "role": "potter"}], "maker.name"),
        ({"name": "Ada", "role": "potter"}, {}, "maker"),
        (["Ada"], [""], "maker"),
        ("Ada", " ", "maker"),
        ("Ada", [None], "maker"),
    ],
)
def test_nested_and_blank_values_count_as_lost(plain_library, before, after, field):
    night(plain_library, books(20, maker=before))
    report = night(plain_library, books(20, maker=after))

    assert [(hold.field, hold.count) for hold in report.holds] == [(field, 20)]
    assert plain_library.documents()["b0"]["maker"] == before
    assert plain_library.run("main").exit_status == 0


def test_a_record_is_hidden_at_once_though_it_also_loses_a_held_field(plain_library):
    plain_library.settings["schema"] = FLAGGED | {"open": True}
    night(plain_library, books(20, shown=True, year="1901"))
    report = night(plain_library, [*books(1, shown=False), *books(1, 20, shown=True)])

    assert holds(report) == [("main", "field", 19, 20)]
    with regesta.Catalogue(plain_library.project) as catalogue:
        assert [item.id for item in catalogue.get(["b0", "b1"])] == ["b1"]


def test_accepting_a_lost_field_does_not_accept_the_loss_of_the_documents(library):
    library.write("data/a.jsonl", books(150, year="1901"))
    library.run()
    library.write("data/a.jsonl", books(150))
    library.run()
    library.remove("data/a.jsonl")

    assert holds(library.run("main")) == [("main", "emptied", 150, 150)]


def test_a_source_that_leaves_the_project_file_is_held_and_may_come_back(library):
    other = library.sources["other"] = {"files": "more", "mode": "updates"}
    library.write("data/a.jsonl", books(1))
    library.write("more/a.jsonl", books(1, 3))
    library.run()
    library.remove("more/a.jsonl")
    del library.sources["other"]
    assert holds(library.run()) == [("other", "removed", 2, 2)]
    library.sources["other"] = other
    assert (library.run().exit_status, len(library.documents())) == (0, 3)

    del library.sources["other"]
    library.run()
    assert counts(library.run("other")) == {"swept": 2}
    assert list(library.documents()) == ["b0"]


@pytest.mark.parametrize("folder", ["data", "moved"])
def test_a_renamed_source_causes_no_hold_and_no_write(library, folder):
    library.write("data/a.jsonl", books(150))
    library.run()
    (library.folder / "data").rename(library.folder / folder)
    del library.sources["main"]
    library.sources["renamed"] = {"files": folder}
    report = library.run()

    assert (report.exit_status, report.records.written, report.sinks["index"].written) == (0, 0, 0)
    assert library.status().sources["renamed"].documents == 150
