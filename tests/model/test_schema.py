import pickle

import pytest

from regesta.errors import BadRecord, ConfigError
from regesta.model.flat_document import Flattener
from regesta.model.query import Query
from regesta.model.schema import OPEN, Field
from regesta.model.schema_loader import load_schema, schema_from_table

FINC = load_schema("finc")

SOLR_SCHEMA = """<schema name="shelf" version="1.6">
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="strings" class="solr.StrField" multiValued="true"/>
  <fieldType name="pint" class="solr.IntPointField"/>
  <field name="pk" type="string" required="true"/>
  <field name="tags" type="strings"/>
  <field name="tag" type="strings" multiValued="false"/>
  <field name="pages" type="pint" required="true"/>
  <field name="state" type="string" required="true" default="new"/>
  <dynamicField name="*_s" type="string"/>
  <dynamicField name="*_many_s" type="strings"/>
  <uniqueKey> pk </uniqueKey>
</schema>"""


def cause(schema, document):
    try:
        schema.check(document)
    except BadRecord as error:
        return error.cause
    return None


@pytest.fixture
def shelf(tmp_path):
    (tmp_path / "managed-schema").write_text(SOLR_SCHEMA)
    return load_schema("managed-schema", tmp_path)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tags": ["a", "b"], "tag": ["a"], "x_s": "a", "x_many_s": ["a", "b"]}, None),
        ({"tag": ["a", "b"]}, 'several values in the single-valued field "tag"'),
        ({"x_s": ["a", "b"]}, 'several values in the single-valued field "x_s"'),
        ({"colour": "red"}, 'the schema has no field "colour"'),
        ({"pages": []}, 'the required field "pages" is missing'),
        ({"_childDocuments_": [{"id": "2", "colour": "red"}]}, 'the schema has no field "colour"'),
        ({"_deleted": True, "record_id": "1"}, None),
    ],
)
def test_a_solr_schema_file_checks_documents(shelf, fields, expected):
    assert cause(shelf, {"id": "1", "pages": 0} | fields) == expected


def test_the_id_stands_in_for_another_unique_key(shelf):
    documents = [{"id": "a"}, {"id": "a", "pk": 7}, {"pk": ["b"]}, {"pk": ["b", "c"]}, {}]
    assert [shelf.id_of(document) for document in documents] == ["a", "7", "b", None, None]


def test_an_unknown_field_gets_a_suggestion():
    with pytest.raises(BadRecord, match='Did you mean "publisher"'):
        FINC.check({"id": "1", "publishr": ["Reclam"]})


def test_an_open_schema_allows_any_field():
    assert cause(OPEN, {"id": "1", "anything": [1, 2]}) is None


def test_a_schema_that_was_used_still_pickles():
    FINC.check({"id": "1", "shelf_str": "a"})
    assert pickle.loads(pickle.dumps(FINC)) == FINC


def test_finc_agrees_with_the_real_schema(shared):
    real = load_schema(shared / "data/schemas/finc-2019/schema.xml")
    theirs = {field.name: field.multiple for field in real.fields if field.name != "_version_"}
    # Ours also lists some fields that the real one has only as a pattern, to make them public.
    theirs |= {field.name: real.field(field.name).multiple for field in FINC.fields}
    assert {field.name: field.multiple for field in FINC.fields} == theirs


def test_fields_are_private_unless_listed_as_public():
    names = ["title", "fullrecord", "allfields", "barcode", "anything_str"]
    assert [name for name in names if FINC.field(name).public] == ["title"]


def test_a_table_changes_only_what_it_names():
    fields = {"fullrecord": {"public": True}, "shelf": {"role": "facet", "languages": ["de"]}}
    schema = schema_from_table({"extends": "finc", "fields": fields})
    assert schema.field("fullrecord") == Field("fullrecord", "string", public=True)
    assert schema.field("shelf") == Field(
        "shelf", "string", multiple=True, roles=("facet",), languages=("de",)
    )
    assert cause(schema, {"other": 1}) == 'the schema has no field "other"'


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"extend": "finc"}, 'Did you mean "extends"'),
        ({"extends": "fink"}, 'Did you mean "finc"'),
        ({"fields": {"a": {"role": "facets"}}}, 'no role "facets". Did you mean "facet"'),
        ({"fields": {"a": {"type": "str"}}}, 'Did you mean "string"'),
        ({"fields": {"a": {"pubic": True}}}, 'Did you mean "public"'),
        ({"fields": {"a": {"public": "perhaps"}}}, "must be true or false"),
        ({"fields": {"a": "title"}}, "must be a table"),
        ({"fields": {"a": {"b": {"role": "text"}}}}, 'in quotes, as in "a.b"'),
        ({"fields": {"a*b": {}}}, "at its start or its end"),
    ],
)
def test_a_mistake_in_a_table_is_named(table, message):
    with pytest.raises(ConfigError, match=message):
        schema_from_table(table)


@pytest.mark.parametrize("text", ["<config/>", "<schema", ""])
def test_another_file_is_not_taken_for_a_schema(tmp_path, text):
    (tmp_path / "schema.xml").write_text(text)
    with pytest.raises(ConfigError, match="Solr schema"):
        load_schema(tmp_path / "schema.xml")


def test_a_document_is_flattened_by_role():
    roles = {"titles": "title", "pictures.url": "image", "made": "years", "at": "point"}
    fields = {name: {"role": role} for name, role in roles.items()}
    projection = Flattener(schema_from_table({"open": False, "fields": fields}))
    document = {
        "id": "1",
        "titles": {"de": ["Krug"], "en": "Jug"},
        "pictures": [{"url": "a.jpg", "rights": "CC0"}, {"url": "b.jpg"}, {"url": None}],
        "made": {"from": -50, "to": "ca. 1920-1925"},
        "at": {"lat": 49, "lon": 8},
        "note": "unlisted",
    }
    assert projection.flatten(document) == {
        "identifier": {"id": ["1"]},
        "title": {"titles.de": ["Krug"], "titles.en": ["Jug"]},
        "image": {"pictures.url": ["a.jpg", "b.jpg"]},
        "years": {"made.from": [-50], "made.to": [1920, 1925]},
        "point": {"at": [{"lat": 49, "lon": 8}]},
    }


@pytest.mark.parametrize(
    ("value", "years"),
    [
        ("[c1987]", [1987]),
        ("2011-03-11T14:46:00Z", [2011]),
        ("11.03.2011", [2011]),
        ("20110311", [2011]),
        ("-0330-01-01", [-330]),
        (1987.0, [1987]),
        ("79", [79]),
        ("undated", []),
    ],
)
def test_years_become_integers(value, years):
    assert Flattener(FINC).flatten({"publishDate": [value]})["years"] == {"publishDate": years}


def test_a_query_is_words_and_phrases():
    terms = Query('salt „rye  bread“ - salt "open end').terms()
    assert terms == {"salt": False, "rye bread": True, "open": False, "end": False}


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "a" * 1001},
        {"limit": -1},
        {"offset": 10**9},
        {"sort": "colour"},
        {"years": (0, 10**30)},
        {"filters": {"a": "not a list"}},
        {"filters": {"a": ["x"] * 1001}},
        {"facet_limit": 0},
        {"ids": ["a"] * 10_001},
        {"text": "\ud800"},
    ],
)
def test_a_query_past_the_limits_is_refused(arguments):
    with pytest.raises(ConfigError):
        Query(**arguments)
