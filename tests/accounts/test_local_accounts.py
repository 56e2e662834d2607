import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.accounts import ttl_cache
from regesta.accounts.limiters import network_of
from regesta.errors import ConfigError
from regesta.store.tables import metadata
from regesta.web.portal.context import local_path
from support.accounts import PASSWORD, add_user, sign_in, signed_in, stranger
from support.portal import HOSTILE, Reading
from support.projects import Library
from support.serving import Api, application
from support.small_museum import create_story, fake_enricher_and_hasher, name_of, run_museum

LOGIN = """mutation($name: String!, $password: String!) {
  login(username: $name, password: $password) {
    user { preferred_username roles } error { error error_description } } }"""


@pytest.fixture(scope="module", autouse=True)
def _fakes():
    with fake_enricher_and_hasher():
        yield


@pytest.fixture(scope="module")
def museum(tmp_path_factory):
    return run_museum(Library(tmp_path_factory.mktemp("museum")))


@pytest.fixture(scope="module")
def site(museum):
    with application(museum.project) as client:
        yield client


def test_the_command_adds_lists_changes_and_removes_accounts(plain_library, regesta):
    project = run_museum(plain_library).project
    assert (
        regesta("user", "add", "Ada", "--admin", "--password-stdin", stdin=b"first word\r\n").status
        == 0
    )
    (listed,) = regesta("user", "list", "--json").documents
    assert (listed["name"], listed["kind"]) == ("Ada", "admin")
    kept = b"".join(it.read_bytes() for it in project.store.parent.glob("store*"))
    assert (b"$argon2id$" in kept, b"first word" in kept) == (True, False)
    with application(project) as site:
        ada = stranger(site)
        sign_in(ada, " ADA", "first word")
        story = create_story(ada, "Rivers")
        assert (
            regesta("user", "passwd", "ada", "--password-stdin", stdin=b"second word").status == 0
        )
        assert name_of(ada) is None
        assert sign_in(ada, "ada", "first word").status_code == 401
        sign_in(ada, "ada", "second word")
        assert name_of(ada) == "Ada"
        assert regesta("user", "role", "ada", "user").status == 0
        assert name_of(ada) is None
        sign_in(ada, "ada", "second word")
        assert ada.get("/curate").status_code == 403
        assert regesta("user", "remove", "ada").status == 2
        assert name_of(ada) == "Ada"
        assert regesta("user", "remove", "ada", "--yes").status == 0
        assert name_of(ada) is None
        assert site.get(f"/stories/{story}").status_code == 404


def test_there_is_no_default_password(museum, regesta):
    refused = regesta("user", "add", "eve", cwd=museum.folder)
    assert (refused.status, "--password-stdin" in refused.stderr) == (2, True)
    refused = regesta("user", "add", "eve", "--password-stdin", cwd=museum.folder)
    assert (refused.status, "8 to 1,024 characters" in refused.stderr) == (2, True)


def test_a_stranger_gets_no_cookie_and_a_user_no_cacheable_page(site, museum):
    for path in ("/", "/object/jug", "/signin", "/report/object/jug", "/graphql?query={me{sub}}"):
        assert not {"set-cookie", "cache-control"} & set(site.get(path).headers)
    ada = signed_in(site, museum.project, "ada")
    for path in ("/", "/object/jug", "/my/account", "/graphql?query={me{sub}}"):
        assert ada.get(path).headers["cache-control"] == "private, no-store"
    assert ada.get("/portal/static/portal.css").headers["cache-control"] == "max-age=3600"


@pytest.mark.parametrize(
    ("origin", "is_secure"), [("http://a.test", False), ("https://a.test", True)]
)
def test_the_cookie_is_closed_to_scripts_and_other_sites(site, museum, origin, is_secure):
    add_user(museum.project, "ada")
    cookie = sign_in(stranger(site, base_url=origin), "ada").headers["set-cookie"]
    first, *flags = cookie.split("; ")
    assert first.startswith("sid=")
    assert {"HttpOnly", "SameSite=lax", "Path=/"} <= set(flags)
    assert ("Secure" in flags) == is_secure


def test_the_public_address_is_enough_behind_a_proxy_that_tells_nothing(plain_library):
    add_user(run_museum(plain_library, url="https://museum.example:443").project, "ada")
    with application(plain_library.project) as site:
        site.headers["origin"] = "https://museum.example"
        assert "Secure" in sign_in(site, "ada").headers["set-cookie"].split("; ")


def test_a_session_is_renewed_at_login_and_ended_at_logout(library):
    with application(run_museum(library).project) as site:
        ada = signed_in(site, library.project, "ada")
        first = ada.cookies["sid"]
        sign_in(ada, "ada")
        second = ada.cookies["sid"]
        assert name_of(stranger(site, cookies={"sid": first})) is None
        assert name_of(stranger(site, cookies={"sid": second})) == "ada"
        ada.post("/signout")
        assert "sid" not in ada.cookies
        assert name_of(stranger(site, cookies={"sid": second})) is None


def test_the_store_holds_no_session_id(site, museum):
    sid = signed_in(site, museum.project, "ada").cookies["sid"]
    kept = b"".join(it.read_bytes() for it in museum.folder.glob(".regesta/store*"))
    assert (b"session:" in kept, sid.encode() in kept) == (True, False)


def test_a_session_ends_after_fourteen_days(site, museum, monkeypatch):
    ada, start = signed_in(site, museum.project, "ada"), ttl_cache.now()
    monkeypatch.setattr(ttl_cache, "now", lambda: start + 13 * 86_400)
    assert name_of(ada) == "ada"
    monkeypatch.setattr(ttl_cache, "now", lambda: start + 14 * 86_400)
    assert name_of(ada) is None


def test_a_wrong_password_fills_the_error_and_is_told_like_an_unknown_name(site, museum):
    add_user(museum.project, "cleo", admin=True)
    api = Api(stranger(site))
    error = {"error": "invalid_grant", "error_description": "The name or the password is wrong."}
    for name in ("cleo", "nobody", "\0"):
        assert api.data(LOGIN, name=name, password="wrong") == {"user": None, "error": error}
    user = {"preferred_username": "cleo", "roles": ["USER", "ADMIN"]}
    assert api.data(LOGIN, name="cleo", password=PASSWORD) == {"user": user, "error": None}
    assert name_of(api.client) == "cleo"


def test_five_failures_stop_a_name_at_one_address_for_a_while(library, monkeypatch):
    add_user(run_museum(library).project, "ada")
    with application(library.project) as site, application(library.project) as second_server:
        here, there = stranger(site), stranger(site, client=("192.0.2.7", 1))
        assert [sign_in(here, "ada").status_code for _ in range(7)] == [303] * 7
        assert [sign_in(here, "ada", "no").status_code for _ in range(6)] == [401] * 5 + [429]
        assert sign_in(stranger(second_server), "ADA").status_code == 429
        assert sign_in(there, "ada").status_code == 303
        later = ttl_cache.now() + 15 * 60
        monkeypatch.setattr(ttl_cache, "now", lambda: later)
        assert sign_in(here, "ada").status_code == 303


def test_fifty_failures_stop_an_address_and_a_name(site):
    here = stranger(site, client=("192.0.2.8", 1))
    assert [sign_in(here, f"n{n}", "no").status_code for n in range(51)][-2:] == [401, 429]
    many = (stranger(site, client=(f"198.51.100.{n}", 1)) for n in range(51))
    assert [sign_in(it, "target", "no").status_code for it in many][-2:] == [401, 429]


def test_the_addresses_of_one_ipv6_customer_count_as_one():
    assert network_of("2001:db8:0:1::5") == network_of("2001:db8:0:1:a::") == "2001:db8:0:1::/64"
    assert network_of("::ffff:192.0.2.1") == "192.0.2.1"


def test_one_request_tries_one_password(site):
    attempt = 'login(username: "x", password: "y") { user { sub } }'
    assert "costs more" in Api(stranger(site)).error(f"mutation {{ a: {attempt} b: {attempt} }}")


@pytest.mark.parametrize(
    ("destination", "target"),
    [
        ("/object/jug?lang=de", "/object/jug?lang=de"),
        ("https://elsewhere.example/", "/"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
        ("/\t/elsewhere.example", "/"),
        ("/a\r\nSet-Cookie: b", "/"),
        ("javascript:alert(1)", "/"),
    ],
)
def test_signing_in_leads_only_to_this_site(site, museum, destination, target):
    add_user(museum.project, "ada")
    assert sign_in(stranger(site), "ada", next=destination).headers["location"] == target


@given(st.text("/\\.:@a \t\n%?#"))
def test_no_destination_becomes_another_host(destination):
    as_browsers_read_it = local_path(destination).translate({9: None, 10: None, 92: "/"})
    assert as_browsers_read_it.startswith("/")
    assert not as_browsers_read_it.startswith("//")


def test_a_private_page_is_reached_by_way_of_signing_in(site):
    page = Reading(stranger(site)).open("/my/account?lang=de")
    assert page.heading == "Anmelden"
    assert page.texts('//input[@name="next"]/@value') == ["/my/account?lang=de"]


def test_a_name_or_password_of_a_million_accents_is_simply_wrong(site):
    accents = "a" + "\u0301" * 450_000 + "\u0316" * 450_000
    for form in (f"username={accents}&password=x", f"username=x&password={accents}"):
        assert stranger(site).post("/signin", content=form).status_code == 401


def test_a_story_is_not_signed_with_an_email_address(site, museum):
    eve = signed_in(site, museum.project, "eve@home.example")
    page = site.get(f"/stories/{create_story(eve, 'Rivers')}").text
    assert ("<bdi>eve</bdi>" in page, "home.example" in page) == (True, False)


def test_a_typed_name_stays_text(site):
    reply = sign_in(stranger(site), HOSTILE, "no")
    assert reply.status_code == 401
    assert "<script>alert" not in reply.text


def test_registration_is_off_unless_it_is_set(site, plain_library):
    form = {"username": "Zoë", "password": PASSWORD}
    assert stranger(site).post("/register", data=form).status_code == 403
    with application(
        run_museum(plain_library, accounts={"registration": True}).project
    ) as open_site:
        zoe = stranger(open_site)
        zoe.post("/register", data=form | {"is_admin": "true"})
        assert Api(zoe).data("{ me { name roles } }") == {"name": "Zoë", "roles": ["USER"]}
        wrong = [{"username": "ZOË"}, {"username": HOSTILE}, {"username": "b", "password": "b"}]
        replies = (stranger(open_site).post("/register", data=form | it) for it in wrong)
        assert [it.status_code for it in replies] == [409, 400, 400]


def test_a_new_password_needs_the_old_and_ends_other_sessions(site, museum):
    here, there = (signed_in(site, museum.project, "dora") for _ in range(2))
    form = {"old": PASSWORD, "new": "eight calm storks"}
    assert here.post("/my/account/password", data=form | {"old": "no"}).status_code == 400
    assert name_of(there) == "dora"
    assert "is changed" in here.post("/my/account/password", data=form).text
    assert (name_of(here), name_of(there)) == ("dora", None)


def test_a_user_takes_their_data_and_deletes_it(library):
    with application(run_museum(library).project) as site:
        ada, ben = (signed_in(site, library.project, name) for name in ("ada", "ben"))
        own, others = create_story(ada, "Rivers"), create_story(ben, "Lakes")
        ada.post(f"/stories/{others}/rating", data={"stars": "4"})
        ada.post("/my/favourites", data={"object": "lamp"})
        ada.post("/report/object/jug", data={"message": "It is a vase."})
        data = ada.get("/my/account/export").json()
        assert set(data["account"]) == {"id", "name", "created"}
        assert [it["title"] for it in data["stories"]] == ["Rivers"]
        assert (data["favourites"], data["ratings"]) == (["lamp"], [{"story": others, "stars": 4}])
        assert [it["message"] for it in data["reports"]] == ["It is a vase."]

        assert ada.post("/my/account/delete").status_code == 400
        ada.post("/my/account/delete", data={"sure": "on"})
        assert sign_in(ada, "ada").status_code == 401
        assert [site.get(f"/stories/{id}").status_code for id in (own, others)] == [404, 200]
    with library.project.open_store() as store, store.reading() as transaction:
        everything = repr([transaction.rows(it.select()) for it in metadata.tables.values()])
    assert data["account"]["id"] not in everything
    assert own not in everything


def test_a_form_past_the_limit_is_refused(site):
    assert stranger(site).post("/signin", content=b"x" * (2**21 + 1)).status_code == 413


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"registraton": True}, 'Did you mean "registration"'),
        ({"redis": "localhost"}, '"redis" must look like'),
        ({"redis": "${NO_SUCH_REDIS}"}, "NO_SUCH_REDIS is not set"),
        ({"openid": {"issuer": "http://id.example", "client_id": "a"}}, "must start with https"),
        ({"openid": {"issuer": "https://id.example", "client": "a"}}, 'Did you mean "client_id"'),
    ],
)
def test_a_wrong_setting_stops_the_server(plain_library, table, message):
    plain_library.settings["web"] = {"accounts": table}
    with pytest.raises(ConfigError, match=message), application(plain_library.project):
        pass
