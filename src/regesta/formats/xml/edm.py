"""Splits one RDF file that describes many EDM objects into one record for each object."""

import re
from collections.abc import Iterator

from msgspec import Struct

from regesta.formats import limits
from regesta.formats.xml.tags import PREFIX, TAG, Tag, local_name
from regesta.formats.xml.window import KEPT_BYTES, EndTag, TokenKind, XmlWindow

_OBJECT = re.compile(rb"<%bProvidedCHO[\s/>]" % PREFIX)
_ABOUT = re.compile(rb":(?:about|nodeID)\s*=\s*[\"']([^\"']*)")
_LINK = re.compile(rb":(?:resource|nodeID)\s*=\s*[\"']([^\"']*)")
_BELONGS_TO = re.compile(
    rb"<%b(?:aggregatedCHO|proxyFor)\s[^<>]*?:resource\s*=\s*[\"']([^\"']*)" % PREFIX
)
_LINK_STEPS = 3  # from an aggregation to its image, its service and that one's licence
_END_OF_ROOT = re.compile(rb"</%bRDF\s*>" % PREFIX)
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE resource (at INTEGER PRIMARY KEY, role, name, data, is_whole);
    CREATE INDEX by_name ON resource (name);
    CREATE TABLE used (at INTEGER PRIMARY KEY);
"""


class Resource(Struct, gc=False):
    """A child of rdf:RDF."""

    offset: int
    data: bytes
    is_whole: bool


def has_many_objects(data: bytes) -> bool:
    return data.count(b"ProvidedCHO") > 2 and len(_OBJECT.findall(data)) > 1


class ResourceGraph:
    """The resources of an RDF file, grouped by object.

    What belongs to an object may stand anywhere in the file, so they are kept in a temporary
    database until all are read.
    """

    def __init__(self) -> None:
        import sqlite3

        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def read(self, window: XmlWindow, root: bytes, parent: bytes) -> bool:
        """Add the children of `root`, up to its end. Return False if its end tag is missing."""
        while True:
            tag = window.next_tag()
            if tag is None:
                if window.next_token()[0] is TokenKind.END:
                    return False
            elif tag["name"] == root and tag["is_end"]:
                window.position = tag.end()
                return True
            elif tag["name"] == root or (tag["is_end"] and tag["name"] == parent):
                return False
            else:
                self._add(_take_resource(window, tag))

    def by_object(self, only_complete: bool) -> Iterator[list[Resource]]:
        """Yield each object with its aggregation and all that these refer to."""
        query = "SELECT name, at, data, is_whole FROM resource WHERE role = 'object' ORDER BY at"
        for name, *row in self._database.execute(query):
            group = self._with_links([Resource(*row), *self._find("attached", name)])
            if not only_complete or _is_complete(group):
                used = [(resource.offset,) for resource in group]
                self._database.executemany("INSERT OR IGNORE INTO used VALUES (?)", used)
                yield group

    def unused(self) -> Resource | None:
        """Return the resources that went into no record, joined, up to a record's size limit."""
        query = "SELECT at, data, is_whole FROM resource WHERE at NOT IN used ORDER BY at"
        start, kept, are_whole = None, bytearray(), True
        for offset, data, is_whole in self._database.execute(query):
            start, are_whole = start or offset, are_whole and bool(is_whole)
            if len(kept) < limits.RECORD_BYTES:
                kept += data + b"\n"
        return None if start is None else Resource(start, bytes(kept[:-1]), are_whole)

    def _add(self, resource: Resource) -> None:
        if found := _OBJECT.search(resource.data):
            role, name = "object", _about(resource.data, found.start())
        elif owner := _BELONGS_TO.search(resource.data):
            role, name = "attached", owner[1]
        else:
            role, name = "shared", _about(resource.data)
        row = (resource.offset, role, name, resource.data, resource.is_whole)
        self._database.execute("INSERT INTO resource VALUES (?, ?, ?, ?, ?)", row)

    def _find(self, role: str, name: bytes | None) -> list[Resource]:
        query = "SELECT at, data, is_whole FROM resource WHERE name = ? AND role = ?"
        return [Resource(*row) for row in self._database.execute(query, (name, role))]

    def _with_links(self, group: list[Resource]) -> list[Resource]:
        members = {resource.offset: resource for resource in group}
        for _ in range(_LINK_STEPS):
            links = {link for resource in group for link in _LINK.findall(resource.data)}
            linked = (resource for link in links for resource in self._find("shared", link))
            group = [resource for resource in linked if resource.offset not in members]
            members.update((resource.offset, resource) for resource in group)
        return [members[offset] for offset in sorted(members)]


def _take_resource(window: XmlWindow, tag: Tag) -> Resource:
    end, result = tag.end(), EndTag.CLOSED
    if not tag["is_end"] and not tag["is_empty"]:
        max_inner_bytes = KEPT_BYTES if local_name(tag["name"]) == b"Description" else 0
        end, result = window.find_end(tag["name"], len(tag["whole"]), None, max_inner_bytes)
    start = window.position
    if result is not EndTag.CLOSED and (root_end := _END_OF_ROOT.search(window.data, start, end)):
        end = root_end.start()
    window.position = end
    # An end tag is what remains of a resource whose start is damaged.
    is_whole = result is EndTag.CLOSED and not tag["is_end"]
    return Resource(window.offset + start, window.data[start:end], is_whole)


def _is_complete(group: list[Resource]) -> bool:
    """Whether an object from a file that ends early has come with its aggregation."""
    has_aggregation = any(b"aggregatedCHO" in resource.data for resource in group)
    return has_aggregation and all(resource.is_whole for resource in group)


def _about(data: bytes, start: int = 0) -> bytes | None:
    tag = TAG.match(data, start)
    about = _ABOUT.search(tag["attributes"]) if tag else None
    return about[1] if about else None
