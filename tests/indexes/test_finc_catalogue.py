"""Four real sources side by side in one Solr core with the Finc fields."""

import json

from regesta.model.query import Query
from regesta.model.schema_loader import load_schema
from regesta.sinks.registry import open_sink

K10PLUS_EXTRA = """
[fields]
collection = '935$a'
"""

SOURCES = {
    "67": ("oai/fotothek-dc-europeana.xml", "Deutsche Fotothek", []),
    "5": ("oai/degruyter-marcxml.xml", "de Gruyter", []),
    "4": ("oai/ebl-marcxml.xml", "Ebook Library", []),
    "0": ("marc/k10plus.xml.gz", "K10plus", ["-m", "marc-finc", "-m", "k10plus.toml"]),
}


def test_four_sources_are_found_by_title_author_isbn_and_facet(
    regesta, shared, finc_core, tmp_path
):
    (tmp_path / "k10plus.toml").write_text(K10PLUS_EXTRA)
    for source_id, (file, name, layers) in SOURCES.items():
        params = ["--param", f"source_id={source_id}", "--param", f"mega_collection={name}"]
        done = regesta("convert", shared / "data" / file, *layers, *params, "-o", finc_core.url)
        assert done.status == 0, done.stderr

    def records(query):
        found = finc_core.documents(query, fl="source_id,record_id")
        return sorted((it["source_id"], it["record_id"]) for it in found)

    def facet(field, query="*:*"):
        params = {"facet": "true", "facet.field": field, "facet.mincount": 1, "json.nl": "map"}
        return finc_core.select(query, rows=0, **params)["facet_counts"]["facet_fields"][field]

    pilgrims = ("67", "oai::a8450::obj|00003676|df_hauptkatalog_0147181")
    assert records('title:"Wallfahrer am Grabe"') == [pilgrims]
    assert records('title:"Instrumente des strategischen Managements"') == [("5", "17487")]
    assert records('title:"sand pebbles"') == [("4", "EBL155778")]
    assert records("title:(+Gelehrtenschulen +Wurttemberg)") == [("0", "1075386055")]

    assert pilgrims in records("author:Bantzer")
    assert records("author:Ellickson") == [("5", "235533")]
    assert records('author:"Van Sickle"') == [("4", "EBL180868")]
    assert records("author:Stelzl") == [("0", "1618085891")]

    assert records('isbn:"978-3-11-035307-5"') == [("5", "17487")]
    assert records("isbn:9780795305122") == [("4", "EBL155778")]
    assert records("isbn:3843410259") == [("0", "1618085891")]

    counts = {"K10plus": 719, "Deutsche Fotothek": 31, "de Gruyter": 10, "Ebook Library": 3}
    assert facet("mega_collection") == counts
    assert facet("format", "source_id:67") == {"ElectronicVisualMedia": 31}
    assert facet("format", "source_id:(4 5)") == {"eBook": 13}
    assert facet("source_id", "collection:mteo") == {"0": 159}  # from the second layer

    catalogue = open_sink({"solr": finc_core.url}, tmp_path, load_schema("finc"))
    hits = catalogue.reader().search(Query("mckenna 978-0-7953-0512-2 pebbles"))
    catalogue.close()
    assert [hit.id for hit in hits.best] == ["finc-4-EBL155778"]


def test_a_document_that_solr_refuses_is_the_only_reject(regesta, finc_core, tmp_path):
    dates = ["2020-01-01T00:00:00Z", "yesterday", "2021-01-01T00:00:00Z"]
    lines = [json.dumps({"id": str(n), "first_indexed": date}) for n, date in enumerate(dates)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    done = regesta("convert", "in.jsonl", "-o", finc_core.url)
    assert (done.status, finc_core.ids()) == (3, ["0", "2"])
    assert 'Solr refused the field "first_indexed"' in done.stderr
