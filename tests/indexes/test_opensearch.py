import json
from pathlib import Path

import pytest

from regesta.errors import RegestaError
from regesta.indexes.opensearch import connection
from regesta.indexes.opensearch import sink as opensearch_sink
from regesta.indexes.opensearch.connection import OpenSearchConnection
from regesta.model.query import NotReady, Query
from regesta.model.schema import OPEN
from regesta.model.schema_loader import load_schema
from regesta.model.sink import Condition
from regesta.sinks.registry import open_sink
from support.sinks import deletion, deliver, document
from support.web import Answer, WebServer, in_turn


def sink_on(index, stamp=None, expected=Condition.UNKNOWN, schema=OPEN, **table):
    sink = open_sink({"opensearch": index.url, **table}, Path(), schema)
    assert sink.open(stamp) is expected
    return sink


def test_a_refused_document_costs_only_itself(opensearch_index, monkeypatch):
    monkeypatch.setattr(opensearch_sink, "_MAX_REQUEST_BYTES", 500)
    sink = sink_on(opensearch_index)
    bad = [document("x" * 513), document("b", _id="theirs")]
    refusals = sink.write([document("a"), *bad, deletion("y" * 513), document("c")])
    sink.commit()
    assert [(it.index, it.cause) for it in refusals] == [
        (1, "the id is missing, or longer than 512 bytes"),
        (2, "OpenSearch refused the document"),
    ]
    assert sorted(sink.ids()) == ["a", "c"]


def test_documents_stay_as_they_are_though_their_fields_differ_in_type(opensearch_index):
    deliver(sink_on(opensearch_index), document("a", made=1900), document("b", made={"by": "Ida"}))
    source = opensearch_index.send("GET", "_doc/b")["_source"]
    assert source | {"regesta": None} == {"id": "b", "made": {"by": "Ida"}, "regesta": None}


def test_other_peoples_documents_are_noticed_but_owned_only_by_query(opensearch_index, monkeypatch):
    monkeypatch.setattr(connection, "_IDS_PER_PAGE", 2)
    for n in range(4):
        opensearch_index.send("PUT", f"_doc/{n}", {"n": n % 2})
    stamp = deliver(sink_on(opensearch_index), document("a"))
    opensearch_index.send("PUT", "_doc/a", {"id": "a", "n": 1})
    sink = sink_on(opensearch_index, stamp, Condition.CHANGED)
    assert sink.differing([document("a")]) == [document("a")]
    assert (sorted(sink.ids()), list(sink.owned_ids())) == (["0", "1", "2", "3", "a"], [])
    assert sorted(sink_on(opensearch_index, owns="n:0").owned_ids()) == ["0", "2"]


def test_a_list_that_lost_a_page_on_the_way_is_not_taken_for_whole():
    def page(*ids):
        hits = {"total": {"value": 3}, "hits": [{"_id": id} for id in ids]}
        return Answer(json.dumps({"_scroll_id": "s", "hits": hits}))

    with WebServer(in_turn(page("a"), page("c"), page())) as server:
        with pytest.raises(RegestaError, match="left 1 of 3 documents out"):
            list(OpenSearchConnection(f"{server.url}/things").scroll({}))
        assert server.requests[0].query["allow_partial_search_results"] == "false"


def test_another_schema_has_everything_written_again(opensearch_index):
    stamp = deliver(sink_on(opensearch_index), document("a"))
    sink_on(opensearch_index, stamp, Condition.UNKNOWN, load_schema("finc"))


def test_a_fault_of_the_index_is_not_blamed_on_documents(opensearch_index):
    sink = sink_on(opensearch_index)
    deliver(sink, document("a"))
    opensearch_index.send("PUT", "_settings", {"index.blocks.write": True})
    with pytest.raises(RegestaError, match=r"takes no updates.*blocked"):
        sink.write([document("b")])


def test_searching_before_the_first_run_says_what_to_do(opensearch_index):
    with pytest.raises(NotReady, match='"regesta run" builds it'):
        sink_on(opensearch_index).reader().search(Query("salt"))


def test_the_password_is_never_shown(opensearch_index):
    sink = sink_on(opensearch_index, user="ida", password="s3cret/p@ss")
    assert "s3cret" not in deliver(sink, document("a")) + sink.place
