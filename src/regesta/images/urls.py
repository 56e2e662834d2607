"""Image URLs: their host, and the IIIF service that they belong to. Nothing is requested here."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

WHOLE_IMAGE = "/full/max/0/default.jpg"
DESCRIPTION = "/info.json"

_LONGEST = 2000  # bytes; a database's index takes little more
_WEB = re.compile(r"https?://([^/?#\\\s]+)(?:[/?#][^\x00-\x1f]*)?", re.I)
_IIIF = re.compile(
    r"([^?#]+)/(?:info\.json|full/(?:full|max|\^?!?\d*,\d*|pct:[\d.]+)/0/(?:default|color)\.\w+)"
)


def host_of(link: str) -> str | None:
    """Return a link's host, with any port, or None if the link is not a web address."""
    found = _WEB.fullmatch(link) if len(link.encode()) <= _LONGEST else None
    return found[1].rpartition("@")[2].lower() if found else None


def is_on(link: str | None, hosts: Iterable[str]) -> bool:
    host = host_of(link) if link else None
    return host is not None and any(fnmatchcase(host, each) for each in hosts)


def service_of(link: str, declared: str | None) -> str | None:
    """Return the IIIF image service that a record declares, or that its link is a request to."""
    address = declared if declared and host_of(declared) else link
    if found := host_of(address) and _IIIF.fullmatch(address):
        return found[1]
    return address.rstrip("/") if address == declared and host_of(address) else None
