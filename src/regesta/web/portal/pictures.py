"""The picture viewer on an object's page."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from regesta.search.pictures import Picture
from regesta.web.portal.links import LicenceLink, licence_link, web_link

THUMBNAIL = 480  # pixels, on a card or in a list of objects
_LARGE, _SMALL = 1200, 160  # pixels, in the viewer and below it


class PictureViewer(Struct):
    """The picture in view, and the object's other pictures."""

    picture: Picture | None
    number: int  # from 1
    large: str | None
    thumbnails: list[str | None]
    elsewhere: list[str]  # links to pictures that the page may not load
    has_withheld: bool

    @property
    def tiles(self) -> dict[str, Any]:
        """What viewer.js needs for a deep zoom. If this is empty, it enlarges the one image."""
        picture = self.picture
        if not (picture and picture.service and picture.size and picture.facts):
            return {}
        if picture.facts.level == 0 or max(picture.size) <= _LARGE:
            return {}
        width, height = picture.size
        version = 3 if picture.kind == "local" else picture.facts.version
        return {"service": picture.service, "width": width, "height": height, "version": version}

    @property
    def credit(self) -> str:
        link = self.picture.link if self.picture else None
        names = (link.creator, link.credit or link.owner) if link else ()
        return " / ".join(dict.fromkeys(filter(None, names)))

    @property
    def licence(self) -> LicenceLink | None:
        link = self.picture.link if self.picture else None
        if not (link and (statement := link.rights or link.rights_label)):
            return None
        known = licence_link(statement)
        is_bare_address = known.label == link.rights
        return LicenceLink((is_bare_address and link.rights_label) or known.label, known.link)


def picture_viewer(pictures: Sequence[Picture], asked: str | None) -> PictureViewer:
    """Show the picture whose number is `asked`, or the first if there is no such picture."""
    shown = [it for it in pictures if it.is_shown]
    number = next((n for n in range(1, len(shown) + 1) if str(n) == asked), 1)
    picture = shown[number - 1] if shown else None
    others = (web_link(it.original or "") for it in pictures if it.kind == "elsewhere")
    return PictureViewer(
        picture,
        number,
        picture.thumbnail(_LARGE) if picture else None,
        [it.thumbnail(_SMALL) for it in shown],
        [*filter(None, others)],
        any(it.kind == "withheld" for it in pictures),
    )
