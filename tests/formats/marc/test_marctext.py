from unicodedata import normalize

import pytest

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
