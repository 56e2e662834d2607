"""The schema against xCurator's contract, which is read where it lies."""

import re

import pytest
from graphql import build_client_schema, get_introspection_query


@pytest.fixture(scope="module")
def schema(api):
    return build_client_schema(api.reply(get_introspection_query())["data"])


@pytest.fixture(scope="module")
def contract(shared):
    return (shared / "formats/xcurator.md").read_text().split("\n## ")[1]


def test_every_type_has_the_contracts_fields_and_nullability(schema, contract):
    rows = re.findall(r"^\| `(\w+)`( \(Node\))? \| (.+) \|$", contract, re.M)
    assert len(rows) == 16
    for name, is_node, listed in rows:
        wanted = dict(re.findall(r"`(\w+): (\S+)`", listed))
        kind = schema.type_map[name]
        assert {field: str(kind.fields[field].type) for field in wanted} == wanted
        assert [each.name for each in kind.interfaces] == (["Node"] if is_node else [])


def test_the_enums_and_scalars_are_the_contracts(schema, contract):
    enums = re.findall(r"`(\w+)` = `([A-Z ]+)`", contract)
    scalars = re.search(r"Scalars: `(.+?)`", contract)[1].split()
    assert (len(enums), len(scalars)) == (2, 8)
    assert [(name, " ".join(schema.type_map[name].values)) for name, _ in enums] == enums
    assert {type(schema.type_map[name]).__name__ for name in scalars} == {"GraphQLScalarType"}


def test_the_queries_take_what_xcurators_clients_send(schema):
    def signature(name):
        field = schema.query_type.fields[name]
        return ", ".join(f"{key}: {it.type}" for key, it in field.args.items()), str(field.type)

    assert signature("museumObject") == (
        "where: MuseumObjectUniqueInput!, preferredLanguage: Language",
        "MuseumObject!",
    )
    assert signature("museumObjects") == (
        "where: MuseumObjectSearchWhereInput, orderBy: [MuseumObjectSearchOrderByInput],"
        " first: Int, skip: Int, preferredLanguage: Language",
        "MuseumObjectResultConnection!",
    )


def test_the_node_types_have_a_federation_key(api):
    sdl = api.data("{ _service { sdl } }")["sdl"]
    keyed = re.findall(r'type (\w+) implements Node @key\(fields: "id"\)', sdl)
    assert keyed == ["Image", "MuseumObject", "NamedEntity"]
    assert "project: Project! @shareable" in sdl


def test_a_client_may_use_the_first_generations_type_names_and_its_data_source(api):
    reply = api.reply("""{
      museumObjects(where: {keywords: ["Vogel"]}) {
        edges { ... on MuseumObjectSearchResultEdge { node { id dataSource } } }
      }
      exceptionalMuseumObjects { __typename keywords edges { __typename } }
      materialDistribution { ... on MaterialGroup { name } }
      countryDistribution { ... on CountryGroup { name } }
      epochDistribution { ... on EpochGroup { name } }
    }""")
    assert "errors" not in reply
    nodes = [edge["node"] for edge in reply["data"]["museumObjects"]["edges"]]
    assert {node["id"]: node["dataSource"] for node in nodes} == {"jug": "TIN", "lamp": None}
    assert reply["data"]["exceptionalMuseumObjects"] == {
        "__typename": "ExceptionalMuseumObjectResultConnection",
        "keywords": ["Krug", "Fluss", "Vogel"],
        "edges": [{"__typename": "ExceptionalMuseumObjectSearchResultEdge"}],
    }
