"""The delimiter sniffer, for inputs and for lookup tables."""

import pytest

from regesta.formats.table.dialect import sniff_delimiter


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ("id;title\n1;Weirs, locks, mills\n", ";"),
        ("id|title\n1|Weirs\n", "|"),
        ("id\ttitle\n1\tWeirs; locks\n", "\t"),
        ("name\nBlake, William\nWeir, Ann\n", None),
    ],
)
def test_the_delimiter_is_the_one_under_which_the_rows_fit_the_header(text, delimiter):
    assert sniff_delimiter(text.splitlines(keepends=True)) == delimiter


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ("a;oak, ash, elm\nb;rope, tar, wax\n", ";"),
        ("a,oak; ash\nb,rope\n", ","),
        ("a|b,oak\nc|d,rope\n", ","),
        ("oak\nrope\n", None),
    ],
)
def test_without_a_header_it_is_the_one_in_most_lines(text, delimiter):
    assert sniff_delimiter(text.splitlines(), has_header=False) == delimiter
