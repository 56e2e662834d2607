"""The GraphQL types for an object's images.

What only the image file can tell, such as its size, is empty unless regesta has read that file.
"""

from collections.abc import Sequence
from enum import Enum
from pathlib import PurePosixPath

import strawberry
from xxhash import xxh3_64_hexdigest

from regesta.images.links import ImageLink
from regesta.images.urls import WHOLE_IMAGE
from regesta.model.museum import text
from regesta.search.pictures import Picture
from regesta.search.service import Item
from regesta.web.enrichments import DocumentColour, DocumentColours, colours_of
from regesta.web.graphql.base_types import (
    RGB,
    URL,
    DateTime,
    NodeInterface,
    format_time,
    part_id,
    web_address,
)
from regesta.web.graphql.context import GraphQLContext

_PROJECT = "collection"
_PREVIEW_SIDE = 480
_MAX_INT = 2**31 - 1


@strawberry.enum
class ImageOrientation(Enum):
    """Whether an image is taller than it is wide. A square counts as landscape."""

    LANDSCAPE = "LANDSCAPE"
    PORTRAIT = "PORTRAIT"


@strawberry.type
class ImageMetadata:
    """The size, resolution and main colour of an image file."""

    x_resolution: int = strawberry.field(name="XResolution")
    y_resolution: int = strawberry.field(name="YResolution")
    color_space: str | None
    height: int
    orientation: ImageOrientation
    primary_color: RGB
    width: int


@strawberry.type
class AssetDescription:
    """An image's caption."""

    id: strawberry.ID
    title: str
    short_abstract: str | None


@strawberry.type
class ExternalIdentifier:
    """A named URL of an image."""

    name: str
    identifier: str


@strawberry.type
class AssetFile:
    """The name and size of an image file."""

    name: str
    size_in_bytes: int = strawberry.field(description="0 if it is not known.")


@strawberry.type
class AssetOwnerShip:
    """An image's rights and credits."""

    copy_right: str = strawberry.field(description="The rights statement's URI, or its wording.")
    creator_name: str
    owner_name: str
    provider: str


@strawberry.type
class Color:
    """One colour of an image."""

    name: str
    pixel_count: int
    ratio: int = strawberry.field(description="In percent of the object, or of the background.")
    hex: RGB


@strawberry.type
class ColorInfo:
    """The colours that the colour enricher has found in an image."""

    palette: list[Color | None]
    background: list[Color | None]
    shiny: list[Color | None]
    made_by: str | None = strawberry.field(description="What found them; null if there are none.")


@strawberry.federation.type(name="Project", shareable=True, description="All images belong to one.")
class ProjectType:
    """xCurator's group of images. Here there is only one."""

    id: strawberry.ID


@strawberry.federation.type(keys=["id"])
class Image(NodeInterface):
    """One image of a museum object."""

    description: AssetDescription | None
    external_ids: list[ExternalIdentifier | None] = strawberry.field(
        description="Its `url` and its `iiif` service, as far as they are on the web."
    )
    file: AssetFile
    metadata: ImageMetadata | None
    owner_ship: AssetOwnerShip
    preview_url: URL | None
    # Composition refuses `@provides(fields: "id")` here, unless another subgraph owns `Project`.
    project: ProjectType = strawberry.federation.field(shareable=True)
    created_at: DateTime
    updated_at: DateTime
    item: strawberry.Private[Item]
    picture: strawberry.Private[Picture]

    @strawberry.field
    def color_info(self) -> ColorInfo:
        return _color_info(colours_of(self.item.fields, self.picture))


def image_id(item: Item, link: ImageLink) -> strawberry.ID:
    return part_id(item.id, xxh3_64_hexdigest(link.text.encode()))


def images_of(context: GraphQLContext, item: Item) -> list[Image]:
    return [_image(item, picture, context.origin) for picture in context.pictures_of(item)]


def _image(item: Item, picture: Picture, origin: str) -> Image:
    link, facts = picture.link, picture.facts
    id = image_id(item, link)
    urls = _urls(picture, origin)
    preview = urls.pop("preview")
    return Image(
        id=id,
        description=AssetDescription(id=id, title=link.caption, short_abstract=None)
        if link.caption
        else None,
        external_ids=[ExternalIdentifier(name=k, identifier=v) for k, v in urls.items() if v],
        file=AssetFile(
            name="" if link.is_limited else _file_name(link.service or link.text),
            size_in_bytes=min(facts.bytes, _MAX_INT) if facts else 0,
        ),
        metadata=_metadata(picture),
        owner_ship=AssetOwnerShip(
            copy_right=link.rights or link.rights_label or "",
            creator_name=link.creator or "",
            owner_name=link.owner or "",
            provider=text(item.fields, "institution") or "",
        ),
        preview_url=web_address(preview),
        project=ProjectType(id=strawberry.ID(_PROJECT)),
        created_at=format_time(item.created),
        updated_at=format_time(item.updated),
        item=item,
        picture=picture,
    )


def _color_info(found: DocumentColours | None) -> ColorInfo:
    if found is None:
        return ColorInfo(palette=[], background=[], shiny=[], made_by=None)
    palette, background, shiny = map(_colors, (found.palette, found.background, found.shiny))
    return ColorInfo(palette=palette, background=background, shiny=shiny, made_by=found.made_by)


def _colors(colours: Sequence[DocumentColour]) -> list[Color | None]:
    return [
        Color(name=it.name, pixel_count=it.pixels, ratio=round(it.ratio), hex=RGB(it.hex))
        for it in colours
    ]


def _urls(picture: Picture, origin: str) -> dict[str, str | None]:
    """Return an image's URLs by name.

    Unlike the portal's pages, a client gets the record's links whatever their host.
    """
    link, preview = picture.link, picture.thumbnail(_PREVIEW_SIDE)
    if picture.kind == "local":
        service = f"{origin}{picture.service}"
        return {"preview": f"{origin}{preview}", "url": service + WHOLE_IMAGE, "iiif": service}
    if link.is_limited:
        return {"preview": None}
    preview = preview or web_address(link.preview) or picture.original
    return {"preview": preview, "url": picture.original, "iiif": link.service}


def _metadata(picture: Picture) -> ImageMetadata | None:
    facts = picture.facts
    if not (facts and facts.colour and picture.size):
        return None
    width, height = picture.size
    return ImageMetadata(
        x_resolution=min(facts.dpi[0], _MAX_INT),
        y_resolution=min(facts.dpi[1], _MAX_INT),
        color_space=facts.colour_space,
        width=width,
        height=height,
        orientation=ImageOrientation.PORTRAIT if height > width else ImageOrientation.LANDSCAPE,
        primary_color=RGB(facts.colour),
    )


def _file_name(link: str) -> str:
    return PurePosixPath(link.partition("?")[0].replace("\\", "/")).name
