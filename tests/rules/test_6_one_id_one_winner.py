import pytest

from regesta.mapping.protocol import Mapping
from regesta.model.document import Mapped, from_json
from regesta.model.harvest import Page
from regesta.pipeline import batch
from support.projects import MAPPING, OAI_MAPPING, books, counts, oai_record, oai_xml


def version(title):
    return {"id": "x", "title": title}


@pytest.mark.parametrize("order", [("9", "10"), ("10", "9")])
def test_the_later_file_wins_whichever_came_first(library, order):
    for number in order:
        library.write(f"data/part-{number}.jsonl", [version(number)])
        is_new_but_loses = number == order[1] == "9"
        assert library.run().exit_status == (3 if is_new_but_loses else 0)

    assert library.titles() == {"x": "10"}
    library.remove("data/part-10.jsonl")
    library.run()
    assert library.titles() == {"x": "9"}


def test_different_records_with_one_id_in_one_file_are_reported_once(library):
    library.write("data/a.jsonl", [version("First"), version("Second")])
    report = library.run()

    assert (report.exit_status, library.titles()) == (3, {"x": "Second"})
    assert report.records.clashes.samples == [
        '"x": data/a.jsonl, record 2, line 2 wins over data/a.jsonl, record 1, line 1'
    ]
    library.write("data/a.jsonl", [version("Second"), version("First")])
    assert (library.run().exit_status, library.titles()) == (0, {"x": "First"})
    assert library.status().clashes == 1
    library.write("data/a.jsonl", [version("First")])
    library.run()
    assert library.status().clashes == 0


def test_identical_repeats_are_no_fault(library):
    library.sources["other"] = {"files": "more"}
    library.write("data/a.jsonl", [version("Same"), version("Same")])
    library.write("more/a.jsonl", [version("Same")])
    report = library.run()

    assert (counts(report), report.exit_status) == ({"written": 1, "unchanged": 2}, 0)


def test_the_source_listed_first_wins_and_deleting_the_loser_leaves_it(library):
    library.sources["other"] = {"files": "more"}
    library.write("data/a.jsonl", [version("Ours"), *books(1)])
    library.write("more/a.jsonl", [version("Theirs"), *books(1, 2)])
    assert (library.run().exit_status, library.titles()["x"]) == (3, "Ours")

    library.sources["main"] = library.sources.pop("main")
    library.run()
    assert library.titles()["x"] == "Theirs"
    library.write("data/b.jsonl", [{"id": "x", "_deleted": True}])
    library.run()
    assert library.titles()["x"] == "Theirs"


def test_deleting_the_winner_brings_out_the_other_source(library):
    library.sources["other"] = {"files": "more"}
    library.write("data/a.jsonl", [version("Ours"), *books(1)])
    library.write("more/a.jsonl", [version("Theirs")])
    library.run()
    library.write("data/b.jsonl", [{"id": "x", "_deleted": True}])
    library.run()

    assert library.titles()["x"] == "Theirs"


def test_a_record_that_moves_between_files_changes_nothing(library):
    library.write("data/a.jsonl", books(2))
    library.write("data/b.jsonl", books(2, 4))
    library.run()
    library.write("data/a.jsonl", books(1))
    library.write("data/b.jsonl", books(1, 4))

    assert counts(library.run()) == {"unchanged": 4}


def test_a_skip_removes_the_earlier_version(library):
    library.map_with(MAPPING)
    library.write("data/a.jsonl", books(2))
    library.run()
    library.write("data/b.jsonl", books(1, hidden=True))

    assert (counts(library.run()), list(library.documents())) == ({"skipped": 1}, ["b1"])


def test_a_bare_deletion_finds_its_document_by_key_even_after_the_id_changed(library):
    library.map_with(OAI_MAPPING)
    library.play(
        Page("", [oai_record("oai:1", "Weirs", "a"), oai_record("oai:2", "Locks", "b")], {})
    )
    library.play(Page("", [oai_record("oai:1", "Weirs", "c")], {}))
    assert library.titles() == {"b": "Locks", "c": "Weirs"}

    assert counts(library.play(Page("", [oai_record("oai:1")], {}))) == {"deleted": 1}
    assert library.titles() == {"b": "Locks"}


def test_a_bare_deletion_in_a_later_file_does_too(library):
    library.map_with(OAI_MAPPING)
    records = oai_xml("oai:1", "Weirs", "a") + oai_xml("oai:2", "Locks", "b")
    library.write("data/1.xml", f"<all>{records}</all>")
    library.write("data/2.xml", f"<all>{oai_xml('oai:1')}</all>")
    library.run()

    assert library.titles() == {"b": "Locks"}


def test_of_two_harvested_records_with_one_id_deleting_the_loser_leaves_the_winner(library):
    library.map_with(OAI_MAPPING)
    both = [oai_record("oai:1", "Loser", "x"), oai_record("oai:2", "Winner", "x")]
    assert library.play(Page("", both, {})).exit_status == 3
    library.play(Page("", [oai_record("oai:1")], {}))

    assert (library.titles(), library.status().clashes) == ({"x": "Winner"}, 0)


def test_a_record_that_a_server_updates_within_one_list_is_no_fault(library):
    library.map_with(OAI_MAPPING)
    twice = [oai_record("oai:1", "Before", "x"), oai_record("oai:1", "After", "x")]

    assert (library.play(Page("", twice, {})).exit_status, library.titles()) == (0, {"x": "After"})


class OneForEachVolume(Mapping):
    """A dialect in which a record gives several documents."""

    fingerprint, unique_ids = "1", True

    def apply(self, record):
        work = from_json(record.data)
        return Mapped(work["volumes"], work["work"])


def test_a_later_delivery_replaces_all_documents_of_its_record(library, monkeypatch):
    monkeypatch.setattr(batch, "load_mapping", lambda spec: OneForEachVolume())
    library.sources["main"] |= {"mode": "updates", "record": "."}
    parent = {"id": "b9", "_childDocuments_": [{"id": "b9-1"}]}
    library.write("data/1.jsonl", [{"work": "w", "volumes": [*books(3), parent]}])
    assert counts(library.run()) == {"written": 1}
    assert library.documents()["b9"] == parent
    library.write("data/2.jsonl", [{"work": "w", "volumes": books(1, 4)}])
    library.run()

    assert list(library.documents()) == ["b1", "b2", "b3"]


def test_an_id_that_no_database_can_hold_costs_only_its_record(library):
    library.write("data/a.jsonl", [{"id": "x" * 1001}, {"id": ["a", "b"]}, *books(1)])

    assert counts(library.run()) == {"written": 1, "rejected": 2}
