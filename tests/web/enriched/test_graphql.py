"""What the API gives of enrichments. `api` is a collection that has none."""

import json

import pytest

from support.images import is_near
from support.pictured import RED

SIMILAR = """query($id: ID!, $skip: Int) {
  similarMuseumObjects(where: {projectId: "collection", imageId: $id}, first: 1, skip: $skip) {
    totalCount pageInfo { hasNextPage } edges { node { id } }
  }
}"""
BY_COLOUR = """query($color: RGB!) {
  museumObjectsByColor(where: {color: $color}) {
    totalCount edges { node { museumObject { id } } }
  }
}"""
CARDS = """query($ids: [String!]!) {
  wikidataEntities(where: {ids: $ids, language: EN}) { id name description imageUrl articleUrl }
}"""
ARTICLES = """query($titles: [String!]!) {
  wikipediaEntities(where: {titles: $titles, language: DE}) { id name description articleUrl }
}"""


def ask(api, id, selection, language=None):
    query = """query($id: ID!, $language: Language) {
      museumObject(where: {id: $id}, preferredLanguage: $language) { SELECTION }
    }"""
    (value,) = api.data(query.replace("SELECTION", selection), id=id, language=language).values()
    return value


def ids(connection):
    return [edge["node"].get("museumObject", edge["node"])["id"] for edge in connection["edges"]]


@pytest.mark.parametrize(("language", "start"), [(None, 13), ("EN", 20), ("NL", 13)])
def test_entities_lie_at_their_offsets_in_the_content_that_is_given(enriched_api, language, start):
    selection = """description {
      content entities { literal type startPosition endPosition knowledgeBaseId knowledgeBaseUrl }
    }"""
    text = ask(enriched_api, "jug", selection, language)

    ada, ole = text["entities"]
    assert ada == {
        "literal": "Ada Holm",
        "type": "PER",
        "startPosition": start,
        "endPosition": start + 8,
        "knowledgeBaseId": "Q21",
        "knowledgeBaseUrl": "https://www.wikidata.org/wiki/Q21",
    }
    assert text["content"][ole["startPosition"] : ole["endPosition"]] == "Ole Brack"
    assert (ole["knowledgeBaseId"], ole["knowledgeBaseUrl"]) == (None, None)


def test_a_translation_names_its_maker_and_yields_to_the_records_own_version(enriched_api):
    selection = "title { content language madeBy original { content language madeBy } }"

    assert ask(enriched_api, "jug", selection, "EN") == {
        "content": "EN-GB: Krug aus Lindau",
        "language": "en",
        "madeBy": "DeepL",
        "original": {"content": "Krug aus Lindau", "language": "de", "madeBy": None},
    }
    own = {"content": "Beaker", "language": "en", "madeBy": None, "original": None}
    assert ask(enriched_api, "cup", selection, "EN") == own


def test_a_gateway_finds_an_entity_again_by_its_id(enriched_api):
    (entity,) = ask(enriched_api, "jug", "title { entities { id } }", "EN")["entities"]
    query = """query($all: [_Any!]!) {
      _entities(representations: $all) { ... on NamedEntity { literal startPosition confirmed } }
    }"""
    asked = [{"__typename": "NamedEntity", "id": id} for id in (entity["id"], "jug~0")]

    found = {"literal": "Lindau", "startPosition": 16, "confirmed": False}
    assert enriched_api.data(query, all=asked) == [found, None]


def test_only_an_object_without_coordinates_gets_derived_ones(enriched_api):
    jug, cup = (
        ask(enriched_api, id, "location { name longitude madeBy }") for id in ("jug", "cup")
    )

    assert jug == {"name": "Lindau", "longitude": 9.7, "madeBy": "rules + Wikidata"}
    assert cup == {"name": "Werkstatt", "longitude": 4, "madeBy": None}


def test_each_image_has_its_own_colours(enriched_api):
    selection = "images { colorInfo { palette { name ratio hex } shiny { name } madeBy } }"
    red, green = (it["colorInfo"] for it in ask(enriched_api, "jug", selection))

    (only,) = red["palette"]
    assert (only["name"], only["ratio"]) == ("red", 100)
    assert is_near(bytes.fromhex(only["hex"][1:]), RED)
    assert green["shiny"] == [{"name": "green"}]
    assert red["madeBy"].startswith("regesta colours")


def test_topics_have_labels_which_come_first_among_the_smart_keywords(enriched_api):
    (topic,) = ask(enriched_api, "ship0", "topics { labels weight madeBy }")

    assert {it.lower() for it in topic["labels"]} == {"ship", "harbour"}
    assert topic["weight"] > 0.9
    assert topic["madeBy"].startswith("regesta topics")
    words = enriched_api.data("{ smartKeywords(first: 4) }")
    assert {it.lower() for it in words} == {"ship", "harbour", "rose", "garden"}
    assert enriched_api.data("{ smartKeywords(first: 2, skip: 1) }") == words[1:3]


def test_similar_objects_go_by_one_image_and_leave_out_its_own_and_hidden_ones(enriched_api):
    red = ask(enriched_api, "jug", "images { id }")[0]["id"]
    first, second = (enriched_api.data(SIMILAR, id=red, skip=skip) for skip in (0, 1))

    assert (ids(first), ids(second), first["totalCount"]) == (["cup"], ["sea"], 2)
    assert [it["pageInfo"]["hasNextPage"] for it in (first, second)] == [True, False]
    for id in ("jug", "jug~0", red.replace("jug", "loan")):
        assert enriched_api.data(SIMILAR, id=id)["totalCount"] == 0


@pytest.mark.parametrize("colour", ["#fa0505", "rgb(250, 5, 5)", "#F00"])
def test_objects_are_found_by_any_colour(enriched_api, colour):
    assert ids(enriched_api.data(BY_COLOUR, color=colour)) == ["jug"]


@pytest.mark.parametrize("colour", ["reddish", "", 7, ["#f00"]])
def test_what_is_no_colour_is_the_clients_fault(enriched_api, colour):
    (error,) = enriched_api.reply(BY_COLOUR, color=colour)["errors"]

    assert error["message"].startswith('Write a colour as "#cc3333"')
    assert error["extensions"] == {"code": "BAD_USER_INPUT"}


def test_a_search_takes_similarity_and_colour_and_tells_what_a_picture_found(enriched_api):
    def search(where):
        query = "{ search(where: WHERE) { edges { node { id foundByPicture } } } }"
        edges = enriched_api.data(query.replace("WHERE", where))["edges"]
        return [tuple(it["node"].values()) for it in edges]

    assert search('{text: "green"}') == [("jug", True)]
    assert search('{text: "blue"}') == [("sea", False)]
    tin = '{name: "materials", values: ["Ton"]}'
    assert search(f'{{similarTo: "cup", filters: [{tin}]}}') == [("jug", False)]
    assert search('{color: "#00f"}') == [("sea", False)]


def test_cards_are_given_only_of_what_a_visible_object_links_to(enriched_api):
    assert enriched_api.data(CARDS, ids=["Q31", "Q11", "Q99", "nonsense"]) == [
        {
            "id": "Q11",
            "name": "Lindow",
            "description": "town on a lake",
            "imageUrl": "https://commons.wikimedia.org/wiki/Special:FilePath/Lindau_harbour.jpg"
            "?width=330",
            "articleUrl": "https://en.wikipedia.org/wiki/Lindow",
        }
    ]
    assert enriched_api.data(ARTICLES, titles=["Eva Roth", "Ada_Holm", "Lindow"]) == [
        {
            "id": "Q21",
            "name": "Ada Holm",
            "description": "",
            "articleUrl": "https://de.wikipedia.org/wiki/Ada_Holm",
        }
    ]


def test_the_new_queries_are_within_the_limits(enriched_api):
    assert "at most 100 entities" in enriched_api.error(CARDS, ids=["Q11"] * 101)
    assert "from 0 to 100" in enriched_api.error("{ smartKeywords(first: 101) }")
    for field in (
        "smartKeywords",
        'museumObjectsByColor(where: {color: "red"}) { totalCount }',
        'wikidataEntities(where: {ids: ["Q11"], language: DE}) { id }',
    ):
        aliases = " ".join(f"a{n}: {field}" for n in range(25))
        assert "costs more than" in enriched_api.error(f"{{ {aliases} }}")


def test_without_enrichers_the_queries_find_nothing(api):
    image = ask(api, "jug", "images { id }")[0]["id"]

    assert api.data(SIMILAR, id=image)["edges"] == []
    assert api.data(BY_COLOUR, color="red") == {"totalCount": 0, "edges": []}
    assert api.data(CARDS, ids=["Q11"]) == api.data(ARTICLES, titles=["Lindau"]) == []
    assert api.data("{ smartKeywords }") == ["Vogel", "Fluss"]


def test_a_search_in_pictures_costs_more_than_one_for_words(enriched_api):
    def searches(*texts):
        each = (f"search(where: {{text: {json.dumps(it)}}}) {{ totalCount }}" for it in texts)
        return "{" + " ".join(f"s{n}: {it}" for n, it in enumerate(each)) + "}"

    words = ["red", "green", "blue", "jug", "cup"]
    assert "errors" not in enriched_api.reply(searches(*(f'"{it}"' for it in words), *["red"] * 5))
    assert enriched_api.error(searches(*words)).startswith("The request costs more")
