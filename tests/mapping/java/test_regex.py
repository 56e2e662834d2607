"""The expectations are what java.util.regex gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.mapping.java.regex import JavaPattern

MATCHES = [
    (r"\d+", "12 ٣٤", ["12"]),
    (r"\w+", "Maß 1_a", ["Ma", "1_a"]),
    (r"(?U)\w+", "Maß", ["Maß"]),
    (r"\S+", "a\xa0b c", ["a\xa0b", "c"]),
    (r"[\W\d]+", "aß1b", ["ß1"]),
    (r"\bö\w", "öl böe", ["öl"]),
    (r"\p{L}+", "Maß 12", ["Maß"]),
    (r"\p{IsGreek}\p{Lu}\PL", "αA1", ["αA1"]),
    (r"\p{InCombiningDiacriticalMarks}", "o\u0308", ["\u0308"]),
    (r"\p{Punct}", "a$«[", ["$", "["]),
    (r"[a-e&&[^bd]]", "abcdef", ["a", "c", "e"]),
    (r"[a[x-z]]+", "abxz", ["a", "xz"]),
    (r"[^\D1]", "a12", ["2"]),
    (r"[]a-]+", "b]-a", ["]-a"]),
    (r"[+--|~]+", "a,|~", [",|~"]),
    (r"\Q(a.)\E+", "(a.)) (ab)", ["(a.))"]),
    (r"(?<letter>\w)\k<letter>", "abba", ["bb"]),
    (r"(a)\11", "aa1", ["aa1"]),
    (r"a(?i)b[c-e]ö", "aBDö ABDö aBDÖ", ["aBDö"]),
    (r"(?iu)ö", "Öö", ["Ö", "ö"]),
    (r"(?i:a)b", "Ab AB", ["Ab"]),
    (r".+", "a\x85b\rc", ["a", "b", "c"]),
    (r"(?s).+", "a\nb", ["a\nb"]),
    (r"\w$", "a\r\nb\r\n", ["b"]),
    (r"(?m)^\w$", "a\r\nb\rc", ["a", "b", "c"]),
    (r"\w\z", "a\n", []),
    (r"(?<=a|bc)x", "ax bcx cx", ["x", "x"]),
    (r"(?x) a \  b # note", "a b", ["a b"]),
    (r"\x41\u0042\0103\x{1F600}\uD83D\uDE00\cI\h", "ABC😀😀\t\xa0", ["ABC😀😀\t\xa0"]),
    (r"a*?", "aa", ["", "", ""]),
    (r"a++a|}", "aa}", ["}"]),
]


@pytest.mark.parametrize(("pattern", "text", "expected"), MATCHES)
def test_a_pattern_finds_what_it_finds_in_java(pattern, text, expected):
    assert [found[0] for found in JavaPattern(pattern).finditer(text)] == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (",", ",a,,b,,", ["", "a", "", "b"]),
        ("(-)", "a-b", ["a", "b"]),
        ("", "ab", ["a", "b"]),
        (",", "", [""]),
        (",", ",", []),
    ],
)
def test_split_drops_only_the_empty_parts_at_the_end(pattern, text, expected):
    assert JavaPattern(pattern).split(text) == expected


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [("$2 \\$ $1", "<b $ a>"), ("$12", "<a2>"), ("${x}\\n$0", "<ana-b>"), ("$3", "<>")],
)
def test_a_replacement_names_groups_with_a_dollar(replacement, expected):
    assert JavaPattern(r"(?<x>a)-(b)(c)?").replacer(replacement)("<a-b>") == expected


@pytest.mark.parametrize("pattern", ["[a", "(a", r"\y", "{a}", "(?P<x>a)", r"\p{Nothing}", "a\\"])
def test_a_pattern_that_java_refuses_is_refused(pattern):
    with pytest.raises(ValueError, match="is wrong"):
        JavaPattern(pattern)


@pytest.mark.parametrize("replacement", ["$", "$2", "${y}", "a\\"])
def test_a_replacement_that_java_refuses_is_refused(replacement):
    with pytest.raises(ValueError, match="names no group"):
        JavaPattern("(a)").replacer(replacement)


@given(st.text().filter(lambda text: "\\E" not in text))
def test_quoted_text_matches_itself(text):
    assert JavaPattern(f"\\Q{text}\\E").fullmatch(text)
