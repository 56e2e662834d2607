"""One compact MARCXML text for a record, the same whichever way the record was spelt."""

import re
from unicodedata import normalize

from regesta.formats.marc.record import LEADER_LENGTH, ControlField, Field, MarcRecord

NAMESPACE = "http://www.loc.gov/MARC21/slim"

_HOLDINGS_008_LENGTH = 32
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_marcxml(marc: MarcRecord) -> str:
    return f"{opening(marc.leader)}{''.join(map(_element, marc.fields))}</record>"


def opening(leader: str) -> str:
    """The start tag and the leader, without what describes one spelling: lengths, character set."""
    leader = _ILLEGAL.sub(" ", leader).ljust(LEADER_LENGTH)
    neutral = f"00000{leader[5:9]}a2200000{leader[17:20]}4500"
    return f'<record xmlns="{NAMESPACE}"><leader>{escaped(neutral)}</leader>'


def padded(tag: str, text: str) -> str:
    """A fixed-length field with the final blanks that XML writers like to trim."""
    if tag == "006":
        return text.ljust(18)
    return text.ljust(40) if tag == "008" and len(text) > _HOLDINGS_008_LENGTH else text


def escaped(text: str) -> str:
    if not text.isprintable():
        text = _ILLEGAL.sub("", text)
    text = normalize("NFC", text).replace("&", "&amp;")
    return text.replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")


def _quoted(value: str) -> str:
    return '"' + escaped(value).replace('"', "&quot;") + '"'


def _element(field: Field) -> str:
    tag = _quoted(field.tag)
    if isinstance(field, ControlField):
        return f"<controlfield tag={tag}>{escaped(padded(field.tag, field.text))}</controlfield>"
    subfields = "".join(
        f"<subfield code={_quoted(code)}>{escaped(text)}</subfield>"
        for code, text in field.subfields
    )
    indicators = f"ind1={_quoted(field.ind1)} ind2={_quoted(field.ind2)}"
    return f"<datafield tag={tag} {indicators}>{subfields}</datafield>"
