"""An OpenID Connect provider, such as Keycloak. It is first asked when somebody signs in."""

import json
import logging
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from joserfc import jws, jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from msgspec import Struct

from regesta.accounts.errors import NotSignedIn
from regesta.accounts.limiters import ConcurrencyLimiter
from regesta.accounts.sessions import ProviderTokens
from regesta.accounts.settings import ProviderSettings
from regesta.errors import ConfigError, RegestaError, UnreachableError
from regesta.net import Client, Reply, RetryPolicy, parse_url, register_secret
from regesta.store.runs import now

Claims = dict[str, Any]

# Never "none", nor one with a shared secret, for which a public key could be passed off.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = jws.JWSRegistry(
    algorithms=[*_ALGORITHMS, "EdDSA", "Ed25519"], strict_check_header=False
)
_CLOCK_SKEW = 10  # seconds
_KEY_SECONDS = 3600  # after which a key that the provider has withdrawn stops counting


class BadToken(NotSignedIn):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The provider's token is refused: {cause}.")


class Verifier:
    def __init__(self, issuer: str, client_id: str, fetch_keys: Callable[[], Any]) -> None:
        self._issuer, self._client_id, self._fetch_keys = issuer, client_id, fetch_keys
        self._keys: tuple[KeySet, float] | None = None  # and until when they hold

    def identity(self, token: str, nonce: str | None) -> Claims:
        claims = self._claims(token)
        if not self._is_audience(claims) or claims.get("azp", self._client_id) != self._client_id:
            raise BadToken("it is meant for another client")
        if nonce and claims.get("nonce") != nonce:
            raise BadToken("it belongs to another sign-in")
        return claims

    def access(self, token: str) -> Claims:
        """Keycloak names the client that asked in "azp", and leaves it out of "aud"."""
        claims = self._claims(token)
        if not (self._is_audience(claims) or claims.get("azp") == self._client_id):
            raise BadToken("it is meant for another client")
        return claims

    def _is_audience(self, claims: Claims) -> bool:
        audience = claims.get("aud")
        return self._client_id in (audience if isinstance(audience, list) else [audience])

    def _claims(self, token: str) -> Claims:
        required = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW,
            iss={"essential": True, "value": self._issuer},
            sub={"essential": True},
            exp={"essential": True},
        )
        try:
            claims = self._decoded(token)
            required.validate(claims)
        except (JoseError, ValueError, TypeError) as error:
            logging.getLogger(__name__).debug("a token is refused: %s", error)
            raise BadToken(getattr(error, "error", "unreadable").replace("_", " ")) from None
        return claims

    def _decoded(self, token: str) -> Claims:
        if self._keys and monotonic() < self._keys[1]:
            try:
                return jwt.decode(token, self._keys[0], registry=_SIGNATURES).claims
            except InvalidKeyIdError:
                pass  # the provider may have a new key
        keys = KeySet.import_key_set(self._fetch_keys())
        self._keys = keys, monotonic() + _KEY_SECONDS
        return jwt.decode(token, keys, registry=_SIGNATURES).claims


def is_opaque(token: str) -> bool:
    return token.count(".") != 2


def claims_in(checked_token: str) -> Claims:
    claims: Claims = json.loads(jws.extract_compact(checked_token.encode()).payload)
    return claims


def has_admin_role(claims: Claims, settings: ProviderSettings) -> bool:
    """xCurator's realms spell the role ADMIN."""
    found: Any = claims
    for step in settings.roles_path:
        found = found.get(step) if isinstance(found, dict) else None
    roles = found if isinstance(found, list) else [found]
    return settings.admin_role.lower() in (it.lower() for it in roles if isinstance(it, str))


Shape = TypeVar("Shape")

# A code or a refresh token works once, so nothing that may have arrived is sent again.
_RETRIES = RetryPolicy((), (), (), (0.2,), retry_after_tries=0, timeout=10)
_REPLY_BYTES = 2**20
_USERS_FAULTS = ("invalid_grant", "invalid_request", "access_denied")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Grant(Struct, frozen=True):
    claims: Claims  # checked
    tokens: ProviderTokens


class _Endpoints(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    revocation_endpoint: str | None = None
    end_session_endpoint: str | None = None


class _Answer(Struct):
    access_token: str = ""
    refresh_token: str | None = None
    id_token: str | None = None
    expires_in: float | None = None
    error: str = ""


class OpenIdProvider:
    def __init__(self, settings: ProviderSettings, folder: Path, seats: int) -> None:
        self.settings = settings
        self.seats = ConcurrencyLimiter("the provider", seats)
        self._endpoints = cache(self._discover)  # in Python 3.11 a cached property would queue
        issuer = parse_url(settings.issuer)
        if issuer.scheme != "https" and issuer.host not in _LOOPBACK:
            raise ConfigError('[web.accounts]: "issuer" must start with https://.')
        register_secret(settings.client_secret or "")
        self._client = Client(
            f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            ca_file=folder / settings.ca_file if settings.ca_file else None,
            retries=_RETRIES,
            reply_bytes=_REPLY_BYTES,
        )

    def close(self) -> None:
        self._client.close()

    def sign_in_address(self, secret: str, callback: str) -> str:
        """`secret` stays with the browser. The state, the nonce and PKCE's verifier come of it."""
        return self._address(
            self._endpoints().authorization_endpoint,
            response_type="code",
            redirect_uri=callback,
            scope=self.settings.scope,
            state=_digest(f"state {secret}"),
            nonce=_digest(f"nonce {secret}"),
            code_challenge=_digest(_digest(f"verifier {secret}")),
            code_challenge_method="S256",
        )

    def by_code(self, secret: str, callback: str, state: str, code: str) -> Grant:
        if not (secret and code) or state != _digest(f"state {secret}"):
            raise NotSignedIn("The sign-in was cancelled, took too long or began elsewhere.")
        verifier = _digest(f"verifier {secret}")
        answer = self._ask(
            "authorization_code", code=code, redirect_uri=callback, code_verifier=verifier
        )
        if not answer.id_token:
            raise BadToken('there is no id_token, so "scope" may lack "openid"')
        return self._checked(answer, _digest(f"nonce {secret}"))

    def by_password(self, name: str, password: str) -> Grant:
        scope = self.settings.scope
        return self._checked(self._ask("password", username=name, password=password, scope=scope))

    def refreshed(self, tokens: ProviderTokens) -> Grant:
        if not tokens.refresh:
            raise NotSignedIn("The session has ended.")
        answer = self._ask("refresh_token", refresh_token=tokens.refresh)
        answer.refresh_token = answer.refresh_token or tokens.refresh
        if tokens.identity and not answer.id_token and is_opaque(answer.access_token):
            # A refresh need not bring a new id_token, and then the one checked before stands.
            claims = claims_in(tokens.identity)
            if has_admin_role(claims, self.settings):  # who may have lost the role since
                raise NotSignedIn("The session has ended.")
            return _grant(claims, answer, tokens.identity)
        return self._checked(answer, identity=tokens.identity)

    def revoke(self, tokens: ProviderTokens) -> None:
        """The user is signed out here even if the provider cannot be told."""
        kind, token = ("refresh", tokens.refresh) if tokens.refresh else ("access", tokens.access)
        try:
            if endpoint := self._endpoints().revocation_endpoint:
                reply = self._post(endpoint, token=token, token_type_hint=f"{kind}_token")
                if reply.status >= 400:
                    raise UnreachableError(f"it answered {reply.status}")
        except RegestaError as error:
            logging.getLogger(__name__).warning("cannot sign out at the provider: %s", error)

    def sign_out_address(self, tokens: ProviderTokens, home: str) -> str | None:
        """Where a browser ends its session with the provider itself."""
        with suppress(RegestaError):
            if tokens.identity and (endpoint := self._endpoints().end_session_endpoint):
                hint = tokens.identity
                return self._address(endpoint, id_token_hint=hint, post_logout_redirect_uri=home)
        return None

    def _discover(self) -> _Endpoints:
        found = self._get(None, _Endpoints)
        if found.issuer.rstrip("/") != self.settings.issuer.rstrip("/"):
            raise UnreachableError(f'the provider calls itself {found.issuer}. Correct "issuer".')
        return found

    @cached_property
    def _verifier(self) -> Verifier:
        def fetch_keys() -> Any:
            return self._get(self._endpoints().jwks_uri, dict[str, Any])

        return Verifier(self._endpoints().issuer, self.settings.client_id, fetch_keys)

    def _checked(
        self, answer: _Answer, nonce: str | None = None, identity: str | None = None
    ) -> Grant:
        if answer.id_token:
            claims = self._verifier.identity(answer.id_token, nonce)
            with suppress(BadToken):  # it may be opaque, or for an API; then it adds no roles
                access = self._verifier.access(answer.access_token)
                claims = access | claims if access["sub"] == claims["sub"] else claims
        else:
            claims = self._verifier.access(answer.access_token)
        return _grant(claims, answer, answer.id_token or identity)

    def _ask(self, grant: str, **form: str) -> _Answer:
        reply = self._post(self._endpoints().token_endpoint, grant_type=grant, **form)
        answer = self._read(reply, _Answer)
        if answer.error in _USERS_FAULTS:
            wrong = "The name or the password is wrong."
            raise NotSignedIn(wrong if grant == "password" else "The provider has refused.")
        if not answer.access_token:
            raise UnreachableError(
                f'the provider refuses the grant "{grant}" with {answer.error[:50]!r}.'
                ' Check "client_id" and "client_secret", and that the client may use this grant.'
            )
        return answer

    def _post(self, endpoint: str, **form: str) -> Reply:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if secret := self.settings.client_secret:
            login = ":".join(quote(it, safe="") for it in (self.settings.client_id, secret))
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        else:
            form["client_id"] = self.settings.client_id
        with self.seats.taken():
            return self._client.request(
                "POST",
                endpoint,
                content=urlencode(form, errors="replace").encode(),
                headers=headers,
                accept=lambda reply: reply.status in (400, 401, 403),
            )

    def _get(self, url: str | None, shape: type[Shape]) -> Shape:
        with self.seats.taken():
            return self._read(self._client.request(url=url), shape)

    def _read(self, reply: Reply, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(reply.body, type=shape, strict=False)
        except msgspec.DecodeError as error:
            cause = f"{self.settings.issuer} does not answer as an OpenID provider does: {error}"
            raise UnreachableError(cause) from None

    def _address(self, endpoint: str, **query: str) -> str:
        query["client_id"] = self.settings.client_id
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}"


def _grant(claims: Claims, answer: _Answer, identity: str | None) -> Grant:
    expires = int(now() + answer.expires_in if answer.expires_in else claims["exp"])
    return Grant(
        claims, ProviderTokens(answer.access_token, expires, answer.refresh_token, identity)
    )


def _digest(text: str) -> str:
    return urlsafe_b64encode(sha256(text.encode()).digest()).rstrip(b"=").decode()
