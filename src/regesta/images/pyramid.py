"""Pyramid TIFFs: write the copy of an image that is served, and render views from it.

A copy is upright, in sRGB, tiled, and has reduced levels. So the server reads only files that
regesta wrote, and a tile costs the same whatever the original was.
"""

import errno
import hashlib
import math
import os
from pathlib import Path
from secrets import token_hex
from tempfile import gettempdir

from msgspec import Struct

from regesta.errors import OutputError
from regesta.images.copies import TILE, Copies
from regesta.images.facts import GRID, BadImage, ImageFacts
from regesta.images.vips import FORMATS, Error, Image, Source

_QUALITY = 88  # from 90, libvips writes files thrice the size
_SPACES = {"b-w": "Gray", "grey16": "Gray", "cmyk": "CMYK", "lab": "Lab", "labq": "Lab"}

Size = tuple[int, int]
Region = tuple[int, int, int, int]  # left, top, width, height

_WRITERS = {
    "jpg": ("jpegsave_buffer", {"Q": 85}),
    "png": ("pngsave_buffer", {"compression": 3}),
    "webp": ("webpsave_buffer", {"Q": 85, "effort": 2}),
}


class Preparer:
    """Makes copies in this process. A run uses it through `IsolatedPreparer`."""

    def __init__(self, copies: Copies, megapixels: int) -> None:
        self._copies = copies
        self._megapixels = megapixels

    def prepare(self, original: Path | bytes) -> ImageFacts:
        """Make the copy of a local file or of downloaded bytes, unless that copy exists."""
        return self._of_file(original) if isinstance(original, Path) else self._of_bytes(original)

    def _of_file(self, path: Path) -> ImageFacts:
        try:
            with path.open("rb") as file:
                digest, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
                os.lseek(file.fileno(), 0, os.SEEK_SET)
                source = Source.new_from_descriptor(file.fileno())
        except OSError as error:
            raise BadImage("the file cannot be read", error.strerror or "", True) from None
        return self._prepare(source, digest, size, is_own=True)

    def _of_bytes(self, data: bytes) -> ImageFacts:
        if not data:
            raise BadImage(f"it is not {FORMATS}", "the reply is empty")
        source = Source.new_from_memory(data)
        return self._prepare(source, hashlib.sha256(data).hexdigest(), len(data), is_own=False)

    def _prepare(self, source: Source, digest: str, size: int, is_own: bool) -> ImageFacts:
        original = self._open(source, is_own)
        path = self._copies.path_of(digest)
        try:
            if not path.is_file():
                self._write(_to_srgb(original), path)
            copy = Image.tiffload(str(path))
            levels = copy.get("n-pages")
            colour = _mean_colour(Image.tiffload(str(path), page=levels - 1))
            transparency = _transparency(self._open(source, is_own)) if original.hasalpha() else ""
        except Error as error:
            path.unlink(missing_ok=True)
            self._raise_if_disk_full(error)
            raise BadImage("the image is damaged or cut short", _short_message(error)) from None
        return ImageFacts(
            copy.width,
            copy.height,
            digest,
            size,
            levels,
            colour,
            _SPACES.get(original.interpretation, "RGB"),
            (round(original.xres * 25.4), round(original.yres * 25.4)),
            is_cut_out=bool(transparency),
            transparency=transparency,
        )

    def _raise_if_disk_full(self, error: Error) -> None:
        """Raise `OutputError` if libvips failed for lack of space, and not for a bad image.

        A quota or the folder of temporary files can be used up although the copies have room.
        """
        self._copies.require_room()
        for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            if cause in str(error):
                place = f"{self._copies.folder} or {gettempdir()}"
                raise OutputError(f"there is no room in {place}: {cause}.") from None

    def _open(self, source: Source, is_own: bool) -> Image:
        """Open an image by its header alone, so that a decompression bomb costs nothing."""
        try:
            header = Image.new_from_source(source, "")
            if header.width * header.height > self._megapixels * 10**6:
                cause = f"it has more pixels than [images] megapixels = {self._megapixels}"
                raise BadImage(cause, f"{header.width} × {header.height}")
            is_turned = header.get_typeof("orientation") and header.get("orientation") > 1
            options = {"access": "random" if is_turned else "sequential", "fail_on": "error"}
            is_tiff = header.get("vips-loader").startswith("tiff")
            # A scanner may write one strip, which is beyond libvips' limit for untrusted files.
            lifted = {"unlimited": True} if is_own and is_tiff else {}
            return Image.new_from_source(source, "", **options, **lifted)
        except Error:
            raise BadImage(f"it is not {FORMATS}") from None

    def _write(self, image: Image, path: Path) -> None:
        self._copies.require_room()
        path.parent.mkdir(exist_ok=True)
        temporary = path.with_suffix(f".{token_hex(8)}.draft")
        # libvips will not read a tile that is far larger than its image.
        side = TILE if max(image.width, image.height) > TILE // 2 else TILE // 2
        try:
            temporary.touch()
            tiles = {"tile": True, "tile_width": side, "tile_height": side, "pyramid": True}
            image.tiffsave(str(temporary), compression="jpeg", Q=_QUALITY, keep="none", **tiles)
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
        except OSError as error:
            raise OutputError(f"cannot write to {path.parent}: {error.strerror}.") from None
        finally:
            temporary.unlink(missing_ok=True)


def _to_srgb(image: Image) -> Image:
    """Turn an image upright and convert it to 8-bit sRGB. Transparent parts become white."""
    image = image.autorot()
    if image.get_typeof("icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True)
    image = image.colourspace("srgb")
    if image.hasalpha():
        image = image[:4].flatten(background=255)
    return image[:3].cast("uchar")


def _transparency(image: Image) -> str:
    """Compute `ImageFacts.transparency`. It is empty if the alpha channel hides nothing."""
    hidden = (image.autorot()[image.bands - 1] == 0).cast("float")
    cells = hidden.resize(GRID / hidden.width, vscale=GRID / hidden.height, kernel="linear") > 0
    bits = "".join("1" if cell else "0" for cell in bytes(cells.write_to_memory()))
    return int(bits, 2).to_bytes(GRID * GRID // 8).hex() if "1" in bits else ""


def _mean_colour(image: Image) -> str:
    stats = image.stats()
    return "#" + "".join(f"{round(stats(4, band)[0]):02x}" for band in (1, 2, 3))


def _short_message(error: Error) -> str:
    return " ".join(str(error.detail or error.message).split())[:200]


class ImageView(Struct, frozen=True):
    """A region of an image, with the size, rotation, quality and format to render it in."""

    whole: Size  # of the image as visitors know it, which a cap makes smaller than the copy
    region: Region
    size: Size
    is_mirrored: bool = False
    degrees: int = 0
    quality: str = "default"
    format: str = "jpg"


def render(path: Path, facts: ImageFacts, view: ImageView) -> bytes:
    """Render a view of the copy at `path`, as the bytes of an image file."""
    if view.whole == (facts.width, facts.height):
        image = _cut(path, facts, view.region, view.size)
    else:  # capped before it is cut, so that no choice of regions gives more detail
        capped = _cut(path, facts, (0, 0, facts.width, facts.height), view.whole)
        image = _scaled(capped.crop(*view.region), view.size)
    if view.is_mirrored:
        image = image.fliphor()
    if view.degrees:
        image = image.rot(f"d{view.degrees}")
    if view.quality in ("gray", "bitonal"):
        image = image.colourspace("b-w")
    if view.quality == "bitonal":
        image = image >= 128
    writer, options = _WRITERS[view.format]
    data: bytes = getattr(image, writer)(keep="none", **options)
    return data


def _cut(path: Path, facts: ImageFacts, region: Region, size: Size) -> Image:
    """Crop and scale from the smallest level with enough pixels. Viewers round a tile's size up."""
    left, top, width, height = region
    shrink = min(width / max(size[0] - 0.99, 0.5), height / max(size[1] - 0.99, 0.5))
    level = min(int(math.log2(shrink)), min(width, height).bit_length() - 1, facts.levels - 1)
    image = Image.tiffload(str(path), page=level)
    left, top = min(left >> level, image.width - 1), min(top >> level, image.height - 1)
    width = min(width >> level, image.width - left)
    height = min(height >> level, image.height - top)
    return _scaled(image.crop(left, top, width, height), size)


def _scaled(image: Image, size: Size) -> Image:
    if (image.width, image.height) == size:
        return image
    return image.resize(size[0] / image.width, vscale=size[1] / image.height)
