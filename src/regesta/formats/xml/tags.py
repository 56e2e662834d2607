"""Regular expressions that read tags, attributes and namespaces from bytes, without a parser."""

import re
import sys
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from regesta.formats.xml.namespaces import PREFIXES, usual_prefix
from regesta.model.record import Context

PREFIX = rb"(?:[\w.-]++:)?"
NAME = rb"[A-Za-z_\x80-\xff][^\x00-\x20<>/\"'=&]*+"
ATTRIBUTES = rb"(?:[^<>\"'/]++|\"[^<\"]*+\"|'[^<']*+'|/(?!>))*+"
COMMENTS = rb"(?:\s++|<!--.*?-->|<\?.*?\?>)*+"
TAG_CONTENT = rb"(?P<name>%b)(?P<attributes>%b)(?P<is_empty>/?)" % (NAME, ATTRIBUTES)
TAG = re.compile(rb"\s*+(?P<whole><(?P<is_end>/?)%b>)" % TAG_CONTENT)
CHILD = re.compile(rb"%b<%b>" % (COMMENTS, TAG_CONTENT), re.S)  # a start tag, after any comments

Tag = re.Match[bytes]  # a match of a pattern that includes TAG_CONTENT

_ATTRIBUTE = re.compile(rb"(?<!\S)([^\s=]++)\s*+=\s*+(?:\"([^\"]*+)\"|'([^']*+)')")
_REFERENCE = re.compile(
    rb"&(?:#x([0-9a-fA-F]{1,6})|#([0-9]{1,7})|([\w.-]++));|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S
)
_PREDEFINED = {b"amp": b"&", b"lt": b"<", b"gt": b">", b"quot": b'"', b"apos": b"'"}
_DOCTYPE_PART = re.compile(
    rb"<!--.*?-->|<!ENTITY\s++([^\s%]++)\s++(?:\"([^\"]*+)\"|'([^']*+)')\s*+>", re.S
)
_NAMESPACE_ENTITY_BYTES = 500


def local_name(name: bytes) -> bytes:
    return name.rpartition(b":")[2]


def as_text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def plain_text(markup: str) -> str:
    """Strip the markup from a server's text, and shorten it to one line of a message."""
    return " ".join(re.sub(r"<[^<>]*>", " ", markup).split())[:300]


def unescape(data: bytes, entities: Mapping[bytes, bytes] = _PREDEFINED) -> bytes:
    """Resolve references and CDATA sections. What is unknown stays as it is."""

    def resolve(found: re.Match[bytes]) -> bytes:
        hexadecimal, decimal, name, section = found.groups()
        if section is not None:
            return section
        if name:
            return entities.get(name, found[0])
        code = int(hexadecimal, 16) if hexadecimal else int(decimal)
        return chr(code).encode("utf-8", "surrogatepass") if code <= sys.maxunicode else found[0]

    return _REFERENCE.sub(resolve, data)


def attributes(data: bytes, entities: Mapping[bytes, bytes] = _PREDEFINED) -> dict[str, str]:
    return {
        as_text(name): as_text(unescape(double or single, entities))
        for name, double, single in _ATTRIBUTE.findall(data)
    }


def is_internal(attributes: Iterable[tuple[str, str]]) -> bool:
    """Whether the attributes include EAD's audience="internal", in any namespace or spelling."""
    return any(
        name.endswith("audience") and value.strip().lower() in ("internal", "intern", "interne")
        for name, value in attributes
    )


class XmlScope(Struct, frozen=True):
    """What an element inherits from its ancestors: namespaces, language, entities and audience."""

    namespaces: dict[str, str] = field(default_factory=dict)
    language: str = ""
    entities: str = ""
    # RDF files often write their namespace URIs as entities.
    short_entities: dict[bytes, bytes] = field(default_factory=lambda: _PREDEFINED)
    internal: bool = False  # by EAD's audience attribute, which no inner element can override

    def inside(self, tag_attributes: bytes) -> "XmlScope":
        """Return the scope inside a start tag that has these attributes."""
        if b"xml" not in tag_attributes and b"audience" not in tag_attributes:
            return self
        found = attributes(tag_attributes, self.short_entities)
        declared = {
            name[len("xmlns:") :]: uri
            for name, uri in found.items()
            if name == "xmlns" or (name.startswith("xmlns:") and name != "xmlns:xml")
        }
        language = found.get("xml:lang", self.language)
        internal = self.internal or is_internal(found.items())
        namespaces = self.namespaces | declared
        return XmlScope(namespaces, language, self.entities, self.short_entities, internal)

    def uri(self, name: bytes) -> str:
        prefix = as_text(name.rpartition(b":")[0])
        return self.namespaces.get(prefix, PREFIXES.get(prefix, ""))

    def vocabulary(self, name: bytes) -> str | None:
        """Return the usual prefix of a name's namespace, whichever prefix the name itself has."""
        return usual_prefix(self.uri(name))

    def context(self, format: str, envelope: str = "", parent: str = "") -> Context:
        namespaces = tuple(sorted(item for item in self.namespaces.items() if item[1]))
        inherited = namespaces, self.language, self.entities
        return Context(format, envelope, *inherited, parent=parent, internal=self.internal)


def scope_of_doctype(doctype: bytes) -> XmlScope:
    """Read a DOCTYPE's internal entities. External ones are dropped, so no parser sees them."""
    declared = [found for found in _DOCTYPE_PART.finditer(doctype) if found[1]]
    values = {found[1]: found[2] or found[3] or b"" for found in declared}
    short = {name: value for name, value in values.items() if len(value) < _NAMESPACE_ENTITY_BYTES}
    entities = as_text(b"".join(found[0] for found in declared))
    return XmlScope(entities=entities, short_entities=short | _PREDEFINED)
