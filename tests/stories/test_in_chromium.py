"""Each visit also fails on a dialog, on a console error, and on a request to another host."""

import pytest
from playwright.sync_api import expect

from support.accounts import PASSWORD, add_user
from support.browser import PHONE, barriers, scrolls_sideways, visit
from support.portal import HOSTILE
from support.serving import serving
from support.stories import town_museum

SCRIPT = f"</textarea></title>{HOSTILE}"
TEXTS = [
    "Title",
    "Introduction",
    "Text of chapter 1",
    "Text of chapter 2",
    "Conclusion",
    "Your name",
]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    museum = town_museum(tmp_path_factory.mktemp("stories"))
    for name in ("ada", "ben", "dora"):
        add_user(museum.project, name)
    with serving(museum.folder) as client:
        yield client.base_url


def sign_in(page, name):
    page.locator("[name=username]").fill(name)
    page.locator("[name=password]").fill(PASSWORD)
    press(page, "Sign in")


def press(page, name):
    with page.expect_navigation():
        page.locator("main").get_by_role("button", name=name).click()


def field(page, label):
    return page.get_by_role("textbox", name=label)


def is_sound(page):
    """Nothing that was typed has become an element."""
    assert page.locator("main script, img[src=x]").count() == 0
    assert (barriers(page), scrolls_sideways(page)) == ({}, False)
    return True


def test_a_visitor_gathers_writes_reorders_and_publishes_and_a_stranger_reads(browser, address):
    with visit(browser, address) as page:
        page.goto("/my/stories")
        sign_in(page, "ada")
        page.goto("/?q=lamp")
        heart = page.get_by_role("button", name="Favourite: Oil lamp")
        heart.click()
        expect(heart).to_have_attribute("aria-pressed", "true")
        page.goto("/object/jug")
        page.get_by_text("Add to a story").click()
        press(page, "Begin a new story with it")
        press(page, "Put in the basket: Oil lamp")
        with page.expect_navigation():
            page.get_by_role("button", name="New chapter: Oil lamp").dblclick()
        for label in TEXTS:
            field(page, label).fill(f"{label} {SCRIPT}")
        expect(page.get_by_role("status")).to_have_text("Saved")
        page.reload()
        expect(field(page, "Conclusion")).to_have_value(f"Conclusion {SCRIPT}")
        assert is_sound(page)

        page.goto("/object/tile")
        page.get_by_text("Add to a story").click()
        assert is_sound(page)
        press(page, f"Title {SCRIPT}")
        page.get_by_role("link", name="My stories").click()
        page.get_by_role("link", name=f"Title {SCRIPT}").click()
        press(page, "Add an object: Chapter 2")
        press(page, "Add to chapter 2: Swallow tile")
        press(page, "Move up: Chapter 2")
        page.get_by_label("Licence of the text").select_option("CC_BY")
        press(page, "Publish")

    with visit(browser, address, **PHONE) as page:
        page.goto("/?q=harm")
        assert is_sound(page)
        page.get_by_role("link", name=f"Title {SCRIPT}").click()
        expect(page.locator("h1")).to_have_text(f"Title {SCRIPT}")
        order = ["Introduction", "Text of chapter 2", "Text of chapter 1", "Conclusion"]
        expect(page.locator(".story-text")).to_have_text([f"{it} {SCRIPT}" for it in order])
        expect(page.locator(".about bdi")).to_have_text(f"Your name {SCRIPT}")
        expect(page.locator(".object-link")).to_have_text(["Oil lamp", "Swallow tile", "Heron jug"])
        expect(page.locator(".story-footer")).to_contain_text("CC BY 4.0")
        assert is_sound(page)

        press(page, "4 stars")
        sign_in(page, "ben")
        press(page, "4 stars")
        expect(page.locator(".score")).to_have_text("4.0 of 5 (1 rating)")


def test_the_editor_overwrites_no_other_tab_and_outlasts_a_lost_connection(browser, address):
    with browser.new_context(base_url=str(address), locale="en-GB") as context:
        first, second = context.new_page(), context.new_page()
        first.goto("/my/stories")
        sign_in(first, "dora")
        press(first, "New story")
        second.goto(first.url)
        field(first, "Introduction").fill(f"First {SCRIPT}")
        expect(first.get_by_role("status")).to_have_text("Saved")

        field(second, "Introduction").fill("Second")
        expect(second.locator("blockquote:visible")).to_have_text(f"First {SCRIPT}")
        expect(field(second, "Introduction")).to_have_value("Second")
        assert is_sound(second)
        press(second, "Keep my version")

        context.set_offline(True)
        field(first, "Title").fill("Typed on a train")
        first.get_by_role("button", name="View").click()
        expect(first.get_by_role("status")).to_contain_text("The server does not answer.")
        context.set_offline(False)
        expect(first.get_by_role("status")).to_have_text("Saved")
        press(first, "View")
        expect(first.locator("h1, .story-text")).to_have_text(["Typed on a train", "Second"])
