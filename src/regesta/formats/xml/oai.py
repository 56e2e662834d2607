"""What an OAI-PMH reply says apart from its records, be it ill-formed or cut off."""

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


class OaiSummary(Struct):
    is_oai: bool = False
    verb: str = ""  # of the answer, so "" after an error
    response_date: str = ""
    errors: list[tuple[str, str]] = field(default_factory=list)  # code and text
    token: str = ""
    token_attributes: dict[str, str] = field(default_factory=dict)
    has_records: bool = False  # or headers, in ListIdentifiers
    whole: bool = False


def read_reply(data: bytes) -> OaiSummary:
    window = XmlWindow(utf8_reader(BytesIO(data), "the reply", None))
    reply = OaiSummary()
    while not reply.whole:
        if tag := window.tag():
            _read_tag(reply, window, tag)
        elif window.other()[0] is TokenKind.END:
            break
    return reply


def _read_tag(reply: OaiSummary, window: XmlWindow, tag: Tag) -> None:
    name = local_name(tag[3])
    if name == b"OAI-PMH":
        reply.whole = bool(tag[2]) and reply.is_oai
        reply.is_oai = reply.is_oai or not tag[2]
    elif tag[2] or not reply.is_oai:
        pass
    elif name in _VERBS:
        reply.verb = reply.verb or name.decode()
    elif name in (b"record", b"header"):
        reply.has_records = True
        if name == b"record" and not tag[5]:
            end, ending = window.find_end(tag[3], len(tag[1]), OAI_RECORD, 1)
            if ending in (EndTag.CLOSED, EndTag.INTERRUPTED):
                window.position = end
                return
    elif name == b"responseDate" and not reply.verb:
        reply.response_date = text_of(window, tag)
        return
    elif name == b"error" and not reply.has_records:
        reply.errors.append((attributes(tag[4]).get("code", ""), text_of(window, tag)))
        return
    elif name == b"resumptionToken":
        reply.token, reply.token_attributes = text_of(window, tag), attributes(tag[4])
        return
    window.position += len(tag[1])


def text_of(window: XmlWindow, tag: Tag) -> str:
    """Pass the element at the position and give its text; "" if it has no end."""
    length = len(tag[1])
    end, ending = (0, None) if tag[5] else window.find_end(tag[3], length, None, 0)
    if ending is not EndTag.CLOSED:
        window.position += length
        return ""
    content = window.data[window.position + length : window.data.rindex(b"<", 0, end)]
    window.position = end
    return as_text(unescape(content)).strip()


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


def open_envelope(data: bytes) -> tuple[Header, int, int] | None:
    """The header of a live OAI record and the range of its payload, or None when unsure.

    The range holds all that is in the metadata element. Checking it is the caller's job.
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
    """The identifier of an OAI record that may be damaged further on."""
    found = _IDENTIFIER.search(data, 0, 16 * 2**10)
    identifier = as_text(unescape(found[1])).strip() if found else ""
    return identifier if identifier and "\ufffd" not in identifier else None
