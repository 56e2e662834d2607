import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.formats import limits
from regesta.formats.format import ReadOptions
from regesta.formats.marc.iso2709 import _split_records as split_records
from regesta.formats.marc.iso2709 import looks_like
from support.marc import iso2709, lines, pieces, read

FIRST, SECOND, THIRD = (
    iso2709(b"001" + number, b"24510$aWeirs$band locks", b"500  $aWith a map")
    for number in (b"r1", b"r2", b"r3")
)
SECOND_LINES = ["001r2", "24510$aWeirs$band locks", "500  $aWith a map"]


def ids(data):
    return [p if isinstance(p, str) else p.body.fields[0].text for p in read(data, "marc")]


def test_a_valid_record_needs_no_repair():
    [parsed] = read(SECOND, "marc")
    assert (lines(parsed), parsed.repairs, parsed.deleted) == (SECOND_LINES, (), False)
    assert parsed.body.leader == "00101nam a2200061 i 4500"


def test_status_d_is_a_deletion():
    assert read(iso2709(b"001r1", leader="00000dam a2200000 i 4500"), "marc")[0].deleted


@pytest.mark.parametrize("gap", [b"\n", b"\r\n", b"\0" * 700, b"   ", b"\x1d", b"\xef\xbb\xbf"])
def test_padding_between_records_is_no_record(gap):
    data = gap + FIRST + gap + SECOND + gap + b"\x1a"
    assert ids(data) == ["r1", "r2"]
    assert [p.place.offset for p in pieces(data, "marc")] == [len(gap), 2 * len(gap) + len(FIRST)]


@pytest.mark.parametrize(
    ("damaged", "repair"),
    [
        (b"00050" + SECOND[5:], "wrong record length in the leader"),
        (b"00198" + SECOND[5:], "wrong record length in the leader"),  # would swallow the next
        (b"     " + SECOND[5:], "wrong record length in the leader"),
        (SECOND[:-1], "missing record terminator"),
        (SECOND[:-1] + b"\r\n", "missing record terminator"),
        (SECOND[:-2] + b"\x1d", "missing field terminator"),
        (
            SECOND.replace(b"2450021", b"2450017"),
            "wrong lengths: fields found by their terminators",
        ),
    ],
)
def test_a_record_whose_data_is_intact_is_repaired(damaged, repair):
    _, parsed, _ = found = read(FIRST + damaged + THIRD, "marc")
    assert (lines(parsed), parsed.repairs) == (SECOND_LINES, (repair,))
    assert [lines(each)[0] for each in found] == ["001r1", "001r2", "001r3"]


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (SECOND[:40], "the record is cut off"),
        (SECOND[:40] + b"\x1d", "the record is cut off"),
        (SECOND[:-8], "the record is cut off"),
        (SECOND[:-8] + b"\x1d", "the record is cut off"),
        (SECOND[:-16], "the record is cut off"),
        (SECOND[7:], "the record's leader or directory is damaged"),
        (SECOND[:-1] + b"  $aunlisted\x1e\x1d", "the record's directory does not fit its fields"),
        (b"Export finished at noon\n", "not a MARC record"),
        (iso2709(), "the record has no MARC fields"),
    ],
)
def test_a_broken_record_is_one_reject(damaged, cause):
    assert ids(FIRST + damaged + THIRD) == ["r1", cause, "r3"]
    assert ids(FIRST + damaged) == ["r1", cause]


def test_stray_digits_that_spell_the_distance_to_the_next_end_cost_no_record():
    stray = b"%05d" % (5 + len(THIRD))
    first, _, last = ids(FIRST + stray + THIRD)
    assert (first, last) == ("r1", "r3")


@pytest.mark.parametrize("stray", [b"\x1d", b"\x1e"])
def test_a_stray_terminator_in_the_text_does_not_end_anything(stray):
    assert ids(FIRST + SECOND.replace(b"d l", b"d" + stray + b"l") + THIRD) == ["r1", "r2", "r3"]


@pytest.mark.parametrize("length", [b"0021", b"0020"])
def test_fields_may_be_stored_out_of_order(length):
    directory = SECOND[24:36] + SECOND[48:60] + b"245" + length + SECOND[43:48]
    [parsed] = read(SECOND[:24] + directory + SECOND[60:], "marc")
    assert lines(parsed) == ["001r2", "500  $aWith a map", "24510$aWeirs$band locks"]


def test_a_record_may_be_longer_than_its_leader_can_say():
    notes = [b"505%d $a" % (n % 10) + b"x" * (9000 + n) for n in range(150)]
    _, parsed, last = read(FIRST + iso2709(b"001big", *notes, b"650 0$aTides") + THIRD, "marc")
    assert lines(parsed) == ["001big", *map(bytes.decode, notes), "650 0$aTides"]
    assert lines(last)[0] == "001r3"


def test_a_record_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1_200_000)
    huge = iso2709(b"001big", b"500  $a" + b"x" * 2_500_000)
    assert ids(FIRST + huge + THIRD) == ["r1", "the record is too large", "r3"]


def test_a_stream_may_deliver_little_at_a_time():
    class ShortReads(io.BytesIO):
        def read(self, size):
            return super().read(min(size, 4001))

    found = list(split_records(ShortReads((FIRST + b"\n") * 12_000), "in", ReadOptions()))
    assert {piece.data for piece in found} == {FIRST}
    assert (found[-1].place.number, found[-1].place.offset) == (12_000, 11_999 * 102)


@given(st.integers(0, len(SECOND)), st.integers(0, 40), st.binary(max_size=6))
def test_damage_never_costs_a_neighbour(position, lost, inserted):
    damaged = SECOND[:position] + inserted + SECOND[position + lost :]
    found = read(FIRST + damaged + THIRD, "marc")
    assert (found[0], found[-1]) == (*read(FIRST, "marc"), *read(THIRD, "marc"))


def test_fields_are_told_apart_by_their_content():
    record = iso2709(b"001  $ar1", b"FMTBK", b"LOK  $0x", b"500  A note$5DE", b"520No subfield")
    [parsed] = read(record, "marc")
    assert lines(parsed) == [
        "001r1",
        "FMTBK",
        "LOK  $0x",
        "500  $aA note$5DE",
        "520  $aNo subfield",
    ]


def test_a_field_without_subfields_keeps_the_indicator_that_makes_it_private():
    assert lines(read(iso2709(b"5410 A donor"), "marc")[0]) == ["5410 $aA donor"]


@pytest.mark.parametrize("head", [FIRST, b"\r\n" + FIRST, FIRST[9:] + SECOND, FIRST[:50]])
def test_binary_marc_is_recognised(head):
    assert looks_like(head)


@pytest.mark.parametrize("head", [b"", b"12345,title\n", b"=LDR  " + FIRST[:24], b"<record/>"])
def test_other_files_are_not(head):
    assert not looks_like(head)
