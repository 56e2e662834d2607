"""MARCXML, with any namespace or none, alone or inside an OAI record."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from regesta.errors import BadRecord
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc.mending import TEXT_WITHOUT_SUBFIELD, mended
from regesta.formats.marc.record import LEADER_TAG, ControlField, DataField, Field, Subfield
from regesta.model.record import Parsed, Piece, Record

if TYPE_CHECKING:
    from lxml.etree import _Element


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    from regesta.formats.xml.split import split

    return split(stream, origin, options)


def parse(record: Record) -> Parsed:
    from regesta.formats.xml.parse import parse_xml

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
    return mended(leader, fields, repairs, parsed.header, parsed.deleted)


def _fields(parent: "_Element", repairs: set[str]) -> Iterator[Field | str]:
    """The fields, and the leader as text."""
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


FORMAT = Format("marc", split, parse, preset="marc-finc")
