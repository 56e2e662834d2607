"""The colours enricher, which gives each image a palette and each document a colour facet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, msgpack, to_builtins

from regesta.enrich.colours.names import parse_colour
from regesta.enrich.protocol import Failed, Input, Made, Subject, Workplace
from regesta.errors import InputError
from regesta.extras import require
from regesta.images.copies import Copies
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings

if TYPE_CHECKING:
    from regesta.enrich.colours.palette import PaletteColour

MODEL = "regesta colours 1"  # raise the number when the same picture would give other colours
PALETTE_SIZE = 7

_MIN_NAMED_PERCENT = 10  # percent of the object


class _ColourSettings(Struct):
    """The enricher's table in the project file, which takes no settings."""


class ColourEnricher:
    """Finds the colours of a document's images, given each one's digest and transparency."""

    batch_size = 32

    def __init__(self, table: Mapping[str, Any], folder: Path, schema: Schema) -> None:
        read_settings(table, _ColourSettings)

    def fields(self) -> Sequence[Field]:
        shown = ("image", "palette", "background", "shiny", "made_by")
        return [
            *(Field(f"colours.{name}", "string", multiple=True, public=True) for name in shown),
            Field("colours.names", "string", multiple=True, public=True, roles=("facet",)),
        ]

    def model(self, workplace: Workplace) -> str:
        require("web", "finding colours", "pyvips", "scipy")
        return MODEL

    def input_of(self, subject: Subject) -> Input | None:
        return [
            [key, it.digest, it.transparency or it.is_cut_out] for key, it in subject.images.items()
        ] or None

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made | Failed]:
        return [_of_object(images, workplace.copies) for images in inputs]


def _of_object(images: Input, copies: Copies) -> Made | Failed:
    """Find one document's colours. The facet uses the main image, which a list of hits shows."""
    from regesta.enrich.colours.palette import colours_of
    from regesta.images.vips import Error

    found = {}
    for key, digest, transparency in images:
        with copies.opened([digest]) as paths, suppress(Error):
            if not paths[digest].is_file():
                raise InputError(f"an image is missing in {copies.place}.")
            found[key] = colours_of(paths[digest], transparency, PALETTE_SIZE)
    if not found:
        return Failed("the copy of its image is damaged")
    entries = [{"image": key, **to_builtins(it), "made_by": MODEL} for key, it in found.items()]
    entries[0]["names"] = _names(next(iter(found.values())).palette)
    palettes = {key: _packed(it.palette) for key, it in found.items()}
    return Made({"colours": entries}, msgpack.encode(palettes))


def _names(palette: Sequence["PaletteColour"]) -> list[str]:
    shares: Counter[str] = Counter()
    for colour in palette:
        shares[colour.name] += colour.pixels
    return [
        name for name, it in shares.most_common() if 100 * it >= _MIN_NAMED_PERCENT * shares.total()
    ]


def _packed(palette: Sequence["PaletteColour"]) -> bytes:
    """Pack a palette for searching: `PALETTE_SIZE` times red, green, blue and share in 255ths."""
    rows = (bytes([*parse_colour(it.hex), round(it.ratio * 2.55)]) for it in palette)
    return b"".join(rows).ljust(4 * PALETTE_SIZE, b"\0")
