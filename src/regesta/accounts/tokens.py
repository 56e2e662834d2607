"""Checking a provider's signed tokens, and reading who they are about."""

import json
import logging
from collections.abc import Callable
from time import monotonic
from typing import Any

from joserfc import jws, jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

from regesta.accounts.refusals import NotSignedIn
from regesta.accounts.settings import ProviderSettings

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


def is_admin(claims: Claims, settings: ProviderSettings) -> bool:
    """xCurator's realms spell the role ADMIN."""
    found: Any = claims
    for step in settings.roles_path:
        found = found.get(step) if isinstance(found, dict) else None
    roles = found if isinstance(found, list) else [found]
    return settings.admin_role.lower() in (it.lower() for it in roles if isinstance(it, str))
