import pytest

from support.serving import Api, application


def search(api, fields, arguments="first: 10"):
    return api.data(f"{{ search({arguments}) {{ {fields} }} }}")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('where: {text: "\\"im Schilf\\""}', ["jug"]),
        ('where: {text: "zwölftausend"}', []),
        ('where: {filters: [{name: "places.country", values: ["Griechenland"]}]}', ["lamp"]),
        ("where: {yearTo: -1}", ["lamp"]),
        ("where: {yearFrom: 1720, yearTo: 1720}", ["jug"]),
        ("where: {box: {west: 0, south: 45, east: 10, north: 55}}", ["jug"]),
        ('where: {text: "Vogel"}, orderBy: YEAR_ASC', ["lamp", "jug"]),
        ('where: {text: "Vogel"}, orderBy: TITLE_ASC, skip: 1', ["lamp"]),
    ],
)
def test_a_search_goes_by_words_facets_years_and_place(api, arguments, expected):
    edges = search(api, "edges { node { id } }", arguments)["edges"]
    assert [edge["node"]["id"] for edge in edges] == expected


def test_facets_count_the_visible_hits(api):
    found = search(api, 'facets(names: ["materials"]) { name values { value count } }')
    values = [{"value": "Ton", "count": 3}, {"value": "Zinn", "count": 1}]
    assert found["facets"] == [{"name": "materials", "values": values}]


def test_a_private_field_is_refused_as_a_facet_like_an_unknown_one(api):
    query = "query ($name: String!) { search { facets(names: [$name]) { name } } }"
    assert api.error(query, name="price") == api.error(query, name="prize").replace(
        "prize", "price"
    )
    assert api.error(query, name="material").endswith('Did you mean "materials"?')


def test_a_heatmap_places_the_visible_hits(api):
    found = search(api, "heatmap(cells: 64) { cellWidth cells { longitude latitude count } }")
    assert found["heatmap"] == {
        "cellWidth": 45,
        "cells": [
            {"longitude": 22.5, "latitude": 33.75, "count": 1},
            {"longitude": 22.5, "latitude": 56.25, "count": 1},
        ],
    }


def test_years_are_counted_in_bars(api):
    bars = search(api, "years(bars: 3) { first last count }")["years"]
    assert [tuple(bar.values()) for bar in bars] == [(-1000, -1, 1), (0, 999, 0), (1000, 1999, 1)]


def test_a_document_has_only_its_public_fields(api):
    query = 'query ($id: ID!) { document(id: $id) { fields(names: ["epoch", "price", "shown"]) } }'
    assert api.data(query, id="jug") == {"fields": {"epoch": "Barock"}}
    assert api.data(query, id="loan") is None


def test_suggestions_are_visible_titles(api):
    assert api.data('{ suggestions(text: "kru") }') == ["Krug mit Reiher"]


def test_a_catalogue_of_books_is_served_too(plain_library):
    plain_library.settings["schema"] = "finc"
    book = {"id": "b1", "title": "Weirs", "format": ["Book"], "fullrecord": "<record/>"}
    plain_library.write("data/books.jsonl", [book])
    plain_library.run()
    with application(plain_library.project) as client:
        api = Api(client)
        found = search(api, "edges { node { title fields } } facets { name values { value } }")
        assert found["edges"][0]["node"] == {
            "title": "Weirs",
            "fields": {"id": "b1", "title": "Weirs", "format": ["Book"]},
        }
        assert {"name": "format", "values": [{"value": "Book"}]} in found["facets"]
        assert api.data("{ materialDistribution { name } }") == []
        assert api.data("{ museumObjects { totalCount keywords } }")["totalCount"] == 1
        assert api.data('{ museumObjects(where: {epochs: ["Gotik"]}) { totalCount } }') == {
            "totalCount": 0
        }
