"""Against a real provider, Canaille, with the sessions in a real Redis."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import redis
from msgspec.structs import replace
from playwright.sync_api import expect
from pytest_iam import iam_configuration, iam_server, iam_server_port  # noqa: F401

from regesta.accounts import limiters
from regesta.accounts.redis_cache import RedisCache
from regesta.errors import UnreachableError
from support.accounts import PASSWORD, stranger
from support.browser import PHONE, chromium, scrolls_sideways, visit
from support.projects import Library
from support.redis_server import running_redis
from support.serving import Api, application, serving
from support.small_museum import name_of, run_museum

pytestmark = pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning")

SECRET = "the client's own secret"
LOGIN = """mutation($name: String!, $password: String!) {
  login(username: $name, password: $password) { user { sub email roles } error { error } } }"""


@pytest.fixture(scope="module")
def iam(iam_server):  # noqa: F811
    """With a client "portal", the user ada, and cleo, who is in the group "curators"."""
    models, save = iam_server.models, iam_server.backend.save
    client = models.Client(
        client_id="portal",
        client_secret=SECRET,
        client_name="Portal",
        grant_types=["authorization_code", "password", "refresh_token"],
        response_types=["code"],
        scope=["openid", "profile", "email", "groups"],
        token_endpoint_auth_method="client_secret_basic",
    )
    save(client)
    client.audience = [client]
    save(client)
    iam_server.portal, iam_server.users = client, {}
    for name in ("ada", "ben", "cleo"):
        user = models.User(user_name=name, emails=[f"{name}@museum.example"], password=PASSWORD)
        save(user)
        iam_server.users[name] = user
        iam_server.consent(user, client)
    save(models.Group(display_name="curators", members=[iam_server.users["cleo"]]))
    return iam_server


@pytest.fixture(scope="module")
def museum(iam, redis_server, tmp_path_factory):
    openid = {
        "issuer": iam.url,
        "client_id": "portal",
        "client_secret": "${PORTAL_SECRET}",
        "scope": "openid profile email groups",
        "roles_claim": "groups",
        "admin_role": "curators",
    }
    accounts = {"openid": openid, "redis": f"{redis_server}/7"}
    os.environ["PORTAL_SECRET"] = SECRET
    library = Library(tmp_path_factory.mktemp("museum"))
    yield run_museum(library, accounts=accounts, names=["museum.example"])
    del os.environ["PORTAL_SECRET"]


@pytest.fixture(scope="module")
def servers(museum, iam):
    """The addresses of two `regesta serve`."""
    with serving(museum.folder) as first, serving(museum.folder) as second:
        origins = [str(it.base_url).rstrip("/") for it in (first, second)]
        iam.portal.redirect_uris = [f"{it}/signin/callback" for it in origins]
        iam.portal.post_logout_redirect_uris = [f"{it}/" for it in origins]
        iam.backend.save(iam.portal)
        yield origins


@pytest.fixture
def browsers(servers, iam):
    """One visitor at either server."""
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(
                httpx.Client(base_url=it, headers={"origin": it}, timeout=60, trust_env=False)
            )
            for it in servers
        )
        second.cookies = first.cookies.jar
        yield first, second
    iam.logout()
    for unused in iam.backend.query(iam.models.AuthorizationCode):
        iam.backend.delete(unused)


def login(client, name, password=PASSWORD):
    return Api(client).data(LOGIN, name=name, password=password)


def callback(browser, iam, name):
    """Where the provider sends the browser back to."""
    iam.login(iam.users[name])
    asking = browser.get("/signin", params={"next": "/object/jug"}).headers["location"]
    assert {"state", "nonce", "code_challenge"} <= set(httpx.URL(asking).params)
    assert httpx.URL(asking).params["code_challenge_method"] == "S256"
    return httpx.URL(browser.get(asking).headers["location"])


def live_tokens(iam, name):
    tokens = iam.backend.query(iam.models.Token, subject=iam.users[name])
    return [it for it in tokens if not it.revokation_date]


def test_the_password_grant_signs_in_at_both_servers_and_out_at_the_provider(browsers, iam):
    first, second = browsers
    user = {"sub": "ada", "email": "ada@museum.example", "roles": ["USER"]}
    assert login(first, "ada") == {"user": user, "error": None}
    assert name_of(second) == "ada"
    before, sid = len(live_tokens(iam, "ada")), first.cookies["sid"]
    assert Api(second).data("mutation { logout }") is True
    first.cookies.set("sid", sid)
    assert name_of(first) is None
    assert len(live_tokens(iam, "ada")) == before - 1


def test_roles_come_from_the_claim_that_is_set(browsers):
    assert login(browsers[0], "cleo")["user"]["roles"] == ["USER", "ADMIN"]
    assert browsers[1].get("/curate").status_code == 200


def test_failures_at_either_server_count_together(browsers):
    errors = [login(browsers[n % 2], "nobody", "no")["error"]["error"] for n in range(6)]
    assert errors == ["invalid_grant"] * 5 + ["too_many_requests"]
    browsers[0].headers["x-forwarded-for"] = "192.0.2.9"
    assert login(browsers[0], "nobody", "no")["error"]["error"] == "invalid_grant"


def test_the_code_flow_signs_in_and_out(browsers, iam):
    first, second = browsers
    assert first.get(callback(first, iam, "cleo")).headers["location"] == "/object/jug"
    assert Api(second).data("{ me { sub roles } }") == {"sub": "cleo", "roles": ["USER", "ADMIN"]}
    assert "signin" not in first.cookies
    onward = httpx.URL(first.post("/signout").headers["refresh"].removeprefix("0; url="))
    assert str(onward).startswith(iam.url)
    assert first.get(onward).headers["location"] == str(first.base_url.join("/"))
    assert name_of(second) is None


@pytest.mark.browser
def test_chromium_follows_a_form_to_the_provider_and_back_and_signs_out_there(servers, iam):
    """The provider is at "localhost", which is another site than "127.0.0.1"."""
    options = PHONE | {"locale": "de", "viewport": {"width": 340, "height": 600}}
    with chromium() as browser, visit(browser, servers[0], iam.url.rstrip("/"), **options) as page:
        page.goto("/object/jug")
        page.locator("form.heart button").first.click()
        for name, typed in (("login", "cleo"), ("password", PASSWORD)):
            page.locator(f"[name={name}]:enabled").fill(typed)
            page.keyboard.press("Enter")
        expect(page).to_have_url(f"{servers[0]}/object/jug")
        items = page.locator(".visitor :is(a, button)")
        expect(items).to_have_count(6)
        page.locator("[href='/my/account']").evaluate("it => it.append(' Langername'.repeat(5))")
        rows = [it.bounding_box()["y"] for it in items.all()]
        assert ([rows.count(it) for it in rows], scrolls_sideways(page)) == ([3] * 6, False)

        page.get_by_role("button", name="Abmelden").click()
        expect(page).to_have_url(f"{servers[0]}/")
        page.goto("/my/stories")
        expect(page.locator("[name=login]")).to_be_visible()


@pytest.mark.parametrize("host", [{}, {"host": "museum.example"}], ids=["rewritten", "passed on"])
def test_behind_an_https_proxy_the_cookie_is_secure_and_the_origin_passes(browsers, host):
    def through_proxy(origin):
        headers = {"origin": origin, "x-forwarded-proto": "https", **host}
        operation = {"query": LOGIN, "variables": {"name": "ada", "password": PASSWORD}}
        return browsers[0].post("/graphql", json=operation, headers=headers)

    assert through_proxy("https://elsewhere.example").status_code == 403
    assert "Secure" in through_proxy("https://museum.example").headers["set-cookie"].split("; ")


def test_going_back_to_the_callback_does_not_say_that_signing_in_failed(browsers, iam):
    used = callback(browsers[0], iam, "ada")
    assert [browsers[0].get(used).headers["location"] for _ in range(2)] == ["/object/jug", "/"]


def test_a_code_signs_in_only_the_browser_that_asked_for_it(browsers, iam):
    browser = browsers[0]
    stolen = callback(browser, iam, "ada")
    own = callback(browser, iam, "ada")
    # Canaille's store in memory would take any of a client's codes for the one that is sent.
    iam.backend.delete(iam.backend.get(iam.models.AuthorizationCode, code=own.params["code"]))
    assert browser.get(stolen).status_code == 401
    assert browser.get(own.copy_set_param("code", stolen.params["code"])).status_code == 401
    browser.cookies.clear()
    assert browser.get(own).status_code == 401
    assert name_of(browser) is None


def test_redis_holds_neither_the_cookie_nor_a_token(browsers, iam, redis_server):
    login(browsers[0], "ada")
    with redis.Redis.from_url(f"{redis_server}/7") as client:
        kept = {key: client.get(key) for key in client.scan_iter()}
        assert all(client.ttl(key) > 0 for key in kept)
    assert any(key.startswith(b"regesta:session:") for key in kept)
    for secret in (browsers[0].cookies["sid"], live_tokens(iam, "ada")[-1].refresh_token):
        assert secret not in repr(kept)


def test_an_expired_token_is_refreshed_once_and_a_refused_refresh_ends_the_session(museum, iam):
    with application(museum.project) as site:
        ben, sessions = stranger(site), site.app.state.site.accounts.sessions
        login(ben, "ben")
        sid = ben.cookies["sid"]

        def expire():
            session = sessions.find(sid)
            tokens = replace(session.tokens, expires=0)
            sessions.replace(sid, replace(session, tokens=tokens))

        expire()
        with ThreadPoolExecutor(4) as pool:
            tabs = [stranger(site, cookies={"sid": sid}) for _ in range(4)]
            assert list(pool.map(name_of, tabs)) == ["ben"] * 4
        assert len(iam.backend.query(iam.models.Token, subject=iam.users["ben"])) == 2

        (token,) = live_tokens(iam, "ben")
        iam.backend.delete(token)
        expire()
        assert name_of(ben) is None
        assert sessions.find(sid) is None


def test_public_pages_outlast_redis(plain_library):
    with running_redis() as address:
        run_museum(plain_library, accounts={"redis": address})
    with application(plain_library.project) as site:
        visitor = stranger(site, cookies={"sid": "of an hour ago"})
        assert [visitor.get(it).status_code for it in ("/", "/my/account")] == [200, 503]


def test_few_threads_wait_for_a_redis_that_hangs(monkeypatch):
    monkeypatch.setattr(limiters, "_QUEUE_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool, socket.create_server(("127.0.0.1", 0)) as silent:
        cache = RedisCache(f"redis://127.0.0.1:{silent.getsockname()[1]}", max_waiting=1)
        pool.submit(cache.get, "first")
        with silent.accept()[0], pytest.raises(UnreachableError, match="yet to answer"):
            cache.get("second")
