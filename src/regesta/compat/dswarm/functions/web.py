"""The function that fetches a value as a URL, from the hosts that the user allows."""

import os
from functools import lru_cache

from regesta.compat.dswarm.functions.parameters import ALLOW, Function, Parameters
from regesta.errors import BadRecord, ConfigError
from regesta.formats.text import to_text
from regesta.net import Client, RetryPolicy, TerminalError, TransientError, parse_url

_RETRIES = RetryPolicy(server_error=(1,), busy=(5, 20), unreachable=(0.3,), timeout=30)
_REPLY_BYTES = 16 * 2**20
_MEDIA_TYPES = {"JSON": "application/json", "XML": "application/xml"}


def http_api_request(parameters: Parameters) -> Function:
    hosts = parameters.allowed_hosts
    if not hosts:
        raise ValueError(f"it fetches addresses from the records. Name the hosts for that {ALLOW}.")
    wanted = parameters.get("acceptType") or "JSON"
    headers = {"Accept": _MEDIA_TYPES.get(wanted.upper(), wanted)}

    def fetch(value: str) -> str | None:
        try:
            url = parse_url(value)
        except ConfigError:
            return parameters.error
        if url.host not in hosts:
            raise BadRecord(f"http-api-request needs a host to be allowed {ALLOW}", url.host)
        client = _client(f"{url.scheme}://{url.netloc.decode()}", hosts, os.getpid())
        try:
            reply = client.request("GET", str(url), headers=headers)
        except (TerminalError, TransientError) as failure:
            if isinstance(failure, TransientError) and parameters.error is None:
                raise BadRecord("http-api-request got no answer", str(failure)) from None
            parameters.warnings[f"http-api-request got no value from {url.host} at times"] += 1
            return parameters.error
        body = to_text(reply.body, errors="replace")
        return body if reply.status == 200 and body.strip() else parameters.error

    return fetch


@lru_cache(maxsize=16)
def _client(origin: str, hosts: frozenset[str], process: int) -> Client:
    """One for each process, since a worker must not use its parent's connections."""
    return Client(origin, retries=_RETRIES, reply_bytes=_REPLY_BYTES, hosts=hosts)
