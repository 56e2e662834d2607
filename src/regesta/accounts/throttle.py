"""Limits on how often something may be done, which hold across all of a site's servers."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, ip_address, ip_network

from regesta.accounts.keeping import Keeper, key_for
from regesta.accounts.refusals import NotSignedIn, Throttled

_LOGIN_SECONDS = 15 * 60
_FAILURES_OF_AN_ADDRESS = 50  # a school or a reading room has one address
_FAILURES_OF_A_NAME_AT_AN_ADDRESS = 5
_FAILURES_OF_A_NAME = 50  # higher, or anyone could lock its owner out from one machine


class Throttle:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    def spend(self, what: str, who: str, most: int, seconds: int) -> None:
        if self._keeper.add(key_for("count", what, who), 1, seconds) > most:
            raise Throttled(f"Too many {what}. Try again in {-(-seconds // 60)} minutes.")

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
                self._keeper.add(key_for("count", "failed sign-ins", who), -1, _LOGIN_SECONDS)


def network_of(host: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host
