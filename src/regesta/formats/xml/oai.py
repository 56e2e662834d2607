"""Reads the protocol parts of OAI-PMH without a parser: a reply's status and a record's header.

So they can be read from a reply that is ill-formed or cut off.
"""

import re
from io import BytesIO

from msgspec import Struct, field

from regesta.formats.xml.detection import OAI_RECORD
from regesta.formats.xml.encoding import utf8_reader
from regesta.formats.xml.tags import PREFIX, Tag, as_text, attributes, local_name, unescape
from regesta.formats.xml.window import EndTag, TokenKind, XmlWindow
from regesta.model.record import Header

_VERBS = frozenset(
    {
        b"GetRecord",
        b"Identify",
        b"ListIdentifiers",
        b"ListMetadataFormats",
        b"ListRecords",
        b"ListSets",
    }
)

_PLAIN_TEXT = rb"(?:[^<>&\x00-\x08\x0b-\x1f]|&(?:amp|lt|gt|quot|apos);)*+"
_SPACE = rb"[ \t\r\n]*+"
_VALUE = rb"\"[\w:/.#?=%~-]++\""
_ATTRIBUTES = rb"(?: xmlns=%b)?(?: xmlns:xsi=%b)?" % (_VALUE, _VALUE)
_ENVELOPE_START = re.compile(
    rb"<(?P<p>(?:oai:)?)record%(attributes)b>%(_)b<(?P=p)header>%(_)b"
    rb"<(?P=p)identifier>(?P<id>%(text)b)</(?P=p)identifier>%(_)b"
    rb"(?:<(?P=p)datestamp>(?P<date>%(text)b)</(?P=p)datestamp>%(_)b)?"
    rb"(?P<sets>(?:<(?P=p)setSpec>%(text)b</(?P=p)setSpec>%(_)b)*+)"
    rb"</(?P=p)header>%(_)b<(?P=p)metadata%(attributes)b>%(_)b(?=<[A-Za-z_])"
    % {b"attributes": _ATTRIBUTES, b"_": _SPACE, b"text": _PLAIN_TEXT}
)
_SET = re.compile(r"setSpec>([^<]*)</")
_ENVELOPE_END = re.compile(rb"</((?:oai:)?)metadata>%b</\1record>" % _SPACE)
_IDENTIFIER = re.compile(
    rb"<%bheader[\s>].{0,500}?<%bidentifier[^<>]*+>((?:<!\[CDATA\[[^<>]*+>|[^<])*+)</%bidentifier"
    % (PREFIX, PREFIX, PREFIX),
    re.S,
)


class OaiSummary(Struct):
    """What an OAI-PMH reply says apart from its records."""

    is_oai: bool = False
    verb: str = ""  # of the answer, so "" after an error
    response_date: str = ""
    errors: list[tuple[str, str]] = field(default_factory=list)  # code and text
    token: str = ""
    token_attributes: dict[str, str] = field(default_factory=dict)
    has_records: bool = False  # or headers, in ListIdentifiers
    whole: bool = False  # the root's end tag was found


def read_reply(data: bytes) -> OaiSummary:
    window = XmlWindow(utf8_reader(BytesIO(data), "the reply", None))
    reply = OaiSummary()
    while not reply.whole:
        if tag := window.next_tag():
            _read_tag(reply, window, tag)
        elif window.next_token()[0] is TokenKind.END:
            break
    return reply


def _read_tag(reply: OaiSummary, window: XmlWindow, tag: Tag) -> None:
    name = local_name(tag["name"])
    if name == b"OAI-PMH":
        reply.whole = bool(tag["is_end"]) and reply.is_oai
        reply.is_oai = reply.is_oai or not tag["is_end"]
    elif tag["is_end"] or not reply.is_oai:
        pass
    elif name in _VERBS:
        reply.verb = reply.verb or name.decode()
    elif name in (b"record", b"header"):
        reply.has_records = True
        if name == b"record" and not tag["is_empty"]:
            end, result = window.find_end(tag["name"], len(tag["whole"]), OAI_RECORD, 1)
            if result in (EndTag.CLOSED, EndTag.INTERRUPTED):
                window.position = end
                return
    elif name == b"responseDate" and not reply.verb:
        reply.response_date = text_of(window, tag)
        return
    elif name == b"error" and not reply.has_records:
        reply.errors.append((attributes(tag["attributes"]).get("code", ""), text_of(window, tag)))
        return
    elif name == b"resumptionToken":
        reply.token, reply.token_attributes = text_of(window, tag), attributes(tag["attributes"])
        return
    window.position += len(tag["whole"])


def text_of(window: XmlWindow, tag: Tag) -> str:
    """Consume the element at the position and return its text, or "" if it has no end tag."""
    length = len(tag["whole"])
    end, result = (0, None) if tag["is_empty"] else window.find_end(tag["name"], length, None, 0)
    if result is not EndTag.CLOSED:
        window.position += length
        return ""
    content = window.data[window.position + length : window.data.rindex(b"<", 0, end)]
    window.position = end
    return as_text(unescape(content)).strip()


def open_envelope(data: bytes) -> tuple[Header, int, int] | None:
    """Return the header of a live OAI record and the range of its payload, or None when unsure.

    The range covers all that is in the metadata element. Checking it is the caller's job.
    """
    opening = _ENVELOPE_START.match(data)
    if not opening:
        return None
    end = data.rfind(b"</%bmetadata>" % opening["p"], opening.end())
    if end < 0 or not _ENVELOPE_END.fullmatch(data, end):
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
    """Find the identifier of an OAI record that may be damaged further on."""
    found = _IDENTIFIER.search(data, 0, 16 * 2**10)
    identifier = as_text(unescape(found[1])).strip() if found else ""
    return identifier if identifier and "\ufffd" not in identifier else None
