from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from regesta.formats.xml.oai import OaiSummary, open_envelope, read_reply
from regesta.formats.xml.parser import parse_xml
from regesta.model.record import Context, Header, Place, Record
from support.xml_pages import dc, deleted, live, page, reply

TOKEN = '<resumptionToken completeListSize="7">\n a&amp;b&c </resumptionToken>'


def test_a_reply_gives_its_date_and_token_whatever_its_records_hold():
    misleading = dc("\x0b<error>x</error><resumptionToken>no</resumptionToken>")
    data = f"Warning\n{page(live('a', misleading), TOKEN)}<br>".encode()
    assert read_reply(data) == OaiSummary(
        True,
        "ListRecords",
        "2024-03-01T08:00:00Z",
        [],
        "a&b&c",
        {"completeListSize": "7"},
        True,
        True,
    )


def test_a_reply_gives_its_errors():
    found = read_reply(reply('<error code="badVerb">No.</error><error code="other"/>').encode())
    assert (found.errors, found.has_records) == ([("badVerb", "No."), ("other", "")], False)


def test_a_cut_reply_is_never_whole_and_gives_no_half_token():
    data = page(live("a"), TOKEN).encode().strip()
    replies = [read_reply(data[:length]) for length in range(len(data))]
    assert {(found.whole, found.token) for found in replies} == {(False, ""), (False, "a&b&c")}


def test_a_web_page_is_no_reply():
    assert read_reply(b"<html><header>Are you human?</header></html>") == OaiSummary()


def test_a_common_envelope_is_opened_without_a_parser():
    data = live("a&amp;b", "\n <x/> ").encode()
    header, start, end = open_envelope(data)
    assert (header, data[start:end]) == (Header("a&b"), b"<x/>")
    assert open_envelope(deleted("a").encode()) is None


texts = st.lists(
    st.sampled_from(["a", "ü", " ", "\n", "\r\n", "&amp;", "&#65;", "<!--c-->", "\x0b", "&", ":"]),
    max_size=3,
).map("".join)
spaces = st.sampled_from(["", "\n  "])


@given(
    st.sampled_from(["", "", ' status="deleted"']),
    texts,
    st.lists(st.tuples(st.sampled_from(["datestamp", "setSpec"]), texts), max_size=3),
    spaces,
    st.sampled_from(["", "", "<about><metadata><y/></metadata></about>"]),
)
def test_the_quick_reading_agrees_with_the_parser_or_declines(status, id, parts, space, about):
    rest = "".join(f"<{name}>{text}</{name}>{space}" for name, text in parts)
    data = (
        f"<record>{space}<header{status}><identifier>i{id}</identifier>{rest}</header>"
        f"<metadata>{space}<x><metadata>t</metadata></x>{space}</metadata>{about}</record>"
    ).encode()
    if opened := open_envelope(data):
        parsed = parse_xml(Record(data, Context("xml", "oai"), Place("test")))
        header, start, end = opened
        assert (header, parsed.deleted, parsed.repairs) == (parsed.header, False, ())
        assert data[start:end] == etree.tostring(parsed.body, with_tail=False)
