"""The `[images]` table of a project file."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from regesta.errors import ConfigError
from regesta.images.rights import SizeLimits
from regesta.model.settings import read_settings

_Positive = Annotated[int, Meta(ge=1)]
_HOST = re.compile(r"(?:https?://)?((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::\d+)?)/?")
_BUCKET = re.compile(r"s3://[\w.-]+(/[^/?#]+)*/?", re.I)
_LISTS = ("folders", "hosts", "allow_private", "rights_fields")


class BucketSettings(Struct, frozen=True):
    """The `[images.s3]` table. What is not given comes from the usual AWS_ variables."""

    endpoint: str | None = None
    region: str | None = None
    access_key: str | None = None
    secret_key: str | None = None
    cache_megabytes: Annotated[int, Meta(ge=0)] = 1000  # on each machine's disk


class ImageSettings(Struct, frozen=True):
    """The `[images]` table."""

    folders: tuple[str, ...] = ()  # where files may lie, besides the source's own folders
    hosts: tuple[str, ...] = ()  # the institution's own, from which visitors load images
    copies: str | None = None  # the folder or the bucket for what is served
    s3: BucketSettings = BucketSettings()

    download: bool = False
    contact: str | None = None
    pause: Annotated[float, Meta(ge=0)] = 0.5  # seconds between two requests to a host
    allow_private: tuple[str, ...] = ()  # names, addresses and networks
    ca_file: str | None = None
    download_megabytes: _Positive = 100
    megapixels: _Positive = 400
    minutes: Annotated[float, Meta(gt=0)] = 60  # of one run; the next one goes on

    limits: dict[str, int | str] = {}  # by rights statement
    rights_fields: tuple[str, ...] = ("rights", "rights_label", "licence", "license")

    largest_side: Annotated[int, Meta(ge=512, le=16_383)] = 4096  # of one reply
    cache_megabytes: Annotated[int, Meta(ge=0)] = 128

    @property
    def bucket(self) -> str | None:
        return self.copies if _BUCKET.fullmatch(self.copies or "") else None


def image_settings(table: Mapping[str, Any]) -> ImageSettings:
    """Read and check the `[images]` table."""
    single = {name: [table[name]] for name in _LISTS if isinstance(table.get(name), str)}
    if isinstance(table.get("s3"), dict):
        read_settings(table["s3"], BucketSettings)  # names a misspelt setting
    settings = read_settings({**table, **single}, ImageSettings)
    if re.match(r"\w\w+:/", settings.copies or "") and not settings.bucket:
        raise ConfigError('"copies" must be a folder, or a bucket like "s3://museum/images".')
    SizeLimits(settings.limits)
    return replace(settings, hosts=tuple(map(_host, settings.hosts)))


def _host(written: str) -> str:
    """Check an entry of `hosts`. It goes into the content security policy, so it must be a name."""
    if found := _HOST.fullmatch(written.strip().lower()):
        return found[1]
    raise ConfigError('"hosts" takes names, such as "iiif.museum.example" or "*.museum.example".')
