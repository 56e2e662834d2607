import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.mapping.functions.cataloguing import sort_key, trim_punctuation
from regesta.mapping.functions.names import forename_first, plain_name, surname_first
from regesta.mapping.functions.years import years


@pytest.mark.parametrize(
    ("text", "trimmed"),
    [
        ("Weirs. /", "Weirs"),
        ("Weirs ; .", "Weirs"),
        ("Report for 1901.", "Report for 1901"),
        ("Moss, Émile É.", "Moss, Émile É."),
        ("Washington, D.C. :", "Washington, D.C."),
        ("Boston, Mass. :", "Boston, Mass."),
        ("Measuring mass.", "Measuring mass"),
        ("Reed & Co.,", "Reed & Co."),
        ("Emissions of CO.", "Emissions of CO"),
        ("The miller's.", "The miller's"),
        ("And so on ...", "And so on ..."),
        ("Why weirs?", "Why weirs?"),
        ("Weirs (Saxony).", "Weirs (Saxony)"),
        ("[Weirs].", "Weirs"),
        ("[Weirs] and [locks]", "[Weirs] and [locks]"),
        ("Weirs [microform] :", "Weirs [microform]"),
        ("[S.l. :", "S.l."),
        ("River Congress (3rd :", "River Congress (3rd)"),
        ("堰 研 究.", "堰 研 究"),
        ("[", ""),
        ("Weirs. --", "Weirs"),
        ("Moss, Ada, 1921 -", "Moss, Ada, 1921 -"),
    ],
)
def test_only_separating_punctuation_is_trimmed(text, trimmed):
    assert trim_punctuation(text) == trimmed


@given(st.text(" .,:/[]()aB1", min_size=1))
def test_trimming_never_loses_a_letter_or_digit(text):
    trimmed = trim_punctuation(text)
    assert [c for c in trimmed if c.isalnum()] == [c for c in text if c.isalnum()]


def test_a_sort_key_keeps_the_marks_that_make_letters_in_other_scripts():
    assert sort_key("\x98Der\x9c Œuvre-Katalog") == "oeuvre katalog"
    assert sort_key("ガイド") == "ガイド"
    assert sort_key("हिंदी") == "हिंदी"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("©1998-2001.", ["1998", "2001"]),
        ("[1998][2001]", ["1998", "2001"]),
        ("199-", ["1990"]),
        ("199u", ["1990"]),
        ("19--", []),
        ("pp. 199-205", []),
        ("1200 S.", []),
        ("1998 S.l.", ["1998"]),
        ("5760 [1999]", ["1999"]),
        ("19980412", ["1998"]),
        ("9781998000012", []),
    ],
)
def test_years_are_told_from_other_numbers(text, found):
    assert years(text) == found


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Ried, Jan <1602>", "Ried, Jan"),
        ("Ried, Jan 1602-1660", "Ried, Jan"),
        ("Ried, Jan, active 17th century, engraver", "Ried, Jan"),
        ("Moss, A. (Ada), b. 1871", "Moss, A. (Ada)"),
        ("Moss, Ed", "Moss, Ed"),
        ("Maler, Eva", "Maler, Eva"),
    ],
)
def test_a_name_loses_only_dates_and_roles(heading, name):
    assert plain_name(heading) == name


def test_a_particle_stays_with_the_part_that_its_capital_says():
    assert surname_first("Ann Van Dyke") == "Van Dyke, Ann"
    assert forename_first("Ried, Jan van der") == "Jan van der Ried"
