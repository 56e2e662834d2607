"""An object's pictures. What only the file itself can tell is empty."""

from enum import Enum
from pathlib import PurePosixPath

import strawberry
from xxhash import xxh3_64_hexdigest

from regesta.model.document import Fields
from regesta.model.museum import parts, text
from regesta.search.showcase import Item
from regesta.web.graphql.node import Node, part_id
from regesta.web.graphql.scalars import RGB, URL, DateTime, moment, web_address

_PROJECT = "collection"


@strawberry.enum
class ImageOrientation(Enum):
    LANDSCAPE = "LANDSCAPE"
    PORTRAIT = "PORTRAIT"


@strawberry.type
class ImageMetadata:
    x_resolution: int = strawberry.field(name="XResolution")
    y_resolution: int = strawberry.field(name="YResolution")
    color_space: str | None
    height: int
    orientation: ImageOrientation
    primary_color: RGB
    width: int


@strawberry.type
class AssetDescription:
    id: strawberry.ID
    title: str
    short_abstract: str | None


@strawberry.type
class ExternalIdentifier:
    name: str
    identifier: str


@strawberry.type
class AssetFile:
    name: str
    size_in_bytes: int = strawberry.field(description="0 if it is not known.")


@strawberry.type
class AssetOwnerShip:
    copy_right: str = strawberry.field(description="The rights statement's URI, or its wording.")
    creator_name: str
    owner_name: str
    provider: str


@strawberry.type
class Color:
    name: str
    pixel_count: int
    ratio: int
    hex: RGB


@strawberry.type
class ColorInfo:
    palette: list[Color | None]
    background: list[Color | None]
    shiny: list[Color | None]


@strawberry.federation.type(shareable=True, description="All images belong to one.")
class Project:
    id: strawberry.ID


@strawberry.federation.type(keys=["id"])
class Image(Node):
    description: AssetDescription | None
    external_ids: list[ExternalIdentifier | None] = strawberry.field(
        description="Its `url` and its `iiif` service, as far as they are on the web."
    )
    file: AssetFile
    metadata: ImageMetadata | None
    owner_ship: AssetOwnerShip
    preview_url: URL | None
    # Composition refuses `@provides(fields: "id")` here, unless another subgraph owns `Project`.
    project: Project = strawberry.federation.field(shareable=True)
    created_at: DateTime
    updated_at: DateTime
    color_info: ColorInfo


def images_of(item: Item) -> list[Image]:
    pictures = parts(item.fields, "images")
    return [_image(item, picture, url) for picture in pictures if (url := text(picture, "url"))]


def _image(item: Item, picture: Fields, url: str) -> Image:
    id = part_id(item.id, xxh3_64_hexdigest(url.encode()))
    caption = text(picture, "caption")
    links = {name: web_address(text(picture, name)) for name in ("url", "iiif")}
    return Image(
        id=id,
        description=AssetDescription(id=id, title=caption, short_abstract=None)
        if caption
        else None,
        external_ids=[ExternalIdentifier(name=k, identifier=it) for k, it in links.items() if it],
        file=AssetFile(name=_file_name(links["iiif"] or url), size_in_bytes=0),
        metadata=None,
        owner_ship=AssetOwnerShip(
            copy_right=text(picture, "rights") or text(picture, "rights_label") or "",
            creator_name=text(picture, "creator") or "",
            owner_name=text(picture, "owner") or "",
            provider=text(item.fields, "institution") or "",
        ),
        preview_url=web_address(text(picture, "preview")) or links["url"],
        project=Project(id=strawberry.ID(_PROJECT)),
        created_at=moment(item.created),
        updated_at=moment(item.updated),
        color_info=ColorInfo(palette=[], background=[], shiny=[]),
    )


def _file_name(link: str) -> str:
    return PurePosixPath(link.partition("?")[0].replace("\\", "/")).name
