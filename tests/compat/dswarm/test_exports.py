import json

import pytest
from lxml import etree

import regesta
from regesta.errors import ConfigError
from support.dswarm import OUT, RDF, mapping, project, save

URI = "http://example.org/book/1"
BOOK = f"<r uri='{URI}'><t>A &amp; ]]&gt;</t><s>x</s><by><n>Weir</n></by><by><n>Lock</n></by></r>"
FLAT = (
    mapping("uri", "rdf:about"),
    mapping("t/rdf:value", "title"),
    mapping("s/rdf:value", "topic"),
)
NESTED = (*FLAT, mapping("by/n/rdf:value", "people/ex:name"))
NAME = "http://example.org/terms#name"


def export(folder, media_type, records=BOOK, mappings=NESTED):
    (folder / "in.xml").write_text(f"<all>{records}</all>")
    saved = save(folder / "project.json", project(*mappings, multivalue=["topic"]))
    report = regesta.convert(folder / "in.xml", folder / "out", mapping=saved, to=media_type)
    assert not report.rejected, report.causes
    return (folder / "out").read_bytes()


def tree(element):
    return element.tag, [tree(child) for child in element] or element.text


def test_a_single_record_is_the_root_of_the_xml(tmp_path):
    person = [
        (f"{{{OUT}}}people", [("{http://example.org/terms}name", n)]) for n in ("Weir", "Lock")
    ]
    assert tree(etree.fromstring(export(tmp_path, "application/xml"))) == (
        f"{{{OUT}}}Book",
        [(f"{{{OUT}}}title", "A & ]]>"), (f"{{{OUT}}}topic", "x"), *person],
    )


def test_several_records_are_wrapped_and_may_have_a_class_of_their_own(tmp_path):
    records = "<r class='http://example.org/terms#Map'/><r/>"
    xml = export(tmp_path, "application/xml", records, [mapping("class", "rdf:type")])
    children = [("{http://example.org/terms}Map", None), (f"{{{OUT}}}Book", None)]
    assert tree(etree.fromstring(xml)) == (f"{{{OUT}}}Books", children)


def test_attributes_of_one_name_keep_their_namespaces(tmp_path):
    rules = [mapping("t/rdf:value", "dc:title"), mapping("s/rdf:value", "ex:title")]
    root = etree.fromstring(export(tmp_path, "application/xml", mappings=rules))
    tags = ["{http://purl.org/dc/elements/1.1/}title", "{http://example.org/terms}title"]
    assert [child.tag for child in root] == tags
    plain = export(tmp_path, "application/json", mappings=rules)
    assert json.loads(plain) == [{"title": ["A & ]]>", "x"]}]


def test_solr_xml_has_a_doc_for_a_lone_record_without_an_id(tmp_path):
    root = etree.fromstring(export(tmp_path, "application/solr+update+xml"))
    fields = [(field.get("name"), field.text) for field in root.iterfind("doc/field")]
    assert (root.tag, fields) == ("add", [("title", "A & ]]>"), ("topic", "x")])


def test_solr_xml_warns_that_it_leaves_out_nested_fields(tmp_path):
    (tmp_path / "in.xml").write_text(BOOK)
    settings = {
        "mapping": save(tmp_path / "p.json", project(*NESTED)),
        "to": "application/solr+update+xml",
    }
    report = regesta.convert(tmp_path / "in.xml", tmp_path / "out", **settings)
    assert report.warnings == {'Solr update XML leaves out the nested field "people"'}


PLAIN = {"title": "A & ]]>", "topic": "x", "people": [{"name": "Weir"}, {"name": "Lock"}]}
TYPED = {f"{RDF}type": f"{OUT}Book", f"{OUT}title": "A & ]]>", f"{OUT}topic": "x"}


@pytest.mark.parametrize(
    ("media_type", "expected"),
    [
        ("json", [PLAIN]),
        ("jsc+json", [PLAIN | {"topic": ["x"]}]),
        ("jsc+ldj", PLAIN | {"topic": ["x"]}),
        ("gdm+simple+short+json", [{URI: PLAIN}]),
        ("gdm+simple+json", [{URI: TYPED | {f"{OUT}people": [{NAME: "Weir"}, {NAME: "Lock"}]}}]),
        (
            "gdm+compact+json",
            [
                {
                    URI: [
                        *({k: v} for k, v in TYPED.items()),
                        {f"{OUT}people": [[{NAME: "Weir"}], [{NAME: "Lock"}]]},
                    ]
                }
            ],
        ),
    ],
)
def test_each_json_type_has_its_shape(tmp_path, media_type, expected):
    assert json.loads(export(tmp_path, f"application/{media_type}")) == expected


def test_gdm_lists_statements(tmp_path):
    (only,) = json.loads(export(tmp_path, "application/gdm+json"))
    assert only[URI][0] == {
        "order": 1,
        "s": {"uri": URI},
        "p": f"{RDF}type",
        "o": {"uri": f"{OUT}Book"},
    }
    assert only[URI][-2:] == [
        {"order": 2, "s": {"uri": URI}, "p": f"{OUT}people", "o": {"id": 2}},
        {"order": 1, "s": {"id": 2}, "p": NAME, "o": {"v": "Lock"}},
    ]


def test_another_type_is_refused_by_name(tmp_path):
    with pytest.raises(ConfigError, match='does not write the export type "text/turtle"'):
        export(tmp_path, "text/turtle")
