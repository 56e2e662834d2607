"""Where a walk through a document stands."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from regesta.formats.xml.document import Document
from regesta.formats.xml.tags import Scope, Tag, local_name
from regesta.formats.xml.window import Window
from regesta.model.record import Context, Header, Place

Kind = Literal["plain", "nesting", "edm", "oai", "header", "sru"]


class Shape(Struct, frozen=True):
    """How the records with one kind of start tag are cut."""

    kind: Kind
    context: Context
    scope: Scope  # inside the start tag
    patience: int  # see Window.find_end


class Payload(Struct, frozen=True):
    """The content of an OAI or SRU record, to be walked for the records that it holds."""

    data: bytes
    offset: int
    scope: Scope
    header: Header | None = None


@dataclass
class Frame:
    """An open element that is no record."""

    name: bytes
    scope: Scope
    content: int = 0  # an offset in the document
    records_before: int = 0
    shapes: dict[bytes, Shape] = field(default_factory=dict)  # of its children that are records
    other_children: set[bytes] = field(default_factory=set)


class Trail:
    """The open elements around the window's position, in a file or in one payload."""

    def __init__(self, document: Document, window: Window, within: Scope | None = None) -> None:
        self.document = document
        self.window = window
        self.is_payload = within is not None
        self.frames = [Frame(b"", within or Scope())]  # the first stands for the document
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
        return Place(self.document.origin, 0, self.offset)

    def enter(self, tag: Tag) -> None:
        scope = self.frames[-1].scope.inside(tag[4])
        self.frames.append(Frame(tag[3], scope, self.offset, self.document.count))
        self.parents.append(local_name(tag[3]))

    def leave_to(self, depth: int) -> None:
        """Keep `depth` elements open."""
        del self.frames[depth + 1 :], self.parents[depth:]

    def passed_since(self, offset: int) -> bytes:
        """As much of what lies between `offset` and the position as the window still has."""
        window = self.window
        return window.data[max(0, offset - window.offset) : window.position].strip()
