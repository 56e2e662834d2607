"""Server-side sessions, kept in the TTL cache.

A session is stored under a hash of its id (`sid`), and encrypted with a key derived from that id.
So whoever reads the store or Redis gets neither a session nor a provider's tokens.
"""

from base64 import urlsafe_b64encode
from hashlib import sha256
from secrets import token_urlsafe

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from msgspec import Struct

from regesta.accounts.ttl_cache import TtlCache, cache_key
from regesta.accounts.users import User


class ProviderTokens(Struct, frozen=True):
    """The tokens that an OpenID provider has issued for a session."""

    access: str
    expires: int  # of the access token, in seconds since 1970
    refresh: str | None = None
    identity: str | None = None  # the ID token


class UserSession(Struct, frozen=True):
    """What is stored of one sign-in."""

    user: User
    stamp: str  # the account's stamp at sign-in; the session ends when that changes
    tokens: ProviderTokens | None = None


class SessionStore:
    """The sessions of a site. Each lasts for `seconds` from its beginning."""

    def __init__(self, cache: TtlCache, seconds: int) -> None:
        self._cache = cache
        self.seconds = seconds

    def begin(self, session: UserSession) -> str:
        """Store a new session, and return its id."""
        sid = token_urlsafe(32)
        self._cache.put(cache_key("session", sid), _encrypt(sid, session), self.seconds)
        return sid

    def find(self, sid: str) -> UserSession | None:
        if (encrypted := self._cache.get(cache_key("session", sid))) is None:
            return None
        try:
            return msgspec.json.decode(_cipher(sid).decrypt(encrypted), type=UserSession)
        except InvalidToken:
            return None

    def replace(self, sid: str, session: UserSession) -> None:
        self._cache.replace(cache_key("session", sid), _encrypt(sid, session))

    def end(self, sid: str) -> None:
        self._cache.delete(cache_key("session", sid))


def _encrypt(sid: str, session: UserSession) -> bytes:
    return _cipher(sid).encrypt(msgspec.json.encode(session))


def _cipher(sid: str) -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(f"seal {sid}".encode()).digest()))
