"""The OAI envelope of a record, read without a parser where its shape leaves no doubt."""

import re

from regesta.formats.xml.tags import PREFIX, as_text, unescape
from regesta.model.record import Header

_TEXT = rb"(?:[^<>&\x00-\x08\x0b-\x1f]|&(?:amp|lt|gt|quot|apos);)*+"
_SPACE = rb"[ \t\r\n]*+"
_VALUE = rb"\"[\w:/.#?=%~-]++\""
_ATTRIBUTES = rb"(?: xmlns=%b)?(?: xmlns:xsi=%b)?" % (_VALUE, _VALUE)
_OPENING = re.compile(
    rb"<(?P<p>(?:oai:)?)record%(attributes)b>%(_)b<(?P=p)header>%(_)b"
    rb"<(?P=p)identifier>(?P<id>%(text)b)</(?P=p)identifier>%(_)b"
    rb"(?:<(?P=p)datestamp>(?P<date>%(text)b)</(?P=p)datestamp>%(_)b)?"
    rb"(?P<sets>(?:<(?P=p)setSpec>%(text)b</(?P=p)setSpec>%(_)b)*+)"
    rb"</(?P=p)header>%(_)b<(?P=p)metadata%(attributes)b>%(_)b(?=<[A-Za-z_])"
    % {b"attributes": _ATTRIBUTES, b"_": _SPACE, b"text": _TEXT}
)
_SET = re.compile(r"setSpec>([^<]*)</")
_CLOSING = re.compile(rb"</((?:oai:)?)metadata>%b</\1record>" % _SPACE)
_IDENTIFIER = re.compile(
    rb"<%bheader[\s>].{0,500}?<%bidentifier[^<>]*+>((?:<!\[CDATA\[[^<>]*+>|[^<])*+)</%bidentifier"
    % (PREFIX, PREFIX, PREFIX),
    re.S,
)


def open_envelope(data: bytes) -> tuple[Header, int, int] | None:
    """The header of a live OAI record and the range of its payload, or None when unsure.

    The range holds all that is in the metadata element. Checking it is the caller's job.
    """
    opening = _OPENING.match(data)
    if not opening:
        return None
    end = data.rfind(b"</%bmetadata>" % opening["p"], opening.end())
    if end < 0 or not _CLOSING.fullmatch(data, end):
        return None
    try:
        identifier = _decoded(opening["id"])
        datestamp = _decoded(opening["date"] or b"")
        sets = [_decoded(name.encode()) for name in _SET.findall(opening["sets"].decode())]
    except ValueError:
        return None
    while data[end - 1] in b" \t\r\n":
        end -= 1
    header = Header(identifier, datestamp, tuple(filter(None, sets)))
    return (header, opening.end(), end) if identifier else None


def _decoded(data: bytes) -> str:
    text = (unescape(data) if b"&" in data else data).decode()
    if "\ufffe" in text or "\uffff" in text:
        raise ValueError("not an XML character")
    return text.strip()


def identifier_of(data: bytes) -> str | None:
    """The identifier of an OAI record that may be damaged further on."""
    found = _IDENTIFIER.search(data, 0, 16 * 2**10)
    identifier = as_text(unescape(found[1])).strip() if found else ""
    return identifier if identifier and "\ufffd" not in identifier else None
