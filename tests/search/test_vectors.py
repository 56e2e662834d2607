"""Searching by what pictures show, and for similar ones, on each engine."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regesta
from regesta import Catalogue, MapView, Query
from regesta.enrich.embeddings.vectors import packed
from regesta.model.query import Hit, Hits
from regesta.search import post_filter, vectors
from regesta.search.post_filter import Neighbour, nearest
from regesta.search.vector_table import largest_table
from support.engines import ENGINES, counts, ids, new_sink
from support.pictured import BLUE, GREEN, RED, Pictured

YELLOW = (255, 255, 0)
ODD_ID = 'bowl "1" {!x} \\'


def made(year, material, **more):
    years, places = {"earliest": year, "latest": year}, [{"point": "POINT(5 52)"}]
    return {"years": years, "materials": [material], "places": places, **more}


@pytest.fixture(scope="module", params=ENGINES)
def catalogue(request, tmp_path_factory, tiny_siglip):
    museum = Pictured(tmp_path_factory.mktemp("pictured"), tiny_siglip, threshold=0.7)
    museum.settings["sinks"] = {"search": new_sink(request, request.param)}
    thing = museum.thing
    museum.hold(
        jug=thing("Jug", GREEN, RED, **made(1600, "clay")),
        cap=thing("Red cap", RED, **made(1700, "wool")),
        exact=thing("Red", BLUE, **made(1800, "wool")),
        note=thing("Letter", description="In red ink, folded twice", **made(1900, "paper")),
        sea=thing("Sea", BLUE, **made(1900, "paper", inventory_numbers=["Green 7"])),
        hidden=thing("Secret", RED, **made(1500, "gold", shown=False)),
        **{ODD_ID: thing("Bowl", YELLOW, **made(1600, "clay"))},
    )
    if request.param == "solr":
        regesta.solr_schema(museum.project, apply=True)
    assert museum.run().exit_status == 0
    with Catalogue(museum.project) as it:
        yield it


@pytest.fixture
def museum(tmp_path, tiny_siglip):
    museum = Pictured(tmp_path, tiny_siglip)
    museum.hold(
        jug=museum.thing("Jug", RED, rights="In copyright"),
        cup=museum.thing("Cup", YELLOW),
        sea=museum.thing("Red Sea", BLUE),
    )
    assert museum.run().exit_status == 0
    return museum


RED_ONES = ["exact", "cap", "jug", "note", ODD_ID]


def test_an_exact_title_comes_first_and_then_what_has_both_words_and_picture(catalogue):
    results = catalogue.search(Query("RED"))
    assert (ids(results)[:3], sorted(ids(results))) == (RED_ONES[:3], sorted(RED_ONES))
    assert [it.id for it in results.items if it.by_picture] == ["jug", ODD_ID]


def test_a_hit_names_the_view_that_matched(catalogue):
    (jug,) = catalogue.search(Query("red", ids=["jug"])).items
    assert jug.view == jug.links[1].key


def test_every_count_agrees_with_the_hits_by_words_and_pictures(catalogue):
    query = Query("red", limit=0, facets=["materials"], count_years=True)
    results = catalogue.search(query)
    assert (results.total, results.years) == (5, {1600: 2, 1700: 1, 1800: 1, 1900: 1})
    assert counts(results) == {"materials": [("clay", 2), ("wool", 2), ("paper", 1)]}
    assert sum(cell.documents for cell in catalogue.heatmap(query, MapView()).cells) == 5


def test_pages_and_orders_hold_the_same_hits(catalogue):
    pages = [ids(catalogue.search(Query("red", 2, offset))) for offset in (0, 2, 4, 6)]
    assert [id for page in pages for id in page] == ids(catalogue.search(Query("red")))
    assert ids(catalogue.search(Query("red", 3, sort="-year"))) == ["note", "exact", "cap"]


def test_filters_hold_for_picture_matches(catalogue):
    results = catalogue.search(Query("red", filters={"materials": ["clay"]}, facets=["materials"]))
    assert ids(results) == ["jug", ODD_ID]
    assert counts(results) == {"materials": [("clay", 2), ("wool", 2), ("paper", 1)]}
    assert ids(catalogue.search(Query("red", years=(1650, 1750)))) == ["cap"]


def test_a_filter_reaches_past_the_nearest(catalogue, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_PICTURE_MATCHES", 2)
    monkeypatch.setattr(vectors, "MAX_SIMILAR", 1)
    assert ODD_ID not in ids(catalogue.search(Query("red")))
    assert ids(catalogue.search(Query("red", years=(1600, 1600)))) == ["jug", ODD_ID]
    assert ids(catalogue.similar("cap", Query(filters={"materials": ["paper"]}))) == ["sea"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (Query('"red"'), ["cap", "exact", "note"]),
        (Query("red", pictures=False), ["cap", "exact", "note"]),
        (Query("red", completing=True), ["cap", "exact"]),
        (Query("green 7"), ["sea"]),
        (Query("green 8"), [ODD_ID, "jug"]),
        (Query("giraffe"), []),
    ],
)
def test_phrases_and_identifiers_are_not_diluted(catalogue, query, expected):
    assert sorted(ids(catalogue.search(query))) == expected


def test_similar_objects_come_in_order_of_similarity(catalogue):
    results = catalogue.similar("cap", Query(limit=2, facets=["materials"]))
    assert (ids(results), results.total) == (["jug", ODD_ID], 4)
    assert counts(results) == {"materials": [("clay", 2), ("paper", 1), ("wool", 1)]}
    assert ids(catalogue.similar("cap", Query(limit=1, offset=1))) == [ODD_ID]
    assert ids(catalogue.similar("cap", Query("bowl"))) == [ODD_ID]


def test_similar_objects_are_asked_for_by_any_view(catalogue):
    green, red = (link.key for link in catalogue.get(["jug"])[0].links)
    first = [ids(catalogue.similar(it))[0] for it in ("jug", green, red)]
    assert first == [ODD_ID, ODD_ID, "cap"]


@pytest.mark.parametrize("id", ["hidden", "note", "unknown", ""])
def test_nothing_is_like_what_has_no_picture_to_show(catalogue, id):
    assert catalogue.similar(id).total == 0


def test_a_bonus_reveals_no_hidden_document(catalogue):
    results = catalogue.search(
        Query("giraffe", pictures=False, bonus={"hidden": 2, "sea": 1}, facets=["materials"])
    )
    assert (results.total, counts(results)) == (1, {"materials": [("paper", 1)]})


def test_the_longest_search_can_take_every_level_of_bonus(catalogue):
    text = " ".join(f"a-{number}" for number in range(64))
    bonus = {f"id{number}": number / 7 for number in range(1, 250)} | {"sea": 1e-5}
    assert ids(catalogue.search(Query(text, bonus=bonus))) == ["sea"]


def test_matches_far_behind_the_best_are_cut_off(museum, regesta):
    done = regesta("search", "red")
    assert done.stdout.splitlines() == ["sea  Red Sea", "jug  Jug"]


def test_a_withheld_image_stops_matching_before_any_run(museum):
    with Catalogue(museum.project) as catalogue:
        assert ids(catalogue.search(Query("red"))) == ["sea", "jug"]
        museum.images["limits"] = {"In copyright": "withheld"}
        museum.save()
        results = catalogue.search(Query("red"))
        assert (ids(results), results.total) == (["sea"], 1)
        assert (ids(catalogue.similar("cup")), ids(catalogue.similar("jug"))) == (["sea"], [])


def test_words_are_searched_without_the_text_encoder(museum, monkeypatch, tmp_path, caplog):
    vectors._text_encoder.cache_clear()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another user"))
    with Catalogue(museum.project) as catalogue:
        assert [ids(catalogue.search(Query("red"))) for _ in range(2)] == [["sea"], ["sea"]]
        assert ids(catalogue.similar("jug")) == ["cup", "sea"]
    assert caplog.text.count('"regesta enrich" puts it there') == 1


def test_words_are_searched_without_the_extra(museum, monkeypatch, caplog):
    vectors._text_encoder.cache_clear()
    monkeypatch.delitem(sys.modules, "regesta.enrich.embeddings.onnx_model")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with Catalogue(museum.project) as catalogue:
        assert ids(catalogue.search(Query("red"))) == ["sea"]
    assert "[ai]" in caplog.text


def test_visitors_learn_the_models_name_and_not_its_path(museum):
    with Catalogue(museum.project) as catalogue:
        assert catalogue.picture_model == "siglip"


def test_vectors_are_not_used_once_the_enricher_is_off(museum):
    del museum.settings["enrich"]
    with Catalogue(museum.project) as catalogue:
        assert (catalogue.picture_model, ids(catalogue.search(Query("red")))) == (None, ["sea"])


def test_vectors_of_two_models_never_mix():
    short, long = (packed({"key": np.ones(size)}) for size in (4, 6))
    table = largest_table([("a", "old", short), ("b", "new", long), ("c", "new", long)])
    assert (table.model, table.views.ids) == ("new", ["b", "c"])


@given(st.lists(st.booleans(), max_size=80), st.integers(1, 10))
def test_the_post_filter_finds_just_the_nearest_that_meet_the_conditions(meets, most):
    ranking = [Neighbour(str(rank), -rank) for rank in range(len(meets))]
    good = [it.id for it, does in zip(ranking, meets, strict=True) if does]

    def ask(query):
        hits = [Hit(id, 0) for id in good if query.ids is None or id in query.ids]
        return Hits(len(hits), hits[: query.limit])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(post_filter, "MAX_IDS", 16)
        found = nearest(ranking, Query(), most, ask)
    assert [it.id for it in found if it.id in good] == good[:most]
