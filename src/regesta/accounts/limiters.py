"""Limits on how often something may be done, which hold across all of a site's servers."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, ip_address, ip_network
from threading import Semaphore, local

from regesta.accounts.errors import NotSignedIn, RateLimited
from regesta.accounts.ttl_cache import TtlCache, cache_key
from regesta.errors import UnreachableError

_LOGIN_SECONDS = 15 * 60
_FAILURES_OF_AN_ADDRESS = 50  # a school or a reading room has one address
_FAILURES_OF_A_NAME_AT_AN_ADDRESS = 5
_FAILURES_OF_A_NAME = 50  # higher, or anyone could lock its owner out from one machine


class RateLimiter:
    def __init__(self, keeper: TtlCache) -> None:
        self._keeper = keeper

    def spend(self, what: str, who: str, most: int, seconds: int) -> None:
        if self._keeper.add(cache_key("count", what, who), 1, seconds) > most:
            raise RateLimited(f"Too many {what}. Try again in {-(-seconds // 60)} minutes.")

    @contextmanager
    def attempt(self, login: str, address: str) -> Iterator[None]:
        """Around the check of a password. It counts beforehand, so that a burst gains nothing."""
        limits = {
            f"from {address}": _FAILURES_OF_AN_ADDRESS,
            f"from {address} as {login}": _FAILURES_OF_A_NAME_AT_AN_ADDRESS,
            f"as {login}": _FAILURES_OF_A_NAME,
        }
        counted = []
        try:
            for who, most in limits.items():
                counted.append(who)
                self.spend("failed sign-ins", who, most, _LOGIN_SECONDS)
            yield
        except NotSignedIn:
            counted.clear()  # only a wrong password stays on the account
            raise
        finally:
            for who in counted:
                self._keeper.add(cache_key("count", "failed sign-ins", who), -1, _LOGIN_SECONDS)


def network_of(host: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host


_QUEUE_SECONDS = 2


class ConcurrencyLimiter:
    """A thread takes one while it waits for the service. It never needs two.

    Others queue for a moment. Once that was in vain, none queues until the service answers again.
    """

    def __init__(self, service: str, count: int) -> None:
        self._service = service
        self._free = Semaphore(count)
        self._thread = local()
        self._is_stalled = False

    @contextmanager
    def taken(self) -> Iterator[None]:
        if getattr(self._thread, "is_seated", False):
            yield
            return
        if not self._free.acquire(timeout=0 if self._is_stalled else _QUEUE_SECONDS):
            self._is_stalled = True
            raise UnreachableError(f"{self._service} has yet to answer earlier requests.")
        self._thread.is_seated = True
        try:
            yield
            self._is_stalled = False
        finally:
            self._thread.is_seated = False
            self._free.release()
