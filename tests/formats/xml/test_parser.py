import pytest
from lxml import etree

from regesta.formats.xml import parser
from regesta.formats.xml.parser import to_data
from regesta.model.record import Header
from support.xml_pages import DC, collection, dc, live, page, read


@pytest.mark.parametrize(
    ("written", "text", "repair"),
    [
        ("a\x0bb &amp; 𠮷", "ab & 𠮷", parser.CONTROL_CHARACTERS),
        ("a&#x1F;b&#0;&#9;c", "ab\tc", parser.CONTROL_CHARACTERS),
        ("R&D &amp; ?a=1&b=2 <![CDATA[&]]>", "R&D & ?a=1&b=2 &", parser.BARE_AMPERSANDS),
        ("F&auml;hre&nbsp;&lt;", "Fähre\xa0<", parser.HTML_ENTITIES),
        ("&#55362;&#57271;", "𠮷", parser.SURROGATE_PAIRS),
        ("<dcterms:x>a</dcterms:x>", "a", parser.UNDECLARED_PREFIXES),
    ],
)
def test_a_repair_is_made_and_named(written, text, repair):
    outcome = read(collection(written))
    assert (outcome.texts, outcome.notices) == ([text], [repair])


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("<i>open", parser.ILL_FORMED),
        ("<my:x/>", parser.ILL_FORMED),
        ("&nothing;", parser.UNKNOWN_ENTITY),
        ("<a>" * 300 + "</a>" * 300, parser.TOO_DEEP),
    ],
)
def test_what_cannot_be_repaired_is_rejected_under_its_key(written, cause):
    outcome = read(page(live("a", dc(written)), live("b")))
    assert [(reject.cause, reject.key) for reject in outcome.rejects] == [(cause, "a")]
    assert outcome.texts == ["b"]


def test_a_text_may_be_longer_than_libxml2_allows_by_default():
    long = "x" * 11_000_000
    outcome = read(collection(long, long + "<a>" * 300 + "</a>" * 300))
    assert (outcome.texts == [long], outcome.causes) == (True, [parser.TOO_DEEP])


def test_internal_entities_are_expanded_also_in_namespaces():
    doctype = f'<!DOCTYPE list [<!ENTITY town "Ulm"><!-- ]> --><!ENTITY dc "{DC}">]>'
    outcome = read(f'{doctype}<list xmlns:d="&dc;"><item><d:title>&town;</d:title></item></list>')
    assert (outcome.formats, outcome.texts) == (["dc"], ["Ulm"])


def test_no_external_entity_or_dtd_is_read(tmp_path):
    (tmp_path / "text").write_text("private")
    (tmp_path / "dtd").write_text('<!ENTITY other "private">')
    folder = tmp_path.as_uri()
    doctype = f'<!DOCTYPE collection SYSTEM "{folder}/dtd" [<!ENTITY text SYSTEM "{folder}/text">]>'
    outcome = read(doctype + collection("&text;", "&other;", "c"))
    assert (outcome.texts, outcome.causes) == (["c"], [parser.UNKNOWN_ENTITY] * 2)


def test_entities_expand_only_so_far():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    outcome = read(f'<!DOCTYPE collection [<!ENTITY e0 "ha">{entities}]>{collection("&e9;", "b")}')
    assert (outcome.texts, outcome.causes) == (["b"], [parser.ENTITIES_TOO_LARGE])


def test_a_language_from_outside_the_record_is_inherited():
    body = read('<list xml:lang="sv"><item/></list>', record="item").parsed[0].body
    assert body.xpath("ancestor::*/@xml:lang") == ["sv"]


def test_the_header_is_read_without_its_padding():
    header = "<identifier>\n x </identifier><datestamp>2024</datestamp><setSpec>s</setSpec>"
    outcome = read(
        page(f"<record><header>{header}</header><metadata>{dc('a')}</metadata></record>")
    )
    assert outcome.parsed[0].header == Header("x", "2024", ("s",))


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (live("a", ""), parser.NO_METADATA),
        (live("", dc("a")), parser.NO_IDENTIFIER),
        (live("a", dc("one") + dc("two")), parser.SEVERAL_PAYLOADS),
    ],
)
def test_an_oai_record_needs_an_identifier_and_one_payload(record, cause):
    assert read(page(record)).causes == [cause]


def test_an_element_becomes_data_with_a_list_for_each_child():
    element = etree.fromstring(
        '<a xmlns:x="urn:x" id="1" x:id="2" x:href="h">\n <b>one</b><c/>'
        '<p xml:lang="en">An <i>old</i> mill</p></a>'
    )
    assert to_data(element) == {
        "@id": "1",
        "@x:id": "2",
        "@href": "h",
        "b": ["one"],
        "c": [""],
        "p": [{"@xml:lang": "en", "#text": "An old mill", "i": ["old"]}],
    }
