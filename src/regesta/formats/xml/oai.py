"""What an OAI-PMH reply says apart from its records, be it ill-formed or cut off."""

from io import BytesIO

from msgspec import Struct, field

from regesta.formats.xml.encoding import utf8_reader
from regesta.formats.xml.recognise import OAI_RECORD
from regesta.formats.xml.tags import Tag, as_text, attributes, local_name, unescape
from regesta.formats.xml.window import Ending, Other, Window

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


class Reply(Struct):
    is_oai: bool = False
    verb: str = ""  # of the answer, so "" after an error
    response_date: str = ""
    errors: list[tuple[str, str]] = field(default_factory=list)  # code and text
    token: str = ""
    token_attributes: dict[str, str] = field(default_factory=dict)
    has_records: bool = False  # or headers, in ListIdentifiers
    whole: bool = False


def read_reply(data: bytes) -> Reply:
    window = Window(utf8_reader(BytesIO(data), "the reply", None))
    reply = Reply()
    while not reply.whole:
        if tag := window.tag():
            _note(reply, window, tag)
        elif window.other()[0] is Other.END:
            break
    return reply


def _note(reply: Reply, window: Window, tag: Tag) -> None:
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
            if ending in (Ending.CLOSED, Ending.INTERRUPTED):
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


def text_of(window: Window, tag: Tag) -> str:
    """Pass the element at the position and give its text; "" if it has no end."""
    length = len(tag[1])
    end, ending = (0, None) if tag[5] else window.find_end(tag[3], length, None, 0)
    if ending is not Ending.CLOSED:
        window.position += length
        return ""
    content = window.data[window.position + length : window.data.rindex(b"<", 0, end)]
    window.position = end
    return as_text(unescape(content)).strip()
