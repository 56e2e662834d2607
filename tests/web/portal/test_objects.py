import pytest

import regesta
from regesta.web.portal import links
from regesta.web.portal.i18n import translator_for
from support.portal import Reading, portal_of
from support.serving import serving


def test_a_museum_object_has_labelled_rows_and_nothing_private(portal):
    page = portal.open("/object/jug")

    assert page.heading == "Jug with a heron"
    assert page.rows == {
        "Other titles": ["Krug mit Reiher"],
        "Creator": ["Ada Weir potter"],
        "People": ["Ole Brack"],
        "Date": ["1715–1725"],
        "Material": ["Clay", "Tin"],
        "Place": ["Delft"],
        "Epoch": ["Baroque"],
    }
    assert "twelve" not in page.reply.text


@pytest.mark.parametrize(
    ("language", "title", "description"),
    [
        ("de", ["Krug mit Reiher", "de"], ["Ein Reiher im Schilf.", "Mit Deckel."]),
        ("nl", ["Krug mit Reiher", "de"], ["Een reiger."]),
        ("en", ["Jug with a heron", "en"], ["Ein Reiher im Schilf.", "Mit Deckel."]),
    ],
)
def test_content_is_in_the_visitors_language_or_else_the_original(
    portal, language, title, description
):
    page = portal.open(f"/object/jug?lang={language}")

    assert page.texts("//h1 | //h1/@lang") == title
    assert page.texts('//p[@class="description"]') == description


def test_values_lead_to_searches(portal):
    page = portal.open("/object/jug")

    assert page.follow("Clay").titles == ["Jug with a heron", "Oil lamp"]
    assert page.follow("Ole Brack").url == "/?q=%22Ole+Brack%22"
    assert page.follow("More from this area").titles == ["Jug with a heron"]


def test_a_picture_has_its_credit_and_rights_and_the_object_its_source(portal):
    page = portal.open("/object/jug")

    assert page.texts("//figcaption/span") == ["Town Museum", "CC BY 4.0"]
    assert page.texts('//a[@rel="license"]/@href') == [
        "https://creativecommons.org/licenses/by/4.0/"
    ]
    assert page.texts('//a[@class="button"]/@href') == ["https://museum.example/jug"]
    assert portal.open("/object/jug?picture=2").texts("//figcaption") == ["The lid"]


def test_a_foreign_picture_is_only_linked_and_a_withheld_one_only_mentioned(portal):
    page = portal.open("/object/lamp")

    assert page.texts("//main//img") == []
    assert page.texts('//main//a[starts-with(., "Picture")]/@href') == [
        "https://elsewhere.example/lamp.jpg"
    ]
    assert page.texts('//p[@class="hint"]') == ["A picture is not shown, for reasons of copyright."]


BOOK = {
    "id": "b1",
    "title": "Weirs : a history",
    "title_short": "Weirs",
    "title_sort": "weirs a history",
    "author": ["Weir, Annabel"],
    "author_role": ["aut"],
    "author2": ["Sluice, Marten"],
    "format": ["ElectronicArticle"],
    "language": ["Dutch"],
    "publishDate": ["1998"],
    "publishDateSort": "1998",
    "container_title": "Rivers",
    "ctrlnum": ["(X)1"],
    "barcode": ["4711"],
}


def test_a_library_record_is_worded_for_readers(plain_library):
    plain_library.settings["schema"] = "finc"
    plain_library.write("data/books.jsonl", [BOOK, {"id": "b2", "author": ["Sluice, Marten"]}])
    with portal_of(plain_library) as portal:
        front, page = portal.open("/"), portal.open("/object/b1?lang=de")

        assert front.titles == ["Weirs : a history", "Untitled"]
        assert front.facets["Creator"] == ["Sluice, Marten 2", "Weir, Annabel 1"]
        assert front.texts('//nav[@class="views"]') == []
        assert page.follow("Weir, Annabel").url == "/?lang=de&f.author_facet=Weir,+Annabel"
    assert page.rows == {
        "Art": ["Aufsatz (online)"],
        "Urheber/in": ["Weir, Annabel"],
        "Beteiligte": ["Sluice, Marten"],
        "Datierung": ["1998"],
        "Teil von": ["Rivers"],
        "Sprache": ["Niederländisch"],
    }


def test_objects_without_a_title_are_told_apart_by_their_numbers(plain_library):
    plain_library.settings["schema"] = "museum"
    vases = [{"id": "a", "inventory_numbers": ["V 1"]}, {"id": "b", "inventory_numbers": ["V 2"]}]
    plain_library.write("data/vases.jsonl", vases)
    with portal_of(plain_library) as portal:
        assert portal.open("/").titles == ["Untitled (V 1)", "Untitled (V 2)"]
        assert portal.open("/object/b?lang=nl").heading == "Zonder titel (V 2)"


def test_a_type_that_only_repeats_the_title_is_left_off_the_card(plain_library):
    plain_library.settings["schema"] = "museum"
    tram = {"id": "a", "title": "Horse tram", "object_types": ["Tram", "Horse tram"]}
    plain_library.write("data/trams.jsonl", [tram])
    with portal_of(plain_library) as portal:
        assert portal.open("/").texts('//p[@class="facts"]') == ["Tram"]


def test_a_hit_leads_to_its_object_whatever_is_in_the_id(plain_library):
    ids = ["a\nb", "/a//b/", "a%2Fb", "a+b c", "../a", "ä\\;"]
    plain_library.settings["schema"] = "museum"
    books = [{"id": id, "title": f"Book {n}"} for n, id in enumerate(ids)]
    plain_library.write("data/books.jsonl", books)
    with portal_of(plain_library) as portal, serving(plain_library.folder) as client:
        assert len(portal.open("/").titles) == 6
        front = Reading(client).open("/")
        assert [front.follow(title).heading for title in front.titles] == front.titles


def test_private_authors_stay_out_of_the_facet_that_gathers_authors(plain_library):
    plain_library.settings["schema"] = {"extends": "finc", "fields": {"author2": {"public": False}}}
    plain_library.write("data/books.jsonl", [BOOK, {"id": "b2"}])
    with portal_of(plain_library) as portal:
        assert portal.open("/").facets["Creator"] == ["Weir, Annabel 1"]


def test_any_other_schema_goes_by_its_roles_and_names(plain_library):
    roles = {"name_de": "title", "name_en": "title", "struck": "years", "at": "point"}
    others = ["dieAxis", "mint.name", "findLat", "obverse_de", "obverse_en", "is_pierced"]
    fields = {name: {"role": roles.get(name, "text"), "public": True} for name in [*roles, *others]}
    plain_library.settings["schema"] = {"fields": fields}
    coin = {"name_de": "Denar", "name_en": "Denarius", "struck": [67, 68], "at": "41.9,12.5"}
    coin |= {"dieAxis": 6, "mint": {"name": "Rome", "fee": 3}, "findLat": 41.9, "is_pierced": False}
    plain_library.write("data/a.jsonl", [coin | {"id": "c", "obverse_de": "K", "obverse_en": "H"}])
    with portal_of(plain_library) as portal:
        page = portal.open("/object/c")

        assert (portal.open("/").view, portal.open("/?q=denar").view) == ("map", "list")
        assert portal.open("/?lang=de").titles == ["Denar"]
    assert page.heading == "Denarius"
    assert page.rows == {
        "Other titles": ["Denar"],
        "Date": ["67–68 CE"],
        "Die axis": ["6"],
        "Mint": ["Rome"],
        "Is pierced": ["✗"],
        "Obverse": ["H"],
    }


@pytest.mark.parametrize(
    ("name", "role"), [("title_full", "title"), ("subtitle", "title"), ("title", "text")]
)
def test_the_only_title_is_the_heading_whatever_it_is_called(plain_library, name, role):
    plain_library.settings["schema"] = {"fields": {name: {"role": role, "public": True}}}
    plain_library.write("data/a.jsonl", [{"id": "b1", name: "Weirs"}])
    with portal_of(plain_library) as portal:
        assert portal.open("/").titles == ["Weirs"]


def test_an_edit_of_the_schema_hides_a_field_at_once(plain_library):
    plain_library.settings["schema"] = {"extends": "finc", "fields": {}}
    plain_library.write("data/books.jsonl", [BOOK])
    with portal_of(plain_library) as portal:
        assert "Part of" in portal.open("/object/b1").rows
        plain_library.settings["schema"]["fields"]["container_title"] = {"public": False}
        plain_library.save()

        assert "Part of" not in portal.open("/object/b1").rows


@pytest.mark.parametrize(
    ("owners", "is_public"),
    [(["Town Museum", "Stadtarchiv Orm"], True), (["Town Museum", "Ann Moss"], False)],
)
def test_init_shows_the_owner_only_if_it_is_always_an_institution(plain_library, owners, is_public):
    records = [{"id": n, "title": "Jug", "owner": owners[n == 40]} for n in range(60)]
    regesta.init([plain_library.write("jugs.jsonl", records)], plain_library.folder, jobs=1)

    assert regesta.load_project(plain_library.folder).schema.is_public("owner") == is_public


@pytest.mark.parametrize(
    ("statement", "label", "link"),
    [
        ("CC-BY-SA-4.0", "CC BY-SA 4.0", "https://creativecommons.org/licenses/by-sa/4.0/"),
        ("cc0", "CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/"),
        ("http://rightsstatements.org/vocab/InC/1.0/", "In Copyright", ...),
        ("https://museum.example/terms", "https://museum.example/terms", ...),
        ("Ask us", "Ask us", None),
    ],
)
def test_rights_statements_get_their_usual_names(statement, label, link):
    assert links.licence_link(statement) == links.LicenceLink(
        label, statement if link is ... else link
    )


@pytest.mark.parametrize(
    ("language", "first", "last", "span"),
    [
        ("en", -350, -300, "350–300 BCE"),
        ("de", -44, 14, "44 v. Chr. – 14 n. Chr."),
        ("nl", 980, 1020, "980–1020"),
        ("de", None, -500, "bis 500 v. Chr."),
    ],
)
def test_years_are_worded_in_each_language(language, first, last, span):
    assert translator_for(language).year_range(first, last) == span
