"""Download images and info.json files, without letting a record's link reach a private network.

The check of addresses guards against server-side request forgery (SSRF).
"""

import re
import socket
import ssl
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Any

import httpx
import msgspec

from regesta.errors import ConfigError
from regesta.images import urls
from regesta.images.facts import BadImage, ImageFacts
from regesta.images.settings import ImageSettings
from regesta.net import Client, RetryLaterError, RetryPolicy, TerminalError, TransientError

PRIVATE = "it leads to a private address that is not in [images] allow_private"

_ROUTED = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_USE = ip_network("192.0.0.0/24")  # which older Pythons take for global

_RETRIES = RetryPolicy(
    server_error=(2,), busy=(10,), no_answer=(), unreachable=(1,), retry_after_tries=2, timeout=30
)
_FAILURES_IN_A_ROW = 3
_LEVEL = re.compile(r"level([012])")


class Downloader:
    """Downloads from one host, one request at a time and with a pause. It raises `BadImage`."""

    def __init__(
        self, host: str, settings: ImageSettings, folder: Path, sleep: Callable[[float], object]
    ) -> None:
        self._pause = settings.pause
        self._sleep = sleep
        self._next_request = 0.0
        self._failures = 0
        self._host = host
        self._open = partial(
            Client,
            contact=settings.contact,
            ca_file=folder / settings.ca_file if settings.ca_file else None,
            retries=_RETRIES,
            sleep=sleep,
            reply_bytes=settings.download_megabytes * 10**6,
            transport=partial(_GuardedTransport, AddressPolicy(settings.allow_private)),
        )
        self._client: Client | None = None

    @property
    def should_give_up(self) -> bool:
        """Whether the host has failed so often that it is best left alone until the next run."""
        return self._failures >= _FAILURES_IN_A_ROW

    def close(self) -> None:
        if self._client:
            self._client.close()

    def image(self, url: str) -> bytes:
        try:
            return self._get(url)
        except BadImage as fault:
            if fault.is_transient or not url.endswith(urls.WHOLE_IMAGE):
                raise
        # Version 2.0 of the Image API has another word for it.
        return self._get(url.removesuffix(urls.WHOLE_IMAGE) + "/full/full/0/default.jpg")

    def description(self, url: str) -> ImageFacts:
        """Read an image's size and API version from a IIIF service's info.json."""
        try:
            info = msgspec.json.decode(self._get(url), type=dict[str, Any])
            width, height = int(info["width"]), int(info["height"])
            if not 0 < min(width, height) <= max(width, height) < 2**31:
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError, msgspec.DecodeError):
            raise BadImage("its info.json gives no size") from None
        version = 3 if "/image/3/" in str(info.get("@context")) else 2
        level = _LEVEL.search(str(info.get("profile")))
        return ImageFacts(width, height, version=version, level=int(level[1]) if level else 1)

    def _get(self, url: str) -> bytes:
        self._sleep(max(0, self._next_request - time.monotonic()))
        try:
            self._client = self._client or self._open(f"{url.partition(':')[0]}://{self._host}")
            body = self._client.request(url=url).body
        except TransientError as error:
            self._failures += _FAILURES_IN_A_ROW if isinstance(error, RetryLaterError) else 1
            raise BadImage("its server failed; the next run asks again", str(error), True) from None
        except TerminalError as error:
            self._failures = 0
            status = error.reply and error.reply.status
            cause = f"its server answered {status}" if status else "it cannot be fetched"
            raise BadImage(cause, "" if status else str(error)) from None
        except (ConfigError, ValueError, OverflowError) as error:  # such as the port 99999
            raise BadImage("it cannot be fetched", str(error)) from None
        finally:
            self._next_request = time.monotonic() + self._pause
        self._failures = 0
        return body


class AddressPolicy:
    """Permits public addresses, and the names, addresses and networks of `allow_private`."""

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


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Whether an address is on the internet. One that embeds an IPv4 address is judged by that."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_USE
    if address in _NAT64:
        return is_public(IPv4Address(int(address) & 0xFFFF_FFFF))
    if inner := address.ipv4_mapped or address.sixtofour:
        return is_public(inner)
    return address in _ROUTED and address.is_global


class _GuardedTransport(httpx.BaseTransport):
    """An HTTP transport that connects only to the addresses that the policy permits.

    It resolves a name once, and connects to the very address that it has checked. Each redirect
    passes through here as well. A proxy would resolve the name again, so none is used.
    """

    def __init__(self, policy: AddressPolicy, trust: ssl.SSLContext) -> None:
        self._policy = policy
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
        if permitted := [each for each in addresses if self._policy.permits(host, each)]:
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
