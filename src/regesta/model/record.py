"""Records as their source delivered them, and the rejects and notices that come with them."""

from typing import Any

from msgspec import Struct


class Header(Struct, frozen=True, gc=False):
    """The header of a record's envelope, such as that of OAI-PMH."""

    id: str
    datestamp: str = ""
    sets: tuple[str, ...] = ()


class Context(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """What is needed to parse a record apart from its file. Consecutive records share one."""

    format: str
    envelope: str = ""  # "oai" when the bytes are a whole OAI record, header included
    namespaces: tuple[tuple[str, str], ...] = ()  # (prefix, URI) declared further up
    language: str = ""  # the inherited xml:lang
    entities: str = ""  # declarations from the document's internal DTD subset
    columns: tuple[str, ...] = ()  # a table's header
    parent: str = ""  # the id of the record that this one was nested in
    internal: bool = False  # an element around the record has audience="internal"
    key: tuple[str, ...] = ()  # the columns that identify a database's row; its envelope is "row"
    shared_header: Header | None = None  # of an OAI record that holds this one among others
    encoding: str = ""  # of a MARC record, if the user named it
    likely_encoding: str = ""  # of a MARC record that is not UTF-8: that of its neighbours


class Place(Struct, frozen=True, gc=False, array_like=True):
    """Where a record was found."""

    origin: str  # a file, "archive!member", or an address without its secrets
    number: int = 0  # counted from 1 within the origin; 0 stands for the origin as a whole
    offset: int | None = None  # bytes from the start of the unpacked origin
    line: int | None = None

    def __str__(self) -> str:
        parts = [self.origin]
        if self.number:
            parts.append(f"record {self.number}")
        if self.line is not None:
            parts.append(f"line {self.line}")
        elif self.offset is not None:
            parts.append(f"byte {self.offset}")
        return ", ".join(parts)


class Record(Struct, gc=False, array_like=True):
    """One record: its bytes as delivered, what is needed to parse them, and where it was found."""

    data: bytes
    context: Context
    place: Place


class Reject(Struct, gc=False):
    """A record, or other input, that could not be used. It is counted and kept, and the run goes
    on.
    """

    cause: str  # the same words for every reject of one kind
    detail: str
    place: Place
    data: bytes
    key: str | None = None  # the record's identity, where it could be told


class Notice(Struct, frozen=True):
    """A remark about an input that loses no record, such as a repair. The summary counts it."""

    text: str  # the same words for every notice of one kind
    origin: str


Piece = Record | Reject | Notice  # what reading an input yields


class Parsed(Struct):
    """A record's content, exactly as written: neither trimmed nor normalised.

    By the format's family, `body` is a `MarcRecord`, an lxml element or JSON-like data.
    It is None for a deletion that has only a header.
    """

    body: Any
    header: Header | None = None
    deleted: bool = False
    repairs: tuple[str, ...] = ()  # each names a kind of repair, for the summary to count
