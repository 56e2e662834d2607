"""`regesta schema`, and searching a core by the fields that it has."""

import pytest

import regesta as api
from regesta import Box, Catalogue, ConfigError, NotReady, Query
from support.engines import counts, ids, indexed, public
from support.projects import Library
from support.solr import default_configset, schema_xml

FIELDS = {"title": public("title", multiple=False), "spot": public("point")}
RECORD = {
    "id": "a",
    "title": "Harbour",
    "spot": ["POINT(141.3 38.4)"],
    "views": 7,
    "more": {"k": 1},
}
TITLE = '<field name="title" type="text"/>'


def library_on(core, folder, fields=FIELDS):
    library = Library(folder)
    library.settings |= {"sinks": {"core": {"solr": core.url}}, "schema": {"fields": fields}}
    library.write("data/records.jsonl", [RECORD])
    library.save()
    return library


def declared(core):
    fields = core.server.get(f"{core.name}/schema")["schema"]["fields"]
    return {it["name"]: it["type"] for it in fields if it["name"] != "_version_"}


def test_missing_fields_are_added_and_others_left_as_they_are(regesta, solr_core, tmp_path):
    core = solr_core(schema_xml(TITLE), managed=True)
    library = library_on(core, tmp_path)
    assert library.run().sinks["core"].refused == 1
    assert '<field name="spot" type="regesta_point"' in regesta("schema").stdout
    assert declared(core) == {"id": "string", "title": "text"}
    assert "added 3 fields: spot, views, more." in regesta("schema", "--apply").stderr
    added = {"spot": "regesta_point", "views": "regesta_integer", "more": "regesta_object"}
    assert declared(core) == {"id": "string", "title": "text", **added}
    assert (library.run().exit_status, core.ids()) == (0, ["a"])
    assert "no field is missing" in regesta("schema", "--apply").stderr


def test_a_new_core_is_ready_before_the_first_run_and_shows_only_the_mapped_fields(
    managed_core, tmp_path
):
    library = library_on(managed_core, tmp_path, {"title": FIELDS["title"]})
    library.map_with(
        """format = "json"
        [fields]
        id = 'id | first'
        title = 'title | first'
        at = 'spot | wkt_point'
        unseen = { from = 'views', hidden = true }"""
    )
    [missing] = api.solr_schema(library.project, apply=True)
    assert (missing.added, missing.fields[:3]) == (True, ["title", "at", "regesta_title"])
    assert library.run().exit_status == 0
    assert managed_core.documents() == [{"id": "a", "title": "Harbour", "at": RECORD["spot"]}]
    assert library.run().sinks["core"].written == 0
    assert api.verify(library.project).exit_status == 0


def test_the_xml_for_a_schema_that_is_not_managed_is_all_it_needs(regesta, solr_core, tmp_path):
    library = library_on(solr_core(schema_xml("")), tmp_path)
    library.run()
    done = regesta("schema", "--apply")
    assert (done.status, "not managed" in done.stderr) == (0, True)
    library.settings["sinks"]["core"]["solr"] = solr_core(schema_xml(done.stdout)).url
    assert library.run().exit_status == 0
    with Catalogue(library.project) as catalogue:
        assert ids(catalogue.search(Query("harbours", box=Box(141, 38, 142, 39)))) == ["a"]


def test_nested_fields_need_the_search_fields_which_the_next_run_fills(solr_core, tmp_path):
    core = solr_core(default_configset())
    library = library_on(core, tmp_path, FIELDS | {"more.k": public("facet")})
    library.run()
    with Catalogue(library.project) as catalogue:
        with pytest.raises(NotReady, match="regesta schema --apply"):
            catalogue.search(Query())
        assert api.solr_schema(library.project, apply=True)[0].added
        assert library.run().sinks["core"].written == 1
        assert counts(catalogue.search(Query(facets=["more.k"]))) == {"more.k": [("1", 1)]}


def test_a_project_without_solr_is_told_so(plain_library):
    with pytest.raises(ConfigError, match='no sink with a "solr" address'):
        api.solr_schema(plain_library.project)


def test_a_finc_core_is_searched_by_its_own_fields(finc_core, tmp_path):
    def book(id, title, format, **more):
        fields = {"title": title, "title_sort": title.lower(), "format": [format], "source_id": "1"}
        return {"id": id, **fields, **more}

    library = Library(tmp_path)
    library.settings |= {"sinks": {"finc": {"solr": finc_core.url, "owns": "source_id:1"}}}
    library.settings["schema"] = "finc"
    library.write(
        "data/records.jsonl",
        [
            book("a", "Weirs", "Book", publishDate=["1901"], allfields=["confidential"]),
            book("b", "Locks", "Map", publishDate=["1850"], long_lat=["POINT(13.7 51)"]),
            book("c", "Lochs", "Book"),
        ],
    )
    library.run()
    finc_core.update([book("theirs", "Locks", "Map") | {"source_id": "2"}])
    with Catalogue(library.project) as catalogue:
        books = catalogue.search(
            Query(filters={"format": ["Book"]}, facets=["format"], sort="title")
        )
        assert (ids(books), counts(books)) == (["c", "a"], {"format": [("Book", 2), ("Map", 1)]})
        assert ids(catalogue.search(Query(years=(1900, 1901)))) == ["a"]
        assert ids(catalogue.search(Query(years=(-50, 1900), box=Box(13, 50, 14, 52)))) == ["b"]
        by_year = catalogue.search(Query(sort="year", count_years=True))
        assert (ids(by_year), by_year.years) == (["b", "a", "c"], {1850: 1, 1901: 1})
        assert sorted(catalogue.suggest("Loc")) == ["Lochs", "Locks"]
        assert catalogue.search(Query("confidential")).total == 0
        with pytest.raises(ConfigError, match="no field to sort by created"):
            catalogue.search(Query(sort="created"))


def test_typed_fields_of_a_core_serve_as_years_facets_and_flags(solr_core, tmp_path):
    types = {"when": "date", "site": "integer", "published": "boolean"}
    core = solr_core(
        schema_xml(
            "".join(f'<field name="{k}" type="{v}" docValues="true"/>' for k, v in types.items())
        )
    )
    fields = {"when": public("years"), "site": public("facet"), "published": {"role": "visible"}}
    records = [
        {"id": "a", "when": "2011-12-31T23:00:00Z", "site": 1, "published": True},
        {"id": "b", "when": "2012-01-01T00:00:00Z", "site": 2, "published": 1},
        {"id": "c", "when": "2011-03-11T05:46:00Z", "site": 1, "published": False},
    ]
    with Catalogue(
        indexed(tmp_path, {"solr": core.url}, fields, records, apply=False).project
    ) as it:
        assert ids(it.search(Query(years=(-50, 2011)))) == ["a"]
        results = it.search(Query(filters={"site": ["2", "x"]}, facets=["site"], count_years=True))
        assert (counts(results), results.years) == ({"site": [("1", 1), ("2", 1)]}, {2012: 1})
