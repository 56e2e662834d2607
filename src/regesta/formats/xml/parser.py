"""Parses one XML record with lxml, repairing the errors that need no guess."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from html.entities import html5
from typing import Any

from lxml import etree
from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.formats import limits
from regesta.formats.xml.detection import COLLECTIONS
from regesta.formats.xml.namespaces import PREFIXES
from regesta.formats.xml.oai import identifier_of
from regesta.formats.xml.tags import ATTRIBUTES, NAME
from regesta.model.record import Context, Header, Parsed, Place, Record

# The repairs, as the summary names them.
CONTROL_CHARACTERS = "control characters that XML forbids were dropped"
BARE_AMPERSANDS = 'a bare "&" was read as text'
HTML_ENTITIES = "HTML entities were read as their characters"
SURROGATE_PAIRS = "references to surrogate pairs were read as one character"
INNER_DECLARATION = "an XML declaration inside a record was dropped"
UNDECLARED_PREFIXES = "an undeclared prefix was given its usual namespace"

_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_CHARACTER_REFERENCE = rb"&#(x[0-9a-fA-F]{1,8}|[0-9]{1,10});"
_UNPARSED = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z))", re.S)
_DECLARATION = re.compile(rb"<\?xml\s[^<>]*\?>")
_CHARACTER_REFERENCES = re.compile(rb"(?:%b)++" % _CHARACTER_REFERENCE)
_ENTITY_REFERENCE = re.compile(rb"&([A-Za-z][A-Za-z0-9]*+);")
_BARE_AMPERSAND = re.compile(rb"&(?!#x[0-9a-fA-F]++;|#[0-9]++;|[A-Za-z_][\w.-]*+;)")
_START_TAG = re.compile(rb"<%b%b" % (NAME, ATTRIBUTES))
_PREFIX = re.compile(rb"[<\s]([\w.-]++):[\w.-]++(?=\s*=|[\s/]|\Z)")
_PREDEFINED = frozenset({"amp", "lt", "gt", "quot", "apos"})

Element = etree._Element

# The causes of rejects.
ILL_FORMED = "the XML is ill-formed"
WRONG_ENCODING = "the record has bytes that are not valid in the file's declared encoding"
UNKNOWN_ENTITY = "the record uses an entity that is external or not declared"
TOO_DEEP = "the record's elements are nested too deeply"
ENTITIES_TOO_LARGE = "the record's entities expand too far"
NO_METADATA = "the OAI record is live but has no metadata"
NO_IDENTIFIER = "the OAI record has no identifier"
SEVERAL_PAYLOADS = "the OAI record's metadata holds several elements"

_COLLECTIONS = frozenset(name.decode() for name in COLLECTIONS)
_MAX_ORDINARY_TEXT = 10_000_000  # libxml2 takes more only with its other limits lifted
_POSITION = re.compile(r",? line \d+(, column \d+)?")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", '"': "&quot;"})

_XML = "{http://www.w3.org/XML/1998/namespace}"

# Other characters are escaped in different ways by different versions of libxml2.
_PLAIN_URI = re.compile(rb"[\w:/.#%~?=+@,;-]{0,500}")


def parse_xml(record: Record) -> Parsed:
    """Parse a record. Of an OAI record, the body is the payload. Raises BadRecord."""
    element, repaired = _parse(record)
    if record.context.envelope != "oai":
        return Parsed(element, repairs=repaired)
    header, is_deleted = _header(element)
    payload = _payload(element)
    if is_deleted:
        return Parsed(None, header, True, repaired)
    if not payload:
        raise BadRecord(NO_METADATA, header.id, key=header.id)
    if len(payload) > 1:
        # Some servers put the fields straight into the metadata element.
        if record.context.format not in ("dc", "ese", "xml") or _local(payload[0]) == "dc":
            raise BadRecord(SEVERAL_PAYLOADS, header.id, key=header.id)
        return Parsed(payload[0].getparent(), header, False, repaired)
    return Parsed(payload[0], header, False, repaired)


def parse_whole(record: Record) -> Parsed:
    """Parse a record and keep any OAI envelope as its root, whatever that holds."""
    element, repaired = _parse(record)
    if record.context.envelope == "oai":
        with suppress(BadRecord):  # without an identifier, it is a record like any other
            return Parsed(element, *_header(element), repaired)
    return Parsed(element, repairs=repaired)


def read_header(record: Record) -> tuple[Header, bool]:
    """Return an OAI record's header and whether it is deleted. It needs no metadata."""
    return _header(_parse(record)[0])


@lru_cache(maxsize=256)
def context_start_tag(context: Context) -> bytes:
    """Return the start of a wrapper element that declares all that the record inherits."""
    attributes = [(f"xmlns:{p}" if p else "xmlns", uri) for p, uri in context.namespaces]
    if context.language:
        attributes.append(("xml:lang", context.language))
    written = "".join(f' {name}="{value.translate(_ESCAPES)}"' for name, value in attributes)
    doctype = f"<!DOCTYPE _ [{context.entities}]>" if context.entities else ""
    return f"{doctype}<_{written}>".encode()


def is_valid_namespace(uri: bytes) -> bool:
    """Whether lxml accepts a namespace URI and writes it unchanged. The compiled tree asks this."""
    if not _PLAIN_URI.fullmatch(uri):
        return False
    try:
        element = b'<a xmlns="%b" xmlns:b="%b"/>' % (uri, uri)
        return not parse_xml(Record(element, Context("xml"), Place(""))).repairs
    except BadRecord:
        return False


def _parse(record: Record) -> tuple[Element, tuple[str, ...]]:
    try:
        return _parse_strictly(record.data, record.context), ()
    except etree.XMLSyntaxError:
        pass
    try:
        return _parse_repaired(record.data, record.context)
    except etree.XMLSyntaxError as error:
        key = identifier_of(record.data) if record.context.envelope == "oai" else None
        raise BadRecord(*_explain(error, record.data), key=key) from None


def _parse_strictly(data: bytes, context: Context) -> Element:
    is_huge = len(data) > _MAX_ORDINARY_TEXT and not context.entities
    outer = etree.fromstring(
        b"".join((context_start_tag(context), data, b"</_>")), _parser(is_huge)
    )
    if len(outer) != 1:
        raise BadRecord(ILL_FORMED, "the record is not one element")
    if is_huge and outer.xpath(f"boolean({'/*' * (limits.XML_NESTING + 1)})"):
        raise BadRecord(TOO_DEEP, f"more than {limits.XML_NESTING} levels")
    return outer[0]


def _parse_repaired(data: bytes, context: Context) -> tuple[Element, tuple[str, ...]]:
    data, done = repair(data, context.entities)
    try:
        return _parse_strictly(data, context), tuple(done)
    except etree.XMLSyntaxError as error:
        if error.code != etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE:
            raise
    namespaces = _usual_namespaces(data) | dict(context.namespaces)
    context = replace(context, namespaces=tuple(namespaces.items()))
    return _parse_strictly(data, context), (*done, UNDECLARED_PREFIXES)


@lru_cache(maxsize=2)
def _parser(is_huge: bool) -> etree.XMLParser:
    return etree.XMLParser(
        encoding="utf-8",
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
        huge_tree=is_huge,
    )


def _explain(error: etree.XMLSyntaxError, data: bytes) -> tuple[str, str]:
    """Return a reject's cause and detail.

    The parser's line numbers are removed, as they count from the record's start and would mislead.
    """
    try:
        data.decode()
    except UnicodeDecodeError as invalid:
        near = data[max(0, invalid.start - 30) : invalid.end + 10].decode("utf-8", "replace")
        return WRONG_ENCODING, f"near {near!r}; name the true encoding with --encoding"
    message = " ".join(_POSITION.sub("", error.msg or "").split())
    if "amplification" in message or error.code == etree.ErrorTypes.ERR_ENTITY_LOOP:
        return ENTITIES_TOO_LARGE, ""
    if "depth" in message.lower():
        return TOO_DEEP, f"more than {limits.XML_NESTING} levels"
    if message.startswith("Entity '"):
        return UNKNOWN_ENTITY, message
    return ILL_FORMED, message


def _header(record: Element) -> tuple[Header, bool]:
    identifier = datestamp = status = ""
    sets = []
    for header in record.iterchildren("{*}header"):
        status = header.get("status", "")
        for child in header:
            name, text = _local(child), (child.text or "").strip()
            if name == "identifier":
                identifier = identifier or text
            elif name == "datestamp":
                datestamp = text
            elif name == "setSpec" and text:
                sets.append(text)
    if not identifier:
        raise BadRecord(NO_IDENTIFIER)
    return Header(identifier, datestamp, tuple(sets)), status.strip().lower() == "deleted"


def _payload(record: Element) -> list[Element]:
    payload = [child for metadata in record.iterchildren("{*}metadata") for child in metadata]
    if len(payload) == 1 and _local(payload[0]) in _COLLECTIONS and len(payload[0]) < 2:
        return list(payload[0])
    return payload


def _local(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


# Repairs of ill-formed XML


def repair(data: bytes, entities: str) -> tuple[bytes, list[str]]:
    """Return the repaired bytes and the names of the repairs.

    `entities` are the file's own entity declarations, which are left alone.
    """
    done = []
    data, dropped = _CONTROL.subn(b"", data)
    if dropped:
        done.append(CONTROL_CHARACTERS)
    parts = _UNPARSED.split(data)
    if any(map(_DECLARATION.fullmatch, parts)):
        parts = [b"" if _DECLARATION.fullmatch(part) else part for part in parts]
        done.append(INNER_DECLARATION)
    for name, apply in _text_repairs(entities):
        repaired = [apply(part) for part in parts[::2]]
        if repaired != parts[::2] and name not in done:
            done.append(name)
        parts[::2] = repaired
    return b"".join(parts), done


def _text_repairs(entities: str) -> Iterator[tuple[str, Callable[[bytes], bytes]]]:
    own = _PREDEFINED.union(re.findall(r"<!ENTITY\s+(\S+)", entities))

    def resolve(found: re.Match[bytes]) -> bytes:
        name = found[1].decode()
        text = None if name in own else html5.get(f"{name};")
        return _as_references(text) if text else found[0]

    yield CONTROL_CHARACTERS, lambda part: re.sub(_CHARACTER_REFERENCE, _drop_control, part)
    yield SURROGATE_PAIRS, lambda part: _CHARACTER_REFERENCES.sub(_join_surrogates, part)
    yield HTML_ENTITIES, lambda part: _ENTITY_REFERENCE.sub(resolve, part)
    yield BARE_AMPERSANDS, lambda part: _BARE_AMPERSAND.sub(b"&amp;", part)


def _code_point(number: bytes) -> int:
    return int(number[1:], 16) if number.startswith(b"x") else int(number)


def _as_references(text: str) -> bytes:
    return b"".join(b"&#%d;" % ord(character) for character in text)


def _drop_control(found: re.Match[bytes]) -> bytes:
    code = _code_point(found[1])
    is_forbidden = (code < 0x20 and code not in b"\t\n\r") or code in (0xFFFE, 0xFFFF)
    return b"" if is_forbidden else found[0]


def _join_surrogates(found: re.Match[bytes]) -> bytes:
    """Join references to two UTF-16 halves, which is how Java writes a character beyond U+FFFF."""
    codes = [_code_point(number) for number in re.findall(_CHARACTER_REFERENCE, found[0])]
    if not any(0xD800 <= code <= 0xDFFF for code in codes):
        return found[0]
    try:
        halves = "".join(map(chr, codes)).encode("utf-16", "surrogatepass")
        return _as_references(halves.decode("utf-16"))
    except (ValueError, OverflowError):
        return found[0]


def _usual_namespaces(data: bytes) -> dict[str, str]:
    """Return the usual URI of each well-known prefix that the tags use."""
    tags = _START_TAG.findall(data)
    used = {prefix.decode() for tag in tags for prefix in _PREFIX.findall(tag)}
    return {prefix: PREFIXES[prefix] for prefix in sorted(used) if prefix in PREFIXES}


# Elements as JSON-like data


def to_data(element: Element) -> dict[str, Any]:
    """Convert an element to JSON-like data, for records that pass through without a mapping.

    Attributes become "@name", text becomes "#text", and each name of child gets a list. A child
    with nothing but text is that text. Where text and elements are mixed, "#text" is all of the
    text in order, and the elements are listed as well.
    """
    data: dict[str, Any] = {
        f"@{_attribute_name(element, str(name))}": value for name, value in element.items()
    }
    if any(text and not text.isspace() for text in (element.text, *(c.tail for c in element))):
        data["#text"] = "".join(element.itertext())
    for child in element:
        is_plain = not len(child) and not child.attrib
        value = (child.text or "") if is_plain else to_data(child)
        data.setdefault(str(child.tag).rpartition("}")[2], []).append(value)
    return data


def _attribute_name(element: Element, name: str) -> str:
    """Return the local name, with its prefix if two share it, as type and xlink:type do."""
    namespace, brace, local = name.rpartition("}")
    if not brace:
        return name
    if name.startswith(_XML):
        return f"xml:{local}"
    if sum(str(other).rpartition("}")[2] == local for other in element.attrib) == 1:
        return local
    prefix = next(p for p, uri in element.nsmap.items() if p and uri == namespace[1:])
    return f"{prefix}:{local}"
