"""One `Query`, answered alike by every engine, and by a Finc core with its own fields."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.model.query import Query
from regesta.model.schema import OPEN
from regesta.model.schema_loader import load_schema
from regesta.sinks.registry import open_sink
from support.engines import ENGINES, new_sink
from support.sinks import deletion, deliver, document
from support.solr import create_finc_core, schema_xml

LONG_TITLE = " ".join(f"word{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(60))
CATALOGUE = [
    document("note", title="Trade routes", topic=["Salt", "Salt mines"], contents=["On salt"]),
    document("salt", title="A short history of salt and rye bread", author=["Müller, Zoë"]),
    document("rye", title="Bread from rye", author=["Ørsted, Åse"], isbn=["9783161484100"]),
    document("finc-7-b17", title="Straße der Ölmühlen", record_id="AB-1234/5", issn=["0317-8471"]),
    document("jp", title="東日本大震災の記録", topic=["Tsunami warning", "Harbour"]),
    document("ru", title="Война и мир", fullrecord="confidential"),
    document("ops", title="War and peace or not", lccn="85-2"),
    document("long", title=LONG_TITLE),
    document("gone", title="Salt"),
    deletion("gone"),
]


@pytest.fixture(scope="module", params=[*ENGINES, "finc"])
def catalogue(request, tmp_path_factory):
    if request.param == "finc":
        table = {"solr": create_finc_core(request.getfixturevalue("solr").create).url}
    else:
        table = new_sink(request, request.param)
    sink = open_sink(table, tmp_path_factory.mktemp("search"), load_schema("finc"))
    if request.param == "solr":
        sink.add(sink.additions(()))
        sink.close()
    sink.open(None)
    deliver(sink, *CATALOGUE)
    with closing(sink), closing(sink.reader()) as reader:
        yield reader


def found(index, text, **more):
    return [hit.id for hit in index.search(Query(text, **more)).best]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("salt", ["salt", "note"]),
        ("SALT muller", ["salt"]),
        ("zoe", ["salt"]),
        ("Mu\u0308ller", ["salt"]),
        ("orsted ase", ["rye"]),
        ("strasse olmuhlen", ["finc-7-b17"]),
        ("ВОЙНА", ["ru"]),
        ("salt tsunami", []),
        ('"rye bread"', ["salt"]),
        ('"bread rye"', []),
        ('"warning harbour"', []),
        ("9783161484100", ["rye"]),
        ("978-3-16-148410-0", ["rye"]),
        ("978 3 16 148410 0", ["rye"]),
        ("bread 978-3-16-148410-0", ["rye"]),
        ("03178471", ["finc-7-b17"]),
        ("0317-8471", ["finc-7-b17"]),
        ("finc-7-b17", ["finc-7-b17"]),
        ("finc7b17", ["finc-7-b17"]),
        ("ab12345", ["finc-7-b17"]),
        ("大震災", ["jp"]),
        ("東日本 記録", ["jp"]),
        ("震本", []),
        ("confidential", []),
        (LONG_TITLE, ["long"]),
        ("war AND peace OR NOT", ["ops"]),
        ("salt OR tsunami", []),
        ("-tsunami +harbour", ["jp"]),
        ("title:salt", []),
        ("*:*", []),
        ("sal*", []),
        ("{!lucene}tsunami", []),
        ("${tsunami}", ["jp"]),
        ('(tsunami\\ "', ["jp"]),
    ],
)
def test_a_search_finds(catalogue, text, ids):
    assert found(catalogue, text) == ids


def test_hits_are_counted_and_paged(catalogue):
    hits = catalogue.search(Query("salt"))
    assert hits.best[0].score > hits.best[1].score > 0
    assert found(catalogue, "salt", limit=1, offset=1) == ["note"]
    assert found(catalogue, "salt", offset=5) == []
    everything = catalogue.search(Query("", limit=0))
    assert (everything.total, everything.best) == (8, [])


@settings(max_examples=40)
@given(st.text(st.sampled_from([*'"\\/(){}[]^~*?:!+-&|$ a1x震é²'])) | st.text(max_size=30))
def test_no_text_is_an_error_or_matches_everything(catalogue, text):
    assert catalogue.search(Query(f"{text} tsunami")).total <= 1


@pytest.mark.parametrize("engine", ENGINES)
def test_under_an_open_schema_all_text_is_searched(request, tmp_path, engine):
    table = new_sink(request, engine)
    if engine == "solr":
        core = request.getfixturevalue("solr_core")(
            schema_xml('<dynamicField name="*" type="text" multiValued="true"/>')
        )
        table = {"solr": core.url}
    sink = open_sink(table, tmp_path, OPEN)
    sink.open(None)
    coin = document("1", mint={"place": ["Trier"]}, year=312, **{"Object Name": "Follis"})
    deliver(sink, coin, document("2", note="ISBN 9783161484100"))
    assert [found(sink.reader(), text) for text in ("trier follis 312", "978-3-16-148410-0")] == [
        ["1"],
        ["2"],
    ]
    sink.close()
