"""The splitter against lxml, and against damage."""

import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from regesta.errors import InputError
from regesta.formats.format import ReadOptions
from regesta.formats.xml import window
from regesta.formats.xml.splitter import split
from support.xml_pages import DC, MARC, group_pieces, live, marc, page, read

CONTENT = [
    "text",
    "record ü!?",
    "&amp;&#x20BB7;&gt;",
    "<!-- </record> <record> -->",
    "<![CDATA[</record><record><!-- ]]>",
    "<?pi </record> ?>",
    "<records/><recordx>1</recordx>",
    '<f a=">" b=\'"/>\'/>',
    "<p:f p:a='record'>x</p:f>",
    "\n" * 700,
]
BETWEEN = ["", "\n  ", "<!-- <record> -->", "<?pi <record>?>", " " * 900]
bodies = st.lists(st.sampled_from(CONTENT), max_size=5).map("".join)
records = st.tuples(
    st.sampled_from(BETWEEN),
    st.sampled_from(["", ' type="a>b"', "\n xmlns:p='urn:inner'", ' xml:lang="de"']),
    bodies,
    st.sampled_from(["", " \n"]),
)


def contents(element):
    return [(e.tag, dict(e.attrib), e.text, e is not element and e.tail) for e in element.iter()]


@settings(max_examples=300)
@given(st.lists(records, min_size=1, max_size=6), st.integers(1, 400), st.booleans(), st.booleans())
def test_records_equal_those_of_lxml_at_any_chunk_size(drawn, chunk, in_oai, is_named):
    written = [
        (gap, f'<record xmlns="{MARC}"{attributes}>{body}</record{space}>')
        for gap, attributes, body, space in drawn
    ]
    body = "".join(gap + (live("x", text) if in_oai else text) for gap, text in written)
    data = f'<all xmlns:p="urn:outer"><ListRecords>{body}</ListRecords></all>'.encode()
    if not in_oai:
        data = data.replace(b"ListRecords", b"list")
    whole = etree.fromstring(data, etree.XMLParser(remove_comments=True, remove_pis=True))
    options = ReadOptions(record="record" if is_named else None)
    with patch.multiple(window, CHUNK_BYTES=chunk, LOOKAHEAD_BYTES=1000 if in_oai else 8):
        outcome = group_pieces(split(io.BytesIO(data), "input", options))
    expected = [contents(element) for element in whole.iter(f"{{{MARC}}}record")]
    assert [contents(parsed.body) for parsed in outcome.parsed] == expected
    assert outcome.rejects == outcome.notices == []
    assert all(data.startswith(record.data, record.place.offset) for record in outcome.records)


def in_sru(id):
    return f"<record><recordData>{marc(id)}</recordData></record>"


def item(id):
    return f"<item><kind>x</kind><name>{id}</name></item>"


KINDS = {
    "marcxml": ("<collection>{}</collection>", marc, None),
    "lido": ("<lidoWrap>{}</lidoWrap>", "<lido><lidoRecID>{}</lidoRecID></lido>".format, None),
    "dc": (
        f'<list xmlns:d="{DC}">{{}}</list>',
        "<record><d:title>{}</d:title></record>".format,
        None,
    ),
    "oai dc": (page("{}").strip(), live, None),
    "oai marcxml": (page("{}").strip(), lambda id: live(id, marc(id)), None),
    "sru": ("<searchRetrieveResponse><records>{}</records></searchRetrieveResponse>", in_sru, None),
    "by name": ("<all><list>{}</list></all>", item, "item"),
    "by path": ("<all><list>{}</list></all>", item, "list/item"),
}
IDS = ["AAA", "BBB", "CCC"]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=200)
@given(data=st.data())
def test_damage_never_costs_a_neighbour_and_no_loss_goes_unreported(kind, data):
    frame, write, element = KINDS[kind]
    written, victim = [write(id) for id in IDS], data.draw(st.integers(0, 2))
    start = data.draw(st.integers(0, len(written[victim]) - 1))
    end = start + data.draw(st.sampled_from([0, 1, 2, 9]))
    noise = data.draw(st.sampled_from(["", "<", ">", '"', "x", "/", " "]))
    written[victim] = written[victim][:start] + noise + written[victim][end:]
    outcome = read(frame.format("\n".join(written)), record=element)
    neighbours = [id for id in IDS if id != IDS[victim]]
    assert [text for text in outcome.texts if text in neighbours] == neighbours
    assert len(outcome.records) + len(outcome.rejects) >= 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_anywhere_gives_its_whole_records_and_one_reject_without_a_key(kind):
    frame, write, element = KINDS[kind]
    document = frame.format("\n".join(map(write, IDS)))
    for length in range(1, len(document)):
        kept = document[:length]
        whole = [id for id in IDS if write(id).removesuffix("</record>" * (kind == "sru")) in kept]
        try:
            outcome = read(kept, record=element)
        except InputError:
            assert not whole
        else:
            assert (outcome.texts, [reject.key for reject in outcome.rejects]) == (whole, [None])
