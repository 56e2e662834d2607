import json
import socket
import time
from itertools import pairwise

import pytest

from regesta import Catalogue, Query
from regesta.enrich.entities import wikidata as wikidata_module
from regesta.enrich.entities.wikidata import read_item
from regesta.search.entity_cards import EntityCard
from regesta.store.key_value import KeyValueStore
from regesta.version import VERSION
from support.entities import Museum
from support.wikidata import Wikidata, down, item, limiting, person, place, read_only, slow

pytestmark = pytest.mark.ai

OBJECTS = [{"description": "Der Hafen in Lindau."}, {"title": "Ada Holm"}]


@pytest.fixture
def wikidata():
    lindau = place(
        "Q11",
        {"de": "Lindau", "en": "Lindow/Lake?"},
        9.7,
        47.5,
        descriptions={"de": "Stadt am See"},
        P18='Port "A" #1.jpg',
        P17="Q1",
    )
    with Wikidata(
        lindau,
        place("Q12", "Lindau", 8.7, 47.4, sites=5, P17="Q2"),
        place("Q13", "Lindauer Hütte", 9.8, 47, sites=200),
        item("Q1", "Deutschland", P297="DE"),
        item("Q2", "Schweiz", P297="CH"),
        person("Q21", "Ada Holm", 1801, P227="1180-X"),
    ) as wikidata:
        yield wikidata


@pytest.fixture
def museum(tmp_path, wikidata):
    return Museum(tmp_path, contact="eva@museum.example", url=wikidata.url, per_minute=60_000)


def identified(name, *ids):
    return {"people": [{"name": name, "ids": [id]} for id in ids]}


def test_without_a_contact_wikidata_is_not_called(museum, wikidata):
    del museum.entities["contact"]
    museum.take(*OBJECTS)
    assert (museum.quotes(), wikidata.requests) == (["Lindau"], [])


def test_no_name_from_a_private_field_is_sent_or_shown(museum, wikidata):
    private = {name: {"public": False} for name in ("description", "people")}
    museum.settings["schema"] = {"extends": "museum", "fields": private}
    owner = identified("Eva Roth", "https://d-nb.info/gnd/1180-X")
    museum.take({"title": "Ada Holm", "description": "Der Hafen in Lindau.", **owner})

    assert museum.quotes() == ["Q21"]
    assert [it for it in ("lindau", "roth", "1180") if it in str(wikidata.requests).lower()] == []


def test_calls_name_the_operator_and_keep_to_the_rate(museum, wikidata):
    museum.entities["per_minute"] = 300
    museum.take(*OBJECTS)
    assert (museum.quotes("o0"), museum.quotes("o1")) == (["Q11"], ["Q21"])
    assert wikidata.agents == {f"regesta/{VERSION} (eva@museum.example)"}
    gaps = [after - before for before, after in pairwise(wikidata.times)]
    assert sum(gaps) / len(gaps) > 0.1


def test_a_card_is_served_without_a_call_and_with_addresses_of_our_making(museum, wikidata):
    museum.take(*OBJECTS)
    wikidata.requests.clear()
    with Catalogue(museum.project) as catalogue:
        lindau, holm = catalogue.entity_cards(["Q11", "Q21"], "en")
        assert catalogue.entity_ids(["ada_Holm", "Lindau", "Nil\0"], "de") == ["Q21", "Q11"]
    assert lindau == EntityCard(
        "Q11",
        "Lindow/Lake?",
        "Stadt am See",
        "https://commons.wikimedia.org/wiki/Special:FilePath/Port_%22A%22_%231.jpg?width=330",
        "https://en.wikipedia.org/wiki/Lindow%2FLake%3F",
    )
    assert (holm.name, wikidata.requests) == ("Ada Holm", [])


def test_answers_and_misses_are_asked_for_once(museum, wikidata):
    museum.take(*OBJECTS, {"description": "in Paris"})
    assert sorted(wikidata.asked("search")) == ["ada holm", "lindau", "paris"]
    wikidata.requests.clear()
    museum.take({"description": "Ada Holm, in Paris und in Lindau"})
    assert (museum.quotes(), wikidata.requests) == (["Q21", "Paris", "Q11"], [])


def test_the_records_country_and_years_rule_out_namesakes(museum):
    museum.take(
        {"places": [{"name": "Lindau", "country": "Switzerland"}]},
        {"title": "Ada Holm", "years": {"latest": 1750}},
    )
    assert (museum.quotes("o0"), museum.quotes("o1")) == (["Q12"], ["Ada Holm"])


def test_a_gnd_number_is_followed(museum):
    museum.take(identified("A. H.", "https://d-nb.info/gnd/1180-X"))
    assert [(it["id"], it["name"]) for it in museum.found()] == [("Q21", "Ada Holm")]


def test_ids_go_fifty_to_a_call_and_may_be_merged_deleted_or_made_up(museum, wikidata):
    wikidata.redirects["Q100"] = "Q21"
    museum.take(identified("A. H.", "Q99999999999", *(f"Q{n}" for n in range(100, 160))))
    assert museum.quotes()[:3] == ["Q99999999999", "Q21", "Q101"]
    assert [it.count("Q") for it in wikidata.asked("ids")] == [50, 49, 11]


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        (down, "busy, failing or slow"),
        (slow(3), "busy, failing or slow"),
        (slow(0.8), "slow"),
        (limiting(30), "busy, failing or slow"),
        (read_only, "readonly"),
        (lambda: (200, {}, "<h1>Log in to the network</h1>"), "no JSON"),
        (lambda: (200, {}, {"warnings": {}}), 'lacks "search"'),
        (lambda: (403, {}, "Blocked"), "403"),
    ],
)
def test_in_trouble_all_is_indexed_and_the_next_run_completes(museum, wikidata, trouble, cause):
    museum.entities["patience"] = 1
    wikidata.trouble = trouble
    status = museum.take(*OBJECTS)
    assert status.pending == 2
    assert cause in status.problem
    assert len(wikidata.requests) <= 2
    with Catalogue(museum.project) as catalogue:
        assert catalogue.search(Query()).total == 2
    wikidata.trouble = None
    museum.entities["patience"] = 60
    status = museum.enrich()
    assert (status.pending, status.problem, museum.quotes()) == (0, None, ["Q11"])


def test_the_query_services_lag_does_not_stop_reading(museum, wikidata):
    wikidata.lag, museum.entities["patience"] = 3_600, 4
    assert museum.take(*OBJECTS).pending == 0


def test_ids_that_are_cut_from_a_reply_are_asked_for_again(museum, wikidata):
    wikidata.most_entities = 1
    museum.take({"places": [{"name": "Lindau", "country": "Switzerland"}]})
    assert museum.quotes() == ["Q12"]


def test_an_id_that_no_reply_holds_is_not_taken_as_missing(museum, wikidata):
    wikidata.most_entities = 0
    status = museum.take(*OBJECTS)
    assert (status.pending, "lacks the item" in status.problem) == (2, True)
    wikidata.most_entities = 50
    assert (museum.enrich().pending, museum.quotes()) == (0, ["Q11"])


def test_only_an_explicit_missing_is_believed_from_the_store(museum, wikidata):
    museum.take(identified("A. H.", "Q101"))
    languages = wikidata.asked("languages")[0].split("|")[:-1]
    with museum.project.open_store() as store:
        kind = f"items.{'.'.join(languages)}"
        wikidata_module.AnswerCache(KeyValueStore(store), kind, None).put({"Q21": None})
    wikidata.requests.clear()
    museum.take(identified("Holm", "Q101", "Q21"))
    assert wikidata.asked("ids") == ["Q21"]


def test_a_long_wait_is_kept_to_by_later_runs(museum, wikidata, monkeypatch):
    wikidata.trouble = limiting(3_600)
    assert museum.take(*OBJECTS).pending == 2
    wikidata.trouble = None
    assert "asked to be left until" in museum.enrich().problem
    assert len(wikidata.requests) == 1

    monkeypatch.setattr(wikidata_module, "now", lambda: int(time.time()) + 3_601)
    assert museum.enrich().pending == 0


def test_an_old_miss_is_asked_for_again_when_the_name_next_comes_up(museum, wikidata, monkeypatch):
    museum.take({"description": "in Paris"})
    wikidata.items["Q90"] = place("Q90", "Paris", 2.3, 48.9)
    monkeypatch.setattr(wikidata_module, "now", lambda: int(time.time()) + 181 * 86_400)
    museum.take({"description": "in Paris"}, {"description": "gemalt in Paris"})
    assert (museum.quotes("o0"), museum.quotes("o1")) == (["Paris"], ["Q90"])


def test_nothing_listens(museum):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        museum.entities |= {"url": f"http://127.0.0.1:{unused.getsockname()[1]}/", "patience": 5}
        status = museum.take(*OBJECTS)
    assert status.pending == 2
    assert "cannot be reached" in status.problem


def test_what_was_answered_before_the_trouble_is_not_asked_again(museum, wikidata):
    wikidata.trouble = lambda: limiting(99)() if len(wikidata.requests) == 2 else None
    assert museum.take(*OBJECTS).pending == 2
    assert museum.enrich().pending == 0
    assert wikidata.asked("search").count(wikidata.asked("search")[0]) == 1


@pytest.mark.parametrize(("trouble", "seconds"), [(read_only, 5), (limiting(7), 7)])
def test_a_short_wait_is_sat_out(museum, wikidata, monkeypatch, trouble, seconds):
    waits = []
    monkeypatch.setattr(wikidata_module.time, "sleep", waits.append)
    wikidata.trouble = lambda: trouble() if len(wikidata.requests) == 1 else None
    assert museum.take(*OBJECTS).pending == 0
    assert [it for it in waits if it > 1] == [seconds]


def test_a_crater_on_the_moon_is_no_place_on_the_map():
    assert read_item(place("Q5", "Plato", 9, 51, globe="Q405"), ["en"]).point is None


def test_real_items_are_read(shared):
    lines = (shared / "data/entities/wikidata/entities.jsonl").read_text().splitlines()
    items = {it["id"]: read_item(it, ["de", "nl"]) for it in map(json.loads, lines)}
    amsterdam = items["Q727"]
    assert (amsterdam.type, amsterdam.point) == ("LOC", "POINT(4.9 52.38333)")
    assert amsterdam.image == "AmsterdamLuchtfotoBmz.jpg"  # the preferred one
    assert (items["Q5"].is_class, items["Q142"].country) == (True, "FR")
