import shutil

import pytest

import regesta
from regesta.pipeline import remap
from regesta.store.documents import live_documents
from support.projects import MAPPING, Scripted, books, counts, holds


def test_a_mapping_edit_remaps_without_the_source(library):
    library.sources["main"]["mode"] = "updates"
    library.write("data/a.jsonl", books(2, year="1901"))
    library.map_with(MAPPING)
    library.run()
    library.remove("data/a.jsonl")
    library.map_with(MAPPING + "year = 'year | first'")

    assert counts(library.run()) == {"written": 2}
    assert library.documents()["b1"] == {"id": "b1", "title": "Book 1", "year": "1901"}


def test_an_edit_that_changes_no_document_writes_nothing(library):
    library.write("data/a.jsonl", books(2))
    library.map_with(MAPPING)
    library.run()
    library.map_with(MAPPING + "year = 'year | first'")
    report = library.run()

    assert counts(report) == {"unchanged": 2}
    assert report.sinks["index"].written == 0
    assert counts(library.run()) == {}


def test_records_that_shared_an_id_all_appear_once_the_mapping_tells_them_apart(library):
    library.sources["main"]["mode"] = "updates"
    library.write("data/a.jsonl", [{"id": "same", "title": "Weirs", "number": "1"}])
    library.write("data/b.jsonl", [{"id": "same", "title": "Locks", "number": "2"}])
    library.map_with(MAPPING)
    library.run()
    library.map_with(MAPPING.replace("'id | first'", "'number | first'"))
    library.run()

    assert library.titles() == {"1": "Weirs", "2": "Locks"}


def test_a_remap_that_was_stopped_publishes_nothing_and_goes_on(library, monkeypatch):
    library.write("data/a.jsonl", books(30, year="1901"))
    library.map_with(MAPPING)
    library.run()
    library.map_with(MAPPING + "year = 'year | first'")
    save_remapped, calls = remap.save_remapped, []

    def stop_at_the_third(*arguments):
        calls.append(save_remapped(*arguments))
        if len(calls) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(remap, "TASK_RECORDS", 10)
    monkeypatch.setattr(remap, "COMMIT_RECORDS", 10)
    monkeypatch.setattr(remap, "save_remapped", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        library.run()
    assert ["year" in document for document in library.documents().values()] == [False] * 30

    assert counts(library.run()) == {"written": 30}
    assert len(calls) == 5  # one more batch, and the closing one


def test_a_deleted_index_and_a_new_sink_are_built_from_the_store(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    shutil.rmtree(library.folder / ".regesta/index")
    library.settings["sinks"] = {"index": {"index": ".regesta/index"}, "new": {"file": "all.jsonl"}}
    report = library.run()

    assert counts(report) == {}
    assert (report.sinks["index"].written, report.sinks["index"].found) == (
        3,
        "wiped, damaged, replaced, restored or built for another schema",
    )
    assert library.lines("all.jsonl") == books(3)


def test_records_packed_with_a_dictionary_are_remapped(library):
    library.write("data/a.jsonl", books(2500, note="Bound in green cloth, with maps"))
    library.map_with(MAPPING)
    library.run()
    library.map_with(MAPPING + "note = 'note | first'")

    assert counts(library.run()) == {"written": 2500}
    assert library.documents()["b2499"]["note"] == "Bound in green cloth, with maps"


def test_a_dry_run_tells_what_the_run_then_does_and_changes_nothing(library):
    library.write("data/a.jsonl", [*books(150, year="1901"), *books(150, 152, place="Meissen")])
    library.map_with(MAPPING + "year = 'year | first'")
    library.run()
    before = library.documents()
    library.map_with(MAPPING + "place = 'place | first'")
    foreseen = regesta.plan(library.project, jobs=1)

    assert library.documents() == before
    assert (foreseen.updated.count, foreseen.held) == (152, 150)
    report = library.run()
    assert counts(report) == {"written": 2, "unchanged": 150}
    assert holds(report) == holds(foreseen) == [("main", "field", 150, 150)]


def test_a_project_needs_no_file(store_location):
    from regesta.model.harvest import Page
    from regesta.model.record import Context, Place, Record

    record = Record(b'{"id": "b1", "title": "Weirs"}', Context("json"), Place("memory"))
    source = regesta.ProjectSource("mine", Scripted(Page("", [record], {})))
    project = regesta.Project(store_location, [source])

    assert regesta.run(project).exit_status == 0
    assert list(regesta.published(project)) == [{"id": "b1", "title": "Weirs"}]


def test_large_documents_leave_the_store_a_few_at_a_time(library):
    library.write("data/a.jsonl", books(5, text="x" * 2**20))
    library.settings["sinks"] = {"file": {"file": "all.jsonl"}}
    library.run()

    with library.project.open_store() as store, store.reading() as transaction:
        batches = [[each.id for each in batch] for batch in live_documents(transaction)]
    assert batches == [["b0", "b1"], ["b2", "b3"], ["b4"]]
    assert len(library.lines("all.jsonl")) == 5
