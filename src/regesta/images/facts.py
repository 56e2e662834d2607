"""What is known of an image (`ImageFacts`), and why one cannot be used (`BadImage`)."""

from msgspec import Struct, json

GRID = 64  # cells along each side of `ImageFacts.transparency`


class ImageFacts(Struct, frozen=True, omit_defaults=True):
    """An image's size and other properties, which the store keeps as JSON.

    Of an image that stays on a IIIF server, only the size, `version` and `level` are known.
    """

    width: int  # upright
    height: int
    digest: str | None = None  # SHA-256 of the original file, which names our copy
    bytes: int = 0
    levels: int = 1  # of our copy, each half the size of the one before
    colour: str | None = None  # the mean, as #rrggbb
    colour_space: str | None = None  # of the original
    dpi: tuple[int, int] = (0, 0)
    version: int = 3  # of the Image API
    level: int = 2  # of compliance with the Image API
    is_cut_out: bool = False  # parts of the original are transparent, and white in our copy
    transparency: str = ""  # in hexadecimal, a bit for each cell of a grid that has such parts


read_facts = json.Decoder(ImageFacts).decode


class BadImage(Exception):
    """One image cannot be used. Reports group by `cause`, so what varies belongs in `detail`."""

    def __init__(self, cause: str, detail: str = "", is_transient: bool = False) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail
        self.is_transient = is_transient  # the next run tries again


def fitted(width: int, height: int, side: int | None) -> tuple[int, int]:
    """Scale a size down, if need be, so that neither width nor height exceeds `side`."""
    scale = min(1, side / max(width, height)) if side else 1
    return max(1, round(width * scale)), max(1, round(height * scale))
