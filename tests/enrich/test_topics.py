import json

import pytest

import regesta
from regesta import Catalogue, Query, list_topics, load_project
from regesta.enrich.topics import enricher
from regesta.enrich.topics.model import TopicModel
from regesta.enrich.topics.words import term_of, words_of
from regesta.errors import ConfigError
from regesta.search.topics import smart_keywords
from support.engines import ENGINES, counts, ids, new_sink
from support.images import Museum

pytestmark = pytest.mark.ai

SHIPS = ["Ships in the harbour", "A ship under sail", "Ships at sail in a harbour"]
HORSES = ["Pferd und Reiter, Inv. 12", "Der Reiter mit dem Pferd", "Pferd im Stall, Kat. Nr. 3"]
FLOWERS = ["Tulpen in een vaas", "Een vaas met tulpen", "Tulpen van de tuin"]
BRIDGES = ["Le pont sur la rivière", "Un pont de pierre", "Pont et rivière"]


def objects(prefix, titles, number=10, **more):
    return {f"{prefix}{n}": {"title": titles[n % len(titles)], **more} for n in range(number)}


THREE = objects("s", SHIPS) | objects("h", HORSES) | objects("f", FLOWERS)


@pytest.fixture
def museum(tmp_path):
    museum = Museum(tmp_path)
    museum.settings["enrich"] = {"topics": {}}
    return museum


def topics_after(museum, records):
    """The labels by id."""
    museum.hold(**records)
    museum.run("main")
    return {it.id: it.label for it in list_topics(museum.project)}


def first_words(topics):
    return {label.split(", ")[0]: id for id, label in topics.items()}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The Portrait of a Man, ca. 1650", "Portrait Man"),
        ("Still Life With The Apples", "Still Life Apples"),
        ("Kopf eines Mannes, 2. Jh. v. Chr., Inv. Nr. K171, vgl. Taf. XII", "Kopf Mannes"),
        ("menschl. Körper/Figur, klass. Mythologie", "Körper Figur Mythologie"),
        ("Gezicht op de haven van een stad", "Gezicht haven stad"),
        ("L’église dans les champs", "église champs"),
        ("A jug of clay. Found in a grave.", "jug clay grave"),
        ("<span>Mu\u0308hle</span> https://example.org/mill", "Mühle"),
    ],
)
def test_only_words_that_tell_something_are_kept(text, words):
    assert list(words_of(text)) == words.split()


def test_a_word_s_forms_are_one_term():
    words = ["Saints", "saint", "attische", "Attischer", "flower", "flowers"]
    assert len(set(map(term_of, words))) == 3


@pytest.mark.parametrize("engine", ENGINES)
def test_topics_have_labels_and_weights_and_are_a_facet_and_searched(museum, request, engine):
    museum.settings["sinks"] = {"search": new_sink(request, engine)}
    if engine == "solr":
        museum.hold(**THREE)
        regesta.solr_schema(museum.project, apply=True)
    records = THREE | {"odd": {"title": "Nothing alike", "keywords": ["pferd", "Oddities"]}}
    labels = sorted(topics_after(museum, records).values())
    assert labels == ["Pferd, Reiter, Stall", "Ships, harbour, sail", "Tulpen, vaas, tuin"]
    with Catalogue(museum.project) as catalogue:
        ship, odd = catalogue.get(["s2", "odd"])
        (topic,) = ship.fields["topics"]
        assert topic["labels"] == ["Ships", "harbour", "sail"]
        assert (topic["weight"], topic["made_by"]) == (0.97, "regesta topics 1")
        assert "topics" not in odd.fields
        facet = counts(catalogue.search(Query(facets=["topics.label"])))
        assert facet == {"topics.label": [(label, 10) for label in labels]}
        assert catalogue.search(Query(filters={"topics.label": labels[:1]})).total == 10
        stable = catalogue.search(Query("Stall"))
        assert (stable.total, sorted(ids(stable)[:3])) == (10, ["h2", "h5", "h8"])
        assert smart_keywords(catalogue, 5, 7) == ["vaas", "tuin", "Oddities"]
    assert regesta.update_enrichments(museum.project).computed == {"topics": 0}


def test_added_records_change_no_topic_until_a_refit_which_keeps_the_ids(museum, regesta):
    before = topics_after(museum, THREE)
    more = objects("b", BRIDGES, 15) | objects("new", SHIPS, 1)
    assert topics_after(museum, more | THREE) == before
    assert museum.documents()["new0"]["topics"][0]["id"] == first_words(before)["Ships"]
    done = regesta("topics", "--refit", "--json", "-p", museum.save())
    after = {it["id"]: it["label"] for it in json.loads(done.stdout)}
    assert first_words(after) == first_words(before) | {"pont": "4"}
    assert museum.documents()["b0"]["topics"][0]["id"] == "4"


def test_a_growing_collection_gets_its_first_topics_and_then_more(museum):
    assert topics_after(museum, objects("s", SHIPS, 3)) == {}
    two = topics_after(museum, objects("s", SHIPS) | objects("h", HORSES))
    four = topics_after(museum, THREE | objects("b", BRIDGES))
    assert (list(two), list(four)) == (["1", "2"], ["1", "2", "3", "4"])
    assert ["Pferd" in two[id] for id in two] == ["Pferd" in four[id] for id in two]


@pytest.mark.parametrize("titles", [["Untitled"], ["Vase"], ["1", "?"], ["The same old vase"]])
def test_texts_that_tell_no_objects_apart_give_no_topics(museum, titles):
    assert topics_after(museum, objects("x", titles, 30)) == {}
    assert regesta.update_enrichments(museum.project).enrichers["topics"].problem is None


def test_a_word_of_hidden_objects_leaves_the_label_and_the_search(museum):
    before = first_words(topics_after(museum, THREE))
    hidden = {id: THREE[id] | {"shown": False} for id in ("h2", "h5", "h8")}
    assert topics_after(museum, THREE | hidden)[before["Pferd"]] == "Pferd, Reiter"
    with Catalogue(museum.project) as catalogue:
        assert catalogue.search(Query("Stall")).total == 0


def test_a_topic_goes_with_its_objects_and_its_id_is_not_used_again(museum):
    before = first_words(topics_after(museum, THREE))
    records = THREE | objects("h", HORSES, shown=False) | objects("b", BRIDGES)
    after = first_words(topics_after(museum, records))
    assert after == {"Ships": before["Ships"], "Tulpen": before["Tulpen"], "pont": "4"}


def test_a_field_that_is_made_private_leaves_the_labels(museum):
    records = THREE | objects("s", SHIPS, description="Smuggled, smuggled, smuggled")
    assert "smuggled" in str(topics_after(museum, records))
    museum.fields["description"] = {"public": False}
    assert "smuggled" not in str(topics_after(museum, records))


def test_no_label_quotes_a_private_field_while_the_refit_is_still_to_come(museum):
    described = objects("s", SHIPS, 8, description="Smuggled, smuggled, smuggled")
    topics_after(museum, THREE | described)
    assert "smuggled" in museum.documents()["s8"]["topics"][0]["labels"]
    museum.fields["description"] = {"public": False}
    with museum.project.open_store() as store, store.locked("enrichment"):
        museum.run()

    with Catalogue(museum.project) as catalogue:
        assert catalogue.search(Query("smuggled")).total == 0
    regesta.update_enrichments(museum.project)
    assert "sail" in museum.documents()["s8"]["topics"][0]["labels"]


def test_a_large_collection_is_fitted_on_a_sample_and_then_left_alone(monkeypatch):
    monkeypatch.setattr(enricher, "_SAMPLE_SIZE", 60)
    monkeypatch.setattr(enricher, "_STABLE_FROM", 50)

    def texts():
        return ((str(n), [(SHIPS + HORSES)[n % 6]]) for n in range(500))

    model = enricher.updated_model(TopicModel(), texts, 2, "settings")
    assert (model.objects, len(model.topics)) == (60, 2)
    assert enricher.updated_model(model, texts, 2, "settings") is model


@pytest.mark.parametrize(
    ("table", "message"),
    [({"count": 1}, '"count" must be'), ({"fields": ["titel"]}, 'Did you mean "title"')],
)
def test_a_wrong_setting_is_named(museum, table, message):
    museum.settings["enrich"]["topics"] = table
    with pytest.raises(ConfigError, match=message):
        load_project(museum.save())


def test_without_topics_the_command_says_how_to_get_them(museum, regesta):
    del museum.settings["enrich"]
    done = regesta("topics", "-p", museum.save())
    assert (done.status, "Add [enrich.topics]" in done.stderr) == (2, True)
