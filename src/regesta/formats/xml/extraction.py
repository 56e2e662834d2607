"""Copies the bytes of the XML record at the window's position, whole or damaged.

`extract_uniform_records` is the fast path, and `extract_record` handles every other case.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

from regesta.errors import BadRecord
from regesta.formats import limits
from regesta.formats.xml import causes, detection, edm
from regesta.formats.xml.detection import OAI_PAYLOAD, OAI_RECORD, RecordPattern
from regesta.formats.xml.oai import identifier_of
from regesta.formats.xml.state import ElementStack, Payload, PayloadStart, RecordLayout
from regesta.formats.xml.tags import (
    CHILD,
    PREFIX,
    TAG,
    Tag,
    XmlScope,
    as_text,
    attributes,
    local_name,
    plain_text,
    unescape,
)
from regesta.formats.xml.window import LOOKAHEAD_BYTES, EndTag, TokenKind, XmlWindow
from regesta.model.record import Context, Header, Piece, Place, Record, Reject

try:
    from regesta.formats.xml.searching import find
except ImportError:  # installed without a C compiler
    find = bytes.find


_MAX_CONTEXTS = 256
_HEADER = re.compile(rb"<(%bheader)[\s>].*?</\1\s*>" % PREFIX, re.S)

# A parent ends after its children. To keep the order, they wait for it, up to this size.
_WAITING_BYTES = 16 * 2**20
_OVERHEAD_BYTES = 500  # of memory, for each waiting record

_OPEN = ord("<")


def extract_uniform_records(
    stack: ElementStack, tag: Tag, layout: RecordLayout
) -> Iterator[Record]:
    """Yield consecutive records with the same start tag, and stop before the first unusual one.

    This is the hot loop. It reads no more of the file, and one search for the bare name finds both
    start and end tags, so each byte is scanned once.
    """
    window, file = stack.window, stack.file
    is_oai = layout.kind == "oai"
    if tag["is_empty"] or not _has_fast_path(stack, layout):
        return
    data, limit, offset = window.data, window.plain_until(), window.offset
    startswith = data.startswith
    name, lead_in, end_tag = tag["name"], tag[0], b"</%b>" % tag["name"]
    size, gap = len(name), len(lead_in) - len(tag["whole"])
    context, origin = layout.context, file.origin
    start, at = window.position, tag.end()
    depth, may_nest = 1, is_oai  # an OAI record may hold one element of its own name
    while (hit := find(data, name, at, limit)) >= 0:
        at = hit + size
        if not startswith(end_tag, hit - 2):
            if data[hit - 1] == _OPEN and not data[at : at + 1].isalpha():
                if not may_nest or data[at : at + 1] not in b" \t\r\n>":
                    break
                depth, may_nest = 2, False
            elif startswith(b"</", hit - 2) and data[at : at + 1].isspace():
                break
            continue
        if depth == 2:
            depth = 1
            continue
        end = at + 1
        if is_oai:
            record = _oai_record(stack, layout, data[start:end], offset + start)
            if not isinstance(record, Record):
                break
        else:
            file.count += 1
            record = Record(data[start:end], context, Place(origin, file.count, offset + start))
        window.position = end
        yield record
        if not startswith(lead_in, end):
            break
        start, at, may_nest = end + gap, end + len(lead_in), is_oai


def _has_fast_path(stack: ElementStack, layout: RecordLayout) -> bool:
    file = stack.file
    if layout.kind == "oai":
        return bool(file.oai_format)  # finding that out may move the window
    if layout.kind == "nesting":
        return bool(file.pattern and file.pattern.is_one_name)
    return layout.kind == "plain"


def extract_record(
    stack: ElementStack, tag: Tag, layout: RecordLayout
) -> Iterable[Piece | Payload]:
    """Move past the record that `tag` begins, and return the pieces that it gives.

    A `Payload` among them holds further records, and is for the caller to split.
    """
    window, pattern = stack.window, stack.file.pattern
    if layout.kind == "edm" and edm.has_many_objects(_in_view(window, tag)):
        return _edm_objects(stack, tag, layout)
    end, result = tag.end(), EndTag.CLOSED
    if not tag["is_empty"]:
        next_record = OAI_RECORD if layout.kind == "oai" else None
        end, result = window.find_end(
            tag["name"], len(tag["whole"]), next_record, layout.max_inner_bytes
        )
    start, is_closed = window.position, result is EndTag.CLOSED
    if layout.kind == "nesting":
        assert pattern
        if not is_closed or pattern.has_other_name_in(window.data, start + 1, end):
            return _NestedRecords(stack, pattern, layout.context.format)
    if layout.kind == "edm" and (
        result is EndTag.TOO_FAR or edm.has_many_objects(window.data[start:end])
    ):
        return _edm_objects(stack, tag, layout)
    if result is EndTag.TOO_FAR:
        return [_too_large(stack, tag, layout)]
    # In SRU, the end tag of the parent may just as well be the payload's.
    if not is_closed and not (layout.kind == "sru" and result is EndTag.MISSING):
        end = _end_of_list(stack, start, end)
    data, offset = window.data[start:end], window.offset + start
    window.position = end
    if not is_closed:
        return [_unclosed(stack, tag, layout, data, offset)]
    if layout.kind == "oai":
        return [_oai_record(stack, layout, data, offset)]
    if layout.kind == "header":
        return [_oai_record(stack, layout, b"<record>%b</record>" % data, offset)]
    if layout.kind == "sru":
        content = b"" if tag["is_empty"] else data[len(tag["whole"]) : data.rindex(b"<")]
        return [_sru_record(stack, layout, content, offset + len(tag["whole"]))]
    return [Record(data, layout.context, stack.file.next_place(offset))]


def _end_of_list(stack: ElementStack, start: int, end: int) -> int:
    """Shorten a record that lacks its end tag, so that it ends no later than its list."""
    if stack.parent in (b"", b"metadata"):  # an OAI record has a metadata element of its own
        return end
    found = stack.window.data.rfind(b"</%b>" % stack.elements[-1].name, start, end)
    return end if found < 0 else found


def _unclosed(
    stack: ElementStack, tag: Tag, layout: RecordLayout, data: bytes, offset: int
) -> Reject:
    place = stack.file.next_place(offset)
    if stack.is_at_end and not stack.is_payload:
        stack.pop_to(0)  # its open ancestors need no second report
        return Reject(causes.ENDS_EARLY, causes.BREAKS_OFF, place, data)
    # A gap may have taken other records with it, unless the content came to its end.
    is_alone = layout.kind == "oai" and data.rstrip().endswith(b"metadata>")
    key = identifier_of(data) if is_alone else None
    return Reject(causes.NO_END_TAG, f"</{as_text(tag['name'])}> is missing", place, data, key)


def _too_large(stack: ElementStack, tag: Tag, layout: RecordLayout) -> Reject:
    window = stack.window
    reject = limits.too_large(stack.file.next_place(stack.offset), window.data[window.position :])
    next_record = (
        OAI_RECORD.pattern if layout.kind == "oai" else rb"<%b[\s>]" % re.escape(tag["name"])
    )
    end_of_list = b"</%b>" % re.escape(stack.elements[-1].name)
    window.position += 1
    window.skip_to(re.compile(b"%b|%b" % (next_record, end_of_list), re.S))
    return reject


def _in_view(window: XmlWindow, tag: Tag) -> bytes:
    """Return as much of the element at the position as has been read."""
    end = window.data.find(tag["name"], tag.end())
    return window.data[window.position : end if end >= 0 else None]


def _edm_objects(stack: ElementStack, root: Tag, layout: RecordLayout) -> Iterator[Piece]:
    """Split an rdf:RDF element with many objects into one record for each."""
    file = stack.file
    stack.window.position += len(root["whole"])
    with closing(edm.ResourceGraph()) as graph:
        is_closed = graph.read(stack.window, root["name"], stack.elements[-1].name)
        for group in graph.by_object(only_complete=not is_closed):
            parts = [root["whole"], *(resource.data for resource in group), b"</%b>" % root["name"]]
            yield Record(b"\n".join(parts), layout.context, file.next_place(group[0].offset))
        rest = graph.unused()
    unused, start = (rest.data, rest.offset) if rest else (b"", stack.offset)
    if not is_closed:
        yield _unclosed(stack, root, layout, unused, start)
    elif rest and not rest.is_whole:
        yield Reject(causes.DAMAGED_TAGS, "", file.next_place(start), unused)
    elif rest:
        file.note(causes.UNUSED_RESOURCES)


# Records in the envelopes of OAI-PMH and SRU


def _oai_record(
    stack: ElementStack, layout: RecordLayout, data: bytes, offset: int
) -> Record | Payload:
    file = stack.file
    if (last := file.last_payload) and last.begins_payload_of(data, layout.context):
        file.oai_format = last.context.format
        return Record(data, last.context, file.next_place(offset))
    payload = OAI_PAYLOAD.search(data)
    if payload is None:
        context = _context(stack, layout, _format_of_deletions(stack))
        return Record(data, context, file.next_place(offset))
    is_list = _payload_is_list(payload, file.pattern)
    if is_list and (header := _live_header(data, layout)):
        start = payload.start("name") - 1
        end = data.rfind(b"</", start, data.rfind(b"metadata>"))
        content = data[start : max(end, payload.end())]
        return Payload(
            content, offset + start, layout.scope.inside(payload["outer"] or b""), header
        )
    key = (payload[0], layout.context)
    known = file.oai_contexts.get(key)
    if known is None:
        if len(file.oai_contexts) >= _MAX_CONTEXTS:
            file.oai_contexts.clear()
        known = _context(stack, layout, _format_of_payload(payload, layout.scope))
        file.oai_contexts[key] = known
    file.oai_format = known.format
    if not is_list and local_name(payload["name"]) not in detection.COLLECTIONS:
        file.last_payload = PayloadStart(payload[0], layout.context, known)
    return Record(data, known, file.next_place(offset))


def _sru_record(
    stack: ElementStack, layout: RecordLayout, content: bytes, offset: int
) -> Payload | Reject:
    scope = layout.scope
    if not CHILD.match(content):  # packed as a string, which inherits nothing
        content, scope = unescape(content), XmlScope()
    root = CHILD.match(content)
    if root and local_name(root["name"]) not in (b"diagnostic", b"diagnostics"):
        return Payload(content, offset, scope)
    cause = causes.SERVER_ERROR if root else causes.EMPTY_SRU_RECORD
    return Reject(cause, plain_text(as_text(content)), stack.file.next_place(offset), content)


def _live_header(data: bytes, layout: RecordLayout) -> Header | None:
    """Return an OAI record's header, or None if it is deleted or unusable.

    Such a record stays in one piece, and the parser decides about it.
    """
    from regesta.formats.xml.parser import read_header

    root, header = TAG.match(data), _HEADER.search(data)
    if root and header:
        alone = b"%b%b</%b>" % (root["whole"], header[0], root["name"])
        with suppress(BadRecord):
            found, is_deleted = read_header(Record(alone, layout.context, Place("")))
            return None if is_deleted else found
    return None


def _context(stack: ElementStack, layout: RecordLayout, format: str) -> Context:
    outer, format = layout.context, stack.file.format or format
    return Context(format, "oai", outer.namespaces, outer.language, outer.entities)


def _format_of_payload(payload: Tag, scope: XmlScope) -> str:
    scope = scope.inside(payload["outer"] or b"").inside(payload["attributes"])
    name, data, content = payload["name"], payload.string, payload.end()
    if local_name(name) in detection.COLLECTIONS and (child := CHILD.match(data, content)):
        name, scope, content = child["name"], scope.inside(child["attributes"]), child.end()
    if scope.vocabulary(name) in ("dc", "dcterms"):
        return "dc"
    return detection.format_of(name, scope, data, content) or "xml"


def _format_of_deletions(stack: ElementStack) -> str:
    """Choose a format for an OAI record without a payload.

    It is that of the last payload, else of the next one, else the one that the request asked for.
    """
    file, window = stack.file, stack.window
    while not file.oai_format:
        payload = OAI_PAYLOAD.search(window.data, window.position)
        is_in_view = payload and len(window.data) - payload.end() >= LOOKAHEAD_BYTES
        if is_in_view or not window.grow():
            file.oai_format = (
                _format_of_payload(payload, stack.elements[-1].scope)
                if payload
                else detection.format_of_prefix(file.metadata_prefix)
            )
    return file.oai_format


def _payload_is_list(payload: Tag, pattern: RecordPattern | None) -> bool:
    """Whether the records are parts of the payload, so that the OAI identifier is not theirs."""
    local = local_name(payload["name"])
    if local in detection.COLLECTIONS and (child := CHILD.match(payload.string, payload.end())):
        if _has_sibling(child):
            return True
        local = local_name(child["name"])
    return bool(pattern and not pattern.has_name(b"record") and not pattern.has_name(local))


def _has_sibling(child: Tag) -> bool:
    window, end = XmlWindow(None, child.string), child.end()
    if not child["is_empty"]:
        window.position = child.start("name") - 1
        end, _ = window.find_end(child["name"], end - window.position, None, 0)
    return bool(CHILD.match(child.string, end))


# Records inside records, such as the components of a finding aid


@dataclass
class _PartialRecord:
    """A nested record while its bytes are collected."""

    name: bytes
    depth: int
    scope: XmlScope
    place: Place
    id: str
    parent: "_PartialRecord | None"
    data: bytearray = field(default_factory=bytearray)
    is_closed: bool = False


class _NestedRecords:
    """Iterates over a record and all records nested in it. A parent's bytes lack its children."""

    def __init__(self, stack: ElementStack, pattern: RecordPattern, format: str) -> None:
        self._stack = stack
        self._window = stack.window
        self._pattern = pattern
        self._format = format
        self._outside = len(stack.parents)
        self._names = list(stack.parents)  # local names of the open elements
        self._scopes = [element.scope for element in stack.elements]
        self._open: list[_PartialRecord] = []
        self._waiting: list[_PartialRecord] = []
        self._waiting_bytes = 0

    def __iter__(self) -> Iterator[Record | Reject]:
        while self._step() and self._open:
            if self._waiting_bytes > _WAITING_BYTES:
                yield from (self._piece(partial) for partial in self._waiting if partial.is_closed)
                self._waiting = [partial for partial in self._waiting if not partial.is_closed]
                self._waiting_bytes = 0
        if self._open and self._stack.is_at_end:
            self._stack.pop_to(0)  # the open ancestors need no second report
        # What lacks its end tag goes last: the file may have been cut off.
        yield from map(self._piece, sorted(self._waiting, key=lambda it: not it.is_closed))

    def _step(self) -> bool:
        window = self._window
        start = window.offset + window.position
        window.keep_from = start
        tag = window.next_tag()
        if tag is None:
            kind, data = window.next_token(within=self._open[-1].name if self._open else b"")
            self._append(data)
            return kind is not TokenKind.END
        self._append(window.data[start - window.offset : window.position])
        if not tag["is_end"]:
            self._start(tag)
        elif not self._end(tag):
            return False
        window.position = tag.end()
        return True

    def _append(self, data: bytes) -> None:
        if self._open and len(self._open[-1].data) <= limits.RECORD_BYTES:
            self._open[-1].data += data

    def _start(self, tag: Tag) -> None:
        local = local_name(tag["name"])
        if self._pattern.matches(local, self._names):
            self._begin_record(tag)
        self._append(tag["whole"])
        self._names.append(local)
        self._scopes.append(self._scopes[-1].inside(tag["attributes"]))
        if tag["is_empty"]:
            self._close(len(self._names) - 1)

    def _begin_record(self, tag: Tag) -> None:
        found = attributes(tag["attributes"])
        partial = _PartialRecord(
            tag["name"],
            len(self._names),
            self._scopes[-1],
            self._stack.file.next_place(self._stack.offset),
            found.get("id") or found.get("xml:id", ""),
            self._open[-1] if self._open else None,
        )
        self._open.append(partial)
        self._waiting.append(partial)

    def _end(self, tag: Tag) -> bool:
        """Handle an end tag. Return False if it closes an element around the outermost record."""
        local = local_name(tag["name"])
        nearest = range(len(self._names) - 1, max(-1, len(self._names) - limits.XML_NESTING), -1)
        depth = next((depth for depth in nearest if self._names[depth] == local), None)
        if depth is None and local in self._names[: self._outside]:
            return False
        if depth is None:
            self._append(tag["whole"])  # for the parser to refuse
            return True
        if depth < self._outside:
            return False
        while self._open[-1].depth > depth:
            self._open.pop()
        self._append(tag["whole"])
        self._close(depth)
        return True

    def _close(self, depth: int) -> None:
        del self._names[depth:], self._scopes[depth + 1 :]
        if self._open[-1].depth == depth:
            partial = self._open.pop()
            partial.is_closed = True
            self._waiting_bytes += len(partial.data) + _OVERHEAD_BYTES

    def _piece(self, partial: _PartialRecord) -> Record | Reject:
        if len(partial.data) > limits.RECORD_BYTES:
            return limits.too_large(partial.place, bytes(partial.data))
        if not partial.is_closed and self._stack.is_at_end:
            return Reject(causes.ENDS_EARLY, causes.BREAKS_OFF, partial.place, bytes(partial.data))
        if not partial.is_closed:
            detail = f"</{as_text(partial.name)}> is missing"
            return Reject(causes.NO_END_TAG, detail, partial.place, bytes(partial.data))
        parent = partial.parent
        # What follows a record that lacks its end tag only seems to be inside it.
        is_inside = parent and (parent.is_closed or self._waiting_bytes > _WAITING_BYTES)
        context = partial.scope.context(
            self._format, parent=parent.id if parent and is_inside else ""
        )
        return Record(bytes(partial.data), context, partial.place)
