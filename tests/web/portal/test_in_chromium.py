"""Each visit also fails on a console error, and on a request to another host."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from support.browser import DESK, PHONE, barriers, scrolls_sideways, visit
from support.images import Museum, picture
from support.portal import HOSTILE
from support.serving import serving
from support.web import Answer, WebServer

TITLES = ".caption a"
PAINTED = """(canvas) => canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height).data.some((value) => value)"""


@pytest.fixture
def page(browser, address):
    with visit(browser, address) as page:
        yield page


def test_a_visitor_searches_by_keyboard_alone(page):
    page.goto("/")
    page.get_by_role("combobox").press_sequentially("her")
    expect(page.get_by_role("option")).to_have_text(["Jug with a heron"])
    assert barriers(page) == {}
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url("/?q=Jug+with+a+heron")

    page.get_by_role("link", name="Skip the filters").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url("/object/jug")
    page.get_by_role("link", name="Back to the search").press("Enter")
    page.wait_for_url("/?q=Jug+with+a+heron")


@pytest.mark.parametrize("has_script", [True, False])
def test_facets_years_and_order_narrow_a_search(browser, address, has_script):
    with visit(browser, address, java_script_enabled=has_script) as page:
        page.goto("/?q=tile")
        page.get_by_role("link", name="Glaze 1 3").click()
        page.get_by_label("From", exact=True).fill("1905")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(TITLES)).to_have_count(2)
        page.locator(".menu summary").click()
        page.get_by_role("link", name="Newest first").click()
        expect(page.locator(TITLES)).to_have_text(["Tile 19", "Tile 10"])
        page.locator(".histogram a").first.click()

        expect(page.locator(TITLES)).to_have_text(["Tile 10"])
        page.wait_for_url("/?q=tile&f.materials=Glaze+1&sort=-year&from=1910&to=1910")


def test_the_heatmap_follows_the_view_and_the_search(page):
    def heatmap_after(action):
        is_of_view = re.compile(r"heatmap.*bounds=-?\d+\.")
        page.evaluate("document.querySelector('.heat')?.classList.remove('heat')")
        with page.expect_response(is_of_view):
            action()
        expect(page.locator(".heat")).to_be_visible()
        return page.locator(".heat").evaluate(PAINTED)

    assert heatmap_after(lambda: page.goto("/?view=map#7/52.0100/4.3600"))
    expect(page.locator("canvas.leaflet-tile").first).to_be_visible()
    assert any(tile.evaluate(PAINTED) for tile in page.locator("canvas.leaflet-tile").all())
    assert heatmap_after(lambda: page.locator(".map").press("+"))
    assert "#8/52.0" in page.url
    assert barriers(page) == {}

    page.get_by_role("link", name="Search this area").click()
    expect(page.locator(TITLES)).to_have_text(["Jug with a heron"])
    assert not heatmap_after(lambda: page.goto("/?q=lamp&view=map#7/52.0100/4.3600"))
    expect(page.get_by_role("status")).to_have_text("No results in this area.")


def test_the_map_opens_on_the_hits_and_a_click_lists_them(page):
    page.goto("/?f.places.name=Corinth&view=map")
    expect(page.locator(".heat")).to_be_visible()
    page.locator(".map").click()
    page.get_by_role("link", name="Show the results here").click()
    page.wait_for_url(re.compile("box="))

    box = parse_qs(urlsplit(page.url).query)["box"][0]
    assert [round(float(it)) for it in box.split(",")] == [23, 38, 23, 38]
    expect(page.locator(TITLES)).to_have_text(["Oil lamp"])


def test_zooming_in_loads_tiles_at_full_resolution(page):
    page.goto("/object/jug")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    assert barriers(page) == {}

    with page.expect_response(re.compile(r"/\d+,\d+,512,512/512,512/0/default.jpg")) as tile:
        page.get_by_role("button", name="Zoom in").click()
    assert tile.value.headers["content-type"] == "image/jpeg"
    page.get_by_role("link", name="Picture 2").click()
    expect(page.locator(".leaflet-image-layer")).to_have_attribute("alt", "The lid")


def test_markup_and_script_in_a_record_show_as_text(page):
    page.goto("/")
    page.get_by_role("combobox").fill("harm")
    page.get_by_role("option", name=HOSTILE).click()
    expect(page.locator(".total q")).to_have_text(HOSTILE)
    page.locator(TITLES).click()

    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("figcaption span")).to_have_text([HOSTILE, HOSTILE, "javascript:alert(2)"])
    expect(page.locator("dd").last).to_have_text("javascript:alert(1)")
    expect(page.locator('[href^="javascript"], [src="x"], main script')).to_have_count(0)
    page.locator("dd a").first.click()
    expect(page.locator(".chips")).to_have_text(f"Remove: Creator: {HOSTILE}")


@pytest.mark.parametrize("device", [DESK, PHONE], ids=["desk", "phone"])
def test_pages_fit_the_screen_and_have_no_barriers(browser, address, device):
    paths = ["/?f.materials=Clay&from=-100&lang=de", "/?q=tile&page=2", "/?q=none", "/object/lamp"]
    with visit(browser, address, **device) as page:
        for path in paths:
            page.goto(path)
            assert (path, barriers(page), scrolls_sideways(page)) == (path, {}, False)


def test_a_phone_keeps_the_filters_folded_until_they_are_wanted(browser, address):
    with visit(browser, address, **PHONE) as page:
        page.goto("/")
        glaze = page.get_by_role("link", name="Glaze 1 3")
        expect(glaze).to_be_hidden()
        page.get_by_text("Filters", exact=True).tap()
        glaze.tap()

        expect(page.locator(TITLES)).to_have_count(3)


def test_a_tile_server_and_an_image_host_are_used_once_they_are_configured(browser, tmp_path):
    image = Answer(picture(256, 256), headers={"Content-Type": "image/png"})
    with WebServer(lambda _: image) as server:
        museum = Museum(tmp_path, hosts=[server.url])
        tiles = {"tiles": server.url + "/{z}/{x}/{y}.png", "tiles_credit": "© <b>Orm</b>"}
        museum.settings["web"] = {"portal": tiles}
        museum.hold(jug={"images": {"url": f"{server.url}/jug.png"}, "places": {"point": "52,4"}})
        museum.run()
        with serving(tmp_path) as client, visit(browser, client.base_url, server.url) as page:
            page.goto("/?view=map")
            expect(page.locator("img.leaflet-tile-loaded").first).to_be_visible()
            expect(page.locator(".leaflet-control-attribution")).to_have_text("© <b>Orm</b>")
            page.locator(TITLES).click()
            expect(page.locator(".leaflet-image-layer")).to_have_js_property("naturalWidth", 256)


def test_deep_zoom_asks_the_institutions_own_server_in_its_version(browser, tmp_path):
    info = {"@context": "http://iiif.io/api/image/2/context.json", "width": 4000, "height": 3000}
    info["profile"] = ["http://iiif.io/api/image/2/level1.json"]

    def answer(request):
        return Answer(json.dumps(info) if request.path.endswith("info.json") else picture())

    with WebServer(answer) as server:
        museum = Museum(tmp_path, hosts=[server.url], allow_private=["127.0.0.1"])
        museum.hold(jug=f"{server.url}/jug/info.json")
        museum.run()
        with serving(tmp_path) as client, visit(browser, client.base_url, server.url) as page:
            page.goto("/object/jug")
            expect(page.locator(".leaflet-tile-loaded")).to_have_count(12)

    assert "/jug/3072,2048,928,952/464,/0/default.jpg" in [it.path for it in server.requests]
