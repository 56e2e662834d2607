import shutil
import threading
import time

import pytest

import regesta
from regesta.store.engines import StoreBusy
from regesta.stories import reindexer
from support.accounts import add_user, sign_in, signed_in, stranger
from support.portal import HOSTILE, Reading
from support.serving import Api, application
from support.small_museum import (
    OBJECTS,
    create_story,
    fake_enricher_and_hasher,
    name_of,
    run_museum,
)

VERIFY = """mutation($right: Boolean!) { verifyEntity(where: {artefactId: "jug", isCorrect: $right,
  artefactProperty: TITLE, entityStartPosition: 9, entityEndPosition: 13, language: DE}) }"""
LINKS = '{ museumObject(where: {id: "jug"}) { title { entities { knowledgeBaseId } } } }'
REJECT = {"object": "jug", "entity": "Q365", "do": "reject"}


@pytest.fixture(scope="module", autouse=True)
def _fakes():
    with fake_enricher_and_hasher():
        yield


@pytest.fixture
def site(plain_library):
    with application(run_museum(plain_library, entities=True).project) as client:
        yield client


@pytest.fixture
def cleo(site, plain_library):
    return signed_in(site, plain_library.project, "cleo", admin=True)


def found(site, text="Cologne"):
    return sorted(Reading(site).open(f"/?q={text}").titles)


def links(site):
    return [it["knowledgeBaseId"] for it in Api(site).data(LINKS)["title"]["entities"]]


def test_a_rejected_link_is_at_once_neither_shown_nor_found_and_stays_so(library):
    with application(run_museum(library, entities=True).project) as site:
        cleo = signed_in(site, library.project, "cleo", admin=True)
        assert (links(site), found(site)) == (["Q365"], ["Krug aus Köln", "Lampe aus Köln"])
        Api(cleo).data(VERIFY, right=False)
        assert (links(site), found(site)) == ([], ["Lampe aus Köln"])
        assert found(site, "Krug") == ["Krug aus Köln"]

        library.settings["enrich"]["entities"]["edition"] = "second"
        library.write("data/objects.jsonl", [{"id": "jug", "title": "Köln: Krug"}, *OBJECTS[1:]])
        library.run()
        assert library.documents()["lamp"]["entities"][0]["made_by"] == "second"
        assert (links(site), found(site)) == ([], ["Lampe aus Köln"])

        page = Reading(cleo).open("/curate/decisions")
        assert page.texts("//main//li/p[1]") == ["Rejected: Köln (Q365)"]
        cleo.post("/curate/entity", data=REJECT | {"do": "withdraw"})
        assert Reading(cleo).open("/curate/decisions").texts("//main//li") == []
        assert (links(site), found(site)) == (["Q365"], ["Köln: Krug", "Lampe aus Köln"])


def test_a_confirmed_link_stays_confirmed_under_a_new_model(site, cleo, plain_library):
    Api(cleo).data(VERIFY, right=True)
    plain_library.settings["enrich"]["entities"]["edition"] = "second"
    plain_library.run()
    (entity,) = plain_library.documents()["jug"]["entities"]
    assert (entity["confirmed"], entity["made_by"]) == (True, "second")


def test_only_a_curator_is_offered_the_decision(site, cleo):
    offer = '//form[@action="/curate/entity"]/button/@value'
    assert Reading(cleo).open("/object/jug").texts(offer) == ["confirm", "reject"]
    assert Reading(site).open("/object/jug").texts(offer) == []


def test_a_decision_during_a_run_is_searched_after_it(site, cleo, plain_library, monkeypatch):
    monkeypatch.setattr(reindexer, "_RETRY_SECONDS", 0.02)
    with plain_library.project.open_store() as store, store.locked():
        cleo.post("/curate/entity", data=REJECT)
        assert links(site) == []
    deadline = time.monotonic() + 60
    while found(site) != ["Lampe aus Köln"]:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_run_waits_for_a_curators_reindexing_but_not_for_another_run(library):
    project = run_museum(library).project
    with project.open_store() as store:
        reports = []
        night = threading.Thread(target=lambda: reports.append(regesta.run(project, jobs=1)))
        with store.locked(briefly=True):
            night.start()
            night.join(0.3)
            assert reports == []
        night.join()
        assert reports[0].exit_status == 0
        with store.locked(), pytest.raises(StoreBusy):
            regesta.run(project, jobs=1)


def test_a_report_reaches_the_curators_as_text_and_is_marked_and_deleted(site, cleo):
    form = Reading(site).open("/object/bowl%2F1").follow("Report a problem")
    (action,) = form.texts("//main//form/@action")
    assert "Thank you" in stranger(site).post(action, data={"message": HOSTILE}).text
    page = Reading(cleo).open("/curate")
    assert page.texts("//main//li/h2 | //main//li/p[1] | //main//li//b") == [
        "Schale",
        HOSTILE,
        "New",
    ]
    (id,) = page.texts('//input[@name="id"]/@value')
    cleo.post("/curate/report", data={"id": id, "do": "read"})
    assert Api(cleo).data("{ reportedArtefacts { isRead reporter artefact { id } } }") == [
        {"isRead": True, "reporter": None, "artefact": {"id": "bowl/1"}}
    ]
    cleo.post("/curate/report", data={"id": id, "do": "delete"})
    assert Api(cleo).data("{ reportedArtefacts { id } }") == []


def test_reports_are_limited_in_subject_length_and_number(site):
    def report(id, message):
        form = {"message": message}
        return stranger(site).post(f"/report/object/{id}", data=form, follow_redirects=False)

    wrong = [("none", "a"), ("jug", " "), ("jug", "a" * 2_001)]
    assert [report(*it).status_code for it in wrong] == [404, 400, 400]
    assert [report("jug", "a").status_code for _ in range(21)] == [303] * 20 + [429]


def test_a_reported_story_is_hidden_and_shown_again(site, cleo, plain_library):
    ada, ben = (signed_in(site, plain_library.project, name) for name in ("ada", "ben"))
    story = create_story(ada, "Rivers")
    ben.post(f"/report/story/{story}", data={"message": "Rude"})
    assert Reading(cleo).open("/curate/stories").texts("//main//li/h2") == ["Rivers"]
    cleo.post("/curate/story", data={"id": story, "do": "hide"})
    assert site.get(f"/stories/{story}").status_code == 404
    assert "Rivers" not in site.get("/", params={"q": "rivers"}).text
    assert Reading(cleo).open("/curate/hidden").texts("//main//li/h2") == ["Rivers"]
    cleo.post("/curate/story", data={"id": story, "do": "show"})
    assert site.get(f"/stories/{story}").status_code == 200


def test_a_report_does_not_open_a_withdrawn_story_to_curators(site, cleo, plain_library):
    ada = signed_in(site, plain_library.project, "ada")
    story = create_story(ada, "Rivers")
    cleo.post(f"/report/story/{story}")
    Api(ada).data("mutation($id: ID!) { unpublishStory(where: {id: $id}) { id } }", id=story)
    assert Reading(cleo).open("/curate/stories").texts("//main//li/h2") == ["No longer shown"]
    assert Api(cleo).data("{ reportedStories { story { id } } }") == [{"story": None}]


def test_a_restore_does_not_silently_replace_accounts(plain_library, tmp_path):
    regesta.backup(run_museum(plain_library).project, tmp_path / "backup.sqlite")
    shutil.rmtree(tmp_path / ".regesta")
    add_user(plain_library.project, "ada")
    with pytest.raises(regesta.ConfigError, match="is in use"):
        regesta.restore(plain_library.project, tmp_path / "backup.sqlite")


def test_accounts_stories_and_decisions_survive_all_that_is_done_to_a_project(library):
    with application(run_museum(library, entities=True).project) as site:
        cleo = signed_in(site, library.project, "cleo", admin=True)
        story, _ = create_story(cleo, "Rivers"), create_story(cleo, "A draft", published=False)
        cleo.post("/my/favourites", data={"object": "lamp"})
        cleo.post("/report/object/lamp", data={"message": "Upside down"})
        cleo.post("/curate/entity", data=REJECT)
        data, old_sid = cleo.get("/my/account/export").json(), cleo.cookies["sid"]
        assert [len(data[it]) for it in ("stories", "favourites", "reports")] == [2, 1, 1]

    def check(title):
        with application(library.project) as site:
            cleo = stranger(site)
            sign_in(cleo, "cleo")
            assert cleo.get("/my/account/export").json() == data
            assert title in site.get(f"/stories/{story}").text
            assert len(found(site)) == 1
            return name_of(stranger(site, cookies={"sid": old_sid}))

    mapping = """format = "json"\n[fields]\nid = 'id | first'\ntitle = 'title | first%s'\n"""
    library.map_with(mapping % ' | replace("Krug", "Kanne")')
    library.run()
    assert check("Kanne aus") == "cleo"

    regesta.undo(library.project, jobs=1)
    assert check("Krug aus") == "cleo"

    library.map_with(mapping % "")
    shutil.rmtree(library.folder / ".regesta/index")
    library.run()
    assert check("Krug aus") == "cleo"

    regesta.backup(library.project, library.folder / "backup.sqlite")
    shutil.rmtree(library.folder / ".regesta")
    regesta.restore(library.project, library.folder / "backup.sqlite", replace=True)
    library.run()
    assert check("Krug aus") is None  # a backup brings no session back
