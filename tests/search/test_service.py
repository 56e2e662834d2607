"""The search suite: what a visitor can ask, on each engine."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta import Box, Catalogue, ConfigError, MapView, NotReady, Query, solr_schema
from regesta.model.geography import points_in
from regesta.search.facets import YearBar
from support.engines import ENGINES, cells, counts, ids, indexed, new_sink, public

FIELDS = {
    "title": public("title"),
    "note": public("text"),
    "material": public("facet", type="string"),
    "Object kind": public("facet", type="string"),
    "places.name": public("facet", "text"),
    "places.point": public("point"),
    "made": public("years", type="object"),
}
ODD_VALUES = ['a "b" \\ {!x} ${y},*', "2020-01-01T00:00:00.50Z", "007"]


def thing(id, title, material=(), made=None, places=(), **more):
    record = {"id": id, "title": title, "material": list(material), **more}
    record["places"] = [{"name": name, "point": f"POINT({x} {y})"} for name, x, y in places]
    return record | ({"made": {"earliest": made[0], "latest": made[1]}} if made else {})


ATHENS, DELFT, TRIER = ("Athens", 23.7, 38), ("Delft", 4.36, 52), ("Trier", 6.6, 49.8)
FIJI, SAMOA, GULF = ("Fiji", 178.4, -18.1), ("Samoa", -171.8, -13.8), ("Gulf", 0, 0)
THINGS = [
    thing("amphora", "„Ärmliche“ Amphore", ["clay"], (-530, -510), [ATHENS], note="Ein Haus"),
    thing("houses", "Zwei Häuser", ["wood", "oil"], (1650, 1660), [DELFT], note="Oude bomen"),
    thing("house", "Haus am See", ["oil"], (1905, 1905), [TRIER, DELFT], note="Three cities"),
    thing("coin", "Denar", ["silver"], (-20, 14), [TRIER, FIJI], **{"Object kind": "coin"}),
    thing("club", "Carved club", ["wood"], (1850, 1870), [SAMOA], note="Running figures"),
    thing("print", "東日本大震災の記録", ODD_VALUES, None, [GULF], note="大地震 zwei kannen"),
    {"id": "bare"},
]


@pytest.fixture(scope="module", params=ENGINES)
def catalogue(request, tmp_path_factory):
    sink = new_sink(request, request.param)
    with Catalogue(indexed(tmp_path_factory.mktemp("things"), sink, FIELDS, THINGS).project) as it:
        yield it


def found(catalogue, *text, **query):
    return sorted(ids(catalogue.search(Query(*text, **query))))


@pytest.mark.parametrize(
    ("text", "best_first"),
    [
        ("haus", ["house", "houses", "amphora"]),
        ("HAUSER", ["houses", "house", "amphora"]),
        ('"haus"', ["house", "amphora"]),
        ("armlich amphoren", ["amphora"]),
        ("city", ["house"]),
        ("runs figure", ["club"]),
        ("carving", ["club"]),
        ("boom", ["houses"]),
        ("kan", ["print"]),
        ('"am see"', ["house"]),
        ('"see am"', []),
        ("trier denar", ["coin"]),
        ("震災", ["print"]),
        ("本", ["print"]),
        ("大震災の記録", ["print"]),
        ("震大", []),
        ("?!", []),
    ],
)
def test_text_is_ranked_folded_and_stemmed(catalogue, text, best_first):
    assert ids(catalogue.search(Query(text))) == best_first


def test_facets_count_the_hits(catalogue):
    results = catalogue.search(Query("haus", facets=["material", "places.name", "Object kind"]))
    assert counts(results) == {
        "material": [("oil", 2), ("clay", 1), ("wood", 1)],
        "places.name": [("Delft", 2), ("Athens", 1), ("Trier", 1)],
        "Object kind": [],
    }
    fewer = catalogue.search(Query("haus", facets=["material"], facet_limit=1))
    assert counts(fewer) == {"material": [("oil", 2)]}


def test_values_of_a_facet_are_alternatives_and_facets_hold_together(catalogue):
    assert found(catalogue, filters={"material": ["clay", "wood"]}) == ["amphora", "club", "houses"]
    assert found(catalogue, filters={"material": [], "Object kind": ["coin"]}) == ["coin"]
    filters = {"material": ["wood", "silver"], "places.name": ["Delft"]}
    results = catalogue.search(Query(filters=filters, facets=list(filters), count_years=True))
    assert (ids(results), results.years) == (["houses"], {1650: 1})
    assert counts(results) == {
        "material": [("oil", 2), ("wood", 1)],
        "places.name": [("Delft", 1), ("Fiji", 1), ("Samoa", 1), ("Trier", 1)],
    }


@pytest.mark.parametrize("value", ODD_VALUES)
def test_a_facets_value_stays_text(catalogue, value):
    results = catalogue.search(Query("震災", filters={"material": [value]}, facets=["material"]))
    assert ids(results) == ["print"]
    assert (value, 1) in counts(results)["material"]
    assert found(catalogue, filters={"material": [value[1:]]}) == []


@pytest.mark.parametrize(
    ("years", "expected"),
    [
        ((-600, -520), ["amphora"]),
        ((-520, -600), ["amphora"]),
        ((0, 0), ["coin"]),
        ((None, -20), ["amphora", "coin"]),
        ((1870, None), ["club", "house"]),
        ((1661, 1849), []),
    ],
)
def test_a_range_of_years_finds_what_overlaps_it(catalogue, years, expected):
    assert found(catalogue, years=years) == expected


def test_the_histogram_has_round_bars_and_no_gaps(catalogue):
    bars = [YearBar(-1000, -1, 2), YearBar(0, 999, 0), YearBar(1000, 1999, 3)]
    assert catalogue.histogram(Query(), bars=4) == bars
    assert catalogue.histogram(Query("nothing")) == []


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        (Box(4, 49, 7, 53), ["coin", "house", "houses"]),
        (Box(170, -20, -170, -10), ["club", "coin"]),
        (Box(6, -20, 7, -10), []),  # the coin has one point this far east, another this far south
        (Box(23.7, 38, 24, 39), ["amphora"]),
        (Box(23.701, 38, 24, 39), []),
        (Box(), ["amphora", "club", "coin", "house", "houses", "print"]),
    ],
)
def test_a_box_finds_the_points_in_it(catalogue, box, expected):
    assert found(catalogue, box=box) == expected


def test_a_heatmap_counts_a_document_once_in_each_of_its_cells(catalogue):
    heatmap = catalogue.heatmap(Query(), MapView(cells=64))
    assert (heatmap.grid.columns, heatmap.grid.rows, heatmap.grid.box) == (8, 8, Box())
    assert cells(heatmap) == {
        (0, 45): 3,
        (0, 22.5): 1,
        (135, -22.5): 1,
        (-180, -22.5): 1,
        (-45, 0): 1,
    }


def test_a_heatmap_follows_the_query_and_crosses_the_antimeridian(catalogue):
    view = MapView(Box(170, -20, -170, -10), 32)
    heatmap = catalogue.heatmap(Query(), view)
    assert heatmap.grid.box == Box(168.75, -22.5, -168.75, -8.4375)
    assert cells(heatmap) == {(174.375, -19.6875): 1, (-174.375, -14.0625): 1}
    wooden = catalogue.heatmap(Query(filters={"material": ["wood"]}), view)
    assert cells(wooden) == {(-174.375, -14.0625): 1}
    assert catalogue.heatmap(Query("nothing"), view).cells == []


@pytest.mark.parametrize("reach", [0.001, 0.03, 0.3, 1.7])
def test_a_close_view_has_its_own_points(catalogue, reach):
    for (_, x, y), count in ((DELFT, 2), (FIJI, 1)):
        box = Box.parse(f"{x - reach},{y - reach},{x + reach},{y + reach}")
        heatmap = catalogue.heatmap(Query(), MapView(box, 100))
        assert [cell.documents for cell in heatmap.cells] == [count]


LONGITUDES, LATITUDES = st.integers(-180, 179), st.integers(-90, 89)


@settings(max_examples=25)
@given(LONGITUDES, LONGITUDES, st.lists(LATITUDES, min_size=2, max_size=2))
def test_any_box_and_its_heatmap_agree_with_the_points(catalogue, west, east, latitudes):
    box = Box(west + 0.5, min(latitudes) + 0.5, east + 0.5, max(latitudes) + 0.6)

    def inside(area):
        return sorted(
            {
                record["id"]
                for record in THINGS
                for place, it in product(record.get("places", ()), area.halves())
                for x, y in points_in(place["point"])
                if it.west < x <= it.east and it.south <= y < it.north
            }
        )

    results = catalogue.search(Query(box=box))
    assert sorted(ids(results)) == inside(box)
    heatmap = catalogue.heatmap(Query(), MapView(box, 100))
    places = product(range(heatmap.grid.columns), range(heatmap.grid.rows))
    boxes = [heatmap.grid.box_of(*place) for place in places]
    assert cells(heatmap) == {(it.west, it.south): n for it in boxes if (n := len(inside(it)))}


def test_what_lacks_the_value_is_sorted_last(catalogue):
    by_title = ["amphora", "club", "coin", "house", "houses", "print"]
    by_year = ["amphora", "coin", "houses", "club", "house"]
    assert ids(catalogue.search(Query(sort="title"))) == [*by_title, "bare"]
    assert ids(catalogue.search(Query(sort="-title"))) == [*by_title[::-1], "bare"]
    assert ids(catalogue.search(Query(sort="year", limit=5))) == by_year
    assert ids(catalogue.search(Query(sort="-year", limit=5))) == by_year[::-1]


@pytest.mark.parametrize("sort", ["relevance", "year", "-updated"])
def test_pages_have_each_document_once(catalogue, sort):
    pages = [catalogue.search(Query(sort=sort, limit=2, offset=n)) for n in range(0, 10, 2)]
    assert {page.total for page in pages} == {7}
    assert sorted(id for page in pages for id in ids(page)) == sorted(it["id"] for it in THINGS)
    assert ids(catalogue.search(Query(sort=sort, offset=99_990))) == []


def test_a_search_can_be_kept_to_some_ids(catalogue):
    assert found(catalogue, "haus", ids=["house", "club", "unknown"]) == ["house"]
    assert found(catalogue, ids=[]) == []


@pytest.mark.parametrize(
    ("typed", "titles"),
    [
        ("am", ["Haus am See", "„Ärmliche“ Amphore"]),
        ("zwei hä", ["Zwei Häuser"]),
        ("東日", ["東日本大震災の記録"]),
        ("oude", []),
        ("*", []),
        ("", []),
    ],
)
def test_titles_are_suggested(catalogue, typed, titles):
    assert catalogue.suggest(typed) == titles


def test_documents_are_got_in_the_order_asked_for(catalogue):
    items = catalogue.get(["club", "unknown", "bare", "club", "\0"])
    assert [(it.id, it.fields.get("title")) for it in items] == [
        ("club", "Carved club"),
        ("bare", None),
    ]


def test_an_unknown_facet_is_named(catalogue):
    with pytest.raises(ConfigError, match=r'no facet "materal"\. Did you mean "material"'):
        catalogue.search(Query(facets=["materal"]))


def test_threads_share_a_catalogue(catalogue):
    with ThreadPoolExecutor(25) as pool:
        answers = pool.map(lambda n: found(catalogue, "haus", facets=["material"]), range(50))
    assert list(answers) == [["amphora", "house", "houses"]] * 50


@pytest.mark.parametrize("engine", ENGINES)
def test_a_later_run_shows_with_its_times(request, tmp_path, monkeypatch, engine):
    def at(seconds):
        for module in ("runs", "publish"):
            monkeypatch.setattr(f"regesta.store.{module}.now", lambda: seconds)

    at(1_000)
    library = indexed(tmp_path, new_sink(request, engine), FIELDS, [thing("old", "Jug")])
    with Catalogue(library.project) as catalogue:
        assert found(catalogue) == ["old"]
        for seconds, title in [(2_000, "Jug"), (3_000, "Blue jug")]:
            at(seconds)
            library.write("data/records.jsonl", [thing("old", title), thing("new", "Cup")])
            library.run()
        assert found(catalogue, "blue") == ["old"]
        assert ids(catalogue.search(Query(sort="-created"))) == ["new", "old"]
        assert ids(catalogue.search(Query(sort="-updated"))) == ["old", "new"]
        [old] = catalogue.get(["old"])
        assert [old.created, old.updated] == [datetime.fromtimestamp(n, UTC) for n in (1000, 3000)]


def test_a_catalogue_may_be_opened_before_the_first_run(plain_library):
    plain_library.write("data/records.jsonl", [{"id": "a"}])
    with Catalogue(plain_library.project) as catalogue:
        with pytest.raises(NotReady, match="regesta run"):
            catalogue.search(Query())
        plain_library.run()
        assert found(catalogue) == ["a"]


@pytest.mark.solr
@pytest.mark.opensearch
def test_real_museum_objects_are_found_alike_on_every_engine(request, shared, plain_library):
    source = {"files": str(shared / "data/oai/kenom-lido.xml.gz"), "mapping": "lido-museum"}
    plain_library.sources["main"] = source | {"params": {"source_id": "kenom"}}
    plain_library.settings["sinks"] = {engine: new_sink(request, engine) for engine in ENGINES}
    solr_schema(plain_library.project, apply=True)
    assert plain_library.run().exit_status == 0

    def answer(engine):
        with Catalogue(plain_library.project, engine) as it:
            query = Query(facets=it.facets, facet_limit=999, count_years=True, heatmap=MapView())
            results = it.search(query)
            return (
                results.total,
                results.facets,
                results.years,
                results.heatmap,
                found(it, "Papiere", limit=20),
            )

    embedded, *servers = map(answer, ENGINES)
    assert embedded[0] == 20
    assert all([embedded[1]["materials"], embedded[2], embedded[4]])
    for server in servers:
        assert server[1] == embedded[1]
        assert server == embedded
