import threading

import pytest

import regesta
from regesta.errors import OutputError, RegestaError, UnreachableError
from regesta.indexes.embedded.sink import EmbeddedIndex
from regesta.model.harvest import Closed, Opened, Page
from regesta.store import documents
from regesta.store.documents import Decision, save_decision
from regesta.store.records import HarvestWriter
from support.projects import OAI_MAPPING, books, counts, holds, oai_record


def test_a_page_is_stored_with_its_cursor_before_the_source_fails(library):
    library.map_with(OAI_MAPPING)
    page = Page("", [oai_record("oai:1", "Weirs", "b1")], {"token": "2"})
    report = library.play(Opened("", {}), page, UnreachableError("the server is down."))

    assert (report.exit_status, library.titles()) == (1, {"b1": "Weirs"})
    library.play(Page("", [oai_record("oai:2", "Locks", "b2")], {"token": "3"}), Closed("", {}))
    assert library.scripted.states == [{"token": "2"}]
    assert library.titles() == {"b1": "Weirs", "b2": "Locks"}


def test_a_page_that_is_not_stored_moves_no_cursor(library, monkeypatch):
    library.map_with(OAI_MAPPING)
    library.play(Page("", [oai_record("oai:1", "Weirs", "b1")], {"token": "2"}))
    add_records = HarvestWriter.add_records

    def die_after_writing(*arguments):
        add_records(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(HarvestWriter, "add_records", die_after_writing)
        library.play(Page("", [oai_record("oai:2", "Locks", "b2")], {"token": "3"}))
    library.play()

    assert library.scripted.states == [{"token": "2"}]
    assert library.titles() == {"b1": "Weirs"}


def test_of_two_writers_the_later_cannot_commit_a_number_past_the_earlier(library):
    library.write("data/a.jsonl", books(2))
    library.run()
    with library.project.open_store() as store:

        def log():
            with store.reading() as transaction:
                last = documents.last_change(transaction)
                return last, [d.id for b in documents.changes_between(transaction, 2, 9) for d in b]

        def second_writer():
            with store.writing() as transaction:
                save_decision(transaction, Decision("b0", "title", "Book 0", "Second"))

        with store.writing() as transaction:
            save_decision(transaction, Decision("b1", "title", "Book 1", "First"))
            second = threading.Thread(target=second_writer)
            second.start()
            second.join(0.3)  # it would long have committed, were it free to
            assert log() == (2, [])
        second.join()
        assert log() == (4, ["b1", "b0"])


def test_a_writer_that_began_first_and_commits_last_is_not_passed_over(postgres, plain_library):
    library = plain_library
    library.settings |= {"store": postgres.new_database(), "sinks": {"out": {"changes": "out"}}}
    library.write("data/a.jsonl", books(2))
    library.run()
    with library.project.open_store() as store, store.writing() as slow:
        documents.last_change(slow)
        with store.writing() as quick:
            save_decision(quick, Decision("b0", "title", "Book 0", "Quick"))
        library.run()
        save_decision(slow, Decision("b1", "title", "Book 1", "Slow"))
    library.run()

    assert library.lines("out/00000002.jsonl") == [{"id": "b0", "title": "Quick"}]
    assert library.lines("out/00000003.jsonl") == [{"id": "b1", "title": "Slow"}]


def test_a_sink_that_fails_to_commit_keeps_its_cursor_while_the_others_go_on(library, monkeypatch):
    def fail(self):
        raise OutputError("the disk is full.")

    library.settings["sinks"] = {"index": {"index": "index"}, "file": {"file": "all.jsonl"}}
    library.write("data/a.jsonl", books(1))
    library.run()
    library.write("data/a.jsonl", books(3))
    with monkeypatch.context() as patch:
        patch.setattr(EmbeddedIndex, "commit", fail)
        assert library.run().exit_status == 1
    sinks = library.status().sinks

    assert (sinks["index"].lag, sinks["index"].problem) == (2, "the disk is full.")
    assert sinks["file"].lag == 0
    report = library.run()
    assert (report.exit_status, report.sinks["index"].written) == (0, 2)
    assert library.status().is_healthy


def test_undo_writes_new_changes_and_says_what_the_next_run_would_do(library):
    library.settings["sinks"] = {"out": {"changes": "out"}}
    library.write("data/a.jsonl", books(3))
    library.run()
    library.write("data/a.jsonl", [{"id": "b0", "title": "Spoilt"}, *books(2, 4)])
    library.run()
    library.run()
    report = regesta.undo(library.project)

    assert library.lines("out/00000003.jsonl") == [*books(2), {"id": "b3", "_deleted": True}]
    assert (report.undone.run, report.undone.restored, report.undone.removed) == (2, 2, 1)
    assert (report.next_run.added, report.next_run.updated, report.next_run.removed) == (1, 1, 1)
    assert counts(library.run()) == {"written": 2, "swept": 1}


def test_after_undo_a_source_that_was_put_right_changes_nothing(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    library.write("data/a.jsonl", books(1))
    library.run()
    regesta.undo(library.project)
    library.write("data/a.jsonl", books(3))

    assert counts(library.run()) == {"unchanged": 3}


def test_removals_that_were_accepted_and_undone_are_held_again(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    library.remove("data/a.jsonl")
    library.run()
    library.run("main")

    next_run = regesta.undo(library.project).next_run
    assert (holds(next_run), next_run.removed) == ([("main", "emptied", 3, 3)], 0)
    assert holds(library.run()) == [("main", "emptied", 3, 3)]
    assert len(library.documents()) == 3


def test_undo_reaches_five_runs_back(library):
    for number in range(7):
        library.write("data/a.jsonl", [{"id": "b0", "title": f"Edition {number}"}])
        library.run()
    for _ in range(5):
        regesta.undo(library.project)

    assert library.titles() == {"b0": "Edition 1"}
    with pytest.raises(RegestaError, match="no run left"):
        regesta.undo(library.project)
