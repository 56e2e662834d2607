"""Sessions on the server. Each is filed under a hash of its `sid`, and sealed with the `sid`.

Whoever reads the store or Redis therefore gets neither a session nor a provider's tokens.
"""

from base64 import urlsafe_b64encode
from hashlib import sha256
from secrets import token_urlsafe

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from msgspec import Struct

from regesta.accounts.keeping import Keeper, key_for
from regesta.accounts.users import User


class Tokens(Struct, frozen=True):
    access: str
    expires: int
    refresh: str | None = None
    identity: str | None = None


class Session(Struct, frozen=True):
    user: User
    stamp: str  # the account's, when the session began
    tokens: Tokens | None = None  # of a provider


class Sessions:
    def __init__(self, keeper: Keeper, seconds: int) -> None:
        self._keeper = keeper
        self.seconds = seconds

    def begin(self, session: Session) -> str:
        sid = token_urlsafe(32)
        self._keeper.put(key_for("session", sid), _sealed(sid, session), self.seconds)
        return sid

    def find(self, sid: str) -> Session | None:
        if (sealed := self._keeper.get(key_for("session", sid))) is None:
            return None
        try:
            return msgspec.json.decode(_seal(sid).decrypt(sealed), type=Session)
        except InvalidToken:
            return None

    def replace(self, sid: str, session: Session) -> None:
        self._keeper.replace(key_for("session", sid), _sealed(sid, session))

    def end(self, sid: str) -> None:
        self._keeper.delete(key_for("session", sid))


def _sealed(sid: str, session: Session) -> bytes:
    return _seal(sid).encrypt(msgspec.json.encode(session))


def _seal(sid: str) -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(f"seal {sid}".encode()).digest()))
