"""Two projects, or a project and another program, in one Solr core or OpenSearch index."""

import shutil
from contextlib import closing

import pytest
from sqlalchemy import delete

import regesta
from regesta import Catalogue, NotReady, Query
from regesta.search import visibility
from regesta.store.tables import key_values
from support.engines import counts, ids, new_sink, public
from support.projects import Library
from support.sinks import deletion, deliver, document
from support.solr import create_finc_core, schema_xml

FIELDS = {"title": public("title"), "genre_facet": public("facet", type="string")}
TAKEN = "the index has a document with this id that this project did not write"


class Project:
    def __init__(self, folder, sink):
        self.library = Library(folder)
        self.library.settings |= {"sinks": {"shared": dict(sink)}, "schema": {"fields": FIELDS}}

    def run(self, **titles):
        """With `b1="Weirs"`, the source holds just that record."""
        records = [{"id": id, "title": it, "genre_facet": [it]} for id, it in titles.items()]
        self.library.write("data/records.jsonl", records)
        return self.library.run()

    def refused(self):
        return [(it.key, it.cause) for it in self.library.rejects()]

    def meddle(self, *documents):
        with closing(self.library.project.sinks[0].sink) as sink:
            sink.open(None)
            deliver(sink, *documents)


class Shared:
    def __init__(self, request, folder):
        if request.param == "finc":
            self.sink = {"solr": create_finc_core(request.getfixturevalue("solr_core")).url}
        else:
            self.sink = new_sink(request, request.param)
        self.first, self.second = (Project(folder / it, self.sink) for it in ("first", "second"))
        self._server = request.getfixturevalue("solr" if "solr" in self.sink else "opensearch")
        if request.param == "solr":
            self.first.library.write("data/records.jsonl", [])
            regesta.solr_schema(self.first.library.project, apply=True)

    def titles(self):
        if url := self.sink.get("solr"):
            found = self._server.http.get(f"{url}/select?q=*:*").json()["response"]["docs"]
        else:
            reply = self._server.get(f"{self.sink['opensearch']}/_search").json()
            found = [hit["_source"] for hit in reply["hits"]["hits"]]
        titles = {it["id"]: it["title"] for it in found}
        return {id: it[0] if isinstance(it, list) else it for id, it in titles.items()}


@pytest.fixture(params=["finc", "solr", "opensearch"])
def any_shared(request, tmp_path):
    return Shared(request, tmp_path)


@pytest.fixture(params=["finc", "opensearch"])
def shared_index(request, tmp_path):
    return Shared(request, tmp_path)


@pytest.fixture(params=["finc"])
def shared_core(request, tmp_path):
    return Shared(request, tmp_path)


def test_two_projects_neither_overwrite_nor_delete_each_other(shared_index):
    first, second = shared_index.first, shared_index.second
    first.run(a="Apples", both="Weirs")

    assert second.run(b="Bread", both="Locks").exit_status == 3
    assert second.refused() == [("both", TAKEN)]
    assert shared_index.titles() == {"a": "Apples", "b": "Bread", "both": "Weirs"}
    assert first.run(a="Apples", both="Dams").exit_status == 0
    assert (second.run(b="Bread").exit_status, second.refused()) == (0, [])
    assert second.run(b="Rye").exit_status == 0
    assert shared_index.titles() == {"a": "Apples", "b": "Rye", "both": "Dams"}
    assert regesta.verify(second.library.project).exit_status == 0


def test_an_id_that_one_project_has_deleted_is_free_for_the_other(shared_index):
    first, second = shared_index.first, shared_index.second
    first.run(a="Apples", both="Weirs")
    second.run(both="Locks")
    first.run(a="Apples")

    assert (second.run(both="Locks").exit_status, second.refused()) == (0, [])
    assert first.run(a="Apples").exit_status == 0
    assert first.run(a="Apples", both="Dams").exit_status == 3
    assert shared_index.titles() == {"a": "Apples", "both": "Locks"}


def test_after_a_wipe_the_project_that_came_second_yields_again(shared_core):
    first, second = shared_core.first, shared_core.second
    first.run(both="Weirs")
    second.run(both="Locks")
    first.meddle(deletion("both"))
    second.run(both="Locks")
    first.run(both="Weirs")

    assert second.run(both="Locks").exit_status == 3
    assert shared_core.titles() == {"both": "Weirs"}


def test_of_two_projects_with_an_equal_document_the_second_yields_to_a_change(shared_core):
    first, second = shared_core.first, shared_core.second
    first.run(both="Weirs")
    assert second.run(both="Weirs").exit_status == 0
    first.run(both="Dams")

    assert (second.run(both="Weirs").exit_status, shared_core.titles()) == (3, {"both": "Dams"})


def test_owns_adopts_a_document_that_has_the_same_id(shared_index):
    shared_index.first.run(a="Apples", b="Bread")
    field = "id" if "solr" in shared_index.sink else "regesta.id"
    shared_index.second.library.settings["sinks"]["shared"]["owns"] = f"{field}:a"
    shared_index.second.run(a="Pears", b="Rye")

    assert shared_index.titles() == {"a": "Pears", "b": "Bread"}


def test_a_project_that_lost_its_store_takes_back_the_documents_that_are_equal(shared_index):
    project = shared_index.first
    project.run(a="Apples", b="Bread")
    shutil.rmtree(project.library.folder / ".regesta")
    project.run(a="Apples", b="Rye")

    assert project.refused() == [("b", TAKEN)]
    project.run(a="Pears", b="Rye")
    assert shared_index.titles() == {"a": "Pears", "b": "Bread"}


def test_a_store_without_claims_keeps_the_documents_that_it_had_sent(shared_core):
    project = shared_core.first
    project.run(a="Apples", b="Bread")
    with project.library.project.open_store() as store, store.writing() as transaction:
        transaction.execute(delete(key_values))
    project.meddle(document("a", title="Spoilt"), document("b", title="Spoilt"))

    assert (project.run(a="Pears").exit_status, shared_core.titles()) == (0, {"a": "Pears"})


def test_claims_do_not_follow_a_sink_to_another_core(shared_core, solr_core):
    shared_core.first.run(both="Weirs")
    sinks = shared_core.second.library.settings["sinks"]
    fields = '<dynamicField name="*" type="string" multiValued="true"/>'
    sinks["shared"] = {"solr": solr_core(schema_xml(fields)).url}
    assert shared_core.second.run(both="Locks").exit_status == 0
    sinks["shared"] = shared_core.sink

    assert shared_core.second.run(both="Locks").exit_status == 3
    assert shared_core.titles() == {"both": "Weirs"}


def seen(catalogue):
    results = catalogue.search(Query(facets=["genre_facet"]))
    return results.total, ids(results), counts(results)["genre_facet"]


def test_visitors_get_no_count_or_facet_value_of_another_writer(any_shared):
    any_shared.first.run(a="Apples")
    with Catalogue(any_shared.first.library.project) as catalogue:
        assert seen(catalogue) == (1, ["a"], [("Apples", 1)])
        for titles in ({"b": "Bread"}, {"c": "Cake"}):
            any_shared.second.run(k="Kept", **titles)
            assert seen(catalogue) == (1, ["a"], [("Apples", 1)])


def test_too_many_foreign_documents_to_list_need_an_owns_query(any_shared, monkeypatch):
    monkeypatch.setattr(visibility, "MAX_WITHHELD", 1)
    library = any_shared.first.library
    any_shared.first.run(a="Apples", p="Apples")
    with Catalogue(library.project) as catalogue:
        assert catalogue.search(Query()).total == 2
        any_shared.second.run(b="Bread", c="Cake")
        with pytest.raises(NotReady, match='"owns" query'):
            catalogue.search(Query())
    library.settings["sinks"]["shared"]["owns"] = (
        "genre_facet:Apples" if "solr" in any_shared.sink else "regesta.id:(a OR p)"
    )
    with Catalogue(library.project) as catalogue:
        assert seen(catalogue) == (2, ["a", "p"], [("Apples", 2)])
