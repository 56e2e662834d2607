"""The XML splitter's state: what it knows of the file, and which elements are open."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from regesta.errors import InputError
from regesta.formats.format import NoRecordsError, ReadOptions, UnknownRecordElementError
from regesta.formats.xml.detection import ElementCounts, RecordPattern
from regesta.formats.xml.tags import Tag, XmlScope, local_name
from regesta.formats.xml.window import XmlWindow
from regesta.model.record import Context, Header, Notice, Place, Reject

_LIST_ROOTS = frozenset({"OAI-PMH", "searchRetrieveResponse"})
_MAX_NOTICES = 50

# "nesting" may hold further records, and "header" is an entry of ListIdentifiers.
RecordKind = Literal["plain", "nesting", "edm", "oai", "header", "sru"]


class RecordLayout(Struct, frozen=True):
    """How to extract the records that have one kind of start tag."""

    kind: RecordKind
    context: Context
    scope: XmlScope  # inside the start tag
    max_inner_bytes: int  # see XmlWindow.find_end


class Payload(Struct, frozen=True):
    """The content of an OAI or SRU record, which is to be split into the records that it holds."""

    data: bytes
    offset: int
    scope: XmlScope
    header: Header | None = None


class PayloadStart(Struct, frozen=True):
    """The start tags of an OAI record's metadata and payload, cached for the next record."""

    tags: bytes
    outer: Context  # around the OAI record
    context: Context

    def begins_payload_of(self, record: bytes, outer: Context) -> bool:
        start = record.find(b"metadata") - self.tags.find(b"metadata")
        return outer is self.outer and start > 0 and record.startswith(self.tags, start)


class FileState:
    """One file's options, record count and notices, and the reason if it has no records."""

    def __init__(self, origin: str, options: ReadOptions) -> None:
        self.origin = origin
        self.format = options.format  # as the user named it, for every record
        self.pattern = RecordPattern(options.record) if options.record else None
        self.is_strict = options.strict is not None
        self._encoding_is_given = bool(options.encoding)
        self._first_encoding = ""
        self.count = 0
        self.element_counts = ElementCounts()
        self.record_names: set[bytes] = set()  # local names
        self.metadata_prefix = ""
        self.oai_format = ""  # of the latest payload, for deletions, which have none
        self.oai_contexts: dict[tuple[bytes, Context], Context] = {}  # by payload start tag
        self.last_payload: PayloadStart | None = None
        self.no_records_reason = ""  # if the file itself gives one, such as an OAI error
        self.matches_nothing = False  # the OAI error noRecordsMatch
        self.has_text = False  # outside any record
        self.page_rejects: list[Reject] = []  # about whole replies, so they come last
        self._notices: dict[str, None] = {}  # each kind once

    def next_place(self, offset: int) -> Place:
        self.count += 1
        return Place(self.origin, self.count, offset)

    def note(self, text: str) -> None:
        if len(self._notices) < _MAX_NOTICES:
            self._notices[text] = None

    def declare(self, encoding: str) -> None:
        """Check an XML declaration's encoding against the first one, in which all is read.

        If that is UTF-8, wrong bytes are noticed later. In another encoding they would not be.
        """
        first = self._first_encoding = self._first_encoding or encoding
        if first not in (encoding, "utf-8") and not self._encoding_is_given:
            raise InputError(
                f'{self.origin}: joins documents in "{first}" and in "{encoding}". '
                "Keep them as separate files."
            )

    def final_pieces(self) -> list[Notice | Reject]:
        """Return the notices and rejects about the whole file. Raises if it had no records."""
        if not self.count:
            message = f"{self.origin}: {(why := self._why_no_records())}"
            if self._is_empty_list():
                raise NoRecordsError(message)
            counts = self.element_counts
            if self.pattern is None and counts.roots and why == counts.advice(None):
                raise UnknownRecordElementError(message, counts.suggestion())
            raise InputError(message)
        return [*(Notice(text, self.origin) for text in self._notices), *self.page_rejects]

    def _is_empty_list(self) -> bool:
        roots = self.element_counts.roots
        if self.page_rejects or not roots or "html" in map(str.lower, roots):
            return False
        if self.no_records_reason:
            return self.matches_nothing
        if _LIST_ROOTS.isdisjoint(roots):
            return self.element_counts.has_only_root and not self.has_text
        return not self.record_names and not self.element_counts.has_entries

    def _why_no_records(self) -> str:
        roots = self.element_counts.roots
        if self.no_records_reason:
            return self.no_records_reason
        if "html" in map(str.lower, roots):
            return (
                "is an HTML page, not records. A server may have sent a login or error page: "
                "open it in a browser."
            )
        if self.page_rejects:
            return "ends before its first record. Fetch or export it again."
        if not roots:
            return "has no XML elements. Check the export or download that made it."
        if self._is_empty_list():
            return f"has no records in its <{roots[0]}>. Check the export or query that made it."
        return self.element_counts.advice(self.pattern)


@dataclass
class OpenElement:
    """An element outside the records whose end tag has not come yet."""

    name: bytes
    scope: XmlScope
    content_offset: int = 0  # in the file
    records_before: int = 0
    layouts: dict[bytes, RecordLayout] = field(default_factory=dict)  # of its child records
    other_children: set[bytes] = field(default_factory=set)


class ElementStack:
    """The open elements around the window's position, in a file or in one payload."""

    def __init__(self, file: FileState, window: XmlWindow, within: XmlScope | None = None) -> None:
        self.file = file
        self.window = window
        self.is_payload = within is not None
        self.elements = [OpenElement(b"", within or XmlScope())]  # the first stands for the file
        self.parents: list[bytes] = []  # local names

    @property
    def parent(self) -> bytes:
        return self.parents[-1] if self.parents else b""

    @property
    def offset(self) -> int:
        return self.window.offset + self.window.position

    @property
    def is_at_end(self) -> bool:
        return self.window.position >= len(self.window.data)

    def here(self) -> Place:
        return Place(self.file.origin, 0, self.offset)

    def enter(self, tag: Tag) -> None:
        scope = self.elements[-1].scope.inside(tag["attributes"])
        self.elements.append(OpenElement(tag["name"], scope, self.offset, self.file.count))
        self.parents.append(local_name(tag["name"]))

    def pop_to(self, depth: int) -> None:
        """Close all but the outermost `depth` elements."""
        del self.elements[depth + 1 :], self.parents[depth:]

    def bytes_since(self, offset: int) -> bytes:
        """Return the bytes from `offset` to the position, as far as the window still has them."""
        window = self.window
        return window.data[max(0, offset - window.offset) : window.position].strip()
