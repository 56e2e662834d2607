import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import QueryParams

from regesta.model.geography import Box
from regesta.web.portal.parameters import SearchParameters
from support.portal import portal_of
from support.serving import application


def test_the_front_page_counts_what_visitors_may_see(portal):
    page = portal.open("/")

    assert page.heading == "Explore 30 records"
    assert len(page.titles) == 24
    assert "Gold" not in page.reply.text
    assert portal.open("/?q=Privatbesitz").titles == []
    assert portal.open("/?q=twelve").titles == []


def test_hits_with_pictures_make_a_grid_and_others_a_list(portal):
    assert portal.open("/?q=heron").view == "grid"
    assert portal.open("/?q=tile").view == "list"
    assert portal.open("/?q=heron").follow("List").view == "list"


def test_values_of_one_facet_widen_a_search_and_can_be_taken_back(portal):
    clay = portal.open("/").follow("Glaze 1 3")
    both = clay.follow("Glaze 2")

    assert (clay.url, clay.heading) == ("/?f.materials=Glaze+1", "3 results")
    assert both.heading == "6 results"
    assert both.follow("Remove: Material: Glaze 1").url == "/?f.materials=Glaze+2"
    assert both.follow("Remove all").url == "/"


def test_a_long_facet_unfolds_and_a_rare_choice_stays_in_sight(portal):
    front = portal.open("/")
    unfolded = front.follow("Show more")

    assert (len(front.facets["Material"]), len(unfolded.facets["Material"])) == (6, 12)
    assert unfolded.follow("Tin").facets["Material"][-1] == "Tin"


def test_a_facet_that_would_narrow_nothing_is_left_out(portal):
    assert portal.open("/?q=heron").facets == {}


def test_a_bar_of_the_histogram_chooses_its_years(portal):
    page = portal.open("/")

    assert page.texts("//svg//title") == ["100–1 BCE: 1", "1700–1799: 1", "1900–1999: 27"]
    assert page.follow("1700–1799").titles == ["Jug with a heron"]


@pytest.mark.parametrize(
    ("years", "titles"),
    [
        ("from=1720&to=1720", ["Jug with a heron"]),
        ("from=1800&to=1700", ["Jug with a heron"]),
        ("from=&to=+−1+", ["Oil lamp"]),
        ("from=0&to=0", ["Oil lamp"]),
        ("from=1926", ["Tile 26"]),
    ],
)
def test_years_are_taken_as_people_type_them(portal, years, titles):
    assert portal.open(f"/?{years}").titles == titles


def test_paging_keeps_the_search_and_its_order(portal):
    first = portal.open("/?q=tile").follow("Newest first")
    second = first.follow("Next")

    assert first.titles[0] == "Tile 26"
    assert second.titles == ["Tile 2", "Tile 1", "Tile 0"]
    assert second.url == "/?q=tile&sort=-year&view=list&page=2"
    assert portal.open("/?q=tile&page=9").url == "/?q=tile&page=2"


def test_an_area_keeps_to_the_objects_in_it(portal):
    assert portal.open("/?box=20,30,25,40").titles == ["Oil lamp"]


def test_the_heatmap_follows_the_search_and_the_bounds(portal):
    def cells(query):
        found = portal.client.get(f"/portal/heatmap?{query}").json()["cells"]
        return [(round(x), round(y), count) for x, y, count in found]

    assert cells("bounds=0,30,30,60") == [(23, 38, 1), (4, 52, 1)]
    assert cells("bounds=0,30,30,60&f.materials=Tin") == [(4, 52, 1)]
    assert cells("bounds=380,30,390,60") == [(23, 38, 1)]


def test_suggestions_leave_out_hidden_objects(portal):
    assert portal.client.get("/portal/suggestions?q=kru").json() == ["Krug mit Reiher"]


@pytest.mark.parametrize(
    ("liked", "heading"),
    [
        ("nl-BE,nl;q=0.9,en;q=0.8", "Ontdek 30 records"),
        ("fr, en;q=0.2, DE;q=0.5", "30 Einträge entdecken"),
        ("de;q=0, *", "Explore 30 records"),
        (";;q=x", "Explore 30 records"),
    ],
)
def test_the_browser_chooses_the_language(portal, liked, heading):
    assert portal.open("/", accept_language=liked).heading == heading


def test_a_chosen_language_stays_with_the_visitor(portal):
    page = portal.open("/?q=reiher", accept_language="nl").follow("de")

    assert page.url == "/?q=reiher&lang=de"
    assert page.follow("Liste").follow("Krug").url == "/object/jug?lang=de"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("page=0", '"page" goes from 1 to 4166.'),
        ("page=" + "9" * 5000, '"page" must be a whole number.'),
        ("from=MCM", '"from" must be a whole number.'),
        ("to=123456789", "A year has at most seven digits."),
        ("view=tiles", '"view" is one of: grid, list, map.'),
        ("sort=price", '"sort" is one of: relevance,'),
        ("box=1,2", "A box is four numbers"),
        ("box=nan,0,inf,1", "A box is west, south, east, north"),
        ("f.price=1", 'There is no facet "price".'),
        ("q=" + "a" * 1001, "The search is too long"),
    ],
    ids=lambda it: it[:20],
)
def test_a_wrong_parameter_gets_a_page_that_names_it(portal, query, cause):
    page = portal.open(f"/?{query}", 400)

    assert page.heading == "This search cannot be made"
    assert page.texts('//p[@class="hint"]')[0].startswith(cause)


@pytest.mark.parametrize(
    "path",
    [
        *("/nowhere", "/object/", "/object/loan", "/object/%00%ff", "/imprint", "/portal/logo"),
        *("/portal/static/", "/portal/static/%00", "/portal/static/%2e%2e/words.toml"),
    ],
)
def test_what_is_not_there_gets_a_page_too(portal, path):
    assert portal.open(f"{path}?lang=nl", 404).heading == "Deze pagina bestaat niet"


def test_an_empty_collection_does_not_blame_the_visitors_spelling(plain_library):
    plain_library.settings["schema"] = {"fields": {"shown": {"role": "visible"}}}
    plain_library.write("data/books.jsonl", [{"id": "b1", "shown": False}])
    with portal_of(plain_library) as portal:
        assert portal.open("/").texts('//*[@class="nothing"]/*') == [
            "There is nothing to show yet."
        ]
        assert portal.open("/?q=weir").texts("//h2") == ["Nothing was found."]


@pytest.mark.parametrize(("wish", "language"), [("DE", "de"), ("nl-BE", "nl"), ("fr", "en")])
def test_a_language_is_taken_as_other_sites_link_to_it(portal, wish, language):
    assert portal.open(f"/?lang={wish}").texts("/html/@lang") == [language]


@pytest.mark.parametrize(
    ("url", "is_barred"),
    [
        ("/?f.materials=Clay", True),
        ("/?lang=de&f.materials=Clay", True),
        ("/?from=1900&to=1909", True),
        ("/?view=list&page=2", False),
        ("/object/ref.12?lang=de", False),
    ],
)
def test_robots_are_kept_from_filters_but_from_no_object(portal, url, is_barred):
    rules = re.findall("Disallow: (.+)", portal.client.get("/robots.txt").text)

    assert any(re.match(re.escape(it).replace(r"\*", ".*"), url) for it in rules) == is_barred


def test_before_the_first_run_visitors_are_asked_to_come_back(plain_library):
    plain_library.write("data/books.jsonl", [{"id": "b1"}])
    with application(plain_library.project) as client:
        reply = client.get("/")

    assert reply.status_code == 503
    assert "Please try again" in reply.text
    assert str(plain_library.folder) not in reply.text


def test_the_policy_allows_nothing_inline_and_no_other_host(portal):
    page = portal.open("/?view=map")

    assert page.reply.headers["content-security-policy"] == (
        "img-src 'self' data:; default-src 'self'; object-src 'none'; base-uri 'none';"
        " form-action 'self'; frame-ancestors 'none'"
    )
    assert not re.search("https?:", page.reply.text)
    assert "set-cookie" not in page.reply.headers


NAMES = "q f.materials f. from to box bounds sort view page more lang picture"
VALUES = st.text(max_size=8) | st.sampled_from(["-1", "2", "map", "1e999,0,1,1", "170,0,-170,9"])


@settings(max_examples=120)
@given(
    st.sampled_from(["/", "/object/jug", "/portal/heatmap", "/portal/suggestions"]),
    st.lists(st.tuples(st.sampled_from(NAMES.split()), VALUES), max_size=3),
)
def test_no_parameters_make_the_server_fail(portal, path, parameters):
    assert portal.client.get(path, params=parameters).status_code in (200, 400)


WORDS = st.text(min_size=1, max_size=8).filter(lambda it: it == it.strip())


@given(WORDS, st.lists(st.tuples(WORDS, WORDS), unique=True), st.none() | st.integers(-9, 9))
def test_a_search_comes_back_from_its_url(text, filters, year):
    search = SearchParameters(
        text, tuple(filters), year, box=Box(170, -0.25, -170, 80), sort="-year", page=3
    )

    assert SearchParameters.parse(QueryParams(search.url()[2:]).multi_items(), None) == search
