"""Signing in through an OpenID Connect provider, such as Keycloak.

Authlib speaks the protocol and verifies the tokens. Its requests go through regesta's own HTTP
client, which limits their time and size and trusts `ca_file`. The provider is not contacted until
somebody signs in.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import urlencode

import httpx
import msgspec
from authlib.common.encoding import urlsafe_b64decode, urlsafe_b64encode
from authlib.common.urls import add_params_to_uri
from authlib.integrations.base_client import InvalidIDTokenError, OAuthError, OpenIDMixin
from authlib.oauth2 import ClientAuth, OAuth2Client
from authlib.oauth2.claims import JWTClaims
from authlib.oidc.core import CodeIDToken
from authlib.oidc.discovery import get_well_known_url
from msgspec import Struct

from regesta.accounts.errors import NotSignedIn
from regesta.accounts.limiters import ConcurrencyLimiter
from regesta.accounts.sessions import ProviderTokens
from regesta.accounts.settings import ProviderSettings
from regesta.errors import ConfigError, RegestaError, Translatable, UnreachableError
from regesta.net import Client, RetryPolicy, parse_url, register_secret
from regesta.store.runs import now

Claims = dict[str, Any]
_Shape = TypeVar("_Shape")

# A code or a refresh token works once, so a request that may have arrived is never sent again.
_RETRIES = RetryPolicy((), (), (), unreachable=(0.2,), retry_after_tries=0, timeout=10)
_MAX_REPLY_BYTES = 2**20
_USER_ERRORS = ("invalid_grant", "invalid_request", "access_denied")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

# Never "none", nor an algorithm with a shared secret, for which a public key could be passed off.
_ALGORITHMS = [
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    *("EdDSA", "Ed25519"),
]
_CLOCK_SKEW_SECONDS = 10
_KEY_CACHE_SECONDS = 3600  # after which a key that the provider has withdrawn is not trusted
_WRONG_CLIENT = "it is meant for another client"


class Grant(Struct, frozen=True):
    """The result of a sign-in or a refresh: the verified claims, and the tokens to keep."""

    claims: Claims
    tokens: ProviderTokens


class InvalidToken(NotSignedIn):
    """A token from the provider that does not pass verification."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The provider's token is refused: {cause}.")


class _ProviderMetadata(Struct):
    """The parts of the provider's discovery document that are used here."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    revocation_endpoint: str | None = None
    end_session_endpoint: str | None = None


class _TokenResponse(Struct):
    access_token: str = ""
    refresh_token: str | None = None
    id_token: str | None = None
    expires_in: float | None = None


class OpenIdProvider:
    """The client of one provider. Threads share it, and at most `max_waiting` wait for a reply."""

    def __init__(self, settings: ProviderSettings, folder: Path, max_waiting: int) -> None:
        issuer = parse_url(settings.issuer)
        if issuer.scheme != "https" and issuer.host not in _LOOPBACK:
            raise ConfigError('[web.accounts]: "issuer" must start with https://.')
        register_secret(settings.client_secret or "")
        self.settings = settings
        self.limiter = ConcurrencyLimiter("the provider", max_waiting)
        self._http = _HttpSession(settings, folder, self.limiter)
        # In Python 3.11, threads would queue for a cached property while the provider hangs.
        self._metadata = cache(self._discover)

    def close(self) -> None:
        self._http.close()

    def sign_in_url(self, secret: str, callback: str) -> str:
        """Return the URL at which a browser starts the authorization code flow.

        The state, the nonce and the PKCE verifier are derived from `secret`, which only that
        browser keeps.
        """
        url, _ = self._oauth().create_authorization_url(
            self._metadata().authorization_endpoint,
            state=_derive("state", secret),
            nonce=_derive("nonce", secret),
            code_verifier=_derive("verifier", secret),
            redirect_uri=callback,
            scope=self.settings.scope,
        )
        return url

    def exchange_code(self, secret: str, callback: str, state: str, code: str) -> Grant:
        """Finish the flow that `sign_in_url` started with the same secret and callback."""
        if not (secret and code) or state != _derive("state", secret):
            raise NotSignedIn(
                Translatable("The sign-in was cancelled, took too long or began elsewhere.")
            )
        verifier = _derive("verifier", secret)
        response = self._fetch_tokens(
            "authorization_code", code=code, redirect_uri=callback, code_verifier=verifier
        )
        if not response.id_token:
            raise InvalidToken('there is no id_token, so "scope" may lack "openid"')
        return _grant(self._verify(response, _derive("nonce", secret)), response)

    def exchange_password(self, name: str, password: str) -> Grant:
        """Sign in with the password grant."""
        scope = self.settings.scope
        response = self._fetch_tokens("password", username=name, password=password, scope=scope)
        return _grant(self._verify(response), response)

    def refresh(self, tokens: ProviderTokens) -> Grant:
        """Exchange the refresh token for new tokens, which tell the user's current roles."""
        if not tokens.refresh:
            raise NotSignedIn("The session has ended.")
        response = self._fetch_tokens("refresh_token", refresh_token=tokens.refresh)
        if tokens.identity and not response.id_token and not _is_jwt(response.access_token):
            # A refresh need not bring a new ID token, and then the one verified before stands.
            claims = _payload(tokens.identity)
            if self.is_admin(claims):  # they may have lost the role since
                raise NotSignedIn("The session has ended.")
        else:
            claims = self._verify(response)
        response.refresh_token = response.refresh_token or tokens.refresh
        response.id_token = response.id_token or tokens.identity
        return _grant(claims, response)

    def revoke(self, tokens: ProviderTokens) -> None:
        """Revoke the tokens. A failure is only logged: the user is signed out here anyway."""
        kind, token = ("refresh", tokens.refresh) if tokens.refresh else ("access", tokens.access)
        try:
            if endpoint := self._metadata().revocation_endpoint:
                reply = self._oauth().revoke_token(endpoint, token, f"{kind}_token")
                if reply.is_error:
                    raise UnreachableError(f"it answered {reply.status_code}")
        except RegestaError as error:
            logging.getLogger(__name__).warning("cannot sign out at the provider: %s", error)

    def sign_out_url(self, tokens: ProviderTokens, home: str) -> str | None:
        """Return the URL at which a browser ends its session with the provider, if there is one."""
        with suppress(RegestaError):
            if tokens.identity and (endpoint := self._metadata().end_session_endpoint):
                # Authlib's `create_logout_url` would add a state, which ends up in the home URL.
                query = {"id_token_hint": tokens.identity, "post_logout_redirect_uri": home}
                return add_params_to_uri(endpoint, query | {"client_id": self.settings.client_id})
        return None

    def is_admin(self, claims: Claims) -> bool:
        """Tell whether the claims have the admin role, in any case: xCurator writes ADMIN."""
        found: Any = claims
        for key in self.settings.roles_path:
            found = found.get(key) if isinstance(found, dict) else None
        roles = found if isinstance(found, list) else [found]
        wanted = self.settings.admin_role.lower()
        return wanted in (it.lower() for it in roles if isinstance(it, str))

    def _discover(self) -> _ProviderMetadata:
        found = self._http.get_json(None, _ProviderMetadata)
        if found.issuer.rstrip("/") != self.settings.issuer.rstrip("/"):
            raise UnreachableError(f'the provider calls itself {found.issuer}. Correct "issuer".')
        return found

    def _oauth(self) -> OAuth2Client[Any, httpx.Response]:
        """Make a client for one request. It remembers its last token, so it cannot be shared."""
        client: OAuth2Client[Any, httpx.Response] = OAuth2Client(
            self._http,
            self.settings.client_id,
            self.settings.client_secret,
            code_challenge_method="S256",
        )
        client.oauth_error_class = OAuthError  # the default fails on a description outside ASCII
        return client

    def _fetch_tokens(self, grant_type: str, **form: Any) -> _TokenResponse:
        endpoint, cause = self._metadata().token_endpoint, ""
        try:
            token = self._oauth().fetch_token(endpoint, grant_type=grant_type, **form)
            response = msgspec.convert(dict(token), _TokenResponse, strict=False)
            if response.access_token:
                return response
        except OAuthError as error:
            cause = str(error.error)
        except (ValueError, TypeError, httpx.HTTPStatusError) as error:
            raise _protocol_error(self.settings.issuer, error) from None
        if cause in _USER_ERRORS:
            wrong = "The name or the password is wrong."
            raise NotSignedIn(
                wrong if grant_type == "password" else Translatable("The provider has refused.")
            )
        raise UnreachableError(
            f'the provider refuses the grant "{grant_type}" with {cause[:50]!r}.'
            ' Check "client_id" and "client_secret", and that the client may use this grant.'
        )

    def _verify(self, response: _TokenResponse, nonce: str | None = None) -> Claims:
        """Return the claims of both tokens. Where they differ, the ID token's count."""
        if not response.id_token:
            return self._verifier.verify_access_token(response.access_token)
        claims = self._verifier.verify_id_token(response.id_token, nonce)
        with suppress(InvalidToken):  # it may be opaque, or for an API; then it adds no roles
            access = self._verifier.verify_access_token(response.access_token)
            claims = access | claims if access["sub"] == claims["sub"] else claims
        return claims

    @cached_property
    def _verifier(self) -> "_TokenVerifier":
        return _TokenVerifier(self._metadata(), self.settings.client_id, self._http)


class _HttpSession:
    """The requests to the provider. Authlib's `OAuth2Client` takes this as its session."""

    def __init__(
        self, settings: ProviderSettings, folder: Path, limiter: ConcurrencyLimiter
    ) -> None:
        self._issuer, self._limiter = settings.issuer, limiter
        self._client = Client(
            get_well_known_url(settings.issuer, external=True),
            ca_file=folder / settings.ca_file if settings.ca_file else None,
            retries=_RETRIES,
            reply_bytes=_MAX_REPLY_BYTES,
        )

    def close(self) -> None:
        self._client.close()

    def get_json(self, url: str | None, shape: type[_Shape]) -> _Shape:
        """Fetch and decode a URL or, for None, the discovery document."""
        with self._limiter.slot():
            reply = self._client.request(url=url)
        try:
            return msgspec.json.decode(reply.body, type=shape, strict=False)
        except msgspec.DecodeError as error:
            raise _protocol_error(self._issuer, error) from None

    def post(
        self, url: str, data: Mapping[str, str], headers: Mapping[str, str], auth: ClientAuth
    ) -> httpx.Response:
        url, headers, body = auth.prepare("POST", url, dict(headers), urlencode(data))
        with self._limiter.slot():
            reply = self._client.request(
                "POST",
                url,
                content=body.encode(),
                headers=headers,
                accept=lambda reply: reply.status in (400, 401, 403),  # these carry OAuth errors
            )
        return httpx.Response(reply.status, content=reply.body, request=httpx.Request("POST", url))


class _TokenVerifier(OpenIDMixin):
    """Authlib's verification of signed tokens, with this provider's issuer and public keys."""

    # Tokens come only from the provider itself, so each unknown key id is worth a new fetch.
    jwks_refresh_interval = 0

    def __init__(self, metadata: _ProviderMetadata, client_id: str, http: _HttpSession) -> None:
        self.client_id = client_id
        self._metadata, self._http = metadata, http
        self._keys: Any = None
        self._keys_expire = 0.0

    def verify_id_token(self, token: str, nonce: str | None) -> Claims:
        return self._verify(token, CodeIDToken, nonce)

    def verify_access_token(self, token: str) -> Claims:
        """Verify a JWT access token. Keycloak names the client in "azp", and not in "aud"."""
        claims = self._verify(token, JWTClaims, None)
        audience = claims.get("aud")
        clients = [claims.get("azp"), *(audience if isinstance(audience, list) else [audience])]
        if self.client_id not in clients:
            raise InvalidToken(_WRONG_CLIENT)
        return claims

    def load_server_metadata(self) -> dict[str, Any]:
        """Tell Authlib the issuer and the algorithms. The provider's list may include HS256."""
        found = msgspec.structs.asdict(self._metadata)
        return found | {"id_token_signing_alg_values_supported": _ALGORITHMS}

    def fetch_jwk_set(self, force: bool = False) -> Any:
        """Give Authlib the provider's public keys. It would cache them for ever."""
        if force or monotonic() >= self._keys_expire:
            self._keys = self._http.get_json(self._metadata.jwks_uri, dict[str, Any])
            self._keys_expire = monotonic() + _KEY_CACHE_SECONDS
        return self._keys

    def _verify(self, token: str, kind: type[JWTClaims], nonce: str | None) -> Claims:
        required: Any = {name: {"essential": True} for name in ("iss", "sub", "exp")}
        try:
            claims = self.parse_id_token(
                {"id_token": token}, nonce, required, kind, leeway=_CLOCK_SKEW_SECONDS
            )
        except (InvalidIDTokenError, ValueError, TypeError) as error:
            logging.getLogger(__name__).debug("a token is refused: %s", error)
            raise InvalidToken(_cause_of(error)) from None
        return dict(claims or {})


def _cause_of(error: Exception) -> str:
    """Say in a few words why Authlib refused a token."""
    match getattr(error.__cause__, "claim", None):
        case "aud" | "azp":
            return _WRONG_CLIENT
        case "nonce":
            return "it belongs to another sign-in"
    return str(getattr(error, "error", "unreadable")).replace("_", " ")


def _protocol_error(issuer: str, cause: Exception) -> UnreachableError:
    return UnreachableError(f"{issuer} does not answer as an OpenID provider does: {cause}")


def _grant(claims: Claims, response: _TokenResponse) -> Grant:
    expires = int(now() + response.expires_in if response.expires_in else claims["exp"])
    tokens = ProviderTokens(
        response.access_token, expires, response.refresh_token, response.id_token
    )
    return Grant(claims, tokens)


def _is_jwt(token: str) -> bool:
    return token.count(".") == 2


def _payload(verified_token: str) -> Claims:
    """Read the claims of a token that was verified earlier, and may have expired since."""
    return msgspec.json.decode(
        urlsafe_b64decode(verified_token.split(".")[1].encode()), type=Claims
    )


def _derive(purpose: str, secret: str) -> str:
    return urlsafe_b64encode(sha256(f"{purpose} {secret}".encode()).digest()).decode()
