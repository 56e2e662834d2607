import gzip

import pytest

from regesta.errors import UnreachableError
from regesta.model.harvest import AskAbsentKeys, Closed, Incomplete, Opened, Page, Seen, ask
from support.projects import MAPPING, OAI_MAPPING, books, counts, oai_record

BROKEN = '{"id": "b1", "title": '
ONE, TWO = oai_record("oai:1", "Weirs", "b1"), oai_record("oai:2", "Locks", "b2")


def test_a_record_that_left_its_file_and_a_file_that_left_its_folder_are_swept(library):
    library.write("data/a.jsonl", books(3))
    library.write("data/b.jsonl", books(3, 5))
    library.run()
    library.write("data/a.jsonl", books(2))
    library.remove("data/b.jsonl")
    report = library.run()

    assert (counts(report), report.exit_status) == ({"unchanged": 2, "swept": 3}, 0)
    assert list(library.documents()) == ["b0", "b1"]


@pytest.mark.parametrize("name", ["data/night-1.gz", "data/night-2.gz"], ids=["same", "renamed"])
def test_a_file_cut_in_half_deletes_nothing_on_any_night(library, name):
    whole = gzip.compress(library.write("whole", books(90)).read_bytes())
    library.write("data/night-1.gz", whole)
    library.run()
    library.remove("data/night-1.gz")
    library.write(name, whole[: len(whole) // 2])

    assert library.run().exit_status == 3
    assert library.run().exit_status == 3
    assert len(library.documents()) == 90
    library.write(name, gzip.compress(library.write("whole", books(89)).read_bytes()))
    assert library.run().records.swept == 1
    assert library.rejects() == []


def test_a_file_of_no_bytes_deletes_nothing(library):
    library.write("data/a.jsonl", books(2))
    library.write("data/b.jsonl", books(2, 4))
    library.run()
    library.write("data/b.jsonl", "")

    assert library.run().exit_status == 3
    assert len(library.documents()) == 4


def test_a_well_formed_list_of_no_records_is_complete(library):
    library.write("data/a.jsonl", books(2))
    library.write("data/b.json", '[{"id": "b2"}]')
    library.run()
    library.write("data/b.json", "[]")

    assert counts(library.run()) == {"swept": 1}


def test_a_record_that_turned_bad_keeps_its_last_good_version_while_others_go(library):
    library.map_with(MAPPING)
    library.write("data/a.jsonl", books(3))
    library.run()
    library.write("data/a.jsonl", [*books(1), {"id": "b1"}])
    report = library.run()

    assert counts(report) == {"unchanged": 1, "rejected": 1, "swept": 1}
    assert library.titles() == {"b0": "Book 0", "b1": "Book 1"}
    assert [(each.key, each.data) for each in library.rejects()] == [("b1", b'{"id":"b1"}')]
    library.write("data/a.jsonl", books(1))
    assert counts(library.run()) == {"unchanged": 1, "swept": 1}


def test_the_last_good_version_stays_rather_than_an_older_file_taking_over(library):
    library.map_with(MAPPING)
    library.write("data/a.jsonl", [{"id": "b1", "title": "Old"}])
    library.write("data/b.jsonl", [{"id": "b1", "title": "New"}])
    library.run()
    library.write("data/b.jsonl", [{"id": "b1"}])
    library.run()

    assert library.titles() == {"b1": "New"}


def test_a_mapping_edit_that_rejects_a_record_keeps_its_document(library):
    library.write("data/a.jsonl", [*books(1, year="1901"), *books(1, 2)])
    library.map_with(MAPPING)
    library.run()
    library.map_with(MAPPING + "year = { from = 'year | first', required = true }")

    assert counts(library.run()) == {"written": 1, "rejected": 1}
    assert library.documents()["b1"] == {"id": "b1", "title": "Book 1"}
    library.map_with(MAPPING)
    assert (library.run().exit_status, library.rejects()) == (0, [])


def test_a_reject_of_unknown_identity_spares_whatever_went_missing_with_it(library):
    library.write("data/a.jsonl", books(4))
    library.run()
    library.write("data/a.jsonl", [*books(1), BROKEN, {"id": "b3", "title": "Edited"}])
    library.run()

    assert library.titles() == {"b0": "Book 0", "b1": "Book 1", "b2": "Book 2", "b3": "Edited"}
    assert library.status().sources["main"].spared == 2
    library.write("data/a.jsonl", [*books(2), *books(3, 4)])
    library.run()
    assert list(library.documents()) == ["b0", "b1", "b3"]


@pytest.mark.parametrize(("still_listed", "exit_status"), [(3, 0), (2, 3)])
def test_a_withdrawn_record_that_a_reject_spares_is_a_lasting_problem(
    library, still_listed, exit_status
):
    library.write("data/a.jsonl", books(4))
    library.run()
    library.write("data/a.jsonl", [BROKEN, *books(still_listed)])
    library.run()

    assert (library.run().exit_status, len(library.documents())) == (exit_status, 4)
    assert library.status().is_healthy == (exit_status == 0)
    assert library.run("main").exit_status == 0


def test_a_lasting_reject_is_reported_once_and_blocks_no_later_deletion(library):
    nameless = {"title": "No id"}
    library.write("data/night-1.jsonl", [nameless, *books(3)])
    assert library.run().exit_status == 3
    library.remove("data/night-1.jsonl")
    library.write("data/night-2.jsonl", [nameless, *books(2)])
    report = library.run()

    assert (counts(report), report.exit_status) == ({"unchanged": 2, "rejected": 1, "swept": 1}, 0)
    assert [str(each.place) for each in library.rejects()] == [
        "data/night-2.jsonl, record 1, line 1"
    ]


@pytest.mark.parametrize(
    ("ending", "status"),
    [(Incomplete("", "the list broke off", {}), 3), (UnreachableError("no answer."), 1)],
)
def test_a_list_that_stops_short_deletes_nothing(library, ending, status):
    library.map_with(OAI_MAPPING)
    library.play(Opened("", {}), Page("", [ONE, TWO], {}), Closed("", {}))
    report = library.play(Opened("", {}), Page("", [ONE], {}), ending)

    assert (report.exit_status, list(library.documents())) == (status, ["b1", "b2"])
    assert counts(library.play(Closed("", {}))) == {"swept": 1}


def test_a_sweep_by_keys_learns_what_is_unknown_and_what_is_absent(library):
    library.map_with(OAI_MAPPING)
    library.play(Page("", [ONE, TWO, oai_record("oai:3")], {}))
    seen, closing = Seen("", ["oai:1", "oai:3", "oai:4"], {}), AskAbsentKeys("", {})
    library.play(Opened("", {}), seen, closing, Closed("", {}))

    assert library.scripted.answers == [["oai:3", "oai:4"], ["oai:2"]]
    assert library.titles() == {"b1": "Weirs"}


def test_a_question_whose_answer_is_lost_stops_the_source_before_it_closes_its_listing():
    def harvest():
        yield from ask(AskAbsentKeys("", {}))
        yield Closed("", {})

    with pytest.raises(TypeError, match="AskAbsentKeys got no answer"):
        list(harvest())


def test_one_failing_source_does_not_stop_the_others(library):
    library.sources["other"] = {"files": "more"}
    library.write("more/a.jsonl", books(1))
    report = library.run()

    assert (report.exit_status, list(library.documents())) == (1, ["b0"])
    assert library.status().sources["main"].problem.startswith("no file matches data in")


def test_what_a_lasting_reject_spares_may_be_accepted_as_gone(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    library.write("data/a.jsonl", [BROKEN, *books(2)])
    library.run()

    assert counts(library.run("main")) == {"swept": 1}
    assert list(library.documents()) == ["b0", "b1"]


def test_spared_records_cannot_be_accepted_as_gone_while_a_file_is_cut(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    library.remove("data/a.jsonl")
    library.write("data/b.jsonl", [*books(1), BROKEN])
    for _ in range(3):
        library.run("main")

    assert len(library.documents()) == 3
