import shutil

from sqlalchemy import select

import regesta
from regesta.store import publish, tables
from regesta.store.documents import Decision, merge_layers, save_decision, withdraw_decision
from support.projects import MAPPING, books

NOT_PARIS = Decision("b0", "places", "Paris", curator="Ada")
FOUND = {"places": [{"quote": "Paris", "id": "Q90"}, {"quote": "Troy", "id": "Q22647"}]}


def write(library, action, *arguments):
    with library.project.open_store() as store, store.writing() as transaction:
        return action(transaction, *arguments)


def test_enrichments_add_but_replace_nothing_and_decisions_come_last():
    mapped = {"title": "Weirs", "topic": ["Rivers"], "place": "Dresdn"}
    added = [{"title": "Other", "topic": ["Rivers", "Dams"], "colour": "blue"}]
    decided = [
        Decision("b0", "place", "Dresdn", "Dresden"),
        Decision("b0", "colour", "blue"),
        Decision("b0", "topic", "No longer there"),
    ]

    assert merge_layers(mapped, added, decided) == {
        "title": "Weirs",
        "topic": ["Rivers", "Dams"],
        "place": "Dresden",
    }


def test_a_decision_and_its_withdrawal_reach_the_sinks(library):
    library.settings["sinks"] = {"out": {"file": "all.jsonl"}}
    library.write("data/a.jsonl", books(1, **FOUND))
    library.run()
    places = []
    for action in (save_decision, withdraw_decision):
        write(library, action, NOT_PARIS)
        assert library.status().sinks["out"].lag == 1
        library.run()
        places.append([each["quote"] for each in library.lines("all.jsonl")[0]["places"]])

    assert places == [["Troy"], ["Paris", "Troy"]]


def test_a_decision_outlasts_remapping_undo_rebuilding_and_deletion(library):
    library.map_with(MAPPING)
    library.write("data/a.jsonl", books(2, year="1901"))
    library.run()
    write(library, save_decision, Decision("b0", "title", "Book 0", "Corrected"))
    library.map_with(MAPPING + "year = 'year | first'")
    library.run()
    regesta.undo(library.project)
    assert library.documents()["b0"] == {"id": "b0", "title": "Corrected"}

    library.write("data/a.jsonl", books(1, 2))
    library.run()
    library.write("data/a.jsonl", books(2))
    shutil.rmtree(library.folder / ".regesta/index")
    library.run()
    assert regesta.find(library.project, "corrected").documents == [
        {"id": "b0", "title": "Corrected"}
    ]


def test_the_time_of_creation_survives_remapping(library, monkeypatch):
    library.write("data/a.jsonl", books(1, year="1901"))
    with monkeypatch.context() as patch:
        patch.setattr(publish, "now", lambda: 1234)
        library.run()
    library.map_with(MAPPING)

    assert library.run().records.written == 1
    assert write(library, lambda it: it.value(select(tables.documents.c.created))) == 1234
