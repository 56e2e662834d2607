import pytest

from regesta.errors import ConfigError
from regesta.store.holds import are_too_many
from support.projects import MAPPING, books, counts, holds


@pytest.mark.parametrize(
    ("removals", "total", "is_held"),
    [
        (100, 101, False),
        (101, 505, True),
        (101, 506, False),
        (10_000, 10**6, False),
        (10_001, 10**8, True),
    ],
)
def test_the_limits_on_removals(removals, total, is_held):
    assert are_too_many(removals, total) is is_held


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


@pytest.mark.parametrize(
    ("losing", "having", "is_held"), [(101, 202, 1), (101, 203, 0), (100, 100, 0)]
)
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
