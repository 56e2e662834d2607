"""The scalars of the contract. Those that no field uses yet are part of it all the same."""

from datetime import UTC, datetime
from enum import Enum
from typing import NewType

import strawberry
from strawberry.types.scalar import ScalarDefinition

from regesta.images.urls import host_of

DateTime = NewType("DateTime", str)  # text, since Python's dates begin with the year 1
URL = NewType("URL", str)
RGB = NewType("RGB", str)
Latitude = NewType("Latitude", float)
Longitude = NewType("Longitude", float)
Duration = NewType("Duration", str)
HTML = NewType("HTML", str)
Upload = NewType("Upload", str)

_MEANINGS = {
    DateTime: "A moment in ISO 8601, in UTC. The year 44 BCE is written -000044.",
    URL: "An address on the web.",
    RGB: "A colour, as #rrggbb.",
    Latitude: "Degrees north.",
    Longitude: "Degrees east.",
    Duration: "A length of time in ISO 8601.",
    HTML: "Text with markup.",
    Upload: "A file.",
}
SCALARS: dict[object, ScalarDefinition] = {
    kind: strawberry.scalar(name=kind.__name__, description=meaning)
    for kind, meaning in _MEANINGS.items()
}


def format_time(time: datetime) -> DateTime:
    return DateTime(f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}")


def start_of(year: int) -> DateTime:
    return DateTime(f"{_year(year)}-01-01T00:00:00Z")


def end_of(year: int) -> DateTime:
    return DateTime(f"{_year(year)}-12-31T23:59:59Z")


def _year(year: int) -> str:
    """Outside 0 to 9999, JavaScript reads only a sign and six digits."""
    return f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}"


def web_address(link: str | None) -> URL | None:
    """Neither a path on the server nor a `javascript:` link is given to a client as a URL."""
    return URL(link) if link and host_of(link) else None


_BETWEEN = "~"


@strawberry.interface
class Node:
    id: strawberry.ID


def part_id(owner: str, part: str) -> strawberry.ID:
    """The id of an image or an entity names its object, so it needs no table of its own."""
    return strawberry.ID(f"{owner}{_BETWEEN}{part}")


def owner_of(id: str) -> str:
    return id.rpartition(_BETWEEN)[0]


@strawberry.enum
class Language(Enum):
    DE = "de"
    NL = "nl"
    EN = "en"


@strawberry.enum
class SortDirection(Enum):
    ASC = ""
    DESC = "-"
