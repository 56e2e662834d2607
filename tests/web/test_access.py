"""Who may do what: every operation and every address, as four kinds of visitor."""

import itertools
from string import Template

import pytest

from regesta.accounts import users
from regesta.store.tables import metadata
from regesta.stories import moderation
from regesta.web import app
from regesta.web.graphql.schema import SCHEMA
from support.accounts import PASSWORD, stranger
from support.projects import Library
from support.serving import Api, application
from support.small_museum import create_story, fake_enricher_and_hasher, run_museum

ROLES = ("stranger", "other", "admin", "owner")
OK, SIGN_IN, NO, UNKNOWN = "done", "UNAUTHENTICATED", "FORBIDDEN", "NOT_FOUND"

# What each of the roles gets.
ANYONE = (OK, OK, OK, OK)
USERS = (SIGN_IN, OK, OK, OK)
CURATORS = (SIGN_IN, NO, OK, NO)
OWNER = (SIGN_IN, NO, NO, OK)
ALL_BUT_OWNER = (SIGN_IN, OK, OK, NO)
DRAFT = (SIGN_IN, UNKNOWN, UNKNOWN, OK)
READING_A_DRAFT = (UNKNOWN, UNKNOWN, UNKNOWN, OK)
NO_DRAFTS = (SIGN_IN, UNKNOWN, UNKNOWN, UNKNOWN)
NOT_HERE = (UNKNOWN,) * 4

# An author's changes are tried on a published story and on a draft.
ON_A_STORY = (OWNER, DRAFT)

QUERIES = {
    "me { sub }": ANYONE,
    'story(where: {id: "$story"}) { title }': (ANYONE, READING_A_DRAFT),
    'stories(where: {text: "unfinished"}) { edges { node { title } } }': ANYONE,
    "myStories { edges { node { title } } }": USERS,
    "myFavourites { id }": USERS,
    'suggestRelatedArtefacts(where: {storyId: "$story"}) { id }': ON_A_STORY,
    "reportedArtefacts { id }": CURATORS,
    "reportedStories { id story { title } }": CURATORS,
    'reportedArtefact(where: {id: "$on_object"}) { id }': CURATORS,
    'reportedStory(where: {id: "$on_story"}) { id }': CURATORS,
}
ABOUT_THE_COLLECTION = """
    _entities _service countryDistribution document epochDistribution exceptionalMuseumObjects
    materialDistribution museumObject museumObjects museumObjectsByColor search similarMuseumObjects
    smartKeywords suggestions wikidataEntities wikipediaEntities"""

MUTATIONS = {
    f'login(username: "$other", password: "{PASSWORD}") {{ user {{ sub }} }}': ANYONE,
    "logout": ANYONE,
    'exportProfile(where: {sub: "$owner_id"})': OWNER,
    'deleteUserProfile(delete: {sub: "$owner_id"})': OWNER,
    'createStory(create: {museumObjectIds: ["jug"]}) { id }': USERS,
    'updateStory(update: {storyID: "$story", title: "New"}) { id }': ON_A_STORY,
    'setStoryIntroduction(where: {storyId: "$story", introduction: "A"}) { id }': ON_A_STORY,
    'setStoryConclusion(where: {storyId: "$story", conclusion: "Z"}) { id }': ON_A_STORY,
    'publishStory(where: {id: "$story"}) { id }': ON_A_STORY,
    'unpublishStory(where: {id: "$story"}) { id }': ON_A_STORY,
    'deleteStory(delete: {storyId: "$story"})': ON_A_STORY,
    'createModule(connect: {storyId: "$story"}, museumObjectsId: "lamp") { id }': ON_A_STORY,
    'updateModule(update: {storyId: "$story", moduleId: "$module", thought: "A"}) {id}': ON_A_STORY,
    'deleteModule(delete: {storyId: "$story", moduleId: "$module"}) { id }': ON_A_STORY,
    'addArtefactToBasket(create: {storyId: "$story", artefactId: "lamp"}) { id }': ON_A_STORY,
    'deleteArtefactFromBasket(delete: {storyId: "$story", artefactId: "jug"}) { id }': ON_A_STORY,
    'addArtefactToFavourite(create: {id: "jug"})': USERS,
    'deleteArtefactFromFavourite(delete: {id: "lamp"})': USERS,
    'rateStory(where: {id: "$story", rating: 3}) { id }': (ALL_BUT_OWNER, (*DRAFT[:3], NO)),
    'reportArtefact(create: {artefactId: "jug", message: "A vase"})': ANYONE,
    'reportStory(create: {storyId: "$story"})': (USERS, NO_DRAFTS),
    'updateArtefactNotification(update: {id: "$on_object", isRead: true}) { id }': CURATORS,
    'updateStoryNotification(update: {id: "$on_story", isRead: true}) { id }': CURATORS,
    'deleteArtefactNotification(delete: {id: "$on_object"})': CURATORS,
    'deleteStoryNotification(delete: {id: "$on_story"})': CURATORS,
    'hideStory(where: {id: "$story"}) { title }': (CURATORS, (SIGN_IN, NO, UNKNOWN, NO)),
    'verifyEntity(where: {artefactId: "jug", entityId: "Q365", isCorrect: true})': CURATORS,
    'unverifyEntity(where: {artefactId: "lamp", entityId: "Q365"})': CURATORS,
}

# A method, a route and a form. {id} is the story.
PAGES = {
    "GET /signin": ANYONE,
    f"POST /signin username=$other&password={PASSWORD}": ANYONE,
    "GET /signin/callback": NOT_HERE,
    "GET /register": NOT_HERE,
    f"POST /register username=new&password={PASSWORD}": (NO,) * 4,
    "POST /signout": ANYONE,
    "GET /my/account": USERS,
    "GET /my/account/export": USERS,
    f"POST /my/account/password old={PASSWORD}&new=another+word": USERS,
    "POST /my/account/delete sure=on": USERS,
    "GET /stories": ANYONE,
    "GET /stories/{id}": (ANYONE, READING_A_DRAFT),
    "POST /stories/{id}/rating stars=3": (ALL_BUT_OWNER, (*DRAFT[:3], NO)),
    "GET /my/stories": USERS,
    "POST /my/stories": USERS,
    "GET /my/stories/{id}": ON_A_STORY,
    "POST /my/stories/{id} do=delete": ON_A_STORY,
    "POST /my/stories/{id}/texts text.conclusion=Z": ON_A_STORY,
    "POST /my/baskets put=$story&object=lamp": ON_A_STORY,
    "GET /my/favourites": USERS,
    "POST /my/favourites object=lamp&liked=false": USERS,
    "GET /report/object/{id:any_text}": ANYONE,
    "POST /report/object/{id:any_text} message=A+vase": ANYONE,
    "GET /report/story/{id}": (USERS, NO_DRAFTS),
    "POST /report/story/{id}": (USERS, NO_DRAFTS),
    "GET /curate": CURATORS,
    "GET /curate/stories": CURATORS,
    "GET /curate/hidden": CURATORS,
    "GET /curate/decisions": CURATORS,
    "POST /curate/report id=$on_object&do=delete": CURATORS,
    "POST /curate/story id=$story&do=hide": (CURATORS, (SIGN_IN, NO, UNKNOWN, NO)),
    "POST /curate/entity object=jug&entity=Q365&do=confirm": CURATORS,
}
OPEN_TO_ALL = """
    / /object/{id:any_text} /imprint /privacy /accessibility /robots.txt /iiif/{path:path}
    /graphql /graphql/{name} /portal/suggestions /portal/heatmap /portal/theme.css /portal/logo
    /portal/{package}/{name:path}"""

_OUTCOMES = {200: OK, 303: OK, 403: NO, 404: UNKNOWN}
_NUMBERS = itertools.count()


def test_every_operation_is_in_the_table():
    def names(table):
        return {call.replace("(", " ").split()[0] for call in table}

    schema = SCHEMA._schema
    assert set(schema.query_type.fields) == names(QUERIES) | set(ABOUT_THE_COLLECTION.split())
    assert set(schema.mutation_type.fields) == names(MUTATIONS)


def test_every_route_is_in_the_table():
    routes = [route for router in app.ROUTERS for route in router.routes]
    served = {(method, it.path) for it in routes for method in it.methods - {"HEAD", "OPTIONS"}}
    public = {("POST", "/graphql"), *(("GET", path) for path in OPEN_TO_ALL.split())}
    assert served == public | {tuple(row.split()[:2]) for row in PAGES}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with fake_enricher_and_hasher():
        museum = run_museum(Library(tmp_path_factory.mktemp("museum")), entities=True)
        with application(museum.project) as client:
            yield client


class Scenario:
    """Four new visitors. The owner has a published story, a draft and a favourite."""

    def __init__(self, site, on_draft):
        self.site, number = site.app.state.site, next(_NUMBERS)
        self.secret = f"Unfinished no{number}x"
        self.store = self.site.accounts.store
        self.clients = {it: stranger(site, follow_redirects=False) for it in ROLES}
        ids = {}
        for role in ROLES[1:]:
            ids[role] = users.add_local_account(
                self.store, f"{role}{number}", PASSWORD, role == "admin"
            ).id
            entry = self.site.accounts.sign_in(f"{role}{number}", PASSWORD, "here")
            self.clients[role].cookies.set("sid", entry.sid)
            if role == "admin":
                admin = entry.user
        owner = self.clients["owner"]
        published, draft = (
            create_story(owner, "Rivers"),
            create_story(owner, self.secret, published=False),
        )
        story = draft if on_draft else published
        owner.post("/my/favourites", data={"object": "lamp"})
        (module,) = Api(owner).data(f'{{story(where: {{id: "{story}"}}) {{modules {{id}}}}}}')[
            "modules"
        ]
        self.values = {"story": story, "module": module["id"], "other": f"other{number}"}
        self.values |= {"owner_id": ids["owner"], **self._add_moderation_items(admin, published)}

    def _add_moderation_items(self, admin, story):
        (lamp,) = self.site.catalogue.get(["lamp"])
        moderation.report_object(self.site.accounts, admin, "", lamp, "Upside down")
        moderation.report_story(self.site.accounts, admin, story, "Rude")
        with self.store.writing() as transaction:
            moderation.decide_link(
                transaction, admin, lamp, moderation.entity_by_quote(lamp, "Q365"), True
            )
            waiting = {
                it: moderation.list_reports(transaction, admin, it, 1) for it in ("object", "story")
            }
        return {f"on_{kind}": found[0].id for kind, found in waiting.items()}

    def stored_rows(self, by_owner=False):
        """All that visitors and curators have added, or the owner's account and what they wrote."""
        names = [
            "users",
            "stories",
            "favourites",
            *(["ratings", "reports", "decisions"] * (not by_owner)),
        ]
        with self.store.reading() as transaction:
            rows = [row for it in names for row in transaction.rows(metadata.tables[it].select())]
        if not by_owner:
            return rows
        own = (row._asdict() for row in rows if self.values["owner_id"] in row)
        return [{name: it for name, it in row.items() if name != "hidden"} for row in own]

    def ask(self, role, row, **headers):
        """The outcome, and the reply's text."""
        client, text = self.clients[role], Template(row).substitute(self.values)
        if row not in PAGES:
            query = f"{'mutation' if row in MUTATIONS else ''} {{ {text} }}"
            reply = client.post("/graphql", json={"query": query}, headers=headers)
            errors = reply.json().get("errors") if reply.status_code == 200 else None
            if errors:
                return errors[0].get("extensions", {}).get("code", errors), reply.text
            return _OUTCOMES.get(reply.status_code), reply.text
        method, route, *form = text.split(" ", 2)
        path = route.replace("{id}", self.values["story"]).replace("{id:any_text}", "jug")
        reply = client.request(method, path, content="".join(form), headers=headers)
        if reply.headers.get("location", "").startswith("/signin"):
            return SIGN_IN, reply.text
        return _OUTCOMES.get(reply.status_code, reply.status_code), reply.text


def _cases():
    for row, rule in (QUERIES | MUTATIONS | PAGES).items():
        for on_draft, expected in enumerate(rule if len(rule) == 2 else [rule]):
            name = " ".join(row.partition("(")[0].split()[:2]) + " of a draft" * on_draft
            yield pytest.param(row, on_draft, expected, id=name)


@pytest.mark.parametrize(("row", "on_draft", "expected"), list(_cases()))
def test_each_visitor_gets_what_the_table_says(site, row, on_draft, expected):
    scenario, outcomes = Scenario(site, on_draft), []
    for role in ROLES:
        everything, the_owners = scenario.stored_rows(), scenario.stored_rows(by_owner=True)
        outcome, text = scenario.ask(role, row)
        outcomes.append(outcome)
        assert outcome == OK or scenario.stored_rows() == everything, f"{role} changed something"
        if role != "owner":
            assert scenario.stored_rows(by_owner=True) == the_owners, (
                f"{role} changed the owner's data"
            )
            assert scenario.secret not in text, f"{role} saw the draft"
    assert tuple(outcomes) == expected


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "http://testserver.elsewhere.example"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
    ids=str,
)
def test_no_change_can_come_from_another_site(site, headers):
    scenario = Scenario(site, on_draft=False)
    before = scenario.stored_rows()
    for row in [*MUTATIONS, *(it for it in PAGES if it.startswith("POST"))]:
        outcome, text = scenario.ask("owner", row, **headers)
        assert (outcome, "this site's own pages" in text) == (NO, True), row
    assert scenario.stored_rows() == before


def test_a_viewer_on_another_site_may_still_ask_for_images(site):
    assert site.options("/iiif/any", headers={"sec-fetch-site": "cross-site"}).is_success


def test_without_an_origin_a_session_is_good_for_json_alone(site):
    program = Scenario(site, on_draft=False).clients["owner"]
    del program.headers["origin"]
    assert program.post("/my/stories").status_code == 403
    assert program.get("/graphql", params={"query": "mutation { logout }"}).status_code == 405
    assert Api(program).data("mutation { logout }") is True
