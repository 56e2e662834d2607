"""The pictures of public documents: whether visitors may see each one, and at which URLs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from regesta.images import urls
from regesta.images.facts import ImageFacts, fitted, read_facts
from regesta.images.links import ImageLink, LinkFinder
from regesta.images.settings import ImageSettings
from regesta.model.document import from_json
from regesta.store import images
from regesta.store.database import Store
from regesta.store.documents import find_documents

IMAGE_API = "/iiif/{version}/{key}"

PictureKind = Literal[
    "local",  # we serve it, whether it was a file or a download
    "iiif",  # on the institution's IIIF server
    "remote",  # a plain file on the institution's server
    "elsewhere",  # on a host that the project does not name: a page may link to it, but not load it
    "withheld",
    "missing",  # not found, damaged, or not prepared yet
]

_PREVIEW_SIDE = 500  # pixels; for a larger thumbnail, a record's own preview is too small


class Picture(Struct, frozen=True):
    """An image that a document links to, as visitors get it.

    URLs on our own server start with "/". The rights, credit and caption are in `link`.
    """

    link: ImageLink
    kind: PictureKind
    facts: ImageFacts | None = None  # of the original, whatever its size limit
    preview: str | None = None  # a smaller version that a page may load
    largest_side: int | None = None  # the most pixels that our image service sends in one reply

    @property
    def is_shown(self) -> bool:
        return self.kind in ("local", "iiif", "remote")

    @property
    def size(self) -> tuple[int, int] | None:
        """The width and height that visitors can get, where they are known."""
        facts = self.facts
        return fitted(facts.width, facts.height, self.link.limit.side) if facts else None

    @property
    def service(self) -> str | None:
        """The URL of its IIIF image service, to which "/info.json" is added."""
        if self.kind == "local":
            return IMAGE_API.format(version=3, key=self.link.key)
        return self.link.service if self.kind == "iiif" else None

    @property
    def original(self) -> str | None:
        """The URL that the record gives, unless the image is limited in size or withheld."""
        is_open = not self.link.is_limited and urls.host_of(self.link.text)
        return self.link.whole_image if is_open else None

    def thumbnail(self, side: int) -> str | None:
        """Return a URL for a page to load, of at most `side` pixels if a server can scale it."""
        if not self.is_shown:
            return None
        if self.kind == "remote" or (self.facts and self.facts.level == 0):
            return self.preview if self.preview and side <= _PREVIEW_SIDE else self.link.whole_image
        if (whole := self.size) is None:
            return f"{self.service}/full/!{side},{side}/0/default.jpg"
        width, height = fitted(*whole, min(side, self.largest_side or side))
        size = f"{width},{height if self.kind == 'local' else ''}"
        return f"{self.service}/full/{size}/0/default.jpg"


def manifest_path(id: str) -> str:
    """Return the path of a document's IIIF manifest, which exists if it has a picture to show."""
    return f"/iiif/objects/{quote(id, safe='')}/manifest.json"


class PublicPictures:
    """Turns image links into pictures, using what the store knows of each image."""

    def __init__(
        self, finder: LinkFinder, settings: ImageSettings, store: Callable[[], Store]
    ) -> None:
        self._finder = finder
        self._settings = settings
        self._store = store
        self._links_of = lru_cache(maxsize=256)(self._read_links)

    def pictures(self, links: Sequence[ImageLink]) -> list[Picture]:
        known: dict[str, str | None] = {}
        if keys := [link.key for link in links if link.way not in ("remote", "withheld")]:
            with self._store().reading() as transaction:
                known = images.facts_of(transaction, keys)
        return [self._picture(link, known.get(link.key)) for link in links]

    def served(self, key: str) -> Picture | None:
        """Return the picture that our image service may serve under this key.

        The document as it is now decides, whatever the last run has noted.
        """
        with self._store().reading() as transaction:
            row = images.served_as(transaction, key)
        link = row and self._links_of(row.document, row.change, row.version).get(key)
        picture = self._picture(link, row.facts) if row and link else None
        return picture if picture and picture.kind == "local" else None

    def _read_links(self, id: str, *cache_key: int | None) -> dict[str, ImageLink]:
        """Return a document's links by key. `cache_key` makes a change miss the cache."""
        with self._store().reading() as transaction:
            found = find_documents(transaction, [id])
        return {it.key: it for each in found for it in self._finder.take(id, from_json(each.body))}

    def _picture(self, link: ImageLink, known: str | None) -> Picture:
        facts = read_facts(known) if known else None
        if link.way == "withheld":
            return Picture(link, "withheld")
        if link.way in ("iiif", "remote"):
            preview = link.preview if urls.is_on(link.preview, self._settings.hosts) else None
            return Picture(link, link.way, facts, preview)
        if facts and facts.digest:
            return Picture(link, "local", facts, largest_side=self._settings.largest_side)
        if link.way == "file":
            return Picture(link, "missing")
        return Picture(link, "withheld" if link.is_limited else "elsewhere")
