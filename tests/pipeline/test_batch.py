import pickle

import pytest

from regesta.model.document import Document, Outcome
from regesta.model.record import Context, Header, Place, Record, Reject
from regesta.pipeline.batch import RecordList, ResultList

SHARED = Context("dc", namespaces=(("", "urn:a"),), shared_header=Header("oai:x:1", sets=("s",)))
RECORDS = [
    Record(b"\xff\x1d", Context("marc"), Place("Köln.zip!a.mrc", 1, 2**40)),
    Record(b"<dc/>", SHARED, Place("b.xml", 2, line=7)),
    Record(b"", SHARED, Place("b.xml")),
]
RESULTS = [
    Outcome([Document("a", b"{}")], "oai:x:a"),
    Outcome([Document(None, b"{}", deleted=True)], deleted=True),
    Outcome([Document("b", b"{}", deleted=True)], "b", skipped="suppressed"),
    Outcome([], skipped="no field has a value"),
    Outcome([Document("c", b"{}"), Document("d", b"{}")], "c"),
    Reject("the record has no id", "001 is missing", Place("a.mrc", 3), b"\xff", "e"),
]


@pytest.mark.parametrize(
    "sent", [RecordList(RECORDS), RecordList(), ResultList(RESULTS), ResultList()]
)
def test_a_batch_arrives_as_it_was_sent(sent):
    assert pickle.loads(pickle.dumps(sent)) == sent
