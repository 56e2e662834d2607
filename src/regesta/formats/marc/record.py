"""A MARC record, whichever way it was spelt. Its text is exactly as written."""

from typing import NamedTuple

from msgspec import Struct

LEADER_TAG = "LDR"
LEADER_LENGTH = 24
BLANK_LEADER = "00000n   a2200000   4500"  # claims no type of material


class Subfield(NamedTuple):
    code: str
    text: str


class ControlField(Struct, gc=False):
    tag: str
    text: str


class DataField(Struct):
    tag: str
    ind1: str
    ind2: str
    subfields: list[Subfield]


Field = ControlField | DataField


class MarcRecord(Struct):
    leader: str
    fields: list[Field]

    @property
    def deleted(self) -> bool:
        return self.leader[5:6] in ("d", "D")
