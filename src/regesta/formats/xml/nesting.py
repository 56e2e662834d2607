"""Records inside records, such as the components of a finding aid."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from regesta.formats import limits
from regesta.formats.xml import causes
from regesta.formats.xml.selection import Selection
from regesta.formats.xml.tags import Scope, Tag, as_text, attributes, local_name
from regesta.formats.xml.trail import Trail
from regesta.formats.xml.window import Other
from regesta.model.record import Place, Record, Reject

# A parent is whole only after its children. So many of them wait for it, to keep the order.
_WAITING_BYTES = 16 * 2**20
_DRAFT_BYTES = 500


@dataclass
class _Draft:
    name: bytes
    depth: int
    scope: Scope
    place: Place
    id: str
    parent: "_Draft | None"
    data: bytearray = field(default_factory=bytearray)
    is_closed: bool = False


class NestedRecords:
    """Reads the record at the window's position, and each record in it apart from it."""

    def __init__(self, trail: Trail, selection: Selection, format: str) -> None:
        self._trail = trail
        self._window = trail.window
        self._selection = selection
        self._format = format
        self._outside = len(trail.parents)
        self._names = list(trail.parents)  # local names of the open elements
        self._scopes = [frame.scope for frame in trail.frames]
        self._open: list[_Draft] = []
        self._waiting: list[_Draft] = []
        self._waiting_bytes = 0

    def __iter__(self) -> Iterator[Record | Reject]:
        while self._step() and self._open:
            if self._waiting_bytes > _WAITING_BYTES:
                yield from (self._piece(draft) for draft in self._waiting if draft.is_closed)
                self._waiting = [draft for draft in self._waiting if not draft.is_closed]
                self._waiting_bytes = 0
        if self._open and self._trail.is_at_end:
            self._trail.leave_to(0)  # the open ancestors need no second report
        # What lacks its end tag goes last: the document may have been cut off.
        yield from map(self._piece, sorted(self._waiting, key=lambda draft: not draft.is_closed))

    def _step(self) -> bool:
        window = self._window
        start = window.offset + window.position
        window.keep_from = start
        tag = window.tag()
        if tag is None:
            kind, data = window.other(within=self._open[-1].name if self._open else b"")
            self._append(data)
            return kind is not Other.END
        self._append(window.data[start - window.offset : window.position])
        if not tag[2]:
            self._start(tag)
        elif not self._end(tag):
            return False
        window.position = tag.end()
        return True

    def _append(self, data: bytes) -> None:
        if self._open and len(self._open[-1].data) <= limits.RECORD_BYTES:
            self._open[-1].data += data

    def _start(self, tag: Tag) -> None:
        local = local_name(tag[3])
        if self._selection.matches(local, self._names):
            self._begin_record(tag)
        self._append(tag[1])
        self._names.append(local)
        self._scopes.append(self._scopes[-1].inside(tag[4]))
        if tag[5]:
            self._close(len(self._names) - 1)

    def _begin_record(self, tag: Tag) -> None:
        found = attributes(tag[4])
        draft = _Draft(
            tag[3],
            len(self._names),
            self._scopes[-1],
            self._trail.document.next_place(self._trail.offset),
            found.get("id") or found.get("xml:id", ""),
            self._open[-1] if self._open else None,
        )
        self._open.append(draft)
        self._waiting.append(draft)

    def _end(self, tag: Tag) -> bool:
        """False if the tag ends an element around the outermost record."""
        local = local_name(tag[3])
        nearest = range(len(self._names) - 1, max(-1, len(self._names) - limits.XML_NESTING), -1)
        depth = next((depth for depth in nearest if self._names[depth] == local), None)
        if depth is None and local in self._names[: self._outside]:
            return False
        if depth is None:
            self._append(tag[1])  # for the parser to refuse
            return True
        if depth < self._outside:
            return False
        while self._open[-1].depth > depth:
            self._open.pop()
        self._append(tag[1])
        self._close(depth)
        return True

    def _close(self, depth: int) -> None:
        del self._names[depth:], self._scopes[depth + 1 :]
        if self._open[-1].depth == depth:
            draft = self._open.pop()
            draft.is_closed = True
            self._waiting_bytes += len(draft.data) + _DRAFT_BYTES

    def _piece(self, draft: _Draft) -> Record | Reject:
        if len(draft.data) > limits.RECORD_BYTES:
            return limits.too_large(draft.place, bytes(draft.data))
        if not draft.is_closed and self._trail.is_at_end:
            return Reject(causes.ENDS_EARLY, causes.BREAKS_OFF, draft.place, bytes(draft.data))
        if not draft.is_closed:
            detail = f"</{as_text(draft.name)}> is missing"
            return Reject(causes.NO_END_TAG, detail, draft.place, bytes(draft.data))
        parent = draft.parent
        # What follows a record that lacks its end tag only seems to be inside it.
        is_true = parent and (parent.is_closed or self._waiting_bytes > _WAITING_BYTES)
        context = draft.scope.context(self._format, parent=parent.id if parent and is_true else "")
        return Record(bytes(draft.data), context, draft.place)
