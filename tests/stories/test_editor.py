"""The editor's form as a browser without JavaScript sends it."""

import pytest
from lxml import html

from support.accounts import stranger


class Tab:
    def __init__(self, client, id):
        self.client = client
        self._show(client.get(f"/my/stories/{id}"))

    def press(self, button, **typed):
        """`button` is the start of its name."""
        names = {it.get("aria-label") or it.text_content(): it for it in self.form.iter("button")}
        pressed = next(it for name, it in names.items() if name.startswith(button))
        data = dict(self.form.form_values()) | {f"text.{it}": text for it, text in typed.items()}
        self._show(self.client.post(self.form.action, data=data | {"do": pressed.get("value")}))
        return self.reply.status_code

    def text(self, name):
        return self.form.fields[f"text.{name}"]

    def _show(self, reply):
        self.reply, self.page = reply, html.fromstring(reply.text)
        self.form = next(iter(self.page.xpath("//form[@data-autosave]")), None)


@pytest.fixture
def story(town):
    return town.ada.begin("jug", "lamp", title="Herons")


@pytest.fixture
def tabs(town, story):
    return Tab(town.ada.client, story), Tab(town.ada.client, story)


def test_every_button_saves_the_texts(town, story, tabs):
    jug, lamp = town.ada.modules(story)
    tabs[0].press("Move down: Chapter 1", licence="CC_BY_SA", **{jug: "One\r\n\r\nTwo"})
    tabs[0].press("Publish", conclusion="The end")

    assert town.stranger.read(story, "conclusion licence modules { id thought }") == {
        "conclusion": "The end",
        "licence": "CC_BY_SA",
        "modules": [{"id": lamp, "thought": ""}, {"id": jug, "thought": "One\n\nTwo"}],
    }
    assert tabs[0].page.xpath('//*[@class="credit"]')[0].text_content() == (
        "Picture: Town MuseumCC BY 4.0"
    )


def test_an_object_of_any_id_goes_from_a_search_into_a_chapter_and_out(town, story, tabs):
    tab = tabs[0]
    tab.form.fields["find"] = "odd"
    for button in ("Find objects", "Put in the basket: Odd", "Add an object: Chapter 2"):
        assert tab.press(button) == 200
    tab.press("Add to chapter 2: Odd")
    tab.press("Remove: Oil lamp")

    modules = town.ada.read(story, "modules { museumObjects { id } }")["modules"]
    assert modules[1] == {"museumObjects": [{"id": "a b/%20\n?#"}]}
    assert tab.press("New chapter: Oil lamp") == 200


def test_two_tabs_that_edit_different_texts_keep_both(town, story, tabs):
    tabs[0].press("Move up: Chapter 2", title="Cranes")

    assert tabs[1].press("Save", introduction="Once") == 200
    assert (tabs[1].text("title"), tabs[1].text("introduction")) == ("Cranes", "Once")


@pytest.mark.parametrize(
    ("choice", "kept"), [("Keep my version", "Storks"), ("Take the other version", "Cranes")]
)
def test_two_tabs_that_edit_one_text_let_the_author_choose(town, story, tabs, choice, kept):
    first, second = tabs
    first.press("Save", title="Cranes")

    assert second.press("Publish", title="Storks", conclusion="End") == 409
    assert second.press("Save") == 409
    assert (second.text("title"), second.page.xpath("//blockquote/text()")) == (
        "Storks",
        ["Cranes"],
    )
    saved = town.ada.read(story, "title conclusion isPublished")
    assert saved == {"title": "Cranes", "conclusion": "End", "isPublished": False}
    for hidden in second.page.xpath('//*[@class="conflict"][@hidden]'):
        hidden.drop_tree()
    assert (second.press(choice), second.text("title")) == (200, kept)


def test_a_chapter_is_not_removed_with_a_text_that_the_tab_has_not_seen(town, story, tabs):
    jug, _ = town.ada.modules(story)
    tabs[0].press("Save", **{jug: "An hour's work"})
    tabs[1].page.get_element_by_id(f"chapter-{town.ada.modules(story)[1]}").drop_tree()

    assert tabs[1].press("Remove it with its text") == 409
    assert tabs[1].text(jug) == "An hour's work"


def test_text_for_a_chapter_that_is_gone_is_handed_back(town, story, tabs):
    _, lamp = town.ada.modules(story)
    town.ada.do(f'deleteModule(delete: {{storyId: "{story}", moduleId: "{lamp}"}}) {{ id }}')

    assert tabs[0].press("Save", **{lamp: "A flame"}) == 404
    assert tabs[0].page.xpath("//textarea[@readonly]/text()") == ["A flame"]


def test_a_text_that_is_too_long_stays_in_its_field(tabs):
    assert tabs[0].press("Save", introduction="x" * 10_001) == 400
    assert tabs[0].text("introduction") == "x" * 10_001
    assert "Shorten this text to 10,000 characters" in tabs[0].reply.text


def test_text_is_handed_back_after_a_sign_out_or_a_deletion(town, story, tabs):
    tabs[0].client = stranger(town.ada.client)
    town.ada.do(f'deleteStory(delete: {{storyId: "{story}"}})')

    assert [tab.press("Save", conclusion="Last words") for tab in tabs] == [401, 404]
    assert [tab.page.xpath("//textarea/text()") for tab in tabs] == [["Last words"]] * 2


@pytest.mark.parametrize(
    ("form", "status"),
    [
        ({"do": "dance"}, 400),
        ({"do": "up nowhere"}, 404),
        ({"do": "gather loan"}, 404),
        ({"do": "chapter %ff%00"}, 404),
        ({"text.language": "xx", "seen.language": ""}, 400),
        ({"find": "word " * 300}, 200),
    ],
)
def test_a_form_that_the_page_cannot_have_sent_changes_nothing(town, story, form, status):
    assert town.ada.client.post(f"/my/stories/{story}", data=form).status_code == status
    assert town.ada.read(story, "version") == {"version": 1}


def test_a_form_beside_the_editor_is_refused_in_the_visitors_language(town, story):
    reply = town.ada.client.post("/my/baskets?lang=de", data={"put": story, "object": "loan"})

    assert reply.status_code == 404
    assert "Dieses Objekt ist nicht mehr in der Online-Sammlung." in reply.text
