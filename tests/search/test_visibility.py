"""Nothing private shows, or can be inferred: on each engine, and on a core's own fields."""

from dataclasses import replace

import pytest

import regesta
from regesta import Box, Catalogue, ConfigError, MapView, NotReady, Query
from regesta.model.schema_loader import schema_from_table
from regesta.model.visibility import VisibilityFilter, hides_more
from regesta.search import visibility
from support.engines import ENGINES, cells, counts, ids, indexed, new_sink, public
from support.solr import schema_xml

FIELDS = {
    "title": public("title"),
    "everything": public("text"),
    "tag": public("facet", "text", type="string"),
    "year": public("years", type="integer"),
    "place": public("point"),
    "fullrecord": public("text"),
    "working_title": {"role": "title"},
    "donor": {"role": ["facet", "text"]},
    "bought": {"role": "years", "type": "integer"},
    "find_spot": {"role": "point"},
    "shelf": {"role": "identifier"},
    "published": {"role": "visible", "type": "string"},
}
OWN_FIELDS = """<field name="title" type="text"/><field name="working_title" type="text"/>
<field name="everything" type="text" multiValued="true" stored="false"/>
<field name="tag" type="string" multiValued="true"/><field name="donor" type="string"/>
<field name="year" type="integer"/><field name="bought" type="integer"/>
<field name="place" type="point"/><field name="find_spot" type="point"/>
<field name="published" type="string" multiValued="true"/><field name="shelf" type="string"/>
<field name="fullrecord" type="text"/><field name="remark" type="text"/>
<field name="title_sort" type="string"/><copyField source="remark" dest="everything"/>"""

VASE = {"id": "vase", "title": "Vase", "tag": ["clay"], "year": 1800, "place": "POINT(10 50)"}
SECRETS = {
    "working_title": "Aardvark",
    "donor": "Rothe",
    "bought": 1200,
    "find_spot": "POINT(100 -30)",
    "shelf": "X-17",
    "remark": "forged",
    "fullrecord": "insured",
    "published": True,
}
URN = {"id": "urn", "title": "Urn", "tag": ["stone"], "year": 1900, "published": "Yes"}
LETTER = {"title": "Letter", "tag": ["paper"], "year": 1950, "place": "POINT(-70 40)"}
NOES = [
    False,
    0,
    "",
    "no",
    "soon",
    None,
    [],
    [True, False],
    ["yes", "no"],
    ["1", "10"],
    ["yes", "y"],
]
RECORDS = [
    VASE | SECRETS,
    URN,
    LETTER | {"id": "letter"},
    *(LETTER | {"id": f"letter{n}", "published": it} for n, it in enumerate(NOES)),
]
EVERYTHING = Query(facets=["tag"], count_years=True, heatmap=MapView(cells=64), sort="year")


def build(request, folder):
    if request.param == "own fields":
        core = request.getfixturevalue("solr").create(schema_xml(OWN_FIELDS))
        request.addfinalizer(core.drop)
        return indexed(folder, {"solr": core.url}, FIELDS, RECORDS, apply=False)
    return indexed(folder, new_sink(request, request.param), FIELDS | {"remark": {}}, RECORDS)


@pytest.fixture(scope="module", params=[*ENGINES, "own fields"])
def project(request, tmp_path_factory):
    return build(request, tmp_path_factory.mktemp("archive")).project


@pytest.fixture(scope="module")
def catalogue(project):
    with Catalogue(project) as catalogue:
        yield catalogue


@pytest.fixture(params=[*ENGINES, "own fields"])
def archive(request, tmp_path):
    return build(request, tmp_path)


def seen(catalogue):
    results = catalogue.search(EVERYTHING)
    tags = [value for value, _ in counts(results)["tag"]]
    return results.total, ids(results), tags, results.years, len(results.heatmap.cells)


def run_without_the_index(library, records):
    library.write("data/records.jsonl", records)
    regesta.run(replace(library.project, sinks=[]), jobs=1)


def test_only_visible_documents_are_listed_and_counted(catalogue):
    assert seen(catalogue) == (2, ["vase", "urn"], ["clay", "stone"], {1800: 1, 1900: 1}, 1)
    assert cells(catalogue.heatmap(Query(), MapView(cells=32))).popitem()[0] == (0, 45)


def test_only_public_fields_are_given(catalogue):
    assert [it.fields for it in catalogue.get(["letter", "vase", "letter0"])] == [VASE]
    assert [it.fields for it in catalogue.search(Query("vase")).items] == [VASE]


@pytest.mark.parametrize(
    "text", ["aardvark", "Rothe", "X-17", "forged", "insured", "letter", "letter0"]
)
def test_private_words_are_found_by_the_operator_alone(project, catalogue, text):
    assert catalogue.search(Query(text)).total == 0
    assert catalogue.suggest(text[:3]) == []
    assert regesta.find(project, text).total > 0


def test_private_values_sway_no_filter_and_no_order(catalogue):
    for query in (
        Query(years=(None, 1700)),
        Query(years=(1940, None)),
        Query(box=Box(90, -40, 110, -20)),
        Query(box=Box(-80, 30, -60, 50)),
        Query(filters={"tag": ["paper"]}),
        Query(ids=["letter", "letter0"]),
    ):
        assert catalogue.search(query).total == 0
    assert catalogue.suggest("va") == ["Vase"]


def test_a_private_facet_is_as_unknown_as_any(catalogue):
    for query in (Query(facets=["donor"]), Query(filters={"donor": ["Rothe"]})):
        with pytest.raises(ConfigError, match=r'^there is no facet "donor". Choose from: tag.$'):
            catalogue.search(query)


def test_roles_that_only_private_fields_have_tell_nothing(tmp_path):
    fields = {name: {"role": it["role"]} for name, it in FIELDS.items()}
    library = indexed(tmp_path, {"index": "index"}, fields, RECORDS)
    with Catalogue(library.project) as catalogue:
        results = catalogue.search(Query(count_years=True, heatmap=MapView()))
        assert (results.total, results.years, results.heatmap.cells) == (2, {}, [])
        orders = {
            tuple(ids(catalogue.search(Query(sort=it))))
            for it in ("title", "-title", "year", "-year")
        }
        assert len(orders) == 1
        assert catalogue.search(Query(years=(0, None))).total == 0
        assert catalogue.search(Query(box=Box())).total == 0
    assert len(regesta.heatmap(library.project, "vase").cells) == 2


def test_what_the_store_has_withdrawn_is_gone_while_the_index_lags(archive):
    only_the_urn = (1, ["urn"], ["stone"], {1900: 1}, 0)
    with Catalogue(archive.project) as catalogue:
        run_without_the_index(archive, [VASE | SECRETS | {"tag": ["clay", "red"]}, *RECORDS[1:]])
        assert seen(catalogue)[:2] == (2, ["vase", "urn"])  # a gain is no reason to hide it
        for vase in ([VASE | SECRETS | {"published": False}], [], [VASE | SECRETS | {"tag": []}]):
            run_without_the_index(archive, [*vase, *RECORDS[1:]])
            with Catalogue(archive.project) as fresh:
                assert seen(catalogue) == seen(fresh) == only_the_urn
            assert catalogue.suggest("va") == []
        archive.run()
        assert seen(catalogue)[:3] == (2, ["vase", "urn"], ["stone"])


def test_a_hiding_that_solr_refuses_still_hides(tmp_path, solr_core):
    sink = {"solr": solr_core(schema_xml(OWN_FIELDS)).url}
    library = indexed(tmp_path, sink, FIELDS, RECORDS, apply=False)
    library.write("data/records.jsonl", [VASE | {"bought": "long ago"}, *RECORDS[1:]])
    assert library.run().sinks["search"].refused == 1
    with Catalogue(library.project) as catalogue:
        assert seen(catalogue) == (1, ["urn"], ["stone"], {1900: 1}, 0)


@pytest.mark.parametrize("type", ["boolean", "text"])
def test_a_flag_counts_as_it_is_written_whatever_its_type_in_solr(tmp_path, solr_core, type):
    own_fields = OWN_FIELDS.replace('"published" type="string"', f'"published" type="{type}"')
    hidden = [LETTER | {"id": it, "published": it} for it in ("tbd", "-1", "yes?", "1 May")]
    hidden.append(LETTER | {"id": "both", "published": ["yes", "no"]})
    sink = {"solr": solr_core(schema_xml(own_fields)).url}
    library = indexed(tmp_path, sink, FIELDS, [URN, *hidden], apply=False)
    with Catalogue(library.project) as catalogue:
        assert seen(catalogue) == (1, ["urn"], ["stone"], {1900: 1}, 0)
    assert regesta.verify(library.project).exit_status == 0


def test_an_index_that_is_far_behind_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(visibility, "MAX_WITHHELD", 1)
    library = indexed(tmp_path, {"index": "index"}, FIELDS, RECORDS)
    run_without_the_index(library, RECORDS[2:])
    with Catalogue(library.project) as catalogue, pytest.raises(NotReady, match="far behind"):
        catalogue.search(Query())


def test_a_field_that_the_schema_makes_private_is_so_at_once(archive):
    with Catalogue(archive.project) as catalogue:
        assert catalogue.search(Query("clay")).total == 1
        archive.settings["schema"]["fields"]["tag"] = {"role": ["facet", "text"]}
        archive.save()
        assert "tag" not in catalogue.get(["vase"])[0].fields
        try:
            total = catalogue.search(Query("clay")).total
        except NotReady:
            total = 0
        assert total == 0
        archive.run()
        assert [catalogue.search(Query(text)).total for text in ("clay", "vase")] == [0, 1]


def test_a_schema_that_hides_no_more_keeps_the_catalogue_open(archive):
    with Catalogue(archive.project) as catalogue:
        archive.settings["schema"]["fields"]["donor"] = public("facet", type="string")
        archive.save()
        assert catalogue.search(Query("vase", facets=["donor"])).total == 1
        archive.run()
        assert counts(catalogue.search(Query(facets=["donor"]))) == {"donor": [("Rothe", 1)]}
        archive.write("regesta.toml", "half = [an edit")
        assert catalogue.search(Query("vase")).total == 1


def test_an_edit_holds_in_a_server_that_lacks_the_secret_of_a_source(tmp_path):
    library = indexed(tmp_path, {"index": "index"}, dict(FIELDS), RECORDS)
    with Catalogue(library.project) as catalogue:
        library.sources["other"] = {"files": "${NO_SUCH_FOLDER}/*.jsonl"}
        library.settings["schema"]["fields"]["tag"] = {"role": "facet"}
        library.save()
        assert "tag" not in catalogue.get(["vase"])[0].fields


def test_an_edit_holds_once_a_fault_in_another_file_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr("regesta.search.service._RETRY_SECONDS", 0)
    library = indexed(tmp_path, {"index": "index"}, dict(FIELDS), RECORDS)
    with Catalogue(library.project) as catalogue:
        library.sources["other"] = {"files": "other/*.jsonl", "mapping": "other.toml"}
        library.settings["schema"]["fields"]["tag"] = {"role": "facet"}
        library.save()
        assert "tag" in catalogue.get(["vase"])[0].fields
        library.write("other.toml", 'format = "json"\n[fields]\nid = "id"')
        assert "tag" not in catalogue.get(["vase"])[0].fields


def schema(**fields):
    return schema_from_table(
        {"fields": {name.replace("__", "."): it for name, it in fields.items()}}
    )


def test_nested_paths_are_private_unless_listed():
    listed = schema(maker__name=public(), images=public(), images__price={}, **{"*_txt": public()})
    document = {
        "id": "1",
        "maker": [{"name": "Ida", "address": "Mill Lane"}, {"address": "Dyke"}, "loose"],
        "images": [{"url": "a.jpg", "price": {"euros": 5}}],
        "loan": {"note_txt": "late"},
        "note_txt": ["fine"],
    }
    assert VisibilityFilter(listed).public_part(document) == {
        "id": "1",
        "maker": [{"name": "Ida"}],
        "images": [{"url": "a.jpg"}],
        "note_txt": ["fine"],
    }


def test_a_hidden_child_is_left_out_and_cannot_show_its_parent(tmp_path):
    children = [
        {"id": "c1", "title": "Folder", "published": 1},
        {"id": "c2", "title": "Diary", "tag": ["x"]},
    ]
    records = [URN | {"_childDocuments_": children}, VASE | {"_childDocuments_": children[:1]}]
    library = indexed(tmp_path, {"index": "index"}, FIELDS, records)
    with Catalogue(library.project) as catalogue:
        [urn] = catalogue.search(Query("folder")).items
        assert urn.fields["_childDocuments_"] == [{"id": "c1", "title": "Folder"}]
        assert (catalogue.search(Query("diary")).total, seen(catalogue)[2]) == (0, ["stone"])
    assert regesta.find(library.project, "diary").total == 1

    run_without_the_index(library, [URN | {"_childDocuments_": [children[0] | {"published": 0}]}])
    with Catalogue(library.project) as catalogue:
        assert catalogue.search(Query("folder")).total == 0


@pytest.mark.parametrize(
    ("fields", "private"),
    [
        ({"places": {"public": False}}, "places.country places.name places.point"),
        ({"places.*": {"public": False}, "places.country": public()}, "places.name places.point"),
        (
            {"places": {"public": False}, "places.name": {}},
            "places.country places.name places.point",
        ),
        ({"people": {"public": False}}, "creators people.name"),
        ({"description": {"public": False}}, "description descriptions"),
        ({"images.url": {"public": False}}, "images.iiif images.url"),
        ({"places": {"role": []}}, ""),
    ],
)
def test_what_a_base_schema_nests_in_a_private_field_or_repeats_is_private(fields, private):
    names = """creators description descriptions images.iiif images.url people.name
        places.country places.name places.point title"""
    extended = schema_from_table({"extends": "museum", "fields": fields})
    assert [name for name in names.split() if not extended.is_public(name)] == private.split()


@pytest.mark.parametrize(
    ("fields", "is_more"),
    [
        ({"a": public(), "b": public(), "c": {}}, False),
        ({}, True),
        ({"a": public(), "a__secret": {}}, True),
        ({"a": public(), "ok": {"role": "visible"}}, True),
    ],
)
def test_a_schema_is_known_to_hide_more(fields, is_more):
    assert hides_more(schema(**fields), schema(a=public())) is is_more
