"""The colours and topics in a document, as the portal and GraphQL read them."""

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


class PaletteColour(Struct, frozen=True):
    name: str
    hex: Annotated[str, Meta(pattern=r"\A#[0-9a-f]{6}\Z")]
    pixels: int
    ratio: float  # in percent of its part of the picture


class PictureColours(Struct, frozen=True):
    image: str  # its link's key
    made_by: str
    palette: tuple[PaletteColour, ...] = ()
    background: tuple[PaletteColour, ...] = ()
    shiny: tuple[PaletteColour, ...] = ()


class DocumentTopic(Struct, frozen=True):
    id: str
    label: str
    labels: list[str]
    weight: float
    made_by: str


def as_hex(colour: str) -> str:
    """A colour that a visitor asks for, as #rrggbb."""
    return f"#{bytes(parse_colour(colour)).hex()}"


def colours_of(fields: Fields, picture: Picture) -> PictureColours | None:
    found = _read(fields, "colours", PictureColours) if picture.is_shown else ()
    return next((it for it in found if it.image == picture.link.key), None)


def topics_in(fields: Fields) -> list[DocumentTopic]:
    return [*_read(fields, "topics", DocumentTopic)]


def _read(fields: Fields, name: str, kind: type[_Value]) -> Iterator[_Value]:
    """A value of another shape is a mapping's, which has a field of the same name."""
    for value in parts(fields, name):
        with suppress(msgspec.ValidationError):
            yield msgspec.convert(value, kind)
