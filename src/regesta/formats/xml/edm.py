"""One RDF document that describes many objects, as one record for each object."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from regesta.formats.xml.tags import PREFIX, TAG, local_name
from regesta.formats.xml.window import KEPT_BYTES, Ending, Other, Window

_OBJECT = re.compile(rb"<%bProvidedCHO[\s/>]" % PREFIX)
_ABOUT = re.compile(rb":(?:about|nodeID)\s*=\s*[\"']([^\"']*)")
_LINK = re.compile(rb":(?:resource|nodeID)\s*=\s*[\"']([^\"']*)")
_BELONGS_TO = re.compile(
    rb"<%b(?:aggregatedCHO|proxyFor)\s[^<>]*?:resource\s*=\s*[\"']([^\"']*)" % PREFIX
)
_LINK_STEPS = 3  # from an aggregation to its image, its service and that one's licence


class Resource(Struct, gc=False):
    """A child of rdf:RDF."""

    offset: int
    data: bytes
    is_whole: bool


def has_many_objects(data: bytes) -> bool:
    return data.count(b"ProvidedCHO") > 2 and len(_OBJECT.findall(data)) > 1


def resources(data: bytes, content: int) -> Iterator[Resource]:
    window = Window(None, data)
    window.position = content
    while True:
        tag = window.tag()
        if tag is None:
            if window.other()[0] is Other.END:
                return
            continue
        start, end, ending = tag.start(1), tag.end(), Ending.CLOSED
        if not tag[2] and not tag[5]:
            patience = KEPT_BYTES if local_name(tag[3]) == b"Description" else 0
            end, ending = window.find_end(tag[3], end - start, None, patience)
        if not tag[2]:
            yield Resource(start, data[start:end], ending is Ending.CLOSED)
        elif local_name(tag[3]) != b"RDF":  # the end of a resource whose start is damaged
            yield Resource(start, data[start:end], False)
        window.position = end


def by_object(found: list[Resource]) -> tuple[list[list[Resource]], list[Resource]]:
    """Each object with its aggregation and all that these refer to; and what is left over."""
    objects: list[Resource] = []
    attached: defaultdict[bytes | None, list[Resource]] = defaultdict(list)
    shared: defaultdict[bytes | None, list[Resource]] = defaultdict(list)
    for resource in found:
        if _OBJECT.search(resource.data):
            objects.append(resource)
        elif owner := _BELONGS_TO.search(resource.data):
            attached[owner[1]].append(resource)
        else:
            shared[_about(resource.data)].append(resource)
    groups = [_with_links([one, *attached[_object_id(one)]], shared) for one in objects]
    used = {resource.offset for group in groups for resource in group}
    return groups, [resource for resource in found if resource.offset not in used]


def is_complete(group: list[Resource]) -> bool:
    """Whether an object from a file that ends early has come with its aggregation."""
    has_aggregation = any(b"aggregatedCHO" in resource.data for resource in group)
    return has_aggregation and all(resource.is_whole for resource in group)


def _about(data: bytes, start: int = 0) -> bytes | None:
    tag = TAG.match(data, start)
    about = _ABOUT.search(tag[4]) if tag else None
    return about[1] if about else None


def _object_id(resource: Resource) -> bytes | None:
    found = _OBJECT.search(resource.data)
    return _about(resource.data, found.start()) if found else None


def _with_links(
    group: list[Resource], shared: dict[bytes | None, list[Resource]]
) -> list[Resource]:
    members = {resource.offset: resource for resource in group}
    for _ in range(_LINK_STEPS):
        links = {link for resource in group for link in _LINK.findall(resource.data)}
        group = [r for link in links for r in shared.get(link, ()) if r.offset not in members]
        members.update((resource.offset, resource) for resource in group)
    return [members[offset] for offset in sorted(members)]
