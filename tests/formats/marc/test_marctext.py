from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.formats.marc.marctext import looks_like
from support.marc import lines, pieces, read

TWO = r"""=LDR  00000nam\a2200000\i\4500
=001  t1
=008  240115s1998\\\\xx
=245  1\$aWeirs

=LDR  00000dam\a2200000\i\4500
=001  t2
"""
EXPECTED = [["001t1", "008240115s1998    xx", "2451 $aWeirs"], ["001t2"]]


@pytest.mark.parametrize(
    "text",
    [
        TWO,
        "\ufeff" + TWO.replace("\n", "\r\n"),
        TWO.replace("\n", "\r"),
        TWO.replace("\n\n", "\n"),
        TWO.replace("\n", "\n\n"),
        TWO.replace("\n", "\n    "),
        TWO.replace("\\", " "),
        TWO.replace("\n", "  \n"),
        TWO.rstrip(),
    ],
)
def test_layout_does_not_matter(text):
    assert looks_like(text.encode())
    found = read(text.encode(), "marctext")
    assert [lines(parsed) for parsed in found] == EXPECTED
    assert [(parsed.deleted, parsed.repairs) for parsed in found] == [(False, ()), (True, ())]


def test_a_record_knows_its_line():
    assert [piece.place.line for piece in pieces(TWO.encode(), "marctext")] == [1, 6]


def test_the_leader_may_be_absent():
    found = read("=001  t1\n=245  00$aFlüsse\n\n=001  t2\n".encode(), "marctext")
    assert [lines(parsed) for parsed in found] == [["001t1", "24500$aFlüsse"], ["001t2"]]
    assert found[0].repairs == ()


def test_mnemonics_are_spelt_out():
    line = rb"=500  \\$a{dollar}5, C:\maps, {Lstrok}{acute}od{acute}z, {lcub}acute{rcub} {other}"
    [parsed] = read(line, "marctext")
    assert normalize("NFC", lines(parsed)[0]) == r"500  $a$5, C:\maps, Łódź, {acute} {other}"


def test_a_wrapped_line_continues_its_field():
    [parsed] = read(b"=245  00$aWeirs and\n  locks\n=500  \\\\$aMap", "marctext")
    assert lines(parsed) == ["24500$aWeirs and locks", "500  $aMap"]
    assert parsed.repairs == ("wrapped line joined to its field",)


def test_other_text_is_rejected_apart_from_the_records():
    heading, *found = read(b"New books\n" + TWO.encode(), "marctext")
    assert (heading, [lines(parsed) for parsed in found]) == (
        "a line is not a MARC field",
        EXPECTED,
    )


def test_a_mistyped_field_rejects_its_record():
    assert read(b"=001  t1\n=24  00$aWeirs", "marctext") == ["a line is not a MARC field"]


ALEPH = """\
000000801 FMT   L BK
000000801 LDR   L ^^^^^nam^a22^^^^^^a^4500
000000801 008   L 240115s1998^^^^xx
000000801 020   L $$c$12.00 {net}
000000801 2451  L $$aWeirs /$$cAnn
000000801 5050  L $$aOne
000000801 5050  L $$9^^$$atwo
000000801 5050  L $$9^$$gthree
000000802 LDR   L -----nam-a22------a-4500
000000802 001   L t2
000000802 DEL   L $$aY
"""


@pytest.mark.parametrize("text", [ALEPH, "\ufeff" + ALEPH.replace("\n", "\r\n\r\n")])
def test_aleph_sequential_is_read_and_its_system_number_stands_in_for_001(text):
    assert looks_like(text.encode())
    first, second = read(text.encode(), "marctext")
    assert lines(first) == [
        *("001000000801", "FMTBK", "008240115s1998    xx", "020  $c$12.00 {net}"),
        *("2451 $aWeirs /$cAnn", "5050 $aOne two$gthree"),
    ]
    assert first.body.leader == second.body.leader == "     nam a22      a 4500"
    assert (first.deleted, first.repairs) == (False, ())
    assert (lines(second)[0], second.deleted) == ("001t2", True)


LEADER = "00000nam a2200000 i 4500"
DUMPS = {
    "yaz": f"{LEADER}\n001 t1\n008 240115s1998    xx\n020    $c $12.00\n"
    "245 1  $a Weirs / $c Ann\n650  0 $a Weirs\n",
    "marc4j": f"LEADER {LEADER}\n001 t1\n008 240115s1998    xx\n020   $c$12.00\n"
    "245 1 $aWeirs /$cAnn\n650  0$aWeirs\n",
    "MARC::Record": f"LDR {LEADER}\n001     t1\n008     240115s1998    xx\n020    _c$12.00\n"
    "245 1  _aWeirs /\n       _cAnn\n650  0 _aWeirs\n",
    "bars": f"000 {LEADER}\n001 t1\n008 240115s1998####xx\n020 __ |c $12.00\n"
    "245 1_ |a Weirs / |c Ann\n650 _0 |a Weirs\n",
    "daggers and tabs": f"LDR\t{LEADER}\n001\tt1\n008\t240115s1998    xx\n020\t##\t‡c$12.00\n"
    "245\t1#\t‡aWeirs /‡cAnn\n650\t#0\t‡aWeirs\n",
    "indicators after the tag": f"LDR {LEADER}\n001 t1\n008 240115s1998    xx\n020   $c$12.00\n"
    "2451  $aWeirs /$cAnn\n650 0 $aWeirs\n",
    "indicators apart": f"LDR {LEADER}\n001 t1\n008 240115s1998    xx\n020     ǂc $12.00\n"
    "245 1   ǂa Weirs / ǂc Ann\n650   0 ǂa Weirs\n",
    "a column for each indicator": f"LDR\t\t\t{LEADER}\n001\t\t\tt1\n008\t\t\t240115s1998    xx\n"
    "020\t\t\t$c$12.00\n245\t1\t \t$aWeirs /$cAnn\n650\t\t0\t$aWeirs\n",
    "no first $a": f"LEADER {LEADER}\n001    t1\n008    240115s1998    xx\n020    |c$12.00\n"
    "245 1  Weirs /|cAnn\n650  0 Weirs\n",
}


@pytest.mark.parametrize("tool", DUMPS)
@pytest.mark.parametrize("between", ["", "\n", "-----\n"])
def test_line_dumps_are_read(tool, between):
    data = (DUMPS[tool] + between + DUMPS[tool]).encode()
    assert looks_like(data)
    first, second = read(data, "marctext")
    assert lines(first) == [
        *("001t1", "008240115s1998    xx", "020  $c$12.00", "2451 $aWeirs /$cAnn", "650 0$aWeirs")
    ]
    assert (first.body.leader, first.repairs, second) == (LEADER, (), first)


@pytest.mark.parametrize("text", [ALEPH, DUMPS["bars"]])
def test_no_break_spaces_from_a_web_page_are_spaces(text):
    copied = text.replace(" ", "\xa0").encode()
    assert looks_like(copied)
    assert read(copied, "marctext") == read(text.encode(), "marctext")


def test_an_amount_is_no_subfield_but_a_link_is():
    [found] = read(b"001 a\n020   $cUS$1,200.00$qpbk\n863 40$81.10$a7\n", "marctext")
    assert [list(field.subfields) for field in found.body.fields[1:]] == [
        [("c", "US$1,200.00"), ("q", "pbk")],
        [("8", "1.10"), ("a", "7")],
    ]


def test_the_format_and_system_number_of_an_aleph_catalogue_are_fields_of_their_own():
    [found] = read(b"FMT   BK\n001   a\n24510 |a Weirs\nSYS   000801\n", "marctext")
    assert lines(found) == ["FMT  $aBK", "001a", "24510$aWeirs", "SYS  $a000801"]


def test_a_second_001_starts_a_record_where_there_are_no_leaders():
    found = read(b"001 a\n245 10 $a One\n001 b\n245 10 $a Two\n", "marctext")
    assert [lines(it) for it in found] == [["001a", "24510$aOne"], ["001b", "24510$aTwo"]]


@pytest.mark.parametrize(
    "table",
    [
        "id\ttitle\n001\tMap\n002\tPlan\n",
        "100 maps,1\n200 plans,2\n",
        "id\tprice\n101\t$12.00\n102\t$3.50\n",
        "id | title\n101 |Map\n102 |Plan\n",
    ],
)
def test_a_table_that_starts_with_three_digits_is_no_line_dump(table):
    assert not looks_like(table.encode())


WORDS = st.text("abcXYZ019ä中.,/ ", min_size=1, max_size=12).map(str.strip).filter(bool)
FIELDS = st.tuples(
    st.sampled_from(["020", "245", "650", "LOK"]),
    st.text(" 014rv", min_size=2, max_size=2),
    st.lists(st.tuples(st.sampled_from("abz06"), WORDS), min_size=1, max_size=3),
)


@pytest.mark.parametrize(
    ("start", "line", "subfield"),
    [
        (f"000000007 LDR   L {LEADER}\n000000007 001   L x", "000000007 {}{} L {}", "$${}{}"),
        (f"{LEADER}\n001 x", "{} {}{}", " ${} {}"),
        (f"LEADER {LEADER}\n001 x", "{} {}{}", "‡{}{}"),
    ],
)
@given(st.lists(FIELDS, min_size=1, max_size=4))
def test_any_fields_are_read_back_from_each_layout(start, line, subfield, fields):
    def spelt(line, subfield):
        return [
            line.format(tag, indicators, "".join(subfield.format(*it) for it in subfields))
            for tag, indicators, subfields in fields
        ]

    [parsed] = read("\n".join([start, *spelt(line, subfield)]).encode(), "marctext")
    assert lines(parsed) == ["001x", *spelt("{}{}{}", "${}{}")]


@given(st.sampled_from([ALEPH, *DUMPS.values()]), st.integers(0, 150), st.binary(max_size=4))
def test_damage_never_spoils_the_last_record(text, at, damage):
    data = text.encode()
    last = read(data, "marctext")[-1]
    assert read(data[:at] + damage + data[at + 2 :] + b"\n\n" + data, "marctext")[-1] == last
