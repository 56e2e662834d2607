import pytest

from regesta.mapping.functions.languages import language_name


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("de-DE", ["German"]),
        ("DEU", ["German"]),
        ("German", ["German"]),
        ("deutsch", ["German"]),
        ("Nederlands", ["Dutch"]),
        ("zh-Hant-TW", ["Chinese"]),
        ("http://id.loc.gov/vocabulary/iso639-2/fre", ["French"]),
        ("engger", ["English", "German"]),
        ("eng; fre", ["English", "French"]),
        ("grc", ["Ancient Greek"]),
        ("swa", ["Swahili"]),
        ("wen", ["Sorbian languages"]),
        ("scr", ["Croatian"]),
        ("zxx", []),
        ("|||", []),
        ("n/a", []),
        ("other", []),
        ("others", []),
    ],
)
def test_a_language_gets_its_plain_english_name(text, names):
    assert language_name(text) == names


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Español", "Spanish"),
        ("ESPANOL", "Spanish"),
        ("Italiano", "Italian"),
        ("Português (Brasil)", "Portuguese"),
        ("limba română", "Romanian"),
        ("suomi", "Finnish"),
        ("Türkçe", "Turkish"),
        ("Ελληνικά", "Greek"),
        ("日本語", "Japanese"),
        ("inglés", "English"),
    ],
)
def test_a_language_is_known_by_its_own_name(written, name):
    assert language_name(written) == [name]
