import re

import pytest
from sqlalchemy import Engine, event

from support.projects import books
from support.serving import Api, application

EVERYTHING = """
  id externalId createdAt updatedAt keywords materials techniques creators institution sourceUrl
  title { content language entities { id } } description { content entities { id } }
  location { name longitude latitude countryName } dateRange { name start end epoch }
  topics { id labels weight }
  images {
    id description { id title shortAbstract } externalIds { name identifier }
    file { name sizeInBytes } metadata { width } previewUrl project { id } createdAt updatedAt
    ownerShip { copyRight creatorName ownerName provider }
    colorInfo { palette { hex } background { hex } shiny { hex } }
  }
"""
ENTITIES = """query ($all: [_Any!]!) { _entities(representations: $all) {
  ... on MuseumObject { title { content } } ... on Image { previewUrl } } }"""


def one(api, id, fields, arguments=""):
    return api.data(f'{{ museumObject(where: {{id: "{id}"}} {arguments}) {{ {fields} }} }}')


def ids(api, arguments=""):
    found = api.data(
        f"{{ museumObjects({arguments or 'skip: 0'}) {{ edges {{ node {{ id }} }} }} }}"
    )
    return [edge["node"]["id"] for edge in found["edges"]]


def test_an_object_has_what_its_record_says(api):
    jug = one(api, "jug", EVERYTHING)
    assert (jug["externalId"], jug["institution"]) == ("K 12", "Stadtmuseum")
    assert jug["title"] == {"content": "Krug mit Reiher", "language": "de", "entities": []}
    assert jug["description"]["content"] == "Ein Reiher im Schilf.\nMit Deckel."
    assert jug["keywords"] == ["Krug", "Vogel", "Fluss"]
    assert (jug["materials"], jug["techniques"]) == (["Ton", "Zinn"], ["glasiert"])
    assert list(jug["location"].values()) == ["Delft", 4.36, 52.01, "Niederlande"]
    assert list(jug["dateRange"].values()) == [
        "um 1720",
        "1715-01-01T00:00:00Z",
        "1725-12-31T23:59:59Z",
        "Barock",
    ]
    assert re.fullmatch(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ", jug["createdAt"])


def test_an_image_has_its_rights_and_its_address(api):
    (image,) = one(api, "jug", EVERYTHING)["images"]
    assert image["ownerShip"] == {
        "copyRight": "https://rights.example/by",
        "creatorName": "Ole Brack",
        "ownerName": "",
        "provider": "Stadtmuseum",
    }
    assert image["previewUrl"] == "https://museum.example/jug.jpg?size=2"
    assert (image["file"]["name"], image["description"]["title"]) == ("jug.jpg", "Vorderseite")


def test_a_year_before_one_keeps_its_number(api):
    assert one(api, "lamp", "dateRange { name start end }")["dateRange"] == {
        "name": "-44–14",
        "start": "-000044-01-01T00:00:00Z",
        "end": "0014-12-31T23:59:59Z",
    }


def test_an_object_with_nothing_but_an_id_breaks_no_promise(api):
    bare = one(api, "bare", EVERYTHING)
    assert (bare["externalId"], bare["title"]["content"], bare["dateRange"]) == ("bare", "", None)
    assert set(bare["location"].values()) == {None}


def test_values_of_an_unexpected_shape_are_read_all_the_same(api):
    odd = one(api, "odd", EVERYTHING)
    assert (odd["title"]["content"], odd["materials"]) == ("1906", ["Ton"])
    assert (odd["location"]["name"], odd["dateRange"]["start"]) == ("Wehrau", None)


def test_neither_a_path_nor_a_script_is_given_as_an_address(api):
    odd = one(api, "odd", "sourceUrl images { previewUrl externalIds { identifier } }")
    assert odd == {"sourceUrl": None, "images": [{"previewUrl": None, "externalIds": []}] * 2}


@pytest.mark.parametrize(
    ("language", "title", "description"),
    [
        ("EN", ("Jug with a heron", "en"), ("Ein Reiher im Schilf.\nMit Deckel.", "de")),
        ("NL", ("Krug mit Reiher", "de"), ("Een\nreiger", "nl")),
    ],
)
def test_each_text_is_in_the_preferred_language_or_else_the_original(
    api, language, title, description
):
    fields = "title { content language } description { content language }"
    jug = one(api, "jug", fields, f"preferredLanguage: {language}")
    assert [tuple(text.values()) for text in jug.values()] == [title, description]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ('keywords: ["heron"]', ["jug"]),
        ('keywords: ["vogel", "ollampe"]', ["lamp"]),
        ('keywords: ["title:* OR id:*"]', []),
        ('materials: ["Zinn", "Glas"]', ["jug"]),
        ('materials: ["Ton"], countries: ["Griechenland"]', ["lamp"]),
        ('epochs: ["Antike", "Barock"], materials: []', ["jug", "lamp"]),
    ],
)
def test_objects_are_found_by_words_and_filters(api, where, expected):
    assert sorted(ids(api, f"where: {{ {where} }}")) == expected


def test_pages_follow_one_another(api):
    query = """query ($skip: Int) { museumObjects(first: 3, skip: $skip) { totalCount
      edges { cursor } pageInfo { hasPreviousPage hasNextPage startCursor endCursor } } }"""
    first, second = api.data(query), api.data(query, skip=3)
    assert first["totalCount"] == 4
    assert list(first["pageInfo"].values()) == [False, True, "1", "3"]
    assert list(second["pageInfo"].values()) == [True, False, "4", "4"]
    assert len({*ids(api, "first: 3"), *ids(api, "skip: 3")}) == 4


def test_a_connection_lists_the_keywords_of_all_hits(api):
    found = api.data("{ museumObjects(first: 1) { keywords } }")
    assert found["keywords"] == ["Vogel", "Krug", "Fluss"]


def test_the_exceptional_objects_are_those_of_the_rarest_material(api):
    query = """query ($words: [String!]) { exceptionalMuseumObjects(where: {keywords: $words}) {
      edges { node { museumObject { id } reason } } } }"""
    (edge,) = api.data(query)["edges"]
    assert edge["node"] == {"museumObject": {"id": "jug"}, "reason": ["MATERIAL"]}
    assert api.data(query, words=["nowhere"]) == {"edges": []}


def test_distributions_count_in_whole_percent_of_all_objects(api):
    def rows(query):
        return [tuple(row.values()) for row in api.data(query)]

    assert rows("{ materialDistribution { name count ratio } }") == [
        ("Ton", 3, 75),
        ("Zinn", 1, 25),
    ]
    assert rows("{ countryDistribution { name } }") == [("Griechenland",), ("Niederlande",)]
    assert rows("{ epochDistribution { name count start end } }") == [
        ("Antike", 1, -3000, 565),
        ("Barock", 1, 1575, 1770),
    ]


def test_a_hidden_object_is_as_one_that_never_was(api):
    query = "query ($id: ID!) { museumObject(where: {id: $id}) { id } }"
    assert api.reply(query, id="loan") == api.reply(query, id="none")
    assert api.reply(query, id="loan")["errors"][0]["extensions"] == {"code": "NOT_FOUND"}
    assert ids(api, 'where: {keywords: ["Privatbesitz"]}') == []
    assert api.data(ENTITIES, all=[{"__typename": "MuseumObject", "id": "loan"}]) == [None]


def test_a_gateway_gets_objects_and_images_by_their_ids(api):
    (image,) = one(api, "jug", "images { id }")["images"]
    asked = [
        ("Image", image["id"]),
        ("MuseumObject", "lamp"),
        ("Image", "jug~0"),
        ("NamedEntity", 7),
    ]
    assert api.data(ENTITIES, all=[{"__typename": kind, "id": id} for kind, id in asked]) == [
        {"previewUrl": "https://museum.example/jug.jpg?size=2"},
        {"title": {"content": "Öllampe"}},
        None,
        None,
    ]


@pytest.mark.parametrize("given", [{"__typename": "Query", "id": "jug"}, {"id": "jug"}, "jug"])
def test_a_wrong_representation_is_explained(api, given):
    assert api.error(ENTITIES, all=[given]).startswith("A representation has an `id`")


def test_a_later_run_shows_at_once_and_orders_by_its_time(museum, monkeypatch):
    with application(museum.project) as client:
        api = Api(client)
        assert len(ids(api)) == 4
        monkeypatch.setattr("time.time", lambda: 4_102_444_800)
        museum.write("data/new.jsonl", [{"id": "new", "shown": True}])
        museum.run()
        assert ids(api, "orderBy: [{createdAt: DESC}]")[0] == "new"
        assert ids(api, "orderBy: [{updatedAt: ASC}]")[-1] == "new"


def test_the_store_is_asked_as_often_for_a_hundred_objects_as_for_one(museum):
    museum.write("data/more.jsonl", books(100, shown=True, images=[{"url": "a.jpg"}]))
    museum.run()
    statements = []

    def note(*arguments):
        statements.append(arguments[2])

    def cost(query, **variables):
        statements.clear()
        api.data(query, **variables)
        return len(statements)

    page = (
        f"query ($n: Int) {{ museumObjects(first: $n) {{ edges {{ node {{ {EVERYTHING} }} }} }} }}"
    )
    references = [{"__typename": "MuseumObject", "id": f"b{n}"} for n in range(100)]
    with application(museum.project) as client:
        api = Api(client)
        api.data(page, n=1)
        event.listen(Engine, "before_cursor_execute", note)
        try:
            assert 0 < cost(page, n=1) == cost(page, n=100)
            assert 0 < cost(ENTITIES, all=references[:1]) == cost(ENTITIES, all=references)
        finally:
            event.remove(Engine, "before_cursor_execute", note)


def test_a_title_may_stand_in_any_field_with_that_role(museum):
    museum.settings["schema"]["fields"]["Titel"] = {"role": "title", "public": True}
    museum.write("data/more.jsonl", [{"id": "cup", "Titel": "Tasse", "shown": True}])
    museum.run()
    with application(museum.project) as client:
        found = Api(client).data('{ museumObject(where: {id: "cup"}) { title { content } } }')
    assert found == {"title": {"content": "Tasse"}}
