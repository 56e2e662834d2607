from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.formats.marc import marc8
from support.marc import iso2709, lines, read
from support.reading import read_as

SAYS_UTF8, SAYS_MARC8 = "00000nam a2200000 i 4500", "00000nam  2200000 i 4500"
either_leader = pytest.mark.parametrize("leader", [SAYS_UTF8, SAYS_MARC8])


def title(text, leader):
    [parsed] = read(iso2709(b"24500$a" + text, leader=leader), "marc")
    if isinstance(parsed, str):
        return parsed, ()
    return normalize("NFC", lines(parsed)[0][7:]), parsed.repairs


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"\xa1\xe2od\xe2z", "Łódź"),
        (b"Vi\xf2\xe3et", "Việt"),
        (b"\xebt\xecs", "t\ufe20s\ufe21"),
        (b"\x88Die \x89Weser", "\x98Die \x9cWeser"),
        (b"H\x1bb2\x1bsO m\x1bp2\x1bs \x1bga\x1bs", "H₂O m² α"),
        (b"\x1b(NwOLGA\x1b(B 1", "Волга 1"),
        (b"\x1b)N\xf7\xcf\xcc\xc7\xc1\x1b)!E \xe2e", "Волга é"),
        (b"\x1b,2\x60\x61\x1b(B", "אב"),
        (b"\x1b$1!04 !BX\x1b(B.", "中 文."),
        (b"\x1b$)1\xa1\xb0\xb4", "中"),
        (b"&#x2019;&#x20BB7; \xe2&#x0259;", "’𠮷 ə\u0301"),
        (b"&#xD800; &#x001F; R&D", "&#xD800; &#x001F; R&D"),
        (b"end\xe2", "end \u0301"),
        (b"a\xffb\x1b$1!0", "a\ufffdb\ufffd"),
        (b"\x1b(Zab\x1b(Bc", "\ufffd\ufffdc"),
    ],
)
def test_marc8_is_decoded_without_silent_loss(data, text):
    assert normalize("NFC", marc8.decode(data)) == text


@given(st.lists(st.sampled_from([b"\x1b", b"$", b"(", b"1", b"&#x"]) | st.binary(max_size=3)))
def test_any_bytes_decode_to_encodable_text(parts):
    text = marc8.decode(b"".join(parts))
    assert text.encode().decode() == text


@either_leader
@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"Caf\xe2e", "Café"),
        (b"M\xe8uller", "Müller"),
        (b"Espa\xe4na", "España"),
        (b"Fran\xf0cais", "Français"),
        (b"Dvo\xe9r\xe2ak", "Dvořák"),
        (b"K\xb2benhavn", "København"),
        (b"\xc31998", "©1998"),
        (b"K\xf2r\xf2s\xf2na", "Kṛṣṇa"),
        (b"T\xe5oky\xe5o", "Tōkyō"),
        (b"CO\x1bb2\x1bs", "CO₂"),
    ],
)
def test_marc8_is_recognised(data, text, leader):
    repairs = ("read as MARC-8, though the leader says UTF-8",) if leader == SAYS_UTF8 else ()
    assert title(data, leader) == (text, repairs)


@either_leader
@pytest.mark.parametrize(
    "text",
    [
        *("Müller", "Händel", "schön", "Café society", "Histoire générale", "Größe", "España"),
        *("København", "Français", "©1998", "„Weser“ – ein Fluss", "Økonomi på Åland", "García"),
        *("Århus", "område", "Håndbok", "São Paulo", "Opções", "geïllustreerd", "läuft", "poète"),
        *("tâches", "l'échelle", "contrôle", "È vero"),
    ],
)
def test_windows_1252_is_recognised(text, leader):
    repair = "read as Windows-1252, which MARC does not provide for"
    assert title(text.encode("cp1252"), leader) == (text, (repair,))


def test_unusual_marc8_is_taken_at_the_leaders_word():
    assert title(b"\xf6I\xf6N", SAYS_MARC8) == ("I\u0332N\u0332", ())


@pytest.mark.parametrize(
    "data", [b"Ng\xe4ug\xe4i", b"Sat\xe3o", b"K\xf4rti", b"Mu\xe5nthai", b"ha\xefmsa"]
)
def test_romanised_names_that_would_pass_as_windows_1252_stay_marc8(data):
    assert title(data, SAYS_MARC8) == (normalize("NFC", marc8.decode(data)), ())


def test_utf8_is_recognised_against_the_leader():
    repair = "read as UTF-8, though the leader says MARC-8"
    assert title("Brücke".encode(), SAYS_MARC8) == ("Brücke", (repair,))


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"Br\xc3\xbccken \xe2ber", "Brücken \ufffdber"),
        (b"Br\xc3cken", "Br\ufffdcken"),
        (b"Br\xffcken", "Br\ufffdcken"),
        (b"cut off \xe2\x80", "cut off \ufffd"),
        (b"Caf\xc3", "Caf\ufffd"),
    ],
)
def test_damaged_utf8_stays_utf8(data, text):
    assert title(data, SAYS_UTF8) == (text, ("damaged UTF-8 bytes replaced by U+FFFD",))


def test_a_subfield_in_utf8_survives_among_others():
    text, repairs = title(b"M\xfcller, Gr\xf6\xdfe$bBr\xc3\xbccke", SAYS_MARC8)
    assert text == "Müller, Größe$bBrücke"
    assert "UTF-8 mixed with another character set" in repairs


def test_escapes_left_in_utf8_are_decoded():
    assert title("für CO\x1bb2\x1bs".encode(), SAYS_UTF8)[0] == "für CO₂"


def test_references_are_resolved_in_marc8_only():
    assert title(b"a&#x2019;s", SAYS_MARC8) == ("a’s", ())
    assert title(b"a&#x2019;s", SAYS_UTF8) == ("a&#x2019;s", ())


@either_leader
@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r"])
def test_another_character_set_is_rejected(encoding, leader):
    data = "Мельницы верхней долины и плотины".encode(encoding)
    assert title(data, leader)[0] == "the character set cannot be told"


def titles(texts, format="marc", leader=SAYS_MARC8, **options):
    records = [
        iso2709(b"24500$a" + text, leader=leader)
        if format == "marc"
        else b"=245  00$a%b\n\n" % text
        for text in texts
    ]
    reading = read_as(format, b"".join(records), **options)
    return [normalize("NFC", body.fields[0].subfields[0].text) for body in reading.bodies]


either_format = pytest.mark.parametrize("format", ["marc", "marctext"])


@either_format
@either_leader
def test_neighbours_decide_for_a_record_that_could_be_either(format, leader):
    either = b"Po\xe9sies"
    assert titles([either, b"M\xfcller", b"Gr\xf6\xdfe"], format, leader)[0] == "Poésies"
    assert titles([either, b"M\xe8uller", b"Caf\xe2e"], format, leader)[0] == "Pošies"


def test_a_record_that_is_clear_is_not_overruled_by_its_neighbours():
    assert titles([b"M\xe8uller"] * 9 + [b"H\xe4ndel"])[-1] == "Händel"
    assert titles([b"H\xe4ndel"] * 9 + [b"M\xe8uller"])[-1] == "Müller"


@either_format
@pytest.mark.parametrize(
    ("encoding", "data", "text"),
    [
        ("cp1251", "Мельницы".encode("cp1251"), "Мельницы"),
        ("cp1252", b"Po\xe9sies", "Poésies"),
        ("latin-1", b"\xc3\xa4", "Ã¤"),
        ("MARC8", b"H\xe4ndel", "Hñdel"),
        ("utf-8", b"M\xfcller", "M\ufffdller"),
    ],
)
def test_a_named_encoding_is_obeyed(format, encoding, data, text):
    assert titles([data], format, encoding=encoding) == [text]
