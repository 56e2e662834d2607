"""Sessions on the server. Each is filed under a hash of its `sid`, and sealed with the `sid`.

Whoever reads the store or Redis therefore gets neither a session nor a provider's tokens.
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
    access: str
    expires: int
    refresh: str | None = None
    identity: str | None = None


class UserSession(Struct, frozen=True):
    user: User
    stamp: str  # the account's, when the session began
    tokens: ProviderTokens | None = None  # of a provider


class SessionStore:
    def __init__(self, keeper: TtlCache, seconds: int) -> None:
        self._keeper = keeper
        self.seconds = seconds

    def begin(self, session: UserSession) -> str:
        sid = token_urlsafe(32)
        self._keeper.put(cache_key("session", sid), _sealed(sid, session), self.seconds)
        return sid

    def find(self, sid: str) -> UserSession | None:
        if (sealed := self._keeper.get(cache_key("session", sid))) is None:
            return None
        try:
            return msgspec.json.decode(_seal(sid).decrypt(sealed), type=UserSession)
        except InvalidToken:
            return None

    def replace(self, sid: str, session: UserSession) -> None:
        self._keeper.replace(cache_key("session", sid), _sealed(sid, session))

    def end(self, sid: str) -> None:
        self._keeper.delete(cache_key("session", sid))


def _sealed(sid: str, session: UserSession) -> bytes:
    return _seal(sid).encrypt(msgspec.json.encode(session))


def _seal(sid: str) -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(f"seal {sid}".encode()).digest()))
