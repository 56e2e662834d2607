import pytest

from regesta.errors import InputError
from regesta.formats.xml import causes, extraction
from support.xml_pages import deleted, live, page, read

FINDING_AID = """<ead xml:lang="nl"><archdesc><dsc>
<c01 id="s1"><c02 id="f1"><c03><did>item</did></c03><did>file</did></c02><did>series</did></c01>
<c01><did>other</did></c01>
</dsc></archdesc></ead>"""
SHELF = """<shelf><about><item>x</item></about>
<list><item><n>a</n></item><item><n>b</n></item></list></shelf>"""


@pytest.mark.parametrize(
    ("record", "texts"),
    [
        ("item", ["x", "a", "b"]),
        ("list/item", ["a", "b"]),
        ("/shelf/list/item", ["a", "b"]),
        ("about,n", ["x", "a", "b"]),
        ("my:n", ["a", "b"]),
    ],
)
def test_records_go_by_name_or_by_path(record, texts):
    assert read(SHELF, record=record).texts == texts


def test_nested_records_come_in_order_without_their_children():
    outcome = read(FINDING_AID, record="c[0-9]*")
    assert ["".join(p.body.itertext()) for p in outcome.parsed] == [
        "series",
        "file",
        "item",
        "other",
    ]
    assert [record.context.parent for record in outcome.records] == ["", "s1", "f1", ""]
    assert {record.context.language for record in outcome.records} == {"nl"}


def test_children_do_not_wait_for_their_parent_without_bound(monkeypatch):
    monkeypatch.setattr(extraction, "_WAITING_BYTES", 0)
    outcome = read(FINDING_AID, record="c[0-9]*")
    assert outcome.texts == ["item", "file", "series", "other"]
    assert [record.context.parent for record in outcome.records] == ["f1", "s1", "", ""]


def test_the_neighbours_of_an_unclosed_record_are_not_its_children():
    outcome = read('<list><c id="1">a<c id="2">b</c></list>', record="c")
    assert (outcome.texts, outcome.causes) == (["b"], [causes.NO_END_TAG])
    assert outcome.records[0].context.parent == ""


def test_naming_the_payload_keeps_headers_and_deletions():
    outcome = read(page(live("x", "<mods><note>a</note></mods>"), deleted("y")), record="mods")
    assert [(p.header.id, p.deleted) for p in outcome.parsed] == [("x", False), ("y", True)]


def test_records_may_lie_inside_a_payload():
    outcome = read(page(live("x", "<mets><mods>a</mods><mods>b</mods></mets>")), record="mods")
    assert outcome.texts == ["a", "b"]


@pytest.mark.parametrize(
    ("document", "record", "advice"),
    [
        (SHELF, None, "--record 'list/item'"),
        (FINDING_AID, None, r"--record 'c\[0-9\]\*'"),
        ("<export><book><title>a</title><year>1</year></book></export>", None, "--record 'book'"),
        (SHELF, "Item", 'no element "Item". Did you mean "item"'),
        (SHELF, "zzz", "Try --record 'list/item'"),
        (page(live("x", "<mods><n a='1'/><n/></mods>") * 2), "zzz", "Try --record 'mods'"),
    ],
)
def test_the_record_element_is_suggested(document, record, advice):
    with pytest.raises(InputError, match=advice):
        read(document, record=record)
