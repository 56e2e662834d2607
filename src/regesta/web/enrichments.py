"""The colours and topics that enrichers add to a document, read for the portal and GraphQL."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from regesta.enrich.colours.names import parse_colour
from regesta.model.document import Fields
from regesta.model.museum import parts
from regesta.search.pictures import Picture

_Value = TypeVar("_Value")


class DocumentColour(Struct, frozen=True):
    """One colour of a picture."""

    name: str
    hex: Annotated[str, Meta(pattern=r"\A#[0-9a-f]{6}\Z")]
    pixels: int
    ratio: float  # in percent of its part of the picture


class DocumentColours(Struct, frozen=True):
    """The colours that were found in one picture."""

    image: str  # the key of the picture's link
    made_by: str
    palette: tuple[DocumentColour, ...] = ()
    background: tuple[DocumentColour, ...] = ()
    shiny: tuple[DocumentColour, ...] = ()


class DocumentTopic(Struct, frozen=True):
    """A topic to which a document was assigned."""

    id: str
    label: str
    labels: list[str]
    weight: float
    made_by: str


def as_hex(colour: str) -> str:
    """Convert a colour that a visitor has typed to #rrggbb."""
    return f"#{bytes(parse_colour(colour)).hex()}"


def colours_of(fields: Fields, picture: Picture) -> DocumentColours | None:
    """Return the colours of one of a document's pictures, unless visitors may not see it."""
    found = _read(fields, "colours", DocumentColours) if picture.is_shown else ()
    return next((it for it in found if it.image == picture.link.key), None)


def topics_in(fields: Fields) -> list[DocumentTopic]:
    return [*_read(fields, "topics", DocumentTopic)]


def _read(fields: Fields, name: str, kind: type[_Value]) -> Iterator[_Value]:
    """Yield the values that have the enricher's shape. A mapping may use the same field name."""
    for value in parts(fields, name):
        with suppress(msgspec.ValidationError):
            yield msgspec.convert(value, kind)
