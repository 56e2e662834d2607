import json
import re

import pytest
from playwright.sync_api import expect

from support import ROOT, workbench_tutorial
from support.browser import PHONE, barriers, scrolls_sideways
from support.projects import MAPPING, books
from support.workbench import opened, running

SCRIPT = "<img src=x onerror=alert(1)><script>alert(2)</script>"
RECORDS = [
    {"no": "1", "name": "Jug", SCRIPT: SCRIPT},
    {"no": "2", "name": f"{'a' * 60}!"},
]
SAVED = "format = 'json'\n\n[fields]\nid = 'no'  # ours\ntitle = 'name | first'\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "a.json").write_text(json.dumps(RECORDS))
    with running(folder, "a.json", "-m", "own.toml") as address:
        yield address, folder / "own.toml"


@pytest.fixture
def user(browser, served):
    address, file = served
    file.write_text(SAVED)
    with opened(browser, address) as user:
        user.file = file
        yield user


def test_five_rules_made_by_pointing_convert_as_the_preview_showed(
    browser, shared, tmp_path, regesta
):
    source = shared / "data/oai/fotothek-dc-europeana.xml"
    (tmp_path / "m.toml").touch()
    with running(tmp_path, source, "-m", "m.toml") as address, opened(browser, address) as user:
        user.map_field('meta("id")', "id")
        user.map_field("title", "title")
        user.map_field("subject", "topic")
        user.map_field("europeana:type", "format")
        user.add_step("lookup")
        with user.previewing():
            user.button("Add IMAGE to format").click()
        user.map_field("date", "publishDate")
        user.add_condition("date", "is not", "unknown")
        user.save()
        shown = [user.document()]
        for _ in range(30):
            user.page.keyboard.press("n")
            user.await_preview()
            shown.append(user.document())
    converted = regesta("convert", source, "-m", "m.toml").documents
    assert shown == [
        {name: it if isinstance(it, list) else [it] for name, it in document.items()}
        for document in converted
    ]
    assert (converted[0]["format"], converted[0]["publishDate"]) == (["IMAGE"], ["1577"])
    assert sum("publishDate" in document for document in converted) == 21


DELAY_PREVIEWS = """() => {
  const { fetch } = window, resumed = new Promise((resolve) => (window.resume = resolve));
  window.fetch = async (url, ...rest) => {
    if (url.endsWith("preview")) await resumed;
    return fetch(url, ...rest);
  };
}"""


def test_keys_pressed_while_a_preview_is_on_its_way_all_count(browser, tmp_path):
    (tmp_path / "a.csv").write_text("id\nfirst\nsecond\nthird\nfourth\n")
    (tmp_path / "m.toml").write_text("format = 'csv'\n[fields]\nid = 'id | first'\n")
    with running(tmp_path, "a.csv", "-m", "m.toml") as address, opened(browser, address) as user:
        user.write("format = 'csv'\n[fields]\nid = 'id | first | upper'\n")
        user.button("List").click()
        user.button("Review and save").click()
        expect(user.page.locator("dialog")).to_contain_text("would be added")
        user.page.evaluate(DELAY_PREVIEWS)
        user.page.locator("dialog .primary").click()
        user.page.locator("#file", has_text="· saved").wait_for()
        user.page.keyboard.type("nn")
        user.page.evaluate("window.resume()")
        expect(user.page.locator("[data-field=id]")).to_contain_text("THIRD")


def test_the_token_leaves_the_address_and_a_reload_still_works(user):
    user.page.reload()
    expect(user.page.locator("#document")).to_contain_text("Jug")
    assert "token" not in user.page.url


def test_an_error_shows_on_its_line_is_not_saved_and_completion_mends_it(user):
    page = user.page
    user.write(SAVED + "credit = 'name | uppr'")
    expect(page.locator(".line.faulty")).to_have_text(
        'credit = \'name | uppr\'no function "uppr". Did you mean "upper"?'
    )
    page.keyboard.press("Control+s")
    user.button("Save own.toml").click()
    expect(page.locator("dialog [role=alert]")).to_contain_text("own.toml, line 6: no function")
    assert user.file.read_text() == SAVED
    user.button("Close").click()
    user.write(SAVED + "credit = ")
    for typed in ("'nam", " | uppe"):
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    page.keyboard.type("'")
    expect(page.locator("[data-field=credit]")).to_contain_text("JUG")


def test_a_pattern_that_runs_for_ever_costs_a_message_and_can_be_removed(user):
    page = user.page
    user.write(SAVED + "credit = 'name | match(\"^(a+)+$\")'")
    user.button("List").click()
    user.button("Next record").click()
    expect(page.locator("#problems")).to_contain_text("took too long")
    page.locator("[data-rule=credit] > button").click()
    user.button('Remove match("^(a+)+$")').click()
    expect(page.locator("[data-field=credit]")).to_contain_text("aaa!")


def test_a_file_edited_elsewhere_is_not_overwritten(user):
    user.map_field("name", "credit")
    user.file.write_text(theirs := SAVED + "date = 'no | first'\n")
    user.button("Review and save").click()
    user.button("Save own.toml").click()
    expect(user.page.locator("dialog [role=alert]")).to_contain_text("has changed on disk")
    assert user.file.read_text() == theirs
    user.button("Close").click()
    user.button("Read it again").click()
    expect(user.page.locator("[data-field=date]")).to_be_visible()
    user.map_field("name", "credit")
    user.save()
    assert user.file.read_text() == theirs + "credit = 'name | first'\n"


def test_script_in_a_record_stays_text_in_every_view(user):
    page = user.page
    user.map_field(f'"{SCRIPT}"', "credit")
    user.add_step("lookup", keep="true")
    assert user.document()["credit"] == [SCRIPT]
    for view, shown in (("Text", "#mirror"), ("Collection", ".miss"), ("Review and save", "ins")):
        user.button(view).click()
        expect(page.locator(f"{shown}:visible")).to_contain_text(SCRIPT)
        assert page.locator("body :is(img, script)").count() == 0


def test_by_keyboard_a_rule_is_made_and_a_value_highlights_its_rule_and_its_source(user):
    page = user.page
    assert barriers(page) == {}
    with user.previewing():
        for key in ("1", "Enter", "3", "ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
    expect(page.locator("#rules .highlighted")).to_contain_text("name else no | first")
    assert barriers(page) == {}
    page.keyboard.press("Control+z")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("#rules .highlighted")).to_contain_text("idno")
    expect(page.locator("#source .highlighted")).to_have_text("no1")
    expect(page.locator("#file")).to_have_text("own.toml · saved")


def test_one_of_several_values_highlights_only_its_own_source_and_targets_can_be_filtered(user):
    page = user.page
    user.write("format = 'json'\nfields.keywords = 'no, name | upper | suffix(\".\")'")
    user.button("JUG.", "#document").click()
    expect(page.locator("#source .highlighted")).to_have_text("nameJug")
    expect(page.locator("#document")).to_contain_text('the required field "id" is missing')
    page.get_by_label("Filter the target fields").fill("Tech")
    expect(page.locator("#document .target")).to_have_text("techniques")


def test_a_record_is_found_by_its_text_and_by_a_schema_violation(user):
    page = user.page
    page.get_by_label("Find a record").fill("aaa")
    page.keyboard.press("Enter")
    expect(page.locator("[data-field=title]")).to_contain_text("aaa!")
    user.write(SAVED + "credit = 'name | split(\"u\")'")
    page.get_by_label("Go to a record").select_option(label="that breaks the schema")
    expect(page.locator("[data-field=title]")).to_contain_text("Jug")


def test_it_fits_a_phone(browser, served):
    with opened(browser, served[0], **PHONE) as user:
        assert not scrolls_sideways(user.page)


def test_a_run_shows_its_counts_rejects_and_holds_and_a_hold_can_be_accepted(
    browser, plain_library
):
    library = plain_library
    library.map_with(MAPPING)
    library.write("data/a.jsonl", books(150))
    library.run()
    library.write("data/a.jsonl", [*books(9), {"id": "bad", "note": SCRIPT}])
    with running(library.folder) as address, opened(browser, address) as user:
        page = user.page
        user.button("Runs").click()
        user.button("Run now").click()
        expect(page.get_by_text("141 of 150 documents would be removed")).to_be_visible()
        page.get_by_text('no value for the required field "title"').click()
        expect(page.locator("#runs pre")).to_contain_text(SCRIPT)
        latest = page.locator("#runs tbody tr").first.locator("td").all_text_contents()
        assert latest[2:] == ["done, with faults", "10", "0", "9", "0", "0", "0", "1", "141"]
        assert barriers(page) == {}
        user.button("Accept…").click()
        user.button("Accept and run").click()
        expect(page.get_by_text("9 documents published.")).to_be_visible()


def test_the_tutorial_ends_with_the_mapping_that_it_shows(browser, tmp_path, regesta):
    (shown,) = re.findall("```toml\n(.*?)```", (ROOT / "docs/workbench.md").read_text(), re.S)
    assert workbench_tutorial.follow(browser, tmp_path) == shown
    first = regesta("convert", "models.xml", "--record", "record", "-m", "models.toml").documents[0]
    assert (first["materials"], first["object_types"]) == (["cardboard", "wood"], ["Stage model"])
