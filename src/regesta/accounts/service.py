"""One site's accounts: signing in, knowing who is asking, and signing out."""

import time
from threading import Lock
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from regesta.accounts import users
from regesta.accounts.errors import Forbidden, NotSignedIn
from regesta.accounts.limiters import RateLimiter
from regesta.accounts.sessions import ProviderTokens, SessionStore, UserSession
from regesta.accounts.settings import account_settings
from regesta.accounts.text import clean_text
from regesta.accounts.ttl_cache import StoreCache, TtlCache, cache_key
from regesta.accounts.users import User, user_row
from regesta.errors import UnreachableError
from regesta.project.project import Project
from regesta.store.database import Store
from regesta.store.runs import now
from regesta.store.transaction import Row
from regesta.stories.reindexer import Reindexer

if TYPE_CHECKING:
    from regesta.accounts.openid import Grant, OpenIdProvider

_DAY = 86_400
_REGISTRATIONS_AN_HOUR = 30  # from one address: a school class
_REFRESH_SECONDS = 15
_POLL_SECONDS = 0.05


class NewSession(Struct, frozen=True):
    """A session that has just begun."""

    sid: str
    user: User


class AccountService:
    """Make one and share it between threads. With a provider, local accounts do not sign in."""

    def __init__(self, project: Project, threads: int) -> None:
        seats = max(threads // 2, 1)  # the other half goes on serving while a service hangs
        self.settings = account_settings(project)
        self._project = project
        self._lock = Lock()
        self._store: Store | None = None
        self._keeper: TtlCache = StoreCache(lambda: self.store)
        self.provider: OpenIdProvider | None = None
        if self.settings.redis:
            from regesta.accounts.redis_cache import RedisCache

            self._keeper = RedisCache(self.settings.redis, seats)
        if self.settings.openid:
            from regesta.accounts import openid

            self.provider = openid.OpenIdProvider(self.settings.openid, project.folder, seats)
        self.sessions = SessionStore(self._keeper, self.settings.session_days * _DAY)
        self.throttle = RateLimiter(self._keeper)
        self.reindexer = Reindexer(project)

    @property
    def store(self) -> Store:
        with self._lock:
            self._store = self._store or self._project.open_store()
            return self._store

    def close(self) -> None:
        for part in (self.reindexer, self._store, self._keeper, self.provider):
            if part:
                part.close()

    def visitor(self, sid: str) -> User | None:
        session = self.sessions.find(sid)
        if session is None or bool(session.tokens) != bool(self.provider):
            return None
        with self.store.reading() as transaction:
            account = user_row(transaction, session.user.id)
        if account is None or account.stamp != session.stamp:
            return None
        if self.provider and session.tokens and session.tokens.expires <= now():
            with self.provider.seats.taken():
                session = self._refreshed(sid, session)
        return session.user if session else None

    def sign_in(self, name: str, password: str, address: str) -> NewSession:
        with self.throttle.attempt(users.login_of(name), address):
            if self.provider:
                return self.admit(self.provider.by_password(name, password))
            if account := users.check_password(self.store, name, password):
                return self._admit_local(account)
            raise NotSignedIn("The name or the password is wrong.")

    def register(self, name: str, password: str, address: str) -> NewSession:
        if not self.settings.registration:
            raise Forbidden("Accounts are made by this site's operator.")
        self.throttle.spend("new accounts", address, _REGISTRATIONS_AN_HOUR, 3600)
        return self._admit_local(users.add_local_account(self.store, name, password))

    def change_password(self, user: User, old: str, new: str, address: str) -> NewSession:
        with self.throttle.attempt(users.login_of(user.name), address):
            account = users.check_password(self.store, user.name, old)
            if not (account and account.id == user.id):
                raise NotSignedIn("The password is wrong.")
        return self._admit_local(users.set_password(self.store, user.id, new))

    def admit(self, grant: "Grant") -> NewSession:
        return self._begin(self._session_for(grant))

    def sign_out(self, sid: str) -> ProviderTokens | None:
        """Here and at the provider, whose tokens it gives for the browser's own sign-out."""
        if (session := self.sessions.find(sid)) is None:
            return None
        self.sessions.end(sid)
        if self.provider and session.tokens:
            self.provider.revoke(session.tokens)
        return session.tokens

    def _admit_local(self, account: Row) -> NewSession:
        return self._begin(
            UserSession(User(account.id, account.name, account.is_admin), account.stamp)
        )

    def _begin(self, session: UserSession) -> NewSession:
        return NewSession(self.sessions.begin(session), session.user)

    def _session_for(self, grant: "Grant") -> UserSession:
        from regesta.accounts.openid import has_admin_role

        assert self.settings.openid
        claims, subject = grant.claims, str(grant.claims["sub"])
        full_name, email = _text(claims.get("name")), _text(claims.get("email"))
        name = _text(claims.get("preferred_username")) or full_name or _text(subject) or "?"
        account = users.upsert_provider_account(self.store, claims["iss"], subject, name)
        is_curator = has_admin_role(claims, self.settings.openid)
        user = User(account.id, name, is_curator, subject, full_name, email)
        return UserSession(user, account.stamp, grant.tokens)

    def _refreshed(self, sid: str, stale: UserSession) -> UserSession | None:
        """A refresh token may work only once, so of a page's requests one asks and others wait."""
        turn = cache_key("refresh", sid)
        deadline = time.monotonic() + _REFRESH_SECONDS
        while (session := self.sessions.find(sid)) == stale:
            if self._keeper.add(turn, 1, _REFRESH_SECONDS) == 1:
                try:
                    return self._refresh(sid, stale)
                finally:
                    self._keeper.delete(turn)
            if time.monotonic() > deadline:
                raise UnreachableError("the provider takes too long to refresh a token.")
            time.sleep(_POLL_SECONDS)
        return session

    def _refresh(self, sid: str, stale: UserSession) -> UserSession | None:
        assert self.provider
        assert stale.tokens
        if (session := self.sessions.find(sid)) != stale:
            return session
        try:
            grant = self.provider.refreshed(stale.tokens)
            if str(grant.claims["sub"]) != stale.user.subject:
                raise NotSignedIn("The provider speaks of another user.")
        except NotSignedIn:
            self.sessions.end(sid)
            return None
        session = self._session_for(grant)
        self.sessions.replace(sid, session)
        return session


def _text(claim: Any) -> str | None:
    return clean_text(claim[:200], "name", 1_000) or None if isinstance(claim, str) else None
