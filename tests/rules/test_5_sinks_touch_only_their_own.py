"""One suite for the embedded index and for Solr, and what only a shared core can show."""

import shutil

import pytest

import regesta
from regesta.errors import ConfigError
from regesta.model.document import Document, to_json
from support.projects import MAPPING, books, counts, holds
from support.solr import schema_xml

FIELDS = '<field name="title" type="text"/><field name="source_id" type="string"/>'


@pytest.fixture
def core(solr_core):
    return solr_core(schema_xml(FIELDS))


@pytest.fixture(params=["embedded", "solr"])
def indexed(request, plain_library):
    """A project of three books, each of which is in its index."""
    library = plain_library
    if request.param == "solr":
        library.core = request.getfixturevalue("core")
        library.settings["sinks"] = {"index": {"solr": library.core.url}}
    library.write("data/a.jsonl", books(3))
    assert library.run().exit_status == 0
    return library


def ids_in(library):
    sink = library.project.sinks[0].sink
    sink.open(None)
    return sorted(sink.ids())


def meddle(library, *documents):
    sink = library.project.sinks[0].sink
    sink.open(None)
    sink.write([Document(each["id"], to_json(each), "_deleted" in each) for each in documents])
    sink.commit()
    sink.close()


def adopt(library, core, old):
    core.update([*old, {"id": "theirs", "source_id": "1"}])
    library.settings["sinks"] = {"core": {"solr": core.url, "owns": "source_id:67"}}


def test_adds_edits_and_deletions_reach_the_index_and_a_second_run_writes_nothing(indexed):
    indexed.write("data/a.jsonl", [{"id": "b0", "title": "Weirs and locks"}, *books(2, 4)])
    report = indexed.run()

    assert (report.sinks["index"].written, report.sinks["index"].deleted) == (2, 1)
    assert ids_in(indexed) == ["b0", "b2", "b3"]
    assert regesta.find(indexed.project, "weirs").documents == [
        {"id": "b0", "title": "Weirs and locks"}
    ]
    quiet = indexed.run().sinks["index"]
    assert (quiet.written, quiet.deleted, quiet.found) == (0, 0, "")


def test_a_wiped_index_is_noticed(indexed):
    if hasattr(indexed, "core"):
        indexed.core.wipe()
    else:
        shutil.rmtree(indexed.folder / ".regesta/index")

    assert (
        indexed.run().sinks["index"].found
        == "wiped, damaged, replaced, restored or built for another schema"
    )
    assert ids_in(indexed) == ["b0", "b1", "b2"]


def test_an_index_that_is_ahead_of_a_restored_store_is_put_right(indexed):
    regesta.backup(indexed.project, indexed.folder / "copy")
    indexed.write("data/a.jsonl", [{"id": "b0", "title": "Spoilt"}, *books(2, 3)])
    indexed.run()
    indexed.write("data/a.jsonl", books(3))
    regesta.restore(indexed.project, indexed.folder / "copy", replace=True)
    report = indexed.run()

    assert (report.records.written, report.sinks["index"].written) == (0, 2)
    assert regesta.verify(indexed.project).exit_status == 0


def test_verify_names_each_difference_and_repairs_it(indexed):
    indexed.write("data/a.jsonl", books(2))
    indexed.run()
    meddle(indexed, {"id": "b0", "title": "Spoilt"}, {"id": "b1", "_deleted": True}, *books(2, 3))
    found = regesta.verify(indexed.project)

    assert found.exit_status == 3
    assert found.sinks["index"].differing.samples == ["b0", "b1"]
    assert found.sinks["index"].undeleted.samples == ["b2"]
    assert regesta.verify(indexed.project, repair=True).exit_status == 0
    assert ids_in(indexed) == ["b0", "b1"]


def test_a_renamed_sink_keeps_its_cursor(indexed):
    table = indexed.settings.get("sinks", {"index": {"index": ".regesta/index"}})["index"]
    indexed.settings["sinks"] = {"catalogue": table}

    assert indexed.run().sinks["catalogue"].written == 0


def test_a_lost_store_and_a_failing_source_clear_no_sink(plain_library):
    library = plain_library
    library.settings["sinks"] = {"index": {"index": "index"}, "file": {"file": "all.jsonl"}}
    library.write("data/a.jsonl", books(3))
    library.run()
    shutil.rmtree(library.folder / ".regesta")
    library.remove("data/a.jsonl")

    assert library.run().exit_status == 1
    assert (ids_in(library), library.lines("all.jsonl")) == (["b0", "b1", "b2"], books(3))
    library.write("data/a.jsonl", books(2))
    assert library.run().exit_status == 0
    assert (ids_in(library), library.lines("all.jsonl")) == (["b0", "b1"], books(2))


@pytest.mark.standalone_solr
def test_a_core_that_was_down_catches_up(plain_library, core):
    library = plain_library
    library.settings["sinks"] = {"core": {"solr": core.url}}
    library.write("data/a.jsonl", books(2))
    library.run()
    library.write("data/a.jsonl", books(1, 3))
    with core.down():
        assert library.run().sinks["core"].failure
    assert library.status().sinks["core"].lag == 2

    assert (library.run().exit_status, core.ids()) == (0, ["b1", "b2"])


def test_a_new_core_is_not_sent_deletions_from_before_its_time(plain_library, core):
    library = plain_library
    library.write("data/a.jsonl", books(2))
    library.run()
    library.write("data/a.jsonl", books(1))
    library.run()
    core.update([{"id": "b1", "title": "Someone else's"}])
    library.settings["sinks"] = {"core": {"solr": core.url}}
    library.run()
    core.update([{"id": "more"}])
    library.run()

    assert core.ids() == ["b0", "b1", "more"]


def test_owns_adopts_a_few_orphans_and_nothing_else(plain_library, core):
    adopt(plain_library, core, books(4, source_id="67"))
    plain_library.write("data/a.jsonl", books(2, source_id="67"))

    assert plain_library.run().exit_status == 0
    assert core.ids() == ["b0", "b1", "theirs"]


@pytest.mark.parametrize("name", ["core", "main"])
def test_many_orphans_are_held_and_only_those_shown_are_released(plain_library, core, name):
    library = plain_library
    adopt(library, core, books(150, source_id="67"))
    library.write("data/a.jsonl", books(140, 1000, source_id="67"))

    assert holds(library.run()) == [("core", "leftovers", 140, 150)]
    assert holds(library.run()) == holds(library.status()) == [("core", "leftovers", 140, 150)]
    assert len(core.ids()) == 1001
    core.update(books(2000, 2400, source_id="67"))
    assert [hold.count for hold in library.run(name).holds] == [400]
    assert len(core.ids()) == 1001 - 140 + 400


def test_orphans_wait_for_a_source_that_failed_and_are_held_beside_rejects(plain_library, core):
    library = plain_library
    adopt(library, core, books(3, source_id="67"))
    library.map_with(MAPPING + "source_id = 'value(\"67\") | first'")
    assert library.run().exit_status == 1
    library.write("data/a.jsonl", [*books(1), {"id": "b1"}])

    assert holds(library.run()) == [("core", "doubts", 2, 3)]
    assert core.ids() == ["b0", "b1", "b2", "theirs"]
    library.write("data/a.jsonl", books(2))
    assert (library.run().exit_status, core.ids()) == (0, ["b0", "b1", "theirs"])


@pytest.mark.standalone_solr
def test_a_refused_document_is_a_reject_that_holds_up_nothing(plain_library, core):
    library = plain_library
    library.settings["sinks"] = {"core": {"solr": core.url}}
    library.write("data/a.jsonl", [*books(1), *books(1, 2, shelf="A 1")])
    report = library.run()

    assert (counts(report), report.exit_status) == ({"written": 1, "rejected": 1}, 3)
    assert [(r.key, r.cause) for r in library.rejects()] == [
        ("b1", 'the schema has no field "shelf"')
    ]
    assert (library.run().exit_status, library.status().sinks["core"].lag) == (0, 0)
    assert regesta.verify(library.project).exit_status == 0
    with core.down():
        shelf = '<field name="shelf" type="string"/>'
        (core.folder / "conf/schema.xml").write_text(schema_xml(FIELDS + shelf))
    library.run()
    assert (core.ids(), library.rejects()) == (["b0", "b1"], [])


def test_refusing_an_older_document_leaves_the_count_of_those_written(plain_library, core):
    library = plain_library
    library.write("data/a.jsonl", books(1, shelf="A 1"))
    library.run()
    library.settings["sinks"] = {"core": {"solr": core.url}}
    library.write("data/b.jsonl", books(1, 3))

    assert counts(library.run()) == {"written": 2, "rejected": 1}


def test_solr_is_refused_while_the_mapping_lacks_its_id_prefix(plain_library, core):
    library = plain_library
    library.settings["sinks"] = {"core": {"solr": core.url}}
    library.write("data/a.mrk", "=LDR  00000nam a2200000   4500\n=001  b1\n=245  10$aWeirs\n")
    report = library.run()

    assert (report.exit_status, core.ids(), library.documents()) == (2, [], {})
    assert "needs params = { source_id" in report.sources["main"].failure.message
    solr = library.settings.pop("sinks")
    assert library.run().exit_status == 0
    library.settings["sinks"] = solr
    with pytest.raises(ConfigError, match="source_id"):
        library.run()
