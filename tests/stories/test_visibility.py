"""A story that is not public answers exactly like one that does not exist."""

import pytest

SECRET = "Zwetschge"
UNKNOWN = "0123456789abcdef"
CHANGES = [
    'updateStory(update: {storyID: "ID", title: "Mine now"}) { title }',
    'updateStory(update: {storyID: "ID", version: 99, title: "%s"}) { title }' % ("x" * 300),
    'setStoryIntroduction(where: {storyId: "ID", introduction: "x"}) { title }',
    'setStoryConclusion(where: {storyId: "ID", conclusion: "x"}) { title }',
    'publishStory(where: {id: "ID"}) { title }',
    'unpublishStory(where: {id: "ID"}) { title }',
    'deleteStory(delete: {storyId: "ID"})',
    'createModule(connect: {storyId: "ID"}, museumObjectsId: "lamp") { id }',
    'createModule(connect: {storyId: "ID"}, museumObjectsId: "nothing") { id }',
    'updateModule(update: {storyId: "ID", moduleId: "MODULE", thought: "x"}) { title }',
    'deleteModule(delete: {storyId: "ID", moduleId: "MODULE"}) { title }',
    'addArtefactToBasket(create: {storyId: "ID", artefactId: "lamp"}) { title }',
    'deleteArtefactFromBasket(delete: {storyId: "ID", artefactId: "jug"}) { title }',
]
OPERATIONS = [
    *(f"mutation {{ {it} }}" for it in CHANGES),
    'mutation { rateStory(where: {id: "ID", rating: 9}) { title } }',
    'mutation { reportStory(create: {storyId: "ID"}) }',
    '{ story(where: {id: "ID"}) { title } }',
    '{ suggestRelatedArtefacts(where: {storyId: "ID"}) { id } }',
    *(
        f'{{ _entities(representations: [{{__typename: "{kind}", id: "ID"}}]) {{ __typename }} }}'
        for kind in ("Story", "Module", "MuseumObject")
    ),
]
PAGES = [
    ("GET", "/stories/ID", None),
    ("GET", "/my/stories/ID", None),
    ("GET", "/report/story/ID", None),
    ("POST", "/my/stories/ID", {"do": "publish"}),
    ("POST", "/my/stories/ID", {"text.title": "Mine now", "seen.title": ""}),
    ("POST", "/my/stories/ID/texts", {"text.title": "Mine now", "seen.title": ""}),
    ("POST", "/stories/ID/rating", {"stars": "5"}),
    ("POST", "/my/baskets", {"put": "ID", "object": "lamp"}),
    ("POST", "/my/baskets", {"take": "ID", "object": "jug"}),
    ("POST", "/curate/story", {"id": "ID", "do": "hide"}),
]
LISTS = [
    *("/stories", "/my/stories", "/object/jug"),
    *(f"{it}?q=zwetsch" for it in ("/", "/stories", "/portal/suggestions")),
]
EVERYTHING = "version isPublished isHidden ratingCount basket { id }"


def filled(operation, id, module):
    return operation.replace('"ID"', f'"{id}"').replace("MODULE", module)


def answers(visitor, id, module):
    told = [visitor.reply(filled(it, id, module)) for it in OPERATIONS]
    assert all("path" in error for it in told for error in it.get("errors", ())), "not even run"
    for method, path, form in PAGES:
        data = form and {name: value.replace("ID", id) for name, value in form.items()}
        reply = visitor.client.request(method, path.replace("ID", id), data=data)
        told.append((reply.status_code, reply.text.replace(id, "ID")))
    return told


def withdrawn(town):
    id = town.ada.publish(title=SECRET)
    town.ada.do(f'unpublishStory(where: {{id: "{id}"}}) {{ id }}')
    return id


def hidden(town):
    id = town.ada.publish(title=SECRET)
    town.cleo.client.post("/curate/story", data={"id": id, "do": "hide"})
    return id


def draft(town):
    return town.ada.begin("jug", title=SECRET)


@pytest.mark.parametrize(
    ("make", "askers"),
    [(draft, "stranger ben cleo"), (withdrawn, "ben cleo"), (hidden, "stranger ben")],
)
def test_a_story_that_is_not_public_shows_nowhere(town, make, askers):
    id = make(town)
    (module,), before = town.ada.modules(id), town.ada.read(id, EVERYTHING)

    for asker in (getattr(town, name) for name in askers.split()):
        assert answers(asker, id, module) == answers(asker, UNKNOWN, module)
        for where in ("", f'text: "{SECRET}"', f'title: {{equals: "{SECRET}"}}', "garbage: true"):
            assert asker.data(f"{{ stories(where: {{{where}}}) {{ totalCount }} }}") == {
                "totalCount": 0
            }
        for path in LISTS:
            page = asker.client.get(path).text
            assert (SECRET in page, id in page, "1 story" in page) == (False, False, False)
    assert town.ada.read(id, EVERYTHING) == before


@pytest.mark.parametrize("asker", ["ben", "cleo"])
def test_only_its_author_changes_a_published_story_or_sees_its_basket(town, asker):
    id, asker = town.ada.publish(title="Herons"), getattr(town, asker)
    (module,), before = town.ada.modules(id), town.ada.read(id, EVERYTHING)
    changes = (filled(it, id, module) for it in CHANGES)

    assert {asker.refusal(it)[0] for it in changes} == {"FORBIDDEN"}
    assert asker.client.get(f"/my/stories/{id}").status_code == 403
    assert asker.client.post(f"/my/stories/{id}", data={"do": "delete"}).status_code == 403
    assert asker.read(id, "basket { id }") == {"basket": []}
    assert town.ada.read(id, EVERYTHING) == before


def test_a_hidden_story_stays_hidden_when_it_is_published_anew(town):
    id = hidden(town)
    for mutation in ("unpublishStory", "publishStory"):
        town.ada.do(f'{mutation}(where: {{id: "{id}"}}) {{ id }}')

    assert town.stranger.client.get(f"/stories/{id}").status_code == 404
    assert "A curator has hidden this story" in town.ada.client.get(f"/stories/{id}").text
    town.cleo.client.post("/curate/story", data={"id": id, "do": "show"})
    assert town.stranger.titles(f'where: {{text: "{SECRET}"}}') == [SECRET]
