"""The account service of one site: signing in and out, and finding the user of a session."""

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
from regesta.accounts.users import User
from regesta.errors import Translatable, UnreachableError
from regesta.project.project import Project
from regesta.store.database import Store
from regesta.store.runs import now
from regesta.store.transaction import Row

if TYPE_CHECKING:
    from regesta.accounts.openid import Grant, OpenIdProvider

_SECONDS_A_DAY = 86_400
_MAX_REGISTRATIONS_AN_HOUR = 30  # from one address: a school class
_REFRESH_SECONDS = 15  # how long a request waits for another request's token refresh
_POLL_SECONDS = 0.05


class NewSession(Struct, frozen=True):
    """A session that has just begun. `sid` is the value for its cookie."""

    sid: str
    user: User


class AccountService:
    """Accounts, sessions and rate limits for one server, whose threads share it.

    If an OpenID provider is configured, local accounts cannot sign in.
    """

    def __init__(self, project: Project, threads: int) -> None:
        max_waiting = max(threads // 2, 1)  # the other half goes on serving while a service hangs
        self.settings = account_settings(project)
        self._project = project
        self._lock = Lock()
        self._store: Store | None = None
        self._cache: TtlCache = StoreCache(lambda: self.store)
        self.provider: OpenIdProvider | None = None
        if self.settings.redis:
            from regesta.accounts.redis_cache import RedisCache

            self._cache = RedisCache(self.settings.redis, max_waiting)
        if self.settings.openid:
            from regesta.accounts import openid

            self.provider = openid.OpenIdProvider(self.settings.openid, project.folder, max_waiting)
        self.sessions = SessionStore(self._cache, self.settings.session_days * _SECONDS_A_DAY)
        self.rate_limiter = RateLimiter(self._cache)

    @property
    def store(self) -> Store:
        """The project's store, opened on first use."""
        with self._lock:
            self._store = self._store or self._project.open_store()
            return self._store

    def close(self) -> None:
        for part in (self._store, self._cache, self.provider):
            if part:
                part.close()

    def user_of(self, sid: str) -> User | None:
        """Return the user of a valid session. A provider's expired tokens are refreshed first."""
        session = self.sessions.find(sid)
        if session is None or bool(session.tokens) != bool(self.provider):
            return None
        with self.store.reading() as transaction:
            account = users.account_by_id(transaction, session.user.id)
        if account is None or account.stamp != session.stamp:
            return None
        if self.provider and session.tokens and session.tokens.expires <= now():
            with self.provider.limiter.slot():
                session = self._refresh_once(sid, session)
        return session.user if session else None

    def sign_in(self, name: str, password: str, address: str) -> NewSession:
        """Sign in with a password. `address` is the client's, for the rate limits."""
        with self.rate_limiter.password_attempt(users.login_of(name), address):
            if self.provider:
                return self.sign_in_with_grant(self.provider.exchange_password(name, password))
            if account := users.check_password(self.store, name, password):
                return self._begin_local(account)
            raise NotSignedIn("The name or the password is wrong.")

    def sign_in_with_grant(self, grant: "Grant") -> NewSession:
        """Sign in a user whom the provider has authenticated."""
        return self._begin(self._session_for(grant))

    def register(self, name: str, password: str, address: str) -> NewSession:
        """Create a local account and sign in, if the site allows registration."""
        if not self.settings.registration:
            raise Forbidden(Translatable("Accounts are made by this site's operator."))
        self.rate_limiter.count(
            Translatable("new accounts"), address, _MAX_REGISTRATIONS_AN_HOUR, 3600
        )
        return self._begin_local(users.add_local_account(self.store, name, password))

    def change_password(self, user: User, old: str, new: str, address: str) -> NewSession:
        """Change a local password. That ends all the user's sessions, so a new one is begun."""
        with self.rate_limiter.password_attempt(users.login_of(user.name), address):
            account = users.check_password(self.store, user.name, old)
            if not (account and account.id == user.id):
                raise NotSignedIn("The password is wrong.")
        return self._begin_local(users.set_password(self.store, user.id, new))

    def sign_out(self, sid: str) -> ProviderTokens | None:
        """End a session and revoke its tokens. Return them, for the browser's own sign-out."""
        if (session := self.sessions.find(sid)) is None:
            return None
        self.sessions.end(sid)
        if self.provider and session.tokens:
            self.provider.revoke(session.tokens)
        return session.tokens

    def _begin_local(self, account: Row) -> NewSession:
        user = User(account.id, account.name, account.is_admin)
        return self._begin(UserSession(user, account.stamp))

    def _begin(self, session: UserSession) -> NewSession:
        return NewSession(self.sessions.begin(session), session.user)

    def _session_for(self, grant: "Grant") -> UserSession:
        claims, subject = grant.claims, str(grant.claims["sub"])
        full_name, email = _text(claims.get("name")), _text(claims.get("email"))
        name = _text(claims.get("preferred_username")) or full_name or _text(subject) or "?"
        account = users.upsert_provider_account(self.store, claims["iss"], subject, name)
        assert self.provider
        user = User(account.id, name, self.provider.is_admin(claims), subject, full_name, email)
        return UserSession(user, account.stamp, grant.tokens)

    def _refresh_once(self, sid: str, stale: UserSession) -> UserSession | None:
        """Let one request refresh the session, while the others wait for its result.

        A refresh token may work only once, and one page sends several requests.
        """
        lock = cache_key("refresh", sid)
        deadline = time.monotonic() + _REFRESH_SECONDS
        while (session := self.sessions.find(sid)) == stale:
            if self._cache.add(lock, 1, _REFRESH_SECONDS) == 1:
                try:
                    return self._refresh(sid, stale)
                finally:
                    self._cache.delete(lock)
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
            grant = self.provider.refresh(stale.tokens)
            if str(grant.claims["sub"]) != stale.user.subject:
                raise NotSignedIn("The provider speaks of another user.")
        except NotSignedIn:
            self.sessions.end(sid)
            return None
        session = self._session_for(grant)
        self.sessions.replace(sid, session)
        return session


def _text(claim: Any) -> str | None:
    """Return a claim as a short, clean text, or None if it is empty or no text."""
    return clean_text(claim[:200], "name", 1_000) or None if isinstance(claim, str) else None
