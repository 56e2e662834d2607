import ssl
from pathlib import Path

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.errors import ConfigError, OutputError, RegestaError
from regesta.indexes.solr import core as solr_connection
from regesta.indexes.solr.writer import SolrWriter
from regesta.model.document import Document
from regesta.model.query import Query, VisitorScope
from regesta.model.schema import OPEN
from regesta.model.schema_loader import schema_from_table
from regesta.model.sink import Condition
from regesta.sinks.registry import open_sink
from support.sinks import deletion, deliver, document
from support.solr import default_configset, running_solr, schema_xml

FIELDS = """<field name="n" type="integer"/><field name="s" type="string"/>
<field name="v" type="vector"/><field name="many" type="string" multiValued="true"/>
<field name="f" type="number"/><field name="b" type="boolean"/><field name="d" type="date"/>"""
ROOT = '<field name="_root_" type="string" stored="false"/>'
TOLERANT = """<updateRequestProcessorChain default="true">
<processor class="solr.TolerantUpdateProcessorFactory"/>
<processor class="solr.DistributedUpdateProcessorFactory"/>
<processor class="solr.RunUpdateProcessorFactory"/></updateRequestProcessorChain>"""


@pytest.fixture
def core(solr_core):
    return solr_core(schema_xml(FIELDS))


def post(url, *documents, writer=None):
    writer = writer or SolrWriter(url)
    encode = writer.encode
    refusals = writer.write([Document(it["id"], encode(it), "_deleted" in it) for it in documents])
    writer.commit()
    writer.close()
    return refusals


def sink_on(core, stamp=None, expected=Condition.UNKNOWN, **table):
    sink = open_sink({"solr": core.url, **table}, Path(), OPEN)
    assert sink.open(stamp) is expected
    return sink


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"n": "many"}, 'Solr refused the field "n"'),
        ({"colour": "red"}, 'Solr refused the field "colour"'),
        ({"v": [1, 2]}, 'Solr refused the field "v"'),  # a 500
        ({"s": "x" * 40_000}, 'Solr refused the field "s"'),
        ({"_childDocuments_": [{"id": "child"}]}, "Solr refused the document"),  # not named
    ],
)
def test_a_refused_document_costs_only_itself(core, bad, cause):
    documents = [{"id": str(n)} | (bad if n == 2 else {}) for n in range(6)]
    refusals = post(core.url, *documents)
    assert [(it.index, it.cause) for it in refusals] == [(2, cause)]
    assert len(refusals[0].detail) < 600
    assert core.ids() == ["0", "1", "3", "4", "5"]


def test_a_core_that_tolerates_bad_documents_does_not_hide_them(solr_core):
    core = solr_core(schema_xml(FIELDS), TOLERANT)
    refusals = post(
        core.url, {"id": "a"}, {"id": "b", "n": "x"}, {"id": "c", "n": "y"}, {"id": "d"}
    )
    assert ([it.index for it in refusals], core.ids()) == ([1, 2], ["a", "d"])


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([1, 2, "bad", None]))))
def test_adds_and_deletions_keep_their_order_around_refusals(core, changes):
    core.wipe()
    documents = [{"id": id, "n": n} if n else {"id": id, "_deleted": True} for id, n in changes]
    refusals = post(core.url, *documents)
    assert [it.index for it in refusals] == [i for i, (_, n) in enumerate(changes) if n == "bad"]
    last = {id: n for id, n in changes if n != "bad"}
    assert {it["id"]: it["n"] for it in core.documents()} == {k: n for k, n in last.items() if n}


@pytest.mark.parametrize("every", [1, 2, 30])
def test_many_bad_documents_take_linear_work(core, every):
    writer, sent = SolrWriter(core.url), []
    update = writer.core.update
    writer.core.update = lambda commands: sent.append(commands.count(b'"add"')) or update(commands)
    documents = [{"id": str(n), "n": "x" if n % every == 0 else 1} for n in range(120)]
    assert len(post(core.url, *documents, writer=writer)) == 120 // every
    assert sum(sent) <= 5 * 120
    assert len(sent) <= 4 * 120 // every + 5


def test_a_fault_of_the_core_is_not_blamed_on_documents(solr_core):
    broken = """<requestHandler name="/update" class="solr.UpdateRequestHandler">
    <lst name="defaults"><str name="update.chain">missing</str></lst></requestHandler>"""
    with pytest.raises(OutputError, match=r"takes no updates.*missing"):
        post(solr_core(schema_xml(FIELDS), broken).url, {"id": "a"}, {"id": "b"})


def test_an_object_is_stored_as_json_and_is_no_atomic_update(core):
    post(core.url, {"id": "a", "s": {"set": "x"}, "many": [{"k": 1}, [2], "y"], "_version_": 5})
    assert core.documents() == [{"id": "a", "s": '{"set":"x"}', "many": ['{"k":1}', "[2]", "y"]}]


def test_children_live_and_die_with_their_root(solr_core):
    core = solr_core(schema_xml(FIELDS + ROOT))
    family = document("a", _childDocuments_=[{"id": "a1", "s": {"k": 1}}])
    sink = sink_on(core)
    deliver(sink, family, document("b"))
    assert (core.ids(), list(sink.ids())) == (["a", "a1", "b"], ["a", "b"])
    assert sink.reader().search(Query()).total == 2
    edited = document("a", _childDocuments_=[{"id": "a1", "s": "other"}])
    assert [sink.differing([it]) for it in (family, edited)] == [[], [edited]]
    deliver(sink, deletion("a"))
    assert core.ids() == ["b"]


def test_the_unique_key_may_have_another_name(solr_core):
    core = solr_core(schema_xml(FIELDS, key="pk"))
    sink = sink_on(core)
    deliver(sink, document("a", s="x"), document("b"), deletion("b"))
    assert core.documents() == [{"pk": "a", "s": "x"}]
    assert (list(sink.ids()), sink.differing([document("a", s="x")])) == (["a"], [])
    assert [it.cause for it in sink.write([document("c", pk="d")])] == ['"pk" differs from the id']


def test_values_that_solr_respells_are_no_difference(core):
    spelt = document("a", n="007", s=12, f="0.123456789", b="true", d="2011-03-11T05:46:00.50Z")
    sink = sink_on(core)
    deliver(sink, spelt)
    assert sink.differing([spelt]) == []


def test_solrs_default_core_takes_unknown_fields(solr_core):
    core = solr_core(default_configset())
    sink = sink_on(core)
    family = document("a", colour="Dark red", _childDocuments_=[{"id": "a1"}])
    stamp = deliver(sink, family)
    sink = sink_on(core, stamp, Condition.IN_STEP)
    assert (list(sink.ids()), sink.differing([family])) == (["a"], [])
    assert [hit.id for hit in sink.reader().search(Query("red")).best] == ["a"]


def test_solrs_default_core_is_kept_from_taking_text_for_numbers(solr_core):
    core = solr_core(default_configset())
    first = {"id": "a", "isbn": ["0123456789"], "pages": 12}
    assert post(core.url, first, {"id": "b", "isbn": ["316148410X"]}) == []
    assert core.documents(fl="isbn,pages", sort="id asc") == [
        {"isbn": ["0123456789"], "pages": [12]},
        {"isbn": ["316148410X"]},
    ]


def test_solrs_default_core_filters_by_a_text_facet(solr_core):
    sink = sink_on(solr_core(default_configset()))
    deliver(sink, document("a", colour="Dark red", size=3), document("b", colour="Red", size=4))
    reader = sink.reader()
    for filters in ({"colour": ["Dark red"]}, {"size": ["3"]}):
        assert [hit.id for hit in reader.search(Query(filters=filters)).best] == ["a"]


def test_solrs_default_core_hides_what_its_flag_does_not_show(solr_core):
    flagged = schema_from_table({"fields": {"shown": {"role": "visible"}}})
    sink = open_sink({"solr": solr_core(default_configset()).url}, Path(), flagged)
    flags = {"a": "Yes", "b": ["yes", "no"], "c": "-1", "d": ["TRUE", "1"]}
    deliver(sink, *(document(id, shown=flag) for id, flag in flags.items()))
    assert [hit.id for hit in sink.reader().search(Query(), VisitorScope()).best] == ["a", "d"]


def test_a_field_that_one_shard_alone_has_is_searched(solr_core):
    sink = sink_on(solr_core(schema_xml('<dynamicField name="*_note" type="text"/>')))
    deliver(sink, *(document(id, **{f"{id}_note": "weir"}) for id in "abcdefgh"))
    assert [sink.reader().search(Query("weir")).total for _ in range(4)] == [8] * 4


@pytest.mark.parametrize("ids", ["a", "abcdefgh"])
def test_a_core_stays_in_step_whichever_replica_answers(core, ids):
    stamp = deliver(sink_on(core), *map(document, ids))
    for _ in range(8):
        sink_on(core, stamp, Condition.IN_STEP).close()


def test_other_peoples_documents_are_listed_but_owned_only_by_query(core, monkeypatch):
    monkeypatch.setattr(solr_connection, "_IDS_PER_PAGE", 2)
    core.update([{"id": str(n), "n": n % 2} for n in range(5)])
    assert list(sink_on(core).ids()) == ["0", "1", "2", "3", "4"]
    assert list(sink_on(core).owned_ids()) == []
    assert list(sink_on(core, owns="n:0").owned_ids()) == ["0", "2", "4"]
    with pytest.raises(OutputError, match="undefined field colour"):
        list(sink_on(core, owns="colour:red").owned_ids())


def test_another_writer_or_a_new_owns_query_calls_for_a_comparison(core):
    stamp = deliver(sink_on(core), document("a", s="ours"))
    sink_on(core, stamp, Condition.CHANGED, owns="s:ours")
    core.update([{"id": "a", "s": "theirs"}])
    sink_on(core, stamp, Condition.CHANGED)


def test_a_wipe_during_a_run_is_noticed_by_the_next(core):
    sink = sink_on(core)
    deliver(sink, document("a"), document("b"))
    core.wipe()
    sink_on(core, deliver(sink, document("c")), Condition.CHANGED)


def test_a_wrong_address_is_explained(core, solr):
    for url, message in [
        (f"{core.url}x", f'has no core "{core.name}x". Did you mean "{core.name}"'),
        (f"{solr.url}/", "name a core, as in .*/solr/CORE"),
        (solr.url.removesuffix("/solr"), "name a core, as in .*/solr/CORE"),
        (f"{solr.url}/a/b/c", "there is no Solr core at"),
    ]:
        with pytest.raises(RegestaError, match=message):
            SolrWriter(url).schema()
    with pytest.raises(ConfigError, match=f"admin page. The core itself is at {core.url}$"):
        SolrWriter(f"{solr.url}/#/{core.name}/query")


def test_the_address_of_a_handler_stands_for_its_core(core):
    post(f"{core.url}/update/json?commit=true", {"id": "a"})
    assert core.ids() == ["a"]


@pytest.mark.standalone_solr
@pytest.mark.solr
def test_login_and_tls(tmp_path):
    authority, password = trustme.CA(), "s3cret/p@ss"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    keystore = write_keystore(authority.issue_cert("127.0.0.1"), tmp_path / "keys.p12")
    with running_solr(tmp_path / "solr", ("ida", password), keystore, trust) as solr:
        core = solr.create(schema_xml(FIELDS))
        login = {"user": "ida", "password": password}
        tls = {"ca_file": str(tmp_path / "ca.pem")}
        deliver(sink_on(core, **login, **tls), document("a"))
        with_login = core.url.replace("//", "//ida:s3cret%2Fp%40ss@")
        sink = sink_on(core, solr=with_login, **tls)
        assert "s3cret" not in deliver(sink, document("b")) + sink.place
        assert core.ids() == ["a", "b"]
        for table, message in [
            (login, "certificate that is not trusted"),
            (tls, "Check the user and password"),
            (tls | {"solr": with_login.replace("ida", "eva")}, "Check the user and password"),
        ]:
            with pytest.raises(RegestaError, match=message) as raised:
                sink_on(core, **table)
            assert "s3cret" not in str(raised.value)


def write_keystore(certificate, path):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    own = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes())
    encryption = serialization.BestAvailableEncryption(b"secret")
    path.write_bytes(pkcs12.serialize_key_and_certificates(b"solr", key, own, None, encryption))
    return path
