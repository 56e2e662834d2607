"""A parsed MARC record, and the repairs to its structure that all four formats share."""

import re
from typing import NamedTuple

from msgspec import Struct

from regesta.errors import BadRecord
from regesta.model.record import Header, Parsed

LEADER_TAG = "LDR"
LEADER_LENGTH = 24
BLANK_LEADER = "00000n   a2200000   4500"  # claims no type of material

MISSING_INDICATOR = "missing indicators read as blanks"
MISSING_LEADER = "missing leader replaced by a blank one"
TEXT_WITHOUT_SUBFIELD = "text outside any subfield read as $a"

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Subfield(NamedTuple):
    """A subfield of a data field."""

    code: str
    text: str


class ControlField(Struct, gc=False):
    """A field without indicators and subfields, such as 001."""

    tag: str
    text: str


class DataField(Struct):
    """A field with two indicators and subfields."""

    tag: str
    ind1: str
    ind2: str
    subfields: list[Subfield]


Field = ControlField | DataField


class MarcRecord(Struct):
    """A leader and fields. Their text is exactly as written."""

    leader: str
    fields: list[Field]

    @property
    def deleted(self) -> bool:
        return self.leader[5:6] in ("d", "D")


# Building a record from what a reader found, with the repairs that all formats share


def build_record(
    leader: str | None,
    fields: list[Field],
    repairs: set[str],
    header: Header | None = None,
    deleted: bool = False,
) -> Parsed:
    """Make a record of what a reader found, and add to the reader's own `repairs`."""
    fields = [_repaired_field(field, repairs) for field in fields]
    leader = _sole_leader(leader, fields, repairs)
    marc = MarcRecord(leader, [field for field in fields if not _is_leader(field)])
    deleted = deleted or marc.deleted
    if not marc.fields and not deleted:
        raise BadRecord("the record has no MARC fields", key=header.id if header else None)
    data_fields = [field for field in marc.fields if isinstance(field, DataField)]
    _drop_stray_bars(data_fields, repairs)
    _lower_codes(data_fields, repairs)
    if _CONTROL.search("".join(_texts(marc.fields))):
        repairs.add("control characters removed")  # by `tidy`, once positions have been counted
    return Parsed(marc, header, deleted, tuple(sorted(repairs)))


def delimited_field(tag: str, text: str, repairs: set[str]) -> Field:
    """Make a field from its indicators and subfields in one text, as ISO 2709 has them."""
    head, *parts = text.split("\x1f")
    has_indicators = _is_data_tag(tag) and not head[:2].strip(" 0123456789")
    if not parts and not has_indicators:
        return ControlField(tag, text)
    subfields = [Subfield(part[0], part[1:]) for part in parts if part]
    if tag.startswith("00") and len(head) > 2:
        repairs.add("subfields in a control field read as its text")
        return ControlField(tag, " ".join([head, *(subfield.text for subfield in subfields)]))
    if head[2:].strip():
        repairs.add(TEXT_WITHOUT_SUBFIELD)
        subfields.insert(0, Subfield("a", head[2:]))
    return DataField(tag, head[:1], head[1:2], subfields)


def _texts(fields: list[Field]) -> list[str]:
    own = [field.text for field in fields if isinstance(field, ControlField)]
    return own + [text for f in fields if isinstance(f, DataField) for _, text in f.subfields]


def _is_data_tag(tag: str) -> bool:
    return tag.isdigit() and not tag.startswith("00")


def _is_leader(field: Field) -> bool:
    if isinstance(field, DataField):
        return False
    return field.tag == LEADER_TAG or (field.tag == "000" and len(field.text) == LEADER_LENGTH)


def _repaired_field(field: Field, repairs: set[str]) -> Field:
    if len(field.tag) != 3:
        field.tag = _repaired_tag(field.tag, repairs)
    if isinstance(field, ControlField):
        if not _is_data_tag(field.tag):
            return field
        repairs.add(TEXT_WITHOUT_SUBFIELD)
        return DataField(field.tag, " ", " ", [Subfield("a", field.text)])
    if len(field.subfields) == 1 and field.tag.startswith(("00", LEADER_TAG)):
        repairs.add("control field written as a data field")
        return ControlField(field.tag, field.subfields[0].text)
    if len(field.ind1) != 1 or len(field.ind2) != 1:
        field.ind1, field.ind2 = _indicator(field.ind1, repairs), _indicator(field.ind2, repairs)
    if any(len(code) != 1 for code, _ in field.subfields):
        field.subfields = [Subfield(_code(code, repairs), text) for code, text in field.subfields]
    return field


def _repaired_tag(tag: str, repairs: set[str]) -> str:
    tag = tag.strip()
    tag = tag.zfill(3) if tag.isdigit() else tag
    repairs.add("tag brought to three characters" if len(tag) == 3 else "malformed tag kept")
    return tag


def _indicator(written: str, repairs: set[str]) -> str:
    if len(written) != 1:
        repairs.add("long indicator cut to one character" if written else MISSING_INDICATOR)
    return written.strip()[:1] or " "


def _code(written: str, repairs: set[str]) -> str:
    if len(written) == 1:
        return written
    code = written.strip().removeprefix("$")
    repairs.add("subfield code trimmed" if len(code) == 1 else "malformed subfield code kept")
    return code


def _sole_leader(leader: str | None, fields: list[Field], repairs: set[str]) -> str:
    copies = [f.text for f in fields if isinstance(f, ControlField) and _is_leader(f)]
    if copies and not leader:
        repairs.add("leader written as a control field")
        leader = copies.pop(0)
    if copies:
        repairs.add("second leader left out")
    if not leader or leader.isspace():
        repairs.add(MISSING_LEADER)
        return BLANK_LEADER
    if len(leader) == LEADER_LENGTH:
        return leader
    repairs.add("leader of the wrong length")
    leader = leader.strip()
    # Trimming takes the first five positions with it where the record length was left blank.
    return ("     " + leader if leader[0].isalpha() else leader).ljust(LEADER_LENGTH)


def _drop_stray_bars(fields: list[DataField], repairs: set[str]) -> None:
    """Remove a leading "|" if most values have one. Elsewhere it is MARC's fill character."""
    initials = [text[0] for field in fields for _, text in field.subfields if text]
    if 2 * initials.count("|") > len(initials):
        repairs.add('stray "|" before subfield values removed')
        for field in fields:
            field.subfields = [Subfield(c, text.removeprefix("|")) for c, text in field.subfields]


def _lower_codes(fields: list[DataField], repairs: set[str]) -> None:
    """Lower the subfield codes if the standard fields have only capitals.

    Otherwise capital codes have local meanings.
    """
    standard = [field for field in fields if field.tag.isdigit() and field.tag < "900"]
    if "".join(code for field in standard for code, _ in field.subfields).isupper():
        repairs.add("capital subfield codes read as small letters")
        for field in standard:
            field.subfields = [Subfield(code.lower(), text) for code, text in field.subfields]
