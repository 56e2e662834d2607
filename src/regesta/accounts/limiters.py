"""Limits that protect a server: on the rate of actions, and on threads that wait for a service."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, ip_address, ip_network
from threading import Semaphore, local

from regesta.accounts.errors import NotSignedIn, RateLimited
from regesta.accounts.ttl_cache import TtlCache, cache_key
from regesta.errors import Translatable, UnreachableError

_LOGIN_WINDOW_SECONDS = 15 * 60
_MAX_FAILURES_PER_ADDRESS = 50  # a school or a reading room has one address
_MAX_FAILURES_PER_NAME_AND_ADDRESS = 5
_MAX_FAILURES_PER_NAME = 50  # higher, or anyone could lock its owner out from one machine
_QUEUE_SECONDS = 2


class RateLimiter:
    """Limits on how often something may be done. All the servers of a site share the counts."""

    def __init__(self, cache: TtlCache) -> None:
        self._cache = cache

    def count(self, what: str, who: str, limit: int, seconds: int) -> None:
        """Count one action, and raise `RateLimited` if there are over `limit` in `seconds`."""
        if self._cache.add(cache_key("count", what, who), 1, seconds) > limit:
            minutes = -(-seconds // 60)
            raise RateLimited(
                Translatable(
                    "Too many {what}. Try again in {minutes} minutes.", what=what, minutes=minutes
                )
            )

    @contextmanager
    def password_attempt(self, login: str, address: str) -> Iterator[None]:
        """Wrap the check of a password, and limit the failures by address and by name.

        The attempt is counted beforehand, so that many parallel attempts gain nothing. The count
        is taken back unless the password was wrong.
        """
        limits = {
            f"from {address}": _MAX_FAILURES_PER_ADDRESS,
            f"from {address} as {login}": _MAX_FAILURES_PER_NAME_AND_ADDRESS,
            f"as {login}": _MAX_FAILURES_PER_NAME,
        }
        to_undo = []
        try:
            for who, limit in limits.items():
                to_undo.append(who)
                self.count(Translatable("failed sign-ins"), who, limit, _LOGIN_WINDOW_SECONDS)
            yield
        except NotSignedIn:
            to_undo.clear()
            raise
        finally:
            for who in to_undo:
                key = cache_key("count", Translatable("failed sign-ins"), who)
                self._cache.add(key, -1, _LOGIN_WINDOW_SECONDS)


def network_of(host: str) -> str:
    """Return the address by which a client is counted. One IPv6 customer has a whole /64."""
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host


class ConcurrencyLimiter:
    """A limit on the threads that wait for a service, which could block them all by hanging.

    Further threads queue for a moment. After one has queued in vain, the others fail at once
    until the service answers again.
    """

    def __init__(self, service: str, slots: int) -> None:
        self._service = service
        self._free = Semaphore(slots)
        self._thread = local()
        self._is_stalled = False

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Hold a slot while waiting for the service. Nested calls of a thread share one slot."""
        if getattr(self._thread, "has_slot", False):
            yield
            return
        if not self._free.acquire(timeout=0 if self._is_stalled else _QUEUE_SECONDS):
            self._is_stalled = True
            raise UnreachableError(f"{self._service} has yet to answer earlier requests.")
        self._thread.has_slot = True
        try:
            yield
            self._is_stalled = False
        finally:
            self._thread.has_slot = False
            self._free.release()
