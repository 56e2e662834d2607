import re

import pytest
import stdnum.isbn
import stdnum.issn
from hypothesis import given
from hypothesis import strategies as st

from regesta.mapping.functions.identifiers import isbn, isbn13, issn, url_safe


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ISBN-13: 978 3 16 148410 0", ["9783161484100"]),
        ("ISBN-10 3161484100", ["3161484100"]),
        ("316148410X 9783161484100", ["316148410X", "9783161484100"]),
        ("316148410X (v. 1)", ["316148410X"]),
        ("urn:isbn:978–3–16–148410–0", ["9783161484100"]),
        ("4006381333931", []),
        ("EUR 12.00", []),
    ],
)
def test_isbns_are_found_in_qualified_text(text, found):
    assert isbn(text) == found


def test_a_piece_of_an_isbn_is_no_issn():
    assert issn("3-1614-8410-X") == []


@given(st.from_regex(r"97[89][0-9]{9}|[0-9]{9}", fullmatch=True))
def test_isbn_check_digits_agree_with_stdnum(stem):
    for number in (stem + digit for digit in "0123456789X"):
        expected = [stdnum.isbn.to_isbn13(number)] if stdnum.isbn.is_valid(number) else []
        assert isbn13(number, valid=True) == expected


@given(st.from_regex(r"[0-9]{7}", fullmatch=True))
def test_issn_check_digits_agree_with_stdnum(stem):
    for number in (stem + digit for digit in "0123456789X"):
        assert bool(issn(number, valid=True)) == stdnum.issn.is_valid(number)


@given(st.text(min_size=1), st.sampled_from([1, 300]))
def test_any_id_becomes_short_and_safe(text, times):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,200}", url_safe(text * times))


def test_long_ids_that_differ_at_the_end_stay_apart():
    assert url_safe("a" * 300 + "1") != url_safe("a" * 300 + "2")
