"""Image links: the images that a document shows to visitors, found by the schema's `image` role."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from regesta.images import urls
from regesta.images.rights import (
    FLAG_NAME,
    IN_COPYRIGHT,
    RIGHTS_NAME,
    WITHHELD,
    SizeLimit,
    SizeLimits,
)
from regesta.images.settings import ImageSettings
from regesta.model.document import CHILDREN, Fields, to_json
from regesta.model.museum import parts, texts
from regesta.model.schema import Schema
from regesta.model.visibility import YES, VisibilityFilter

# How an image reaches visitors: from a local file, as a download, from a IIIF server or a plain web
# server of the institution's, or not at all.
LinkKind = Literal["file", "download", "iiif", "remote", "withheld"]

_LINK_NAMES = ("url", "file", "link", "src", "iiif")  # in an object that has the role as a whole
_OTHER_ADDRESSES = ("iiif", "preview")

_is_for_rights = lru_cache(maxsize=10_000)(RIGHTS_NAME.search)


class ImageLink(Struct, frozen=True):
    """One image of a document, with its caption, credits and size limit."""

    key: str  # identifies the image in URLs, and reveals nothing of the document or the file
    text: str  # as the document has it
    way: LinkKind
    limit: SizeLimit
    service: str | None
    preview: str | None
    caption: str | None
    rights: str | None  # a URI
    rights_label: str | None
    creator: str | None
    owner: str | None
    credit: str | None

    @property
    def is_limited(self) -> bool:
        """Whether the image is capped or withheld."""
        return self.limit.side is not None

    @property
    def web_addresses(self) -> list[str]:
        return [it for it in (self.text, self.service, self.preview) if it and urls.host_of(it)]

    @property
    def address(self) -> str | None:
        """The URL that a run would request, if there is one."""
        if self.way == "iiif":
            return f"{self.service}{urls.DESCRIPTION}"
        return self.whole_image if self.way in ("download", "remote") else None

    @property
    def whole_image(self) -> str:
        is_service = self.text.removesuffix(urls.DESCRIPTION).rstrip("/") == self.service
        return f"{self.service}{urls.WHOLE_IMAGE}" if is_service else self.text


class _LinkField(Struct):
    """A field that holds links: `name` in the object `holder`, whose own path is `prefix`."""

    holder: Fields
    prefix: str
    name: str
    record: Fields


class LinkFinder:
    """Finds the image links in documents, and removes the addresses that visitors must not get."""

    def __init__(self, schema: Schema, settings: ImageSettings) -> None:
        self._schema = schema
        self._settings = settings
        self._limits = SizeLimits(settings.limits)
        self._visibility = VisibilityFilter(schema)
        self._fields = schema.with_role("image")
        self._image_role = lru_cache(maxsize=10_000)(self._find_image_role)
        names = (field.name.rpartition(".")[2].strip("*") for field in self._fields)
        self._name_patterns = [to_json({name: 0})[2:-4] for name in names]

    def may_be_in(self, body: bytes) -> bool:
        """Whether an encoded document may have an image. This is far quicker than decoding it."""
        return any(mark in body for mark in self._name_patterns)

    def take(self, id: str, document: Fields) -> list[ImageLink]:
        """Return the distinct links in a whole document's public fields, or none if it is hidden.

        The addresses of capped and withheld images are removed from `document`, wherever they are.
        """
        if not self._fields:
            return []
        found: dict[str, ImageLink] = {}
        made = [(where, self._links(id, where)) for where in self._link_fields_of(document)]
        for link in (link for _, links in made for link in links):
            if (
                link.text not in found
                or link.limit.most_pixels < found[link.text].limit.most_pixels
            ):
                found[link.text] = link
        limited = [
            (where, it) for where, links in made for it in links if found[it.text].is_limited
        ]
        for where, _ in limited:
            for name in (where.name, *_OTHER_ADDRESSES):
                where.holder.pop(name, None)
        if addresses := [it for _, link in limited for it in link.web_addresses]:
            _remove_addresses(document, addresses)
        return list(found.values())

    def public_view(
        self, id: str, document: Fields, stale: Iterable[str] = ()
    ) -> tuple[Fields | None, list[ImageLink]]:
        """Return a document's public fields, or None if it is hidden, and its links.

        The `stale` fields are left out. They were made from values that are private now.
        """
        for name in stale:
            document.pop(name, None)
        links = self.take(id, document)
        return self._visibility.public_part(document), links

    def _link_fields_of(self, record: Fields) -> Iterator[_LinkField]:
        if self._visibility.is_visible(record):
            yield from self._link_fields(record, "", record)
            for child in parts(record, CHILDREN):
                yield from self._link_fields_of(child)

    def _link_fields(self, holder: Fields, prefix: str, record: Fields) -> Iterator[_LinkField]:
        names = list(holder)
        if prefix and self._image_role(prefix[:-1])[0]:
            names = [name for name in _LINK_NAMES if name in holder][:1] or names
        for name in names:
            is_image, may_nest = self._image_role(prefix + name)
            if is_image and self._visibility.is_public(prefix + name):
                yield _LinkField(holder, prefix, name, record)
            if is_image or may_nest:
                for part in parts(holder, name):
                    yield from self._link_fields(part, f"{prefix}{name}.", record)

    def _find_image_role(self, path: str) -> tuple[bool, bool]:
        """Return whether a path has the image role, and whether a path below it may have."""
        field = self._schema.listed(path)
        may_nest = any(it.name.startswith(f"{path}.") or it.is_pattern for it in self._fields)
        return bool(field and "image" in field.roles), may_nest and path != CHILDREN

    def _links(self, id: str, where: _LinkField) -> list[ImageLink]:
        given: Any = where.holder[where.name]
        values = given if isinstance(given, list) else [given]
        written = [it.strip() for it in values if isinstance(it, str) and it.strip()]
        return [self._link(id, text, where, len(written) == 1) for text in written]

    def _link(self, id: str, text: str, where: _LinkField, is_alone: bool) -> ImageLink:
        def beside(name: str) -> str | None:
            return self._first(where.holder, where.prefix, name) if where.prefix else None

        limit, statements = self._rights(where)
        service = urls.service_of(text, beside("iiif") if is_alone else None)
        return ImageLink(
            key=xxh3_128_hexdigest(f"{id}\0{text}".encode()),
            text=text,
            way=self._kind_of(text, service, limit),
            limit=limit,
            service=service,
            preview=beside("preview") if is_alone else None,
            caption=beside("caption"),
            rights=next(filter(urls.host_of, statements), None),
            rights_label=next((it for it in statements if not urls.host_of(it)), None),
            creator=beside("creator"),
            owner=beside("owner") or self._first(where.record, "", "owner"),
            credit=beside("credit"),
        )

    def _rights(self, where: _LinkField) -> tuple[SizeLimit, list[str]]:
        """Return the size limit and the public rights statements of the links in a field.

        The statements beside the link count, or else the record's. A private one sets the limit
        too, but is not shown.
        """
        others: list[str] = []
        for holder, prefix in ((where.holder, where.prefix), (where.record, "")):
            stated = [
                (prefix + name, text)
                for name in self._settings.rights_fields
                for text in _texts_at(holder, name)
                if text.strip()
            ]
            others += self._statements_in(holder, prefix)
            if stated:
                break
        public = [text for path, text in stated if self._visibility.is_public(path)]
        return self._limits.of([text for _, text in stated], others), public

    def _statements_in(self, holder: Fields, prefix: str) -> Iterator[str]:
        """Yield the values in or below each field named for rights, but not other images'."""
        for name, value in holder.items():
            path = prefix + name
            if _is_for_rights(path):
                for text in texts(holder, name):
                    is_set = text.lower() in (*YES, "y", "ja") and FLAG_NAME.fullmatch(name)
                    yield IN_COPYRIGHT if is_set else text
            if (
                isinstance(value, dict | list)
                and name != CHILDREN
                and not self._image_role(path)[0]
            ):
                for part in parts(holder, name):
                    if not any(self._image_role(f"{path}.{inner}")[0] for inner in part):
                        yield from self._statements_in(part, f"{path}.")

    def _first(self, holder: Fields, prefix: str, name: str) -> str | None:
        is_there = name in holder and self._visibility.is_public(prefix + name)
        return next(iter(texts(holder, name)), None) if is_there else None

    def _kind_of(self, text: str, service: str | None, limit: SizeLimit) -> LinkKind:
        """Decide how an image is shown. A capped one needs a copy, as its URL gives the whole."""
        if limit.side == WITHHELD:
            return "withheld"
        if limit.side is None and urls.is_on(service, self._settings.hosts):
            return "iiif"
        if limit.side is None and urls.is_on(text, self._settings.hosts):
            return "remote"
        return "download" if urls.host_of(text) else "file"


def _remove_addresses(document: Fields, addresses: Sequence[str]) -> None:
    """Remove each value that is one of the addresses, or a URL below one.

    From a longer text only the address is removed. The id is left alone.
    """
    below = tuple(f"{it.rstrip('/')}{mark}" for it in addresses for mark in "/?#")
    stems = "|".join(re.escape(it.rstrip("/")) for it in addresses)
    in_text = rf"""(?:{stems})(?:[/?#][^\s<>"']*)?(?![\w%-]|\.\w)"""

    def is_address(value: Any) -> bool:
        return isinstance(value, str) and f"{value.strip()}/".startswith(below)

    def without(value: Any) -> Any:
        if isinstance(value, list):
            return [without(it) for it in value if not is_address(it)]
        if isinstance(value, dict):
            return {name: without(it) for name, it in value.items() if not is_address(it)}
        return re.sub(in_text, "", value) if isinstance(value, str) and "//" in value else value

    for name in document.keys() - {"id"}:
        if is_address(document[name]):
            del document[name]
        else:
            document[name] = without(document[name])


def _texts_at(holder: Fields, path: str) -> list[str]:
    name, _, rest = (path, "", "") if path in holder else path.partition(".")
    if not rest:
        return texts(holder, name) if name in holder else []
    return [text for part in parts(holder, name) for text in _texts_at(part, rest)]
