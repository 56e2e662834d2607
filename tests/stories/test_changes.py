import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from regesta.store import tables
from regesta.stories import changes, favourites, personal_data
from support.accounts import signed_in
from support.stories import OBJECTS, StoryClient


def test_the_contracts_calls_make_a_story_of_modules(any_town):
    ada = any_town.ada
    id = ada.begin("jug", "lamp", topics=["Birds", " Birds ", ""])
    added = ada.do(
        f'createModule(connect: {{storyId: "{id}"}}, museumObjectsId: "tile") {{ index }}'
    )

    assert added == {"index": 2}
    assert ada.read(id, "topics isPublished byline modules { museumObject { id } }") == {
        "topics": ["Birds"],
        "isPublished": False,
        "byline": "ada",
        "modules": [{"museumObject": {"id": it}} for it in ("jug", "lamp", "tile")],
    }


def test_an_update_changes_only_what_it_names(any_town):
    ada = any_town.ada
    id = ada.begin("jug", title="Old", introduction="Once", licence="CC0", language="NL")
    fields = "title introduction conclusion licence language version"
    ada.do(f'updateStory(update: {{storyID: "{id}", title: " New\\n\\u0000one "}}) {{ id }}')
    ada.do(f'setStoryConclusion(where: {{storyId: "{id}", conclusion: "A\\r\\nB"}}) {{ id }}')

    assert list(ada.read(id, fields).values()) == ["New one", "Once", "A\nB", "CC0", "NL", 3]
    update = f'updateStory(update: {{storyID: "{id}", licence: null}}) {{ licence }}'
    assert ada.do(update) == {"licence": None}


def test_modules_are_written_moved_and_deleted(town):
    ada = town.ada
    id = ada.begin("jug", "lamp", "tile")
    jug, lamp, tile = ada.modules(id)
    change = 'index: 0, thought: "Swift", artefactIds: ["tile", "comb"]'
    ada.do(f'updateModule(update: {{storyId: "{id}", moduleId: "{tile}", {change}}}) {{ id }}')
    ada.do(f'deleteModule(delete: {{storyId: "{id}", moduleId: "{jug}"}}) {{ id }}')

    assert ada.read(id, "modules { id thought museumObjects { id } }")["modules"] == [
        {"id": tile, "thought": "Swift", "museumObjects": [{"id": "tile"}, {"id": "comb"}]},
        {"id": lamp, "thought": "", "museumObjects": [{"id": "lamp"}]},
    ]


def test_a_refused_mutation_changes_nothing(any_town):
    ada = any_town.ada
    id = ada.begin("jug")
    ids = f'storyId: "{id}", moduleId: "{ada.modules(id)[0]}"'

    refused = ada.refusal(f'updateModule(update: {{{ids}, thought: "x", artefactIds: []}}) {{id}}')
    assert refused == ("BAD_USER_INPUT", "A chapter shows 1 to 3 objects.")
    assert ada.modules(id, "thought") == [""]


def test_of_simultaneous_edits_of_one_version_only_one_is_taken(any_town):
    ada = any_town.ada
    id = ada.begin("jug")

    def retitle(title):
        given = f'storyID: "{id}", title: "{title}", version: 1'
        reply = ada.reply(f"mutation {{ updateStory(update: {{{given}}}) {{ id }} }}")
        return reply["errors"][0]["extensions"]["code"] if "errors" in reply else title

    with ThreadPoolExecutor(4) as pool:
        answers = sorted(pool.map(retitle, "wxyz"))
    assert answers == ["CONFLICT"] * 3 + [ada.read(id, "title")["title"]]


@pytest.mark.parametrize(
    "call",
    [
        'updateStory(update: {storyID: "STORY", conclusion: "" VERSION})',
        'setStoryIntroduction(where: {storyId: "STORY", introduction: "Stale" VERSION})',
        'setStoryConclusion(where: {storyId: "STORY", conclusion: "Stale" VERSION})',
        'updateModule(update: {storyId: "STORY", moduleId: "MODULE", thought: "Stale" VERSION})',
        'deleteModule(delete: {storyId: "STORY", moduleId: "MODULE" VERSION})',
    ],
)
def test_prose_is_replaced_only_by_a_client_that_has_read_it(town, call):
    ada = town.ada
    id = ada.begin(introduction="Once", conclusion="Ever after")
    add = f'createModule(connect: {{storyId: "{id}"}}, museumObjectsId: "jug", thought: "Work")'
    call = call.replace("STORY", id).replace("MODULE", ada.do(add + "{ id }")["id"]) + "{ version }"

    for version in ("", "version: 1"):
        assert ada.refusal(call.replace("VERSION", version))[0] == "CONFLICT"
    assert ada.do(call.replace("VERSION", "version: 2")) == {"version": 3}


def test_simultaneous_additions_are_all_kept(any_town):
    ada = any_town.ada
    id = ada.begin()
    add = 'createModule(connect: {storyId: "%s"}, museumObjectsId: "jug") { id }'
    with ThreadPoolExecutor(4) as pool:
        added = {it["id"] for it in pool.map(ada.do, [add % id] * 8)}

    assert (set(ada.modules(id)), len(added)) == (added, 8)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"title": "x" * 201}, "This text can have at most 200 characters."),
        ({"conclusion": "x" * 10_001}, "This text can have at most 10,000 characters."),
        ({"topics": [*map(str, range(21))]}, "A story can have at most 20 topics."),
        ({"museumObjectIds": [*map(str, range(51))]}, "A story can have at most 50 chapters."),
        ({"museumObjectIds": ["nothing"]}, "There is no object with that id."),
        ({"museumObjectIds": ["loan"]}, "There is no object with that id."),
        ({"museumObjectIds": ["jug\0"]}, "There is no object with that id."),
    ],
)
def test_what_is_too_much_or_not_there_is_refused(town, given, message):
    query = "mutation($it: CreateStory) { createStory(create: $it) { id } }"

    assert town.ada.error(query, it={"museumObjectIds": [], **given}) == message
    assert town.ada.titles("first: 9", "myStories") == []


def test_a_story_has_a_greatest_length(town):
    id = town.ada.begin()
    add = (
        f'createModule(connect: {{storyId: "{id}"}}, museumObjectsId: "jug", thought: "%s") {{id}}'
    )
    for _ in range(19):
        town.ada.do(add % ("x" * 10_000))

    message = "A story can have at most 200,000 characters in all."
    assert town.ada.refusal(add % ("x" * 10_000)) == ("BAD_USER_INPUT", message)


def test_stories_baskets_and_favourites_are_counted(town, monkeypatch):
    monkeypatch.setattr(changes, "MAX_STORIES", 1)
    monkeypatch.setattr(changes, "MAX_BASKET_OBJECTS", 1)
    monkeypatch.setattr(favourites, "MAX_FAVOURITES", 1)
    ada = town.ada
    id = ada.begin("jug")
    for _ in range(2):
        ada.do('addArtefactToFavourite(create: {id: "jug"})')
    too_many = [
        "createStory { id }",
        f'addArtefactToBasket(create: {{storyId: "{id}", artefactId: "lamp"}}) {{ id }}',
        'addArtefactToFavourite(create: {id: "lamp"})',
    ]

    assert [ada.refusal(it)[1].split()[-2:] for it in too_many] == [
        ["1", "stories."],
        ["1", "objects."],
        ["1", "favourites."],
    ]


def test_publishing_takes_a_title_and_a_chapter(town):
    for id in (town.ada.begin("jug"), town.ada.begin(title="Empty")):
        _, message = town.ada.refusal(f'publishStory(where: {{id: "{id}"}}) {{ id }}')
        assert message == "To be published, a story needs a title and a chapter."


def test_a_reader_has_one_rating_and_the_author_none(any_town):
    id = any_town.ada.publish(title="Herons")
    rate = f'rateStory(where: {{id: "{id}", rating: %d}}) {{ rating ratingCount myRating }}'
    any_town.ben.do(rate % 1)
    any_town.cleo.do(rate % 4)

    assert any_town.ben.do(rate % 5) == {"rating": 4.5, "ratingCount": 2, "myRating": 5}
    assert any_town.stranger.read(id, "rating myRating") == {"rating": 4.5, "myRating": None}
    assert any_town.ada.refusal(rate % 5)[0] == "FORBIDDEN"
    assert {any_town.ben.refusal(rate % it)[1] for it in (0, 6)} == {"A rating goes from 1 to 5."}


def test_favourites_are_each_users_own(any_town):
    for id in ("jug", "lamp", "tile", "jug"):
        any_town.ada.do(f'addArtefactToFavourite(create: {{id: "{id}"}})')
    any_town.ada.do('deleteArtefactFromFavourite(delete: {id: "lamp"})')
    any_town.ben.do('deleteArtefactFromFavourite(delete: {id: "jug"})')

    assert any_town.ada.data("{ myFavourites { id } }") == [{"id": "tile"}, {"id": "jug"}]
    assert any_town.ben.data("{ myFavourites { id } }") == []


def test_related_objects_are_public_ones_that_the_story_lacks(town):
    id = town.ada.begin("jug", title="A light for the evening")
    suggest = "{ suggestRelatedArtefacts(where: {%s}) { id } }"

    assert town.ada.data(suggest % f'storyId: "{id}"') == [{"id": "tile"}, {"id": "lamp"}]
    assert town.ada.data(suggest % 'storyTitle: "The heron"') == [{"id": "jug"}]


def test_a_story_opens_when_its_objects_have_left_or_are_hidden(own_town):
    ada, stranger, museum = own_town.ada, own_town.stranger, own_town.museum
    id = ada.publish("jug", "lamp", "tile", title="Losses")
    ada.do('addArtefactToFavourite(create: {id: "jug"})')
    rest = {name: it for name, it in OBJECTS.items() if name != "lamp"}
    museum.hold(**rest | {"jug": OBJECTS["jug"] | {"shown": False}})
    assert museum.run().exit_status == 0

    fields = "id externalId title { content } images { id } keywords"
    modules = stranger.read(id, f"modules {{ missingObjects museumObject {{ {fields} }} }}")
    gone = "This object is no longer in the online collection."
    assert [
        (it["missingObjects"], it["museumObject"]["title"]["content"]) for it in modules["modules"]
    ] == [(1, gone), (1, gone), (0, "Swallow tile")]
    page = stranger.client.get(f"/stories/{id}").text
    assert page.count(gone) == 2
    for text in (page, json.dumps(modules), stranger.client.get("/stories").text):
        assert [it for it in ("jug", "Heron", "Town Museum", "/iiif/") if it in text] == []
    for path, count in ((f"/my/stories/{id}", 2), ("/my/favourites", 1)):
        own_page = ada.client.get(path).text
        assert (own_page.count(gone), "Heron" in own_page) == (count, False)

    museum.hold(**OBJECTS)
    museum.run()
    assert stranger.modules(id, "missingObjects") == [0, 0, 0]


def test_all_of_a_user_is_exported_and_erased(any_town):
    store, ben = any_town.store, any_town.ben
    ada = StoryClient(signed_in(ben.client, any_town.museum.project, "adele"))
    hers, his = ada.publish(title="Hers"), ben.publish(title="His")
    ada.do(f'rateStory(where: {{id: "{his}", rating: 2}}) {{ id }}')
    ben.do(f'rateStory(where: {{id: "{hers}", rating: 3}}) {{ id }}')
    ada.do('addArtefactToFavourite(create: {id: "lamp"})')
    her_id, his_id = (it.data("{ me { sub } }")["sub"] for it in (ada, ben))
    export = personal_data.export(store, her_id)
    personal_data.erase(store, her_id)
    with store.reading() as transaction:
        left = [transaction.count(it) for it in (tables.stories, tables.favourites, tables.ratings)]

    assert [(it["title"], it["basket"]) for it in export["stories"]] == [("Hers", ["jug"])]
    assert (export["favourites"], export["ratings"]) == (["lamp"], [{"story": his, "stars": 2}])
    assert (left, personal_data.export(store, his_id)["ratings"]) == ([1, 0, 0], [])
    assert (ben.titles(), ben.read(his, "rating")) == (["His"], {"rating": None})
