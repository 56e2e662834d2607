"""Keeping a link in a record from reaching into the network that regesta runs in."""

import socket
import ssl
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from regesta.images.facts import BadImage

PRIVATE = "it leads to a private address that is not in [images] allow_private"

_ROUTED = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_USE = ip_network("192.0.0.0/24")  # which older Pythons take for global


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_USE
    if address in _NAT64:
        return is_public(IPv4Address(int(address) & 0xFFFF_FFFF))
    if inner := address.ipv4_mapped or address.sixtofour:
        return is_public(inner)
    return address in _ROUTED and address.is_global


class Allowance:
    def __init__(self, allowed: Iterable[str]) -> None:
        self._names = {each.strip().lower() for each in allowed}
        self._networks = []
        for each in self._names:
            with suppress(ValueError):
                self._networks.append(ip_network(each, strict=False))

    def permits(self, host: str, address: str) -> bool:
        number = ip_address(address)
        is_listed = host in self._names or any(number in each for each in self._networks)
        return is_listed or is_public(number)


class GuardedTransport(httpx.BaseTransport):
    """Looks a name up once and connects to the very address that it has checked.

    Each redirect passes through here as well. A proxy would look the name up anew, so none is used.
    """

    def __init__(self, allowance: Allowance, trust: ssl.SSLContext) -> None:
        self._allowance = allowance
        self._trust = trust
        self._pools: dict[str, httpx.HTTPTransport] = {}  # by name, which a certificate is for

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        *first, last = self._addresses_of(host)
        for address in first:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return self._send(request, host, address)
        return self._send(request, host, last)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def _addresses_of(self, host: str) -> list[str]:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error)) from None
        addresses = dict.fromkeys(str(each[4][0]) for each in sorted(found))  # IPv4 first
        if permitted := [each for each in addresses if self._allowance.permits(host, each)]:
            return permitted
        raise BadImage(PRIVATE, host)

    def _send(self, request: httpx.Request, host: str, address: str) -> httpx.Response:
        if host not in self._pools:
            self._pools[host] = httpx.HTTPTransport(verify=self._trust)
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            extensions={**request.extensions, "sni_hostname": host},
        )
        return self._pools[host].handle_request(pinned)
