"""The format `marcxml`, with any namespace or none, and the writing of a record as MARCXML."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, BinaryIO
from unicodedata import normalize

from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc.record import (
    BLANK_LEADER,
    LEADER_LENGTH,
    LEADER_TAG,
    TEXT_WITHOUT_SUBFIELD,
    ControlField,
    DataField,
    Field,
    MarcRecord,
    Subfield,
    build_record,
)
from regesta.model.record import Context, Parsed, Piece, Place, Record

if TYPE_CHECKING:
    from lxml.etree import _Element


NAMESPACE = "http://www.loc.gov/MARC21/slim"

_HOLDINGS_008_LENGTH = 32
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_OWN_ID = re.compile(rb'(?<= id=")[\w.:/-]+(?=")')
_MAX_CACHED_TAG = 4096


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    from regesta.formats.xml.splitter import split

    return split(stream, origin, options)


def parse(record: Record) -> Parsed:
    from regesta.formats.xml.parser import parse_xml

    parsed = parse_xml(record)
    if parsed.body is None:
        return parsed
    repairs = set(parsed.repairs)
    try:
        found = list(_fields(parsed.body, repairs))
    except BadRecord as error:
        key = parsed.header.id if parsed.header else None
        raise BadRecord(error.cause, error.detail, key) from None
    leader = next((item for item in found if isinstance(item, str)), None)
    if leader is not None:
        found.remove(leader)
    fields = [ControlField(LEADER_TAG, item) if isinstance(item, str) else item for item in found]
    return build_record(leader, fields, repairs, parsed.header, parsed.deleted)


FORMAT = Format("marc", split, parse, preset="marc-finc")


def _fields(parent: "_Element", repairs: set[str]) -> Iterator[Field | str]:
    """Yield the fields, and the leader as text."""
    if _loose_text(parent):
        repairs.add("text outside any field left out")
    for element in parent.iterchildren("*"):
        name = _name(element)
        if name == "leader":
            yield _text(element)
        elif name in ("controlfield", "datafield"):
            yield _field(element, name, repairs)
        elif name == "record":
            raise BadRecord("one MARCXML record holds another")
        else:
            repairs.add("unknown element in a record")
            yield from _fields(element, repairs)


def _field(element: "_Element", name: str, repairs: set[str]) -> Field:
    tag = _attribute(element, "tag")
    children = element.findall("*")
    has_subfields = any(_name(child) == "subfield" for child in children)
    if not has_subfields and (name == "controlfield" or tag.startswith("00")):
        return ControlField(tag, _text(element))
    subfields = []
    if text := _loose_text(element):
        repairs.add(TEXT_WITHOUT_SUBFIELD)
        subfields.append(Subfield("a", text))
    for child in children:
        if _name(child) in ("controlfield", "datafield"):
            raise BadRecord("one MARCXML field holds another", f"see field {tag}")
        subfields.append(Subfield(_attribute(child, "code"), _text(child)))
    return DataField(tag, _attribute(element, "ind1"), _attribute(element, "ind2"), subfields)


def _name(element: "_Element") -> str:
    return str(element.tag).rpartition("}")[2].lower()


def _attribute(element: "_Element", name: str) -> str:
    if (value := element.get(name)) is not None:
        return value
    return next((v for k, v in element.items() if k.rpartition("}")[2].lower() == name), "")


def _text(element: "_Element") -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def _loose_text(element: "_Element") -> str:
    return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()


def is_valid_root(start_tag: bytes, context: Context) -> bool:
    """Whether a record's start tag parses without a repair.

    The compiled scanner asks this, as the tag may hold any attribute or namespace.
    """
    if context.entities or len(start_tag) > _MAX_CACHED_TAG:
        return False
    return _reads_without_repairs(_OWN_ID.sub(b"x", start_tag), context)


@lru_cache(maxsize=256)
def _reads_without_repairs(start_tag: bytes, context: Context) -> bool:
    prefix = start_tag[1:-1].split()[0].removesuffix(b"record")
    content = f"<~leader>{BLANK_LEADER}</~leader><~controlfield tag='001'/></~record>"
    data = start_tag + content.encode().replace(b"~", prefix)
    try:
        return not parse(Record(data, replace(context, envelope=""), Place(""))).repairs
    except BadRecord:
        return False


# Writing


def to_marcxml(marc: MarcRecord) -> str:
    """Write a record as compact MARCXML, the same whichever format it was read from."""
    return f"{record_start(marc.leader)}{''.join(map(_field_xml, marc.fields))}</record>"


def record_start(leader: str) -> str:
    """Write the start tag and the leader, with neutral values for lengths and character set."""
    leader = _ILLEGAL.sub(" ", leader).ljust(LEADER_LENGTH)
    neutral = f"00000{leader[5:9]}a2200000{leader[17:20]}4500"
    return f'<record xmlns="{NAMESPACE}"><leader>{escaped(neutral)}</leader>'


def padded(tag: str, text: str) -> str:
    """Restore the final blanks of a fixed-length field, which XML writers often trim."""
    if tag == "006":
        return text.ljust(18)
    return text.ljust(40) if tag == "008" and len(text) > _HOLDINGS_008_LENGTH else text


def escaped(text: str) -> str:
    if not text.isprintable():
        text = _ILLEGAL.sub("", text)
    text = normalize("NFC", text).replace("&", "&amp;")
    return text.replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")


def _quoted_attribute(value: str) -> str:
    return '"' + escaped(value).replace('"', "&quot;") + '"'


def _field_xml(field: Field) -> str:
    tag = _quoted_attribute(field.tag)
    if isinstance(field, ControlField):
        return f"<controlfield tag={tag}>{escaped(padded(field.tag, field.text))}</controlfield>"
    subfields = "".join(
        f"<subfield code={_quoted_attribute(code)}>{escaped(text)}</subfield>"
        for code, text in field.subfields
    )
    indicators = f"ind1={_quoted_attribute(field.ind1)} ind2={_quoted_attribute(field.ind2)}"
    return f"<datafield tag={tag} {indicators}>{subfields}</datafield>"
