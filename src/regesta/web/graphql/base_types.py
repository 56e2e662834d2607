"""The GraphQL types that the other modules build on: scalars, `Node` and two enums.

Some scalars are used by no field. They are declared because xCurator's schema has them.
"""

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

_DESCRIPTIONS = {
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
    kind: strawberry.scalar(name=kind.__name__, description=description)
    for kind, description in _DESCRIPTIONS.items()
}
_ID_SEPARATOR = "~"


@strawberry.interface(name="Node")
class NodeInterface:
    """Anything that has an id by which a federation gateway can ask for it."""

    id: strawberry.ID


@strawberry.enum(name="Language")
class LanguageEnum(Enum):
    """A language in which a client may ask for texts."""

    DE = "de"
    NL = "nl"
    EN = "en"


@strawberry.enum
class SortDirection(Enum):
    """Ascending or descending. The value is the prefix of a sort key."""

    ASC = ""
    DESC = "-"


def part_id(owner: str, part: str) -> strawberry.ID:
    """Make the id of an image or an entity. It contains its object's id, so no table is needed."""
    return strawberry.ID(f"{owner}{_ID_SEPARATOR}{part}")


def owner_of(id: str) -> str:
    """Return the object's id in an id that `part_id` has made."""
    return id.rpartition(_ID_SEPARATOR)[0]


def format_time(time: datetime) -> DateTime:
    return DateTime(f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}")


def start_of(year: int) -> DateTime:
    return DateTime(f"{_year(year)}-01-01T00:00:00Z")


def end_of(year: int) -> DateTime:
    return DateTime(f"{_year(year)}-12-31T23:59:59Z")


def web_address(link: str | None) -> URL | None:
    """Return a link as a URL, or None for a path on the server or a `javascript:` link."""
    return URL(link) if link and host_of(link) else None


def _year(year: int) -> str:
    """Format a year. Outside 0 to 9999, JavaScript reads only a sign and six digits."""
    return f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}"
