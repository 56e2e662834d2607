"""The HTTP client for all outside services, with retries, size limits and masking of secrets."""

import random
import re
import ssl
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import Self
from urllib.parse import quote, quote_plus

import httpx
from msgspec import Struct

from regesta.errors import ConfigError, RegestaError, UnreachableError
from regesta.version import VERSION

MAX_REPLY_BYTES = 512 * 2**20  # after decompression
_MAX_REDIRECTS = 10
_BUSY = {429, 503, 529}
_SERVER_ERRORS = {408, 500, 502, 504, *range(520, 525)}  # 52x come from a CDN
_MIN_SECRET_LENGTH = 6  # to hide anything shorter would garble every message
_LINK = re.compile(r'<([^<>]*)>((?:"(?:\\.|[^"\\])*"|[^<"])*)')
_LINK_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("(?:\\.|[^"\\])*"|[^;,]*)')
_secrets: set[str] = set()


class RetryPolicy(Struct, frozen=True):
    """When to retry a request. Each tuple has the seconds to wait before each further try."""

    server_error: tuple[float, ...] = (1, 2, 5, 12)  # also for a reply that broke off
    busy: tuple[float, ...] = (60, 120)  # 429 or 503 without Retry-After
    no_answer: tuple[float, ...] = (5,)  # no answer within `timeout`
    unreachable: tuple[float, ...] = (0.3, 1)  # the connection failed
    retry_after_tries: int = 8  # how often Retry-After is obeyed for one request
    max_retry_after: float = 300  # a longer Retry-After is left to a later run
    timeout: float = 120  # seconds without data; a whole reply may take ten times as long


# For requests that a person is waiting for.
QUICK_RETRIES = RetryPolicy((0.2,), (0.5,), (), (0.2,), retry_after_tries=0, timeout=30)


class Reply(Struct):
    """An HTTP response, read completely."""

    status: int
    headers: httpx.Headers
    body: bytes
    url: str  # after redirects, and not masked
    links: dict[str, str] = {}  # of the Link header, by relation


class TransientError(UnreachableError):
    """Every try failed, but a later one may not. `reply` is the last, if any, perhaps cut short."""

    def __init__(self, message: str, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class RetryLaterError(TransientError):
    """The server's Retry-After is longer than the retry policy allows."""

    def __init__(self, address: str, until: datetime) -> None:
        super().__init__(f"{address} is busy and asked to be left until {until:%F %T} UTC")
        self.until = until


class TerminalError(RegestaError):
    """The request failed in a way that a retry would not change."""

    def __init__(self, message: str, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class _FailedTry(Exception):
    """One try failed, and the retry policy decides about another."""

    def __init__(self, kind: str, text: str, reply: Reply | None = None) -> None:
        self.kind = kind  # a field of RetryPolicy, or "retry_after"
        self.text = text
        self.reply = reply


class Client:
    """A client for the server at `url`. Only that origin gets the login, `headers` and `query`."""

    def __init__(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, str] | None = None,
        contact: str | None = None,
        ca_file: Path | None = None,
        retries: RetryPolicy | None = None,
        sleep: Callable[[float], object] | None = None,
        reply_bytes: int = MAX_REPLY_BYTES,
        hosts: Collection[str] | None = None,  # the only ones that a redirect may lead to
        transport: Callable[[ssl.SSLContext], httpx.BaseTransport] | None = None,
    ) -> None:
        base = parse_url(url)
        self._login = httpx.BasicAuth(base.username, base.password) if base.userinfo else None
        self._base = base.copy_with(username=None, password=None)
        self._headers = _checked_headers(headers or {})
        self._query = dict(query or {})
        self._retries = retries or RetryPolicy()
        self._sleep = sleep or time.sleep
        self._reply_bytes = reply_bytes
        self._hosts = hosts
        self._ca_file = ca_file
        self.url = str(self._base)  # without the login
        self.address = mask_url(url)  # for messages
        register_secret(base.password)
        agent = f"regesta/{VERSION}" + (f" ({quote(contact, safe=' @:/+<>,')})" if contact else "")
        self._http = httpx.Client(
            headers={"User-Agent": agent, "Accept-Encoding": "gzip"},
            timeout=httpx.Timeout(self._retries.timeout, connect=15),
            verify=_ssl_context(ca_file),
            transport=transport(_ssl_context(ca_file)) if transport else None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str = "GET",
        url: str | None = None,
        *,
        params: Mapping[str, str] | None = None,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        accept: Callable[[Reply], bool] | None = None,
    ) -> Reply:
        """Send a request, and return the reply if its status is 2xx or `accept` takes it.

        `url` defaults to the client's own, and `params` join its query. Any request may be sent
        more than once.
        """
        target = self._base if url is None else self._resolve(self._base, url)
        if params:
            target = target.copy_merge_params(params)
        tries: Counter[str] = Counter()
        while True:
            try:
                return self._check_status(
                    self._follow(method, target, content, headers or {}), accept
                )
            except _FailedTry as failure:
                self._sleep(self._wait(failure, tries[failure.kind]))
                tries[failure.kind] += 1

    def _check_status(self, reply: Reply, accept: Callable[[Reply], bool] | None) -> Reply:
        if 200 <= reply.status < 300 or (accept and accept(reply)):
            return reply
        text = f"answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}".strip()
        if start := excerpt(reply.body):
            text += f' ("{start}")'
        if reply.status in _BUSY:
            raise _FailedTry("busy" if retry_after(reply) is None else "retry_after", text, reply)
        if reply.status in _SERVER_ERRORS:
            raise _FailedTry("server_error", text, reply)
        if reply.status in (401, 403):
            text += ". Check the login or key, or ask the provider for access."
        raise TerminalError(f"{self.address} {text}", reply)

    def _wait(self, failure: _FailedTry, tries: int) -> float:
        """Return the seconds before the next try. Raises if the retry policy allows no more."""
        if failure.kind == "retry_after" and failure.reply:
            seconds = retry_after(failure.reply) or 0
            if seconds > self._retries.max_retry_after:
                raise RetryLaterError(self.address, datetime.now(UTC) + timedelta(seconds=seconds))
            if tries < self._retries.retry_after_tries:
                return seconds
        elif tries < len(waits := getattr(self._retries, failure.kind)):
            return float(waits[tries]) * random.uniform(1, 1.25)
        raise TransientError(f"{self.address} {failure.text}", failure.reply) from None

    def _follow(
        self, method: str, url: httpx.URL, content: bytes | None, headers: Mapping[str, str]
    ) -> Reply:
        """Send a request and follow its redirects."""
        for _ in range(_MAX_REDIRECTS):
            reply = self._send(method, url, content, headers)
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return reply
            url = self._resolve(url, reply.headers["location"])
            if self._hosts is not None and url.host not in self._hosts:
                raise TerminalError(f"{self.address} redirects to {url.host}, which is not allowed")
            if method != "GET" and (reply.status == 303 or not self._is_own_origin(url)):
                raise TerminalError(
                    f"{self.address} redirects to {mask_url(str(url))}; check the address"
                )
        raise TerminalError(f"{self.address} redirects in a circle; ask the provider for access")

    def _send(
        self, method: str, url: httpx.URL, content: bytes | None, headers: Mapping[str, str]
    ) -> Reply:
        login = None
        if self._is_own_origin(url):
            login, headers = self._login, {**self._headers, **headers}
            if missing := {key: text for key, text in self._query.items() if key not in url.params}:
                url = url.copy_merge_params(missing)
        try:
            with self._http.stream(method, url, content=content, headers=headers, auth=login) as it:
                reply = self._read(it)
            # A response and its stream hold each other, and so would keep all that was posted.
            it.stream = httpx.ByteStream(b"")
            return reply
        except httpx.ConnectError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cure = _certificate_advice(str(error), self._ca_file)
                raise TerminalError(
                    f"{self.address} has a certificate that is not trusted ({error}). {cure}"
                ) from None
            raise _FailedTry("unreachable", f"cannot be reached: {error}") from None
        except httpx.InvalidURL:
            raise TerminalError(f"{self.address} redirects to what is no web address") from None
        except httpx.TimeoutException:
            raise _FailedTry("no_answer", "did not answer in time") from None
        except httpx.TransportError as error:
            raise _FailedTry("server_error", f"broke off: {redact(str(error))}") from None

    def _read(self, response: httpx.Response) -> Reply:
        links = _links(response.headers.get("link", ""))
        reply = Reply(response.status_code, response.headers, b"", str(response.url), links)
        encoding = response.headers.get("content-encoding", "").lower()
        if "," in encoding or encoding in ("br", "zstd"):  # one chunk could unpack to gigabytes
            raise TerminalError(f"{self.address} sent a compression that was not asked for")
        deadline = time.monotonic() + 10 * self._retries.timeout
        chunks, size = [], 0
        try:
            for chunk in response.iter_bytes():
                chunks.append(chunk)
                size += len(chunk)
                if size > self._reply_bytes:
                    raise TerminalError(
                        f"{self.address} sent over {self._reply_bytes:,} bytes at once"
                    )
                if time.monotonic() > deadline:
                    raise _FailedTry("no_answer", "did not finish its answer in time")
        except (httpx.NetworkError, httpx.ProtocolError, httpx.DecodingError) as error:
            reply.body = b"".join(chunks)
            raise _FailedTry("server_error", f"broke off its reply: {error}", reply) from None
        reply.body = b"".join(chunks)
        return reply

    def _resolve(self, base: httpx.URL, link: str) -> httpx.URL:
        try:
            return parse_url(str(base.join(link)))
        except (httpx.InvalidURL, ValueError, ConfigError):
            raise TerminalError(
                f'{self.address} points to "{mask_url(link)}", no web address'
            ) from None

    def _is_own_origin(self, url: httpx.URL) -> bool:
        base = self._base
        upgraded = url.scheme == "https" and url.port is None and base.port is None
        return url.host == base.host and (
            upgraded or (url.scheme, url.port) == (base.scheme, base.port)
        )


# Keeping secrets out of messages


def register_secret(secret: str) -> None:
    """Have `redact` and `mask_url` hide this value from now on, wherever it occurs."""
    if len(secret) >= _MIN_SECRET_LENGTH:
        _secrets.update({secret, quote(secret), quote(secret, safe=""), quote_plus(secret)})


def redact(text: str) -> str:
    """Replace every registered secret in a text with asterisks."""
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def mask_url(url: str) -> str:
    """Return the address without its login and without the values of its query."""
    address, mark, query = re.sub(r"^(\w+://)?[^/]*@", r"\1", url).partition("?")
    return redact(address + mark + re.sub(r"=[^&]*", "=***", query))


def excerpt(body: bytes) -> str:
    """Return the start of a reply's body as plain text, for a message."""
    text = redact(body[:4000].decode(errors="replace"))
    text = re.sub(r"(?is)<(style|script)\b.*?(?:</\1>|$)|<[^>]*>?|[\x00-\x1f\x7f-\x9f]", " ", text)
    return " ".join(text.split())[:200]


# Addresses and headers


def parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ConfigError(
            f'"{mask_url(url.rpartition("@")[2])}" is no web address. It must begin with http:// '
            "or https://, and / ? # in a password must be written as %2F %3F %23."
        )
    return parsed


def with_login(url: httpx.URL, user: str | None, password: str | None) -> httpx.URL:
    """Put a user or password from the settings in place of the one in the address."""
    if not (user or password):
        return url
    return url.copy_with(username=user or url.username, password=password or url.password)


def http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def retry_after(reply: Reply) -> float | None:
    """Return the seconds that a reply's Retry-After header asks to wait, if it has one."""
    text = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    if until := http_date(text):
        now = http_date(reply.headers.get("date", "")) or datetime.now(UTC)  # its clock, not ours
        return max((until - now).total_seconds(), 0)
    return None


def _links(header: str) -> dict[str, str]:
    """Parse a Link header by RFC 8288.

    httpx would cut an address at ";", and take rel="next last" for one relation.
    """
    return {
        relation: url.strip()
        for url, parameters in _LINK.findall(header)
        for name, value in _LINK_PARAMETER.findall(parameters)
        if name.lower() == "rel"
        for relation in value.strip("\"' ").lower().split()
    }


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII) or re.search(r"[^ -~]", value.strip()):
            raise ConfigError(f'the header "{name}" must be one line of plain ASCII')
    return {name: value.strip() for name, value in headers.items()}


# TLS


_default_ssl_context = cache(httpx.create_ssl_context)  # slow to load


def _ssl_context(ca_file: Path | None) -> ssl.SSLContext:
    if not ca_file:
        return _default_ssl_context()
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ConfigError(f"{ca_file} is no readable file of certificates: {error}") from None
    # The same on every Python. 3.13 would insist on extensions that home-made authorities lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the file may hold an intermediate
    return context


def _certificate_advice(cause: str, ca_file: Path | None) -> str:
    if "mismatch" in cause:
        return "Write the host in the address as the certificate names it."
    if "expired" in cause or "not yet valid" in cause:
        return "Have it renewed, or check this machine's clock."
    if ca_file:
        return f"Check that {ca_file} holds the authority that issued it."
    return "If your institution issued it, name its authority's file as ca_file."
