"""What the portal shows of enrichments."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from regesta import load_project
from regesta.model.schema import Field
from support.browser import DESK, PHONE, barriers, scrolls_sideways, visit
from support.images import Museum, is_near
from support.pictured import RED
from support.portal import HOSTILE, Reading, portal_of
from support.serving import application, serving

MARKS = '//*[@class="made"]'
CHIPS = '//ul[@class="chips"]/li'
NAMES = '//div[@class="names"]/div'


def test_enrichments_are_marked_facets_and_no_raw_rows(portal):
    page = portal.open("/?lang=de")

    assert page.facets["Farbe"][:2] == ["Rot 1", "Orange 1"]
    marked = page.texts('//details[@class="facet"][small[@class="made"]]/summary')
    assert marked == ["Farbe", "Themenfeld", "Erwähnter Name"]
    assert page.facets.keys() - set(marked) == {"Material", "Ort"}
    assert page.follow("Blau").titles == ["The blue"]
    assert portal.open("/object/jug?lang=de").rows == {"Material": ["Ton"]}


def test_a_manifest_has_the_record_s_own_words_only(client):
    metadata = client.get("/iiif/objects/jug/manifest.json").json()["metadata"]
    assert metadata == [{"label": {"none": ["Materials"]}, "value": {"none": ["Ton"]}}]


def test_a_swatch_of_the_picture_in_view_searches_by_its_colour(portal):
    assert portal.open("/object/jug?picture=2").texts('//ul[@class="pills"]/li') == ["Green 100%"]
    page = portal.open("/object/jug?lang=de").follow("Rot")

    (colour,) = page.texts('//input[@type="color"]/@value')
    assert is_near(bytes.fromhex(colour[1:]), RED)
    assert page.titles == ["Krug aus Lindau"]
    assert page.texts(CHIPS) == [f"Entfernen: Ähnlich wie {colour}"]
    assert page.follow("Entfernen").url == "/?lang=de"


def test_a_colour_that_nothing_has_keeps_the_picker_and_a_wrong_one_is_named(portal):
    page = portal.open("/?colour=%23888")

    assert (page.titles, page.texts('//input[@type="color"]/@value')) == ([], ["#888888"])
    assert "Write a colour as" in portal.open("/?colour=reddish", 400).reply.text


def test_a_topic_leads_to_its_objects(portal):
    page = portal.open("/object/ship0")
    (topic,) = page.texts('//ul[@class="pills"]/li/a/span')

    assert page.texts(MARKS)[0].startswith("Machine-made: regesta topics")
    assert page.follow(topic).titles == ["The ship in a harbour"] * 10


def test_each_highlighted_name_leads_to_its_card_and_that_to_a_search(portal):
    page = portal.open("/object/jug?lang=de")

    links = page.tree.find_class("named")
    assert [it.text for it in links] == ["Lindau", "Ada Holm", "Ole Brack"]
    headings = [page.texts(f'//*[@id="{it.get("href")[1:]}"]/h3')[0] for it in links]
    assert headings == ["Lindau", "Ada Holm", "Ole Brack"]
    assert page.heading == "Krug aus Lindau"
    assert "Stadt am See" in page.texts(NAMES)[0]
    assert page.texts(NAMES + MARKS)[0] == "Maschinell erstellt: rules + Wikidata"
    found = portal.open("/object/jug").follow("Search by this name")
    assert sorted(found.titles) == ["Beaker", "EN-GB: Krug aus Lindau"]
    assert found.texts(CHIPS) == ["Remove: Name mentioned: Lindow"]
    assert "Q11" not in str(found.facets)


def test_a_hidden_objects_names_are_not_told(portal):
    assert portal.open("/?f.entities.id=Q31").texts(CHIPS) == ["Remove: Name mentioned: Q31"]
    page = portal.open("/?similar=loan")
    assert (page.titles, page.texts(CHIPS)) == ([], ["Remove: Similar objects"])


def test_a_cards_picture_is_loaded_only_where_the_settings_allow_it(portal, enriched):
    assert "wikimedia" not in portal.open("/object/jug").reply.text
    project = replace(load_project(enriched), web={"portal": {"entity_pictures": True}})
    with application(project) as client:
        page = Reading(client).open("/object/jug")

    commons = "https://commons.wikimedia.org"
    assert page.texts(f"{NAMES}/a[img]/@href") == [f"{commons}/wiki/File:Lindau_harbour.jpg"]
    assert commons in page.reply.headers["content-security-policy"]
    assert "https://thumb.wikimedia.org" in page.reply.headers["content-security-policy"]


def test_a_translation_is_marked_and_has_its_original_at_hand(portal):
    page = portal.open("/object/jug")

    assert (page.heading, page.texts("//h1/@lang")) == ("EN-GB: Krug aus Lindau", ["en"])
    assert page.texts('//p[@class="original"]') == ["Original: Krug aus Lindau"]
    assert page.texts('//p[@class="description"]/@lang') == ["en", "de"]
    assert page.texts("//details/p") == ["🏺 Bemalt von Ada Holm. Verkauft an Ole Brack."]
    assert page.rows == {"Material": ["EN-GB: Ton", "Machine translation: DeepL", "Ton"]}
    assert portal.open("/?q=krug").texts(f"//ol{MARKS}") == ["Machine translation: DeepL"]
    assert portal.open("/object/cup").texts(f"//article/header{MARKS}") == []
    assert portal.open("/object/jug?lang=nl").heading == "Krug aus Lindau"


def test_derived_coordinates_are_marked(portal):
    jug, cup = (portal.open(f"/object/{id}") for id in ("jug", "cup"))

    mark = f'//a[@class="location-map"]{MARKS}'
    assert jug.texts(mark) == ["Derived from the name “Lindau”: rules + Wikidata"]
    assert (cup.texts(mark), len(cup.tree.find_class("location-map"))) == ([], 1)
    assert "may have derived" in portal.open("/?view=map").reply.text


def test_similar_objects_are_on_the_page_and_a_list_that_can_be_filtered(portal):
    page = portal.open("/object/cup?lang=de")
    assert page.titles == ["Krug aus Lindau", "The blue"]

    page = page.follow("Alle ähnlichen Objekte")
    assert page.texts(CHIPS) == ["Entfernen: Ähnlich wie: Becher aus Lindau"]
    assert page.texts(f'//*[@id="hits"]{MARKS}') == ["Bilder maschinell verglichen: siglip"]
    assert page.titles == ["Krug aus Lindau", "The blue"]
    assert page.follow("Zinn").titles == ["The blue"]
    assert portal.open("/object/ship0").titles == []


def test_a_hit_by_picture_is_marked_and_shows_the_view_that_matched(portal):
    page = portal.open("/?q=green&lang=nl")
    green = portal.open("/object/jug?picture=2").texts("//figure/div/img/@src")[0]

    assert page.texts(f"//ol{MARKS}") == ["Gevonden via het beeld"]
    assert page.texts("//ol//img/@src") == [green]
    assert portal.open("/?q=blue").texts(f'//*[@id="hits"]{MARKS}') == []


def test_a_mappings_own_fields_of_such_names_stay_ordinary(tmp_path):
    museum = Museum(tmp_path)
    museum.fields |= {name: {"public": True} for name in ("colours", "entities")}
    museum.hold(jug={"colours": ["red"], "entities": [{"name": "Guild"}]})

    with portal_of(museum) as portal:
        page = portal.open("/object/jug")

    assert (page.rows, page.texts(MARKS)) == ({"Colours": ["red"], "Entities": ["Guild"]}, [])


def test_what_another_enricher_adds_is_a_marked_row(tmp_path):
    museum = Museum(tmp_path)
    museum.fields["styles"] = {"public": True}
    museum.hold(jug={"styles": [{"name": "Rococo", "made_by": "guesser"}]})
    museum.run()
    enricher = SimpleNamespace(fields=lambda: [Field("styles", "object", public=True)])

    with application(replace(museum.project, enrichers={"styles": enricher})) as client:
        page = Reading(client).open("/object/jug")

    assert page.rows == {"Styles": ["Rococo", "Machine-made: guesser"]}


def test_an_object_opens_while_the_index_is_away(enriched, tmp_path):
    copy = shutil.copytree(enriched, tmp_path / "copy", ignore=shutil.ignore_patterns("index"))

    with application(load_project(copy)) as client:
        Reading(client).open("/", 503)
        page = Reading(client).open("/object/jug")

    assert (len(page.texts(NAMES)), page.titles) == (3, [])


@pytest.fixture(scope="module")
def address(enriched):
    with serving(enriched) as client:
        yield client.base_url


@pytest.mark.parametrize("device", [DESK, PHONE], ids=["desk", "phone"])
def test_a_card_opens_beside_its_name_and_script_in_it_stays_text(browser, address, device):
    with visit(browser, address, **device) as page:
        page.goto("/object/odd")
        expect(page.locator("h1")).to_have_text(f"EN-GB: Von Zed Ode {HOSTILE}")
        name = page.locator("h1").get_by_role("link", name="Zed Ode")
        name.press("Enter")
        expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(HOSTILE)
        assert (barriers(page), scrolls_sideways(page)) == ({}, False)
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(name).to_be_focused()

        page.get_by_role("link", name="Search by this name").click()
        expect(page.locator(".chips")).to_contain_text(HOSTILE)
        for url in ("/object/jug", "/?similar=cup&colour=red"):
            page.goto(url)
            assert (barriers(page), scrolls_sideways(page)) == ({}, False)


def test_the_picker_and_the_cards_work_without_javascript(browser, address):
    with visit(browser, address, java_script_enabled=False) as page:
        page.goto("/?f.materials=Ton")
        page.get_by_label("Any colour").fill("#fa0505")
        page.get_by_role("button", name="Search by this colour").click()
        page.wait_for_url("/?f.materials=Ton&colour=%23fa0505")
        page.get_by_role("link", name="EN-GB: Krug aus Lindau").click()
        page.locator("h1").get_by_role("link").click()

        expect(page.locator(".name:target h3")).to_have_text("Lindow")
