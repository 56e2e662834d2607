"""Decides which XML elements are records, and of which format.

Known formats are recognised by their names and namespaces. For other XML the user gives a
`RecordPattern`, and `ElementCounts` suggests one.
"""

import re
from collections import Counter
from fnmatch import fnmatchcase

from regesta.errors import ConfigError, suggest
from regesta.formats.xml.namespaces import usual_prefix
from regesta.formats.xml.tags import (
    ATTRIBUTES,
    COMMENTS,
    NAME,
    PREFIX,
    TAG,
    TAG_CONTENT,
    Tag,
    XmlScope,
    as_text,
    local_name,
)

RECORD_NAMES = frozenset({b"record", b"lido", b"dc", b"mods", b"RDF"})
# Elements that wrap a list of records, even where one record was asked for.
COLLECTIONS = frozenset({b"collection", b"lidoWrap", b"modsCollection"})
OAI_LISTS = frozenset({b"ListRecords", b"GetRecord"})
LISTS = COLLECTIONS | OAI_LISTS | {b"OAI-PMH", b"searchRetrieveResponse", b"records", b"recordList"}
# Elements that only records hold. One that stands outside any belongs to a damaged record.
RECORD_PARTS = frozenset(
    {b"leader", b"controlfield", b"datafield", b"lidoRecID", b"descriptiveMetadata"}
)

OAI_RECORD = re.compile(
    rb"<%brecord(?:\s%b)?>%b<%bheader[\s>]" % (PREFIX, ATTRIBUTES, COMMENTS, PREFIX), re.S
)
# The start tags of the metadata element, whose attributes are "outer", and of its child.
OAI_PAYLOAD = re.compile(
    rb"<%bmetadata(?P<outer>\s%b)?>%b<%b>" % (PREFIX, ATTRIBUTES, COMMENTS, TAG_CONTENT), re.S
)

_PEEK_BYTES = 8192
_MARC_PART = re.compile(rb"</?%b(?:record|(leader|controlfield|datafield))[\s/>]" % PREFIX)
_AFTER_OAI_HEADER = re.compile(rb"status\s*=\s*.deleted|header>\s*<%bmetadata[\s/>]" % PREFIX)
_DC_VOCABULARIES = frozenset({"dc", "dcterms", "europeana"})
_FORMAT_BY_PREFIX = {"marc": "marcxml", "lido": "lido", "edm": "edm", "ese": "ese", "dc": "dc"}

_START_TAG_NAME = re.compile(rb"<(%b)" % NAME)
_COMPONENT = re.compile(r"c(\d\d)?")
_REPLY_LISTS = (b"ListRecords", b"GetRecord", b"ListIdentifiers", b"records")
_MAX_PATHS = 10_000


def is_oai_record(tag: Tag, scope: XmlScope, parent: bytes) -> bool:
    if local_name(tag["name"]) != b"record":
        return False
    if not OAI_RECORD.match(tag.string, tag.start("whole")):
        return parent in OAI_LISTS and not format_of(tag["name"], scope, tag.string, tag.end())
    return (
        parent in OAI_LISTS
        or scope.vocabulary(tag["name"]) == "oai"
        or bool(_AFTER_OAI_HEADER.search(tag.string, tag.end(), tag.end() + _PEEK_BYTES))
    )


def format_of(name: bytes, scope: XmlScope, data: bytes, content: int) -> str | None:
    """Return the format of the element whose content starts at `data[content]`.

    None means that it is no record of a known format.
    """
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


def is_generic_record(local: bytes, parents: list[bytes]) -> bool:
    """Whether an element is certainly a record, though of no format that has a preset."""
    if local == b"mods":
        return not parents or parents[-1] == b"modsCollection"
    return local == b"record" and parents == [b"adlibXML", b"recordList"]


def format_of_prefix(metadata_prefix: str) -> str:
    """Guess the format from an OAI metadataPrefix such as "marc21"."""
    name = metadata_prefix.lower() or "dc"
    return next((format for part, format in _FORMAT_BY_PREFIX.items() if part in name), "xml")


def _format_by_fields(local: bytes, scope: XmlScope, data: bytes, content: int) -> str | None:
    """Recognise Dublin Core and ESE by their fields, as they have no record element."""
    end = content + _PEEK_BYTES
    is_declared = not _DC_VOCABULARIES.isdisjoint(map(usual_prefix, scope.namespaces.values()))
    if not is_declared and data.find(b"purl.org/dc/", content, end) < 0:
        return None
    has_fields, depth, is_in_field = False, 0, False
    for tag in TAG.finditer(data, content, end):
        if tag["is_end"]:
            if not depth:
                has_fields = has_fields and local in (local_name(tag["name"]), b"record")
                break
            depth -= 1
            continue
        if local_name(tag["name"]) in (RECORD_NAMES if not depth else (b"record",)):
            has_fields = has_fields and local == b"record"  # which may lack its end tag
            break
        is_field = scope.inside(tag["attributes"]).vocabulary(tag["name"]) in _DC_VOCABULARIES
        if not depth:
            is_in_field = is_field
            has_fields = has_fields or is_field
        elif is_field and not is_in_field and local != b"record":
            return None  # a list that has a title of its own
        depth += not tag["is_empty"]
    if not has_fields:
        return None
    return "ese" if "europeana" in map(usual_prefix, scope.namespaces.values()) else "dc"


def _format_of_record(name: bytes, scope: XmlScope, data: bytes, content: int) -> str | None:
    vocabulary, uri = scope.vocabulary(name), scope.uri(name).lower()
    if vocabulary == "marc" or "marcxchange" in uri:
        return "marcxml"
    if vocabulary == "europeana":
        return "ese"
    part = _MARC_PART.search(data, content, content + _PEEK_BYTES)
    if part and part[1]:
        return "xml" if "mabxml" in uri else "marcxml"  # MAB borrows the names of MARCXML
    return None


def _is_edm(scope: XmlScope, data: bytes, content: int) -> bool:
    is_declared = "edm" in map(usual_prefix, scope.namespaces.values())
    return is_declared or data.find(b"ProvidedCHO", content, content + _PEEK_BYTES) >= 0


class RecordPattern:
    """The record element as named with --record: "item", "list/item", "book,map" or "c[0-9]*".

    Namespace prefixes are ignored.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._paths = [
            [local_name(re.sub(rb"[<>]", b"", step)) for step in path.split(b"/") if step]
            for path in re.split(rb"[\s,|]+", re.sub(rb"\{[^}]*\}", b"", text.encode()))
            if path.strip(b"/")
        ]
        if not self._paths:
            raise ConfigError(f'"{text}" names no record element. Give a name such as "item".')
        self.names = {path[-1] for path in self._paths}
        self.is_one_name = len(self.names) == 1 and not re.search(r"[*?\[]", text)
        # With one name under one parent, an element of that name further in is part of the record.
        self.may_nest = not self.is_one_name or any(len(path) == 1 for path in self._paths)

    def matches(self, local: bytes, parents: list[bytes]) -> bool:
        return any(
            fnmatchcase(local, path[-1])
            and len(path) <= len(parents) + 1
            and all(map(fnmatchcase, reversed(parents), reversed(path[:-1])))
            for path in self._paths
        )

    def has_name(self, local: bytes) -> bool:
        return any(fnmatchcase(local, name) for name in self.names)

    def has_other_name_in(self, data: bytes, start: int, end: int) -> bool:
        """Whether `data[start:end]` has a matching start tag, if the pattern has several names."""
        if self.is_one_name:
            return False
        names = set(_START_TAG_NAME.findall(data, start, end))
        return any(self.has_name(local_name(name)) for name in names)


class ElementCounts:
    """Counts the element paths of a file in which no record was found, to suggest a --record."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[bytes, ...]] = Counter()
        self._with_attributes: set[tuple[bytes, ...]] = set()

    def add(self, path: tuple[bytes, ...], has_attributes: bool) -> None:
        if len(self._counts) < _MAX_PATHS or path in self._counts:
            self._counts[path] += 1
            if has_attributes:
                self._with_attributes.add(path)

    @property
    def roots(self) -> list[str]:
        return [as_text(path[0]) for path in self._counts if len(path) == 1]

    @property
    def has_only_root(self) -> bool:
        """Whether there is nothing but the root, which then is an empty list."""
        return all(len(path) == 1 for path in self._counts)

    @property
    def has_entries(self) -> bool:
        """Whether the list of an OAI or SRU reply holds more than a resumption token."""
        entries = (path[2] for path in self._counts if len(path) > 2 and path[1] in _REPLY_LISTS)
        return any(name != b"resumptionToken" for name in entries)

    def advice(self, pattern: RecordPattern | None) -> str:
        """Word the message for a file without records."""
        best = f"--record '{self.suggestion()}'"
        if pattern is None:
            return f"is XML of no known format. Name its record element, probably with {best}."
        names = {as_text(path[-1]) for path in self._counts}
        hint = suggest(pattern.text.rpartition("/")[2], names)
        if pattern.text.rpartition("/")[2] in names or "Did you mean" not in hint:
            hint = f" Try {best}."
        return f'has no element "{pattern.text}".{hint}'

    def suggestion(self) -> str:
        """Return the likeliest value for --record."""
        if components := self._ead_components():
            return components
        parents = {path[:-1] for path in self._counts}
        structured = parents | self._with_attributes
        repeated = [p for p, n in self._counts.items() if n > max(1, self._counts[p[:-1]])]
        # Records repeat, have parts, and hold the bulk of the document.
        candidates = [path for path in repeated if path in structured]
        if not candidates:
            return as_text(self._single_record(parents)[-1])
        best = max(candidates, key=lambda path: (self._element_count(path), -len(path)))
        is_ambiguous = any(path[-1] == best[-1] and path != best for path in self._counts)
        return as_text(b"/".join(best[-2:] if is_ambiguous else best[-1:]))

    def _element_count(self, path: tuple[bytes, ...]) -> int:
        return sum(n for other, n in self._counts.items() if other[: len(path)] == path)

    def _single_record(self, parents: set[tuple[bytes, ...]]) -> tuple[bytes, ...]:
        """Return the path of the innermost element that holds everything."""
        path = next(iter(self._counts))
        while True:
            children = [other for other in self._counts if other[:-1] == path]
            if len(children) != 1 or children[0] not in parents:
                return path
            path = children[0]

    def _ead_components(self) -> str | None:
        """Return a pattern for a finding aid's components, which are named c, or c01 to c12."""
        names = {as_text(path[-1]) for path in self._counts if b"dsc" in path}
        found = {"c" if name == "c" else "c[0-9]*" for name in names if _COMPONENT.fullmatch(name)}
        return ",".join(sorted(found)) or None
