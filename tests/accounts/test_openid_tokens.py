"""Tokens that no honest provider would give, from one that signs whatever the test says."""

import json
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor, as_completed
from hashlib import sha256
from itertools import islice
from threading import Event
from urllib.parse import parse_qsl

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet, OctKey

from regesta.accounts import limiters, openid, service
from support.accounts import stranger
from support.projects import Library
from support.serving import Api, application
from support.small_museum import name_of, run_museum
from support.web import Answer, WebServer

LOGIN = """mutation($name: String!) {
  login(username: $name, password: "x") { user { roles } error { error_description } } }"""
KEY, FOREIGN_KEY = (ECKey.generate_key("P-256", {"kid": "first"}) for _ in range(2))


class Provider(WebServer):
    keys = (KEY,)
    tokens = None

    def answer(self, request):
        if request.path == "/keys":
            return Answer(json.dumps(KeySet(self.keys).as_dict(private=False)))
        if request.path == "/token":
            self.form = dict(parse_qsl(request.body.decode()))
            return Answer(json.dumps(self.tokens)) if self.tokens else Answer(status=502)
        paths = {"authorization_endpoint": "/ask", "token_endpoint": "/token", "jwks_uri": "/keys"}
        found = {name: self.url + path for name, path in paths.items()}
        found["id_token_signing_alg_values_supported"] = ["ES256", "HS256", "none"]
        return Answer(json.dumps({"issuer": self.url, **found}))

    def token(self, key=KEY, alg="ES256", **claims):
        times = {"iat": time.time() - 120, "exp": time.time() + 300}
        usual = {"iss": self.url, "aud": "portal", "sub": "u1", **times}
        claims = {name: it for name, it in (usual | claims).items() if it is not None}
        return jwt.encode({"alg": alg, "kid": key.kid}, {"preferred_username": "ada"} | claims, key)


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    accounts = {"openid": {"issuer": provider.url, "client_id": "portal"}}
    museum = run_museum(Library(tmp_path_factory.mktemp("museum")), accounts=accounts)
    with application(museum.project) as client:
        yield client


def by_password(site, provider, token):
    provider.tokens, visitor = {"access_token": token, "refresh_token": "r"}, stranger(site)
    return visitor, Api(visitor).data(LOGIN, name=token[-12:])


def by_code(site, provider, make_token):
    visitor = stranger(site, follow_redirects=False)
    asked = httpx.URL(visitor.get("/signin").headers["location"]).params
    identity = make_token(asked["nonce"])
    provider.tokens = {"access_token": "opaque", "refresh_token": "r", "id_token": identity}
    visitor.get("/signin/callback", params={"state": asked["state"], "code": "c"})
    return visitor


FAULTS = {
    "expired": ({"exp": time.time() - 60}, "expired token"),
    "endless": ({"exp": None}, "missing claim"),
    "wrongly signed": ({"key": FOREIGN_KEY}, "bad signature"),
    "with a shared secret": (
        {"key": OctKey.import_key("x" * 32, {"kid": "first"}), "alg": "HS256"},
        "unsupported algorithm",
    ),
    "wrong audience": ({"aud": "shop"}, "it is meant for another client"),
    "wrong audience and party": (
        {"aud": ["shop"], "azp": "shop"},
        "it is meant for another client",
    ),
    "no audience": ({"aud": None}, "it is meant for another client"),
    "wrong issuer": ({"iss": "https://elsewhere.example"}, "invalid claim"),
    "no subject": ({"sub": None}, "missing claim"),
}


@pytest.mark.parametrize(("fault", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_bad_token_is_refused_in_both_flows(site, provider, fault, cause):
    visitor, reply = by_password(site, provider, provider.token(**fault))
    assert reply["error"] == {"error_description": f"The provider's token is refused: {cause}."}
    assert "sid" not in visitor.cookies
    assert name_of(by_code(site, provider, lambda it: provider.token(nonce=it, **fault))) is None


def test_an_unsigned_token_is_refused(site, provider):
    header = urlsafe_b64encode(b'{"alg":"none","kid":"first"}').decode().rstrip("=")
    for token in (f"{header}.{provider.token().split('.')[1]}.", "opaque"):
        assert by_password(site, provider, token)[1]["user"] is None


def test_an_identity_token_needs_this_sign_ins_nonce(site, provider):
    assert name_of(by_code(site, provider, lambda it: provider.token(nonce=it))) == "ada"
    assert name_of(by_code(site, provider, lambda it: provider.token(nonce="other"))) is None
    assert name_of(by_code(site, provider, lambda it: provider.token())) is None


@pytest.mark.parametrize(("client", "roles"), [("portal", ["USER", "ADMIN"]), ("shop", ["USER"])])
def test_keycloaks_roles_count_for_this_client_alone(site, provider, client, roles):
    granted = {client: {"roles": ["ADMIN"]}}
    token = provider.token(aud="account", azp="portal", resource_access=granted)
    assert by_password(site, provider, token)[1]["user"] == {"roles": roles}


def test_a_strangers_form_reaches_the_provider_by_way_of_a_page(site):
    reply = stranger(site).post("/my/stories", headers={"referer": "http://testserver/object/jug"})
    assert reply.headers["refresh"] == "0; url=/signin?next=%2Fobject%2Fjug"


def test_a_new_key_of_the_provider_is_fetched(site, provider):
    by_password(site, provider, provider.token())
    provider.keys = KEY, ECKey.generate_key("P-256", {"kid": "second"})
    assert by_password(site, provider, provider.token(provider.keys[1]))[1]["error"] is None


def test_a_withdrawn_key_is_trusted_for_an_hour_at_most(site, provider, monkeypatch):
    key = ECKey.generate_key("P-256", {"kid": "withdrawn"})
    monkeypatch.setattr(provider, "keys", (KEY, key))
    assert by_password(site, provider, provider.token(key))[1]["error"] is None
    provider.keys = (KEY,)
    with monkeypatch.context() as patch:
        patch.setattr(openid, "monotonic", lambda: time.monotonic() + 3600)
        assert by_password(site, provider, provider.token(key))[1]["user"] is None


def test_the_code_is_sent_with_the_verifier_of_its_challenge(site, provider):
    visitor = stranger(site, follow_redirects=False)
    asked = httpx.URL(visitor.get("/signin").headers["location"]).params
    provider.tokens = {"access_token": "opaque", "id_token": provider.token(nonce=asked["nonce"])}
    visitor.get("/signin/callback", params={"state": asked["state"], "code": "c"})

    sent = provider.form
    challenge = urlsafe_b64encode(sha256(sent.pop("code_verifier").encode()).digest())
    assert challenge.decode().rstrip("=") == asked["code_challenge"]
    assert sent == {
        "grant_type": "authorization_code",
        "code": "c",
        "redirect_uri": "http://testserver/signin/callback",
        "client_id": "portal",
    }


def test_a_refusal_in_another_language_is_a_wrong_password(site, provider):
    provider.tokens = {"error": "invalid_grant", "error_description": "Ungültige Anmeldedaten"}
    reply = Api(stranger(site)).data(LOGIN, name="dora")
    assert reply["error"] == {"error_description": "The name or the password is wrong."}


@pytest.mark.parametrize(
    "reply",
    [
        Answer("<h1>Bad request</h1>", status=400),
        Answer("[]"),
        Answer("{}"),
        Answer('{"access_token": 1}'),
        Answer('{"access_token": "a", "expires_in": "soon"}'),
        Answer('{"error": "invalid_client"}', status=401),
    ],
)
def test_an_unusable_reply_from_the_token_endpoint_is_an_outage(site, provider, monkeypatch, reply):
    answer = provider.answer
    monkeypatch.setattr(provider, "answer", lambda it: reply if it.path == "/token" else answer(it))
    (error,) = Api(stranger(site)).reply(LOGIN, name="eve")["errors"]
    assert error["extensions"]["code"] == "UNAVAILABLE"


def test_a_refresh_brings_new_roles_and_waits_out_an_outage(site, provider, monkeypatch):
    token = provider.token(resource_access={"portal": {"roles": ["admin"]}})
    visitor, _ = by_password(site, provider, token)
    monkeypatch.setattr(service, "now", lambda: time.time() + 400)
    provider.tokens = None
    assert visitor.get("/curate").status_code == 503
    provider.tokens = {"access_token": provider.token()}
    assert visitor.get("/curate").status_code == 403
    provider.tokens = {"access_token": provider.token(sub="u2")}
    assert name_of(visitor) is None


def test_a_refresh_need_not_bring_a_new_identity_token(site, provider, monkeypatch):
    visitor = by_code(site, provider, lambda it: provider.token(nonce=it))
    monkeypatch.setattr(service, "now", lambda: time.time() + 400)
    provider.tokens = {"access_token": "opaque again", "expires_in": 300}
    assert name_of(visitor) == "ada"
    provider.tokens = {"access_token": provider.token(FOREIGN_KEY)}
    assert name_of(visitor) is None


def test_a_curator_whose_role_a_refresh_cannot_confirm_is_signed_out(site, provider, monkeypatch):
    roles = {"portal": {"roles": ["admin"]}}
    visitor = by_code(site, provider, lambda it: provider.token(nonce=it, resource_access=roles))
    assert visitor.get("/curate").status_code == 200
    monkeypatch.setattr(service, "now", lambda: time.time() + 400)
    provider.tokens = {"access_token": "opaque again", "expires_in": 300}
    assert name_of(visitor) is None


@pytest.mark.parametrize("step", ["login", "refresh"])
def test_a_provider_that_hangs_leaves_half_of_the_threads(site, provider, monkeypatch, step):
    visitor, _ = by_password(site, provider, provider.token())
    answer, awake = provider.answer, Event()
    monkeypatch.setattr(provider, "answer", lambda it: awake.wait(60) and answer(it))
    monkeypatch.setattr(limiters, "_QUEUE_SECONDS", 0.05)
    monkeypatch.setattr(service, "now", lambda: time.time() + 400)

    def ask(number):
        query = LOGIN if step == "login" else "{ me { sub } }"
        operation = {"query": query, "variables": {"name": f"n{number}"}}
        headers = {"cookie": f"sid={visitor.cookies['sid']}" if step == "refresh" else ""}
        reply = site.post("/graphql", json=operation, headers=headers).json()
        return reply["errors"][0]["extensions"]["code"] if "errors" in reply else "answered"

    with ThreadPoolExecutor(12) as pool:
        asked = [pool.submit(ask, number) for number in range(12)]
        turned_away = [it.result() for it in islice(as_completed(asked), 8)]
        status = site.get("/").status_code
        awake.set()
    site.cookies.clear()
    assert (turned_away, status) == (["UNAVAILABLE"] * 8, 200)
    assert [it.result() for it in asked].count("answered") == 4


def test_a_name_that_passes_to_another_person_brings_no_stories(site, provider):
    first, _ = by_password(site, provider, provider.token(sub="old"))
    first.post("/my/stories")
    second, _ = by_password(site, provider, provider.token(sub="new"))
    counts = [Api(it).data("{ myStories { totalCount } }")["totalCount"] for it in (first, second)]
    assert counts == [1, 0]
