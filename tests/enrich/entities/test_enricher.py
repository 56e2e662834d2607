import pytest

from regesta import Catalogue, Query, solr_schema
from regesta.enrich.entities.recognition import SpacyModel
from regesta.enrich.entities.values import decisions_for, derived_place, entities_in
from regesta.errors import ConfigError
from regesta.model.geography import Box
from regesta.search.entity_cards import EntityCard
from regesta.store.documents import save_decision
from support.engines import ENGINES, new_sink
from support.entities import Museum, make_model

pytestmark = pytest.mark.ai

HARBOUR = {"description": "🖼 Der Hafen in Lindau."}


@pytest.fixture
def museum(tmp_path):
    museum = Museum(tmp_path)
    museum.link_by_table()
    return museum


def hits(museum, **query):
    with Catalogue(museum.project) as catalogue:
        return [it.id for it in catalogue.search(Query(**query)).items]


def cards(museum, ids, language):
    with Catalogue(museum.project) as catalogue:
        return catalogue.entity_cards(ids, language)


def judge(museum, is_right):
    (entity,) = entities_in(museum.documents()["o0"])
    with museum.project.open_store() as store, store.writing() as transaction:
        for decision in decisions_for("o0", entity, is_right, "eva"):
            save_decision(transaction, decision)
    museum.run()


def test_a_linked_place_has_offsets_names_and_a_point(museum):
    museum.take(HARBOUR)
    assert museum.found() == [
        {
            "quote": "Q11",
            "type": "LOC",
            "name": "Lindau",
            "made_by": "rules + labels.csv",
            "mentions": [
                {"field": "description", "text": "Lindau", "start": 15, "end": 21, "language": "de"}
            ],
            "id": "Q11",
            "labels": ["Lindow"],
            "point": "POINT(9.7 47.5)",
        }
    ]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_link_is_searched_filtered_and_on_the_map(museum, request, engine):
    museum.settings["sinks"] = {"search": new_sink(request, engine)}
    museum.write("data/all.jsonl", [])
    if engine == "solr":
        solr_schema(museum.project, apply=True)
    museum.take(HARBOUR, {"title": "Vase"})
    assert hits(museum, filters={"entities.id": ["Q11"]}) == ["o0"]
    assert hits(museum, text="Lindow") == ["o0"]
    assert hits(museum, filters={"entities.name": ["Lindau"]}) == ["o0"]
    assert hits(museum, box=Box(9, 47, 10, 48)) == ["o0"]
    with Catalogue(museum.project) as catalogue:
        assert [it for it in catalogue.facets if it.startswith("entities")] == ["entities.name"]


def test_only_an_object_without_a_place_of_its_own_gets_that_of_its_text(museum):
    museum.take(
        {**HARBOUR, "places": [{"point": "POINT(1 2)"}]},
        {**HARBOUR, "places": [{"name": "Vulci"}]},
        {"title": "Vase", "places": [{"name": "Lindau"}]},
    )
    places = [derived_place(it) for _, it in sorted(museum.documents().items())]
    assert [it and it.coordinates for it in places] == [None, None, (9.7, 47.5)]


def test_the_records_identifier_comes_before_any_look_up(museum):
    holm = {"name": "Holm, Ada (1801-1870)", "ids": ["http://www.wikidata.org/entity/Q99"]}
    museum.take({"description": "Ada Holm malt. Holm lacht.", "people": [holm]})
    (found,) = museum.found()
    assert (found["id"], found["name"], found["made_by"]) == ("Q99", "Ada Holm", "record")
    assert [(it["field"], it["start"]) for it in found["mentions"]] == [
        ("people", 0),
        ("description", 0),
        ("description", 15),
    ]


def test_the_objects_own_type_is_no_name(museum):
    museum.take({"description": "Wein im Krug", "object_types": ["Krug"]}, {"title": "im Krug"})
    assert (museum.quotes("o0"), museum.quotes("o1")) == ([], ["Krug"])


def test_each_language_is_read_by_its_own_model(museum):
    make_model(museum.folder / "english", {"Bath": "GPE", "1850": "DATE"})
    museum.entities["models"]["en"] = "english"
    texts = {"ger": ["Bath in Lindau"], "en-GB": ["Paris in Bath, 1850"], "sv": ["i Paris"]}
    museum.take({"descriptions": texts})
    assert [(it["name"], it["mentions"][0]["language"]) for it in museum.found()] == [
        ("Lindau", "de"),
        ("Bath", "en"),
    ]


def test_a_rejection_takes_everything_away_and_outlives_the_model(museum):
    museum.take(HARBOUR)
    judge(museum, is_right=False)
    assert museum.found() == []
    assert hits(museum, text="Lindow") == hits(museum, box=Box(9, 47, 10, 48)) == []
    assert hits(museum, filters={"entities.name": ["Lindau"]}) == []
    assert cards(museum, ["Q11"], "de") == []
    make_model(museum.folder / "rules", {"Lindau": "LOC", "Hafen": "LOC"})
    museum.enrich()
    assert museum.quotes() == ["Hafen"]
    museum.entities["tables"] = []
    museum.enrich()
    assert museum.quotes() == ["Hafen"]


def test_a_confirmed_link_follows_its_text(museum):
    museum.take(HARBOUR)
    judge(museum, is_right=True)
    museum.take({"description": "In Lindau."})
    (entity,) = entities_in(museum.documents()["o0"])
    assert (entity.confirmed, entity.mentions[0].start) == (True, 3)


def test_cards_come_in_the_language_asked_for_and_only_of_what_is_visible(museum):
    museum.take(HARBOUR, {"title": "Ada Holm"})
    assert cards(museum, ["Q21", "Q5", "<b>", "Q11"], "EN") == [
        EntityCard("Q21", "Ada Holm", None, None, None),
        EntityCard("Q11", "Lindow", "town on a lake", None, None),
    ]
    museum.take(HARBOUR, {"title": "Vase"})
    assert cards(museum, ["Q21"], "de") == []
    with pytest.raises(ConfigError, match="at most 100"):
        cards(museum, ["Q1"] * 101, "de")


def test_a_card_bears_no_name_that_only_a_withdrawn_record_gave(museum):
    shown, secret = ({"people": [{"name": it, "ids": ["Q99"]}]} for it in ("A. H.", "Aunt Ada"))
    museum.take(shown, secret)
    museum.take(shown, {"title": "Vase"})
    assert [it.name for it in cards(museum, ["Q99"], "de")] == ["A. H."]


def test_a_second_run_loads_no_model(museum, monkeypatch):
    museum.take(HARBOUR)
    monkeypatch.delattr(SpacyModel, "read")
    status = museum.enrich()
    assert (status.done, status.pending, status.problem) == (1, 0, None)


@pytest.mark.parametrize(
    ("model", "cure"),
    [("de_absent_md", "-m spacy download de_absent_md"), ("my/model", "no folder with a meta")],
)
def test_a_missing_model_names_the_cure_and_leaves_the_work_pending(museum, model, cure):
    museum.entities["models"]["de"] = model
    status = museum.take(HARBOUR)
    assert status.pending == 1
    assert cure in status.problem
    assert hits(museum, text="Hafen") == ["o0"]


def test_a_missing_model_that_no_text_needs_does_no_harm(museum):
    museum.entities["models"]["nl"] = "nl_absent_md"
    assert museum.take(HARBOUR).done == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contact": "me"}, "e-mail or web address"),
        ({"language": "fr"}, "one of de, en, nl"),
        ({"models": {"German": "x"}}, 'codes such as "de"'),
        ({"table": "x"}, 'Did you mean "tables"'),
    ],
)
def test_a_wrong_setting_is_named(museum, settings, message):
    museum.entities |= settings
    with pytest.raises(ConfigError, match=message):
        museum.run()
