import shutil

import pytest

from regesta.search.service import Catalogue
from support.projects import books
from support.serving import Api, application

TOO_COSTLY = "The request costs more than 60,000."


def aliased(field, times):
    return " ".join(f"a{n}: {field}" for n in range(times))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("{ museumObjects(first: 101) { totalCount } }", "`first` must be from 0 to 100."),
        ("{ search(first: -1) { totalCount } }", "`first` must be from 0 to 100."),
        ("{ museumObjects(skip: -1) { totalCount } }", "A search can show hits 1 to 100,000"),
        ("{ search(skip: 2000000000) { totalCount } }", "A search can show hits 1 to 100,000"),
        (f'{{ suggestions(text: "{"a" * 1001}") }}', "The search is too long"),
        ("{ search { heatmap(cells: 10001) { cellWidth } } }", "`cells` must be from 32"),
        ("{ search { facets(first: 0) { name } } }", "A search can count or choose 1 to"),
        (
            "{ search(where: {box: {west: 0, south: 9, east: 1, north: 8}}) { totalCount } }",
            "A box",
        ),
        ("{" + aliased("materialDistribution { name }", 25) + "}", TOO_COSTLY),
        ("{" + aliased("search { __typename }", 240) + "}", TOO_COSTLY),
        ("{" + aliased("search(skip: 99000) { totalCount }", 3) + "}", TOO_COSTLY),
        ("{" + aliased("museumObjects(skip: 99000) { totalCount }", 3) + "}", TOO_COSTLY),
        ("{" + aliased("__typename", 900) + "}", "Syntax Error: Document contains more than 2500"),
    ],
    ids=lambda text: text[:40],
)
def test_asking_too_much_is_refused_with_the_limit(api, query, message):
    assert api.error(query).startswith(message)


def test_the_last_page_is_within_the_budget(api):
    assert api.data("{ search(first: 100, skip: 99900) { edges { cursor } } }") == {"edges": []}


def test_depth_counts_through_fragments(api):
    query = "{ __type(name: %s) { ...A } } fragment A on __Type {" + "ofType {" * 10 + "...B"
    query += "}" * 11 + "fragment B on __Type {" + "ofType {" * 10 + "name" + "}" * 11
    assert "nested more than 12 fields deep" in api.error(query % '"Query"')


def test_fragments_that_double_at_each_step_are_answered_at_once(api):
    steps = " ".join(f"fragment F{n} on Query {{ ...F{n + 1} ...F{n + 1} }}" for n in range(40))
    assert api.data(f"{{ ...F0 }} {steps} fragment F40 on Query {{ __typename }}") == "Query"


@pytest.mark.parametrize("field", ["id", "topics { id }"])
def test_aliases_that_multiply_through_fragments_are_counted(api, field):
    query = f"""{{ museumObjects {{ {aliased("edges { ...E }", 40)} }} }}
      fragment E on MuseumObjectSearchResultEdge {{ {aliased("node { ...O }", 40)} }}
      fragment O on MuseumObject {{ {aliased(field, 40)} }}"""
    assert api.error(query).startswith(TOO_COSTLY)


@pytest.mark.parametrize(
    ("root", "field"), [("museumObjects", "description { content }"), ("search", "fields")]
)
def test_long_values_cost_by_their_length(museum, root, field):
    query = f"{{ {root}(first: 100) {{ edges {{ node {{ {aliased(field, 20)} }} }} }} }}"
    museum.write("data/long.jsonl", books(10, shown=True, description="long " * 20_000))
    museum.run()
    with application(museum.project) as client:
        assert Api(client).error(query).startswith(TOO_COSTLY)


def test_a_gateway_may_ask_for_a_thousand_entities_and_no_more(api):
    query = "query ($all: [_Any!]!) { _entities(representations: $all) { __typename } }"
    one = [{"__typename": "MuseumObject", "id": "jug"}]
    assert len(api.data(query, all=one * 1000)) == 1000
    assert api.error(query, all=one * 1001) == "Ask for at most 1,000 entities at once."


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b'{"query": "{ __typename }", "variables": null, "operationName": null}', 200),
        (b'{"query": "%s"}' % (b" " * 2**18), 413),
        (iter([b" " * 2**17] * 3), 413),
        (b'{"query": "{ __typename }", "variables": {"a": %s}}' % (b"[" * 10**5), 400),
        (b'[{"query": "{ __typename }"}]', 400),
        (b'{"query": "\xff"}', 400),
        (b"{}", 400),
        (b'{"query": "query A { __typename }", "operationName": "B"}', 400),
    ],
    ids=["fine", "large", "chunked", "nested", "batch", "not UTF-8", "empty", "wrong name"],
)
def test_a_request_that_cannot_be_run_says_so_by_its_status(api, content, status):
    headers = {"Content-Type": "application/json; charset=utf-8"}
    reply = api.client.post("/graphql", content=content, headers=headers)
    assert (reply.status_code, "errors" in reply.json()) == (status, status != 200)


def test_what_a_form_on_another_site_could_post_is_refused(api):
    content, headers = b'{"query": "{ __typename }"}', {"Content-Type": "text/plain"}
    assert api.client.post("/graphql", content=content, headers=headers).status_code == 415


def test_a_link_can_hold_a_query_but_no_mutation(api):
    given = {
        "query": "query ($id: ID!) { document(id: $id) { title } }",
        "variables": '{"id":"lamp"}',
    }
    assert api.client.get("/graphql", params=given).json() == {
        "data": {"document": {"title": "Öllampe"}}
    }
    assert api.client.get("/graphql", params={"query": "mutation { a }"}).status_code == 405


def test_a_wrong_variable_is_named(api):
    query = "query ($n: Int, $l: Language) { museumObjects(first: $n, preferredLanguage: $l) { totalCount } }"  # noqa: E501
    assert "$n" in api.error(query, n="three")
    assert "$l" in api.error(query, l="FR")


def test_a_fault_in_the_server_is_logged_and_not_shown(api, monkeypatch, caplog):
    def fail(*_):
        raise KeyError("/srv/secret")

    monkeypatch.setattr(Catalogue, "search", fail)
    reply = api.reply("{ museumObjects { totalCount } }")
    assert reply["errors"][0]["message"] == "Something went wrong on the server."
    assert "secret" not in str(reply)
    assert "/srv/secret" in caplog.text


def test_a_lost_store_is_not_told_by_its_path(museum, caplog):
    shutil.rmtree(museum.folder / ".regesta")
    with application(museum.project) as client:
        reply = Api(client).reply("{ museumObjects { totalCount } }")
    assert reply["errors"][0]["extensions"] == {"code": "UNAVAILABLE"}
    assert ".regesta" not in str(reply)
    assert ".regesta" in caplog.text
