"""Which elements are records, and of what format."""

import re

from regesta.formats.xml.namespaces import usual_prefix
from regesta.formats.xml.tags import (
    ATTRIBUTES,
    COMMENTS,
    NAME,
    PREFIX,
    TAG,
    Scope,
    Tag,
    local_name,
)

RECORD_NAMES = frozenset({b"record", b"lido", b"dc", b"mods", b"RDF"})
# Elements that wrap a list of records, even where one record was asked for.
COLLECTIONS = frozenset({b"collection", b"lidoWrap", b"modsCollection"})
OAI_LISTS = frozenset({b"ListRecords", b"GetRecord"})
LISTS = COLLECTIONS | OAI_LISTS | {b"OAI-PMH", b"searchRetrieveResponse", b"records", b"recordList"}
# Elements that only records hold. One that stands outside any is the remains of a record.
RECORD_PARTS = frozenset(
    {b"leader", b"controlfield", b"datafield", b"lidoRecID", b"descriptiveMetadata"}
)

OAI_RECORD = re.compile(
    rb"<%brecord(?:\s%b)?>%b<%bheader[\s>]" % (PREFIX, ATTRIBUTES, COMMENTS, PREFIX), re.S
)
# Groups: the attributes of the metadata element; the name, attributes and "/" of its child.
OAI_PAYLOAD = re.compile(
    rb"<%bmetadata(\s%b)?>%b<(%b)(%b)(/?)>" % (PREFIX, ATTRIBUTES, COMMENTS, NAME, ATTRIBUTES), re.S
)

_PEEK_BYTES = 8192
_MARC_PART = re.compile(rb"</?%b(?:record|(leader|controlfield|datafield))[\s/>]" % PREFIX)
_AFTER_OAI_HEADER = re.compile(rb"status\s*=\s*.deleted|header>\s*<%bmetadata[\s/>]" % PREFIX)
_DC_VOCABULARIES = frozenset({"dc", "dcterms", "europeana"})
_FORMAT_BY_PREFIX = {"marc": "marcxml", "lido": "lido", "edm": "edm", "ese": "ese", "dc": "dc"}


def is_oai_record(tag: Tag, scope: Scope, parent: bytes) -> bool:
    if local_name(tag[3]) != b"record":
        return False
    if not OAI_RECORD.match(tag.string, tag.start(1)):
        return parent in OAI_LISTS and not format_of(tag[3], scope, tag.string, tag.end())
    return (
        parent in OAI_LISTS
        or scope.vocabulary(tag[3]) == "oai"
        or bool(_AFTER_OAI_HEADER.search(tag.string, tag.end(), tag.end() + _PEEK_BYTES))
    )


def format_of(name: bytes, scope: Scope, data: bytes, content: int) -> str | None:
    """The format of an element whose content starts at `data[content]`, if it is a record."""
    local, vocabulary = local_name(name), scope.vocabulary(name)
    if local == b"record" and (format := _format_of_record(name, scope, data, content)):
        return format
    if local == b"lido":
        return "lido"
    if local == b"dc" and vocabulary in ("oai_dc", "srw_dc"):
        return "dc"
    if local == b"RDF":
        return "edm" if _is_edm(scope, data, content) else None
    return None if local in LISTS else _format_by_fields(local, scope, data, content)


def _format_by_fields(local: bytes, scope: Scope, data: bytes, content: int) -> str | None:
    """Dublin Core has no record element of its own: a record is what holds the fields."""
    end = content + _PEEK_BYTES
    is_declared = not _DC_VOCABULARIES.isdisjoint(map(usual_prefix, scope.namespaces.values()))
    if not is_declared and data.find(b"purl.org/dc/", content, end) < 0:
        return None
    has_fields, depth, is_in_field = False, 0, False
    for tag in TAG.finditer(data, content, end):
        if tag[2]:
            if not depth:
                has_fields = has_fields and local in (local_name(tag[3]), b"record")
                break
            depth -= 1
            continue
        if local_name(tag[3]) in (RECORD_NAMES if not depth else (b"record",)):
            has_fields = has_fields and local == b"record"  # which may lack its end tag
            break
        is_field = scope.inside(tag[4]).vocabulary(tag[3]) in _DC_VOCABULARIES
        if not depth:
            is_in_field = is_field
            has_fields = has_fields or is_field
        elif is_field and not is_in_field and local != b"record":
            return None  # a list that has a title of its own
        depth += not tag[5]
    if not has_fields:
        return None
    return "ese" if "europeana" in map(usual_prefix, scope.namespaces.values()) else "dc"


def _format_of_record(name: bytes, scope: Scope, data: bytes, content: int) -> str | None:
    vocabulary, uri = scope.vocabulary(name), scope.uri(name).lower()
    if vocabulary == "marc" or "marcxchange" in uri:
        return "marcxml"
    if vocabulary == "europeana":
        return "ese"
    part = _MARC_PART.search(data, content, content + _PEEK_BYTES)
    if part and part[1]:
        return "xml" if "mabxml" in uri else "marcxml"  # MAB borrows the names of MARCXML
    return None


def _is_edm(scope: Scope, data: bytes, content: int) -> bool:
    is_declared = "edm" in map(usual_prefix, scope.namespaces.values())
    return is_declared or data.find(b"ProvidedCHO", content, content + _PEEK_BYTES) >= 0


def is_plain(local: bytes, parents: list[bytes]) -> bool:
    """Whether an element is beyond doubt a record, though of no format that has a preset."""
    if local == b"mods":
        return not parents or parents[-1] == b"modsCollection"
    return local == b"record" and parents == [b"adlibXML", b"recordList"]


def format_of_prefix(metadata_prefix: str) -> str:
    """The format that an OAI metadataPrefix such as "marc21" most likely stands for."""
    name = metadata_prefix.lower() or "dc"
    return next((format for part, format in _FORMAT_BY_PREFIX.items() if part in name), "xml")
