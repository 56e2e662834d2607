import re
import runpy
from pathlib import Path

import pytest
from babel.messages.pofile import read_po

from regesta.errors import ConfigError
from regesta.stories.errors import REASONS, StoryError
from regesta.web.portal.i18n import LOCALES, TEMPLATE, translator_for
from regesta.web.portal.layout import Layout
from regesta.web.portal.stories import story_error_message
from support.portal import portal_of

TOOL = Path(__file__).parents[3] / "tools" / "update_messages.py"
POLISH = """
msgid "{count} result"
msgid_plural "{count} results"
msgstr[0] "{count} wynik"
msgstr[1] "{count} wyniki"
msgstr[2] "{count} wyników"

msgctxt "label of a field"
msgid "Type"
msgstr "Rodzaj"

msgctxt "value of type"
msgid "Book"
msgstr "Książka"

msgid "This search cannot be made"
msgstr "Nie można wyszukać"

msgid "\\"{name}\\" must be a whole number."
msgstr "„{name}” musi być liczbą całkowitą."
"""


def read(path):
    with path.open("rb") as stream:
        return {(it.context, it.id): it for it in read_po(stream) if it.id}


@pytest.fixture
def books(plain_library):
    plain_library.settings["schema"] = "finc"
    titles = ["Weirs", "Mills", "Mills", *["Ponds"] * 5]
    records = [{"id": f"b{n}", "title": it, "format": "Book"} for n, it in enumerate(titles)]
    plain_library.write("data/books.jsonl", records)
    return plain_library


def test_the_template_has_exactly_the_messages_in_use():
    in_use = runpy.run_path(str(TOOL))["collect_messages"]()

    assert set(read(TEMPLATE)) == {(it.context, it.id) for it in in_use if it.id}, "make messages"


@pytest.mark.parametrize("file", sorted(LOCALES.glob("*.po")), ids=lambda it: it.name)
def test_each_language_that_comes_with_regesta_is_complete(file):
    messages = read(file)
    forms = {key: it.string if it.pluralizable else [it.string] for key, it in messages.items()}

    assert set(messages) == set(read(TEMPLATE))
    assert [key for key, it in messages.items() if it.fuzzy or not all(forms[key])] == []


def test_a_fourth_language_is_one_file(books):
    books.write("locales/pl.po", POLISH)
    with portal_of(books, title={"en": "Orm", "pl": "Biblioteka"}) as portal:
        front = portal.open("/", accept_language="pl-PL,en;q=0.5")
        totals = [portal.open(f"/?lang=pl&q={it}").heading for it in ("weirs", "mills", "ponds")]
        error = portal.open("/?lang=pl&from=x", 400)

        assert front.texts('//nav[@class="languages"]/a') == ["en", "de", "nl", "pl"]
        assert front.texts("//head/title") == ["Biblioteka"]
        assert totals == ["1 wynik weirs", "2 wyniki mills", "5 wyników ponds"]
        assert portal.open("/object/b0?lang=pl").rows == {"Rodzaj": ["Książka"]}
        assert error.heading == "Nie można wyszukać"
        assert error.texts('//p[@lang="pl"]') == ["„from” musi być liczbą całkowitą."]
        assert portal.open("/nowhere?lang=pl", 404).heading == "There is no such page"


def test_a_projects_file_rewords_only_its_own_messages(books):
    books.write("locales/de.po", 'msgid "Collection"\nmsgstr "Katalog <Orm>"\n')
    with portal_of(books) as portal:
        page = portal.open("/?lang=de")

        assert page.texts("//head/title") == ["Katalog <Orm>"]
        assert page.heading == "8 Einträge entdecken"


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("/?lang=de&page=0", 400, "„page“ reicht von 1 bis 4166."),
        ("/?lang=nl&to=x", 400, "‘to’ moet een geheel getal zijn."),
        (
            "/?lang=de&f.material=x",
            400,
            "Es gibt keine Facette „material“. Meinten Sie „materials“?",
        ),
        ("/?lang=de&from=12345678", 400, "Eine Jahreszahl hat höchstens sieben Ziffern."),
        ("/stories/none?lang=nl", 404, "Dit verhaal bestaat niet."),
        ("/signin/callback?lang=de", 404, "Diese Seite hat keinen Anmeldedienst."),
    ],
)
def test_an_error_page_names_its_cause_in_the_visitors_language(portal, url, status, cause):
    assert portal.open(url, status).texts('//p[@class="hint"]') == [cause]


def test_every_refused_change_to_a_story_is_explained():
    dutch = translator_for("nl")
    messages = {it: story_error_message(StoryError(it, 2_000), dutch) for it in REASONS}

    assert messages["favourites"] == "U kunt hoogstens 2.000 favorieten hebben."
    assert len(set(messages.values())) == len(REASONS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("french.po", "", "french.po must be named by its language's code"),
        ("fr.po", 'msgid "from {year}"\nmsgstr "dès {an}"', 'braces as they are in "from {year}"'),
        ("fr.po", 'msgid "from {year}"\nmsgstr "dès {year"', "line 1: keep the braces"),
        ("fr.po", 'msgid "Search"\nChercher', "fr.po cannot be used"),
    ],
)
def test_a_wrong_file_is_named_at_the_start(tmp_path, name, content, message):
    (tmp_path / "locales").mkdir()
    (tmp_path / "locales" / name).write_text(content, "utf-8")

    with pytest.raises(ConfigError, match=re.escape(message)):
        Layout({}, tmp_path)


@pytest.mark.parametrize("settings", [{"languages": ["fr"]}, {"labels": {"id": {"fr": "N°"}}}])
def test_a_language_without_a_file_says_how_to_add_one(tmp_path, settings):
    with pytest.raises(ConfigError, match=r"portal\.pot and save it as locales/fr\.po"):
        Layout(settings, tmp_path)
