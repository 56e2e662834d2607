import pytest

from regesta.editor.edits import MapField
from support.projects import oai_xml

CSV = "no,name,kind,note\n1,Jug,pot,\n2,,tool,\n3,Weir lock,pot;tool,old\n,Lost,pot,\n"
ALIKE = "<record><n>1</n><a><n>1</n></a><b><n>1</n></b></record>"
MARC = "=001  b17\n=245  10$aWeirs :$bb17 /$cby Ann.\n=650  \\0$aWeirs :\n"


def test_each_segment_has_the_values_after_it_even_where_chains_share_a_line(editing):
    text = (
        "format = 'csv'\nfields.a = { from = ['kind | split(\";\")', 'name | upper'], "
        "then = 'last', when = 'note' }"
    )
    block = editing("a.csv", CSV).preview(text, 3).rules[0].parts[0].block
    chains = (*block.sources, block.then, *block.when)
    assert [[segment.values for segment in chain.segments] for chain in chains] == [
        [["pot;tool"], ["pot", "tool"]],
        [["Weir lock"], ["WEIR LOCK"]],
        [["WEIR LOCK"]],
        [["old"]],
    ]


@pytest.mark.parametrize(
    ("name", "records", "text", "read"),
    [
        ("a.mrk", MARC, "format = 'marc'\nfields.t = '245$ab'", ["245$a", "245$b"]),
        ("a.mrk", MARC, "format = 'marc'\nfields.t = 'field(\"u\")'\nfields.u = '001'", ["001"]),
        ("a.xml", '<record n="1"><n>1</n><m>1</m></record>', "format='xml'\nfields.t='n'", ["n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = 'b/n'", ["b/n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = 'n'", ["n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = './/n'", ["n", "a/n", "b/n"]),
        ("a.xml", ALIKE, "format = 'xml'\nfields.t = { each = 'a', fields.x = 'n' }", ["a/n"]),
        ("a.json", '[{"a": {"n": 1}, "b": {"n": 1}}]', "format='json'\nfields.t='b.n'", ["b.n"]),
        ("a.mrk", MARC, "format = 'marc'\nfields.t = { each = '650', fields.x = '$a' }", ["650$a"]),
    ],
)
def test_a_rule_highlights_the_nodes_that_it_read_and_no_others_with_their_value(
    editing, name, records, text, read
):
    shown = editing(name, records).preview(text)
    assert [
        shown.nodes[session].selector for it in shown.reads["t"] for session in it.nodes
    ] == read


def test_of_marc_fields_with_equal_values_only_those_that_gave_the_value_are_highlighted(editing):
    marc = "=650  \\0$aWeirs$zKent\n=650  \\0$aLocks$zKent\n=650  \\7$aLocks$zKent\n"
    text = "format = 'marc'\nfields.t = '650[ind2=0]$az'\nfields.u.each = '650[ind2=7]'\n"
    reads = editing("a.mrk", marc).preview(f"{text}fields.u.fields.x = '$z'").reads
    assert [(it.value, it.nodes) for it in reads["t"]] == [
        ("Weirs Kent", [4, 5]),
        ("Locks Kent", [7, 8]),
    ]
    assert [it.nodes for it in reads["u.x"]] == [[11]]


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("a.mrk", MARC),
        ("a.xml", oai_xml("oai:x:1", "Weirs", "b1")),
        ("a.xml", '<record xmlns:o="urn:o" o:a="1"><o:b c="2"><d.e>3</d.e></o:b><f/></record>'),
        ("a.json", '[{"a b": 1, "c": [{"d.e": "x"}, {"d.e": "y"}]}]'),
    ],
)
def test_pointing_at_any_value_gives_a_rule_that_finds_it(editing, name, records):
    session = editing(name, records)
    nodes = [node for node in session.preview().nodes if node.value]
    session.edit(*(MapField(f"f{number}", node.selector) for number, node in enumerate(nodes)))
    document = session.preview().document
    assert len(nodes) > 2
    assert [it for n, it in enumerate(nodes) if it.value not in map(str, document[f"f{n}"])] == []
